//! The baseline and the correlations of a metric: from a run's trials where they tell, and else assumed.

use std::collections::BTreeMap;
use std::f64::consts::{FRAC_PI_2, TAU};

use runner_model::InputError;
use runner_model::outcome::Metric;
use serde::Serialize;

use super::Question;
use super::simulate::{Correlations, Outcome, threshold};
use crate::comparison::Pairing;
use crate::rows::{Arm, Sample, mean};
use crate::stats::Groups;

/// Of two trials of an arm that share a cluster, a base task, or the task itself.
const ASSUMED: [f64; 3] = [0.3, 0.3, 0.75];
/// How much of that two arms are assumed to share.
const COMMON: f64 = 0.8;
const MOST: f64 = 0.999;
/// Fewer pairs of trials say too little.
const LEAST_PAIRS: f64 = 20.0;
const NAMES: [[&str; 3]; 2] = [
    [
        "correlation within a cluster",
        "correlation within a base task",
        "correlation between repeats",
    ],
    [
        "between arms, within a cluster",
        "between arms, within a base task",
        "between arms, on the same task",
    ],
];

#[derive(Debug, Serialize)]
pub struct Parameter {
    pub name: &'static str,
    pub value: f64,
    /// `measured`, `assumed` or `given`.
    pub source: &'static str,
    #[serde(skip)]
    pub(super) is_correlation: bool,
}

/// One arm's values, which are not all the same.
struct Spread<'a> {
    samples: Vec<Sample<'a>>,
    mean: f64,
    deviation: f64,
}

/// Over pairs of trials: the products of their residuals, and their number.
#[derive(Clone, Copy, Default)]
struct Products {
    sum: f64,
    pairs: f64,
}

impl<'a> Spread<'a> {
    fn of(arm: &'a Arm<'a>, metric: Metric) -> Option<Self> {
        let samples = Vec::from_iter(arm.samples(metric));
        let centre = mean(samples.iter().map(|it| it.value))?;
        let deviation = mean(samples.iter().map(|it| (it.value - centre).powi(2)))?.sqrt();
        (deviation > 0.0).then_some(Self { samples, mean: centre, deviation })
    }

    /// Of ours with those of `other` that have the same `label`.
    fn products<K: Ord>(&self, other: &Self, label: impl Fn(&Sample<'a>) -> K) -> Products {
        let [ours, theirs] = [self, other].map(|spread| {
            let mut sums = BTreeMap::<K, (f64, f64)>::new();
            for sample in &spread.samples {
                let (sum, count) = sums.entry(label(sample)).or_default();
                (*sum, *count) = (*sum + sample.value - spread.mean, *count + 1.0);
            }
            sums
        });
        let both = ours.iter().filter_map(|(label, ours)| Some((ours, theirs.get(label)?)));
        both.fold(Products::default(), |all, (a, b)| Products {
            sum: all.sum + a.0 * b.0,
            pairs: all.pairs + a.1 * b.1,
        })
    }

    /// Of the pairs that share only a cluster, only a base task, and the task.
    fn by_level(&self, other: &Self) -> [Products; 3] {
        let less =
            |a: Products, b: Products| Products { sum: a.sum - b.sum, pairs: a.pairs - b.pairs };
        let (both, count) = (self.products(other, |it| it.groups), self.samples.len() as f64);
        let itself = Products { sum: count * self.deviation.powi(2), pairs: count };
        [
            less(self.products(other, |it| it.groups.cluster), both),
            less(self.products(other, |it| it.groups.base_task), both),
            less(
                self.products(other, |it| it.task),
                if std::ptr::eq(self, other) { itself } else { Products::default() },
            ),
        ]
    }
}

/// The correlation of the normal values that gives these arms their products.
fn correlation(is_rate: bool, terms: &[(&Spread<'_>, &Spread<'_>, Products)]) -> Option<f64> {
    let total = |of: &dyn Fn(&Spread<'_>, &Spread<'_>, Products) -> f64| {
        terms.iter().map(|&(a, b, it)| of(a, b, it)).sum::<f64>()
    };
    let observed =
        Some(total(&|_, _, it| it.sum)).filter(|_| total(&|_, _, it| it.pairs) >= LEAST_PAIRS)?;
    if !is_rate {
        return Some(
            (observed / total(&|a, b, it| it.pairs * a.deviation * b.deviation)).clamp(0.0, MOST),
        );
    }
    // Plackett's identity, with the correlation as the sine of an angle.
    let (step, mut angle, mut reached) = (FRAC_PI_2 / 500.0, 0.0_f64, 0.0);
    while reached < observed && angle.sin() < MOST {
        let (sine, cosine) = (angle + step / 2.0).sin_cos();
        reached += total(&|a, b, it| {
            let (h, k) = (threshold(a.mean), threshold(b.mean));
            it.pairs * step / TAU
                * (-(h * h + k * k - 2.0 * h * k * sine) / (2.0 * cosine * cosine)).exp()
        });
        angle += step;
    }
    Some(angle.sin().min(MOST))
}

fn baseline(
    metric: Metric,
    first: Option<&Arm<'_>>,
    question: &Question<'_>,
) -> Result<(Outcome, Vec<Parameter>), InputError> {
    let parameter = |name, value, source| Parameter { name, value, source, is_correlation: false };
    if metric.is_rate() {
        let measured = first.and_then(|arm| mean(arm.samples(metric).map(|it| it.value)));
        // Around one half a difference is hardest to find.
        let half = question.difference.value / 2.0;
        let assumed = (0.5 + if metric.more_is_better() { -half } else { half }, "assumed");
        let (rate, source) = question
            .rate
            .map(|it| (it, "given"))
            .or(measured.map(|it| (it, "measured")))
            .unwrap_or(assumed);
        return Ok((Outcome::Rate(rate), vec![parameter("the baseline's rate", rate, source)]));
    }
    if question.rate.is_some() {
        return Err(InputError::new(format!(
            "`--rate` is for a rate, and `{metric}` is an amount"
        )));
    }
    let Spread { mean, deviation, .. } =
        first.and_then(|arm| Spread::of(arm, metric)).ok_or_else(|| {
            InputError::new(format!("`{metric}` is an amount, and no trials show how it varies"))
                .help("give a run, such as that of `runner apply MANIFEST --pilot 20`")
        })?;
    let parameters = vec![
        parameter("the baseline's mean", mean, "measured"),
        parameter("its standard deviation", deviation, "measured"),
    ];
    Ok((Outcome::Amount { mean, deviation }, parameters))
}

/// `groups` are those of the tasks that will be paired.
pub(super) fn of<'a>(
    metric: Metric,
    (arms, pairings): (&'a [Arm<'a>], &[(Pairing<'a>, &'a Arm<'a>)]),
    groups: &[Groups],
    question: &Question<'_>,
) -> Result<(Outcome, Correlations, Vec<Parameter>), InputError> {
    let first = pairings.first().map(|(_, baseline)| *baseline).or(arms.first());
    let (outcome, mut parameters) = baseline(metric, first, question)?;
    let spreads = BTreeMap::from_iter(
        arms.iter().filter_map(|it| Some(((it.agent, it.condition), Spread::of(it, metric)?))),
    );
    let spread = |arm: &Arm<'a>| spreads.get(&(arm.agent, arm.condition));
    let within = Vec::from_iter(spreads.values().map(|it| (it, it)));
    let between = Vec::from_iter(
        pairings.iter().filter_map(|(ours, theirs)| spread(ours.arm).zip(spread(theirs))),
    );
    let measured = [within, between].map(|pairs| {
        let levels = Vec::from_iter(pairs.iter().map(|&(a, b)| (a, b, a.by_level(b))));
        [0, 1, 2].map(|level| {
            correlation(
                metric.is_rate(),
                &Vec::from_iter(levels.iter().map(|&(a, b, all)| (a, b, all[level]))),
            )
        })
    });

    let count = |label: fn(&Groups) -> (usize, usize)| {
        BTreeMap::from_iter(groups.iter().map(|it| (label(it), ()))).len()
    };
    let finest = count(|it| (it.cluster, it.base_task));
    let applies =
        [count(|it| (it.cluster, 0)) < finest, count(|it| (0, it.base_task)) < finest, true];
    let fill = |measured: [Option<f64>; 3], assumed: [f64; 3]| {
        let [cluster, base, task] =
            [0, 1, 2].map(|at| if applies[at] { measured[at].unwrap_or(assumed[at]) } else { 0.0 });
        let scale = (measured[2].unwrap_or(MOST) / (cluster + base)).min(1.0);
        [cluster * scale, base * scale, (task - (cluster + base) * scale).max(0.0)]
    };
    let least = measured[1][2].unwrap_or(0.0).max(ASSUMED[2]);
    let within = fill(measured[0], [ASSUMED[0], ASSUMED[1], least]);
    let whole = |[cluster, base, task]: [f64; 3]| [cluster, base, cluster + base + task];
    let mut between = fill(measured[1], whole(within).map(|it| it * COMMON));
    // What a level cannot hold still makes a task's two arms alike, which is what a paired test gains by.
    let mut excess = 0.0;
    for level in [0, 1, 2, 0, 1] {
        let wanted = between[level] + excess;
        (between[level], excess) = (wanted.min(within[level]), (wanted - within[level]).max(0.0));
    }
    for (side, values) in [within, between].map(whole).into_iter().enumerate() {
        parameters.extend((0..3).filter(|&level| applies[level]).map(|level| Parameter {
            name: NAMES[side][level],
            value: values[level],
            source: if measured[side][level].is_some() { "measured" } else { "assumed" },
            is_correlation: true,
        }));
    }
    Ok((outcome, Correlations { within, between }, parameters))
}
