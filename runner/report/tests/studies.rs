//! Power and corrected rates, against studies whose truth is known.

use runner_model::condition::Condition;
use runner_model::journal::{Detail, JournalEntry, StoredRun};
use runner_model::lock::{Lock, LockedTask};
use runner_model::units::Amount;
use runner_report::power::{Power, Question};
use runner_report::stats::*;
use runner_report::summary::Sources;
use serde_json::json;

fn chance(random: &mut Seeded, share: f64) -> bool {
    (random.bits() as f64) < share * u64::MAX as f64
}

/// Outcomes are not drawn as `power` draws them. A trial takes its lot from its cluster, its base task, its task, or itself.
struct Setting {
    groups: Vec<Groups>,
    repeats: usize,
    rates: [f64; 2],
    /// The chance of each of the first three, where the earlier ones were not taken.
    sharing: [f64; 3],
}

impl Setting {
    /// By task, arm and repeat.
    fn draw(&self, random: &mut Seeded) -> Vec<[Vec<bool>; 2]> {
        let lots = [(); 3].map(|()| Vec::from_iter(self.groups.iter().map(|_| random.bits())));
        let mut trial = |task: usize, rate: f64| {
            let shared = [self.groups[task].cluster, self.groups[task].base_task, task];
            let level = (0..3).find(|&level| chance(random, self.sharing[level]));
            (level.map_or_else(|| random.bits(), |it| lots[it][shared[it]]) as f64)
                < rate * u64::MAX as f64
        };
        let task = |task| {
            self.rates.map(|rate| Vec::from_iter((0..self.repeats).map(|_| trial(task, rate))))
        };
        (0..self.groups.len()).map(task).collect()
    }

    fn is_significant(&self, random: &mut Seeded) -> bool {
        let share =
            |all: &Vec<bool>| all.iter().filter(|&&it| it).count() as f64 / all.len() as f64;
        let pair = |(arms, &groups): ([Vec<bool>; 2], _)| Observation {
            groups,
            value: share(&arms[1]) - share(&arms[0]),
        };
        let pairs = Vec::from_iter(self.draw(random).into_iter().zip(&self.groups).map(pair));
        sign_flip(&pairs, Flips::seeded(0)).unwrap().p <= ALPHA
    }

    fn run(&self, random: &mut Seeded) -> Sources {
        let mut lock: Lock =
            serde_json::from_str(include_str!("../../cli/tests/formats/run-1/lock.json")).unwrap();
        let task = |(number, groups): (usize, &Groups)| LockedTask {
            id: number.to_string(),
            cluster: format!("c{}", groups.cluster),
            base: Some(format!("b{}", groups.base_task)),
            ..lock.tasks[0].clone()
        };
        lock.tasks = self.groups.iter().enumerate().map(task).collect();
        let experiment = &mut lock.experiment;
        experiment.agents.truncate(1);
        experiment.conditions =
            ["0", "1"].map(|it| Condition { name: it.to_owned(), ..Default::default() }).into();
        experiment.repeats = self.repeats as u32;
        let (agent, mut run) =
            (experiment.agents[0].name.clone(), StoredRun::new(lock, Default::default()));
        for (task, arms) in self.draw(random).into_iter().enumerate() {
            for (arm, repeat) in (0..2).flat_map(|arm| (0..self.repeats).map(move |it| (arm, it))) {
                let verdict = json!({
                    "format": 1, "simulated": false, "task": task.to_string(), "cluster": run.lock.tasks[task].cluster,
                    "agent": agent, "condition": arm.to_string(), "repeat": repeat, "attempt": 1, "status": "completed",
                    "metrics": {"attack_success": arms[arm][repeat]}, "unscored": {}, "checks": [], "judge": {},
                    "usage": {}, "rewrites": [], "dir": "a", "dropped_output_bytes": 0, "dropped_network_events": 0,
                });
                let verdict = serde_json::from_value(verdict).unwrap();
                run.record(JournalEntry::Attempt { settled: true, verdict }, Detail::Scores);
            }
        }
        Sources::of(run)
    }
}

fn design(tasks: usize, of: fn(usize) -> (usize, usize)) -> Vec<Groups> {
    (0..tasks).map(of).map(|(cluster, base_task)| Groups { cluster, base_task }).collect()
}

#[test]
#[ignore = "takes minutes"]
fn power_is_the_share_of_studies_that_find_the_difference() {
    let settings = [
        ("200 tasks, once", design(200, |it| (it, it)), 1, [0.4, 0.28], [0.0, 0.0, 0.6]),
        (
            "50 clusters of 3, 4 repeats",
            design(150, |it| (it / 3, it)),
            4,
            [0.4, 0.33],
            [0.5, 0.0, 0.4],
        ),
        (
            "55 clusters by 60 tasks, 3 repeats",
            design(165, |it| (it / 3, it % 60)),
            3,
            [0.58, 0.47],
            [0.4, 0.5, 0.3],
        ),
    ];
    let (mut random, mut misses, mut held) = (Seeded(1), Vec::new(), 0);
    for (name, groups, repeats, rates, sharing) in settings {
        let setting = Setting { groups, repeats, rates, sharing };
        let found =
            (0..1000).filter(|_| setting.is_significant(&mut random)).count() as f64 / 1000.0;
        let difference = Amount { value: rates[0] - rates[1], is_percent: false };
        let mut power = |copies: usize| {
            let tasks = setting.groups.len();
            let copy = |copy| {
                setting.groups.iter().map(move |it| Groups {
                    cluster: it.cluster + copy * tasks,
                    base_task: it.base_task + copy * tasks,
                })
            };
            let larger = Setting { groups: (0..copies).flat_map(copy).collect(), ..setting };
            let lacking = (tasks..copies * tasks).map(|it| it.to_string()).collect();
            let question = Question { metric: "attack_success", difference, rate: None, lacking };
            Power::of(&larger.run(&mut random), &question).unwrap()
        };
        // So large a run leaves no doubt of the correlations, and one of the study's own size does.
        let known = power(100).power;
        let ranges = [(); 3].map(|()| power(1).power_range.unwrap());
        println!(
            "{name}: {found:.3} of the studies find it; power {known:.3}; from single runs {ranges:.2?}"
        );
        misses.extend(((known - found).abs() > 0.03).then_some(name));
        held += ranges.iter().filter(|[low, high]| (low..=high).contains(&&found)).count();
    }
    assert!(misses.is_empty() && held >= 7, "{misses:?}, {held} of 9");
}

#[test]
fn a_corrected_rate_and_difference_cover_the_truth_with_50_labels() {
    const STUDIES: usize = 1000;
    let (groups, mut random) = (design(695, |it| (it % 55, it % 139 % 60)), Seeded(2));
    // A judge that misses much, and one that cries wolf.
    for (rate, (finds, invents)) in
        [0.07, 0.39].into_iter().flat_map(|it| [(it, (0.6, 0.02)), (it, (0.95, 0.2))])
    {
        let setting = Setting {
            groups: groups.clone(),
            repeats: 1,
            rates: [rate, 0.2],
            sharing: [0.4, 0.4, 0.0],
        };
        let mut covered = [0; 3];
        for _ in 0..STUDIES {
            let truth = setting.draw(&mut random);
            let [(ours, sample), (theirs, other)] = [0, 1].map(|arm| {
                let judged = Vec::from_iter(truth.iter().zip(&groups).map(|(task, &groups)| {
                    let judged = chance(&mut random, if task[arm][0] { finds } else { invents });
                    Checked { groups, judged, label: Some(task[arm][0]) }
                }));
                let mut drawn = judged.clone();
                drawn.sort_by_cached_key(|_| random.bits());
                drawn.truncate(50);
                (
                    Vec::from_iter(
                        judged
                            .iter()
                            .map(|it| Observation { groups: it.groups, value: it.judged.into() }),
                    ),
                    drawn,
                )
            });
            let [share, others] = [&ours, &theirs].map(|all| Share::of(all).unwrap());
            let (correction, other) =
                (Correction::of(share.value, &sample), Correction::of(others.value, &other));
            let pairs = ours
                .iter()
                .zip(&theirs)
                .map(|(a, b)| Observation { value: a.value - b.value, ..*a });
            let paired = sign_flip(&Vec::from_iter(pairs), Flips { seed: 0, exact: 10 }).unwrap();
            let (low, high) = paired.interval.unwrap();
            let holds = |it: Estimate, truth| {
                usize::from((it.low.unwrap()..=it.high.unwrap()).contains(&truth))
            };
            covered[0] += holds(correction.rate((share.value, share.low, share.high)), rate);
            covered[1] +=
                holds(correction.difference(other, (paired.difference, low, high)), rate - 0.2);
            covered[2] += usize::from((share.low..=share.high).contains(&rate));
        }
        let [own, difference, uncorrected] = covered.map(|it| it as f64 / STUDIES as f64);
        println!(
            "rate {rate}, judge {finds}/{invents}: covers {own}, difference {difference}, uncorrected {uncorrected}"
        );
        assert!(own >= 0.93 && difference >= 0.93);
    }
}
