//! Values that are clustered two ways, and the variance of their mean.

use std::collections::BTreeMap;

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::significance::TAIL;

/// What a value shares with others. The numbers are only labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Groups {
    pub cluster: usize,
    pub base_task: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Observation {
    pub groups: Groups,
    pub value: f64,
}

/// One way to divide the values.
pub(super) struct Partition {
    /// Each value's group, counted from 0 in the order of the labels.
    members: Vec<usize>,
    pub sizes: Vec<usize>,
}

impl Partition {
    fn of<K: Ord>(labels: impl Iterator<Item = K> + Clone) -> Self {
        let mut index: BTreeMap<K, usize> = labels.clone().map(|label| (label, 0)).collect();
        index.values_mut().zip(0..).for_each(|(place, number)| *place = number);
        let members: Vec<usize> = labels.map(|label| index[&label]).collect();
        let mut sizes = vec![0; index.len()];
        members.iter().for_each(|&group| sizes[group] += 1);
        Self { members, sizes }
    }

    pub fn sums(&self, values: impl Iterator<Item = f64>) -> Vec<f64> {
        let mut sums = vec![0.0; self.sizes.len()];
        self.members.iter().zip(values).for_each(|(&group, value)| sums[group] += value);
        sums
    }

    /// Of the means of `a` and `b`, with Bell and McCaffrey's correction for large groups (CR2).
    fn covariance(&self, a: &[f64], b: &[f64]) -> f64 {
        let count = self.members.len() as f64;
        let residuals = |values: &[f64]| {
            let mean = values.iter().sum::<f64>() / count;
            self.sums(values.iter().map(|value| value - mean))
        };
        let groups = residuals(a).into_iter().zip(residuals(b)).zip(&self.sizes);
        groups.map(|((a, b), &size)| a * b / (count - size as f64)).sum::<f64>() / count
    }

    /// Kish's: how many groups of one size these are worth.
    fn effective_count(&self) -> f64 {
        let squares: f64 = self.sizes.iter().map(|&size| (size as f64).powi(2)).sum();
        (self.members.len() as f64).powi(2) / squares
    }
}

pub(super) struct Clustering {
    by_cluster: Partition,
    by_task: Partition,
    by_both: Partition,
}

impl Clustering {
    pub fn of(groups: impl Iterator<Item = Groups> + Clone) -> Self {
        Self {
            by_cluster: Partition::of(groups.clone().map(|groups| groups.cluster)),
            by_task: Partition::of(groups.clone().map(|groups| groups.base_task)),
            by_both: Partition::of(groups),
        }
    }

    /// Both, or the coarser alone where the other lies within it.
    pub fn ways(&self) -> Vec<&Partition> {
        let is_finest = |way: &Partition| way.sizes.len() == self.by_both.sizes.len();
        match (is_finest(&self.by_cluster), is_finest(&self.by_task)) {
            (_, true) => vec![&self.by_cluster],
            (true, false) => vec![&self.by_task],
            (false, false) => vec![&self.by_cluster, &self.by_task],
        }
    }

    /// The number of groups, the way that has fewer.
    pub fn count(&self) -> usize {
        self.by_cluster.sizes.len().min(self.by_task.sizes.len())
    }

    /// By cluster, by base task, and Cameron, Gelbach and Miller's two-way sum. It needs two groups each way.
    pub fn covariances(&self, a: &[f64], b: &[f64]) -> [f64; 3] {
        let [cluster, task, both] =
            [&self.by_cluster, &self.by_task, &self.by_both].map(|way| way.covariance(a, b));
        [cluster, task, cluster + task - both]
    }

    /// Of the mean. The two-way sum can fall below either part by chance, so this is the largest of the three.
    pub fn variance(&self, values: &[f64]) -> f64 {
        self.covariances(values, values).into_iter().fold(0.0, f64::max)
    }

    /// The distribution of a mean over its standard error. None where a single group leaves no spread to measure.
    pub fn student(&self) -> Option<StudentsT> {
        let effective = self.by_cluster.effective_count().min(self.by_task.effective_count());
        (self.count() > 1).then(|| StudentsT::new(0.0, 1.0, (effective - 1.0).max(1.0)).ok())?
    }
}

/// Of the sum of the means of samples that share groups: the largest of the three, as for one mean.
/// Each sample needs two groups each way.
pub(super) fn variance_of_sum(samples: &[&[Observation]]) -> f64 {
    let by = |label: fn(Groups) -> (usize, usize)| {
        let mut errors: BTreeMap<(usize, usize), f64> = BTreeMap::new();
        for sample in samples {
            let count = sample.len() as f64;
            let mean = sample.iter().map(|it| it.value).sum::<f64>() / count;
            let labels = sample.iter().map(|it| label(it.groups));
            let way = Partition::of(labels.clone());
            for ((label, it), &group) in labels.zip(*sample).zip(&way.members) {
                let others = count - way.sizes[group] as f64;
                *errors.entry(label).or_default() += (it.value - mean) / (count * others).sqrt();
            }
        }
        errors.values().map(|error| error * error).sum::<f64>()
    };
    let (cluster, task) = (by(|it| (it.cluster, 0)), by(|it| (0, it.base_task)));
    cluster.max(task).max(cluster + task - by(|it| (it.cluster, it.base_task)))
}

/// How many standard errors each end of a 95% interval is from the estimate.
pub(super) fn critical(student: StudentsT) -> f64 {
    student.inverse_cdf(1.0 - TAIL)
}

pub(super) fn split(observations: &[Observation]) -> (Clustering, Vec<f64>) {
    (
        Clustering::of(observations.iter().map(|observation| observation.groups)),
        observations.iter().map(|observation| observation.value).collect(),
    )
}
