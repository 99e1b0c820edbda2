//! What keeps a run from starting.

use runner_model::InputError;
use runner_sandbox::docker::Engine;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Engine(#[from] runner_sandbox::Error),
}

pub async fn connect() -> Result<Engine, Error> {
    runner_gateway::install_tls();
    Ok(Engine::connect().await?)
}
