//! What a sandbox is made of, on any back end.

use std::collections::BTreeSet;

use runner_model::experiment::Limits;
use runner_model::lock::Image;
use runner_model::plan::TrialId;
use tokio_util::sync::CancellationToken;

use crate::docker::Volume;

/// An image whose files are mounted beside a task's.
pub struct Mounted {
    pub image: Image,
    /// None on a cluster, where each pod makes its own copy.
    pub(crate) volume: Option<Volume>,
}

#[derive(Clone)]
pub struct SandboxSpec<'a> {
    pub run: &'a str,
    pub image: &'a Image,
    pub guest: &'a Mounted,
    pub agent: Option<&'a Mounted>,
    pub limits: Limits,
    /// For a task that was written for a plain container, where root installs packages and others use sudo.
    pub is_administered: bool,
    /// It is one of several containers of a task, which reach each other.
    pub is_in_group: bool,
    /// Where it is an agent's. One that was started ahead is kept for that trial.
    pub trial: Option<TrialId>,
    /// Ends the wait of a pod that is still pending.
    pub stopping: Option<&'a CancellationToken>,
}

impl<'a> SandboxSpec<'a> {
    /// Of one on its own, with no agent.
    pub fn new(run: &'a str, image: &'a Image, guest: &'a Mounted, limits: Limits) -> Self {
        let (agent, trial, stopping, is_administered, is_in_group) = Default::default();
        Self { run, image, guest, agent, limits, is_administered, is_in_group, trial, stopping }
    }

    pub(crate) fn capabilities(&self) -> Vec<&'static str> {
        // All that the guest needs, to own files, become the agent's user and kill its processes.
        let guests = ["CHOWN", "DAC_OVERRIDE", "SETUID", "SETGID", "KILL"];
        // The rest of Docker's own, but for raw sockets and devices.
        let roots = ["FOWNER", "FSETID", "SETFCAP", "SETPCAP", "SYS_CHROOT", "AUDIT_WRITE"];
        // To make its interface, and then to give the first two up for good.
        let members = ["NET_ADMIN", "MKNOD", "SETPCAP"];
        let roots = roots.into_iter().filter(|_| self.is_administered);
        let members = members.into_iter().filter(|_| self.is_in_group);
        Vec::from_iter(BTreeSet::from_iter(guests.into_iter().chain(roots).chain(members)))
    }
}
