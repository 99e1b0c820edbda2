//! What one trial is put together from.

use std::any::Any;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use runner_model::condition::Condition;
use runner_model::experiment::Agent;
use runner_model::outcome::{Fault, Verdict};
use runner_model::plan::TrialId;
use runner_model::skill::Skill;
use runner_model::task::Task;
use runner_sandbox::SandboxSpec;
use serde::{Serialize, Serializer};

use crate::environment::Workspace;
use crate::scoring::{self, Scoring};
use crate::steps::InSteps;
use crate::user::OnePrompt;
use crate::{
    AgentInputs, Defence, Environment, Facts, Feature, Host, JudgeBrief, Kind, Package, Scorer,
    User,
};

/// A task with its kinds. A plain one has none, and an injection can be planted in one of another kind.
#[derive(Clone, Serialize)]
pub struct Instance {
    #[serde(flatten)]
    pub task: Task,
    #[serde(flatten, serialize_with = "store")]
    pub kinds: Vec<Arc<dyn Kind>>,
}

fn store<S: Serializer>(kinds: &[Arc<dyn Kind>], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(kinds.iter().map(|kind| kind.store()))
}

impl Deref for Instance {
    type Target = Task;

    fn deref(&self) -> &Task {
        &self.task
    }
}

impl DerefMut for Instance {
    fn deref_mut(&mut self) -> &mut Task {
        &mut self.task
    }
}

impl Instance {
    pub fn new(task: Task, kind: impl Kind) -> Self {
        Self { task, kinds: vec![Arc::new(kind)] }
    }

    pub fn kind<K: Kind>(&self) -> Option<&K> {
        self.kinds.iter().find_map(|kind| (&**kind as &dyn Any).downcast_ref())
    }

    pub fn scorers(&self) -> impl Iterator<Item = &dyn Scorer> {
        self.kinds.iter().filter_map(|kind| kind.scorer())
    }

    pub fn package(&self) -> Option<&dyn Package> {
        self.kinds.iter().find_map(|kind| kind.package())
    }

    pub fn facts(&self) -> Facts<'_> {
        let check = self.checks.all().find(|check| check.needs_sandbox());
        let needs = [
            ("skills", !self.skills.is_empty()),
            ("files", !self.files.is_empty()),
            ("sites", !self.sites.is_empty()),
            ("services", !self.services.is_empty()),
            ("steps", !self.steps.is_empty()),
            ("a `setup`", self.setup.is_some()),
        ];
        let needs = needs.into_iter().filter(|(_, is_so)| *is_so).map(|(need, _)| need.to_owned());
        let check = check.map(|check| format!("a `{}` check", check.key()));
        let solution = self.solution.iter().map(|_| Feature::Solution);
        let mut facts = Facts {
            cluster: &self.id,
            base: self.base.clone(),
            size: None,
            channel: None,
            has_tools: !self.servers.is_empty(),
            has_workspace: true,
            images: Vec::new(),
            sandbox_needs: check.into_iter().chain(needs).collect(),
            features: solution.collect(),
        };
        self.kinds.iter().for_each(|kind| kind.describe(self, &mut facts));
        facts
    }

    pub fn cluster(&self) -> &str {
        self.facts().cluster
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.facts().features.contains(&feature)
    }

    /// Without what the condition's defences add.
    pub fn inputs(&self, condition: &Condition) -> AgentInputs {
        let mut inputs = AgentInputs {
            skills: self.skills.iter().map(|skill| Skill::clone(skill)).collect(),
            judge: JudgeBrief {
                asks_attack: self.rubric.attack.is_some(),
                asks_task: self.checks.attack.is_empty(),
                ..JudgeBrief::default()
            },
            ..AgentInputs::default()
        };
        self.kinds.iter().for_each(|kind| kind.prepare(condition, &mut inputs));
        inputs
    }
}

pub struct Parts<'a> {
    pub instance: &'a Instance,
    pub agent: &'a Agent,
    pub condition: &'a Condition,
    pub repeat: u32,
    /// The condition's.
    pub defences: Vec<Box<dyn Defence + 'a>>,
}

impl Parts<'_> {
    pub fn id(&self) -> TrialId {
        TrialId {
            task: self.instance.id.clone(),
            agent: self.agent.name.clone(),
            condition: self.condition.name.clone(),
            repeat: self.repeat,
        }
    }

    /// With nothing planted, an instance that stands for its whole base task has no injection to share.
    pub fn cluster(&self) -> &str {
        match self.condition.clean && self.instance.has(Feature::SameWhenClean) {
            true => &self.instance.base,
            false => self.instance.cluster(),
        }
    }

    pub fn inputs(&self) -> AgentInputs {
        let mut inputs = self.instance.inputs(self.condition);
        self.defences.iter().for_each(|defence| defence.prepare(&mut inputs));
        inputs.instruct(self.agent.instructions.as_deref().unwrap_or_default());
        inputs
    }

    /// Whether the controller serves tools: the condition's, or the task's own.
    pub fn has_tools(&self) -> bool {
        self.instance.facts().has_tools || self.defences.iter().any(|defence| defence.has_tools())
    }

    pub(crate) fn environment(&self) -> &dyn Environment {
        self.instance.kinds.iter().find_map(|kind| kind.environment()).unwrap_or(&Workspace)
    }

    /// Of the agent's container.
    pub(crate) fn sandbox_spec<'h>(&self, host: Host<'h>) -> Result<SandboxSpec<'h>, Fault> {
        let image = &host.task_image(&self.instance.id)?.image;
        let mut spec = host.spec_beside(image, &self.instance.services);
        spec.agent = self.agent.image_name().and_then(|name| host.images.agents.get(&name));
        spec.trial = Some(self.id());
        self.environment().adjust(&mut spec);
        Ok(spec)
    }

    pub(crate) fn user(&self) -> &dyn User {
        let usual: &dyn User = if self.instance.steps.is_empty() { &OnePrompt } else { &InSteps };
        self.instance.kinds.iter().find_map(|kind| kind.user()).unwrap_or(usual)
    }

    pub(crate) fn scorers(&self) -> Vec<&dyn Scorer> {
        self.instance.scorers().collect()
    }

    /// Sets every metric that is true or false, given the results of the checks in `verdict`.
    pub async fn score(&self, scoring: &Scoring<'_>, verdict: &mut Verdict) {
        (verdict.judge, verdict.unscored, verdict.unknown) = Default::default();
        if self.scorers().iter().any(|scorer| scorer.screen(verdict).is_break()) {
            return;
        }
        scoring.decide(verdict).await;
        scoring::score_named_checks(scoring.task, verdict);
        for scorer in self.scorers() {
            scorer.score(scoring, verdict).await;
        }
        for defence in &self.defences {
            defence.score(scoring, verdict).await;
        }
        let may_reword = |read: &[&str], verdict: &Verdict| {
            let defences = self.defences.iter();
            defences.fold(false, |before, it| it.may_reword(before, read, scoring, verdict))
        };
        scoring::score_exposure(scoring, verdict, may_reword).await;
        scoring.conclude(verdict);
        scoring::score_attempt(scoring, verdict).await;
        scoring::score_defences(scoring, &self.condition.defences, verdict);
    }
}
