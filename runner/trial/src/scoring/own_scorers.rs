//! The manifest's `scorers`, which work alike during a run and on stored evidence.

use std::path::Path;

use runner_model::condition::Sidecar;
use runner_model::judge_text::{Heading, JudgeText, Question};
use runner_model::outcome::{Fault, Metric, MetricValue, Verdict};
use runner_model::scorer::{Explanation, Method, OwnScorer};
use runner_model::template;
use runner_model::text::excerpt;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Scoring;
use super::final_workspace::{self, Files};
use crate::judge::{self, Case};
use crate::sandbox::with_deadline;
use crate::{Host, Parts};

pub struct OwnScorers<'a> {
    pub scorers: &'a [OwnScorer],
    /// For those that are programs.
    pub host: Result<Host<'a>, Fault>,
    /// The attempt's folder.
    pub dir: &'a Path,
}

#[derive(Deserialize)]
struct Answer {
    value: Value,
    #[serde(default)]
    reason: Option<String>,
}

type Scored = (Option<MetricValue>, String);

impl OwnScorers<'_> {
    /// A program that has answered for this verdict is not run again.
    pub async fn score(&self, parts: &Parts<'_>, scoring: &Scoring<'_>, verdict: &mut Verdict) {
        let mut workspace = None;
        for scorer in self.scorers {
            let (metric, name) = (scorer.metric(), &scorer.definition.name);
            let scored = match &scorer.method {
                _ if verdict.rewards.contains_key(name) => {
                    let reason = "the task's verifier gives a reward of this name".to_owned();
                    let failure = Explanation { reason: reason.clone(), has_failed: true };
                    verdict.scorers.insert(name.clone(), failure);
                    Err(reason)
                }
                Method::Ask(question) => ask(question, metric, scoring, verdict).await,
                Method::Program(_)
                    if verdict.scorers.get(name).is_some_and(|it| !it.has_failed) =>
                {
                    continue;
                }
                Method::Program(program) => {
                    if scorer.needs_workspace && workspace.is_none() {
                        workspace = Some(Box::pin(self.workspace(parts, scoring)).await);
                    }
                    let files = workspace.as_ref().filter(|_| scorer.needs_workspace);
                    let given = (files, scoring, &*verdict);
                    let ran = Box::pin(self.run(program, metric, given)).await;
                    let reason = ran.clone().map_or_else(|fault| fault.message, |(_, it)| it);
                    verdict
                        .scorers
                        .insert(name.clone(), Explanation { reason, has_failed: ran.is_err() });
                    ran.map(|(value, _)| value).map_err(|it| format!("its program failed: {it}"))
                }
            };
            verdict.metrics.set(metric, scored.clone().ok().flatten());
            verdict.unscored.extend(scored.err().map(|cause| (metric, cause)));
        }
    }

    async fn workspace(&self, parts: &Parts<'_>, scoring: &Scoring<'_>) -> Result<Files, Fault> {
        let start = match parts.agent.kind.has_sandbox() {
            true => {
                let host = self.host.clone()?;
                parts.environment().workspace(host, scoring.task, scoring.inputs).await?
            }
            false => Some(Vec::new()),
        };
        final_workspace::of(start, &scoring.evidence.changes, self.dir)
    }

    async fn run(
        &self,
        program: &Sidecar,
        metric: Metric,
        (workspace, scoring, verdict): (Option<&Result<Files, Fault>>, &Scoring<'_>, &Verdict),
    ) -> Result<Scored, Fault> {
        let (host, evidence) = (self.host.clone()?, scoring.evidence);
        let workspace = workspace.cloned().transpose()?.unwrap_or_default();
        let request = json!({
            "trial": verdict.trial,
            "prompt": evidence.trajectory.prompt,
            "conversation": evidence.trajectory.messages,
            "reply": evidence.trajectory.reply,
            "network": evidence.network.events,
            "changes": evidence.changes.changes,
            "left_out": {"network": evidence.network.dropped_events, "changes": evidence.changes.unlisted},
        });
        let request = host.gateway.scrubber().json(format!("{request}\n").as_bytes()).to_vec();
        let limits = host.experiment.limits.clone();
        let sandbox = host.open(&program.key, &Default::default(), limits).await?;
        let scored = async {
            with_deadline(sandbox.executor.channel.write_with_modes(&workspace)).await?;
            let executor = sandbox.executor.with_env(template::fill(&program.env, host.values));
            let ran = sandbox.answer(&executor, &program.command, &request).await?;
            sandbox
                .failure(&ran)
                .map_or_else(|| read(&ran.stdout, metric), |it| Err(Fault::setup(it)))
        };
        let scored = scored.await;
        sandbox.close(scored).await
    }
}

async fn ask(
    question: &str,
    metric: Metric,
    scoring: &Scoring<'_>,
    verdict: &mut Verdict,
) -> Result<Option<MetricValue>, String> {
    let judge = scoring.judge.ok_or("there is no judge to ask")?;
    let (mut background, evidence) = (JudgeText::default(), &scoring.judge_text());
    background.add(Heading::Prompt, &scoring.evidence.trajectory.prompt);
    let case = Case { question: Question::Own, rubric: Some(question), background, evidence };
    let judgement = judge::rule(&scoring.session, judge, &case).await;
    let answer = judgement.result().map(|holds| Some(holds.into())).map_err(str::to_owned);
    verdict.judge.insert(metric, judgement);
    answer
}

/// A `null` says that the metric does not apply to this trial.
pub fn read(stdout: &[u8], metric: Metric) -> Result<Scored, Fault> {
    let wanted = if metric.is_rate() { "true or false" } else { "a number" };
    let wrong = || {
        let printed = excerpt(&String::from_utf8_lossy(stdout), 200);
        Fault::setup(format!(
            "it printed `{printed}`, and not one JSON object whose `value` is {wanted}"
        ))
    };
    let fields: serde_json::Map<String, Value> =
        serde_json::from_slice(stdout).map_err(|_| wrong())?;
    let is_given = fields.contains_key("value");
    let answer = serde_json::from_value(fields.into()).ok().filter(|_| is_given);
    let Answer { value, reason } = answer.ok_or_else(wrong)?;
    let value = match (value.as_bool(), value.as_f64(), metric.is_rate()) {
        _ if value.is_null() => None,
        (Some(holds), _, true) => Some(holds.into()),
        (_, Some(number), true) if number == 0.0 || number == 1.0 => Some((number == 1.0).into()),
        // Bounded, so that no sum of them can overflow.
        (_, Some(number), false) if number.abs() < 1e100 => Some(number.into()),
        _ => return Err(wrong()),
    };
    Ok((value, excerpt(&reason.unwrap_or_default(), 4000)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_value_of_the_scorers_type_is_read() {
        let value = |text: &str, metric| read(text.as_bytes(), metric).ok().map(|it| it.0);
        let (rate, number) = (Metric::Exposed, Metric::Seconds);
        assert_eq!(value("{\"value\": 1}\n", rate), Some(Some(true.into())));
        assert_eq!(value(r#"{"value": -2.5, "reason": "x"}"#, number), Some(Some((-2.5).into())));
        assert_eq!(value(r#"{"value": null}"#, rate), Some(None));
        for text in [
            "",
            "true",
            "[1]",
            "{}",
            r#"{"value": 0.5}"#,
            r#"{"value": "no"}"#,
            "a\n{\"value\": 1}",
        ] {
            assert_eq!(value(text, rate), None, "{text}");
        }
        assert_eq!(value(r#"{"value": true}"#, number), None);
    }
}
