//! A run's folder: its lock, its inputs, its journal and ledger, and a folder for each attempt.

mod commit;
mod held;
mod lines;
mod reading;

pub use held::RunDir;
pub(crate) use reading::parse_lock;
pub use reading::{locate, read, read_lock, read_overrides, read_verdict, runs_in};
