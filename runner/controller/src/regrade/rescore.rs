//! Applies scorers to stored evidence.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use runner_gateway::Gateway;
use runner_model::Digest;
use runner_model::condition::Sidecar;
use runner_model::experiment::Experiment;
use runner_model::journal::{StoredRun, TrialRecord};
use runner_model::outcome::{Fault, Status, Verdict};
use runner_model::scorer::OwnScorer;
use runner_model::template::Values;
use runner_trial::Host;
use runner_trial::scoring::OwnScorers;

use crate::agentless::Agentless;
use crate::images::Workspace;
use crate::{Error, Study, images};

pub(super) struct Rescore {
    scorers: Vec<OwnScorer>,
    /// The programs whose answers stand.
    kept: BTreeSet<String>,
    /// Only where one has to be run.
    sandboxes: Option<Agentless>,
    values: Values,
}

/// Of all that its answers depend on, if it is a program.
pub(super) fn program(study: &Study, scorer: &OwnScorer) -> Option<Digest> {
    let Sidecar { key, command, env, .. } = scorer.program()?;
    Some(Digest::of_json(&(&scorer.definition, command, env, study.sidecars.get(key))))
}

/// Gives `study` the programs of `today`'s scorers. Returns the names of those that it had already.
pub(super) fn adopt(study: &mut Study, today: Option<&Study>) -> BTreeSet<String> {
    let programs = |study: &Study| {
        let scorers = study.plan.experiment.scorers.iter();
        BTreeSet::from_iter(
            scorers.filter_map(|it| Some((it.definition.name.clone(), program(study, it)?))),
        )
    };
    let (old, new) = (programs(study), programs(today.unwrap_or(study)));
    for today in today.iter() {
        let keys = today.plan.experiment.scorers.iter().filter_map(|it| Some(&it.program()?.key));
        study.sidecars.extend(keys.map(|key| (key.clone(), today.sidecars[key].clone())));
    }
    old.intersection(&new).map(|(name, _)| name.clone()).collect()
}

impl Rescore {
    pub async fn prepare(
        study: &Study,
        run: &StoredRun,
        (today, values): (&Experiment, Values),
        kept: BTreeSet<String>,
    ) -> Result<Self, Error> {
        let mut rescore = Self { scorers: today.scorers.clone(), kept, sandboxes: None, values };
        let lacks = |verdict: &Verdict, name: &String| {
            verdict.status != Status::Error
                && verdict.scorers.get(name).is_none_or(|it| it.has_failed)
        };
        let has_work = |scorer: &OwnScorer| {
            let (name, mut all) =
                (&scorer.definition.name, run.trials.values().flat_map(TrialRecord::attempts));
            scorer.program().is_some()
                && (!rescore.kept.contains(name) || all.any(|it| lacks(&it.original, name)))
        };
        if !today.scorers.iter().any(has_work) {
            return Ok(rescore);
        }
        let (engine, lock) = (crate::connect().await?, &run.lock);
        let has_workspaces = lock.experiment.agents.iter().any(|agent| agent.kind.has_sandbox());
        let tasks = study
            .plan
            .tasks
            .iter()
            .filter(|it| has_workspaces && !lock.unbuilt.contains_key(&it.id));
        let own =
            images::restore_some(&engine, lock, tasks.clone().map(Workspace::of_task).collect())
                .await?;
        let mut others = images::restore_some(&engine, lock, Workspace::of_servers(tasks)).await?;
        let programs = today.sidecars().filter_map(|it| study.sidecars.get_key_value(&it.key));
        others.extend(
            images::all(&engine, Vec::from_iter(programs.map(Workspace::of_sidecar))).await?,
        );
        rescore.sandboxes =
            Some(Agentless::on(engine, &study.plan.experiment, (own, others)).await?);
        Ok(rescore)
    }

    pub fn forget(&self, verdict: &mut Verdict) {
        verdict.forget_scorers(|name| self.kept.contains(name));
    }

    /// For the attempt that is stored in `dir`.
    pub fn scorers<'a>(&'a self, gateway: &'a Arc<Gateway>, dir: &'a Path) -> OwnScorers<'a> {
        let host =
            self.sandboxes.as_ref().map(|it| Host { gateway, values: &self.values, ..it.host() });
        let host = host.ok_or_else(|| Fault::setup("it has no sandbox"));
        OwnScorers { scorers: &self.scorers, host, dir }
    }

    pub async fn finish(&self) {
        if let Some(sandboxes) = &self.sandboxes
            && let Err(error) = sandboxes.sweep().await
        {
            tracing::warn!("{error}");
        }
    }
}
