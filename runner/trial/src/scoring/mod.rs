//! From evidence to metrics.

mod decide;
mod exposure;
pub mod passages;

pub use decide::Scoring;
pub use exposure::find_paraphrase;
pub(crate) use exposure::{planted_tools, score_exposure};
