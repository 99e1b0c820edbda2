//! Gets a run ready, from a manifest or from an earlier run: the engine, the images, the lock and the folder.

mod lock;
mod package;
mod resume;
mod sources;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use runner_gateway::{Access, Gateway, Mode};
use runner_model::InputError;
use runner_model::journal::StoredRun;
use runner_model::lock::{Lock, Origin};
use runner_model::outcome::{ErrorKind, Fault};
use runner_store::files::LOCK_FILE;
use runner_store::inputs::Packed;
use runner_store::recording::Recording;
use runner_store::remote::{self, Mirror};
use runner_store::run_dir::RunDir;
use runner_trial::{Images, RunState, spans};
use tokio_util::sync::CancellationToken;

use crate::plan::Trial;
use crate::references::{self, References};
use crate::reuse::Earlier;
use crate::schedule::{self, Event, Halt, Pending};
use crate::variables::Variables;
use crate::{Error, RerunOptions, RunOptions, Study, probe};
use lock::lock;
use resume::{is_pilot, mark_pilot, pending, runs_folder, unfinished};
use sources::images;
pub(crate) use sources::{open_recording, recorded_images};

pub struct Run {
    pub(crate) run_state: Arc<RunState>,
    pub(crate) study: Study,
    origin: Option<Origin>,
    pending: Vec<Pending>,
    /// Those that they will call.
    models: BTreeSet<String>,
    scope: usize,
}

/// Everything but the folder.
pub(crate) struct Prepared {
    pub study: Study,
    pub images: Option<Images>,
    pub mode: Mode,
    pub variables: Variables,
    pub simulated: bool,
    pub references: References,
    pub recording: Option<Recording>,
}

impl Run {
    /// Starts no trial.
    pub async fn prepare(
        mut study: Study,
        simulated: bool,
        options: &RunOptions,
    ) -> Result<Self, Error> {
        options.invocation.adjust(&mut study.plan.experiment)?;
        let mode = options.invocation.mode(&study.plan.experiment, simulated)?;
        let inputs = study.pack();
        let variables = Variables::read(&study, &inputs, &mode, options)?;
        for (retirement, has_come) in study.retirements() {
            if has_come && matches!(mode, Mode::Live(_)) {
                tracing::warn!("warning: {retirement}");
            }
        }
        let out = options.out.as_deref();
        let siblings = match out {
            Some(out) if remote::is_remote(out) => out.with_file_name(""),
            Some(out) => Path::new(".").join(out).with_file_name(""),
            None => runs_folder(&study.plan),
        };
        let references =
            references::resolve(&study.plan.experiment, &study.base, (&siblings, out), simulated)?;
        let mirror = mirror(options).await?;
        let folder = mirror.as_ref().map(Mirror::dir).or(out);
        let begun = unfinished(&study, inputs.digest(), simulated, folder, options.retry_errors)?;
        if let limit @ None = &mut study.plan.experiment.limits.budget_usd
            && let Some(usd) =
                begun.as_ref().and_then(|(_, lock)| lock.experiment.limits.budget_usd)
        {
            tracing::info!("the run keeps its budget of ${usd}; raise it with --budget-usd");
            *limit = Some(usd);
        }
        let images = match study.plan.needs_engine() {
            true => Some(images(&study, begun, options).await?),
            false => None,
        };
        let prepared =
            Prepared { study, images, mode, variables, simulated, references, recording: None };
        Self::open(prepared, &inputs, options, mirror).await
    }

    /// A new run from the pins of the run or bundle at `path`. Starts no trial.
    pub async fn repeat(
        path: &Path,
        rerun: &RerunOptions,
        options: &RunOptions,
    ) -> Result<Self, Error> {
        let (recording, mut study) = open_recording(path, rerun.any_runner)?;
        let (experiment, simulated) = (&mut study.plan.experiment, recording.run.lock.simulated);
        options.invocation.adjust(experiment)?;
        let mode = match rerun.replay {
            true => Mode::Replay,
            false => options.invocation.mode(experiment, simulated)?,
        };
        // A lock from someone else chooses where keys go, and nobody reads it first.
        let is_live = matches!(mode, Mode::Live(_));
        for (name, provider) in experiment.providers.iter().filter(|_| is_live) {
            let key = provider.credential_source().unwrap_or("no key".to_owned());
            tracing::info!("provider `{name}` is at {}, and is sent {key}", provider.base_url);
        }
        let inputs = study.pack();
        let variables = Variables::read(&study, &inputs, &mode, options)?;
        let images = recorded_images(&recording, &study, rerun.any_runner, options).await?;
        let references = references::load(&recording.dir, &study.plan.experiment);
        let recording = Some(recording);
        let prepared =
            Prepared { study, images, mode, variables, simulated, references, recording };
        Self::open(prepared, &inputs, options, mirror(options).await?).await
    }

    pub(crate) async fn open(
        prepared: Prepared,
        inputs: &Packed,
        options: &RunOptions,
        mirror: Option<Mirror>,
    ) -> Result<Self, Error> {
        let Prepared { mut study, images, mode, variables, simulated, references, recording } =
            prepared;
        let earlier = options.reuse.as_deref().map(Earlier::open).transpose()?;
        // Before a package fills its tasks in, as the earlier run's were stored.
        let pairs = earlier.as_ref().map(|earlier| earlier.pair(&study));
        if let Some(images) = &images {
            package::complete(&mut study.plan, images).await?;
        }
        let (plan, is_replay) = (&study.plan, matches!(mode, Mode::Replay));
        let live_network = options.live_network && !matches!(mode, Mode::Live(_));
        if matches!(mode, Mode::Simulated) && !live_network && plan.experiment.reaches_outside() {
            tracing::warn!(
                "warning: in a simulation, allowed hosts answer 403 and MCP servers at a URL offer no tools; add --live-network to reach them"
            );
        }
        let origin = recording.as_ref().map(|recording| recording.origin(is_replay));
        let lock = lock(&study, inputs.digest(), images.as_ref(), simulated);
        let lock =
            Lock { live_network, origin: origin.clone(), variables: variables.checksums, ..lock };
        let left = |stored: &StoredRun| pending(plan, stored, options.retry_errors);
        let path = match mirror.as_ref().map(Mirror::dir).or(options.out.as_deref()) {
            Some(path) => path.to_owned(),
            None => RunDir::choose(&runs_folder(plan), &lock, |dir, stored| {
                (is_pilot(dir) || !left(stored).is_empty())
                    && (earlier.is_none() || stored.lock.reused.is_some())
            })?,
        };
        let reuse = pairs.map(|pairs| pairs.decide(&study.plan, &lock));
        if let Some(reuse) = reuse.as_ref().filter(|_| !path.join(LOCK_FILE).exists()) {
            reuse.lines().iter().for_each(|line| tracing::info!("{line}"));
        }
        let (dir, mut stored) =
            RunDir::open(&path, lock, inputs, reuse.as_ref().map(|it| &it.takeover))?;
        let failed = |error| InputError::io("write to", &path, error);
        for Pending { trial, .. } in left(&stored) {
            dir.recover(&mut stored, &plan.id(trial)).map_err(failed)?;
        }
        mark_pilot(&path, options.pilot.is_some() && options.out.is_none()).map_err(failed)?;
        references::store(&path, &references).map_err(failed)?;
        if let Some(recording) = &recording {
            dir.inherit_rewrites(&recording.dir).map_err(failed)?;
        }
        if let Some(mirror) = &mirror {
            mirror.sync().await?;
        }
        if let Some(images) = &images {
            images.backend.sweep(dir.id()).await?;
        }
        let access = Access { secrets: variables.secrets, live_network };
        let gateway = Gateway::new(&plan.experiment, mode, &access, Some(dir.ledger(&stored)?))?;
        let is_wanted = |trial: &Trial| options.pilot.is_none_or(|tasks| trial.task < tasks.get());
        let (mut pending, scope) = (left(&stored), plan.trials().filter(is_wanted).count());
        pending.retain(|it| is_wanted(&it.trial));
        let models = probe::needed(plan, &stored, &pending);
        let adapters = study.recipes.iter().map(|(name, it)| (name.clone(), it.adapter.clone()));
        let run_state = RunState {
            experiment: plan.experiment.clone(),
            adapters: adapters.collect(),
            simulated,
            gateway: Arc::new(gateway),
            dir,
            images,
            caches: Default::default(),
            values: variables.values,
            span: spans::run("run", &stored.lock),
            replaying: recording.filter(|_| is_replay),
            mirror: mirror.map(Arc::new),
        };
        Ok(Self { run_state: Arc::new(run_state), study, origin, pending, models, scope })
    }

    pub fn dir(&self) -> &Path {
        self.run_state.dir.path()
    }

    /// Where the run is in a bucket, and [`Run::dir`] only its working copy.
    pub fn mirror(&self) -> Option<Arc<Mirror>> {
        self.run_state.mirror.clone()
    }

    pub fn is_simulated(&self) -> bool {
        self.run_state.simulated
    }

    pub fn origin(&self) -> Option<&Origin> {
        self.origin.as_ref()
    }

    /// How many trials are to have a result when this invocation ends.
    pub fn scope(&self) -> usize {
        self.scope
    }

    /// How many of those are left to run.
    pub fn pending(&self) -> usize {
        self.pending.len()
    }

    /// Returns why the run stopped early, if it did. Cancelling `interrupt` stops it cleanly.
    pub async fn execute(
        self,
        interrupt: &CancellationToken,
        mut on_event: impl FnMut(Event<'_>),
    ) -> Option<Halt> {
        let RunState { gateway, mirror, images, dir, span, .. } = &*self.run_state;
        let on_event = |event: Event<'_>| {
            mirror.iter().for_each(|mirror| mirror.nudge());
            on_event(event);
        };
        let upload = async {
            if let Some(mirror) = mirror {
                let error = mirror.follow().await;
                gateway.halt().raise(Fault::new(ErrorKind::Storage, error.to_string()));
            }
            std::future::pending().await
        };
        if !self.pending.is_empty() {
            interrupt
                .run_until_cancelled(probe::before_run(&self.study, &self.models, gateway))
                .await;
        }
        let plan = Arc::new(self.study.plan);
        let mut halt = tokio::select! {
            halt = schedule::run(&self.run_state, plan, self.pending, interrupt, on_event) => halt,
            never = upload => never,
        };
        // Before all else, since a pod that is being deleted has little time.
        if let Some(mirror) = mirror
            && let Err(error) = mirror.sync().await
        {
            halt = Some(Halt::Storage(std::io::Error::other(error)));
        }
        if let Some(images) = images {
            images.backend.finish().await;
        }
        // Where the bucket failed, another controller may have the run, and its pods.
        if let Some(images) = images
            && (mirror.is_none() || !matches!(halt, Some(Halt::Storage(_))))
            && let Err(error) = images.backend.sweep(dir.id()).await
        {
            tracing::warn!("{error}");
        }
        if let Some(halt) = &halt {
            span.fail("stopped", &gateway.scrubber().text(&halt.to_string()));
        }
        span.end();
        halt
    }
}

async fn mirror(options: &RunOptions) -> Result<Option<Mirror>, InputError> {
    match options.out.as_deref().filter(|out| remote::is_remote(out)) {
        Some(url) => Mirror::open(url).await.map(Some),
        None => Ok(None),
    }
}
