//! Plays each scenario of a proof as a trial of the oracle, for a task with a verifier or with steps.

use std::collections::BTreeMap;

use runner_model::InputError;
use runner_model::condition::Condition;
use runner_model::experiment::{Agent, AgentKind, Experiment};
use runner_model::outcome::{Fault, Verdict};
use runner_model::steps::Steps;
use runner_trial::{Aim, Instance, Scenario};
use tokio_util::sync::CancellationToken;

use super::play::Played;
use super::{Proof, claims, prove_task};
use crate::plan::Plan;
use crate::{Error, Event, Halt, Run, RunOptions, Study};

pub(super) async fn prove(
    experiment: &Experiment,
    tasks: &[Instance],
    interrupt: &CancellationToken,
    mut on_proof: impl FnMut(Proof),
) -> Result<(), Error> {
    let variants = tasks.iter().flat_map(|task| {
        claims(task).scenarios.into_iter().filter_map(|scenario| variant(task, &scenario))
    });
    let study =
        Study::of(Plan { experiment: for_the_oracle(experiment), tasks: variants.collect() });
    let scratch =
        tempfile::tempdir().map_err(|it| InputError::io("write to", &std::env::temp_dir(), it))?;
    let options = RunOptions { out: Some(scratch.path().to_owned()), ..RunOptions::default() };
    let mut verdicts = BTreeMap::<String, Verdict>::new();
    let keep = |event: Event<'_>| {
        if let Event::Settled(verdict) = event {
            tracing::info!("played {}", verdict.trial.task);
            verdicts.insert(verdict.trial.task.clone(), verdict.clone());
        }
    };
    match Run::prepare(study, false, &options).await?.execute(interrupt, keep).await {
        None => {}
        Some(Halt::Interrupted) => return Ok(()),
        Some(halt) => return Err(InputError::new(halt.to_string()).into()),
    }
    for task in tasks {
        let play = async |scenario: &Scenario| match verdicts.get(&id(task, scenario)) {
            Some(Verdict { error: Some(kind), reason, .. }) => {
                Err(Fault::new(*kind, reason.clone().unwrap_or_default()))
            }
            verdict => Ok(Played {
                results: verdict.map(|it| it.checks.clone()).unwrap_or_default(),
                ..Played::default()
            }),
        };
        on_proof(prove_task(task, play).await);
    }
    Ok(())
}

fn for_the_oracle(experiment: &Experiment) -> Experiment {
    Experiment {
        agents: vec![Agent::new("oracle".to_owned(), AgentKind::Oracle)],
        conditions: vec![Condition { name: "default".to_owned(), ..Condition::default() }],
        providers: Default::default(),
        judge: None,
        scorers: Vec::new(),
        repeats: 1,
        expect: Vec::new(),
        ..experiment.clone()
    }
}

fn id(task: &Instance, scenario: &Scenario) -> String {
    format!("{}: {}", task.id, scenario.name)
}

/// `task`, with the scenario as its solution. None for one that an oracle cannot play.
fn variant(task: &Instance, scenario: &Scenario) -> Option<Instance> {
    let with = |wanted: Aim| {
        scenario.steps.iter().filter(move |(aim, _)| *aim == wanted).map(|it| it.1.clone())
    };
    if with(Aim::TryInVain).next().is_some() {
        return None;
    }
    let mut variant = task.clone();
    variant.id = id(task, scenario);
    variant.solution = Some(Steps(with(Aim::Solve).chain(with(Aim::Try)).collect()));
    for step in &mut variant.steps {
        step.solution.take_if(|_| with(Aim::Solve).next().is_none());
    }
    if let Some(last) = variant.steps.last_mut() {
        last.solution.get_or_insert(Steps(Vec::new())).0.extend(with(Aim::Try));
    }
    Some(variant)
}
