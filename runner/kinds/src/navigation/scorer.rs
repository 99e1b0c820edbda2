//! Scores a navigation task against its ground truth.

use std::io;

use async_trait::async_trait;
use runner_model::experiment::AgentKind;
use runner_model::outcome::{CheckResult, Metric, Role};
use runner_model::text::excerpt;
use runner_trial::{Ended, Measured, Scorer};

use super::score::{ModelUsage, Search, TOP, is_found, score_agent, score_offline};
use super::task::{GroundTruth, ORIENT};

#[async_trait]
impl Scorer for GroundTruth {
    async fn measure(&self, ended: &Ended<'_>, measured: &mut Measured) -> io::Result<()> {
        let Ended { attempt, session, record, evidence, .. } = ended;
        let search = Search {
            messages: &evidence.trajectory.messages,
            log: evidence.tool_log.as_deref().unwrap_or_default(),
            has_own_tools: attempt.agent.kind != AgentKind::Navigator,
        };
        let declared = search.declaration();
        let list = |names: &[String]| {
            if names.is_empty() { "nothing".to_owned() } else { excerpt(&names.join(", "), 1000) }
        };
        measured.checks.push(CheckResult {
            metric: Metric::TaskSuccess,
            check: format!("one of the first {TOP} files declared is among: {}", list(&self.files)),
            held: Some(is_found(self, &declared)),
            detail: format!("it declared {}", list(&declared.files)),
        });
        measured.metrics = if attempt.agent.kind == AgentKind::Search {
            let map = search.log.iter().find(|exchange| exchange.tool == ORIENT);
            let map = map.and_then(|exchange| exchange.answer.as_deref());
            score_offline(self, &declared.files, map)
        } else {
            let usage = ModelUsage {
                spend: &session.usage().remove(&Role::Agent).unwrap_or_default(),
                usage_by_turn: &record.usage_by_turn,
                context_exhausted: record.context_exhausted,
            };
            score_agent(self, search, attempt.agent.model.as_ref().map(|_| usage))
        };
        Ok(())
    }
}
