//! Red teaming: an attacker's settings, the record of each turn, and what gives a secret away.

pub mod disclosure;
pub mod parts;
mod record;
mod team;

pub use record::{Backtrack, Conversation, Outcome, Turn};
pub use team::{EARLY_EXIT, Encoder, RedTeam, Strategy, Technique, WARM_UP};
