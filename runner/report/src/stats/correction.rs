//! Corrects a judge's rate by a person's labels on a random sample of its trials.
//!
//! The rate is that of the labels among the trials that the judge said yes to, and among the others, weighted by
//! how many there are of each. Each part has an exact interval, and they are put together by Zou and Donner's
//! method (MOVER), which unlike a normal interval holds where a sample has no error in it.

use super::clusters::{Groups, Observation};
use super::interval::korn_graubard;
use super::ratio::Estimate;

#[derive(Clone, Copy, Debug)]
pub struct Checked {
    pub groups: Groups,
    pub judged: bool,
    /// None where the person could not tell. The interval then allows for either.
    pub label: Option<bool>,
}

#[derive(Clone, Copy, Debug)]
pub struct Correction {
    shift: f64,
    /// How far below and above that the true shift may be.
    reach: [f64; 2],
    /// How much of a change in the judge's rate is one in the true rate.
    slope: f64,
}

impl Correction {
    /// `rate` is the judge's, over all trials.
    pub fn of(rate: f64, sample: &[Checked]) -> Self {
        let [no, yes] = [false, true].map(|judged| {
            let own = sample.iter().filter(|it| it.judged == judged);
            let interval = |doubtful: bool| {
                let observed = |it: &Checked| Observation {
                    groups: it.groups,
                    value: it.label.unwrap_or(doubtful).into(),
                };
                korn_graubard(&Vec::from_iter(own.clone().map(observed))).unwrap_or((0.0, 1.0))
            };
            let labels = Vec::from_iter(own.clone().filter_map(|it| it.label));
            let share = labels.iter().filter(|&&it| it).count() as f64 / labels.len() as f64;
            let share = if labels.is_empty() { judged.into() } else { share };
            (share, [share - interval(false).0, interval(true).1 - share])
        });
        Self {
            shift: rate * yes.0 + (1.0 - rate) * no.0 - rate,
            reach: [0, 1].map(|side| (rate * yes.1[side]).hypot((1.0 - rate) * no.1[side])),
            slope: yes.0 - no.0,
        }
    }

    /// Of the judge's rate, with its interval.
    pub fn rate(self, (rate, low, high): (f64, f64, f64)) -> Estimate {
        let own =
            if self.slope < 0.0 { [high - rate, rate - low] } else { [rate - low, high - rate] };
        let [down, up] = [0, 1].map(|side| self.reach[side].hypot(self.slope * own[side]));
        around(rate + self.shift, [down, up], 0.0)
    }

    /// Of the judge's paired difference from the arm that `other` corrects.
    pub fn difference(self, other: Self, (difference, low, high): (f64, f64, f64)) -> Estimate {
        let own = [difference - low, high - difference];
        let reach =
            [0, 1].map(|side| own[side].hypot(self.reach[side]).hypot(other.reach[1 - side]));
        around(difference + self.shift - other.shift, reach, -1.0)
    }
}

fn around(value: f64, [down, up]: [f64; 2], least: f64) -> Estimate {
    let [value, low, high] = [value, value - down, value + up].map(|it| it.clamp(least, 1.0));
    Estimate { value, low: Some(low), high: Some(high) }
}
