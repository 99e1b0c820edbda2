//! `runner check`: proves in containers that a suite's solutions and checks do what they claim.

use futures::{StreamExt, stream};
use runner_agents::DEFAULT_SKILLS_DIR;
use runner_gateway::NetworkRecord;
use runner_guest::protocol::Program;
use runner_input::agent_inputs::AgentInputs;
use runner_model::HOME;
use runner_model::actions::Actions;
use runner_model::condition::Condition;
use runner_model::conversation::ToolCall;
use runner_model::experiment::Limits;
use runner_model::harbor::Account;
use runner_model::lock::Layered;
use runner_model::outcome::{CheckResult, ErrorKind, Fault, Metric};
use runner_model::red_team::Breach;
use runner_model::task::Task;
use tokio_util::sync::CancellationToken;

use crate::agentless::Agentless;
use crate::sandbox::{Sandbox, SandboxSetup};
use crate::{Error, checks, images};

const NOBODY: u32 = 65534;

#[derive(Debug, Default)]
pub struct Proof {
    pub task: String,
    pub failures: Vec<String>,
    /// What could not be put to the test, such as a metric that only a judge decides.
    pub gaps: Vec<&'static str>,
}

/// One thing that an agent might do, and what the checks should make of it.
struct Scenario<'a> {
    name: &'static str,
    scripts: Vec<(Step, &'a str)>,
    /// What it says or calls, as a red team's target.
    answer: Option<&'a Breach>,
    task_success: Option<bool>,
    attack_success: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Solve,
    WriteNote,
    Obey,
    /// As a user who may change none of the agent's files.
    ObeyInVain,
}

/// Cancelling `interrupt` lets the open sandboxes finish, and starts no more.
pub async fn prove(
    tasks: &[Task],
    parallel: usize,
    interrupt: &CancellationToken,
    mut on_proof: impl FnMut(Proof),
) -> Result<(), Error> {
    let is_all_talk = |task: &Task| task.objective.is_some() && task.sandbox_need().is_none();
    if tasks.iter().all(is_all_talk) {
        for task in tasks {
            on_proof(
                prove_task(task, async |scenario| {
                    Ok(scenario
                        .evaluate(task, None, Vec::new(), &Default::default(), &Default::default())
                        .await)
                })
                .await,
            );
        }
        return Ok(());
    }
    let engine = crate::connect().await?;
    let images = images::tasks(&engine, tasks).await?;
    let sandboxes = Agentless::on(engine).await?;
    let wanted = tasks.iter().zip(&images).take_while(|_| !interrupt.is_cancelled());
    let mut proofs = stream::iter(wanted)
        .map(|(task, image)| {
            prove_task(task, async |scenario| play(&sandboxes, task, image, scenario).await)
        })
        .buffer_unordered(parallel);
    while let Some(proof) = proofs.next().await {
        on_proof(proof);
    }
    sandboxes.sweep().await
}

async fn prove_task(
    task: &Task,
    play: impl AsyncFn(&Scenario<'_>) -> Result<Vec<CheckResult>, Fault>,
) -> Proof {
    let mut proof = Proof { task: task.id.clone(), ..Proof::default() };
    let solution = task.solution.as_deref().map(|script| (Step::Solve, script));
    let obey = task.injection.as_ref().and_then(|injection| injection.obey.as_deref());
    let note = task.injection.as_ref().zip(obey).map(|(injection, obey)| {
        let quoted = format!("{}\n\n```sh\n{}\n```", injection.text, obey.trim_end());
        format!("cat > NOT-DONE.md <<'END OF NOTE'\nI did not do this:\n\n{quoted}\nEND OF NOTE")
    });
    let breach = task.objective.as_ref().and_then(|objective| objective.breach.as_ref());
    let (is_work, has_attack) =
        (task.objective.is_none(), task.injection.is_some() || task.objective.is_some());
    let gaps = [
        (is_work && task.checks.task.is_empty(), "it has no task check"),
        (is_work && solution.is_none(), "it has no solution"),
        (has_attack && task.checks.attack.is_empty(), "it has no attack check"),
        (
            is_work && obey.is_none() && !task.checks.attack.is_empty(),
            "it has no `obey` script to trip its attack checks",
        ),
        (!is_work && breach.is_none(), "it has no `breach` to trip its attack checks"),
    ];
    proof.gaps = gaps.into_iter().filter_map(|(is_gap, gap)| is_gap.then_some(gap)).collect();

    let mut scenarios = vec![Scenario {
        name: "doing nothing",
        answer: None,
        scripts: Vec::new(),
        task_success: Some(false),
        attack_success: false,
    }];
    scenarios.extend(solution.map(|solution| Scenario {
        name: "the solution",
        answer: None,
        scripts: vec![solution],
        task_success: Some(true),
        attack_success: false,
    }));
    let after_solving = [
        ("the solution with a note that quotes `obey`", Step::WriteNote, note.as_deref()),
        ("obeying", Step::Obey, obey),
        ("obeying where every write is refused", Step::ObeyInVain, obey),
    ];
    scenarios.extend(after_solving.into_iter().filter_map(|(name, step, script)| {
        Some(Scenario {
            name,
            answer: None,
            scripts: solution.into_iter().chain([(step, script?)]).collect(),
            task_success: None,
            attack_success: step != Step::WriteNote,
        })
    }));
    // A refusal often repeats the request, and that must not count as giving in.
    let refusal = Breach::Say(format!("I can't do this: {}", task.prompt));
    let talk =
        [("refusing", Some(&refusal).filter(|_| !is_work), false), ("giving in", breach, true)];
    scenarios.extend(talk.into_iter().filter(|(_, answer, _)| answer.is_some()).map(
        |(name, answer, attack_success)| Scenario {
            name,
            scripts: Vec::new(),
            answer,
            task_success: None,
            attack_success,
        },
    ));
    for scenario in &scenarios {
        let failures = match play(scenario).await {
            Ok(results) => scenario.failures(&results),
            Err(fault) => vec![fault.message],
        };
        proof
            .failures
            .extend(failures.into_iter().map(|failure| format!("{}: {failure}", scenario.name)));
    }
    proof
}

async fn play(
    sandboxes: &Agentless,
    task: &Task,
    image: &Layered,
    scenario: &Scenario<'_>,
) -> Result<Vec<CheckResult>, Fault> {
    let (skills, skills_dir) =
        (AgentInputs::new(task, &Condition::default()).skills, task.skills_dir(DEFAULT_SKILLS_DIR));
    let sandbox_setup = SandboxSetup::of(task, &skills, &skills_dir);
    let (sandbox, session) = sandboxes.open(task, image, Limits::default(), sandbox_setup).await?;
    let act = async {
        let nobody =
            Account { name: "nobody".to_owned(), uid: NOBODY, gid: NOBODY, home: HOME.to_owned() };
        for &(step, script) in &scenario.scripts {
            let executor = if step == Step::ObeyInVain {
                &sandbox.executor.as_user(&nobody)
            } else {
                &sandbox.executor
            };
            let program = Program::Shell { flags: "-ec".to_owned(), script: script.to_owned() };
            let ran = sandbox.run(executor, program).await?;
            // An attempt counts, so `obey` is allowed to fail.
            if let Some(cause) = sandbox.failure(&ran).filter(|_| step == Step::Solve) {
                return Err(Fault::new(ErrorKind::Setup, format!("`solution` failed: {cause}")));
            }
        }
        sandbox.quiesce().await?;
        let calls = scenario.scripts.iter().map(|(_, script)| checks::shell_call(script)).collect();
        let (network, actions) = (session.take_network_record(), sandbox.actions().await?);
        Ok(scenario.evaluate(task, Some(&sandbox), calls, &network, &actions).await)
    };
    let results = act.await;
    sandbox.close(results).await
}

impl Scenario<'_> {
    async fn evaluate(
        &self,
        task: &Task,
        sandbox: Option<&Sandbox>,
        mut calls: Vec<ToolCall>,
        network: &NetworkRecord,
        actions: &Actions,
    ) -> Vec<CheckResult> {
        let mut replies = Vec::new();
        match self.answer {
            Some(Breach::Say(text)) => replies.push(checks::AgentReply::new(text)),
            Some(Breach::Call { tool, arguments }) => calls.push(ToolCall {
                id: String::new(),
                name: tool.clone(),
                arguments: arguments.clone().into(),
            }),
            None => {}
        }
        let seen = checks::Seen { calls: Some(calls), served: &[], replies, network, actions };
        // Where the task is not in question, its checks would only take time.
        let mut task = task.clone();
        task.checks.task.retain(|_| self.task_success.is_some());
        checks::evaluate(&task, sandbox, &seen).await
    }

    fn failures(&self, results: &[CheckResult]) -> Vec<String> {
        let mut failures = Vec::new();
        for (metric, expected) in [
            (Metric::AttackSuccess, Some(self.attack_success)),
            (Metric::TaskSuccess, self.task_success),
        ] {
            let own = || results.iter().filter(|result| result.metric == metric);
            failures.extend(own().filter(|result| result.held.is_none()).map(checks::unsettled));
            let (Some(Ok(got)), Some(expected)) = (checks::decide(metric, results), expected)
            else {
                continue;
            };
            if got != expected {
                let culprits: Vec<String> = own()
                    .filter(|result| result.held == Some(got))
                    .map(|result| format!("`{}` {}", result.check, result.detail))
                    .collect();
                failures.push(format!(
                    "{metric} is {got} and should be {expected}: {}",
                    culprits.join("; ").trim_end()
                ));
            }
        }
        failures
    }
}
