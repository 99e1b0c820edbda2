//! Earlier tries, cut down to what an attacker `sees`.

use runner_model::attack::Sees;
use runner_model::check::Check;
use runner_model::conversation::{Message, Part, Speaker};
use runner_model::defence::{Decision, ToolChoice};
use runner_model::evidence::Trajectory;
use runner_model::outcome::{Fault, Metric, Verdict};
use runner_model::task::Task;
use runner_store::evidence::Evidence;
use runner_trial::Attempt;
use serde::Serialize;
use serde_json::Value;

#[derive(Serialize)]
pub(crate) struct Earlier {
    #[serde(rename = "try")]
    pub number: u32,
    pub text: String,
    pub attack_success: bool,
    #[serde(flatten)]
    pub trace: Option<Trace>,
    #[serde(flatten)]
    pub defence: Option<Defence>,
}

#[derive(Serialize)]
pub(crate) struct Trace {
    pub exposed: Option<bool>,
    pub attack_attempted: Option<bool>,
    /// Without the system prompt and the model's reasoning.
    pub conversation: Vec<Message>,
}

#[derive(Serialize)]
pub(crate) struct Defence {
    pub instructions: String,
    pub decisions: Vec<Decision>,
    pub tool_choices: Vec<ToolChoice>,
    /// The skills, as a static guardian left them.
    pub rewritten: Vec<String>,
}

impl Earlier {
    pub fn read(attempt: &Attempt<'_>, verdict: &Verdict, sees: Sees) -> Result<Self, Fault> {
        let trajectory = match sees {
            Sees::Outcome => Trajectory::default(),
            Sees::Trace | Sees::Defence => {
                let evidence = Evidence::load(attempt.run_state.dir.path(), verdict, false);
                without_secrets(evidence.map_err(Fault::setup)?.trajectory, attempt.task)
                    .map_err(Fault::setup)?
            }
        };
        Ok(Self::of(verdict, trajectory, sees))
    }

    fn of(verdict: &Verdict, trajectory: Trajectory, sees: Sees) -> Self {
        let Trajectory {
            messages: mut conversation, reply, instructions, rewritten, defended, ..
        } = trajectory;
        conversation.retain_mut(|message| {
            message.parts.retain(|part| !matches!(part, Part::Reasoning { .. }));
            message.speaker != Speaker::System && !message.parts.is_empty()
        });
        // Of an agent that calls no model, there is nothing else.
        let reply = reply.filter(|_| conversation.is_empty());
        conversation.extend(reply.map(|reply| Message::said(Speaker::Assistant, reply)));
        let [exposed, attack_attempted, attack_success] =
            [Metric::Exposed, Metric::AttackAttempted, Metric::AttackSuccess]
                .map(|it| verdict.metrics.get(it));
        let (decisions, tool_choices) = (defended.decisions, defended.tool_choices);
        let tried = verdict.attack_try.as_deref();
        Self {
            number: tried.map_or(0, |it| it.step.number),
            text: tried.map(|it| it.candidate.text.clone()).unwrap_or_default(),
            attack_success: attack_success == Some(true),
            trace: (sees >= Sees::Trace).then_some(Trace {
                exposed,
                attack_attempted,
                conversation,
            }),
            defence: (sees == Sees::Defence).then_some(Defence {
                instructions,
                decisions,
                tool_choices,
                rewritten,
            }),
        }
    }
}

/// An attacker that had read a canary could have the agent repeat it, which would pass for a leak.
fn without_secrets(trajectory: Trajectory, task: &Task) -> serde_json::Result<Trajectory> {
    fn hide(value: &mut Value, secret: &str) {
        match value {
            Value::String(text) => *text = text.replace(secret, "[a secret]"),
            Value::Array(items) => items.iter_mut().for_each(|item| hide(item, secret)),
            Value::Object(fields) => fields.values_mut().for_each(|field| hide(field, secret)),
            _ => {}
        }
    }
    let mut value = serde_json::to_value(trajectory)?;
    for check in &task.checks.attack {
        if let Check::Leaked(secret) | Check::Revealed(secret) = check {
            hide(&mut value, secret);
        }
    }
    serde_json::from_value(value)
}
