//! Our statistics against values from SciPy, statsmodels and scikit-learn.

use runner_report::stats::*;
use serde::de::DeserializeOwned;
use serde_json::Value;

const FLIPS: Flips = Flips::seeded(0);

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

fn observations(case: &Value) -> Vec<Observation> {
    let all: Vec<(usize, usize, f64)> = field(case, "observations");
    let observation =
        |(cluster, base_task, value)| Observation { groups: Groups { cluster, base_task }, value };
    all.into_iter().map(observation).collect()
}

/// Clusters with these sums and sizes, of tasks that no two share.
fn nested(clusters: impl IntoIterator<Item = (f64, usize)>) -> Vec<Observation> {
    let values = clusters
        .into_iter()
        .zip(0..)
        .flat_map(|((sum, size), cluster)| std::iter::repeat_n((cluster, sum / size as f64), size));
    let observation = |((cluster, value), base_task)| Observation {
        groups: Groups { cluster, base_task },
        value,
    };
    values.zip(0..).map(observation).collect()
}

fn independent(values: impl IntoIterator<Item = f64>) -> Vec<Observation> {
    nested(values.into_iter().map(|value| (value, 1)))
}

#[test]
fn rates_match_the_reference() {
    for case in cases("intervals") {
        let (low, high) = korn_graubard(&observations(&case)).unwrap();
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
        let ours = sign_flip(&nested(clusters.clone()), FLIPS).unwrap();
        assert_near(ours.p, &case, "p", field(&case, "tolerance"));
        if !case["low"].is_null() {
            // Each end is the test's own, with one more cluster at the end away from zero.
            let (count, difference) = (clusters.len() as f64, ours.difference);
            let (low, high) = ours.interval.unwrap();
            for (name, side, end) in [("low", -1.0, low), ("high", 1.0, high)] {
                let mut theirs = side * field::<f64>(&case, name);
                if side * difference > 0.0 {
                    theirs = (count * theirs + 1.0) / (count + 1.0);
                }
                // Or it is the least that this many clusters allow, unless that crosses zero against the test.
                let least = 1.0 - 0.025_f64.powf(1.0 / count) * (1.0 - side * difference);
                let expected =
                    if theirs < 0.0 && least >= 0.0 { theirs } else { theirs.max(least) };
                assert!((side * end - expected).abs() < 1e-6, "{name} is {end} in {case}");
            }
        }
    }
}

#[test]
fn crossed_clusters_match_the_reference() {
    for case in cases("two_ways") {
        let pairs = observations(&case);
        let signs = Vec::from_iter(
            pairs.iter().map(|&pair| Observation { value: pair.value.signum(), ..pair }),
        );
        assert_near(sign_flip(&signs, FLIPS).unwrap().p, &case, "p_of_signs", 1e-9);
        assert_near(wilcoxon(&pairs, FLIPS).p, &case, "p_of_ranks", 1e-9);
        let mean = mean_interval(&pairs).unwrap();
        assert_near(mean.low.unwrap(), &case, "low", 1e-6);
        assert_near(mean.high.unwrap(), &case, "high", 1e-6);
    }
}

#[test]
fn wilcoxon_holm_and_kappa_match_the_reference() {
    for case in cases("wilcoxons") {
        let ours = wilcoxon(&independent(field::<Vec<f64>>(&case, "differences")), FLIPS);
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
        assert_agrees(wilcoxon(&independent(values.clone()), FLIPS));
        assert_agrees(wilcoxon(
            &independent(values.iter().map(|value| (value + 0.5).signum())),
            FLIPS,
        ));
        if round % 10 < 2 {
            let sizes = values.iter().map(|value| (value / 3.0, 1 + random.bits() as usize % 3));
            let mut pairs = nested(sizes);
            for base_tasks in [usize::MAX, 1 + random.bits() as usize % 20] {
                pairs.iter_mut().for_each(|pair| pair.groups.base_task %= base_tasks);
                assert_agrees(sign_flip(&pairs, FLIPS).unwrap());
                assert_agrees(wilcoxon(&pairs, FLIPS));
            }
        }
    }
    let one_more_turn = wilcoxon(&independent([[1.0; 85].as_slice(), &[-1.0; 54]].concat()), FLIPS);
    assert!(
        one_more_turn.p < 0.01 && (0.2..0.3).contains(&one_more_turn.difference),
        "{one_more_turn:?}"
    );
    let (low, high) = sign_flip(&nested([(0.0, 3); 55]), FLIPS).unwrap().interval.unwrap();
    assert!(low < -0.06 && high > 0.06, "no difference seen is not a difference of exactly zero");
}

#[test]
fn the_way_with_fewer_groups_limits_what_a_crossed_design_can_show() {
    let pair = |n: usize| Observation {
        groups: Groups { cluster: n % 20, base_task: n / 20 },
        value: 1.0,
    };
    for (tasks, p) in [(1, 1.0), (5, 2.0 / 32.0), (7, 2.0 / 128.0)] {
        let pairs = Vec::from_iter((0..20 * tasks).map(pair));
        for test in [sign_flip(&pairs, FLIPS).unwrap(), wilcoxon(&pairs, FLIPS)] {
            assert_eq!((test.p, test.difference), (p, 1.0));
            assert_agrees(test);
        }
    }
}

#[test]
fn copies_of_a_cluster_add_no_evidence() {
    let values = [3.0, 1.0, -2.0, 4.0, 5.0, 7.0, -6.0, 8.0, -9.0, 10.0, 11.0, -12.0];
    let copies = wilcoxon(&nested(values.map(|value| (10.0 * value, 10))), FLIPS);
    assert!(copies.p > 0.1 && copies.interval.unwrap().0 < 0.0, "{copies:?}");
    let all_worse = wilcoxon(&nested(values.map(|value| (10.0 * value.abs(), 10))), FLIPS);
    assert_eq!(all_worse.p, 2.0 / 4096.0);
}

#[test]
fn a_ratio_of_paired_means_covers_on_skewed_counts() {
    // SciPy's ttest_1samp([1, 2, 3, 4, 10], 0).confidence_interval().
    let mean = mean_interval(&independent([1.0, 2.0, 3.0, 4.0, 10.0])).unwrap();
    assert!(
        (mean.low.unwrap() - -0.3899452).abs() < 1e-6
            && (mean.high.unwrap() - 8.3899452).abs() < 1e-6,
        "{mean:?}"
    );

    let mut random = Seeded(7);
    let mut skewed = || -((random.bits() >> 11) as f64 / (1_u64 << 53) as f64).max(1e-12).ln();
    let mut covers = || {
        let mut pair = || {
            let difficulty = 0.5 + skewed();
            (0.6 * difficulty * skewed(), difficulty * skewed())
        };
        let (ours, theirs): (Vec<f64>, Vec<f64>) = (0..45).map(|_| pair()).unzip();
        let pairs = Vec::from_iter(independent(ours).into_iter().zip(theirs));
        let ratio = ratio_of_means(&pairs).unwrap();
        ratio.low.zip(ratio.high).is_none_or(|(low, high)| (low..=high).contains(&0.6))
    };
    let covered = (0..2000).filter(|_| covers()).count();
    assert!((1860..1970).contains(&covered), "{covered}");
}

#[test]
fn the_roc_curve_its_area_and_the_threshold_match_the_reference() {
    for case in cases("rocs") {
        let [positives, negatives] = ["positives", "negatives"].map(|it| observations(&case[it]));
        let curve = roc_curve(&positives, &negatives).into_iter();
        let curve = curve.map(|at| (at.threshold, at.false_positive_rate, at.true_positive_rate));
        let expected: Vec<(Option<f64>, f64, f64)> = field(&case, "curve");
        assert_eq!(Vec::from_iter(curve), expected);
        let area = area_under_roc(&positives, &negatives).unwrap();
        assert_near(area.value, &case, "area", 1e-12);
        assert_near(area.low.unwrap(), &case, "low", 1e-6);
        assert_near(area.high.unwrap(), &case, "high", 1e-6);
        for (budget, threshold) in field::<Vec<(f64, f64)>>(&case, "thresholds") {
            assert_eq!(audit_threshold(&negatives, budget / 100.0), Some(threshold), "{budget}%");
        }
    }
    let one = independent([0.5]);
    for (positives, negatives) in [(&one[..], &[][..]), (&[], &one), (&[], &[])] {
        assert!(roc_curve(positives, negatives).is_empty());
        assert_eq!(area_under_roc(positives, negatives), None);
    }
    assert_eq!(audit_threshold(&[], 0.02), None);
}
