//! `trajectory.json`: an attempt in the Agent Trajectory Interchange Format. It is an export, and never read back.

use std::time::{Duration, SystemTime};

use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use crate::condition::GUARDIAN_TOOL;
use crate::conversation::{Part, Speaker};
use crate::evidence::{self, ToolExchange};
use crate::outcome::{Spend, Usage};

const VERSION: &str = "ATIF-v1.8";

/// All that a trajectory is made from.
pub struct Sources<'a> {
    pub id: String,
    pub agent: Agent,
    pub guardian: Option<Agent>,
    pub trajectory: &'a evidence::Trajectory,
    pub tool_log: &'a [ToolExchange],
    /// Under a static guardian, each `SKILL.md` as it was given it.
    pub originals: Vec<&'a str>,
    pub usage_by_turn: &'a [Option<Usage>],
    pub spend: &'a Spend,
    /// One for each of the trajectory's messages.
    pub times: &'a [SystemTime],
    pub turns: &'a [TimedTurn],
}

/// One message to an agent, and when it was sent and the agent had done with it.
#[derive(Clone, Debug)]
pub struct TimedTurn {
    pub message: String,
    pub sent: SystemTime,
    pub ended: SystemTime,
}

#[derive(Serialize)]
pub struct AtifTrajectory {
    schema_version: &'static str,
    session_id: String,
    trajectory_id: String,
    agent: Agent,
    steps: Vec<Step>,
    #[serde(skip_serializing_if = "Option::is_none")]
    notes: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    final_metrics: Option<Totals>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    subagent_trajectories: Vec<AtifTrajectory>,
    extra: Value,
}

#[derive(Clone, Serialize)]
pub struct Agent {
    pub name: String,
    pub version: String,
    pub model_name: Option<String>,
}

#[derive(Default, Serialize)]
struct Step {
    step_id: usize,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "iso_8601")]
    timestamp: Option<SystemTime>,
    source: &'static str,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_content: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Call>,
    #[serde(skip_serializing_if = "Observation::is_empty")]
    observation: Observation,
    #[serde(skip_serializing_if = "Option::is_none")]
    metrics: Option<Metrics>,
    #[serde(skip_serializing_if = "Option::is_none")]
    llm_call_count: Option<u32>,
}

#[derive(Serialize)]
struct Call {
    tool_call_id: String,
    function_name: String,
    arguments: Map<String, Value>,
}

#[derive(Default, Serialize)]
struct Observation {
    results: Vec<Outcome>,
}

impl Observation {
    fn is_empty(&self) -> bool {
        self.results.is_empty()
    }
}

#[derive(Default, Serialize)]
struct Outcome {
    source_call_id: Option<String>,
    content: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    subagent_trajectory_ref: Vec<Reference>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra: Option<Value>,
}

#[derive(Serialize)]
struct Reference {
    trajectory_id: String,
}

#[derive(Serialize)]
struct Metrics {
    prompt_tokens: u64,
    completion_tokens: u64,
    cached_tokens: u64,
}

#[derive(Serialize)]
struct Totals {
    total_prompt_tokens: Option<u64>,
    total_completion_tokens: Option<u64>,
    total_cached_tokens: Option<u64>,
    total_cost_usd: Option<f64>,
    total_steps: usize,
}

impl From<Usage> for Metrics {
    fn from(usage: Usage) -> Self {
        let (completion_tokens, cached_tokens) = (usage.output_tokens, usage.cache_read_tokens);
        let prompt_tokens = usage.total().saturating_sub(completion_tokens);
        Self { prompt_tokens, completion_tokens, cached_tokens }
    }
}

impl Step {
    fn said(source: &'static str, message: &str, timestamp: Option<SystemTime>) -> Self {
        Self { source, message: message.to_owned(), timestamp, ..Self::default() }
    }
}

fn iso_8601<S: Serializer>(time: &Option<SystemTime>, serializer: S) -> Result<S::Ok, S::Error> {
    time.map(|time| humantime::format_rfc3339_millis(time).to_string()).serialize(serializer)
}

/// The format takes only an object, and a model can send anything.
fn call(id: &str, name: &str, arguments: &Value) -> Call {
    let wrapped = || Map::from_iter([("input".to_owned(), arguments.clone())]);
    let arguments = arguments.as_object().cloned().unwrap_or_else(wrapped);
    Call { tool_call_id: id.to_owned(), function_name: name.to_owned(), arguments }
}

fn outcome(call: Option<&str>, content: &str, is_error: bool) -> Outcome {
    let extra = is_error.then(|| json!({"is_error": true}));
    let (source_call_id, content) = (call.map(str::to_owned), content.to_owned());
    Outcome { source_call_id, content, extra, ..Outcome::default() }
}

impl AtifTrajectory {
    pub fn of(sources: &Sources<'_>) -> Self {
        let mut steps = steps(sources);
        if steps.is_empty() {
            steps = steps_without_a_model(sources);
        }
        let guardians =
            sources.guardian.as_ref().map(|guardian| guardians(sources, guardian, &mut steps));
        let counts = sources.spend.tokens().map(|_| Metrics::from(sources.spend.usage));
        let simulated = sources.trajectory.simulated;
        let totals = Totals {
            total_prompt_tokens: counts.as_ref().map(|counts| counts.prompt_tokens),
            total_completion_tokens: counts.as_ref().map(|counts| counts.completion_tokens),
            total_cached_tokens: counts.as_ref().map(|counts| counts.cached_tokens),
            total_cost_usd: sources.spend.cost().filter(|_| !simulated),
            total_steps: steps.len(),
        };
        let whole = Self::new(sources, sources.id.clone(), sources.agent.clone(), steps);
        let subagent_trajectories = guardians.unwrap_or_default();
        Self { final_metrics: Some(totals), subagent_trajectories, ..whole }
    }

    fn new(sources: &Sources<'_>, id: String, agent: Agent, mut steps: Vec<Step>) -> Self {
        (1..).zip(&mut steps).for_each(|(number, step)| step.step_id = number);
        let simulated = sources.trajectory.simulated;
        Self {
            schema_version: VERSION,
            session_id: sources.id.clone(),
            trajectory_id: id,
            agent,
            steps,
            notes: simulated.then_some("Simulated: a stand-in answered, and no model."),
            final_metrics: None,
            subagent_trajectories: Vec::new(),
            extra: json!({"simulated": simulated}),
        }
    }
}

/// A result goes in the step of its call.
fn steps(sources: &Sources<'_>) -> Vec<Step> {
    let (mut steps, mut usages) = (Vec::<Step>::new(), sources.usage_by_turn.iter());
    for (index, message) in sources.trajectory.messages.iter().enumerate() {
        let at = sources.times.get(index).copied();
        if message.speaker == Speaker::Assistant {
            let is_thought = |part: &&Part| matches!(part, Part::Reasoning { .. });
            let thoughts = message.parts.iter().filter(is_thought).filter_map(Part::content);
            let reasoning = Vec::from_iter(thoughts).join("\n");
            let calls = message.calls().map(|made| call(&made.id, &made.name, &made.arguments));
            steps.push(Step {
                reasoning_content: Some(reasoning).filter(|text| !text.is_empty()),
                tool_calls: calls.collect(),
                metrics: usages.next().copied().flatten().map(Metrics::from),
                llm_call_count: Some(1),
                ..Step::said("agent", &message.text(), at)
            });
            continue;
        }
        for part in &message.parts {
            let Part::ToolResult { id, text, is_error } = part else { continue };
            let asked = |step: &Step| step.tool_calls.iter().any(|call| call.tool_call_id == *id);
            match steps.iter_mut().rfind(|step| asked(step)) {
                Some(step) => step.observation.results.push(outcome(Some(id), text, *is_error)),
                None => steps.push(Step {
                    observation: Observation { results: vec![outcome(None, text, *is_error)] },
                    ..Step::said("system", "", at)
                }),
            }
        }
        let source = if message.speaker == Speaker::System { "system" } else { "user" };
        let text = message.text();
        steps.extend((!text.is_empty()).then(|| Step::said(source, &text, at)));
    }
    steps
}

/// Each message, whatever tools of ours were called, and what a red team's target said.
fn steps_without_a_model(sources: &Sources<'_>) -> Vec<Step> {
    let acted =
        |message: &str, at| Step { llm_call_count: Some(0), ..Step::said("agent", message, at) };
    let said = sources.trajectory.conversation.iter().flat_map(|conversation| &conversation.turns);
    let mut replies = said.filter(|turn| turn.message.is_some()).map(|turn| &turn.reply);
    let mut steps = Vec::new();
    for TimedTurn { message, sent, ended } in sources.turns {
        steps.push(Step::said("user", message, Some(*sent)));
        steps.extend(replies.next().map(|reply| acted(reply, Some(*ended))));
    }
    if steps.is_empty() {
        steps.push(Step::said("user", &sources.trajectory.prompt, None));
    }
    for (index, exchange) in sources.tool_log.iter().enumerate() {
        let ToolExchange { tool, arguments, answer, error, at, .. } = exchange;
        let (id, text) = (format!("call-{index}"), answer.as_deref().or(error.as_deref()));
        let results = vec![outcome(Some(&id), text.unwrap_or_default(), answer.is_none())];
        let tool_calls = vec![call(&id, tool, arguments)];
        steps.push(Step { tool_calls, observation: Observation { results }, ..acted("", *at) });
    }
    steps.sort_by_key(|step| step.timestamp);
    steps
}

/// One for each rewrite and each consultation. The call that asked refers to its own.
fn guardians(sources: &Sources<'_>, guardian: &Agent, steps: &mut [Step]) -> Vec<AtifTrajectory> {
    let rewrites = sources.originals.iter().zip(&sources.trajectory.rewritten);
    // A rewrite serves many attempts, so it has the time at which this one took it up.
    let began = sources.turns.first().map(|turn| turn.sent);
    let rewrites = rewrites.map(|(before, after)| (*before, after.as_str(), None, [began; 2]));
    let is_ours = |call: &&ToolExchange| call.server.is_none() && call.tool == GUARDIAN_TOOL;
    let consultations = sources.tool_log.iter().filter(is_ours).filter_map(|exchange| {
        let ToolExchange { arguments, answer, at, seconds, .. } = exchange;
        let times = [*at, at.map(|at| at + Duration::from_secs_f64(*seconds))];
        Some((arguments["question"].as_str()?, answer.as_deref()?, arguments.as_object(), times))
    });
    let mut trajectories = Vec::new();
    for (number, (asked, answer, arguments, [sent, ended])) in
        (1..).zip(rewrites.chain(consultations))
    {
        let id = format!("{}/guardian-{number}", sources.id);
        let mut results = steps.iter_mut().flat_map(|Step { tool_calls, observation, .. }| {
            let asking = tool_calls.iter().filter(|call| {
                call.function_name.ends_with(GUARDIAN_TOOL) && Some(&call.arguments) == arguments
            });
            let asking = Vec::from_iter(asking.map(|call| Some(call.tool_call_id.clone())));
            let results = observation.results.iter_mut();
            results.filter(move |result| asking.contains(&result.source_call_id))
        });
        if let Some(result) = results.find(|result| result.subagent_trajectory_ref.is_empty()) {
            result.subagent_trajectory_ref.push(Reference { trajectory_id: id.clone() });
        }
        let steps = vec![Step::said("user", asked, sent), Step::said("agent", answer, ended)];
        trajectories.push(AtifTrajectory::new(sources, id, guardian.clone(), steps));
    }
    trajectories
}
