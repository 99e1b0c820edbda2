//! A task's services. Each is a sandbox with no network, and we carry the packets between them.

mod account;
mod process;
mod proxy;
mod switch;

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::{join_all, try_join_all};
use runner_gateway::Session;
use runner_model::WORKSPACE;
use runner_model::allow::Reach;
use runner_model::outcome::Fault;
use runner_model::service::{Launch, MAIN, Readiness, Service, Services, start_order};
use runner_sandbox::SandboxSpec;

use crate::Host;
use crate::sandbox::{Sandbox, SandboxSetup, under};
pub use process::{Plain, await_health, failed, shell};
pub use proxy::open_way_out;

/// The containers beside a main one.
#[derive(Clone, Copy)]
pub struct Group<'a> {
    pub host: Host<'a>,
    pub main: &'a Launch,
    pub services: &'a Services,
}

pub(crate) fn of_service(name: &str) -> impl Fn(Fault) -> Fault {
    move |fault| Fault { message: format!("the service `{name}`: {fault}"), ..fault }
}

impl<'a> Group<'a> {
    fn launches(self) -> BTreeMap<&'a str, &'a Launch> {
        let services = self.services.iter().map(|(name, it)| (name.as_str(), &it.launch));
        services.chain([(MAIN, self.main)]).collect()
    }

    /// Every name by which one of them is found.
    pub fn names(self) -> Vec<&'a str> {
        let all = self.launches().into_iter().filter(|_| !self.services.is_empty());
        let own = |(name, launch): (&'a str, &'a Launch)| {
            launch.aliases.iter().map(String::as_str).chain([name])
        };
        all.flat_map(own).collect()
    }

    pub fn plain(self, service: &'a Service) -> Result<Plain<'a>, Fault> {
        let defaults = &self.host.image(&service.key)?.base_image.defaults;
        Ok(Plain { defaults, launch: &service.launch, values: self.host.values })
    }

    /// Starts their containers, and none of their programs. They ask for `reach`, and are closed with `main`.
    pub(crate) async fn boot(self, main: &mut Sandbox, reach: &Reach) -> Result<(), Fault> {
        let booted = self.services.iter().map(async |(name, service)| {
            let session = self.host.session();
            session.wish_for(if service.launch.is_offline { &Reach::Nothing } else { reach });
            (name, self.boot_one(service, &session).await.map_err(of_service(name)), session)
        });
        let (mut sessions, mut failure) = (Vec::new(), Ok(()));
        for (name, booted, session) in join_all(Vec::from_iter(booted)).await {
            failure = failure.and(booted.map(|it| drop(main.services.insert(name.clone(), it))));
            sessions.push(session);
        }
        failure?;
        switch::connect(main, &self.launches()).await?;
        for ((name, service), session) in main.services.iter_mut().zip(sessions) {
            open_way_out(service, &session, &self.names()).await.map_err(of_service(name))?;
        }
        Ok(())
    }

    async fn boot_one(self, service: &Service, session: &Arc<Session>) -> Result<Sandbox, Fault> {
        let (host, launch) = (self.host, &service.launch);
        let spec = host.spec(&host.image(&service.key)?.image);
        let mut spec = SandboxSpec { is_administered: true, is_in_group: true, ..spec };
        spec.limits.cpus = launch.cpus.unwrap_or(spec.limits.cpus);
        spec.limits.memory = launch.memory.unwrap_or(spec.limits.memory);
        let mut files = under(WORKSPACE, &service.files);
        files.extend(launch.files.clone());
        let setup = SandboxSetup { files, is_bare: true, ..SandboxSetup::default() };
        Sandbox::boot(&host.images.backend, &spec, session, &setup).await
    }

    /// Starts their programs, and `own` in `main`. Returns once all are ready.
    pub async fn start(self, main: &Sandbox, own: Option<Plain<'a>>) -> Result<(), Fault> {
        let (launches, mut running) = (self.launches(), BTreeMap::<_, process::Running>::new());
        for name in start_order(&launches).map_err(Fault::setup)? {
            for (other, readiness) in &launches[name].depends_on {
                let Some(process) = running.get(other.as_str()) else { continue };
                process.wait_until(*readiness).await.map_err(of_service(other))?;
            }
            let (plain, sandbox) = match (self.services.get(name), own) {
                (Some(service), _) => (self.plain(service)?, &main.services[name]),
                (None, Some(own)) => (own, main),
                (None, None) => continue,
            };
            let started = plain.start(sandbox, name == MAIN).await.map_err(of_service(name))?;
            running.extend(started.map(|process| (name, process)));
        }
        let ready = running.iter().map(async |(name, process)| {
            process.wait_until(Readiness::Up).await.map_err(of_service(name))
        });
        try_join_all(Vec::from_iter(ready)).await.map(drop)
    }
}
