//! The smallest call to each of a study's models, which proves its key, its name and its parameters.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use runner_gateway::{CallError, Gateway, Session, SessionSpec};
use runner_model::condition::Condition;
use runner_model::experiment::{Agent, AgentKind};
use runner_model::journal::StoredRun;
use runner_model::outcome::Role;
use runner_model::provider::{Api, Model};

use crate::Study;
use crate::plan::Plan;
use crate::schedule::Pending;

/// A provider that is only slow must not hold up the run.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(PartialEq)]
pub(crate) struct Probe<'a> {
    pub role: Role,
    pub model: &'a Model,
    api: Api,
    has_tools: bool,
    /// A team's own assistant, for which a message is a visit and no test.
    is_service: bool,
}

impl<'a> Probe<'a> {
    /// One for each way in which a model is called.
    pub fn all(study: &'a Study) -> Vec<Self> {
        let experiment = &study.plan.experiment;
        let own = |role, model: &'a Model, has_tools| {
            let api = experiment.providers[&model.provider].apis_for(model, has_tools)[0];
            Self { role, model, api, has_tools, is_service: false }
        };
        let of_agent = |agent: &'a Agent| {
            let is_service = agent.kind.is_deployed();
            let has_tools = !is_service && agent.kind != AgentKind::Chat;
            let mut probe =
                Self { is_service, ..own(Role::Agent, agent.model.as_ref()?, has_tools) };
            if agent.api.is_some() || matches!(agent.kind, AgentKind::Cli { .. }) {
                let (spoken, translation) = study.dialect(agent)?;
                probe.api = translation.map_or(spoken, |translation| translation.to);
            }
            Some(probe)
        };
        let judge = experiment.judge.iter().map(|judge| (Role::Judge, &judge.model));
        let others = experiment.conditions.iter().flat_map(Condition::roles).chain(judge);
        let all = experiment.agents.iter().filter_map(of_agent);
        let mut probes: Vec<Self> = Vec::new();
        for probe in all.chain(others.map(|(role, model)| own(role, model, false))) {
            if !probes.contains(&probe) {
                probes.push(probe);
            }
        }
        probes
    }

    /// Returns the ID that the model was served under.
    pub async fn call(&self, gateway: &Arc<Gateway>) -> Result<String, CallError> {
        let spec = SessionSpec { owner: "probe".to_owned(), ..SessionSpec::default() };
        Session::new(gateway, spec).probe(self.role, self.model, self.api, self.has_tools).await
    }
}

/// By name, those that the `pending` trials will call. One that only trials taken over used may have been retired.
pub(crate) fn needed(plan: &Plan, stored: &StoredRun, pending: &[Pending]) -> BTreeSet<String> {
    let runs_agent = |it: &&Pending| {
        stored.trials.get(&plan.id(it.trial)).is_none_or(|record| record.original.reused.is_none())
    };
    let arms = pending.iter().filter(runs_agent).map(|it| (it.trial.agent, it.trial.condition));
    let experiment = &plan.experiment;
    let models = BTreeSet::from_iter(arms).into_iter().flat_map(|arm| experiment.models_of(arm));
    models.chain(experiment.judge.iter().map(|judge| &judge.model)).map(Model::to_string).collect()
}

/// Lets a model that its provider lacks halt the gateway before another has been paid for.
pub(crate) async fn before_run(study: &Study, needed: &BTreeSet<String>, gateway: &Arc<Gateway>) {
    let mut probes = Probe::all(study);
    probes.retain(|probe| needed.contains(&probe.model.to_string()));
    probes.sort_by_key(|probe| probe.model.to_string());
    probes.dedup_by_key(|probe| probe.model.to_string());
    // The first call of a run with one model is as good a probe.
    if gateway.is_live() && probes.len() > 1 {
        let calls =
            probes.iter().filter(|probe| !probe.is_service).map(|probe| probe.call(gateway));
        let _ = tokio::time::timeout(PATIENCE, join_all(calls)).await;
    }
}
