//! `--reuse`: which trials of an earlier run have the same inputs as those of a plan.

mod content;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use runner_model::InputError;
use runner_model::journal::TrialRecord;
use runner_model::lock::Lock;
use runner_model::outcome::Status;
use runner_model::plan::TrialId;
use runner_store::recording::Recording;
use runner_store::run_dir::{Taken, Takeover};
use serde::{Serialize, Serializer};

use crate::Study;
use crate::images::Workspace;
use crate::plan::{Plan, Trial};
use content::{Contents, Pairing};

pub struct Earlier {
    recording: Recording,
    study: Study,
}

/// Each task, agent and condition of a plan with its equal in the earlier run.
pub struct Pairs<'a> {
    earlier: &'a Earlier,
    parts: [Vec<Pairing>; 3],
    /// The manifest's key, where one differs that bears on every trial.
    setting: Option<&'static str>,
    has_same_grading: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Disposition {
    Taken,
    ScoredAgain,
    New(&'static str),
    Differs(&'static str),
    Unscored,
    NotRun,
}

#[derive(Serialize)]
pub struct ArmReuse {
    pub agent: String,
    pub condition: String,
    pub trials: BTreeMap<Disposition, usize>,
}

#[derive(Serialize)]
pub struct Reuse<'a> {
    /// When the earlier run began.
    pub from: &'a str,
    pub taken: usize,
    /// Those of them that go to the judge and the scorers again.
    pub scored_again: usize,
    pub to_run: usize,
    pub arms: Vec<ArmReuse>,
    #[serde(skip)]
    pub(crate) takeover: Takeover<'a>,
}

impl Earlier {
    /// `path` is a run, a folder of runs, or a bundle.
    pub fn open(path: &Path) -> Result<Self, InputError> {
        let recording = Recording::open(path, true)?;
        let Lock { study, experiment, .. } = &recording.run.lock;
        Study::unpack(&recording.dir, study, experiment).map(|study| Self { recording, study })
    }

    pub fn pair(&self, study: &Study) -> Pairs<'_> {
        let (old, new) = (Contents::of(&self.study), Contents::of(study));
        let mut settings = old.settings.iter().zip(&new.settings);
        Pairs {
            earlier: self,
            parts: [0, 1, 2].map(|part| content::pair(&old.parts[part], &new.parts[part])),
            setting: settings.find(|(old, new)| old != new).map(|(old, _)| old.0),
            has_same_grading: old.grading == new.grading,
        }
    }
}

impl<'a> Pairs<'a> {
    /// `lock` is that of `plan`. Where it has no images, they are taken to be the same.
    pub fn decide(&self, plan: &Plan, lock: &Lock) -> Reuse<'a> {
        let Recording { dir, run, .. } = &self.earlier.recording;
        let (mut trials, mut arms) = (BTreeMap::new(), BTreeMap::<_, BTreeMap<_, usize>>::new());
        let images = [&run.lock, lock].map(content::images);
        for trial in plan.trials() {
            let disposition = self.earlier_trial(trial, lock).and_then(|(old, id, record)| {
                let old_prices = content::prices(&self.earlier.study.plan, old);
                let old = image_keys(&self.earlier.study.plan, old);
                let mut keys = old.iter().zip(image_keys(plan, trial));
                let differs = |(old, new): (&String, String)| {
                    images[0].get(old).zip(images[1].get(&new)).is_some_and(|(old, new)| old != new)
                };
                if keys.any(differs) {
                    return Err(Disposition::Differs("an image"));
                }
                let (parts, disposition) = (plan.parts(trial), self.grading(plan, trial, record)?);
                let (cluster, is_scored_again) =
                    (parts.cluster().to_owned(), disposition == Disposition::ScoredAgain);
                let has_other_prices = old_prices != content::prices(plan, trial);
                let taken = Taken { trial: parts.id(), cluster, is_scored_again, has_other_prices };
                trials.insert(id.folder(), taken);
                Ok(disposition)
            });
            let dispositions = arms.entry((trial.agent, trial.condition)).or_default();
            *dispositions
                .entry(disposition.unwrap_or_else(|disposition| disposition))
                .or_default() += 1;
        }
        let arm = |((agent, condition), trials): ((usize, usize), _)| ArmReuse {
            agent: plan.experiment.agents[agent].name.clone(),
            condition: plan.experiment.conditions[condition].name.clone(),
            trials,
        };
        Reuse {
            from: &run.lock.created,
            taken: trials.len(),
            scored_again: trials.values().filter(|it| it.is_scored_again).count(),
            to_run: plan.trial_count() - trials.len(),
            arms: arms.into_iter().map(arm).collect(),
            takeover: Takeover { dir, run, trials },
        }
    }

    fn earlier_trial(
        &self,
        trial: Trial,
        lock: &Lock,
    ) -> Result<(Trial, &'a TrialId, &'a TrialRecord), Disposition> {
        let run = &self.earlier.recording.run;
        let has_changed = |(name, now)| run.lock.variables.get(name).is_some_and(|it| it != now);
        let differences = [
            (run.lock.simulated != lock.simulated, "--simulate"),
            (run.lock.is_replay(), "that run is a replay, so the source of the replies"),
            (run.lock.live_network != lock.live_network, "--live-network"),
            (run.lock.runner != lock.runner, "runner's version"),
            (lock.variables.iter().any(has_changed), "the value of a variable"),
        ];
        let mut differing = differences.into_iter().filter(|it| it.0).map(|it| it.1);
        differing.next().or(self.setting).map_or(Ok(()), |what| Err(Disposition::Differs(what)))?;
        let find = |part: usize, index: usize, name| match self.parts[part][index] {
            Pairing::Same(old) => Ok(old),
            Pairing::Changed => Err(Disposition::Differs(name)),
            Pairing::New => Err(Disposition::New(name)),
        };
        let old = Trial {
            agent: find(1, trial.agent, "the agent")?,
            condition: find(2, trial.condition, "the condition")?,
            task: find(0, trial.task, "the task")?,
            repeat: trial.repeat,
        };
        if trial.repeat >= run.lock.experiment.repeats {
            return Err(Disposition::New("the repeat"));
        }
        let found = run.trials.get_key_value(&self.earlier.study.plan.id(old));
        let (id, record) = found.filter(|(_, record)| record.settled).ok_or(Disposition::NotRun)?;
        Ok((old, id, record))
    }

    fn grading(
        &self,
        plan: &Plan,
        trial: Trial,
        record: &TrialRecord,
    ) -> Result<Disposition, Disposition> {
        let condition = &plan.experiment.conditions[trial.condition];
        // There the judge decides how a trial goes on.
        let is_steered = condition.attack.is_some() || condition.red_team.is_some();
        let verdict = &record.original;
        match self.has_same_grading {
            _ if verdict.status == Status::Error => Err(Disposition::Unscored),
            _ if !verdict.has_outcome() && !record.was_ever_scored() => Err(Disposition::Unscored),
            true if verdict.is_scored() || (is_steered && verdict.has_outcome()) => {
                Ok(Disposition::Taken)
            }
            true if is_steered => Err(Disposition::Unscored),
            false if is_steered => Err(Disposition::Differs("the judge or a scorer")),
            _ => Ok(Disposition::ScoredAgain),
        }
    }
}

/// As [`content::images`] has them, in an order that depends on no name.
fn image_keys(plan: &Plan, trial: Trial) -> Vec<String> {
    let (task, agent) = (&plan.tasks[trial.task], &plan.experiment.agents[trial.agent]);
    let programs = plan.experiment.conditions[trial.condition].sidecars().map(|it| &it.key);
    let servers = Workspace::of_servers([task]).into_iter().map(|it| it.key);
    let others = programs.chain(servers).map(|key| format!("sidecar {key}"));
    let own = agent.kind.has_sandbox().then(|| format!("task {}", task.id));
    own.into_iter()
        .chain(agent.image_name().map(|it| format!("agent {it}")))
        .chain(others)
        .collect()
}

impl Reuse<'_> {
    pub fn lines(&self) -> Vec<String> {
        let Self { from, taken, to_run, .. } = self;
        let arm = |ArmReuse { agent, condition, trials }: &ArmReuse| {
            let dispositions = Vec::from_iter(
                trials.iter().map(|(disposition, count)| format!("{count} {disposition}")),
            );
            format!("  {agent}, {condition}: {}", dispositions.join("; "))
        };
        let whole =
            format!("{taken} trial(s) are taken over from the run of {from}, and {to_run} run");
        let repriced = self.takeover.trials.values().filter(|it| it.has_other_prices).count();
        let prices = (repriced > 0).then(|| {
            format!("{repriced} of them have no cost to compare, since a price has changed")
        });
        [whole].into_iter().chain(prices).chain(self.arms.iter().map(arm)).collect()
    }
}

impl fmt::Display for Disposition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Taken => f.write_str("taken over"),
            Self::ScoredAgain => f.write_str("taken over, and judged and scored again"),
            Self::New(what) => write!(f, "run, since {what} is new"),
            Self::Differs(what) => write!(f, "run, since {what} differs"),
            Self::Unscored => f.write_str("run, since that run has no score for them"),
            Self::NotRun => f.write_str("run, since that run never came to them"),
        }
    }
}

impl Serialize for Disposition {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
