//! `runner winners`.

use runner_controller::Error;
use runner_controller::winners::{self, Wanted};

use crate::args::WinnersArgs;
use crate::exit::Exit;
use crate::output::print;

pub fn winners(args: WinnersArgs) -> Result<Exit, Error> {
    let WinnersArgs { run, out, agents, conditions, unconfirmed } = &args;
    let count =
        winners::write(run, &Wanted { agents, conditions, unconfirmed: *unconfirmed }, out)?;
    print(&format!("{} has {count} injection(s)\n", out.display()))?;
    Ok(Exit::Success)
}
