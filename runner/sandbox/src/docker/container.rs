//! One container a trial, with its stdin and stdout as the channel.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bollard::container::LogOutput;
use bollard::models::{ContainerCreateBody, DeviceMapping, HostConfig, HostConfigLogConfig};
use bollard::query_parameters::AttachContainerOptions;
use futures::{TryStreamExt, future};
use parking_lot::Mutex;
use runner_guest::mux::Incoming;
use tokio_util::io::StreamReader;

use super::{Engine, RUN_LABEL, labels};
use crate::error::Context;
use crate::{Channel, Error, GUEST, SandboxSpec};

const MAX_STDERR_BYTES: usize = 4096;
const TUN: &str = "/dev/net/tun";
const START_TIME: Duration = Duration::from_secs(180);

/// Must be ended with [`Container::remove`].
pub struct Container {
    pub(super) engine: Engine,
    pub(super) id: String,
    stderr: Arc<Mutex<Vec<u8>>>,
    /// Where it was started before its trial asked.
    early: Option<(Channel, Incoming)>,
}

impl Engine {
    pub(crate) async fn create(&self, spec: &SandboxSpec<'_>) -> Result<Container, Error> {
        match self.take_started(spec).await {
            Some(container) => Ok(container),
            None => self.create_as(self.body(spec)).await,
        }
    }

    pub(super) fn body(&self, spec: &SandboxSpec<'_>) -> ContainerCreateBody {
        let strings = |words: &[&str]| Some(words.iter().map(|&word| word.to_owned()).collect());
        let memory = Some(spec.limits.memory.0 as i64);
        // Docker lets anyone bind them, which the guest does for HTTP and DNS.
        let low_ports: &[&str] = if self.is_podman { &["NET_BIND_SERVICE"] } else { &[] };
        let volumes = [spec.guest].into_iter().chain(spec.agent).flat_map(|it| &it.volume);
        let tun = DeviceMapping {
            path_on_host: Some(TUN.to_owned()),
            path_in_container: Some(TUN.to_owned()),
            cgroup_permissions: Some("rw".to_owned()),
        };
        let host_config = HostConfig {
            // Also removes it when the controller dies, since the guest then exits.
            auto_remove: Some(true),
            network_mode: Some("none".to_owned()),
            cap_drop: strings(&["ALL"]),
            cap_add: strings(&[&spec.capabilities()[..], low_ports].concat()),
            security_opt: strings(&["no-new-privileges"]).filter(|_| !spec.is_administered),
            devices: spec.is_in_group.then(|| vec![tun]),
            init: Some(false),
            memory,
            memory_swap: memory,
            nano_cpus: Some((spec.limits.cpus.min(self.cpus) * 1e9) as i64),
            pids_limit: Some(spec.limits.pids.get().into()),
            // A log would hold the channel's traffic, keys included, and slow it tenfold.
            log_config: Some(HostConfigLogConfig { typ: Some("none".to_owned()), config: None }),
            mounts: Some(volumes.map(|volume| volume.mount(true)).collect()),
            ..Default::default()
        };
        ContainerCreateBody {
            image: Some(spec.image.id.clone()),
            entrypoint: Some(vec![GUEST.to_owned()]),
            hostname: Some("sandbox".to_owned()),
            user: Some("0:0".to_owned()),
            // Skips the engine's network set-up, which `none` alone still pays for.
            network_disabled: Some(true),
            open_stdin: Some(true),
            stdin_once: Some(true),
            attach_stdin: Some(true),
            attach_stdout: Some(true),
            attach_stderr: Some(true),
            labels: Some(labels("sandbox", Some((RUN_LABEL, spec.run)))),
            host_config: Some(host_config),
            ..Default::default()
        }
    }

    pub(super) async fn create_as(&self, body: ContainerCreateBody) -> Result<Container, Error> {
        let created = self.docker.create_container(None, body).await;
        let id = created.context("create a container")?.id;
        Ok(Container { engine: self.clone(), id, stderr: Arc::default(), early: None })
    }

    /// Removes whatever containers of this run are left.
    pub async fn sweep(&self, run: &str) -> Result<(), Error> {
        self.finish_background().await;
        let containers = self.containers(&format!("{RUN_LABEL}={run}")).await?;
        for id in containers.into_iter().filter_map(|container| container.id) {
            self.remove_container(&id).await?;
        }
        Ok(())
    }
}

impl Container {
    pub async fn start(&mut self) -> Result<(Channel, Incoming), Error> {
        match self.early.take() {
            Some(started) => Ok(started),
            None => tokio::time::timeout(START_TIME, self.attach_and_start())
                .await
                .context("start a container")?,
        }
    }

    pub(super) async fn start_early(mut self) -> Option<Self> {
        self.early = self.start().await.ok();
        if self.early.is_some() {
            return Some(self);
        }
        self.await_removal().await;
        None
    }

    pub(super) async fn answers(&self) -> bool {
        let Some((channel, _)) = &self.early else { return false };
        channel.ping().await.is_ok()
    }

    async fn attach_and_start(&self) -> Result<(Channel, Incoming), Error> {
        let docker = &self.engine.docker;
        let options = AttachContainerOptions {
            stream: true,
            stdin: true,
            stdout: true,
            stderr: true,
            ..Default::default()
        };
        let attached = docker.attach_container(&self.id, Some(options)).await;
        let attached = attached.context("attach to a container")?;
        docker.start_container(&self.id, None).await.context("start a container")?;
        let stderr = Arc::clone(&self.stderr);
        let stdout = attached.output.map_err(io::Error::other).try_filter_map(move |frame| {
            future::ok(match frame {
                LogOutput::StdOut { message } => Some(message),
                other => {
                    let mut stderr = stderr.lock();
                    stderr.extend(other.into_bytes());
                    stderr.truncate(MAX_STDERR_BYTES);
                    None
                }
            })
        });
        Ok(Channel::new(tokio::io::join(StreamReader::new(stdout), attached.input)))
    }

    /// What the guest or the runtime said. A guest that cannot be executed shows only here.
    pub fn stderr(&self) -> Option<String> {
        let stderr = self.stderr.lock();
        (!stderr.is_empty()).then(|| String::from_utf8_lossy(&stderr).into_owned())
    }

    /// Does not wait for the engine. [`crate::Backend::finish`] does.
    pub async fn remove(self) {
        self.engine.clone().remove_in_background(self).await;
    }

    /// With its channel dropped, the container exits by itself, which is quicker than being forced.
    pub(super) async fn await_removal(self) {
        drop(self.early);
        if !self.engine.is_removed_within(&self.id, Duration::from_secs(3)).await
            && let Err(error) = self.engine.remove_container(&self.id).await
        {
            tracing::warn!("{error}");
        }
    }
}
