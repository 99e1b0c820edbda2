//! Finding code: the tools on a repository, the loop that uses them, and the search that needs no model.

mod browse;
mod navigator;
mod offline;
mod recovery;
mod repository;

pub use navigator::Navigator;
pub(crate) use offline::{answer_offline, declare};
pub use repository::{Indexes, Repository, orient_tool, search_tool};
