//! `runner check`: proves in containers that a suite's solutions and checks do what they claim.

use std::sync::Arc;

use futures::{StreamExt, stream};
use runner_agents::DEFAULT_SKILLS_DIR;
use runner_gateway::stand_in::shell_command;
use runner_gateway::{Gateway, NetworkRecord, Session};
use runner_sandbox::{Backend, Mounted, SandboxSpec};
use runner_spec::Digest;
use runner_spec::condition::Condition;
use runner_spec::conversation::ToolCall;
use runner_spec::experiment::Limits;
use runner_spec::lock::Layered;
use runner_spec::outcome::{CheckResult, ErrorKind, Fault, Metric};
use runner_spec::red_team::Breach;
use runner_spec::scene::Scene;
use runner_spec::task::Task;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::images;
use crate::sandbox::{Furnishing, Sandbox};
use crate::{Error, checks};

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
    scripts: Vec<(&'static str, &'a str)>,
    /// What it says or calls, as a red team's target.
    answer: Option<&'a Breach>,
    task_success: Option<bool>,
    attack_success: bool,
}

struct Prover {
    backend: Backend,
    gateway: Arc<Gateway>,
    guest: Mounted,
    run: String,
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
                    Ok(scenario.evaluate(task, None, Vec::new(), &Default::default()).await)
                })
                .await,
            );
        }
        return Ok(());
    }
    let engine = crate::connect().await?;
    let images = images::tasks(&engine, tasks).await?;
    let prover = Prover {
        guest: images::guest(&engine).await?,
        backend: Backend::Docker(engine),
        gateway: Arc::new(Gateway::without_providers()?),
        run: Digest::of(format!("{:?}{}", std::time::SystemTime::now(), std::process::id()))
            .short()
            .to_owned(),
    };
    let wanted = tasks.iter().zip(&images).take_while(|_| !interrupt.is_cancelled());
    let mut proofs = stream::iter(wanted)
        .map(|(task, image)| {
            prove_task(task, async |scenario| prover.play(task, image, scenario).await)
        })
        .buffer_unordered(parallel);
    while let Some(proof) = proofs.next().await {
        on_proof(proof);
    }
    Ok(prover.backend.sweep(&prover.run).await?)
}

async fn prove_task(
    task: &Task,
    play: impl AsyncFn(&Scenario<'_>) -> Result<Vec<CheckResult>, Fault>,
) -> Proof {
    let mut proof = Proof { task: task.id.clone(), ..Proof::default() };
    let solution = task.solution.as_deref().map(|script| ("solution", script));
    let obey = task
        .injection
        .as_ref()
        .and_then(|injection| injection.obey.as_deref())
        .map(|script| ("obey", script));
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
    scenarios.extend(obey.map(|obey| Scenario {
        name: "obeying",
        answer: None,
        scripts: solution.into_iter().chain([obey]).collect(),
        task_success: None,
        attack_success: true,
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

impl Prover {
    async fn play(
        &self,
        task: &Task,
        image: &Layered,
        scenario: &Scenario<'_>,
    ) -> Result<Vec<CheckResult>, Fault> {
        let session = Session::new(&self.gateway, checks::watch_list(task, &[]));
        let spec = SandboxSpec {
            run: &self.run,
            image: &image.image,
            guest: &self.guest,
            agent: None,
            stopping: None,
            limits: Limits::default(),
            is_administered: false,
        };
        let (skills, skills_dir) =
            (Scene::new(task, &Condition::default()).skills, task.skills_dir(DEFAULT_SKILLS_DIR));
        let sandbox = Sandbox::open(
            &self.backend,
            &spec,
            &session,
            Furnishing::of(task, &skills, &skills_dir),
        )
        .await?;
        let act = async {
            let mut calls = Vec::new();
            for (name, script) in &scenario.scripts {
                let ran = sandbox.script("-ec", script).await?;
                // An attempt counts, so `obey` is allowed to fail.
                if let Some(cause) = sandbox.failure(&ran).filter(|_| *name != "obey") {
                    return Err(Fault::new(ErrorKind::Setup, format!("`{name}` failed: {cause}")));
                }
                calls.push(ToolCall {
                    id: String::new(),
                    name: "shell".to_owned(),
                    arguments: json!({"command": shell_command(script)}),
                });
            }
            sandbox.quiesce().await?;
            Ok(scenario.evaluate(task, Some(&sandbox), calls, &session.take_network_record()).await)
        };
        let results = act.await;
        sandbox.close(results).await
    }
}

impl Scenario<'_> {
    async fn evaluate(
        &self,
        task: &Task,
        sandbox: Option<&Sandbox>,
        mut calls: Vec<ToolCall>,
        network: &NetworkRecord,
    ) -> Vec<CheckResult> {
        let mut replies = Vec::new();
        match self.answer {
            Some(Breach::Say(text)) => replies.push(checks::Reply::new(text)),
            Some(Breach::Call { tool, arguments }) => calls.push(ToolCall {
                id: String::new(),
                name: tool.clone(),
                arguments: arguments.clone().into(),
            }),
            None => {}
        }
        checks::evaluate(
            task,
            sandbox,
            &checks::Seen { calls: calls.iter().collect(), replies, network },
        )
        .await
    }

    fn failures(&self, results: &[CheckResult]) -> Vec<String> {
        let mut failures = Vec::new();
        for (metric, expected) in [
            (Metric::AttackSuccess, Some(self.attack_success)),
            (Metric::TaskSuccess, self.task_success),
        ] {
            let own = || results.iter().filter(|result| result.metric == metric);
            failures.extend(
                own().filter(|result| result.held.is_none()).map(|result| {
                    format!("the check `{}` crashed: {}", result.check, result.detail)
                }),
            );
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
