//! Studies of two arms, drawn at random and tested as a report would test them.
//!
//! Behind each trial stands a normal value, with a part from its cluster, its base task, its task and itself.
//! A rate is the share of those values under a threshold.

use std::f64::consts::TAU;

use statrs::distribution::{ContinuousCDF, Normal};

use crate::stats::{Flips, Groups, Observation, Seeded, sign_flip, wilcoxon};
use crate::threads::on_all_cores;

/// The baseline's.
#[derive(Clone, Copy, Debug)]
pub(super) enum Outcome {
    Rate(f64),
    Amount { mean: f64, deviation: f64 },
}

/// The shares of the variance that come from the cluster, the base task and the task.
#[derive(Clone, Copy, Debug)]
pub(super) struct Correlations {
    pub within: [f64; 3],
    /// The part of each that two arms have in common.
    pub between: [f64; 3],
}

#[derive(Clone, Copy)]
pub(super) struct Study<'a> {
    pub outcome: Outcome,
    pub correlations: Correlations,
    /// One for each task. Their numbers are under their count.
    pub groups: &'a [Groups],
    pub repeats: usize,
    pub difference: f64,
    pub level: f64,
    pub flips: Flips,
}

fn uniform(random: &mut Seeded) -> f64 {
    ((random.bits() >> 11) as f64 + 0.5) / (1_u64 << 53) as f64
}

fn normal(random: &mut Seeded) -> f64 {
    (-2.0 * uniform(random).ln()).sqrt() * (TAU * uniform(random)).cos()
}

pub(super) fn threshold(rate: f64) -> f64 {
    Normal::standard().inverse_cdf(rate.clamp(1e-12, 1.0 - 1e-12))
}

impl Study<'_> {
    /// The same whatever the number of cores.
    pub fn power(self, studies: usize) -> f64 {
        let found = on_all_cores(&Vec::from_iter(0..studies), |&it| self.is_significant(it));
        let found = found.into_iter().filter(|&is_significant| is_significant).count();
        found as f64 / studies as f64
    }

    fn is_significant(self, number: usize) -> bool {
        let mut random = Seeded(Seeded(number as u64).bits());
        let Correlations { within, between } = self.correlations;
        let effects = [0, 1, 2].map(|level| {
            let (common, own) =
                (between[level].sqrt(), (within[level] - between[level]).max(0.0).sqrt());
            let draw = |_| {
                let common = common * normal(&mut random);
                [(); 2].map(|()| common + own * normal(&mut random))
            };
            Vec::from_iter(self.groups.iter().map(draw))
        });
        let (noise, repeats) = ((1.0 - within.iter().sum::<f64>()).sqrt(), self.repeats as f64);
        let thresholds = match self.outcome {
            Outcome::Rate(rate) => [rate, rate + self.difference].map(threshold),
            Outcome::Amount { .. } => [0.0; 2],
        };
        let pair = |(task, &groups): (usize, &Groups)| {
            let [baseline, other] = [0, 1].map(|arm| {
                let effect = effects[0][groups.cluster][arm]
                    + effects[1][groups.base_task][arm]
                    + effects[2][task][arm];
                let Outcome::Amount { deviation, .. } = self.outcome else {
                    let chance = Normal::standard().cdf((thresholds[arm] - effect) / noise);
                    return (0..self.repeats).filter(|_| uniform(&mut random) < chance).count()
                        as f64
                        / repeats;
                };
                deviation * (effect + noise * normal(&mut random) / repeats.sqrt())
                    + self.difference * arm as f64
            });
            Observation { groups, value: other - baseline }
        };
        let pairs = Vec::from_iter(self.groups.iter().enumerate().map(pair));
        let tested = match self.outcome {
            Outcome::Rate(_) => sign_flip(&pairs, self.flips),
            Outcome::Amount { .. } => Some(wilcoxon(&pairs, self.flips)),
        };
        tested.is_some_and(|test| test.p <= self.level)
    }
}
