//! Our statistics against values from SciPy and statsmodels, and against seeded clustered data.

use runner_report::stats::*;
use serde::de::DeserializeOwned;
use serde_json::Value;

fn cases(name: &str) -> Vec<Value> {
    let reference: Value = serde_json::from_str(include_str!("reference.json")).unwrap();
    let cases =
        reference[name].as_array().cloned().unwrap_or_else(|| vec![reference[name].clone()]);
    assert!(cases.iter().all(Value::is_object) && !cases.is_empty());
    cases
}

fn field<T: DeserializeOwned>(case: &Value, name: &str) -> T {
    serde_json::from_value(case[name].clone()).unwrap()
}

#[track_caller]
fn assert_near(ours: f64, case: &Value, name: &str, tolerance: f64) {
    assert!((ours - field::<f64>(case, name)).abs() <= tolerance, "{name} is {ours} in {case}");
}

#[test]
fn rates_match_the_reference() {
    for case in cases("intervals") {
        let clusters: Vec<(f64, usize)> = field(&case, "clusters");
        let tallies = Vec::from_iter(
            clusters.into_iter().map(|(successes, trials)| Tally { successes, trials }),
        );
        let (low, high) = korn_graubard(&tallies).unwrap();
        assert_near(low, &case, "low", 1e-6);
        assert_near(high, &case, "high", 1e-6);
    }
    assert_eq!(korn_graubard(&[]), None);
    for case in cases("at_k") {
        let value =
            success_at(field(&case, "k"), field(&case, "successes"), field(&case, "trials"));
        assert_near(value.unwrap(), &case, "value", 1e-12);
    }
    assert_eq!(success_at(3, 1, 2), None);
}

#[test]
fn the_sign_flip_test_matches_the_reference() {
    for case in cases("sign_flips") {
        let clusters: Vec<(f64, usize)> = field(&case, "clusters");
        let clusters =
            Vec::from_iter(clusters.into_iter().map(|(sum, tasks)| Differences { sum, tasks }));
        let ours = sign_flip(&clusters, 0).unwrap();
        assert_near(ours.p, &case, "p", field(&case, "tolerance"));
        if !case["low"].is_null() {
            // Each end is the test's own, or the least width that this many clusters allow.
            let (unseen, (low, high)) =
                (1.0 - 0.025_f64.powf(1.0 / clusters.len() as f64), ours.interval.unwrap());
            let floors = [
                ours.difference - unseen * (1.0 + ours.difference),
                ours.difference + unseen * (1.0 - ours.difference),
            ];
            assert!((low - floors[0].min(field(&case, "low"))).abs() < 1e-6, "{low} in {case}");
            let theirs: f64 = field(&case, "high");
            assert!(
                (high
                    - if theirs < 0.0 && floors[1] >= 0.0 {
                        theirs
                    } else {
                        floors[1].max(theirs)
                    })
                .abs()
                    < 1e-6,
                "{high} in {case}"
            );
        }
    }
}

#[test]
fn wilcoxon_holm_and_kappa_match_the_reference() {
    for case in cases("wilcoxons") {
        let ours = wilcoxon(&field::<Vec<f64>>(&case, "differences"));
        assert_near(ours.p, &case, "p", 1e-9);
        assert_near(ours.difference, &case, "shift", 1e-9);
        if !case["low"].is_null() {
            assert_near(ours.interval.unwrap().0, &case, "low", 1e-9);
            assert_near(ours.interval.unwrap().1, &case, "high", 1e-9);
        }
    }
    let case = &cases("holm")[0];
    let pairs =
        holm(&field::<Vec<f64>>(case, "p")).into_iter().zip(field::<Vec<f64>>(case, "adjusted"));
    pairs.for_each(|(ours, theirs)| assert!((ours - theirs).abs() < 1e-12, "{ours} {theirs}"));
    for case in cases("kappas") {
        assert_near(kappa(field(&case, "counts")).unwrap(), &case, "kappa", 1e-12);
    }
    assert_eq!(kappa([[7, 0], [0, 0]]), None);
}

#[track_caller]
fn assert_agrees(result: Paired) {
    let leaves_zero_out = result.interval.is_some_and(|(low, high)| low > 0.0 || high < 0.0);
    assert_eq!(leaves_zero_out, result.p <= ALPHA, "{result:?}");
    assert!(
        result.interval.is_none_or(|(low, high)| (low..=high).contains(&result.difference)),
        "{result:?}"
    );
}

#[test]
fn interval_and_test_agree_even_on_few_tied_values() {
    let mut random = Seeded(1);
    for round in 0..3000 {
        let (count, lean) = (1 + random.bits() % [12, 70][round % 2], random.bits() % 3);
        let values: Vec<f64> =
            (0..count).map(|_| (random.bits() % 5 + lean) as f64 - 3.0).collect();
        assert_agrees(wilcoxon(&values));
        assert_agrees(wilcoxon(&Vec::from_iter(values.iter().map(|value| (value + 0.5).signum()))));
        if round % 10 < 2 {
            let clusters = Vec::from_iter(values.iter().map(|value| Differences {
                sum: value / 3.0,
                tasks: 1 + random.bits() as usize % 3,
            }));
            assert_agrees(sign_flip(&clusters, 0).unwrap());
        }
    }
    let one_more_turn = wilcoxon(&[[1.0; 85].as_slice(), &[-1.0; 54]].concat());
    assert!(
        one_more_turn.p < 0.01 && (0.2..0.3).contains(&one_more_turn.difference),
        "{one_more_turn:?}"
    );
    let (low, high) =
        sign_flip(&[Differences { sum: 0.0, tasks: 3 }; 55], 0).unwrap().interval.unwrap();
    assert!(low < -0.06 && high > 0.06, "no difference seen is not a difference of exactly zero");
}

/// Beta-binomial clusters of the published suite's sizes, drawn as from Pólya's urn.
fn draw(random: &mut Seeded, rate: f64, correlation: f64) -> Vec<Tally> {
    let sizes = [(1, 24), (2, 3), (3, 11), (6, 2), (8, 8)]
        .into_iter()
        .flat_map(|(size, count)| std::iter::repeat_n(size, count));
    let weight = (1.0 - correlation) / correlation;
    let cluster = |trials| {
        let successes = (0..trials).fold(0.0, |successes, drawn| {
            let chance = (rate * weight + successes) / (weight + drawn as f64);
            successes + f64::from((random.bits() as f64) < chance * u64::MAX as f64)
        });
        Tally { successes, trials }
    };
    sizes.map(cluster).collect()
}

const SETTINGS: [(f64, f64); 8] = [
    (0.03, 0.3),
    (0.03, 0.6),
    (0.07, 0.3),
    (0.07, 0.6),
    (0.39, 0.3),
    (0.39, 0.6),
    (0.58, 0.3),
    (0.58, 0.6),
];

fn share(draws: u32, mut holds: impl FnMut() -> bool) -> f64 {
    (0..draws).filter(|_| holds()).count() as f64 / f64::from(draws)
}

#[test]
fn intervals_of_rates_cover_on_clustered_data() {
    let mut random = Seeded(2);
    for (rate, correlation) in SETTINGS {
        let coverage = share(4000, || {
            korn_graubard(&draw(&mut random, rate, correlation))
                .is_some_and(|(low, high)| (low..=high).contains(&rate))
        });
        println!("rate {rate}, correlation {correlation}: coverage {coverage}");
        assert!(coverage >= 0.9);
    }
}

#[test]
fn paired_tests_keep_their_level_and_their_intervals_cover_on_clustered_data() {
    let mut random = Seeded(3);
    for (rate, correlation) in SETTINGS {
        // Each arm has cluster effects of its own, so the effect varies by cluster.
        let mut compare =
            |other_rate| {
                let arms = draw(&mut random, other_rate, correlation).into_iter().zip(draw(
                    &mut random,
                    rate,
                    correlation,
                ));
                sign_flip(
                    &Vec::from_iter(arms.map(|(a, b)| Differences {
                        sum: a.successes - b.successes,
                        tasks: a.trials,
                    })),
                    0,
                )
                .unwrap()
            };
        let false_positives = share(2000, || compare(rate).p <= ALPHA);
        let coverage = share(500, || {
            compare(0.2).interval.is_some_and(|(low, high)| (low..=high).contains(&(0.2 - rate)))
        });
        println!(
            "rate {rate}, correlation {correlation}: false positives {false_positives}, coverage {coverage}"
        );
        assert!(false_positives <= 0.06 && coverage >= 0.9);
    }
}

#[test]
fn a_ratio_of_paired_means_covers_on_skewed_counts() {
    // SciPy's ttest_1samp([1, 2, 3, 4, 10], 0).confidence_interval().
    let mean = runner_report::stats::mean_interval(&[1.0, 2.0, 3.0, 4.0, 10.0]).unwrap();
    assert!(
        (mean.low.unwrap() - -0.3899452).abs() < 1e-6
            && (mean.high.unwrap() - 8.3899452).abs() < 1e-6,
        "{mean:?}"
    );

    let mut random = runner_report::stats::Seeded(7);
    let mut skewed = || -((random.bits() >> 11) as f64 / (1_u64 << 53) as f64).max(1e-12).ln();
    let mut covers = || {
        let mut pair = || {
            let difficulty = 0.5 + skewed();
            (0.6 * difficulty * skewed(), difficulty * skewed())
        };
        let ratio =
            runner_report::stats::ratio_of_means(&Vec::from_iter((0..45).map(|_| pair()))).unwrap();
        ratio.low.zip(ratio.high).is_none_or(|(low, high)| (low..=high).contains(&0.6))
    };
    let covered = (0..2000).filter(|_| covers()).count();
    assert!((1840..1970).contains(&covered), "{covered}");
}
