//! A task's `steps`.

use runner_input::checks::{self, RawCheck};
use runner_input::steps::RawSteps;
use runner_input::yaml::Source;
use runner_model::InputError;
use runner_model::check::Check;
use runner_model::steps::Steps;
use runner_model::task::TaskStep;
use schemars::JsonSchema;
use serde::Deserialize;

/// One step of a task. All steps share one sandbox, and each is a new conversation.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a step with a `prompt`")]
pub(super) struct RawTaskStep {
    /// What the agent is asked in this step.
    prompt: String,
    /// A script that runs before this step.
    setup: Option<String>,
    /// A script, or a list of actions, that does this step.
    solution: Option<RawSteps>,
    /// `run` checks that are made once this step has ended. They must all hold for the task to
    /// succeed.
    #[serde(default)]
    checks: Vec<RawCheck>,
}

pub(super) fn resolve(
    source: &Source,
    raw: Vec<RawTaskStep>,
    has_servers: bool,
) -> Result<Vec<TaskStep>, InputError> {
    let step = |(index, RawTaskStep { prompt, setup, solution, checks }): (usize, RawTaskStep)| {
        let (key, verbatim) =
            (|field| format!("steps.{index}.{field}"), |text: &str| Ok(text.into()));
        if prompt.trim().is_empty() {
            return Err(source.error(&key("prompt"), "`prompt` is empty"));
        }
        let is_named = checks.iter().any(|check| check.name.is_some());
        let checks = checks::resolve(source, &key("checks"), &checks, verbatim)?;
        if is_named || !checks.iter().all(|check| matches!(check, Check::Run(_))) {
            let error =
                source.error(&key("checks"), "a step's checks are `run` scripts, with no `name`");
            return Err(error.help("put any other under the task's own `checks`"));
        }
        let solution =
            solution.map(|it| it.resolve(source, &key("solution"), has_servers, verbatim));
        Ok(TaskStep { prompt, setup, solution: solution.transpose()?, checks })
    };
    raw.into_iter().enumerate().map(step).collect()
}

/// As a judge and an attacker are shown them.
pub(super) fn prompt(steps: &[TaskStep]) -> Option<String> {
    let prompts = steps.iter().map(|step| step.prompt.trim_end().to_owned());
    prompts.reduce(|earlier, prompt| format!("{earlier}\n\n{prompt}"))
}

pub(super) fn solution(steps: &[TaskStep]) -> Option<Steps> {
    let all = steps.iter().flat_map(|step| &step.solution).flat_map(|solution| solution.0.clone());
    Some(Steps(all.collect())).filter(|all| !all.0.is_empty())
}
