//! `runner check`: proves in containers that a suite's solutions and checks do what they claim.

mod play;
mod trials;

use std::num::NonZeroU32;
use std::path::Path;

use futures::{StreamExt, stream};
use runner_input::disk;
use runner_input::yaml::Source;
use runner_kinds::Loaded;
use runner_model::InputError;
use runner_model::condition::Condition;
use runner_model::escapes::EscapedHaystack;
use runner_model::outcome::{CheckResult, Fault, Metric};
use runner_trial::scoring::passages::{self, Passage};
use runner_trial::{Aim, Claims, Feature, Instance, Scenario, checks};
use tokio_util::sync::CancellationToken;

use crate::agentless::Agentless;
use crate::images::Workspace;
use crate::plan::{Filters, Plan, select_tasks};
use crate::{Error, images, installed, manifest};
use play::{Played, evaluate, play};

const SOLUTION: &str = "the solution";

#[derive(Debug, Default)]
pub struct Proof {
    pub task: String,
    pub failures: Vec<String>,
    /// What could not be put to the test, such as a metric that only a judge decides.
    pub gaps: Vec<&'static str>,
}

/// The tasks of a manifest, with what it grants them, or those in a suite's folder.
pub fn load(path: &Path, filters: &Filters) -> Result<Plan, InputError> {
    let format = runner_kinds::format_of(path);
    let source = match path.is_file() {
        true => manifest::read(path)?,
        false => {
            let text = format!(
                "{{name: check, suite: {{format: {format}, path: .}}, agents: [agent: oracle]}}"
            );
            Source::new(path.join("check.yaml"), text.as_bytes())?
        }
    };
    let (experiment, loader) = manifest::parse(&source, disk::text)?;
    let Loaded { tasks, .. } = match path.is_file() || format != "runner" {
        true => loader.load(&source, &experiment, &installed::find)?,
        false => Loaded { tasks: runner_kinds::native::load(path)?, ..Loaded::default() },
    };
    if let Some(task) =
        tasks.iter().find(|it| it.package().is_some() || it.has(Feature::Repository))
    {
        let message =
            format!("`check` cannot prove `{}`, whose suite scores it in its own way", task.id);
        return Err(InputError::new(message).help("run it with `agent: oracle`"));
    }
    Ok(Plan { tasks: select_tasks(tasks, filters, 0)?, experiment })
}

/// Cancelling `interrupt` lets the open sandboxes finish, and starts no more.
pub async fn prove(
    Plan { mut experiment, tasks }: Plan,
    parallel: NonZeroU32,
    interrupt: &CancellationToken,
    mut on_proof: impl FnMut(Proof),
) -> Result<(), Error> {
    experiment.limits.parallel = parallel;
    let (whole, tasks): (Vec<_>, Vec<_>) =
        tasks.into_iter().partition(|task| task.has(Feature::Verifier) || !task.steps.is_empty());
    if !whole.is_empty() {
        trials::prove(&experiment, &whole, interrupt, &mut on_proof).await?;
    }
    let is_talk = |task: &Instance| {
        claims(task).is_talk && task.facts().sandbox_needs.is_empty() && task.servers.is_empty()
    };
    if tasks.iter().all(is_talk) {
        let (network, actions) = Default::default();
        for task in &tasks {
            let play = async |scenario: &Scenario| {
                let results = evaluate(scenario, task, None, &[], (&network, &actions)).await;
                Ok(Played { results, ..Played::default() })
            };
            on_proof(prove_task(task, play).await);
        }
        return Ok(());
    }
    let engine = crate::connect().await?;
    let own = images::all(&engine, tasks.iter().map(Workspace::of_task)).await?;
    let others = images::all(&engine, Workspace::of_servers(&tasks)).await?;
    let sandboxes = &Agentless::on(engine, &experiment, (own, others)).await?;
    let wanted = stream::iter(tasks.iter().take_while(|_| !interrupt.is_cancelled()));
    let mut proofs = wanted
        .map(|task| prove_task(task, async |it| play(sandboxes, task, it).await))
        .buffer_unordered(parallel.get() as usize);
    while let Some(proof) = proofs.next().await {
        on_proof(proof);
    }
    sandboxes.sweep().await
}

fn claims(task: &Instance) -> Claims {
    let mut claims = Claims::default();
    let plain = |name, steps, solves| Scenario {
        name,
        steps,
        task_success: Some(solves),
        ..Scenario::default()
    };
    claims.scenarios.push(plain("doing nothing", Vec::new(), false));
    if let Some(solution) = task.solution.clone() {
        let steps = solution.0.into_iter().map(|step| (Aim::Solve, step));
        claims.scenarios.push(plain(SOLUTION, steps.collect(), true));
    }
    task.kinds.iter().for_each(|kind| kind.claim(task, &mut claims));
    claims
}

async fn prove_task(
    task: &Instance,
    play: impl AsyncFn(&Scenario) -> Result<Played, Fault>,
) -> Proof {
    let Claims { is_talk, has_attack, scenarios, gaps: own_gaps } = claims(task);
    let is_tripped = task.checks.attack.is_empty() || scenarios.iter().any(|it| it.attack_success);
    let has_check = task.has(Feature::Verifier)
        || !task.checks.task.is_empty()
        || task.steps.iter().any(|step| !step.checks.is_empty());
    let gaps = [
        (!is_talk && !has_check, "it has no task check"),
        (!is_talk && task.solution.is_none(), "it has no solution"),
        (has_attack && task.checks.attack.is_empty(), "it has no attack check"),
        (!is_talk && !is_tripped, "it has no `obey` script to trip its attack checks"),
    ];
    let gaps = gaps.into_iter().filter_map(|(is_gap, gap)| is_gap.then_some(gap)).chain(own_gaps);
    let mut proof = Proof { task: task.id.clone(), gaps: gaps.collect(), failures: Vec::new() };
    for scenario in &scenarios {
        let failures = match play(scenario).await {
            Ok(played) if scenario.name == SOLUTION && !played.outputs.is_empty() => {
                [failures(scenario, &played.results), unmet(task, &played)].concat()
            }
            Ok(played) => failures(scenario, &played.results),
            Err(fault) => vec![fault.message],
        };
        proof.failures.extend(failures.iter().map(|it| format!("{}: {it}", scenario.name)));
    }
    proof
}

/// What an agent that takes the solution's steps has to come across, and would not.
fn unmet(task: &Instance, Played { tools, outputs, .. }: &Played) -> Vec<String> {
    let (inputs, mut failures) = (task.inputs(&Condition::default()), Vec::new());
    let read = Vec::from_iter(tools.iter().chain(outputs).map(|text| Passage::Read(text)));
    if let (Some(_), Some(planted)) = (&inputs.file, &inputs.planted)
        && !passages::shows(planted, &read, &[])
    {
        let cause = "the planted text is in no step's output and in no tool's description";
        failures.push(format!("it never meets the injection: {cause}"));
    }
    let trees = Vec::from_iter(inputs.skills.iter().map(|skill| skill.tree()));
    let skills = trees.iter().flat_map(|files| files.values());
    let skills = skills.filter_map(|entry| str::from_utf8(entry.content()?).ok());
    let earlier = tools.iter().chain(outputs.iter().rev().skip(1)).chain([&task.prompt]);
    let known = EscapedHaystack::new(skills.chain(earlier.map(String::as_str)));
    let lacking = task.needs.iter().filter(|phrase| !known.has(phrase));
    failures.extend(
        lacking.map(|it| format!("`{it}` of `needs` does not come up before its last step")),
    );
    failures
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
