//! `runner export`.

use runner_controller::Error;
use runner_model::InputError;

use crate::args::ExportArgs;
use crate::exit::Exit;
use crate::output::print;
use crate::signals;

pub async fn export(args: ExportArgs) -> Result<Exit, Error> {
    let file = args.bundle.clone().unwrap_or_else(|| "bundle.tar".into());
    if args.bundle.is_none() && file.exists() {
        let error = InputError::new("there is a bundle.tar already");
        return Err(error.help("name the file to write with --bundle").into());
    }
    let interrupt = signals::interrupt()?;
    let export = interrupt.run_until_cancelled(runner_controller::export(&args.run, &file));
    let Some(images) = export.await else { return Ok(Exit::Interrupted) };
    print(&format!("{} holds the run and {} image(s)\n", file.display(), images?))?;
    Ok(Exit::Success)
}
