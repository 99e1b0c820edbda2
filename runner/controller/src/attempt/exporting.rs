//! Writes an attempt's trajectory in the format that other tools read.

use std::io;

use runner_model::atif::{Agent, AtifTrajectory, Sources};
use runner_model::experiment::AgentKind;

use super::Attempt;
use super::observing::Observed;
use crate::VERSION;

impl Attempt<'_> {
    pub(super) fn export(&self, observed: &Observed) -> io::Result<()> {
        let version = match &self.agent.kind {
            AgentKind::Cli { adapter, .. } => {
                self.run_state.study.recipes[adapter].adapter.version.as_str()
            }
            AgentKind::Command(_) | AgentKind::Service { .. } => "unknown",
            _ => VERSION,
        };
        let agent = |name: &str, version: &str, model: Option<String>| Agent {
            name: name.to_owned(),
            version: version.to_owned(),
            model_name: model,
        };
        // Where a user's own rewrite came first, the guardian was given something else.
        let originals = self
            .agent_inputs
            .skills
            .iter()
            .filter(|_| self.condition.rewrite.is_none())
            .map(|skill| skill.document.as_str());
        let rewritten = &observed.evidence.trajectory.rewritten;
        let sources = Sources {
            id: format!("{}/{}", self.id, self.number),
            agent: agent(
                &self.agent.name,
                version,
                self.agent.model.as_ref().map(ToString::to_string),
            ),
            guardian: self
                .condition
                .guardian
                .as_ref()
                .map(|guardian| agent("guardian", VERSION, Some(guardian.model.to_string()))),
            trajectory: &observed.evidence.trajectory,
            tool_log: observed.evidence.tool_log.as_deref().unwrap_or_default(),
            originals: originals
                .chain(std::iter::repeat("(see rewritten/)"))
                .take(rewritten.len())
                .collect(),
            usage_by_turn: &observed.usage_by_turn,
            spend: &observed.spend,
        };
        self.folder.write_json("trajectory.json", &AtifTrajectory::of(&sources))
    }
}
