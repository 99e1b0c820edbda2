//! Reads what a plan could not know of its tasks from their package's pinned image.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use runner_gateway::Gateway;
use runner_model::InputError;
use runner_trial::{Host, Images};

use crate::Error;
use crate::plan::Plan;

/// The run's stored inputs stay as they were planned, so this is done at each invocation.
pub(super) async fn complete(plan: &mut Plan, images: &Images) -> Result<(), Error> {
    let first = plan.tasks.iter().find(|task| task.package().is_some()).cloned();
    let Some(package) = first.as_ref().and_then(|task| task.package()) else { return Ok(()) };
    tracing::info!("reading the tasks from their package");
    // The run has no folder yet, and so no name.
    let run = &format!("package-{:016x}", RandomState::new().hash_one(0));
    let gateway = &Arc::new(Gateway::without_providers()?);
    let (experiment, values) = (&plan.experiment, &Default::default());
    let host = Host { experiment, images, gateway, values, run, attempt: None };
    let completed = package.complete(host, &mut plan.tasks).await;
    images.backend.finish().await;
    Ok(completed.map_err(|fault| InputError::new(format!("cannot read the tasks: {fault}")))?)
}
