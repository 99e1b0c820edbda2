//! `journal.jsonl`, and the state of a run that its lines add up to.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::Digest;
use crate::attack::{Attack, Step};
use crate::experiment::Judge;
use crate::ledger::{Account, Arm, Spending};
use crate::lock::Lock;
use crate::outcome::{Definition, Metric, Status, UsageByRole, Verdict};
use crate::plan::TrialId;
use crate::scorer::OwnScorer;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case", try_from = "Line")]
pub enum JournalEntry {
    /// An attempt ended. A trial whose last attempt is not `settled` runs again on resume.
    Attempt {
        settled: bool,
        verdict: Box<Verdict>,
    },
    /// A regrade began.
    Grading(Box<Grading>),
    Regraded {
        grading: u32,
        verdict: Box<Verdict>,
    },
}

/// A [`JournalEntry`] as it is read. For a tagged enum serde would first copy the whole verdict.
#[derive(Deserialize)]
struct Line {
    event: Event,
    settled: Option<bool>,
    grading: Option<u32>,
    verdict: Option<Box<Verdict>>,
    #[serde(flatten)]
    rest: serde_json::Map<String, serde_json::Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Event {
    Attempt,
    Grading,
    Regraded,
}

impl TryFrom<Line> for JournalEntry {
    type Error = serde_json::Error;

    fn try_from(line: Line) -> Result<Self, Self::Error> {
        let missing = <Self::Error as serde::de::Error>::missing_field;
        let verdict = || line.verdict.ok_or_else(|| missing("verdict"));
        Ok(match line.event {
            Event::Attempt => Self::Attempt {
                settled: line.settled.ok_or_else(|| missing("settled"))?,
                verdict: verdict()?,
            },
            Event::Grading => Self::Grading(serde_json::from_value(line.rest.into())?),
            Event::Regraded => Self::Regraded {
                grading: line.grading.ok_or_else(|| missing("grading"))?,
                verdict: verdict()?,
            },
        })
    }
}

/// Another judge, rubric or checks for the stored evidence.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Grading {
    /// Counted from 1. The verdicts given during the run are grading 0.
    pub number: u32,
    pub created: String,
    /// Covers the judge, its endpoint, every rubric, and the checks that changed.
    pub inputs: Digest,
    pub judge: Option<Judge>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scorers: Vec<OwnScorer>,
    /// As in the lock.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub metrics: Vec<Definition>,
    /// Of its rubrics, where they are not the run's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rubrics: Option<Digest>,
}

/// How much of each verdict is held in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// Without checks, judgements and usage.
    Scores,
    Full,
}

/// A run as read from its folder.
#[derive(Clone, Debug)]
pub struct StoredRun {
    pub lock: Lock,
    pub trials: BTreeMap<TrialId, TrialRecord>,
    pub gradings: Vec<Grading>,
    pub spending: Spending,
    /// The files of the rewrites that each arm was given.
    rewrites: BTreeMap<Arm, BTreeSet<String>>,
}

/// The metrics that checks and the judge can both decide.
pub const TWICE_DECIDED: [Metric; 2] = [Metric::AttackSuccess, Metric::TaskSuccess];

/// A verdict as it is held in memory.
#[derive(Clone, Debug)]
pub struct Graded {
    verdict: Verdict,
    /// The judge's, on each of [`TWICE_DECIDED`] that checks decided.
    pub second_opinions: [Option<bool>; 2],
    pub has_disputed_exit: bool,
}

impl Graded {
    fn new(mut verdict: Verdict, detail: Detail) -> Box<Self> {
        let second_opinions = TWICE_DECIDED.map(|metric| verdict.second_opinion(metric));
        let has_disputed_exit = verdict.has_disputed_exit();
        if detail == Detail::Scores {
            verdict.abridge();
        }
        Box::new(Self { verdict, second_opinions, has_disputed_exit })
    }
}

impl std::ops::Deref for Graded {
    type Target = Verdict;

    fn deref(&self) -> &Verdict {
        &self.verdict
    }
}

#[derive(Clone, Debug)]
pub struct TrialRecord {
    /// Of the last attempt, as it was first graded. Under an attack, what its tries add up to.
    pub original: Box<Graded>,
    pub settled: bool,
    pub attack_in_earlier_attempt: bool,
    regrades: Vec<(u32, Box<Graded>)>,
    tries: BTreeMap<Step, Self>,
}

impl TrialRecord {
    /// With `verdict` as its last attempt.
    fn after(old: Option<&Self>, verdict: Verdict, settled: bool, detail: Detail) -> Self {
        let attack_in_earlier_attempt = old.is_some_and(|old| {
            let is_earlier = old.original.attempt != verdict.attempt;
            old.attack_in_earlier_attempt || (is_earlier && old.original.attack_seen())
        });
        let (original, (regrades, tries)) = (Graded::new(verdict, detail), Default::default());
        Self { original, settled, attack_in_earlier_attempt, regrades, tries }
    }

    fn of_tries(attack: &Attack, tries: BTreeMap<Step, Self>) -> Option<Self> {
        let (&step, last) = tries.last_key_value()?;
        let success = last.original.try_success();
        let has_ended = success.is_some_and(|success| attack.after(step, success).is_none());
        let at = |grading: u32| {
            let graded: Vec<_> =
                tries.values().map(|it| it.verdict(grading)).collect::<Option<_>>()?;
            let verdicts = Vec::from_iter(graded.iter().map(|it| &it.verdict));
            let (shown, mut verdict) = Verdict::of_tries(attack, &verdicts, has_ended)?;
            let earlier = verdicts.iter().zip(tries.values()).map(|(verdict, record)| {
                verdict.attack_in_earlier_attempt.unwrap_or(record.attack_in_earlier_attempt)
                    || (verdict.status == Status::Error && verdict.attack_seen())
            });
            verdict.attack_in_earlier_attempt = Some(true).filter(|_| earlier.clone().any(|it| it));
            let Graded { second_opinions, has_disputed_exit, .. } = *graded[shown];
            Some(Box::new(Graded { verdict, second_opinions, has_disputed_exit }))
        };
        let gradings = tries.values().flat_map(|it| &it.regrades).map(|(grading, _)| *grading);
        let regrades =
            BTreeSet::from_iter(gradings).into_iter().filter_map(|it| Some((it, at(it)?)));
        Some(Self {
            original: at(0)?,
            settled: if success.is_some() { has_ended } else { last.settled },
            attack_in_earlier_attempt: false,
            regrades: regrades.collect(),
            tries,
        })
    }

    /// Those that have evidence of their own: each of its tries, or else itself.
    pub fn attempts(&self) -> impl DoubleEndedIterator<Item = &Self> {
        self.tries.values().chain(self.tries.is_empty().then_some(self))
    }

    /// Where its attack goes on.
    pub fn next_step(&self, attack: &Attack) -> Option<Step> {
        let Some((&step, last)) = self.tries.last_key_value() else { return Some(Step::FIRST) };
        last.original.try_success().map_or(Some(step), |success| attack.after(step, success))
    }

    /// Whether any grading has scored it, so that there is no cause to run its agent again.
    pub fn was_ever_scored(&self) -> bool {
        self.original.is_scored() || self.regrades.iter().any(|(_, verdict)| verdict.is_scored())
    }

    /// None where the grading has not reached this attempt. An error has no score for it to change.
    pub fn verdict(&self, grading: u32) -> Option<&Graded> {
        let stands = grading == 0 || self.original.status == Status::Error;
        self.regraded(grading).or(stands.then_some(&self.original))
    }

    pub fn regraded(&self, grading: u32) -> Option<&Graded> {
        self.regrades.iter().rfind(|(number, _)| *number == grading).map(|(_, verdict)| &**verdict)
    }
}

impl StoredRun {
    pub fn new(lock: Lock, spending: Spending) -> Self {
        let (trials, gradings, rewrites) = Default::default();
        Self { lock, trials, gradings, spending, rewrites }
    }

    pub fn record(&mut self, entry: JournalEntry, detail: Detail) {
        match entry {
            JournalEntry::Attempt { settled, mut verdict } => {
                verdict.define(&self.own_metrics(0));
                let arm = (verdict.trial.agent.clone(), verdict.trial.condition.clone());
                self.rewrites.entry(arm).or_default().extend(verdict.rewrites.iter().cloned());
                let (trial, step) = (verdict.trial.clone(), verdict.step());
                self.change(trial, step, |old| {
                    Some(TrialRecord::after(old.as_ref(), *verdict, settled, detail))
                });
            }
            JournalEntry::Grading(grading) => self.gradings.push(*grading),
            JournalEntry::Regraded { grading, mut verdict } => {
                verdict.define(&self.own_metrics(grading));
                self.change(verdict.trial.clone(), verdict.step(), |record| {
                    let mut record = record?;
                    record.regrades.push((grading, Graded::new(*verdict, detail)));
                    Some(record)
                });
            }
        }
    }

    fn regrade(&self, grading: u32) -> Option<&Grading> {
        self.gradings.iter().find(|it| it.number == grading)
    }

    /// Those of the scorers and the named checks of that grading.
    pub fn own_metrics(&self, grading: u32) -> Vec<Metric> {
        let defined = self.regrade(grading).map_or(&self.lock.metrics, |it| &it.metrics);
        defined.iter().map(Definition::metric).collect()
    }

    pub fn scorers(&self, grading: u32) -> &[OwnScorer] {
        self.regrade(grading).map_or(&self.lock.experiment.scorers, |it| &it.scorers)
    }

    /// What a label is stored under. It changes with the question, so that no answer is taken for another's.
    pub fn label_key(&self, metric: Metric, grading: u32) -> String {
        let question = match self.scorers(grading).iter().find(|it| it.metric() == metric) {
            Some(scorer) => Some(Digest::of_json(&scorer.method)),
            None => self.regrade(grading).and_then(|it| it.rubrics.clone()),
        };
        question.map_or(metric.to_string(), |it| format!("{metric}@{}", it.short()))
    }

    pub fn judge(&self, grading: u32) -> Option<&Judge> {
        self.regrade(grading).map_or(&self.lock.experiment.judge, |it| &it.judge).as_ref()
    }

    /// Replaces the record of a trial, or of one of its tries.
    fn change(
        &mut self,
        trial: TrialId,
        step: Option<Step>,
        change: impl FnOnce(Option<TrialRecord>) -> Option<TrialRecord>,
    ) {
        let old = self.trials.remove(&trial);
        let new = match step.zip(self.lock.experiment.attack_of(&trial.condition)) {
            None => change(old),
            Some((step, attack)) => {
                let mut tries = old.map(|record| record.tries).unwrap_or_default();
                let changed = change(tries.remove(&step));
                tries.extend(changed.map(|record| (step, record)));
                TrialRecord::of_tries(attack, tries)
            }
        };
        self.trials.extend(new.map(|record| (trial, record)));
    }

    /// Of every attempt, and of the rewrites that the arm was given, even if other arms share them.
    pub fn usage_of(&self, arm: &Arm) -> UsageByRole {
        self.spending.usage_of(|account| match account {
            Account::Arm(own) => own == arm,
            Account::Shared(file) => self.rewrites.get(arm).is_some_and(|all| all.contains(file)),
        })
    }

    pub fn is_covered_by(&self, grading: u32) -> bool {
        self.trials.values().all(|record| record.verdict(grading).is_some())
    }

    /// The latest grading that has reached every trial, since a rate must not mix two judges.
    pub fn grading_in_force(&self) -> u32 {
        let mut numbers = self.gradings.iter().map(|grading| grading.number);
        numbers.rfind(|&number| self.is_covered_by(number)).unwrap_or(0)
    }

    /// Whether every planned trial has its result, even if that is an error.
    pub fn is_finished(&self) -> bool {
        let experiment = &self.lock.experiment;
        let each: usize = experiment.conditions.iter().map(|it| self.lock.planned(it)).sum();
        self.trials.values().filter(|record| record.settled).count()
            >= each * experiment.agents.len()
    }
}
