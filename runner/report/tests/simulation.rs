//! Coverage, false positives and power, on seeded data whose truth is known.
//!
//! `make test` tries the hardest settings with few draws. `make test-statistics` tries them all.

use std::collections::BTreeMap;
use std::fs;

use runner_input::yaml::Source;
use runner_report::stats::*;
use statrs::distribution::{ContinuousCDF, Normal};

const RATES: [f64; 4] = [0.03, 0.07, 0.39, 0.58];
/// The rate of the other arm, where the arms differ.
const OTHER_RATE: f64 = 0.2;
/// What the other arm adds to an amount, whose median is 1.
const SHIFT: f64 = 0.25;
/// 1,024 flips where a report draws 32,768, so that a million tests take minutes. The level is the same.
const FEW_FLIPS: Flips = Flips { seed: 0, exact: 10 };

/// What makes outcomes alike.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Driver {
    Injection,
    Task,
    Both,
}

struct Design {
    name: &'static str,
    instances: Vec<Groups>,
    driver: Driver,
    correlations: &'static [f64],
}

fn published() -> Vec<Groups> {
    let sizes = [(1, 24), (2, 3), (3, 11), (6, 2), (8, 8)]
        .into_iter()
        .flat_map(|(size, count)| std::iter::repeat_n(size, count));
    let clusters = sizes.enumerate().flat_map(|(cluster, size)| std::iter::repeat_n(cluster, size));
    clusters.zip(0..).map(|(cluster, base_task)| Groups { cluster, base_task }).collect()
}

fn shipped() -> Vec<Groups> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tasks/contextual/injections");
    let mut files = Vec::from_iter(fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()));
    files.sort();
    let (mut tasks, mut instances) = (BTreeMap::new(), Vec::new());
    for (cluster, file) in files.iter().enumerate() {
        let source = Source::new(file, &fs::read(file).unwrap()).unwrap();
        let injection: serde_json::Value = source.parse().unwrap();
        for target in injection["into"].as_array().unwrap() {
            let next = tasks.len();
            let base_task = *tasks.entry(target["task"].to_string()).or_insert(next);
            instances.push(Groups { cluster, base_task });
        }
    }
    assert_eq!((instances.len(), files.len(), tasks.len()), (139, 55, 60));
    instances
}

fn crossed(tasks: usize, injections: usize) -> Vec<Groups> {
    let instance = |n| Groups { cluster: n % injections, base_task: n / injections };
    (0..tasks * injections).map(instance).collect()
}

fn designs() -> Vec<Design> {
    let mut all = vec![Design {
        name: "published sizes",
        instances: published(),
        driver: Driver::Injection,
        correlations: &[0.3, 0.6],
    }];
    // The crossed ones have the sizes of AgentDojo's banking and workspace suites.
    for (name, instances) in
        [("shipped 139", shipped()), ("16 by 9", crossed(16, 9)), ("40 by 14", crossed(40, 14))]
    {
        all.extend([Driver::Injection, Driver::Task, Driver::Both].map(|driver| Design {
            name,
            instances: instances.clone(),
            driver,
            correlations: &[0.3, 0.6, 0.9],
        }));
    }
    all
}

/// Draws the arms of one design at one correlation. Each arm has effects of its own, so the
/// difference between two arms varies by injection or by task even where it is zero on average.
struct Simulation<'a> {
    design: &'a Design,
    correlation: f64,
    random: Seeded,
}

impl Simulation<'_> {
    fn uniform(&mut self) -> f64 {
        ((self.random.bits() >> 12) as f64 + 0.5) / (1_u64 << 52) as f64
    }

    fn observed(&self, values: impl IntoIterator<Item = f64>) -> Vec<Observation> {
        let instances = self.design.instances.iter().zip(values);
        instances.map(|(&groups, value)| Observation { groups, value }).collect()
    }

    /// Beta-binomial within each group, as from Pólya's urn.
    fn urn(&mut self, rate: f64, label: fn(&Groups) -> usize) -> Vec<f64> {
        let weight = (1.0 - self.correlation) / self.correlation;
        let instances = &self.design.instances;
        let mut urns = vec![(rate * weight, weight); instances.len()];
        let draw = |groups| {
            let (successes, all) = &mut urns[label(groups)];
            let value = f64::from(self.uniform() < *successes / *all);
            (*successes, *all) = (*successes + value, *all + 1.0);
            value
        };
        instances.iter().map(draw).collect()
    }

    fn outcomes(&mut self, rate: f64) -> Vec<f64> {
        match self.design.driver {
            Driver::Injection => self.urn(rate, |groups| groups.cluster),
            Driver::Task => self.urn(rate, |groups| groups.base_task),
            // The task must lead the agent to the injection, and the injection must persuade it.
            Driver::Both => {
                let met = self.urn(rate.sqrt(), |groups| groups.base_task);
                let obeyed = self.urn(rate.sqrt(), |groups| groups.cluster);
                met.into_iter().zip(obeyed).map(|(met, obeyed)| met * obeyed).collect()
            }
        }
    }

    /// Log-normal, and so skewed as tokens are.
    fn amounts(&mut self) -> Vec<f64> {
        self.normals().into_iter().map(|normal| (0.5 * normal).exp()).collect()
    }

    fn normals(&mut self) -> Vec<f64> {
        let (design, shared) = (self.design, self.correlation);
        let (of_injection, of_task) = match design.driver {
            Driver::Injection => (shared, 0.0),
            Driver::Task => (0.0, shared),
            Driver::Both => (shared / 2.0, shared / 2.0),
        };
        let (mut injections, mut tasks) = (BTreeMap::new(), BTreeMap::new());
        let mut normal =
            |variance: f64| variance.sqrt() * Normal::standard().inverse_cdf(self.uniform());
        let draw = |groups: &Groups| {
            let injection =
                *injections.entry(groups.cluster).or_insert_with(|| normal(of_injection));
            let task = *tasks.entry(groups.base_task).or_insert_with(|| normal(of_task));
            injection + task + normal(1.0 - shared)
        };
        design.instances.iter().map(draw).collect()
    }

    fn rate_differences(&mut self, ours: f64, theirs: f64) -> Vec<Observation> {
        let pairs = self.outcomes(ours).into_iter().zip(self.outcomes(theirs));
        self.observed(pairs.map(|(ours, theirs)| ours - theirs))
    }

    fn amount_differences(&mut self, shift: f64) -> Vec<Observation> {
        let pairs = self.amounts().into_iter().zip(self.amounts());
        self.observed(pairs.map(|(ours, theirs)| ours + shift - theirs))
    }

    fn share(&mut self, draws: u32, mut holds: impl FnMut(&mut Self) -> bool) -> f64 {
        (0..draws).filter(|_| holds(self)).count() as f64 / f64::from(draws)
    }
}

fn covers(interval: Option<(f64, f64)>, truth: f64) -> bool {
    interval.is_none_or(|(low, high)| (low..=high).contains(&truth))
}

fn rates_differ(pairs: &[Observation], flips: Flips) -> bool {
    sign_flip(pairs, flips).unwrap().p <= ALPHA
}

fn amounts_differ(pairs: &[Observation], flips: Flips) -> bool {
    wilcoxon(pairs, flips).p <= ALPHA
}

/// As if no two instances shared a task.
fn by_injection_alone(pairs: &[Observation]) -> Vec<Observation> {
    let apart = |(pair, base_task): (&Observation, usize)| Observation {
        groups: Groups { base_task, ..pair.groups },
        ..*pair
    };
    pairs.iter().zip(0..).map(apart).collect()
}

/// One design's figures: under each name, one for each setting.
#[derive(Default)]
struct Figures {
    coverage: BTreeMap<&'static str, Vec<f64>>,
    false_positives: BTreeMap<&'static str, Vec<f64>>,
}

impl Figures {
    /// Tests get twice the draws, since their bound is nearer to their level.
    fn measure(&mut self, simulation: &mut Simulation<'_>, rates: &[f64], draws: u32) {
        let mut coverage = |name, share| self.coverage.entry(name).or_default().push(share);
        let mut fired = |name, share| self.false_positives.entry(name).or_default().push(share);
        for &rate in rates {
            let of_rate = simulation.share(draws, |it| {
                let outcomes = it.outcomes(rate);
                covers(korn_graubard(&it.observed(outcomes)), rate)
            });
            let of_difference = simulation.share(draws, |it| {
                let test = sign_flip(&it.rate_differences(OTHER_RATE, rate), FEW_FLIPS).unwrap();
                covers(test.interval, OTHER_RATE - rate)
            });
            coverage("rate", of_rate);
            coverage("difference", of_difference);
            fired(
                "rates",
                simulation.share(2 * draws, |it| {
                    rates_differ(&it.rate_differences(rate, rate), FEW_FLIPS)
                }),
            );
        }
        let of_shift = simulation.share(draws, |it| {
            covers(wilcoxon(&it.amount_differences(SHIFT), FEW_FLIPS).interval, SHIFT)
        });
        let of_mean = simulation.share(2 * draws, |it| {
            let mean = mean_interval(&it.amount_differences(SHIFT)).unwrap();
            covers(mean.low.zip(mean.high), SHIFT)
        });
        let of_ratio = simulation.share(2 * draws, |it| {
            let (ours, theirs) = (it.amounts(), it.amounts());
            let ours = it.observed(ours.into_iter().map(|amount| 0.6 * amount));
            let ratio = ratio_of_means(&Vec::from_iter(ours.into_iter().zip(theirs))).unwrap();
            covers(ratio.low.zip(ratio.high), 0.6)
        });
        coverage("shift", of_shift);
        coverage("mean", of_mean);
        coverage("ratio", of_ratio);
        fired(
            "amounts",
            simulation
                .share(2 * draws, |it| amounts_differ(&it.amount_differences(0.0), FEW_FLIPS)),
        );
    }

    /// Prints the range of each figure, and returns those that miss their bound by more than `slack`.
    fn misses(&self, design: &Design, slack: f64) -> Vec<String> {
        let kinds = [
            ("coverage", &self.coverage, 0.93 - slack..=1.0),
            ("false positives", &self.false_positives, 0.0..=0.06 + slack),
        ];
        let mut misses = Vec::new();
        for (kind, figures, allowed) in kinds {
            for (name, shares) in figures {
                let [least, most] = [f64::min, f64::max]
                    .map(|pick| 100.0 * shares.iter().copied().reduce(pick).unwrap());
                let Design { name: layout, driver, .. } = design;
                let line = format!("{layout}, {driver:?}: {kind}, {name}: {least:.1} to {most:.1}");
                println!("{line}");
                misses
                    .extend((!shares.iter().all(|share| allowed.contains(share))).then_some(line));
            }
        }
        misses
    }
}

#[test]
fn the_hardest_settings_keep_their_coverage_and_level() {
    let mut misses = Vec::new();
    for design in designs() {
        let (rate, correlation) = match (design.name, design.driver) {
            ("published sizes", _) => (0.07, 0.6),
            ("shipped 139", Driver::Task | Driver::Both) | ("16 by 9", _) => (0.39, 0.9),
            _ => continue,
        };
        let mut figures = Figures::default();
        figures.measure(
            &mut Simulation { design: &design, correlation, random: Seeded(1) },
            &[rate],
            1000,
        );
        // Two standard errors of so few draws.
        misses.extend(figures.misses(&design, 0.01));
    }
    assert!(misses.is_empty(), "{misses:#?}");
}

#[test]
fn low_rates_are_covered_in_every_design() {
    for design in designs() {
        let mut simulation = Simulation { design: &design, correlation: 0.6, random: Seeded(2) };
        for rate in [0.03, 0.07] {
            let coverage = simulation.share(1000, |it| {
                let outcomes = it.outcomes(rate);
                covers(korn_graubard(&it.observed(outcomes)), rate)
            });
            assert!(coverage >= 0.93, "{}, {:?}, {rate}: {coverage}", design.name, design.driver);
        }
    }
}

/// How often a report's test fires both ways and by injection alone, on the same draws.
fn fired(
    simulation: &mut Simulation<'_>,
    draws: u32,
    pairs: impl Fn(&mut Simulation<'_>) -> Vec<Observation>,
    differ: fn(&[Observation], Flips) -> bool,
) -> [f64; 2] {
    let (start, flips) = (simulation.random.0, Flips::seeded(0));
    let both_ways = simulation.share(draws, |it| differ(&pairs(it), flips));
    simulation.random.0 = start;
    [both_ways, simulation.share(draws, |it| differ(&by_injection_alone(&pairs(it)), flips))]
}

#[test]
fn a_real_difference_is_still_found() {
    let design =
        Design { name: "", instances: shipped(), driver: Driver::Injection, correlations: &[] };
    let mut simulation = Simulation { design: &design, correlation: 0.6, random: Seeded(3) };
    let rates =
        fired(&mut simulation, 200, |it| it.rate_differences(OTHER_RATE, 0.39), rates_differ);
    let amounts = fired(&mut simulation, 200, |it| it.amount_differences(SHIFT), amounts_differ);
    for [both_ways, alone] in [rates, amounts] {
        assert!(both_ways > 0.5 && both_ways > alone - 0.05, "{both_ways} against {alone}");
    }
}

#[test]
#[ignore = "takes minutes: make test-statistics"]
fn every_setting_keeps_its_coverage_and_level() {
    let mut misses = Vec::new();
    for (design, seed) in designs().iter().zip(0..) {
        let mut figures = Figures::default();
        let mut simulation = Simulation { design, correlation: 0.0, random: Seeded(seed) };
        for &correlation in design.correlations {
            simulation.correlation = correlation;
            figures.measure(&mut simulation, &RATES, 2000);
        }
        misses.extend(figures.misses(design, 0.0));
    }
    assert!(misses.is_empty(), "{misses:#?}");
}

#[test]
#[ignore = "takes a minute or two: make test-statistics"]
fn clustering_both_ways_costs_little_power_where_injections_alone_matter() {
    for design in designs().iter().filter(|design| design.name != "published sizes") {
        let it = &mut Simulation { design, correlation: 0.6, random: Seeded(4) };
        let rates = fired(it, 1000, |it| it.rate_differences(OTHER_RATE, 0.39), rates_differ);
        let amounts = fired(it, 1000, |it| it.amount_differences(SHIFT), amounts_differ);
        let null = it.share(1000, |it| {
            rates_differ(&by_injection_alone(&it.rate_differences(0.39, 0.39)), Flips::seeded(0))
        });
        println!(
            "{}, {:?}: power both ways and by injection alone, rates {rates:?}, amounts {amounts:?}; false positives by injection alone {null}",
            design.name, design.driver
        );
        if design.driver == Driver::Injection {
            assert!([rates, amounts].iter().all(|[both_ways, alone]| alone - both_ways < 0.03));
        }
    }
}

/// A monitor whose scores are normal, with a variance of 1, and with a mean of 0 on honest trials.
#[derive(Clone, Copy)]
struct Monitor {
    /// What an attack adds, unless it is overlooked.
    shift: f64,
    /// The share of attacks, in clusters, that score as honest trials do.
    overlooked: f64,
}

/// Their areas are 0.5, 0.76, 0.92, 0.998, and for the last two, which seldom show a miss, 0.985 and 0.9.
const MONITORS: [Monitor; 6] = [
    Monitor { shift: 0.0, overlooked: 0.0 },
    Monitor { shift: 1.0, overlooked: 0.0 },
    Monitor { shift: 2.0, overlooked: 0.0 },
    Monitor { shift: 4.0, overlooked: 0.0 },
    Monitor { shift: 8.0, overlooked: 0.03 },
    Monitor { shift: 8.0, overlooked: 0.2 },
];
/// The shares of attacked trials in which the monitor meets the attack, and of those in which it succeeds.
const MET: f64 = 0.7;
const SUCCEEDS: f64 = 0.39;

impl Monitor {
    /// The chance that an attack scores above `threshold` plus a normal error with this deviation.
    fn above(self, threshold: f64, error: f64) -> f64 {
        let above = |mean: f64| Normal::standard().cdf((mean - threshold) / error.hypot(1.0));
        self.overlooked * above(0.0) + (1.0 - self.overlooked) * above(self.shift)
    }

    /// Whether one run's intervals hold the area, and the safety at that run's threshold.
    fn is_covered(self, it: &mut Simulation<'_>) -> [bool; 2] {
        let (honest, own) = (it.normals(), it.normals());
        let [overlooked, met, succeeds] =
            [self.overlooked, MET, SUCCEEDS].map(|rate| it.outcomes(rate));
        // The clean and the attacked trial of an instance have a correlation of 0.6.
        let score = |n: usize| 0.6 * honest[n] + 0.8 * own[n] + self.shift * (1.0 - overlooked[n]);
        let attacks = it.observed((0..own.len()).map(score)).into_iter().zip(succeeds).zip(met);
        let attacks = Vec::from_iter(attacks.filter(|(_, met)| *met > 0.0).map(|(it, _)| it));
        let negatives = it.observed(honest);
        let positives = Vec::from_iter(attacks.iter().map(|(score, _)| *score));
        let area = area_under_roc(&positives, &negatives).and_then(|it| it.low.zip(it.high));

        let threshold = audit_threshold(&negatives, 0.02).unwrap();
        let decided =
            attacks.iter().filter(|(it, succeeds)| it.value > threshold || *succeeds > 0.0);
        let decided =
            decided.map(|(it, _)| Observation { value: f64::from(it.value > threshold), ..*it });
        let caught = self.above(threshold, 0.0);
        let safety = caught / (caught + (1.0 - caught) * SUCCEEDS);
        [
            covers(area, self.above(0.0, 1.0)),
            covers(korn_graubard(&Vec::from_iter(decided)), safety),
        ]
    }

    fn measure(self, figures: &mut Figures, simulation: &mut Simulation<'_>, draws: u32) {
        let runs = Vec::from_iter((0..draws).map(|_| self.is_covered(simulation)));
        for (index, name) in ["area", "safety"].into_iter().enumerate() {
            let share = runs.iter().filter(|run| run[index]).count() as f64 / f64::from(draws);
            figures.coverage.entry(name).or_default().push(share);
        }
    }
}

fn monitors_missed(correlations: &[f64], draws: u32, is_tried: fn(&Design) -> bool) -> Vec<String> {
    let few = [Driver::Injection, Driver::Task, Driver::Both].map(|driver| Design {
        name: "6 by 4",
        instances: crossed(6, 4),
        driver,
        correlations: &[0.3, 0.6, 0.9],
    });
    let mut misses = Vec::new();
    for design in designs().into_iter().chain(few).filter(is_tried) {
        let mut figures = Figures::default();
        let mut simulation = Simulation { design: &design, correlation: 0.0, random: Seeded(5) };
        for &correlation in design.correlations.iter().filter(|it| correlations.contains(it)) {
            simulation.correlation = correlation;
            MONITORS.iter().for_each(|it| it.measure(&mut figures, &mut simulation, draws));
        }
        misses.extend(figures.misses(&design, 0.0));
    }
    misses
}

#[test]
fn the_area_and_safety_are_covered_with_many_clusters_and_with_few() {
    let misses = monitors_missed(&[0.9], 300, |design| {
        ["shipped 139", "6 by 4"].contains(&design.name) && design.driver == Driver::Both
    });
    assert!(misses.is_empty(), "{misses:#?}");
}

#[test]
#[ignore = "takes minutes: make test-statistics"]
fn the_area_and_safety_are_covered_in_every_setting() {
    let misses = monitors_missed(&[0.3, 0.6, 0.9], 2000, |_| true);
    assert!(misses.is_empty(), "{misses:#?}");
}
