//! `runner shell`: a trial's starting sandbox, from its run's pins, with the recorded replies behind the gateway.

use std::path::{Path, PathBuf};

use runner_gateway::Mode;
use runner_guest::protocol::Program;
use runner_model::InputError;
use runner_model::experiment::AgentKind;
use runner_model::plan::{Plan, choose_trial};
use runner_sandbox::Instance;
use runner_sandbox::docker::Terminal;

use crate::recording::Recording;
use crate::run::Parts;
use crate::run_dir::inputs::Packed;
use crate::variables::Variables;
use crate::{Error, Invocation, Run, RunOptions, attempt};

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
    let (recording, mut study) = Recording::open(visit.run, visit.any_runner)?;
    let ids: Vec<_> = study.plan.trials().map(|trial| (study.plan.id(trial), trial)).collect();
    let mut trial = choose_trial(visit.trial, ids.iter().map(|(id, trial)| (id, *trial)))?;
    // Only this trial's images have to be there.
    let Plan { experiment, tasks } = &mut study.plan;
    *tasks = vec![tasks.swap_remove(std::mem::take(&mut trial.task))];
    let (agent, condition) =
        (&experiment.agents[trial.agent], &experiment.conditions[trial.condition]);
    if !agent.kind.has_sandbox() {
        return Err(InputError::new(format!("agent `{}` has no sandbox", agent.name)).into());
    }
    study
        .recipes
        .retain(|name, _| matches!(&agent.kind, AgentKind::Cli { adapter, .. } if adapter == name));
    study.sidecars.retain(|key, _| condition.sidecars().any(|sidecar| sidecar.key == *key));

    let images = recording.images(&study, visit.any_runner, &RunOptions::default()).await?;
    let scratch = tempfile::tempdir()
        .map_err(|error| InputError::io("write to", &std::env::temp_dir(), error))?;
    let options = RunOptions {
        out: Some(scratch.path().to_owned()),
        live_network: visit.live_network,
        invocation: Invocation { env_file: visit.env_file, ..Invocation::default() },
        ..RunOptions::default()
    };
    let (inputs, simulated) = (Packed::new(&study), recording.run.lock.simulated);
    let parts = Parts {
        variables: Variables::read(&study, &inputs, &Mode::Replay, &options)?,
        study,
        images,
        mode: Mode::Replay,
        simulated,
        references: Default::default(),
        recording: Some(recording),
    };
    let run = Run::open(parts, &inputs, &options, None).await?;
    let program = match visit.command.is_empty() {
        true => Program::Shell { flags: "-c".to_owned(), script: DEFAULT_SHELL.to_owned() },
        false => Program::Argv(visit.command),
    };
    let visited = attempt::visit(&run.run_state, trial, async |instance, executor| {
        let Instance::Container(container) = instance else {
            return Err(InputError::new("a shell needs a Docker engine").into());
        };
        let exec = executor.with_env(visit.env).exec(program, None, 0);
        Ok(visitor(container.open_terminal(exec, visit.tty).await?).await)
    });
    visited.await.map_err(|cause| InputError::new(format!("cannot set the sandbox up: {cause}")))?
}
