//! Runs today's separate verifiers on the artifacts that attempts have stored.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::sync::Arc;

use runner_gateway::Gateway;
use runner_model::Digest;
use runner_model::experiment::Experiment;
use runner_model::outcome::Verdict;
use runner_model::template::Values;
use runner_store::folder::Folder;
use runner_trial::{Host, Instance};

use crate::agentless::Agentless;
use crate::images::Workspace;
use crate::{Error, images};

/// The tasks that are verified again, each with the digest of all that its verifier is.
pub(super) type Verifiers = BTreeMap<String, Digest>;

/// Gives `task` the verifier of `today`, if that or what it is granted differs, and it can be applied.
pub(super) fn adopt(
    task: &mut Instance,
    today: &Instance,
    [old, new]: [&Experiment; 2],
) -> Option<Digest> {
    let criteria = |task: &Instance| {
        task.kinds.iter().enumerate().find_map(|(at, it)| Some((at, it.scorer()?.criteria()?)))
    };
    let ((ours, was), (theirs, now)) = criteria(task).zip(criteria(today))?;
    let granted = |it: &Experiment| Digest::of_json(&(&it.suite.format, &it.network));
    if was.digest != now.digest && !now.works_on_stored {
        tracing::warn!(
            "warning: the verifier of `{}` has changed, and is not applied: it needs the agent's container",
            task.id
        );
    }
    if !now.works_on_stored || (was.digest == now.digest && granted(old) == granted(new)) {
        return None;
    }
    task.kinds[ours] = Arc::clone(&today.kinds[theirs]);
    Some(Digest::of_json(&(now.digest, granted(new))))
}

pub(super) struct Reverify {
    sandboxes: Agentless,
    /// Of the variables that today's suite grants.
    values: Values,
    verifiers: Verifiers,
}

impl Reverify {
    /// None where there is no verifier to run.
    pub async fn prepare(
        tasks: &[Instance],
        (today, values): (&Experiment, Values),
        verifiers: Verifiers,
    ) -> Result<Option<Self>, Error> {
        if verifiers.is_empty() {
            return Ok(None);
        }
        let tasks = Vec::from_iter(tasks.iter().filter(|task| verifiers.contains_key(&task.id)));
        let is_verifiers = |it: &Workspace<'_>| {
            tasks.iter().any(|task| task.facts().images.iter().any(|(key, _)| *key == it.key))
        };
        let engine = crate::connect().await?;
        let wanted = Workspace::of_servers(tasks.iter().copied()).into_iter().filter(is_verifiers);
        let images = images::all(&engine, wanted).await?;
        let sandboxes = Agentless::on(engine, today, (Default::default(), images)).await?;
        Ok(Some(Self { sandboxes, values, verifiers }))
    }

    /// `attempt` is the folder that it was stored in, and `grading` that of its new verdict.
    pub async fn apply(
        &self,
        (task, verdict): (&Instance, &mut Verdict),
        gateway: &Arc<Gateway>,
        [attempt, grading]: [&Path; 2],
    ) -> io::Result<()> {
        let host = Host { gateway, values: &self.values, ..self.sandboxes.host() };
        let folder = Folder::new(grading.to_owned(), gateway.scrubber().clone());
        for scorer in task.scorers().filter(|_| self.verifiers.contains_key(&task.id)) {
            for (name, content) in scorer.measure_again(host, attempt, verdict).await {
                folder.remove(&name)?;
                folder.try_write(&name, &content)?;
            }
        }
        Ok(())
    }

    pub async fn finish(&self) {
        if let Err(error) = self.sandboxes.sweep().await {
            tracing::warn!("{error}");
        }
    }
}
