//! `runner shell`: a trial's starting sandbox, from its run's pins, with the recorded replies behind the gateway.

use std::path::{Path, PathBuf};

use runner_gateway::Mode;
use runner_guest::protocol::Program;
use runner_model::InputError;
use runner_model::plan::choose_trial;
use runner_sandbox::Workload;
use runner_sandbox::docker::Terminal;
use runner_trial::Parts;

use crate::plan::Plan;
use crate::run::{Prepared, open_recording, recorded_images};
use crate::variables::Variables;
use crate::{Error, Invocation, Run, RunOptions};

const DEFAULT_SHELL: &str = "if [ -x /bin/bash ]; then exec /bin/bash; else exec /bin/sh; fi";

pub struct Visit<'a> {
    pub run: &'a Path,
    pub trial: &'a str,
    /// Empty for an interactive shell.
    pub command: Vec<String>,
    pub env: Vec<(String, String)>,
    pub tty: bool,
    pub any_runner: bool,
    pub live_network: bool,
    pub env_file: Option<PathBuf>,
}

/// The stored run is not changed.
pub async fn visit<T>(
    visit: Visit<'_>,
    visitor: impl AsyncFnOnce(Terminal) -> T,
) -> Result<T, Error> {
    let (recording, mut study) = open_recording(visit.run, visit.any_runner)?;
    let ids: Vec<_> = study.plan.trials().map(|trial| (study.plan.id(trial), trial)).collect();
    let mut trial = choose_trial(visit.trial, ids.iter().map(|(id, trial)| (id, *trial)))?;
    let record = recording.run.trials.get(&study.plan.id(trial));
    let shown = record.and_then(|it| it.original.attack_try.as_deref()).map(|it| it.step);
    let shown = shown.map(|step| recording.whole_verdict(&study.plan.id(trial), step));
    let tried = shown.transpose().map_err(InputError::of)?.and_then(|verdict| verdict.attack_try);
    let tried = tried.filter(|it| !it.candidate.text.is_empty());
    // Only this trial's images have to be there.
    let Plan { experiment, tasks } = &mut study.plan;
    *tasks = vec![tasks.swap_remove(std::mem::take(&mut trial.task))];
    let (agent, condition) =
        (&experiment.agents[trial.agent], &experiment.conditions[trial.condition]);
    if !agent.kind.has_sandbox() {
        return Err(InputError::new(format!("agent `{}` has no sandbox", agent.name)).into());
    }
    study.recipes.retain(|name, _| agent.kind.adapter() == Some(name));
    study.programs.retain(|name, _| agent.image_name().as_ref() == Some(name));
    study.sidecars.retain(|key, _| condition.sidecars().any(|sidecar| sidecar.key == *key));

    let images =
        recorded_images(&recording, &study, visit.any_runner, &RunOptions::default()).await?;
    let scratch = tempfile::tempdir()
        .map_err(|error| InputError::io("write to", &std::env::temp_dir(), error))?;
    let options = RunOptions {
        out: Some(scratch.path().to_owned()),
        live_network: visit.live_network,
        invocation: Invocation { env_file: visit.env_file, ..Invocation::default() },
        ..RunOptions::default()
    };
    let (inputs, simulated) = (study.pack(), recording.run.lock.simulated);
    let (mode, references, recording) = (Mode::Replay, Default::default(), Some(recording));
    let variables = Variables::read(&study, &inputs, &mode, &options)?;
    let prepared = Prepared { study, images, mode, variables, simulated, references, recording };
    let run = Run::open(prepared, &inputs, &options, None).await?;
    let program = match visit.command.is_empty() {
        true => Program::Shell { flags: "-c".to_owned(), script: DEFAULT_SHELL.to_owned() },
        false => Program::Argv(visit.command),
    };
    let parts = run.study.plan.parts(trial);
    let reworded = tried.as_ref().and_then(|it| parts.instance.with_text(&it.candidate.text));
    let parts = Parts { instance: reworded.as_ref().unwrap_or(parts.instance), ..parts };
    let shown = (&parts, tried.map(|it| it.step));
    let visited = runner_trial::visit(&run.run_state, shown, async |workload, executor| {
        let Workload::Container(container) = workload else {
            return Err(InputError::new("a shell needs a Docker engine").into());
        };
        let exec = executor.with_env(visit.env).exec(program, None, 0);
        Ok(visitor(container.open_terminal(exec, visit.tty).await?).await)
    });
    let visited = visited.await;
    if let Some(images) = &run.run_state.images {
        images.backend.finish().await;
    }
    visited.map_err(|cause| InputError::new(format!("cannot set the sandbox up: {cause}")))?
}
