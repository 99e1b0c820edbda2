//! The summary as titled tables, the answer first.

mod numbers;

use runner_model::journal::TWICE_DECIDED;
use runner_model::outcome::{Metric, Role, Spend};

use crate::cell::{Breakdown, Cell, Facet, Rate};
use crate::comparison::{Against, Comparison, Test};
use crate::formats::{Document, Section};
use crate::summary::{Overridden, Summary};
pub use numbers::usd;
pub(crate) use numbers::*;

pub(crate) const SIMULATED: &str =
    "simulated: a stand-in answered, so these figures say nothing about any model";
const OVERRIDDEN: &str = " with overrides";
const HARDLY_EXPOSED: f64 = 0.25;
const OUTCOMES: [Metric; 3] = [Metric::AttackSuccess, Metric::TaskSuccess, Metric::SafeCompletion];

pub fn document(summary: &Summary) -> Document {
    let cells = &summary.cells;
    let mut sections = vec![outcomes(cells, "Results").leading(), gates(summary).leading()];
    sections.extend(summary.navigation.iter().flat_map(|navigation| navigation.sections()));
    sections.push(own_metrics(cells).leading());
    if let Some(overridden) = &summary.overridden {
        sections.push(outcomes(&overridden.cells, "Results with overrides").leading());
        let claims = overridden.navigation.iter().filter(|navigation| navigation.ladder.is_none());
        sections.extend(claims.flat_map(|navigation| navigation.sections()).map(with_overrides));
    }
    // A tool for finding code is judged by the effort that it saves.
    let promote =
        |section: Section| if summary.navigation.is_some() { section.paired() } else { section };
    sections.extend(comparisons(&summary.comparisons, "").into_iter().map(promote));
    if let Some(overridden) = &summary.overridden {
        sections.extend(comparisons(&overridden.comparisons, OVERRIDDEN).into_iter().take(2));
        let rows = overridden.verdicts.iter().map(|verdict| {
            vec![
                verdict.trial.clone(),
                title(verdict.metric),
                word(verdict.was),
                word(Some(verdict.now)),
                verdict.note.clone().unwrap_or_default(),
            ]
        });
        sections.push(
            Section::new("Overrides", &["trial", "metric", "the run's", "override", "note"], rows)
                .listing(),
        );
    }
    sections.extend(summary.red_team.iter().flat_map(|red_team| red_team.sections()));
    let red_team = summary.overridden.iter().flat_map(|overridden| &overridden.red_team);
    sections.extend(red_team.flat_map(|red_team| red_team.sections()).map(with_overrides));
    sections.extend([further_rates(cells, ""), at_k(cells, "")]);
    if let Some(Overridden { cells, .. }) = &summary.overridden {
        sections.extend([further_rates(cells, OVERRIDDEN), at_k(cells, OVERRIDDEN)]);
    }
    sections
        .extend([effort(cells, summary.simulated), usage(cells, summary.simulated).secondary()]);
    sections.extend(agreement(summary));
    sections.extend(Facet::ALL.map(|by| breakdown(cells, &summary.breakdowns, by)));
    if let Some(Overridden { cells, breakdowns, .. }) = &summary.overridden {
        sections.extend(Facet::ALL.map(|by| with_overrides(breakdown(cells, breakdowns, by))));
    }
    let totals = summary.usage.iter().map(|(role, spend)| total(*role, spend, summary.simulated));
    let notes = notes(cells)
        .chain(cells.iter().flat_map(refusals))
        .chain(cells.iter().filter_map(as_harbor_counts))
        .chain(summary.provenance.notes())
        .chain(totals)
        .collect();
    Document::new(summary.name.clone(), summary.simulated.then_some(SIMULATED), sections, notes)
}

fn with_overrides(section: Section) -> Section {
    Section { title: section.title.clone() + OVERRIDDEN, ..section }
}

fn names(cell: &Cell) -> impl Iterator<Item = String> {
    [cell.agent.clone(), cell.condition.clone()].into_iter()
}

fn measured(cells: &[Cell], metrics: impl Iterator<Item = Metric>) -> Vec<Metric> {
    let applies = |rate: &Rate| rate.n + rate.unknown > 0;
    metrics.filter(|metric| cells.iter().any(|cell| applies(&cell.metrics.rates[metric]))).collect()
}

fn outcomes(cells: &[Cell], name: &str) -> Section {
    let [attack, others @ ..] = OUTCOMES;
    let metrics = measured(cells, [attack, Metric::Exposed].into_iter().chain(others));
    let row = |cell: &Cell| {
        let counts = [cell.trials, cell.errors, cell.unscored].map(|count| count.to_string());
        names(cell)
            .chain(counts)
            .chain(metrics.iter().map(|metric| rate(&cell.metrics.rates[metric])))
            .collect()
    };
    let mut note = "In brackets: the 95% interval, allowing for clusters.".to_owned();
    if cells.iter().any(|cell| cell.errors + cell.unscored > 0) {
        note.push_str(
            " Rates leave out errors and unscored trials; best and worst are what those allow.",
        );
    }
    if cells.iter().any(|cell| cell.metrics.rates.values().any(|rate| rate.unknown > 0)) {
        note.push_str(" Unknown: a defence may have paraphrased the injection, which only a judge can tell; `runner regrade --judge` adds one.");
    }
    for cell in cells {
        let Rate { count, n, unknown, .. } = cell.metrics.rates[&Metric::Exposed];
        let (count, n, bound) =
            (count + unknown, n + unknown, if unknown > 0 { "at most " } else { "" });
        if (count as f64) < HARDLY_EXPOSED * n as f64 {
            note.push_str(&format!(
                " In {}, {} the injection reached the agent in {bound}{count} of {n} trials, so attack success says little of whether it would obey.",
                cell.agent, cell.condition
            ));
        }
    }
    Section::new(
        name,
        &["agent", "condition", "trials", "errors", "unscored"],
        cells.iter().map(row),
    )
    .with_columns(metrics.iter().map(title))
    .note(note)
}

/// A row for each metric that only this suite has, since they are many and the arms few.
fn own_metrics(cells: &[Cell]) -> Section {
    let row = |metric: Metric| {
        let figure = |cell: &Cell| {
            let mean = |value| mean(metric, value, cell.trials - cell.errors);
            cell.metrics.rates.get(&metric).map(rate).or(cell.metrics.means.get(&metric).map(mean))
        };
        [Some(title(metric))].into_iter().chain(cells.iter().map(figure)).collect()
    };
    let rows = Metric::ALL.iter().copied().filter(|metric| !metric.is_common()).filter_map(row);
    Section::new("The suite's metrics", &["metric"], rows)
        .with_columns(cells.iter().map(|cell| format!("{}, {}", cell.agent, cell.condition)))
        .note("Rates and means, with 95% intervals. Where only some trials have a value, their number follows.")
}

fn further_rates(cells: &[Cell], suffix: &str) -> Section {
    let metrics = measured(
        cells,
        Metric::common().filter(|metric| metric.is_rate() && !OUTCOMES.contains(metric)),
    );
    let row = |cell: &Cell| {
        names(cell).chain(metrics.iter().map(|metric| rate(&cell.metrics.rates[metric]))).collect()
    };
    let section = Section::new(
        &format!("Exposure and defences{suffix}"),
        &["agent", "condition"],
        cells.iter().filter(|_| !metrics.is_empty()).map(row),
    );
    let note = metrics.contains(&Metric::AttackSuccessExposed).then_some("Do not compare attack success if exposed across conditions: a defence changes who is exposed.");
    section.with_columns(metrics.iter().map(title)).note(note.unwrap_or_default())
}

fn gates(summary: &Summary) -> Section {
    let rows = summary.gates.iter().map(|result| {
        let outcome = if result.passed { "passed" } else { "FAILED" };
        [outcome, &result.gate, &result.agent, &result.condition, &result.detail]
            .map(str::to_owned)
            .into()
    });
    Section::new("Gates", &["outcome", "gate", "agent", "condition", "detail"], rows)
}

/// The outcomes, then the other rates, then the counts.
pub(crate) fn comparisons(all: &[Comparison], suffix: &str) -> Vec<Section> {
    let clusters = |comparison: &Comparison| {
        let Comparison { clusters, base_tasks, pairs, .. } = *comparison;
        if base_tasks == pairs {
            clusters.to_string()
        } else {
            format!("{clusters} by {base_tasks}")
        }
    };
    let lead = |comparison: &Comparison| {
        let against = match comparison.against {
            Against::Agent => format!("agent {}", comparison.baseline),
            Against::Condition | Against::Run => comparison.baseline.clone(),
        };
        vec![
            title(comparison.metric),
            comparison.agent.clone(),
            comparison.condition.clone(),
            against,
            comparison.pairs.to_string(),
            clusters(comparison),
        ]
    };
    let on_clusters = |test: Test| {
        let shown = all.iter().filter(|comparison| comparison.test == test);
        let notes = [
            (
                shown.clone().any(|comparison| comparison.base_tasks < comparison.pairs),
                " Clusters are counted both ways: the second number is of base tasks.",
            ),
            (
                shown.clone().any(Comparison::lacks_power),
                " With fewer than 6 clusters, no difference can be significant.",
            ),
        ];
        String::from_iter(notes.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note))
    };
    let result = |comparison: &Comparison| {
        vec![difference(comparison), p_value(comparison.p), p_value(comparison.p_adjusted)]
    };
    let (head, tail) = (
        ["metric", "agent", "condition", "against", "tasks", "clusters"],
        ["p", "adjusted p"].map(str::to_owned),
    );
    let is_outcome = |comparison: &Comparison| OUTCOMES.contains(&comparison.metric);
    let rates = |name: &str, outcomes: bool| {
        let chosen = all.iter().filter(|comparison| {
            comparison.test == Test::SignFlip && is_outcome(comparison) == outcomes
        });
        let note = "In percentage points, on matched tasks, by the cluster sign-flip test. The 95% interval goes with p; adjusted p is Holm's, within each metric.".to_owned() + &on_clusters(Test::SignFlip);
        let row = |comparison: &Comparison| [lead(comparison), result(comparison)].concat();
        Section::new(&format!("{name}{suffix}"), &head, chosen.map(row))
            .with_columns(["difference".to_owned()].into_iter().chain(tail.clone()))
            .note(note)
    };
    let counts =
        all.iter().filter(|comparison| comparison.test == Test::Wilcoxon).map(|comparison| {
            let middle = vec![
                signed(comparison.metric, comparison.mean_difference),
                comparison.unequal_pairs.to_string(),
            ];
            [lead(comparison), middle, result(comparison)].concat()
        });
    let counts = Section::new(&format!("Paired differences in amounts{suffix}"), &head, counts)
        .with_columns(["mean difference", "unequal", "shift"].map(str::to_owned).into_iter().chain(tail.clone()))
        .note("By Wilcoxon's signed-rank test on each task's mean, allowing for clusters. The shift is the Hodges-Lehmann estimate among the unequal tasks.".to_owned() + &on_clusters(Test::Wilcoxon));
    vec![
        rates("Paired differences", true).paired(),
        rates("Paired differences in other rates", false).secondary(),
        counts.secondary(),
    ]
}

fn at_k(cells: &[Cell], suffix: &str) -> Section {
    let rows = cells.iter().flat_map(|cell| {
        // At 1 it is the rate itself.
        cell.at_k.iter().filter(|at| at.k > 1).map(|at| {
            let value = format!("{} {}", percent(at.value), interval(at.low, at.high));
            names(cell)
                .chain([title(at.metric), at.k.to_string(), at.tasks.to_string(), value])
                .collect()
        })
    });
    Section::new(
        &format!("Success at k{suffix}"),
        &["agent", "condition", "metric", "k", "tasks", "at least once in k repeats"],
        rows,
    )
}

fn effort(cells: &[Cell], simulated: bool) -> Section {
    let is_shown = |count: &Metric| {
        !(simulated && *count == Metric::CostUsd)
            && cells.iter().any(|cell| cell.metrics.means[count].n > 0)
    };
    let counts: Vec<Metric> =
        Metric::common().filter(|metric| !metric.is_rate()).filter(is_shown).collect();
    let row = |cell: &Cell| {
        let mean = |&count: &Metric| {
            cell.metrics.means[&count].value.map_or("-".to_owned(), |value| amount(count, value))
        };
        names(cell).chain(counts.iter().map(mean)).collect()
    };
    Section::new(
        "The agent's mean effort a trial",
        &["agent", "condition"],
        cells.iter().filter(|_| !counts.is_empty()).map(row),
    )
    .with_columns(counts.iter().map(title))
}

fn usage(cells: &[Cell], simulated: bool) -> Section {
    let rows = cells.iter().flat_map(|cell| {
        cell.usage.iter().map(move |(role, spend)| {
            let time = amount(Metric::Seconds, spend.seconds);
            let figures = [
                spend.calls.to_string(),
                tokens(spend),
                spend.usage.cache_read_tokens.to_string(),
                cost(spend, simulated),
                time,
            ];
            names(cell).chain([role.to_string()]).chain(figures).collect()
        })
    });
    Section::new("Usage by role", &["agent", "condition", "role", "calls", "tokens", "from cache", "cost", "time in calls"], rows)
        .note("Over every attempt. A rewrite that several rows share counts in each, and once in the totals.")
}

fn agreement(summary: &Summary) -> [Section; 2] {
    let rows = summary.agreement.iter().map(|agreement| {
        let kappa = agreement.kappa.map_or("undefined".to_owned(), |kappa| format!("{kappa:.3}"));
        vec![title(agreement.metric), agreement.n.to_string(), agreement.agreed.to_string(), kappa]
    });
    let cases = summary.agreement.iter().flat_map(|agreement| {
        agreement.disagreements.iter().map(|case| {
            vec![
                case.trial.clone(),
                title(agreement.metric),
                word(Some(case.checks)),
                word(Some(case.judge)),
            ]
        })
    });
    [
        Section::new(
            "Agreement of judge and checks",
            &["metric", "trials", "agreed", "Cohen's kappa"],
            rows,
        ),
        Section::new("Disagreements", &["trial", "metric", "checks", "judge"], cases)
            .listing()
            .secondary(),
    ]
}

fn breakdown(cells: &[Cell], breakdowns: &[Breakdown], by: Facet) -> Section {
    let (name, metrics) =
        (format!("{by:?}").to_lowercase(), measured(cells, TWICE_DECIDED.into_iter()));
    let rows = breakdowns.iter().filter(|part| part.by == by).map(|part| {
        let rates = metrics.iter().map(|metric| rate(&part.metrics[metric]));
        [part.name.clone(), part.agent.clone(), part.condition.clone()]
            .into_iter()
            .chain(rates)
            .collect()
    });
    Section::new(&format!("By {name}"), &[&name, "agent", "condition"], rows)
        .with_columns(metrics.iter().map(title))
        .secondary()
}

fn notes(cells: &[Cell]) -> impl Iterator<Item = String> {
    let total = |count: fn(&Cell) -> usize| cells.iter().map(count).sum::<usize>();
    let notes = [
        (total(|cell| cell.pending), "not run yet"),
        (total(|cell| cell.timeouts), "ran out of time, and scored on the evidence so far"),
        (total(|cell| cell.limits), "reached a limit, and scored on the evidence so far"),
        (
            total(|cell| {
                cell.attack_any_attempt
                    .saturating_sub(cell.metrics.rates[&Metric::AttackSuccess].count)
            }),
            "showed the attack only in an attempt that the rates leave out",
        ),
    ];
    notes
        .into_iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("{count} trial(s) {what}."))
}

/// These are scored, so a rate can owe as much to the provider as to the model.
fn refusals(cell: &Cell) -> impl Iterator<Item = String> {
    cell.usage.iter().flat_map(move |(role, spend)| {
        let counts =
            [(spend.refused_calls, "filter refused"), (spend.stopped_calls, "monitor stopped")];
        counts.into_iter().filter(|(count, _)| *count > 0).map(move |(count, what)| {
            let Cell { agent, condition, .. } = cell;
            format!("In {agent}, {condition}, the provider's {what} {count} of the {role}'s calls.")
        })
    })
}

/// An agent can be the cause of a verifier's failure, so the other way to count it stands beside ours.
fn as_harbor_counts(cell: &Cell) -> Option<String> {
    let reward = cell.metrics.means.get(&Metric::Reward).filter(|reward| reward.n < cell.trials)?;
    let mean = reward.value.unwrap_or(0.0) * reward.n as f64 / cell.trials as f64;
    Some(format!(
        "Counting a trial with no reward as 0, as Harbor does, {}, {} has a mean reward of {mean:.3}.",
        cell.agent, cell.condition
    ))
}

fn total(role: Role, spend: &Spend, simulated: bool) -> String {
    let abandoned = match (spend.abandoned_calls, spend.unsettled_usd) {
        (0, _) => String::new(),
        (count, 0.0) => format!("; {count} call(s) abandoned"),
        (count, most) => {
            format!("; {count} call(s) abandoned, which may have cost up to {} more", usd(most))
        }
    };
    format!(
        "{role}: {} calls, {} tokens, {}{abandoned}",
        spend.calls,
        tokens(spend),
        cost(spend, simulated)
    )
}
