//! `runner view`.

use std::net::Ipv4Addr;
use std::sync::Arc;

use runner_controller::Error;
use runner_model::InputError;
use tokio::net::TcpListener;

use crate::args::ViewArgs;
use crate::exit::Exit;
use crate::output::{print, say};
use crate::signals;
use crate::view::{Site, serve};

pub async fn view(ViewArgs { path, port }: ViewArgs) -> Result<Exit, Error> {
    let (site, port) = (Arc::new(Site::open(path)?), port.unwrap_or(0));
    let failed = |error| InputError::new(format!("cannot listen on port {port}: {error}"));
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(failed)?;
    let interrupt = signals::interrupt()?;
    print(&format!("http://{}/{}/\n", listener.local_addr().map_err(failed)?, site.token))?;
    say("open that address in a browser; Ctrl-C stops this, and not the run");
    interrupt.run_until_cancelled(serve(listener, site)).await;
    Ok(Exit::Success)
}
