//! Gets a run ready: the engine, the images, the lock and the folder.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use runner_gateway::{Gateway, Mode};
use runner_sandbox::docker::{ContainerSpec, Engine, Volume};
use runner_spec::Digest;
use runner_spec::experiment::Limits;
use runner_spec::lock::{Image, Lock, LockedAdapter, LockedTask, RUN_FORMAT, StoredRun};
use runner_spec::plan::{Plan, Trial, TrialId};
use tokio_util::sync::CancellationToken;

use crate::images::{self, Mounted, TaskImage};
use crate::rewrites::Rewrites;
use crate::run_dir::RunDir;
use crate::schedule::{self, Event, Halt};
use crate::{Error, Study, keys};

pub struct ApplyOptions {
    /// The run's folder. Without it, one is chosen under `results/`.
    pub out: Option<PathBuf>,
    pub simulate: bool,
    pub env_file: Option<PathBuf>,
    /// Also runs the trials that ended unscored.
    pub retry_errors: bool,
}

/// What every trial of a run shares.
pub(crate) struct Stage {
    pub study: Study,
    pub simulated: bool,
    pub engine: Engine,
    pub gateway: Arc<Gateway>,
    pub dir: RunDir,
    pub guest: Mounted,
    pub agents: BTreeMap<String, Mounted>,
    /// In the order of the plan's tasks.
    pub images: Vec<TaskImage>,
    /// By their place in the manifest.
    pub sidecars: BTreeMap<String, Image>,
    pub rewrites: Rewrites,
}

impl Stage {
    pub fn container<'a>(
        &'a self,
        image: &'a Image,
        agent: Option<&'a Volume>,
    ) -> ContainerSpec<'a> {
        let volumes = [&self.guest.volume].into_iter().chain(agent).collect();
        ContainerSpec {
            run: self.dir.id(),
            image,
            volumes,
            limits: &self.study.plan.experiment.limits,
        }
    }
}

pub struct Run {
    stage: Arc<Stage>,
    pending: Vec<Trial>,
}

impl Run {
    /// Starts no container.
    pub async fn prepare(study: Study, options: &ApplyOptions) -> Result<Self, Error> {
        let plan = &study.plan;
        let mode = match options.simulate {
            true => Mode::Simulated,
            false => Mode::Live(keys::read(&plan.experiment, options.env_file.as_deref())?),
        };
        let engine = connect().await?;
        let guest = images::guest(&engine).await?;
        let images = images::tasks(&engine, &plan.tasks).await?;
        let sidecars = images::workspaces(
            &engine,
            &study.sidecars.values().map(|(image, files)| (image, files)).collect::<Vec<_>>(),
        )
        .await?;
        let sidecars = study
            .sidecars
            .keys()
            .cloned()
            .zip(sidecars.into_iter().map(|built| built.image))
            .collect();
        let mut agents = BTreeMap::new();
        for (name, recipe) in &study.recipes {
            agents.insert(name.clone(), images::agent(&engine, recipe).await?);
        }

        let lock = lock(&study, options.simulate, &guest, &agents, &images, &sidecars);
        let left = |stored: &StoredRun| pending(plan, stored, options.retry_errors);
        let path = match &options.out {
            Some(path) => path.clone(),
            None => RunDir::choose(
                &Path::new("results").join(&plan.experiment.name),
                &lock,
                |stored| !left(stored).is_empty(),
            )?,
        };
        let (dir, stored) = RunDir::open(&path, lock)?;
        engine.sweep(dir.id()).await?;
        let spent = stored.usage().values().map(|spend| spend.cost_usd).sum();
        let gateway = Arc::new(Gateway::new(&plan.experiment, mode, spent)?);
        let pending = left(&stored);
        Ok(Self {
            stage: Arc::new(Stage {
                study,
                simulated: options.simulate,
                engine,
                gateway,
                dir,
                guest,
                agents,
                images,
                sidecars,
                rewrites: Rewrites::default(),
            }),
            pending,
        })
    }

    pub fn dir(&self) -> &Path {
        self.stage.dir.path()
    }

    pub fn plan(&self) -> &Plan {
        &self.stage.study.plan
    }

    /// How many trials are left to run.
    pub fn pending(&self) -> usize {
        self.pending.len()
    }

    /// Returns why the run stopped early, if it did. Cancelling `interrupt` stops it cleanly.
    pub async fn execute(
        self,
        interrupt: &CancellationToken,
        on_event: impl FnMut(Event<'_>),
    ) -> Option<Halt> {
        let halt = schedule::run(&self.stage, self.pending, interrupt, on_event).await;
        if let Err(error) = self.stage.engine.sweep(self.stage.dir.id()).await {
            tracing::warn!("{error}");
        }
        halt
    }
}

pub(crate) async fn connect() -> Result<Engine, Error> {
    runner_gateway::install_tls();
    Ok(Engine::connect().await?)
}

fn pending(plan: &Plan, stored: &StoredRun, retry_errors: bool) -> Vec<Trial> {
    let attempts = stored.attempts().map(|(verdict, settled)| {
        (&verdict.trial, settled && (verdict.is_scored() || !retry_errors))
    });
    let is_done: HashMap<&TrialId, bool> = attempts.collect();
    plan.trials().filter(|&trial| is_done.get(&plan.id(trial)) != Some(&true)).collect()
}

fn lock(
    study: &Study,
    simulated: bool,
    guest: &Mounted,
    agents: &BTreeMap<String, Mounted>,
    images: &[TaskImage],
    sidecars: &BTreeMap<String, Image>,
) -> Lock {
    let tasks = study.plan.tasks.iter().zip(images).map(|(task, images)| LockedTask {
        id: task.id.clone(),
        cluster: task.cluster().to_owned(),
        skills: task.skills.iter().map(|skill| skill.name.clone()).collect(),
        tags: task.tags.clone(),
        content: Digest::of_json(task),
        base_image: images.base.clone(),
        image: images.image.clone(),
    });
    let adapters = study.recipes.iter().map(|(name, recipe)| {
        let adapter = &recipe.adapter;
        (
            name.clone(),
            LockedAdapter {
                version: adapter.version.clone(),
                content: Digest::of_json(adapter),
                image: agents[name].image.clone(),
            },
        )
    });
    let (tasks, adapters): (Vec<_>, BTreeMap<_, _>) = (tasks.collect(), adapters.collect());

    // How fast a run goes and how much it may spend can change between its sittings.
    let mut decisive = study.plan.experiment.clone();
    let Limits { parallel, trials_per_minute, retries, budget_usd, .. } = Limits::default();
    decisive.limits =
        Limits { parallel, trials_per_minute, retries, budget_usd, ..decisive.limits };
    decisive.providers.values_mut().for_each(|provider| provider.limits = Default::default());
    let runner = env!("CARGO_PKG_VERSION").to_owned();
    Lock {
        format: RUN_FORMAT,
        inputs: Digest::of_json(&(&runner, simulated, decisive, &tasks, &adapters, sidecars)),
        runner,
        created: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        simulated,
        experiment: study.plan.experiment.clone(),
        tasks,
        guest: guest.image.clone(),
        adapters,
        sidecars: sidecars.clone(),
    }
}
