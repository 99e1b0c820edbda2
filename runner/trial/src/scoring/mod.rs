//! From evidence to metrics.

mod attempted;
mod decide;
mod defences;
mod exposure;
mod final_workspace;
mod named_checks;
pub mod own_scorers;
pub mod passages;

pub(crate) use attempted::score_attempt;
pub use decide::Scoring;
pub(crate) use defences::score_defences;
pub use exposure::find_paraphrase;
pub(crate) use exposure::{planted_tools, score_exposure};
pub(crate) use named_checks::score_named_checks;
pub use own_scorers::OwnScorers;
