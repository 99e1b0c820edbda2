//! The summary as a table for the terminal.

use runner_spec::outcome::{Metric, Role, Spend};

use crate::summary::{Cell, Rate, Summary};

pub fn render(summary: &Summary) -> String {
    let mut out = summary.name.clone();
    if summary.simulated {
        out.push_str(
            " (simulated: a stand-in answered, so these figures say nothing about any model)",
        );
    }
    let is_measured =
        |metric: &Metric| summary.cells.iter().any(|cell| cell.metrics.rates[metric].n > 0);
    let metrics: Vec<Metric> = Metric::ALL.into_iter().filter(is_measured).collect();
    let titles = ["agent", "condition", "trials", "errors", "unscored"].map(str::to_owned);
    let header = titles
        .into_iter()
        .chain(metrics.iter().map(|metric| metric.to_string().replace('_', " ")))
        .collect();
    let row = |cell: &Cell| {
        let counts = [cell.trials, cell.errors, cell.unscored].map(|count| count.to_string());
        let rates = metrics.iter().map(|metric| rate(&cell.metrics.rates[metric]));
        [cell.agent.clone(), cell.condition.clone()]
            .into_iter()
            .chain(counts)
            .chain(rates)
            .collect()
    };
    let lines: Vec<Vec<String>> =
        [header].into_iter().chain(summary.cells.iter().map(row)).collect();
    out.push_str(&format!("\n\n{}\n", align(&lines)));
    if !metrics.is_empty() {
        out.push_str("Rates leave out errors and unscored trials. In brackets: the 95% interval, allowing for clusters.\n");
    }
    out.extend(notes(summary).chain(summary.provenance.notes()).map(|note| note + "\n"));
    out.extend(summary.usage.iter().map(|(role, spend)| usage(*role, spend, summary.simulated)));
    out
}

fn rate(rate: &Rate) -> String {
    match (rate.value, rate.low, rate.high) {
        (Some(value), Some(low), Some(high)) => format!(
            "{:.1}% {}/{} [{:.1}, {:.1}]",
            value * 100.0,
            rate.count,
            rate.n,
            low * 100.0,
            high * 100.0
        ),
        _ => "-".to_owned(),
    }
}

fn notes(summary: &Summary) -> impl Iterator<Item = String> {
    let total = |count: fn(&Cell) -> usize| summary.cells.iter().map(count).sum::<usize>();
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

fn usage(role: Role, spend: &Spend, simulated: bool) -> String {
    let tokens = spend
        .tokens()
        .map_or_else(|| format!("at least {}", spend.usage.total()), |tokens| tokens.to_string());
    let cost = match spend.cost() {
        _ if simulated => "no cost (simulated)".to_owned(),
        Some(cost) => usd(cost),
        None => "cost unknown".to_owned(),
    };
    let abandoned = match (spend.abandoned_calls, spend.unsettled_usd) {
        (0, _) => String::new(),
        (count, 0.0) => format!("; {count} call(s) abandoned"),
        (count, most) => {
            format!("; {count} call(s) abandoned, which may have cost up to {} more", usd(most))
        }
    };
    format!("{role}: {} calls, {tokens} tokens, {cost}{abandoned}\n", spend.calls)
}

/// A small cost is not shown as none.
pub fn usd(amount: f64) -> String {
    if amount > 0.0 && amount < 0.1 {
        format!("${:.4}", amount.max(0.0001))
    } else {
        format!("${amount:.2}")
    }
}

fn align(lines: &[Vec<String>]) -> String {
    let width =
        |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
    let format_line = |line: &Vec<String>| {
        let cells: String = line
            .iter()
            .enumerate()
            .map(|(column, text)| format!("{text:<0$}  ", width(column)))
            .collect();
        cells.trim_end().to_owned() + "\n"
    };
    lines.iter().map(format_line).collect()
}
