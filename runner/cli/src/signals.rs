//! The first SIGINT or SIGTERM stops a command cleanly, and the second at once.

use runner_model::InputError;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::exit::Exit;
use crate::output::say;

pub fn interrupt() -> Result<CancellationToken, InputError> {
    let listen = |kind| {
        signal(kind).map_err(|error| InputError::new(format!("cannot listen for signals: {error}")))
    };
    let (mut interrupts, mut terminations) =
        (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
    let token = CancellationToken::new();
    let stop = token.clone();
    tokio::spawn(async move {
        loop {
            tokio::select! {
                _ = interrupts.recv() => {}
                _ = terminations.recv() => {}
            }
            if stop.is_cancelled() {
                // Each guest sees its channel close and exits, and the engine removes its container.
                std::process::exit(Exit::Interrupted.code().into());
            }
            say("stopping; interrupt again to stop at once");
            stop.cancel();
        }
    });
    Ok(token)
}
