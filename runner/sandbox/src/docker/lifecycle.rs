//! The calls on containers that sandboxes, volumes and images have in common.

use std::collections::HashMap;
use std::time::Duration;

use bollard::models::{ContainerCreateBody, ContainerSummary};
use bollard::query_parameters::{
    ListContainersOptions, RemoveContainerOptions, WaitContainerOptions,
};
use futures::StreamExt;
use runner_model::lock::Image;

use super::{Engine, found, has_status, labels};
use crate::Error;
use crate::error::Context;

/// The command of a container that is there only for its files.
pub(super) const NEVER_STARTED: &[&str] = &["never-started"];

/// A short-lived container that is no sandbox.
pub(super) fn helper(image: &Image, command: &[&str]) -> ContainerCreateBody {
    ContainerCreateBody {
        image: Some(image.id.clone()),
        cmd: Some(command.iter().map(|&word| word.to_owned()).collect()),
        labels: Some(labels("filler", None)),
        ..Default::default()
    }
}

pub(super) fn with_label(label: &str) -> Option<HashMap<String, Vec<String>>> {
    Some(HashMap::from([("label".to_owned(), vec![label.to_owned()])]))
}

impl Engine {
    pub(super) async fn containers(&self, label: &str) -> Result<Vec<ContainerSummary>, Error> {
        let options =
            ListContainersOptions { all: true, filters: with_label(label), ..Default::default() };
        self.docker.list_containers(Some(options)).await.context("list containers")
    }

    pub(super) async fn remove_container(&self, id: &str) -> Result<(), Error> {
        let options = RemoveContainerOptions { force: true, v: true, ..Default::default() };
        match found(self.docker.remove_container(id, Some(options)).await) {
            // The engine is removing it already.
            Err(error) if has_status(&error, 409) => {
                self.is_removed_within(id, Duration::from_secs(60)).await;
                Ok(())
            }
            other => other.map(drop).context("remove a container"),
        }
    }

    pub(super) async fn is_removed_within(&self, id: &str, patience: Duration) -> bool {
        let options = WaitContainerOptions { condition: "removed".to_owned() };
        let mut wait = std::pin::pin!(self.docker.wait_container(id, Some(options)));
        match tokio::time::timeout(patience, wait.next()).await {
            Ok(Some(result)) => found(result).is_ok(),
            _ => false,
        }
    }
}
