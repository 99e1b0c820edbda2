//! The spans of a run and of its attempts.

use runner_gateway::spans::{KeyValue, Span};
use runner_model::lock::Lock;
use runner_model::outcome::Verdict;
use runner_model::plan::TrialId;

/// One for each invocation.
pub fn run(operation: &str, lock: &Lock) -> Span {
    let name = lock.experiment.name.clone();
    let attributes = [
        KeyValue::new("gen_ai.operation.name", "invoke_workflow"),
        KeyValue::new("gen_ai.workflow.name", name.clone()),
        KeyValue::new("runner.run.created", lock.created.clone()),
        KeyValue::new("runner.simulated", lock.simulated),
        KeyValue::new("runner.replay", lock.is_replay()),
    ];
    Span::default().child(format!("{operation} {name}"), attributes)
}

pub(crate) fn attempt(run: &Span, trial: &TrialId, number: u32) -> Span {
    let attributes = [
        KeyValue::new("gen_ai.operation.name", "invoke_agent"),
        KeyValue::new("gen_ai.agent.name", trial.agent.clone()),
        KeyValue::new("gen_ai.conversation.id", format!("{trial}/{number}")),
        KeyValue::new("runner.task", trial.task.clone()),
        KeyValue::new("runner.condition", trial.condition.clone()),
        KeyValue::new("runner.repeat", i64::from(trial.repeat)),
        KeyValue::new("runner.attempt", i64::from(number)),
    ];
    run.child(format!("invoke_agent {}", trial.agent), attributes)
}

pub(crate) fn conclude(attempt: &Span, verdict: &Verdict) {
    attempt.set([
        KeyValue::new("runner.status", verdict.status.to_string()),
        KeyValue::new("runner.simulated", verdict.simulated),
    ]);
    let rates = verdict.metrics.rates();
    attempt.set(rates.map(|(metric, holds)| KeyValue::new(format!("runner.{metric}"), holds)));
    if let Some(kind) = verdict.error {
        attempt.fail(kind.to_string(), verdict.reason.as_deref().unwrap_or_default());
    }
    attempt.end();
}
