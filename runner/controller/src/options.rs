//! What a command may choose about a run, beyond its manifest.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use runner_gateway::Mode;
use runner_model::InputError;
use runner_model::cluster::BackendKind;
use runner_model::experiment::Experiment;

use crate::keys;

/// What can differ between one invocation of a run and the next.
#[derive(Default)]
pub struct Invocation {
    pub env_file: Option<PathBuf>,
    pub parallel: Option<NonZeroU32>,
    pub budget_usd: Option<f64>,
}

#[derive(Default)]
pub struct RunOptions {
    pub invocation: Invocation,
    /// The run's folder, which may be in a bucket. Without it, one is chosen under `results/`.
    pub out: Option<PathBuf>,
    /// Also runs the trials that ended unscored.
    pub retry_errors: bool,
    /// Stops after this many tasks, and leaves the rest to a resume.
    pub pilot: Option<NonZeroUsize>,
    /// A run whose trials are taken over, where their inputs are the same.
    pub reuse: Option<PathBuf>,
    pub backend: BackendKind,
    /// What `runner push` wrote. Its images are pulled, and none is built.
    pub lock: Option<PathBuf>,
    /// Lets a simulation or a replay reach the allowed hosts and the MCP servers.
    pub live_network: bool,
}

pub struct RerunOptions {
    pub replay: bool,
    /// Lets this runner and its guest take the place of the pinned ones.
    pub any_runner: bool,
}

impl Invocation {
    pub(crate) fn adjust(&self, experiment: &mut Experiment) -> Result<(), InputError> {
        let limits = &mut experiment.limits;
        limits.parallel = self.parallel.unwrap_or(limits.parallel);
        limits.budget_usd = self.budget_usd.or(limits.budget_usd);
        experiment.check_budget()
    }

    pub(crate) fn mode(
        &self,
        experiment: &Experiment,
        simulated: bool,
    ) -> Result<Mode, InputError> {
        let live = || keys::read(experiment, self.env_file.as_deref()).map(Mode::Live);
        if simulated { Ok(Mode::Simulated) } else { live() }
    }
}
