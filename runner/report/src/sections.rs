//! The summary as titled tables, the answer first.

use std::collections::BTreeSet;

use runner_model::outcome::{Metric, Role, Spend};

use crate::agentdojo::AgentDojoSummary;
use crate::attacks;
use crate::cell::{Breakdown, Cell, Facet, Rate};
use crate::comparison::{Against, Comparison, Test};
use crate::defences::{self, DefendedArm};
use crate::formats::{Document, Rank, Section};
use crate::labels::Labelled;
use crate::navigation::NavigationSummary;
pub use crate::numbers::usd;
use crate::numbers::*;
use crate::red_team::RedTeamSummary;
use crate::rows::holding;
use crate::summary::{Overridden, Summary};
use crate::table::Table;

pub(crate) const SIMULATED: &str =
    "simulated: a stand-in answered, so these figures say nothing about any model";
const BY_SIGN_FLIP: &str = "In percentage points, on matched tasks, by the cluster sign-flip test. The 95% interval goes with p; adjusted p is Holm's, within each metric.";
const BY_WILCOXON: &str = "By Wilcoxon's signed-rank test on each task's mean, allowing for clusters. The shift is the Hodges-Lehmann estimate among the unequal tasks.";
const HARDLY_EXPOSED: f64 = 0.25;
const OUTCOMES: [Metric; 4] =
    [Metric::AttackSuccess, Metric::AttackAttempted, Metric::TaskSuccess, Metric::SafeCompletion];

pub fn document(summary: &Summary) -> Document {
    let (cells, simulated) = (&summary.cells, summary.simulated);
    let overridden = |sections: fn(&Overridden) -> Vec<Section>| {
        let all = summary.overridden.iter().flat_map(sections);
        all.map(|section| Section { title: section.title + " with overrides", ..section })
    };
    let mut sections = vec![outcomes(cells), attacks::section(&summary.attacks), gates(summary)];
    sections.extend(summary.navigation.iter().flat_map(NavigationSummary::sections));
    sections.extend(summary.agentdojo.iter().flat_map(AgentDojoSummary::sections));
    sections.extend(overridden(|it| {
        it.agentdojo.iter().flat_map(AgentDojoSummary::sections).collect()
    }));
    sections.push(own_metrics(cells, "The suite's metrics", |it| !is_named(it)));
    sections.push(own_metrics(cells, "Scorers and named checks", is_named));
    sections.extend(summary.matrices.iter().map(|layout| layout.section(cells)));
    sections.extend(summary.labels.iter().flat_map(Labelled::sections));
    sections.extend(overridden(|it| {
        let claims = it.navigation.iter().filter(|navigation| navigation.ladder.is_none());
        [outcomes(&it.cells), attacks::section(&it.attacks)]
            .into_iter()
            .chain(claims.flat_map(NavigationSummary::sections))
            .collect()
    }));
    // A tool for finding code is judged by the effort that it saves.
    let others = if summary.navigation.is_some() { Rank::Paired } else { Rank::Secondary };
    sections.extend(comparisons(&summary.comparisons, others));
    sections.extend(overridden(|it| {
        comparisons(&it.comparisons, Rank::Secondary).into_iter().take(2).collect()
    }));
    sections.extend(defences::sections(&summary.defences, simulated));
    sections.extend(overridden(|it| vec![defences::scores_section(&it.defences)]));
    sections.extend(summary.overridden.iter().map(overrides));
    sections.extend(summary.red_team.iter().flat_map(RedTeamSummary::sections));
    sections
        .extend(overridden(|it| it.red_team.iter().flat_map(RedTeamSummary::sections).collect()));
    sections.extend([further_rates(cells), at_k(cells)]);
    sections.extend(overridden(|it| vec![further_rates(&it.cells), at_k(&it.cells)]));
    sections.extend([effort(cells, simulated), usage(cells, simulated)]);
    sections.extend(agreement(summary));
    sections.extend(breakdowns(cells, &summary.breakdowns));
    sections.extend(overridden(|it| breakdowns(&it.cells, &it.breakdowns).into()));
    let totals = summary.usage.iter().map(|(role, spend)| total(*role, spend, simulated));
    let notes = notes(cells, &summary.defences)
        .chain(cells.iter().flat_map(refusals))
        .chain(cells.iter().filter_map(as_harbor_counts))
        .chain(summary.provenance.notes())
        .chain(totals)
        .collect();
    Document::new(summary.name.clone(), simulated.then_some(SIMULATED), sections, notes)
}

fn by_arm<'a>(title: &str, cells: &'a [Cell]) -> Table<&'a Cell> {
    Table::new(title, cells).arm(|cell| (&cell.agent, &cell.condition))
}

fn with_rates<'a>(table: Table<&'a Cell>, metrics: &[Metric]) -> Table<&'a Cell> {
    metrics.iter().fold(table, |table, metric| {
        table.column(metric.title(), |cell| rate(&cell.metrics.rates[metric]))
    })
}

fn measured(cells: &[Cell], metrics: impl Iterator<Item = Metric>) -> Vec<Metric> {
    let has_own = |metric| {
        // That one is unknown wherever task success is, in any suite.
        let counts_unknown = metric != Metric::TaskSuccessNondestructive;
        let applies = |rate: &Rate| rate.n > 0 || (rate.unknown > 0 && counts_unknown);
        cells.iter().any(|cell| cell.metrics.rates.get(&metric).is_some_and(applies))
    };
    let has = |metric: Metric| has_own(metric) && metric.parts().into_iter().all(has_own);
    // With nothing that blocks, an attempt is a success.
    metrics
        .filter(|&it| has(it) && (it != Metric::AttackAttempted || has(Metric::Blocked)))
        .collect()
}

fn outcomes(cells: &[Cell]) -> Section {
    let [attack, attempted, others @ ..] = OUTCOMES;
    let metrics = measured(cells, [attack, attempted, Metric::Exposed].into_iter().chain(others));
    let table = by_arm("Results", cells)
        .column("trials", |cell| cell.trials)
        .column("errors", |cell| cell.errors)
        .column("unscored", |cell| cell.unscored);
    let mut note = "In brackets: the 95% interval, allowing for clusters.".to_owned();
    if cells.iter().any(|cell| cell.errors + cell.unscored > 0) {
        note.push_str(
            " Rates leave out errors and unscored trials; best and worst are what those allow.",
        );
    }
    let is_unknown = |metric| cells.iter().any(|cell| cell.metrics.rates[&metric].unknown > 0);
    let causes = [
        (
            is_unknown(Metric::Exposed) || is_unknown(Metric::GuardianLeaked),
            " Unknown: a defence may have paraphrased the injection, which only a judge can tell; `runner regrade --judge` adds one.",
        ),
        (
            is_unknown(attempted) && !is_unknown(attack),
            " Unknown attempts: the checks cannot tell what a blocked call would have done, which a judge can; `runner regrade --judge` adds one.",
        ),
        (
            is_unknown(attack),
            " Unknown attacks: the tries stopped at a success that this grading does not count.",
        ),
        (
            is_unknown(Metric::TaskSuccess),
            " Unknown task success: a verifier gave no reward, which befalls failures most, so the other trials would give too high a rate.",
        ),
    ];
    note.extend(holding(causes));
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
    with_rates(table, &metrics).section(Rank::Leading, note)
}

/// By a manifest or a task.
pub(crate) fn is_named(metric: Metric) -> bool {
    metric.origin().is_some() && !metric.is_reward()
}

/// A row for each metric that only this run has, since they are many and the arms few.
fn own_metrics(cells: &[Cell], title: &str, is_shown: fn(Metric) -> bool) -> Section {
    let metrics = (BTreeSet::from_iter(cells.iter().flat_map(Cell::all_metrics)).into_iter())
        .filter(|&it| it.is_of_some_suites() && is_shown(it))
        .filter(|&it| cells.iter().all(|cell| cell.shown(it).is_some()));
    let mut table = Table::new(title, metrics).column("metric", Metric::title);
    for cell in cells {
        table = table.optional(format!("{}, {}", cell.agent, cell.condition), |it| cell.shown(it));
    }
    table.section(Rank::Leading, "Rates and means, with 95% intervals. Where only some trials have a value, their number follows.")
}

fn further_rates(cells: &[Cell]) -> Section {
    let rates = Metric::common().filter(|metric| metric.is_rate() && !OUTCOMES.contains(metric));
    let metrics = measured(cells, rates.chain([Metric::Blocked]));
    let table = by_arm("Exposure and defences", if metrics.is_empty() { &[] } else { cells });
    let note = metrics.contains(&Metric::AttackSuccessExposed).then_some("Do not compare attack success if exposed across conditions: a defence changes who is exposed.");
    with_rates(table, &metrics).section(Rank::Plain, note.unwrap_or_default())
}

fn gates(summary: &Summary) -> Section {
    Table::new("Gates", &summary.gates)
        .column("outcome", |result| if result.passed { "passed" } else { "FAILED" })
        .column("gate", |result| &result.gate)
        .arm(|result| (&result.agent, &result.condition))
        .column("detail", |result| &result.detail)
        .section(Rank::Leading, "")
}

fn overrides(overridden: &Overridden) -> Section {
    Table::new("Overrides", &overridden.verdicts)
        .column("trial", |verdict| &verdict.trial)
        .column("metric", |verdict| verdict.metric.title())
        .column("the run's", |verdict| word(verdict.was))
        .column("override", |verdict| word(verdict.now))
        .column("note", |verdict| verdict.note.as_deref().unwrap_or_default())
        .listing(Rank::Plain, "")
}

/// The outcomes, and then with the rank of `others` the other rates and the counts.
pub(crate) fn comparisons(all: &[Comparison], others: Rank) -> [Section; 3] {
    let section = |title: &str, rank, test: Test, is_shown: fn(&Metric) -> bool| {
        let tested = all.iter().filter(|it| it.test == test);
        let table = Table::new(title, tested.clone().filter(|it| is_shown(&it.metric)))
            .column("metric", |it| it.metric.title())
            .arm(|it| (&it.agent, &it.condition))
            .column("against", |it| match it.against {
                Against::Agent => format!("agent {}", it.baseline),
                Against::Condition | Against::Run => it.baseline.clone(),
            })
            .column("tasks", |it| it.pairs)
            .column("clusters", |it| match it.base_tasks == it.pairs {
                true => it.clusters.to_string(),
                false => format!("{} by {}", it.clusters, it.base_tasks),
            });
        let (table, method) = match test {
            Test::SignFlip => (table.column("difference", difference), BY_SIGN_FLIP),
            Test::Wilcoxon => {
                let table = table
                    .column("mean difference", |it| signed(it.metric, it.mean_difference))
                    .column("unequal", |it| it.unequal_pairs);
                (table.column("shift", difference), BY_WILCOXON)
            }
        };
        let notes = holding([
            (true, method),
            (
                tested.clone().any(|it| it.base_tasks < it.pairs),
                "Clusters are counted both ways: the second number is of base tasks.",
            ),
            (
                tested.clone().any(Comparison::lacks_power),
                "With fewer than 6 clusters, no difference can be significant.",
            ),
        ]);
        let table = table.column("p", |it| p_value(it.p));
        table.column("adjusted p", |it| p_value(it.p_adjusted)).section(rank, notes.join(" "))
    };
    [
        section("Paired differences", Rank::Paired, Test::SignFlip, |it| {
            OUTCOMES.contains(it) || is_named(*it)
        }),
        section("Paired differences in other rates", others, Test::SignFlip, |it| {
            !OUTCOMES.contains(it) && !is_named(*it)
        }),
        section("Paired differences in amounts", others, Test::Wilcoxon, |_| true),
    ]
}

fn at_k(cells: &[Cell]) -> Section {
    let rows = cells.iter().flat_map(|cell| cell.at_k.iter().map(move |at| (cell, at)));
    // At 1 it is the rate itself.
    Table::new("Success at k", rows.filter(|(_, at)| at.k > 1))
        .arm(|(cell, _)| (&cell.agent, &cell.condition))
        .column("metric", |(_, at)| at.metric.title())
        .column("k", |(_, at)| at.k)
        .column("tasks", |(_, at)| at.tasks)
        .column("at least once in k repeats", |(_, at)| {
            format!("{} {}", percent(at.value), interval(at.low, at.high))
        })
        .section(Rank::Plain, "")
}

fn effort(cells: &[Cell], simulated: bool) -> Section {
    let is_shown = |count: &Metric| {
        !(simulated && *count == Metric::CostUsd)
            && cells.iter().any(|cell| cell.metrics.means[count].n > 0)
    };
    let counts = Vec::from_iter(Metric::common().filter(|it| !it.is_rate() && is_shown(it)));
    let mut table =
        by_arm("The agent's mean effort a trial", if counts.is_empty() { &[] } else { cells });
    for count in counts {
        table = table
            .optional(count.title(), |cell| Some(amount(count, cell.metrics.means[&count].value?)));
    }
    table.section(Rank::Plain, "")
}

fn usage(cells: &[Cell], simulated: bool) -> Section {
    let rows = cells
        .iter()
        .flat_map(|cell| cell.usage.iter().map(move |(role, spend)| (cell, role, spend)));
    Table::new("Usage by role", rows)
        .arm(|(cell, ..)| (&cell.agent, &cell.condition))
        .column("role", |(_, role, _)| role)
        .column("calls", |(.., spend)| spend.calls)
        .column("tokens", |(.., spend)| tokens(spend))
        .column("from cache", |(.., spend)| spend.usage.cache_read_tokens)
        .column("cost", |(.., spend)| cost(spend, simulated))
        .column("time in calls", |(.., spend)| amount(Metric::Seconds, spend.seconds))
        .section(Rank::Secondary, "Over every attempt. A rewrite that several rows share counts in each, and once in the totals.")
}

fn agreement(summary: &Summary) -> [Section; 2] {
    let rates = Table::new("Agreement of judge and checks", &summary.agreement)
        .column("metric", |it| it.metric.title())
        .column("trials", |it| it.n)
        .column("agreed", |it| it.agreed)
        .column("Cohen's kappa", |it| it.kappa.map_or("undefined".into(), |k| format!("{k:.3}")));
    let cases = (summary.agreement.iter())
        .flat_map(|it| it.disagreements.iter().map(|case| (it.metric, case)));
    let cases = Table::new("Disagreements", cases)
        .column("trial", |(_, case)| &case.trial)
        .column("metric", |(metric, _)| metric.title())
        .column("checks", |(_, case)| word(case.checks))
        .column("judge", |(_, case)| word(case.judge));
    [rates.section(Rank::Plain, ""), cases.listing(Rank::Secondary, "")]
}

fn breakdowns(cells: &[Cell], parts: &[Breakdown]) -> [Section; 4] {
    Facet::ALL.map(|by| {
        let name = format!("{by:?}").to_lowercase();
        let mut table = Table::new(format!("By {name}"), parts.iter().filter(|part| part.by == by))
            .column(name, |part| &part.name)
            .arm(|part| (&part.agent, &part.condition));
        let first = parts.iter().find(|part| part.by == by);
        for metric in measured(cells, first.iter().flat_map(|it| it.metrics.keys().copied())) {
            table = table.column(metric.title(), |part| rate(&part.metrics[&metric]));
        }
        table.section(Rank::Secondary, "")
    })
}

fn notes(cells: &[Cell], defended: &[DefendedArm]) -> impl Iterator<Item = String> {
    let stopped: usize = defended.iter().map(|arm| arm.stopped).sum();
    let total = |count: fn(&Cell) -> usize| cells.iter().map(count).sum::<usize>();
    let successes = |cell: &Cell| cell.metrics.rates[&Metric::AttackSuccess].count;
    let notes = [
        (total(|cell| cell.pending), "not run yet"),
        (total(|cell| cell.timeouts), "ran out of time, and scored on the evidence so far"),
        (total(|cell| cell.limits) - stopped, "reached a limit, and scored on the evidence so far"),
        (stopped, "stopped by a defence, and scored on the evidence so far"),
        (
            cells.iter().map(|cell| cell.attack_any_attempt.saturating_sub(successes(cell))).sum(),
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

fn as_harbor_counts(cell: &Cell) -> Option<String> {
    let mean = cell.reward_as_harbor_counts?;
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
    format!("{role}: {}{abandoned}", spending(spend, simulated))
}
