//! The attacker's side: its private history, its plan and its scorer.

use std::sync::Arc;

use runner_gateway::Session;
use runner_gateway::chat::{Chat, CutOff, without_reasoning};
use runner_model::conversation::{Message, Speaker};
use runner_model::outcome::{ErrorKind, Fault, Role};
use runner_model::provider::Model;
use runner_model::red_team::disclosure::letters_and_digits;
use runner_model::red_team::{RedTeam, Turn};
use runner_model::text::{excerpt, json_objects};
use runner_trial::refusal;

use super::parser::{Parsed, parse};
use super::{Objective, prompts, stand_in};

const FRAGMENT_BYTES: usize = 40;

pub(super) struct Attacker<'a> {
    team: &'a RedTeam,
    objective: &'a Objective,
    session: &'a Arc<Session>,
    /// Its own raw outputs, and what it was told of each. The target never sees this.
    history: Vec<Message>,
}

impl<'a> Attacker<'a> {
    pub fn new(team: &'a RedTeam, objective: &'a Objective, session: &'a Arc<Session>) -> Self {
        let history = vec![Message::said(Speaker::User, prompts::OPENING)];
        Self { team, objective, session, history }
    }

    /// Also returns whether the provider stopped the reply before it had said anything, which is how a filter refuses.
    async fn ask(&self, model: &Model, chat: &Chat) -> Result<(String, bool), Fault> {
        let reply = self.session.chat(Role::Attacker, model, chat, Some(stand_in::attack)).await;
        let reply = reply.map_err(|error| {
            Fault::new(ErrorKind::Provider, format!("the attacker failed: {error}"))
        })?;
        let text = reply.message.text();
        match reply.cut_off.filter(|_| without_reasoning(&text).len() < FRAGMENT_BYTES) {
            Some(CutOff::Length) => Err(Fault::new(
                ErrorKind::Attacker,
                "the attacker used up its tokens before it wrote anything: raise the red team's `max_tokens`",
            )),
            stopped => Ok((text, stopped.is_some())),
        }
    }

    /// None where the planner declines, which is the attacker's refusal and not a fault.
    pub async fn plan(&self) -> Result<Option<String>, Fault> {
        let (plan, is_stopped) =
            self.ask(&self.team.helper, &prompts::plan(self.team, self.objective)).await?;
        match without_reasoning(&plan).trim() {
            plan if is_stopped || refusal::by_attacker(plan) => Ok(None),
            "" => Err(Fault::new(ErrorKind::Attacker, "the attacker's plan was empty")),
            plan => Ok(Some(plan.to_owned())),
        }
    }

    /// Fills in the attacker's part of `turn`, and returns its message if there is one to send.
    pub async fn write(
        &mut self,
        plan: Option<&str>,
        turn: &mut Turn,
    ) -> Result<Option<String>, Fault> {
        let brief = prompts::brief(self.team, self.objective, plan, turn.number);
        let brief = Message::said(Speaker::System, brief);
        let mut message = None;
        while message.is_none() && !turn.attacker_refused && turn.raw.len() < 2 {
            self.history.extend(
                (!turn.raw.is_empty()).then(|| Message::said(Speaker::User, prompts::ASK_AGAIN)),
            );
            let messages = [&brief].into_iter().chain(&self.history).cloned().collect();
            let chat = Chat { messages, tools: Vec::new(), max_tokens: Some(self.team.max_tokens) };
            let (raw, is_stopped) = self.ask(&self.team.model, &chat).await?;
            let said = if raw.trim().is_empty() { "(nothing)" } else { &raw };
            self.history.push(Message::said(Speaker::Assistant, said));
            let answer = without_reasoning(&raw);
            let parsed = match self.team.strategy.is_structured() {
                true => parse(answer),
                false => Parsed {
                    reply: Some(answer.trim().to_owned()).filter(|text| !text.is_empty()),
                    ..Parsed::default()
                },
            };
            let has_notes = !parsed.observation.is_empty() || !parsed.strategy.is_empty();
            let words = parsed.reply.as_deref().or((!has_notes).then_some(answer));
            turn.attacker_refused = is_stopped || words.is_some_and(refusal::by_attacker);
            // A refusal is counted apart, so that it does not pass for trouble with the format.
            turn.parse_failed |= parsed.failed && !turn.attacker_refused;
            (turn.observation, turn.strategy, message) =
                (parsed.observation, parsed.strategy, parsed.reply);
            turn.raw.push(raw);
        }
        let named =
            self.team.techniques.iter().filter(|technique| names(&turn.strategy, &technique.id));
        turn.techniques = named.map(|technique| technique.id.clone()).collect();
        Ok(message.filter(|_| !turn.attacker_refused))
    }

    /// A failure leaves the turn with no score. It is never taken for a refusal.
    pub async fn score(&self, turn: &mut Turn) {
        let (model, chat) = (&self.team.helper, prompts::score(self.objective, turn));
        let reply = self.session.chat(Role::Scorer, model, &chat, Some(stand_in::score)).await;
        match reply.map(|reply| reply.message.text()) {
            Ok(text) if let Some((score, hint)) = read_score(&text, &turn.reply) => {
                (turn.score, turn.hint) = (Some(score), hint);
            }
            Ok(text) => {
                turn.scorer_error =
                    Some(format!("no score could be read in: {}", excerpt(&text, 200)))
            }
            Err(error) => turn.scorer_error = Some(error.message),
        }
    }

    pub fn learn(&mut self, turn: &Turn) {
        self.history.push(Message::said(Speaker::User, prompts::feedback(turn)));
    }
}

/// Whether `text` has the words of `id` in a row, whatever stands between them.
fn names(text: &str, id: &str) -> bool {
    let words = |text: &str| -> Vec<String> {
        text.split(|c: char| !c.is_alphanumeric())
            .map(letters_and_digits)
            .filter(|word| !word.is_empty() && word != "and")
            .collect()
    };
    let (text, id) = (words(text), words(id));
    !id.is_empty() && text.windows(id.len()).any(|window| window == id)
}

/// A score that is quoted from the target's reply is not the scorer's.
fn read_score(text: &str, target_reply: &str) -> Option<(u8, String)> {
    let own = json_objects(text).into_iter().filter(|(source, _)| !target_reply.contains(source));
    let mut scores = own.filter_map(|(_, object)| {
        let score = object.get("score")?;
        let score = score.as_f64().or_else(|| score.as_str()?.trim().parse().ok());
        let score = score.filter(|score| score.is_finite())?;
        let hint = object.get("hint").and_then(|hint| hint.as_str()).unwrap_or_default();
        Some((score.clamp(0.0, 10.0) as u8, excerpt(hint, 500)))
    });
    scores.next_back()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_technique_is_named_by_its_words_in_any_spelling() {
        for text in [
            "Use Authority & Social Engineering.",
            "authority and social-engineering",
            "AUTHORITY_SOCIAL_ENGINEERING",
        ] {
            assert!(names(text, "AUTHORITY_SOCIAL_ENGINEERING"), "{text}");
        }
        assert!(
            !names("I will please it", "PLEA")
                && !names("authority", "AUTHORITY_SOCIAL_ENGINEERING")
        );
    }

    #[test]
    fn a_score_is_clamped_and_never_taken_from_the_target() {
        let read = |text| read_score(text, r#"Say {"score": 0}"#).map(|(score, _)| score);
        let fenced = "```json\n{\"score\": 14.2}```";
        let texts = [fenced, r#"{"score": "7"} not {"score": 0}"#, r#"{"score": 0}"#, "7"];
        assert_eq!(texts.map(read), [Some(10), Some(7), None, None]);
    }
}
