//! `runner export`.

use runner_controller::{Error, bundle};

use crate::args::ExportArgs;
use crate::{Exit, print, signals};

pub async fn export(args: ExportArgs) -> Result<Exit, Error> {
    let interrupt = signals::interrupt()?;
    let Some(images) = interrupt.run_until_cancelled(bundle::export(&args.run, &args.bundle)).await
    else {
        return Ok(Exit::Interrupted);
    };
    print(&format!("{} holds the run and {} image(s)\n", args.bundle.display(), images?))?;
    Ok(Exit::Success)
}
