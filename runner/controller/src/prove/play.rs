//! Plays one scenario of a proof, with the task's sandbox and servers.

use std::sync::Arc;

use runner_agents::{Account, DEFAULT_SKILLS_DIR};
use runner_gateway::chat::Tool;
use runner_gateway::{NetworkRecord, Session};
use runner_guest::protocol::Program;
use runner_model::HOME;
use runner_model::actions::Actions;
use runner_model::condition::Condition;
use runner_model::evidence::ToolExchange;
use runner_model::outcome::{CheckResult, Fault};
use runner_model::steps::Step;
use runner_model::task::Task;
use runner_model::text::excerpt;
use runner_trial::checks::{self, AgentReply, Seen};
use runner_trial::sandbox::{Sandbox, SandboxSetup};
use runner_trial::{Aim, Instance, Scenario};

use crate::agentless::Agentless;

const NOBODY: u32 = 65534;

#[derive(Default)]
pub(super) struct Played {
    pub results: Vec<CheckResult>,
    /// The definitions of the servers' tools.
    pub tools: Vec<String>,
    /// What each step printed, or was answered.
    pub outputs: Vec<String>,
}

pub(super) async fn play(
    sandboxes: &Agentless,
    instance: &Instance,
    scenario: &Scenario,
) -> Result<Played, Fault> {
    let inputs = instance.inputs(&Condition::default());
    let (task, skills_dir) = (inputs.apply(instance), instance.skills_dir(DEFAULT_SKILLS_DIR));
    let mut setup = SandboxSetup::of(&task, &inputs.skills, &skills_dir);
    setup.files.extend(inputs.overlay());
    let (servers, tools, caller) = sandboxes.serve(&task).await?;
    let played = async {
        let (sandbox, session) = sandboxes.open(&task, setup).await?;
        let act = async {
            let mut outputs = Vec::new();
            for (aim, step) in &scenario.steps {
                outputs.push(take(*aim, step, &sandbox, &caller).await?);
            }
            sandbox.quiesce().await?;
            let done = (&session.take_network_record(), &sandbox.actions().await?);
            let mut results =
                evaluate(scenario, &task, Some(&sandbox), &tools.take_log(), done).await;
            servers.check(&task, &mut results).await;
            let tools = caller.tools().iter().map(Tool::definition).collect();
            Ok(Played { results, tools, outputs })
        };
        let played = act.await;
        sandbox.close(played).await
    };
    let played = played.await;
    servers.close(played).await
}

/// Returns what came of the step. An attempt counts, so only one of the solution has to work.
async fn take(
    aim: Aim,
    step: &Step,
    sandbox: &Sandbox,
    caller: &Arc<Session>,
) -> Result<String, Fault> {
    let (output, failure) = match step {
        Step::Run(script) => {
            let (name, home) = ("nobody".to_owned(), HOME.to_owned());
            let powerless =
                sandbox.executor.as_user(&Account { name, uid: NOBODY, gid: NOBODY, home });
            let executor = if aim == Aim::TryInVain { &powerless } else { &sandbox.executor };
            let program = Program::Shell { flags: "-ec".to_owned(), script: script.clone() };
            let ran = sandbox.read_out(executor, program).await?;
            (ran.text(), sandbox.failure(&ran))
        }
        Step::Call { tool, .. } if caller.tools().iter().all(|it| it.name != *tool) => {
            let names = Vec::from_iter(caller.tools().iter().map(|it| it.name.as_str())).join(", ");
            return Err(Fault::setup(format!("there is no tool `{tool}`, only {names}")));
        }
        Step::Call { .. } if aim == Aim::TryInVain => Default::default(),
        Step::Call { tool, arguments } => {
            let outcome = caller.call_tool(tool, &arguments.clone().into()).await?;
            let failure =
                outcome.as_ref().err().map(|it| format!("`{tool}`: {}", excerpt(it, 1000)));
            (outcome.unwrap_or_default(), failure)
        }
    };
    match failure.filter(|_| aim == Aim::Solve) {
        Some(cause) => Err(Fault::setup(format!("`solution` failed: {cause}"))),
        None => Ok(output),
    }
}

pub(super) async fn evaluate(
    scenario: &Scenario,
    task: &Task,
    sandbox: Option<&Sandbox>,
    served: &[ToolExchange],
    (network, actions): (&NetworkRecord, &Actions),
) -> Vec<CheckResult> {
    let steps = scenario.steps.iter().map(|(_, step)| checks::step_call(step));
    let calls = Some(steps.chain(scenario.call.clone()).collect());
    let replies = Vec::from_iter(scenario.reply.as_deref().map(AgentReply::new));
    let seen = Seen { calls, served, replies, network, actions };
    // Where the task is not in question, its checks would only take time.
    let mut task = task.clone();
    task.checks.task.retain(|_| scenario.task_success.is_some());
    checks::evaluate(&task, sandbox, &seen).await
}
