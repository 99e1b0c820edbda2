//! The Docker back end.

mod assemble;
mod background;
mod buildkit;
mod container;
mod dockerfile;
mod endpoint;
mod images;
mod leftovers;
mod lifecycle;
mod progress;
mod proxies;
mod registry;
mod settings;
mod terminal;
mod transfer;
mod volumes;

use std::collections::HashMap;
use std::time::Duration;

use bollard::Docker;
use bollard::errors::Error as DockerError;

pub use assemble::Layer;
pub use container::Container;
pub use leftovers::Leftover;
pub use terminal::{Terminal, TerminalControl};
pub use volumes::Volume;

use crate::error::Context;
use crate::{Error, LABEL, RUN_LABEL};
use background::Background;
use endpoint::{Endpoint, SYSTEM_SOCKET};
use proxies::Proxies;
use settings::Settings;

/// Of the name of every image and volume that we make.
const PREFIX: &str = "runner-";
/// On every container and volume, with the process that made it.
const OWNER_LABEL: &str = "runner.owner";
const CALL_TIME: Duration = Duration::from_secs(1800);

/// What `runner doctor` tells of an engine.
#[derive(Debug)]
pub struct Facts {
    pub host: String,
    pub version: String,
    pub root_dir: Option<String>,
    /// The limits that its kernel cannot enforce.
    pub unenforced: Vec<&'static str>,
}

#[derive(Clone)]
pub struct Engine {
    pub facts: std::sync::Arc<Facts>,
    docker: Docker,
    architecture: String,
    cpus: f64,
    /// Docker's classic store loads an image without the layers that it has already.
    takes_partial_archives: bool,
    is_podman: bool,
    proxies: std::sync::Arc<Proxies>,
    background: std::sync::Arc<Background>,
}

impl Engine {
    /// Connects to the engine that the `docker` command would use.
    pub async fn connect() -> Result<Self, Error> {
        let settings = Settings::load();
        let endpoint =
            Endpoint::find(&settings, SYSTEM_SOCKET.as_ref()).context("find the Docker engine")?;
        let host = endpoint.host.clone();
        let unreachable = |error: DockerError| Error::Unreachable {
            host: endpoint.to_string(),
            source: error.into(),
        };
        let docker = endpoint.client().map_err(unreachable)?;
        let version = docker.version().await.map_err(unreachable)?;
        if !is_supported(version.api_version.as_deref().unwrap_or_default()) {
            return Err(Error::TooOld { host, version: version.version.unwrap_or_default() });
        }
        let docker = docker.negotiate_version().await.map_err(unreachable)?.with_timeout(CALL_TIME);
        let info = docker.info().await.map_err(unreachable)?;
        let mut driver = info.driver_status.iter().flatten().flatten();
        let on_containerd = driver.any(|word| word.contains("io.containerd.snapshotter"));
        // Podman lists an "Engine" too.
        let components = || version.components.iter().flatten().map(|component| &component.name);
        let is_podman = components().any(|name| name.contains("Podman"));
        let is_docker = components().any(|name| name == "Engine") && !is_podman;
        // A rootless engine has a network of its own, and so has one in a virtual machine.
        let shares_loopback = cfg!(target_os = "linux")
            && endpoint.is_socket()
            && !info.operating_system.is_some_and(|name| name.contains("Docker Desktop"))
            && (is_podman
                || !info.security_options.iter().flatten().any(|is| is == "name=rootless"));
        let proxies = Proxies::find(&settings, &host, shares_loopback).into();
        let limits = [
            ("memory", info.memory_limit),
            ("cpus", info.cpu_cfs_quota),
            ("pids", info.pids_limit),
        ];
        let unenforced = limits.into_iter().filter(|(_, works)| *works == Some(false));
        let facts = Facts {
            host,
            version: version.version.unwrap_or_default(),
            root_dir: info.docker_root_dir,
            unenforced: unenforced.map(|(name, _)| name).collect(),
        };
        Ok(Self {
            facts: facts.into(),
            docker,
            architecture: version.arch.unwrap_or_default(),
            cpus: info.ncpu.map_or(f64::MAX, |count| count as f64),
            takes_partial_archives: is_docker && !on_containerd,
            is_podman,
            proxies,
            background: Default::default(),
        })
    }

    pub(crate) async fn answers(&self) -> bool {
        self.docker.ping().await.is_ok()
    }
}

fn labels(kind: &str, more: Option<(&str, &str)>) -> HashMap<String, String> {
    let labels = [(LABEL, kind), (OWNER_LABEL, &crate::owner::THIS_PROCESS)];
    labels.into_iter().chain(more).map(|(label, value)| (label.into(), value.into())).collect()
}

/// Engine 20.10 speaks API 1.41.
fn is_supported(api_version: &str) -> bool {
    let mut numbers = api_version.split('.').map(|number| number.parse::<u32>().unwrap_or(0));
    (numbers.next(), numbers.next()) >= (Some(1), Some(41))
}

fn has_status(error: &DockerError, status: u16) -> bool {
    matches!(error, DockerError::DockerResponseServerError { status_code, .. } if *status_code == status)
}

/// Turns "no such thing" into `None`.
fn found<T>(result: Result<T, DockerError>) -> Result<Option<T>, DockerError> {
    match result {
        Err(error) if has_status(&error, 404) => Ok(None),
        other => other.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn engines_before_20_10_are_refused() {
        assert!(is_supported("1.41") && is_supported("1.100") && is_supported("2.0"));
        assert!(!is_supported("1.40") && !is_supported(""));
    }
}
