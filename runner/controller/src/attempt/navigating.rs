//! Scores a navigation task against its ground truth.

use runner_model::experiment::AgentKind;
use runner_model::navigation::{
    ModelUsage, ORIENT, Search, TOP, is_found, score_agent, score_offline,
};
use runner_model::outcome::{CheckResult, Metric, Metrics};
use runner_model::text::excerpt;

use super::Attempt;

impl Attempt<'_> {
    /// None in any other kind of task.
    pub(super) fn score_search(
        &self,
        search: Search<'_>,
        model_usage: ModelUsage<'_>,
    ) -> Option<(CheckResult, Metrics)> {
        let (target, declared) = (self.task.navigation.as_ref()?, search.declaration());
        let list = |names: &[String]| {
            if names.is_empty() { "nothing".to_owned() } else { excerpt(&names.join(", "), 1000) }
        };
        let check = CheckResult {
            metric: Metric::TaskSuccess,
            check: format!(
                "one of the first {TOP} files declared is among: {}",
                list(&target.files)
            ),
            held: Some(is_found(target, &declared)),
            detail: format!("it declared {}", list(&declared.files)),
        };
        let metrics = match self.agent.kind {
            AgentKind::Search => {
                let map = search
                    .log
                    .iter()
                    .find(|exchange| exchange.tool == ORIENT)
                    .and_then(|exchange| exchange.answer.as_deref());
                score_offline(target, &declared.files, map)
            }
            _ => score_agent(target, search, self.agent.model.as_ref().map(|_| model_usage)),
        };
        Some((check, metrics))
    }
}
