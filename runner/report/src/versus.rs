//! Two runs side by side: paired differences, the trials that flipped, and what differs in their locks.

use std::collections::{BTreeMap, BTreeSet};

use runner_model::InputError;
use runner_model::journal::StoredRun;
use runner_model::outcome::Metric;
use runner_model::text::excerpt;
use serde::Serialize;
use serde_json::{Value, json};

use crate::comparison::{Against, Comparison, Pairing, on_every_metric};
use crate::formats::{Document, Section};
use crate::rows::{Arm, arms, overridden};
use crate::sections::{self, SIMULATED, word};
use crate::summary::Sources;

#[derive(Debug, Serialize)]
pub struct Versus {
    pub format: u32,
    pub a: Side,
    pub b: Side,
    /// B minus A.
    pub comparisons: Vec<Comparison>,
    pub flipped: Vec<Flip>,
    pub lock_differences: Vec<LockDifference>,
    /// The arms that only one run has, as `AGENT+CONDITION`.
    pub unmatched: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Side {
    pub name: String,
    pub created: String,
    pub simulated: bool,
    pub grading: u32,
    pub trials: usize,
    /// Errors and unscored trials, which are in no pair.
    pub without_score: usize,
    /// The trials in which a person's verdict is used.
    pub overridden: usize,
}

#[derive(Debug, Serialize)]
pub struct Flip {
    /// As B names it.
    pub trial: String,
    pub metric: Metric,
    pub a: bool,
    pub b: bool,
}

#[derive(Debug, Serialize)]
pub struct LockDifference {
    pub key: String,
    pub a: Value,
    pub b: Value,
}

impl Versus {
    pub fn of(a: &Sources, b: &Sources) -> Result<Self, InputError> {
        let (rows_a, rows_b) = (overridden(&a.rows()), overridden(&b.rows()));
        let (arms_a, arms_b) = (arms(&a.run, &rows_a), arms(&b.run, &rows_b));
        // Where each run has just one agent or condition, it is matched whatever its name.
        let (one, two) = (&a.run.lock.experiment, &b.run.lock.experiment);
        let (any_agent, any_condition) = (
            one.agents.len() * two.agents.len() == 1,
            one.conditions.len() * two.conditions.len() == 1,
        );
        let matches = |x: &Arm<'_>, y: &Arm<'_>| {
            (any_agent || x.agent == y.agent) && (any_condition || x.condition == y.condition)
        };
        let pair = |arm| {
            let pairing = Pairing { arm, against: Against::Run, baseline: "A", seed: two.seed };
            Some((pairing, arms_a.iter().find(|other| matches(arm, other))?))
        };
        let pairings: Vec<_> = arms_b.iter().filter_map(pair).collect();
        let comparisons = on_every_metric(&pairings);
        if comparisons.is_empty() {
            let error = InputError::new(
                "the two runs have no scored task in common under the same agent and condition",
            );
            return Err(error.help("agents and conditions are matched by name"));
        }
        let unmatched =
            [(&arms_a, &arms_b), (&arms_b, &arms_a)].into_iter().flat_map(|(own, others)| {
                own.iter().filter(|arm| !others.iter().any(|other| matches(arm, other)))
            });
        let mut lock_differences = Vec::new();
        differ(
            String::new(),
            &pins(&a.run, a.grading),
            &pins(&b.run, b.grading),
            &mut lock_differences,
        );
        Ok(Self {
            format: 1,
            a: Side::of(a),
            b: Side::of(b),
            comparisons,
            flipped: pairings
                .iter()
                .flat_map(|(pairing, before)| flips(before, pairing.arm))
                .collect(),
            lock_differences,
            unmatched: unmatched.map(|arm| format!("{}+{}", arm.agent, arm.condition)).collect(),
        })
    }

    pub fn document(&self) -> Document {
        let describe = |(letter, side): (&str, &Side)| {
            let Side { name, created, trials, without_score, .. } = side;
            let kind = if side.simulated { ", simulated" } else { "" };
            let overridden = match side.overridden {
                0 => String::new(),
                count => format!(" and {count} overridden"),
            };
            format!(
                "{letter} is {name} of {created}{kind}: {trials} trials, {without_score} of them without a score{overridden}."
            )
        };
        let mut notes: Vec<String> = [("A", &self.a), ("B", &self.b)].map(describe).into();
        notes.extend(
            (!self.unmatched.is_empty())
                .then(|| format!("In one run only: {}.", self.unmatched.join(", "))),
        );
        let flips = self.flipped.iter().map(|flip| {
            vec![
                flip.trial.clone(),
                sections::title(flip.metric),
                word(Some(flip.a)),
                word(Some(flip.b)),
            ]
        });
        let show = |value: &Value| {
            value.as_str().map_or_else(|| excerpt(&value.to_string(), 60), |text| excerpt(text, 60))
        };
        let changes = self
            .lock_differences
            .iter()
            .map(|change| vec![change.key.clone(), show(&change.a), show(&change.b)]);
        notes.extend(self.flipped.is_empty().then(|| "No trial flipped.".to_owned()));
        notes.extend(
            self.lock_differences.is_empty().then(|| "The locks pin the same things.".to_owned()),
        );
        let mut all = sections::comparisons(&self.comparisons, "");
        all.push(
            Section::new("Trials that flipped", &["trial", "metric", "A", "B"], flips).listing(),
        );
        all.push(Section::new("What differs in the locks", &["key", "A", "B"], changes).listing());
        Document::new(
            "B against A".to_owned(),
            (self.a.simulated || self.b.simulated).then_some(SIMULATED),
            all,
            notes,
        )
    }
}

impl Side {
    fn of(sources: &Sources) -> Self {
        let (lock, rows) = (&sources.run.lock, sources.rows());
        Self {
            name: lock.experiment.name.clone(),
            created: lock.created.clone(),
            simulated: lock.simulated,
            grading: sources.grading,
            trials: rows.len(),
            without_score: rows.iter().filter(|row| !row.verdict.is_scored()).count(),
            overridden: sources.overrides.len(),
        }
    }
}

fn flips(a: &Arm<'_>, b: &Arm<'_>) -> Vec<Flip> {
    let before: BTreeMap<_, _> = a
        .rows
        .iter()
        .map(|row| ((&row.verdict.trial.task, row.verdict.trial.repeat), row.metrics()))
        .collect();
    let mut flips = Vec::new();
    for (trial, now) in b.rows.iter().map(|row| (&row.verdict.trial, row.metrics())) {
        let Some(then) = before.get(&(&trial.task, trial.repeat)) else { continue };
        flips.extend(Metric::stored_rates().filter_map(|metric| {
            let (a, b) = then.get(metric).zip(now.get(metric)).filter(|(a, b)| a != b)?;
            Some(Flip { trial: trial.to_string(), metric, a, b })
        }));
    }
    flips
}

/// The lock, with lists keyed by name and images by content, and the models that were really served.
fn pins(run: &StoredRun, grading: u32) -> Value {
    let lock = &run.lock;
    let mut pins = json!(lock.experiment);
    pins["agents"] =
        lock.experiment.agents.iter().map(|agent| (&agent.name, json!(agent))).collect();
    pins["conditions"] = lock
        .experiment
        .conditions
        .iter()
        .map(|condition| (&condition.name, json!(condition)))
        .collect();
    (pins["runner"], pins["simulated"], pins["guest"]) = (
        json!(lock.runner),
        json!(lock.simulated),
        json!(lock.guest.as_ref().map(|guest| &guest.content)),
    );
    pins["served"] = json!(run.spending.served);
    pins["regrade"] = json!(
        run.gradings
            .iter()
            .find(|regrade| regrade.number == grading)
            .map(|regrade| json!({"judge": regrade.judge, "inputs": regrade.inputs}))
    );
    pins["adapters"] = (lock.adapters.iter())
        .map(|(name, adapter)| (name, json!({"version": adapter.version, "content": adapter.content, "image": adapter.image.content})))
        .collect();
    pins["sidecars"] =
        lock.sidecars.iter().map(|(key, images)| (key, json!(images.image.content))).collect();
    pins["tasks"] = lock
        .tasks
        .iter()
        .map(|task| {
            (&task.id, json!({"content": task.content, "image": task.images.as_ref().map(|images| &images.image.content)}))
        })
        .collect();
    pins
}

fn differ(key: String, a: &Value, b: &Value, found: &mut Vec<LockDifference>) {
    match (a, b) {
        (Value::Object(one), Value::Object(two)) => {
            for name in one.keys().chain(two.keys()).collect::<BTreeSet<_>>() {
                let inner = if key.is_empty() { name.clone() } else { format!("{key}.{name}") };
                differ(inner, &a[name], &b[name], found);
            }
        }
        _ if a != b => found.push(LockDifference { key, a: a.clone(), b: b.clone() }),
        _ => {}
    }
}
