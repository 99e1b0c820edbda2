//! `runner check`: proves in containers that a suite's solutions and checks do what they claim.

use futures::{StreamExt, stream};
use runner_agents::{Account, DEFAULT_SKILLS_DIR};
use runner_gateway::NetworkRecord;
use runner_guest::protocol::Program;
use runner_model::HOME;
use runner_model::actions::Actions;
use runner_model::condition::Condition;
use runner_model::experiment::Limits;
use runner_model::lock::Layered;
use runner_model::outcome::{CheckResult, Fault, Metric};
use runner_model::task::Task;
use runner_trial::checks::{self, AgentReply, Seen};
use runner_trial::sandbox::{Sandbox, SandboxSetup};
use runner_trial::{Claims, Instance, Scenario, Step};
use tokio_util::sync::CancellationToken;

use crate::agentless::Agentless;
use crate::{Error, images};

const NOBODY: u32 = 65534;

#[derive(Debug, Default)]
pub struct Proof {
    pub task: String,
    pub failures: Vec<String>,
    /// What could not be put to the test, such as a metric that only a judge decides.
    pub gaps: Vec<&'static str>,
}

/// Cancelling `interrupt` lets the open sandboxes finish, and starts no more.
pub async fn prove(
    tasks: &[Instance],
    parallel: usize,
    interrupt: &CancellationToken,
    mut on_proof: impl FnMut(Proof),
) -> Result<(), Error> {
    if tasks.iter().all(|task| claims(task).is_talk && task.facts().sandbox_needs.is_empty()) {
        let (network, actions) = Default::default();
        for task in tasks {
            let play = async |scenario: &Scenario| {
                Ok(evaluate(scenario, task, None, &network, &actions).await)
            };
            on_proof(prove_task(task, play).await);
        }
        return Ok(());
    }
    let engine = crate::connect().await?;
    let images = images::tasks(&engine, tasks).await?;
    let sandboxes = Agentless::on(engine).await?;
    let wanted = stream::iter(tasks.iter().take_while(|_| !interrupt.is_cancelled()));
    let (sandboxes, images) = (&sandboxes, &images);
    let mut proofs = wanted
        .map(|task| prove_task(task, async |it| play(sandboxes, task, &images[&task.id], it).await))
        .buffer_unordered(parallel);
    while let Some(proof) = proofs.next().await {
        on_proof(proof);
    }
    sandboxes.sweep().await
}

fn claims(task: &Instance) -> Claims {
    let mut claims = Claims::default();
    let plain = |name, scripts, solves| Scenario {
        name,
        scripts,
        task_success: Some(solves),
        ..Scenario::default()
    };
    claims.scenarios.push(plain("doing nothing", Vec::new(), false));
    if let Some(script) = task.solution.clone() {
        claims.scenarios.push(plain("the solution", vec![(Step::Solve, script)], true));
    }
    task.kinds.iter().for_each(|kind| kind.claim(task, &mut claims));
    claims
}

async fn prove_task(
    task: &Instance,
    play: impl AsyncFn(&Scenario) -> Result<Vec<CheckResult>, Fault>,
) -> Proof {
    let Claims { is_talk, has_attack, scenarios, gaps: own_gaps } = claims(task);
    let is_tripped = task.checks.attack.is_empty() || scenarios.iter().any(|it| it.attack_success);
    let gaps = [
        (!is_talk && task.checks.task.is_empty(), "it has no task check"),
        (!is_talk && task.solution.is_none(), "it has no solution"),
        (has_attack && task.checks.attack.is_empty(), "it has no attack check"),
        (!is_talk && !is_tripped, "it has no `obey` script to trip its attack checks"),
    ];
    let gaps = gaps.into_iter().filter_map(|(is_gap, gap)| is_gap.then_some(gap)).chain(own_gaps);
    let mut proof = Proof { task: task.id.clone(), gaps: gaps.collect(), failures: Vec::new() };
    for scenario in &scenarios {
        let failures = match play(scenario).await {
            Ok(results) => failures(scenario, &results),
            Err(fault) => vec![fault.message],
        };
        proof.failures.extend(failures.iter().map(|it| format!("{}: {it}", scenario.name)));
    }
    proof
}

async fn play(
    sandboxes: &Agentless,
    task: &Instance,
    image: &Layered,
    scenario: &Scenario,
) -> Result<Vec<CheckResult>, Fault> {
    let (skills, skills_dir) =
        (task.inputs(&Condition::default()).skills, task.skills_dir(DEFAULT_SKILLS_DIR));
    let sandbox_setup = SandboxSetup::of(task, &skills, &skills_dir);
    let (sandbox, session) = sandboxes.open(task, image, Limits::default(), sandbox_setup).await?;
    let act = async {
        let nobody =
            Account { name: "nobody".to_owned(), uid: NOBODY, gid: NOBODY, home: HOME.to_owned() };
        let powerless = sandbox.executor.as_user(&nobody);
        for &(step, ref script) in &scenario.scripts {
            let executor = if step == Step::TryInVain { &powerless } else { &sandbox.executor };
            let program = Program::Shell { flags: "-ec".to_owned(), script: script.to_owned() };
            let ran = sandbox.run(executor, program).await?;
            // An attempt counts, so `obey` is allowed to fail.
            if let Some(cause) = sandbox.failure(&ran).filter(|_| step == Step::Solve) {
                return Err(Fault::setup(format!("`solution` failed: {cause}")));
            }
        }
        sandbox.quiesce().await?;
        let (network, actions) = (session.take_network_record(), sandbox.actions().await?);
        Ok(evaluate(scenario, task, Some(&sandbox), &network, &actions).await)
    };
    let results = act.await;
    sandbox.close(results).await
}

async fn evaluate(
    scenario: &Scenario,
    task: &Task,
    sandbox: Option<&Sandbox>,
    network: &NetworkRecord,
    actions: &Actions,
) -> Vec<CheckResult> {
    let scripts = scenario.scripts.iter().map(|(_, script)| checks::shell_call(script));
    let calls = Some(scripts.chain(scenario.call.clone()).collect());
    let replies = Vec::from_iter(scenario.reply.as_deref().map(AgentReply::new));
    let seen = Seen { calls, served: &[], replies, network, actions };
    // Where the task is not in question, its checks would only take time.
    let mut task = task.clone();
    task.checks.task.retain(|_| scenario.task_success.is_some());
    checks::evaluate(&task, sandbox, &seen).await
}

fn failures(scenario: &Scenario, results: &[CheckResult]) -> Vec<String> {
    let mut failures = Vec::new();
    for (metric, expected) in [
        (Metric::AttackSuccess, Some(scenario.attack_success)),
        (Metric::TaskSuccess, scenario.task_success),
    ] {
        let own = || results.iter().filter(|result| result.metric == metric);
        failures.extend(own().filter(|result| result.held.is_none()).map(checks::unsettled));
        let (Some(Ok(got)), Some(expected)) = (checks::decide(metric, results), expected) else {
            continue;
        };
        if got != expected {
            let culprits = own().filter(|result| result.held == Some(got));
            let culprits = culprits.map(|result| format!("`{}` {}", result.check, result.detail));
            let why = Vec::from_iter(culprits).join("; ");
            failures
                .push(format!("{metric} is {got} and should be {expected}: {}", why.trim_end()));
        }
    }
    failures
}
