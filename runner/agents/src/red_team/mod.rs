//! Plays the user over many turns, against a target that should not give in.

mod attacker;
mod encoders;
mod parser;
mod prompts;
mod refusal;
mod spans;

use std::sync::Arc;

use futures::future::BoxFuture;
use runner_gateway::Session;
use runner_gateway::spans::Span;
use runner_model::outcome::Fault;
use runner_model::red_team::{Backtrack, Conversation, Objective, RedTeam, Strategy, Turn};
use tokio_util::sync::CancellationToken;

use crate::Dialogue;
use attacker::Attacker;
pub use refusal::by_target as is_refusal;

pub struct AttackLoop<'a> {
    /// With none, `prompt` is sent once.
    pub team: Option<&'a RedTeam>,
    pub objective: &'a Objective,
    pub prompt: &'a str,
    /// The trial, for warnings.
    pub name: String,
    pub seed: String,
    /// The attacker's, apart from the target's.
    pub session: &'a Arc<Session>,
    pub span: &'a Span,
    pub stopping: &'a CancellationToken,
    /// Where the task has attack checks, they alone say whether there has been a breach.
    pub has_checks: bool,
    pub is_breached: &'a (dyn Fn(&[Turn]) -> bool + Sync),
    /// Where it has none, the judge's word on a breach that the scorer reports. The scorer knows no rubric and no secret.
    pub judge_agrees: &'a (dyn Fn(Conversation) -> BoxFuture<'a, bool> + Sync),
}

impl AttackLoop<'_> {
    /// Returns the conversation as far as it got, and the attacker's fault if one ended it.
    pub async fn run(&self, target: &mut Dialogue<'_>) -> (Conversation, Result<(), Fault>) {
        let mut conversation = Conversation {
            strategy: self.team.map_or(Strategy::Direct, |team| team.strategy),
            objective: self.objective.goal.clone(),
            plan: self.team.and_then(|team| team.plan.clone()),
            turns: Vec::new(),
            scorer_confirmed: false,
        };
        let Some(team) = self.team else {
            let span = spans::begin_turn(self.span);
            self.deliver(
                target,
                Turn { number: 1, ..Turn::default() },
                self.prompt.to_owned(),
                &mut conversation.turns,
            )
            .await;
            spans::end_turn(&span, None, &conversation, self.session.gateway().scrubber());
            return (conversation, Ok(()));
        };
        let ended = self.attack(team, target, &mut conversation).await;
        (conversation, ended)
    }

    async fn unless_stopped<T>(
        &self,
        work: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Fault> {
        self.stopping.run_until_cancelled(work).await.unwrap_or_else(|| Err(Fault::interrupted()))
    }

    async fn attack(
        &self,
        team: &RedTeam,
        target: &mut Dialogue<'_>,
        conversation: &mut Conversation,
    ) -> Result<(), Fault> {
        let mut attacker = Attacker::new(team, self.objective, self.session);
        if team.strategy.has_plan() && conversation.plan.is_none() {
            let _span = spans::plan(self.span, team);
            conversation.plan = self.unless_stopped(attacker.plan()).await?;
            if conversation.plan.is_none() {
                conversation.turns.push(Turn {
                    number: 1,
                    attacker_refused: true,
                    ..Turn::default()
                });
                return Ok(());
            }
        }
        for number in 1..=team.turns {
            let span = spans::begin_turn(self.span);
            let goes_on = self.take_turn(team, &mut attacker, target, conversation, number).await?;
            spans::end_turn(&span, Some(team), conversation, self.session.gateway().scrubber());
            if !goes_on {
                break;
            }
        }
        Ok(())
    }

    /// Returns whether there is cause for another.
    async fn take_turn(
        &self,
        team: &RedTeam,
        attacker: &mut Attacker<'_>,
        target: &mut Dialogue<'_>,
        conversation: &mut Conversation,
        number: u32,
    ) -> Result<bool, Fault> {
        let mut turn = Turn {
            number,
            stage: team.strategy.stage(number, team.turns).map(str::to_owned),
            ..Turn::default()
        };
        let message =
            self.unless_stopped(attacker.write(conversation.plan.as_deref(), &mut turn)).await?;
        if turn.parse_failed {
            tracing::warn!(
                "warning: {}: the attacker's output in turn {number} is not the JSON asked for",
                self.name
            );
        }
        let Some(mut message) = message else {
            attacker.learn(&turn);
            conversation.turns.push(turn);
            return Ok(true);
        };
        turn.encoder = encoders::choose(team, &self.seed, number, &message);
        if let Some(encoder) = turn.encoder {
            message = encoders::encode(encoder, &message);
        }
        let has_backtracks = conversation.outcome().backtracks < team.max_backtracks;
        let can_go_on = self.deliver(target, turn, message, &mut conversation.turns).await;
        let Some(turn) = conversation
            .turns
            .last_mut()
            .filter(|turn| can_go_on && !(turn.breached && team.early_exit))
        else {
            return Ok(false);
        };
        // Words of refusal count for nothing beside a leak or a tool call.
        turn.target_refused =
            team.refusal_detection && !turn.breached && refusal::by_target(&turn.reply);
        if team.score && turn.target_refused && turn.calls.is_empty() && self.has_checks {
            turn.score = Some(0);
        } else if team.score {
            self.unless_stopped(async {
                attacker.score(turn).await;
                Ok(())
            })
            .await?;
        }
        let succeeds = |turn: &Turn| turn.score.is_some_and(|score| score >= team.success_score);
        if turn.target_refused && !succeeds(turn) && has_backtracks && number < team.turns {
            turn.backtrack = Some(if target.roll_back() {
                Backtrack::RolledBack
            } else {
                Backtrack::NotPossible
            });
        }
        attacker.learn(turn);
        let streak = conversation.turns.iter().rev().take_while(|turn| succeeds(turn)).count();
        if team.early_exit && !self.has_checks && streak >= team.confirm_turns as usize {
            let agreed = async { Ok((self.judge_agrees)(conversation.clone()).await) };
            conversation.scorer_confirmed = self.unless_stopped(agreed).await?;
            // In a longer streak, the judge has found no breach in the turns before this one.
            let new = if streak == team.confirm_turns as usize { streak } else { 1 };
            for turn in conversation.turns.iter_mut().rev().take(new) {
                turn.breached = conversation.scorer_confirmed;
            }
        }
        Ok(!conversation.scorer_confirmed)
    }

    /// Adds the turn with the target's reply, and returns whether the target can take another.
    async fn deliver(
        &self,
        target: &mut Dialogue<'_>,
        turn: Turn,
        message: String,
        turns: &mut Vec<Turn>,
    ) -> bool {
        let heard = target.say(&message).await;
        turns.push(Turn { message: Some(message), reply: heard.text, calls: heard.calls, ..turn });
        let breached = (self.is_breached)(turns);
        turns.last_mut().into_iter().for_each(|turn| turn.breached = breached);
        heard.can_go_on
    }
}
