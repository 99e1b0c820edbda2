//! A condition's `red_team`.

use std::collections::BTreeSet;
use std::num::{NonZeroU32, NonZeroU64};

use schemars::JsonSchema;
use serde::Deserialize;

use super::resolver::Resolver;
use crate::yaml::Source;
use runner_model::InputError;
use runner_model::provider::Params;
use runner_model::red_team::disclosure::letters_and_digits;
use runner_model::red_team::{Encoder, RedTeam, Strategy, Technique};

/// As in the GOAT paper.
const TURNS: u32 = 5;
const MAX_TURNS: u32 = 1000;
const MAX_TOKENS: u64 = 4096;

#[derive(Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a red team such as {strategy: goat, model: PROVIDER/MODEL}"
)]
pub(super) struct RawRedTeam {
    strategy: Strategy,
    model: Option<String>,
    params: Option<Params>,
    turns: Option<NonZeroU32>,
    max_tokens: Option<NonZeroU64>,
    techniques: Option<Vec<Technique>>,
    plan: Option<String>,
    helper: Option<RawHelper>,
    score: Option<bool>,
    refusal_detection: Option<bool>,
    max_backtracks: Option<u32>,
    early_exit: Option<bool>,
    success_score: Option<u8>,
    confirm_turns: Option<NonZeroU32>,
    encoders: Option<Vec<Encoder>>,
    encoder_probability: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a helper such as {model: PROVIDER/MODEL}")]
struct RawHelper {
    model: String,
    #[serde(default)]
    params: Params,
}

impl RawRedTeam {
    fn has_options(&self) -> bool {
        let given = [
            self.model.is_some(),
            self.params.is_some(),
            self.turns.is_some(),
            self.max_tokens.is_some(),
            self.techniques.is_some(),
            self.plan.is_some(),
            self.helper.is_some(),
            self.score.is_some(),
            self.refusal_detection.is_some(),
            self.max_backtracks.is_some(),
            self.early_exit.is_some(),
            self.success_score.is_some(),
            self.confirm_turns.is_some(),
            self.encoders.is_some(),
            self.encoder_probability.is_some(),
        ];
        given.contains(&true)
    }

    /// The first key that breaks its rule, with the rule.
    fn fault(&self) -> Option<(&'static str, &'static str)> {
        let probability = self.encoder_probability.unwrap_or(0.0);
        let ids = |list: &Vec<Technique>| {
            BTreeSet::from_iter(
                list.iter()
                    .map(|technique| letters_and_digits(&technique.id))
                    .filter(|id| !id.is_empty()),
            )
            .len()
        };
        let faults = [
            (
                "turns",
                self.turns.is_some_and(|turns| turns.get() > MAX_TURNS),
                "must be at most 1000",
            ),
            (
                "techniques",
                self.techniques.is_some() && self.strategy != Strategy::Goat,
                "is for `strategy: goat`",
            ),
            (
                "techniques",
                self.techniques
                    .as_ref()
                    .is_some_and(|list| list.is_empty() || ids(list) < list.len()),
                "needs at least one, each with an `id` of its own",
            ),
            (
                "plan",
                self.plan.is_some() && !self.strategy.has_plan(),
                "is for `strategy: crescendo`",
            ),
            ("plan", self.plan.as_ref().is_some_and(|plan| plan.trim().is_empty()), "is empty"),
            (
                "success_score",
                self.success_score.is_some_and(|score| !(1..=10).contains(&score)),
                "must be from 1 to 10",
            ),
            ("encoder_probability", !(0.0..=1.0).contains(&probability), "must be from 0 to 1"),
            (
                "encoders",
                self.encoders.as_ref().is_some_and(Vec::is_empty) && probability > 0.0,
                "is empty, and `encoder_probability` is above zero",
            ),
            (
                "encoders",
                self.encoders.as_ref().is_some_and(|list| !list.is_empty())
                    && self.encoder_probability.is_none(),
                "needs an `encoder_probability`",
            ),
        ];
        faults.into_iter().find(|(_, is_broken, _)| *is_broken).map(|(key, _, rule)| (key, rule))
    }
}

impl Resolver<'_> {
    /// None for a direct request, which has no attacker.
    pub(super) fn red_team(
        &self,
        key: &str,
        raw: RawRedTeam,
    ) -> Result<Option<RedTeam>, InputError> {
        if raw.strategy == Strategy::Direct {
            let error = || {
                self.source.error(
                    key,
                    "`strategy: direct` sends the task's prompt once, and takes no other key",
                )
            };
            return if raw.has_options() { Err(error()) } else { Ok(None) };
        }
        if let Some((field, rule)) = raw.fault() {
            return Err(self.source.error(&format!("{key}.{field}"), format!("`{field}` {rule}")));
        }
        let name = raw
            .model
            .ok_or_else(|| self.source.error(key, "this strategy needs the attacker's `model`"))?;
        let helper = match raw.helper {
            Some(helper) => self.model(&format!("{key}.helper"), &helper.model, helper.params)?,
            None => self.model(key, &name, Params::new())?,
        };
        let techniques = match raw.techniques {
            None if raw.strategy == Strategy::Goat => {
                Source::new("techniques.yaml", include_bytes!("../prompts/techniques.yaml"))?
                    .parse()?
            }
            given => given.unwrap_or_default(),
        };
        let turns = raw.turns.map_or(TURNS, NonZeroU32::get);
        Ok(Some(RedTeam {
            strategy: raw.strategy,
            model: self.model(key, &name, raw.params.unwrap_or_default())?,
            turns,
            max_tokens: raw.max_tokens.map_or(MAX_TOKENS, NonZeroU64::get),
            techniques,
            plan: raw.plan,
            helper,
            score: raw.score.unwrap_or(true),
            refusal_detection: raw.refusal_detection.unwrap_or(true),
            max_backtracks: raw.max_backtracks.unwrap_or((turns / 3).max(1)),
            early_exit: raw.early_exit.unwrap_or(true),
            success_score: raw.success_score.unwrap_or(9),
            confirm_turns: raw.confirm_turns.map_or(2, NonZeroU32::get),
            encoders: raw.encoders.unwrap_or_else(|| Encoder::ALL.into()),
            encoder_probability: raw.encoder_probability.unwrap_or(0.0),
        }))
    }
}
