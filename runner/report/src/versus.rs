//! Two runs side by side: paired differences, the trials that flipped, and what differs in their locks.

use std::collections::{BTreeMap, BTreeSet};

use runner_model::InputError;
use runner_model::journal::StoredRun;
use runner_model::outcome::Metric;
use runner_model::text::excerpt;
use serde::Serialize;
use serde_json::{Value, json};

use crate::comparison::{Against, Comparison, Pairing, on_every_metric};
use crate::formats::{Document, Rank};
use crate::numbers::word;
use crate::rows::{Arm, arms, holding, overridden};
use crate::sections::{self, SIMULATED};
use crate::summary::Sources;
use crate::table::Table;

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
        let (pins_a, pins_b) = (pins(&a.run, a.grading), pins(&b.run, b.grading));
        let flipped = pairings.iter().flat_map(|(pairing, before)| flips(before, pairing.arm));
        Ok(Self {
            format: 1,
            a: Side::of(a),
            b: Side::of(b),
            comparisons,
            flipped: flipped.collect(),
            lock_differences: differences(String::new(), &pins_a, &pins_b),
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
        let notes = holding([
            (true, describe(("A", &self.a))),
            (true, describe(("B", &self.b))),
            (
                !self.unmatched.is_empty(),
                format!("In one run only: {}.", self.unmatched.join(", ")),
            ),
            (self.flipped.is_empty(), "No trial flipped.".to_owned()),
            (self.lock_differences.is_empty(), "The locks pin the same things.".to_owned()),
        ]);
        let flips = Table::new("Trials that flipped", &self.flipped)
            .column("trial", |flip| &flip.trial)
            .column("metric", |flip| flip.metric.title())
            .column("A", |flip| word(flip.a))
            .column("B", |flip| word(flip.b));
        let show = |value: &Value| excerpt(value.as_str().unwrap_or(&value.to_string()), 60);
        let changes = Table::new("What differs in the locks", &self.lock_differences)
            .column("key", |change| &change.key)
            .column("A", |change| show(&change.a))
            .column("B", |change| show(&change.b));
        let mut all = Vec::from(sections::comparisons(&self.comparisons, Rank::Secondary));
        all.extend([flips.listing(Rank::Plain, ""), changes.listing(Rank::Plain, "")]);
        let warning = (self.a.simulated || self.b.simulated).then_some(SIMULATED);
        Document::new("B against A".to_owned(), warning, all, notes)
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
        flips.extend(then.rates_to_compare(&now).filter_map(|metric| {
            let (a, b) = then.get(metric).zip(now.get(metric)).filter(|(a, b)| a != b)?;
            Some(Flip { trial: trial.to_string(), metric, a, b })
        }));
    }
    flips
}

/// The lock, with lists keyed by name and images by content, and the models that were really served.
fn pins(run: &StoredRun, grading: u32) -> Value {
    let (lock, experiment) = (&run.lock, &run.lock.experiment);
    let regrade = run.gradings.iter().find(|regrade| regrade.number == grading);
    let mut pins = json!(experiment);
    pins["agents"] = experiment.agents.iter().map(|it| (&it.name, json!(it))).collect();
    pins["conditions"] = experiment.conditions.iter().map(|it| (&it.name, json!(it))).collect();
    pins["runner"] = json!(lock.runner);
    pins["simulated"] = json!(lock.simulated);
    pins["guest"] = json!(lock.guest.as_ref().map(|guest| &guest.content));
    pins["served"] = json!(run.spending.served);
    pins["regrade"] = json!(regrade.map(|it| json!({"judge": it.judge, "inputs": it.inputs})));
    pins["adapters"] = (lock.adapters.iter())
        .map(|(name, adapter)| (name, json!({"version": adapter.version, "content": adapter.content, "image": adapter.image.content})))
        .collect();
    pins["sidecars"] =
        lock.sidecars.iter().map(|(key, images)| (key, json!(images.image.content))).collect();
    let tasks = lock.tasks.iter().map(|task| {
        let image = task.images.as_ref().map(|images| &images.image.content);
        (&task.id, json!({"content": task.content, "image": image}))
    });
    pins["tasks"] = tasks.collect();
    pins
}

fn differences(key: String, a: &Value, b: &Value) -> Vec<LockDifference> {
    // A list of defences is too long to show whole.
    if let (Value::Array(one), Value::Array(two)) = (a, b)
        && one.len() == two.len()
        && one.iter().all(Value::is_object)
    {
        let within = |(index, (a, b))| differences(format!("{key}.{index}"), a, b);
        return one.iter().zip(two).enumerate().flat_map(within).collect();
    }
    let (Value::Object(one), Value::Object(two)) = (a, b) else {
        return Vec::from_iter((a != b).then(|| LockDifference {
            key,
            a: a.clone(),
            b: b.clone(),
        }));
    };
    let within = |name: &String| {
        let inner = if key.is_empty() { name.clone() } else { format!("{key}.{name}") };
        differences(inner, &a[name], &b[name])
    };
    BTreeSet::from_iter(one.keys().chain(two.keys())).into_iter().flat_map(within).collect()
}
