//! What the agent gets, as its environment and each defence in turn leave it.

use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use runner_gateway::hook::Hook;
use runner_model::condition::Sidecar;
use runner_model::files::FileTree;
use runner_model::outcome::Fault;
use runner_model::skill::Skill;

use crate::servers::Servers;
use crate::tools::Tools;
use crate::{Attempt, Host, RunningSidecar};

#[derive(Default)]
pub struct Given {
    /// As the agent's sandbox gets them.
    pub skills: Vec<Skill>,
    /// As a guardian and a user's programs get them.
    pub unguarded: Vec<Skill>,
    pub tools: Tools,
    /// At the gateway, in their order.
    pub hooks: Vec<Arc<dyn Hook>>,
    /// What programs print as they run, by the file that is to keep it.
    pub logs: Vec<(String, Arc<Mutex<Vec<u8>>>)>,
    pub(crate) servers: Servers,
    /// The files of a static guardian's rewrites, one for each skill.
    pub rewrites: Vec<String>,
    /// What each of a user's programs has besides the skills: files by absolute path, and variables.
    pub for_sidecars: (FileTree, Vec<(String, String)>),
    pub(crate) sidecars: Vec<RunningSidecar>,
}

impl Given {
    /// The task's own.
    pub(crate) async fn start_servers(&mut self, attempt: &Attempt<'_>) -> Result<(), Fault> {
        if attempt.task.servers.is_empty() {
            return Ok(());
        }
        self.servers
            .start(&attempt.inputs.apply(attempt.task), Host::of(attempt)?, &mut self.tools)
            .await
    }

    /// The caller finishes it.
    pub async fn start(
        &self,
        attempt: &Attempt<'_>,
        sidecar: &Sidecar,
    ) -> Result<RunningSidecar, Fault> {
        RunningSidecar::start(attempt, sidecar, &self.unguarded, self.for_sidecars.clone()).await
    }

    /// It runs until the attempt ends.
    pub async fn keep_running(
        &mut self,
        attempt: &Attempt<'_>,
        sidecar: &Sidecar,
    ) -> Result<&RunningSidecar, Fault> {
        let running = self.start(attempt, sidecar).await?;
        Ok(self.sidecars.push_mut(running))
    }

    pub(crate) fn store_logs(&self, attempt: &Attempt<'_>) -> io::Result<()> {
        let mut logs = self.logs.iter().filter(|(_, log)| !log.lock().is_empty());
        logs.try_for_each(|(file, log)| attempt.folder.write(file, &log.lock()))
    }

    /// Removes the programs' containers. Their failures spoil `result`.
    pub(crate) async fn stop<T>(self, mut result: Result<T, Fault>) -> Result<T, Fault> {
        self.tools.release();
        result = self.servers.close(result).await;
        for sidecar in self.sidecars {
            result = sidecar.finish(result).await;
        }
        result
    }
}
