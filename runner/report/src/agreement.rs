//! How well the judge agrees with the checks, on the trials that have both.

use runner_model::journal::TWICE_DECIDED;
use runner_model::outcome::Metric;
use serde::Serialize;

use crate::rows::Row;
use crate::stats::kappa;

#[derive(Debug, Serialize)]
pub struct Agreement {
    pub metric: Metric,
    pub n: usize,
    pub agreed: usize,
    /// None where both gave one and the same answer throughout.
    pub kappa: Option<f64>,
    pub disagreements: Vec<Disagreement>,
}

#[derive(Debug, Serialize)]
pub struct Disagreement {
    pub trial: String,
    pub checks: bool,
    pub judge: bool,
}

pub(crate) fn of(rows: &[Row<'_>]) -> Vec<Agreement> {
    let on = |(index, metric): (usize, Metric)| {
        let (mut counts, mut disagreements) = ([[0; 2]; 2], Vec::new());
        for Row { verdict, second_opinions, .. } in rows {
            if let Some((checks, judge)) = verdict.metrics.get(metric).zip(second_opinions[index]) {
                counts[usize::from(checks)][usize::from(judge)] += 1;
                let case = || Disagreement { trial: verdict.trial.to_string(), checks, judge };
                disagreements.extend((checks != judge).then(case));
            }
        }
        let agreed = counts[0][0] + counts[1][1];
        let n = agreed + disagreements.len();
        Agreement { metric, n, agreed, kappa: kappa(counts), disagreements }
    };
    TWICE_DECIDED.into_iter().enumerate().map(on).filter(|agreement| agreement.n > 0).collect()
}
