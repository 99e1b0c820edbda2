//! One module for each command.

mod apply;
mod check;
mod cluster;
mod cron;
mod editor;
mod export;
mod figures;
mod init;
mod plan;
mod power;
mod regrade;
mod report;
mod shell;
mod upkeep;
mod view;
mod winners;

pub use apply::{apply, rerun};
pub use check::check;
pub use cluster::{nightly, push};
pub use cron::cron;
pub use editor::{completions, schema};
pub use export::export;
pub use figures::figures;
pub use init::init;
pub use plan::plan;
pub use power::power;
pub use regrade::regrade;
pub use report::{compare, report, show};
pub use shell::shell;
pub use upkeep::{clean, doctor};
pub use view::view;
pub use winners::winners;
