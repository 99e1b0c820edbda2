//! Writes an attempt's trajectory in the format that other tools read.

use std::io;

use runner_model::VERSION;
use runner_model::atif::{Agent, AtifTrajectory, Sources};
use runner_model::experiment::AgentKind;
use runner_model::provider::Model;

use crate::Attempt;
use crate::observe::Observed;

pub(crate) fn export(attempt: &Attempt<'_>, observed: &Observed) -> io::Result<()> {
    let version = match &attempt.agent.kind {
        AgentKind::Cli { adapter, .. } => attempt.run_state.adapters[adapter].version.as_str(),
        AgentKind::Command(_) | AgentKind::Service { .. } | AgentKind::Http { .. } => "unknown",
        _ => VERSION,
    };
    let agent = |name: &str, version: &str, model: Option<&Model>| Agent {
        name: name.to_owned(),
        version: version.to_owned(),
        model_name: model.map(ToString::to_string),
    };
    // Where a user's own rewrite came first, the guardian was given something else.
    let originals = attempt.inputs.skills.iter().filter(|_| attempt.condition.rewrite.is_none());
    let originals = originals.map(|skill| skill.document.as_str());
    let originals = originals.chain(std::iter::repeat("(see rewritten/)"));
    let guardian = attempt.condition.guardian.as_ref();
    let rewritten = &observed.evidence.trajectory.rewritten;
    let sources = Sources {
        id: format!("{}/{}", attempt.id, attempt.number),
        agent: agent(&attempt.agent.name, version, attempt.agent.model.as_ref()),
        guardian: guardian.map(|guardian| agent("guardian", VERSION, Some(&guardian.model))),
        trajectory: &observed.evidence.trajectory,
        tool_log: observed.evidence.tool_log.as_deref().unwrap_or_default(),
        originals: originals.take(rewritten.len()).collect(),
        usage_by_turn: &observed.usage_by_turn,
        spend: &observed.spend,
        times: &observed.times,
        turns: &observed.turns,
    };
    attempt.folder.write_json("trajectory.json", &AtifTrajectory::of(&sources))
}
