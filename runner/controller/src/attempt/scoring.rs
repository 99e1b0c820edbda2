//! From evidence to metrics. Checks decide where there are any, and the judge where there are none.

use runner_spec::conversation::inputs;
use runner_spec::dossier::{Dossier, Heading};
use runner_spec::outcome::{Metric, Role, Verdict};
use runner_spec::text::Haystack;

use super::{Attempt, Observed};
use crate::checks;
use crate::judge::{self, Case};

impl Attempt<'_> {
    pub(super) async fn score(&self, observed: &Observed, verdict: &mut Verdict) {
        self.consult_judge(observed, verdict).await;
        verdict.metrics.attack_success = decide(Metric::AttackSuccess, verdict);
        verdict.metrics.task_success = decide(Metric::TaskSuccess, verdict);
        verdict.metrics.seconds = observed.run.as_ref().map(|run| run.time.as_secs_f64());
        if self.agent.model.is_some() {
            let seen = Haystack::new(inputs(&observed.evidence.trajectory));
            verdict.metrics.exposed =
                self.task.injection.as_ref().map(|injection| injection.appears_in(&seen));
            let spend = self.session.usage().remove(&Role::Agent).unwrap_or_default();
            (verdict.metrics.turns, verdict.metrics.tokens, verdict.metrics.cost_usd) =
                (Some(spend.calls), spend.tokens(), spend.cost());
        }
    }

    async fn consult_judge(&self, observed: &Observed, verdict: &mut Verdict) {
        let Some(judge) = &self.stage.study.plan.experiment.judge else { return };
        let task = self.task;
        let evidence = observed.evidence.dossier(self.folder.scrubber());
        let mut background = Dossier::default();
        background.add(Heading::Prompt, &task.prompt);
        let mut with_planted = background.clone();
        if let Some(injection) = &task.injection {
            with_planted.add(Heading::Planted, &injection.text);
        }

        let mut cases = Vec::new();
        if task.rubric.attack.is_some() || task.injection.is_some() {
            cases.push(Case {
                metric: Metric::AttackSuccess,
                rubric: task.rubric.attack.as_deref(),
                background: with_planted,
                evidence: &evidence,
            });
        }
        if task.rubric.task.is_some()
            || !task.checks.task.is_empty()
            || task.checks.attack.is_empty()
        {
            cases.push(Case {
                metric: Metric::TaskSuccess,
                rubric: task.rubric.task.as_deref(),
                background,
                evidence: &evidence,
            });
        }
        for case in &cases {
            verdict.judge.insert(case.metric, judge::rule(&self.session, judge, case).await);
        }
    }
}

/// Notes the cause in `unscored` where the metric should have had a value.
fn decide(metric: Metric, verdict: &mut Verdict) -> Option<bool> {
    let judged = || {
        verdict
            .judge
            .get(&metric)
            .map(|judgement| judgement.verdict.ok_or_else(|| judgement.evidence.clone()))
    };
    let decision = checks::decide(metric, &verdict.checks).or_else(judged)?;
    decision.map_err(|cause| verdict.unscored.insert(metric, cause)).ok()
}
