//! The digests of a study's parts, which leave their names and places out. No I/O.

use std::collections::BTreeMap;

use runner_model::Digest;
use runner_model::experiment::Experiment;
use runner_model::lock::Lock;
use runner_model::price::Price;
use runner_model::provider::Model;
use serde::Serialize;
use serde_json::{Value, json};

use crate::Study;
use crate::plan::{Plan, Trial};

type Named = Vec<(String, Digest)>;

pub(super) struct Contents {
    /// The tasks, the agents and the conditions.
    pub parts: [Named; 3],
    pub settings: [(&'static str, Digest); 5],
    /// The judge and the scorers.
    pub grading: Digest,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Pairing {
    Same(usize),
    /// The earlier run has another of its name.
    Changed,
    New,
}

impl Contents {
    pub fn of(study: &Study) -> Self {
        let experiment = &study.plan.experiment.decisive();
        let Experiment { agents, conditions, judge, scorers, .. } = experiment;
        let tasks = study.plan.tasks.iter().map(|task| {
            let mut content = without(study, task, &["id", "base", "tags"]);
            content.pointer_mut("/injection/id").map(Value::take);
            (task.id.clone(), Digest::of_json(&content))
        });
        let agents = agents.iter().map(|agent| {
            let name = agent.image_name().unwrap_or_default();
            let program = (study.recipes.get(&name), study.programs.get(&name));
            let own = without(study, agent, &["name", "matrix", "program"]);
            let content = (own, program, endpoints(experiment, agent.model.iter()));
            (agent.name.clone(), Digest::of_json(&content))
        });
        let conditions = conditions.iter().map(|condition| {
            let own = without(study, condition, &["name", "matrix"]);
            (
                condition.name.clone(),
                Digest::of_json(&(own, endpoints(experiment, condition.models()))),
            )
        });
        let judges = endpoints(experiment, judge.iter().map(|judge| &judge.model));
        Self {
            parts: [tasks.collect(), agents.collect(), conditions.collect()],
            settings: [
                ("one of the `limits`", Digest::of_json(&experiment.limits)),
                ("`network`", Digest::of_json(&experiment.network)),
                ("`keys`", Digest::of_json(&experiment.keys)),
                ("`seed`", Digest::of_json(&experiment.seed)),
                ("a setting of the `suite`", Digest::of_json(&experiment.suite.format)),
            ],
            grading: Digest::of_json(&(judge, judges, without(study, scorers, &[]))),
        }
    }
}

/// Where each model is called and how, but not with what key, at what pace or at what price.
fn endpoints<'a>(experiment: &Experiment, models: impl Iterator<Item = &'a Model>) -> Value {
    let endpoint = |model: &Model| {
        let it = experiment.providers.get(&model.provider)?;
        let profile = it.models.get(&model.id);
        Some(json!([it.api, it.also_speaks, it.base_url, it.cloud, it.http, it.headers, profile]))
    };
    models.map(endpoint).collect()
}

/// Of the models that the trial's agent and its condition call.
pub(super) fn prices(plan: &Plan, trial: Trial) -> Vec<Option<Price>> {
    let price = |model: &Model| {
        let price = plan.experiment.providers.get(&model.provider)?.prices.get(&model.id)?;
        Some(Price { date: None, ..price.clone() })
    };
    plan.experiment.models_of((trial.agent, trial.condition)).map(price).collect()
}

fn without(study: &Study, part: &impl Serialize, names: &[&str]) -> Value {
    let mut value = json!(part);
    value.as_object_mut().into_iter().for_each(|all| all.retain(|key, _| !names.contains(&&**key)));
    unplace(study, &mut value);
    value
}

/// A program or a server is known by a `key`, which says where it stands.
fn unplace(study: &Study, value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| unplace(study, item)),
        Value::Object(fields) => {
            let key =
                fields.get("key").and_then(Value::as_str).filter(|_| fields.contains_key("image"));
            if let Some(program) = key.and_then(|key| study.sidecars.get(key)) {
                fields.retain(|name, _| !["key", "files", "image"].contains(&&**name));
                fields.insert("content".to_owned(), json!(Digest::of_json(program)));
            } else if key.is_some_and(|key| key.starts_with("tasks.")) {
                fields.shift_remove("key");
            }
            fields.values_mut().for_each(|field| unplace(study, field));
        }
        _ => {}
    }
}

/// For each of `new`. None of `old` is paired twice, or two equal arms would share their trials.
pub(super) fn pair(old: &Named, new: &Named) -> Vec<Pairing> {
    let by_name = BTreeMap::from_iter(old.iter().enumerate().map(|(at, it)| (&it.0, at)));
    let namesake = |(name, content): &(String, Digest)| match by_name.get(name) {
        Some(&at) if old[at].1 == *content => Pairing::Same(at),
        Some(_) => Pairing::Changed,
        None => Pairing::New,
    };
    let (mut pairings, mut is_free) =
        (Vec::from_iter(new.iter().map(namesake)), vec![true; old.len()]);
    for pairing in &pairings {
        if let Pairing::Same(at) = *pairing {
            is_free[at] = false;
        }
    }
    let mut free = BTreeMap::<&Digest, Vec<usize>>::new();
    for at in (0..old.len()).rev().filter(|&at| is_free[at]) {
        free.entry(&old[at].1).or_default().push(at);
    }
    for (pairing, (_, content)) in pairings.iter_mut().zip(new) {
        if !matches!(pairing, Pairing::Same(_)) {
            *pairing = free.get_mut(content).and_then(Vec::pop).map_or(*pairing, Pairing::Same);
        }
    }
    pairings
}

pub(super) fn images(lock: &Lock) -> BTreeMap<String, &Digest> {
    lock.image_contents()
        .map(|((kind, name), content)| (format!("{kind} {name}"), content))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_is_found_by_its_content_and_only_once() {
        let named = |all: &[(&str, &str)]| -> Named {
            all.iter().map(|(name, content)| (name.to_string(), Digest::of(content))).collect()
        };
        let old = named(&[("a", "1"), ("b", "2"), ("c", "3")]);
        let new = named(&[("twin", "1"), ("a", "1"), ("b", "3"), ("c", "4"), ("renamed", "2")]);
        use Pairing::{Changed, New, Same};
        assert_eq!(pair(&old, &new), [New, Same(0), Same(2), Changed, Same(1)]);
    }
}
