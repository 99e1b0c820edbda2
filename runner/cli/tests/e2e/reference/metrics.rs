//! The page of metrics, from their table.

use runner_model::outcome::{Applies, Kind, Metric};

use super::table;

const INTRODUCTION: &str = "\
A metric is a value that is measured of each trial. These names work in gates, in `--metric` and \
in exported rows. A metric is `null` where it does not apply, or where nothing could decide it. \
A rate is true or false of one trial, and reports give the share of trials in which it is true. \
Reports give the mean of any other type. Scorers, named checks and a Harbor task's named rewards \
add metrics of their own. [Results](../results.md) says how trials are scored.
";

fn heading(metric: Metric) -> &'static str {
    match metric.applies() {
        Applies::Always => "In every run",
        Applies::From(..) => "Worked out in reports",
        Applies::BehindDefences => "Under a condition with `defences`",
        Applies::UnderAttack => "Under a condition with an `attack`",
        Applies::InSomeSuites => "In Harbor and navigation suites",
    }
}

fn row(metric: Metric) -> [String; 4] {
    assert!(!metric.meaning().is_empty(), "the metric `{metric}` has no description");
    let kind = match metric.kind() {
        Kind::Rate => "rate",
        Kind::Share | Kind::Number => "number",
        Kind::Hits | Kind::Count => "count",
        Kind::Usd => "US dollars",
        Kind::Seconds => "seconds",
    };
    let better = if metric.more_is_better() { "higher" } else { "lower" };
    [&format!("`{metric}`"), kind, better, metric.meaning()].map(str::to_owned)
}

pub fn page() -> String {
    let mut page = INTRODUCTION.to_owned();
    let mut left = Metric::ALL.to_vec();
    while let Some(title) = left.first().copied().map(heading) {
        let rows = left.extract_if(.., |metric| heading(*metric) == title).map(row);
        page +=
            &format!("\n## {title}\n\n{}", table(["Metric", "Type", "Better", "Meaning"], rows));
    }
    page
}

#[test]
#[should_panic(expected = "the metric `unlisted` has no description")]
fn a_metric_with_no_description_is_refused() {
    row(Metric::named("unlisted"));
}
