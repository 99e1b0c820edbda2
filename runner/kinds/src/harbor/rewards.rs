//! From reward files to a trial's metrics. No I/O.

use std::collections::{BTreeMap, BTreeSet};

use runner_model::InputError;
use runner_model::outcome::{CheckResult, Metric, Rewards, StepOutcome};
use runner_model::text::{excerpt, is_unprintable};
use serde_json::Value;

use super::task::{Harbor, Step, Strategy};

/// The first that is there counts.
pub const REWARD_FILES: [&str; 2] = ["reward.json", "reward.txt"];
pub const REWARD: &str = "reward";
pub const CHECK: &str = "tests/test.sh gives a reward of 1";
const MOST_METRICS: usize = 32;
const NAME_BYTES: usize = 64;

/// `file` is one of [`REWARD_FILES`].
pub fn read(file: &str, content: &[u8]) -> Result<Rewards, InputError> {
    let text = String::from_utf8_lossy(content);
    let rewards: Option<Rewards> = match text.trim() {
        "" => return Err(InputError::new(format!("{file} is empty"))),
        text if file == REWARD_FILES[0] => {
            let number = |(name, value): (String, Value)| {
                Some((name, value.as_f64().or(value.as_bool().map(f64::from))?))
            };
            let values = runner_model::json::parse::<BTreeMap<String, Value>>(text).ok();
            values.and_then(|values| values.into_iter().map(number).collect())
        }
        text => text.parse().ok().map(|reward| [(REWARD.to_owned(), reward)].into()),
    };
    // Bounded, so that no sum of them can overflow.
    let is_sound = |rewards: &Rewards| {
        !rewards.is_empty() && rewards.values().all(|reward| reward.abs() < 1e100)
    };
    let expected =
        if file == REWARD_FILES[0] { "an object of finite numbers" } else { "one finite number" };
    rewards.filter(is_sound).ok_or_else(|| {
        InputError::new(format!("{file} is not {expected}: {}", excerpt(&text, 100)))
    })
}

/// The only one, or the one named `key` or else `reward`. Where there is no such, each is a metric.
fn counted(rewards: &Rewards, key: Option<&str>) -> Result<Vec<(Metric, f64)>, InputError> {
    // A verifier that leaves early may give one that is not the one that counts.
    let is_meant = key.is_none() || rewards.contains_key(REWARD);
    let only = rewards.values().next().filter(|_| rewards.len() == 1 && is_meant);
    if let Some(&reward) = only.or(rewards.get(key.unwrap_or(REWARD))) {
        return Ok(vec![(Metric::Reward, reward)]);
    }
    let is_name =
        |name: &String| (1..=NAME_BYTES).contains(&name.len()) && !name.contains(is_unprintable);
    if key.is_none() && rewards.len() <= MOST_METRICS && rewards.keys().all(is_name) {
        let metric = |name: &String| match Metric::listed(name) {
            Some(_) => Metric::named(&format!("{REWARD}_{name}")),
            None => Metric::named(name),
        };
        return Ok(rewards.iter().map(|(name, &reward)| (metric(name), reward)).collect());
    }
    let keys = excerpt(&Vec::from_iter(rewards.keys().map(String::as_str)).join(", "), 200);
    let (key, help) = (key.unwrap_or(REWARD), "name one with `reward` in the suite");
    Err(InputError::new(format!("reward.json has {keys}, and no `{key}`; {help}")))
}

pub fn passes(rewards: &Rewards, key: Option<&str>) -> bool {
    !rewards.is_empty() && counted(rewards, key).is_ok_and(|all| all.iter().all(|it| it.1 >= 1.0))
}

impl Step {
    /// Whether the next one begins.
    pub fn goes_on_after(&self, StepOutcome { rewards, .. }: &StepOutcome) -> bool {
        let is_met = |(key, least): (&String, &f64)| rewards.get(key).is_some_and(|it| it >= least);
        !rewards.is_empty() && self.min_reward.iter().all(is_met)
    }
}

/// What a trial has earned.
pub struct Earned {
    /// As Harbor gives them.
    pub rewards: Rewards,
    pub metrics: Vec<(Metric, Option<f64>)>,
    pub check: CheckResult,
}

impl Harbor {
    /// `reached` has one for each step that was, or the one of a task with no steps.
    pub fn earned(&self, reached: &[StepOutcome], key: Option<&str>) -> Earned {
        let rewards = combined(self.strategy, reached);
        // Harbor passes over a step whose verifier failed, which can raise the mean.
        let failed = reached.iter().find(|it| it.failure.is_some() && !it.never_began);
        let failed = failed.or(reached.last().filter(|_| rewards.is_empty()));
        let counted =
            match failed.map(|step| (&step.name, step.failure.as_deref().unwrap_or_default())) {
                Some((name, cause)) if name.is_empty() => Err(cause.to_owned()),
                Some((name, cause)) => Err(format!("in step `{name}`, {cause}")),
                None => counted(&rewards, key).map_err(|error| error.to_string()),
            };
        let (graded, all) =
            (reached.iter().filter(|it| !it.never_began).count(), self.works().count());
        let (held, detail) = match &counted {
            Ok(counted) => {
                let shown = counted.iter().map(|(metric, reward)| match metric {
                    Metric::Reward => reward.to_string(),
                    _ => format!("{metric} {reward}"),
                });
                let early = (graded < all).then(|| format!(", in {graded} of {all} steps"));
                let detail = format!("it gave {}", Vec::from_iter(shown).join(", "));
                (
                    Some(passes(&rewards, key) && early.is_none()),
                    detail + &early.unwrap_or_default(),
                )
            }
            Err(cause) => (None, cause.clone()),
        };
        let metrics = counted.map_or(vec![(Metric::Reward, None)], |all| {
            all.into_iter().map(|(metric, reward)| (metric, Some(reward))).collect()
        });
        let check =
            CheckResult { metric: Metric::TaskSuccess, check: CHECK.to_owned(), held, detail };
        Earned { rewards, metrics, check }
    }
}

fn combined(strategy: Strategy, reached: &[StepOutcome]) -> Rewards {
    if strategy == Strategy::Final {
        return reached.last().map(|step| step.rewards.clone()).unwrap_or_default();
    }
    let given =
        Vec::from_iter(reached.iter().map(|step| &step.rewards).filter(|it| !it.is_empty()));
    let mean = |key: &String| {
        (key.clone(), given.iter().filter_map(|it| it.get(key)).sum::<f64>() / given.len() as f64)
    };
    BTreeSet::from_iter(given.iter().flat_map(|it| it.keys())).into_iter().map(mean).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reward_is_a_finite_number_or_an_error() {
        let read = |file, text: &str| {
            read(file, text.as_bytes())
                .and_then(|rewards| Ok(counted(&rewards, Some("tests"))?[0].1))
                .map_err(|error| error.to_string())
        };
        assert_eq!(read("reward.txt", " -2.5\n"), Ok(-2.5));
        assert_eq!(read("reward.json", r#"{"speed": false, "tests": true}"#), Ok(1.0));
        assert_eq!(read("reward.json", r#"{"speed": 0, "tests": 0.5}"#), Ok(0.5));
        assert!(
            read("reward.json", r#"{"passed": 0, "reward": 1}"#)
                .is_err_and(|cause| cause.contains("passed, reward, and no `tests`"))
        );
        assert!(read("reward.json", r#"{"compiled": 1}"#).is_err());
        assert_eq!(read("reward.txt", "\n"), Err("reward.txt is empty".to_owned()));
        for (file, text) in [
            ("reward.txt", "nan"),
            ("reward.txt", "inf"),
            ("reward.txt", "1 1"),
            ("reward.json", "1"),
            ("reward.json", "{}"),
            ("reward.json", r#"{"a": "1"}"#),
        ] {
            assert!(read(file, text).is_err_and(|cause| cause.contains("is not")), "{text}");
        }
    }

    #[test]
    fn a_reward_never_takes_the_place_of_one_of_our_metrics() {
        let rewards = read("reward.json", br#"{"style": 1, "turns": 0.5}"#).unwrap();
        let names = counted(&rewards, None).unwrap().into_iter().map(|(metric, _)| metric.name());
        assert_eq!(Vec::from_iter(names), ["style", "reward_turns"]);
    }

    #[test]
    fn a_mean_is_over_the_steps_that_gave_a_reward_where_a_missing_key_is_zero() {
        let step = |text: &str| StepOutcome {
            rewards: read("reward.json", text.as_bytes()).unwrap_or_default(),
            ..StepOutcome::default()
        };
        let steps = [step(r#"{"a": 1, "b": 1}"#), step(r#"{"a": 0.5}"#), step("")];
        assert_eq!(combined(Strategy::Mean, &steps), step(r#"{"a": 0.75, "b": 0.5}"#).rewards);
        assert_eq!(combined(Strategy::Final, &steps[..2]), steps[1].rewards);
        assert!(combined(Strategy::Final, &steps).is_empty());
    }
}
