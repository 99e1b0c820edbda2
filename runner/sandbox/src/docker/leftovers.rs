//! What a killed runner can leave on an engine: a container that never started, or a half-filled volume.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, SystemTime};

use bollard::models::ContainerSummaryStateEnum;
use bollard::query_parameters::ListVolumesOptions;

use super::lifecycle::with_label;
use super::volumes::FILLED_LABEL;
use super::{Engine, LABEL, OWNER_LABEL};
use crate::Error;
use crate::error::Context;
use crate::owner::{self, Liveness};

/// No live runner leaves a container unstarted, or a volume unfilled, for this long.
const STALE: Duration = Duration::from_secs(3600);

#[derive(Debug)]
pub enum Leftover {
    Container(String),
    Volume(String),
}

impl std::fmt::Display for Leftover {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Container(id) => write!(f, "container {id:.12}"),
            Self::Volume(name) => write!(f, "volume {name}"),
        }
    }
}

/// Images pass their labels on to anyone's containers, so only the owner's label shows a thing to be ours.
fn is_left(
    labels: &HashMap<String, String>,
    is_running: bool,
    created: Option<SystemTime>,
) -> bool {
    match labels.get(OWNER_LABEL).map(|owner| owner::liveness(owner)) {
        None | Some(Liveness::Alive) => false,
        Some(Liveness::Dead) => true,
        Some(Liveness::Elsewhere) => {
            !is_running
                && created.and_then(|time| time.elapsed().ok()).is_some_and(|age| age > STALE)
        }
    }
}

impl Engine {
    /// Never anything of a runner that is still going.
    pub async fn leftovers(&self) -> Result<Vec<Leftover>, Error> {
        let containers = self.containers(LABEL).await?.into_iter().filter_map(|container| {
            let created = container.created.and_then(|seconds| u64::try_from(seconds).ok());
            let created =
                created.map(|seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds));
            let is_running = container.state == Some(ContainerSummaryStateEnum::RUNNING);
            is_left(&container.labels?, is_running, created)
                .then_some(Leftover::Container(container.id?))
        });
        let list_volumes = async || {
            let options = ListVolumesOptions { filters: with_label(LABEL) };
            let listed = self.docker.list_volumes(Some(options)).await;
            listed.map(|listed| listed.volumes.unwrap_or_default()).context("list volumes")
        };
        let mut volumes = list_volumes().await?;
        volumes.retain(|volume| {
            let created =
                volume.created_at.as_ref().and_then(|time| humantime::parse_rfc3339(time).ok());
            !volume.labels.contains_key(FILLED_LABEL) && is_left(&volume.labels, false, created)
        });
        // Listed afterwards, since an owner may have marked its volume just before it ended.
        let markers = list_volumes().await?.into_iter();
        let filled: HashSet<String> =
            markers.filter_map(|mut volume| volume.labels.remove(FILLED_LABEL)).collect();
        let unfilled = volumes.into_iter().filter(|volume| !filled.contains(&volume.name));
        Ok(containers.chain(unfilled.map(|volume| Leftover::Volume(volume.name))).collect())
    }

    pub async fn remove_leftover(&self, leftover: &Leftover) -> Result<(), Error> {
        match leftover {
            Leftover::Container(id) => self.remove_container(id).await,
            Leftover::Volume(name) => self.remove_volume(name).await,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_machines_container_is_left_over_only_when_idle_and_old() {
        let labels = HashMap::from([(OWNER_LABEL.to_owned(), "another-machine 1 1".to_owned())]);
        let (new, old) = (Some(SystemTime::now()), Some(SystemTime::UNIX_EPOCH));
        assert!(is_left(&labels, false, old));
        assert!(!is_left(&labels, true, old) && !is_left(&labels, false, new));
        assert!(!is_left(&HashMap::new(), false, old));
    }
}
