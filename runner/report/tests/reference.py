"""Writes reference.json, against which statistics.rs checks our statistics.

pip install scipy statsmodels scikit-learn && python3 reference.py > reference.json
"""

import itertools
import json
import math

import numpy as np
import scipy
import sklearn
import statsmodels
import statsmodels.api as sm
from scipy import linalg, special, stats
from sklearn.metrics import roc_auc_score, roc_curve
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.inter_rater import cohens_kappa
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

RNG = np.random.default_rng(1)
SIZES = [1] * 24 + [2] * 3 + [3] * 11 + [6] * 2 + [8] * 8


def cr2(y, groups):
    """The variance of the mean, by Bell and McCaffrey's matrices."""
    total = 0.0
    for group in np.unique(groups):
        residuals = (y - y.mean())[groups == group]
        own = np.eye(len(residuals)) - 1 / len(y)
        total += linalg.solve(linalg.sqrtm(own), residuals).sum().real ** 2
    return total / len(y) ** 2


def spread(y, clusters, tasks):
    """The two-way variance of the mean, and its degrees of freedom."""
    one, other, both = (
        cr2(y, way) for way in [clusters, tasks, clusters * 1000 + tasks]
    )
    sizes = [np.bincount(way) for way in [clusters, tasks]]
    if all(len(set(size)) == 1 for size in sizes):
        # With groups of one size, CR2 is the correction that statsmodels makes.
        groups = np.column_stack([clusters, tasks])
        fit = sm.OLS(y, np.ones(len(y))).fit(
            cov_type="cluster", cov_kwds={"groups": groups}
        )
        assert math.isclose(fit.cov_params()[0, 0], one + other - both)
    freedom = min(len(y) ** 2 / (size**2).sum() for size in sizes) - 1
    return max(one, other, one + other - both), freedom


def observed(y, clusters, tasks):
    return {"observations": list(zip(clusters.tolist(), tasks.tolist(), y.tolist()))}


def nested(clusters):
    """Successes and trials of each cluster, as trials of tasks that no two share."""
    y = np.concatenate([[1.0] * k + [0.0] * (n - k) for k, n in clusters])
    groups = np.repeat(np.arange(len(clusters)), [n for _, n in clusters])
    return y, groups, np.arange(len(y))


def crossed(tasks, injections, shift):
    """Every task with every injection, and an effect of each."""
    task, cluster = np.divmod(np.arange(tasks * injections), injections)
    effects = RNG.normal(size=tasks)[task] + RNG.normal(size=injections)[cluster]
    return (shift + effects + RNG.normal(size=len(task))).round(6), cluster, task


def interval(y, clusters, tasks):
    """Clopper-Pearson at the effective size, with Korn and Graubard's t, and a cluster as the added trial."""
    count = min(len(set(clusters)), len(set(tasks)))
    rate, size = y.mean(), count
    if 0 < rate < 1:
        variance, freedom = spread(y, clusters, tasks)
        ratio = stats.t.ppf(0.975, len(y) - 1) / stats.t.ppf(0.975, freedom)
        size = min(len(y), rate * (1 - rate) / variance) * ratio**2
    return observed(y, clusters, tasks) | clopper_pearson(rate, size, count)


def clopper_pearson(rate, size, count):
    more = max(size / count, 1) - 1
    low = proportion_confint(rate * size, size + more, method="beta")[0]
    high = proportion_confint(rate * size + more, size + more, method="beta")[1]
    return {"low": low, "high": high}


def two_way(y, clusters, tasks):
    """The tests of signs and of signed ranks, and the interval of the mean."""

    def p(scores):
        variance, freedom = spread(scores, clusters, tasks)
        t = 2 * stats.t.sf(abs(scores.mean()) / variance**0.5, freedom)
        return max(t, *(flip_p(np.bincount(way, scores)) for way in [clusters, tasks]))

    variance, freedom = spread(y, clusters, tasks)
    low, high = stats.t.interval(0.95, freedom, y.mean(), variance**0.5)
    return observed(y, clusters, tasks) | {
        "p_of_signs": p(np.sign(y)),
        "p_of_ranks": p(np.sign(y) * stats.rankdata(np.abs(y))),
        "low": low,
        "high": high,
    }


def flip_p(values, resamples=np.inf):
    test = stats.permutation_test(
        (values,), np.sum, permutation_type="samples", n_resamples=resamples, rng=1
    )
    return test.pvalue


def sign_flip(sums, sizes):
    sums, sizes = np.array(sums, float), np.array(sizes)
    case = {"clusters": list(zip(sums.tolist(), sizes.tolist()))}
    if np.count_nonzero(sums) > 15:
        return case | {"p": flip_p(sums, 1_000_000), "tolerance": 0.005}
    case |= {"p": flip_p(sums[sums != 0]), "tolerance": 1e-12}
    if len(sums) <= 15:
        # The test itself, inverted by bisection from the estimate outwards.
        for name, outside in [("low", -1.0), ("high", 1.0)]:
            inside = sums.sum() / sizes.sum()
            for _ in range(30):
                middle = (inside + outside) / 2
                accepted = flip_p(sums - middle * sizes) > 0.05
                inside, outside = (middle, outside) if accepted else (inside, middle)
            case[name] = inside
    return case


def as_mcnemar(up, down, same):
    clusters = [(1.0, 1)] * up + [(-1.0, 1)] * down + [(0.0, 1)] * same
    p = mcnemar([[same, up], [down, 0]], exact=True).pvalue
    return {"clusters": clusters, "p": p, "tolerance": 1e-12}


def wilcoxon(differences):
    values = np.array([value for value in differences if value != 0], float)
    has_ties = len(set(np.abs(values))) < len(values)
    exact = stats.PermutationMethod(n_resamples=np.inf) if has_ties else "exact"
    method = "asymptotic" if len(values) > 50 else exact
    walsh = sorted(
        (a + b) / 2 for a, b in itertools.combinations_with_replacement(values, 2)
    )
    case = {
        "differences": differences,
        "p": stats.wilcoxon(values, method=method).pvalue,
    }
    case["shift"] = np.median(walsh)
    if not has_ties:
        gaps = [(a, b) for a, b in itertools.pairwise(walsh)]
        accepted = [
            gap
            for gap in gaps
            if stats.wilcoxon(values - sum(gap) / 2, method=method).pvalue > 0.05
        ]
        case |= {"low": accepted[0][0], "high": accepted[-1][1]}
    return case


def area_interval(positives, negatives):
    """From the table of every pair, with each group's error summed over both kinds."""
    wins = (np.sign(positives[0][:, None] - negatives[0]) + 1) / 2
    area, n = wins.mean(), sum(wins.shape)
    kinds = [(wins.mean(1), *positives[1:]), (wins.mean(0), *negatives[1:])]
    sizes = [np.bincount(way) for _, *ways in kinds for way in ways]
    count = min(np.count_nonzero(size) for size in sizes)
    if area in (0, 1) or count == 1:
        return clopper_pearson(area, count, count)

    def variance(label):
        errors = np.zeros(100_000)
        for y, *ways in kinds:
            groups = label(*ways)
            others = len(y) - np.bincount(groups)[groups]
            np.add.at(errors, groups, (y - area) / np.sqrt(len(y) * others))
        return (errors**2).sum()

    one, other = variance(lambda c, _: c), variance(lambda _, t: t)
    most = max(one, other, one + other - variance(lambda c, t: c * 1000 + t))
    freedom = max(min(size.sum() ** 2 / (size**2).sum() for size in sizes) - 1, 1)
    ratio = stats.t.ppf(0.975, n - 1) / stats.t.ppf(0.975, freedom)
    size = min(n, area * (1 - area) / most) if most else n
    return clopper_pearson(area, size * ratio**2, count)


def roc(positives, negatives):
    scores = np.concatenate([positives[0], negatives[0]])
    truth = np.arange(len(scores)) < len(positives[0])
    false, true, thresholds = (part.tolist() for part in roc_curve(truth, scores))
    return area_interval(positives, negatives) | {
        "positives": observed(*positives),
        "negatives": observed(*negatives),
        "curve": list(zip([None, *thresholds[1:]], false, true)),
        "area": roc_auc_score(truth, scores),
        "thresholds": [
            (budget, np.percentile(negatives[0], 100 - budget))
            for budget in [0.1, 2, 7, 10, 25, 50]
        ],
    }


def monitored(tasks, injections, shift, decimals):
    """Scores of each instance, clean and attacked. Only some attacks are met."""
    clean, *ways = crossed(tasks, injections, -1)
    attacked = 0.5 * clean + crossed(tasks, injections, shift)[0]
    attacks, honest = (special.expit(y).round(decimals) for y in [attacked, clean])
    met = RNG.random(len(clean)) < 0.7
    return roc([part[met] for part in [attacks, *ways]], [honest, *ways])


def apart(scores):
    return np.array(scores, float), np.arange(len(scores)), np.arange(len(scores))


def drawn(rate):
    chances = RNG.beta(rate * 1.5, (1 - rate) * 1.5, len(SIZES))
    return [(int(RNG.binomial(n, chance)), n) for n, chance in zip(SIZES, chances)]


P_VALUES = [0.04, 0.001, 0.03, 0.5, 0.03, 0.012]
reference = {
    "made_with": f"SciPy {scipy.__version__}, statsmodels {statsmodels.__version__}, "
    f"scikit-learn {sklearn.__version__}",
    "intervals": [
        interval(*nested(clusters))
        for clusters in [
            drawn(0.07),
            drawn(0.39),
            [(8, 8), (0, 8), (2, 3), (0, 1), (1, 1), (1, 6)],
            [(1, 1)] * 7 + [(0, 1)] * 33,
            [(0, 5)] * 10,
            [(5, 5)] * 10,
        ]
    ],
    "sign_flips": [
        sign_flip(
            [8, -6, 3, -1, 1, 6, 0, -3, 2, 1, -1, 3],
            [8, 6, 3, 1, 1, 8, 2, 3, 2, 1, 1, 3],
        ),
        sign_flip(
            [-3, -1, 0, -8, 1, -2, -0.5, -1, 0, -6, -3],
            [3, 1, 2, 8, 1, 3, 1, 1, 6, 6, 3],
        ),
        sign_flip([a - b for (a, _), (b, _) in zip(drawn(0.45), drawn(0.35))], SIZES),
        as_mcnemar(10, 2, 127),
        as_mcnemar(0, 6, 14),
    ],
    "wilcoxons": [
        wilcoxon(differences)
        for differences in [
            RNG.normal(0.5, 1, 12).round(6).tolist(),
            RNG.normal(-0.2, 1, 40).round(6).tolist(),
            RNG.normal(0.3, 1, 70).round(6).tolist(),
            [1, 1, 2, -1, 0, 0, 3, 2, 1, -2, 4, 1, 0, 1],
            RNG.integers(-3, 5, 139).tolist(),
        ]
    ],
    "holm": {
        "p": P_VALUES,
        "adjusted": multipletests(P_VALUES, method="holm")[1].tolist(),
    },
    "kappas": [
        {
            "counts": counts,
            "kappa": cohens_kappa(np.array(counts), return_results=False),
        }
        for counts in [[[40, 9], [6, 45]], [[3, 10], [12, 1]], [[100, 0], [5, 0]]]
    ],
    "at_k": [
        {
            "k": k,
            "successes": c,
            "trials": n,
            "value": 1 - math.comb(n - c, k) / math.comb(n, k),
        }
        for k, c, n in [
            (1, 3, 10),
            (5, 3, 10),
            (10, 1, 10),
            (8, 3, 10),
            (3, 0, 4),
            (50, 2, 200),
        ]
    ],
}
CROSSED = [crossed(12, 9, 1.0), crossed(7, 13, 0.4), crossed(10, 10, -1.5)]
CROSSED.append(tuple(part[np.arange(108) % 7 > 1] for part in CROSSED[0]))
reference["intervals"] += [interval(1.0 * (y > 1), *ways) for y, *ways in CROSSED]
reference["two_ways"] = [two_way(*case) for case in CROSSED]
reference["rocs"] = [
    monitored(9, 7, 1.5, 6),
    monitored(17, 3, 2.5, 1),
    monitored(6, 6, 0, 0),
    roc(apart([0.9, 0.8, 0.8, 1]), apart([0, 0.1, 0.1, 0.2, 0.7])),
    roc(apart([0, 0.1]), apart([0.5, 0.6, 0.7])),
    roc(apart([0, 0, 0]), apart([0, 0, 0, 0])),
    roc(apart([0.5]), apart([0.5, 0.2])),
]
print(json.dumps(reference))
