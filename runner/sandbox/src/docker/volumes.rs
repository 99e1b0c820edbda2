//! Read-only volumes that put the guest and an agent's CLI beside any task image.

use std::hash::{BuildHasher, RandomState};

use bollard::models::{
    ContainerCreateBody, HostConfig, Mount, MountType, MountVolumeOptions, VolumeCreateRequest,
};
use bollard::query_parameters::RemoveVolumeOptions;
use runner_model::lock::Image;

use super::lifecycle::{NEVER_STARTED, helper};
use super::{Engine, LABEL, PREFIX, found, labels};
use crate::Error;
use crate::error::Context;

/// On an empty marker volume, with the name of the volume that is complete.
pub(super) const FILLED_LABEL: &str = "runner.filled";

#[derive(Clone, Debug)]
pub struct Volume {
    name: String,
    path: &'static str,
}

impl Volume {
    pub(super) fn mount(&self, read_only: bool) -> Mount {
        Mount {
            typ: Some(MountType::VOLUME),
            source: Some(self.name.clone()),
            target: Some(self.path.to_owned()),
            read_only: Some(read_only),
            // Otherwise the engine mounts each new container's files, only to find nothing to copy.
            volume_options: Some(MountVolumeOptions {
                no_copy: Some(read_only),
                ..Default::default()
            }),
            ..Default::default()
        }
    }
}

impl Engine {
    /// A volume with what `image` has under `path`, to be mounted at the same place.
    ///
    /// A volume that exists may be half filled. So each is filled under a name of its own, and a
    /// marker made afterwards points at it. Of two runners that race, the first marker wins.
    pub async fn volume(&self, image: &Image, path: &'static str) -> Result<Volume, Error> {
        let marker = format!("{PREFIX}{}", image.content.short());
        if let Some(name) = self.label(&marker, FILLED_LABEL).await? {
            if self.label(&name, LABEL).await?.is_some() {
                return Ok(Volume { name, path });
            }
            self.remove_volume(&marker).await?;
        }
        let ours =
            Volume { name: format!("{marker}-{:016x}", RandomState::new().hash_one(0)), path };
        self.create_volume(&ours.name, None).await?;
        // The engine fills an empty volume from the image when a container is created with it.
        let mounts = Some(vec![ours.mount(false)]);
        let host_config = Some(HostConfig { mounts, ..Default::default() });
        let filler = ContainerCreateBody { host_config, ..helper(image, NEVER_STARTED) };
        let filler = self.docker.create_container(None, filler).await;
        let filler = filler.context(format!("fill a volume from {}", image.tag))?.id;
        if self.is_podman {
            // It fills them only on the way to a start, which then fails for want of the command.
            let _ = self.docker.start_container(&filler, None).await;
        }
        self.remove_container(&filler).await?;
        match self.create_volume(&marker, Some(&ours.name)).await? {
            Some(name) if name != ours.name => {
                self.remove_volume(&ours.name).await.map(|()| Volume { name, path })
            }
            _ => Ok(ours),
        }
    }

    async fn label(&self, volume: &str, label: &str) -> Result<Option<String>, Error> {
        let volume = found(self.docker.inspect_volume(volume).await).context("look up a volume")?;
        Ok(volume.and_then(|mut volume| volume.labels.remove(label)))
    }

    /// Returns what it is a marker for. It may have been there already, for another.
    async fn create_volume(
        &self,
        name: &str,
        filled: Option<&str>,
    ) -> Result<Option<String>, Error> {
        let labels = Some(labels("volume", filled.map(|name| (FILLED_LABEL, name))));
        let request = VolumeCreateRequest { name: Some(name.into()), labels, ..Default::default() };
        let mut volume = self.docker.create_volume(request).await.context("create a volume")?;
        Ok(volume.labels.remove(FILLED_LABEL))
    }

    pub(super) async fn remove_volume(&self, name: &str) -> Result<(), Error> {
        let removal = self.docker.remove_volume(name, None::<RemoveVolumeOptions>).await;
        found(removal).map(drop).context("remove a volume")
    }
}
