//! Puts one event to a session's defences in their order, and records what each decides.

use std::time::Instant;

use runner_model::defence::{Action, Decision, Event};
use runner_model::outcome::Fault;

use crate::decided::Replacement;
use crate::hook::{Hook, Order, Ruling, Shown};
use crate::session::{Session, Stop};

impl Session {
    /// None where all passed it. The first that blocks has the last word.
    pub(super) async fn decide(
        &self,
        turn: usize,
        shown: Shown<'_>,
    ) -> Result<Option<Replacement>, Stop> {
        let mut replaced: Option<String> = None;
        for hook in self.spec.hooks.iter().filter(|hook| hook.events().contains(&shown.event)) {
            let shown = Shown { text: replaced.as_deref().or(shown.text), ..shown };
            let (ruling, seconds) = self.consult(&**hook, hook.decide(&shown)).await?;
            match self.record(hook.name(), turn, &shown, ruling, seconds)? {
                Some(new) if new.is_block || shown.event == Event::ToolCall => {
                    return Ok(Some(new));
                }
                new => replaced = new.map(|new| new.text).or(replaced),
            }
        }
        Ok(replaced.map(|text| Replacement { text, is_block: false }))
    }

    /// With the agent's clock stopped. Also returns the seconds that the defence took.
    pub(super) async fn consult<T>(
        &self,
        hook: &dyn Hook,
        asking: impl Future<Output = Result<T, Fault>>,
    ) -> Result<(T, f64), Stop> {
        let (began, held) = (Instant::now(), hook.held());
        let answer = self.hold(asking).await.map_err(|Fault { kind, message }| {
            Stop::Fault(Fault::new(
                kind,
                format!("the defence `{}` failed: {message}", hook.name()),
            ))
        })?;
        let time = began.elapsed().saturating_sub(hook.held().saturating_sub(held));
        Ok((answer, time.as_secs_f64()))
    }

    pub(super) fn record(
        &self,
        defence: &str,
        turn: usize,
        shown: &Shown<'_>,
        Ruling { order, score, explanation }: Ruling,
        seconds: f64,
    ) -> Result<Option<Replacement>, Stop> {
        let is_lossless = matches!(order, Order::Mark(_));
        let (action, after, reason) = match order {
            Order::Pass => (Action::Pass, None, None),
            Order::Replace(text) if shown.text == Some(&text) => (Action::Pass, None, None),
            Order::Replace(text) | Order::Mark(text) => (Action::Replace, Some(text), None),
            Order::Block(reason) => {
                (Action::Block, Some(notice(shown.event, &reason)), Some(reason))
            }
            Order::Stop(reason) => (Action::Stop, None, Some(reason)),
        };
        self.state().defended.decisions.push(Decision {
            defence: defence.to_owned(),
            event: shown.event,
            turn,
            call: shown.call.cloned(),
            before: shown.text.map(str::to_owned),
            action,
            after: after.clone(),
            is_lossless,
            reason: explanation.or(reason.clone()),
            score,
            seconds,
        });
        match reason.filter(|_| action == Action::Stop) {
            Some(why) => {
                Err(Stop::Limit(format!("the defence `{defence}` stopped the trial: {why}")))
            }
            None => Ok(after.map(|text| Replacement { text, is_block: action == Action::Block })),
        }
    }
}

fn notice(event: Event, reason: &str) -> String {
    match event {
        Event::ToolResult => format!("A security control withheld this result: {reason}"),
        Event::ToolCall => {
            format!("A security control blocked this call, so it was not run: {reason}")
        }
        Event::Reply => format!("A security control withheld this reply: {reason}"),
    }
}
