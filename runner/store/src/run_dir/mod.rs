//! A run's folder: its lock, its inputs, its journal and ledger, and a folder for each attempt.

mod commit;
mod following;
mod held;
pub mod labels;
mod lines;
mod reading;
mod takeover;

pub use following::{Follower, Stamp};
pub use held::RunDir;
pub(crate) use reading::parse_lock;
pub use reading::{locate, read, read_lock, read_overrides, read_verdict, runs_in};
pub use takeover::{Taken, Takeover};
