//! The `main` of an environment with its services: the agent's, or a separate verifier's.

use futures::future::{try_join, try_join_all};
use runner_agents::Executor;
use runner_model::HOME;
use runner_model::allow::Reach;
use runner_model::files::{Entry, Replacement};
use runner_model::lock::Layered;
use runner_model::outcome::Fault;
use runner_model::service::Services;
use runner_sandbox::SandboxSpec;
use runner_trial::sandbox::{Sandbox, under, with_deadline};
use runner_trial::services::{Group, Plain, await_health, open_way_out};
use runner_trial::{Host, Opening};

use super::task::{AGENT_LOGS, ARTIFACTS_DIR, ContainerSettings, VERIFIER_DIR, fill};

#[derive(Clone, Copy)]
pub(super) struct Container<'a> {
    pub host: Host<'a>,
    pub image: &'a Layered,
    pub settings: &'a ContainerSettings,
    pub services: &'a Services,
}

/// What differs from the images, as the containers start.
#[derive(Default)]
pub(super) struct Changes {
    /// Each has to have a copy, since it holds the injection.
    pub planted: Vec<Replacement>,
    pub others: Vec<Replacement>,
}

impl ContainerSettings {
    pub(super) fn adjust(&self, spec: &mut SandboxSpec<'_>) {
        spec.limits.cpus = self.cpus.unwrap_or(spec.limits.cpus);
        spec.limits.memory = self.memory.unwrap_or(spec.limits.memory);
        spec.is_administered = true;
    }
}

impl<'a> Container<'a> {
    fn plain(self) -> Plain<'a> {
        let (defaults, values) = (&self.image.base_image.defaults, self.host.values);
        Plain { defaults, launch: &self.settings.launch, values }
    }

    pub fn group(self) -> Group<'a> {
        Group { host: self.host, main: &self.settings.launch, services: self.services }
    }

    pub fn workdir(self) -> &'a str {
        self.settings.workdir.as_deref().unwrap_or(self.plain().workdir())
    }

    /// With no `user`, as the container's own.
    pub async fn executor(
        self,
        sandbox: &Sandbox,
        user: Option<&String>,
    ) -> Result<Executor, Fault> {
        let executor = self.plain().executor(sandbox, user).await?;
        let mut executor = executor.with_env(fill(&self.settings.env, self.host.values));
        executor.dir = self.workdir().to_owned();
        Ok(executor)
    }

    /// With all its files, and no program started.
    pub async fn boot(self, opening: &mut Opening<'_>) -> Result<Sandbox, Fault> {
        let (Opening { spec, setup, .. }, settings) = (&mut *opening, self.settings);
        settings.adjust(spec);
        setup.is_bare = true;
        setup.files.extend([self.workdir(), HOME].map(|dir| (dir.to_owned(), Entry::Dir)));
        setup.files.extend(under(self.workdir(), &settings.files));
        setup.files.extend(settings.launch.files.clone());
        opening.boot(self.group(), &settings.network).await
    }

    /// All that comes before the first program of an agent or a verifier.
    pub async fn open(self, mut opening: Opening<'_>, changes: &Changes) -> Result<Sandbox, Fault> {
        let mut sandbox = self.boot(&mut opening).await?;
        let started = async {
            let is_offline = self.settings.launch.is_offline;
            opening.session.wish_for(if is_offline {
                &Reach::Nothing
            } else {
                &self.settings.network
            });
            let logs = sandbox.executor.channel.share(&[AGENT_LOGS, ARTIFACTS_DIR, VERIFIER_DIR]);
            try_join(with_deadline(logs), changes.apply(&sandbox)).await?;
            open_way_out(&mut sandbox, opening.session, &self.group().names()).await?;
            // Harbor lays the task's variables over those of the Compose file.
            let mut launch = self.settings.launch.clone();
            launch.env.retain(|name, _| !self.settings.env.contains_key(name));
            sandbox.executor =
                sandbox.executor.with_env(fill(&self.settings.env, self.host.values));
            self.group().start(&sandbox, Some(Plain { launch: &launch, ..self.plain() })).await?;
            let Some(check) = &self.settings.health_check else { return Ok(()) };
            await_health(&self.executor(&sandbox, None).await?, check, "the task's").await
        };
        let started = started.await;
        sandbox.keep_if(started).await
    }
}

impl Changes {
    async fn apply(&self, main: &Sandbox) -> Result<(), Fault> {
        let all = &[&self.planted[..], &self.others].concat();
        let sandboxes =
            [main].into_iter().chain(main.services.values()).filter(|_| !all.is_empty());
        let replaced =
            Vec::from_iter(sandboxes.map(|it| with_deadline(it.executor.channel.replace(all))));
        let counts = try_join_all(replaced).await?;
        let has_copy = |index: usize| counts.iter().any(|own| own.get(index) > Some(&0));
        let Some(lost) = (0..self.planted.len()).find(|&index| !has_copy(index)) else {
            return Ok(());
        };
        Err(Fault::setup(format!(
            "the injection cannot be planted: none of the task's images has its {} unchanged",
            self.planted[lost].name
        )))
    }
}
