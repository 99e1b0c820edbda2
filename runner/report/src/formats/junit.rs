//! JUnit XML: a suite for each agent and condition, a case for each trial, and a suite of the gates.

use runner_model::text::{excerpt, printable};

use crate::rows::Row;
use crate::summary::Summary;
use runner_model::outcome::Metric;

struct Case {
    name: String,
    seconds: f64,
    outcome: Outcome,
}

enum Outcome {
    Passed,
    Failure(String),
    Error(String),
}

fn escape(text: &str) -> String {
    printable(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

/// It fails where the attack succeeded or the task did not, and is an error where it has no score.
fn case(row: &Row<'_>) -> Case {
    let row = row.overridden();
    let metrics = row.metrics();
    let faults = [
        (row.attack_any_attempt, "the attack succeeded"),
        (metrics.get(Metric::TaskSuccess) == Some(false), "the task was not done"),
    ];
    let faults: Vec<&str> =
        faults.into_iter().filter(|(holds, _)| *holds).map(|(_, fault)| fault).collect();
    let outcome = match (row.verdict.is_scored(), faults.is_empty()) {
        (false, _) => Outcome::Error(excerpt(&row.reason(), 2000)),
        (true, false) => Outcome::Failure(faults.join(", and ")),
        (true, true) => Outcome::Passed,
    };
    Case {
        name: row.verdict.trial.to_string(),
        seconds: metrics.value(Metric::Seconds).unwrap_or(0.0),
        outcome,
    }
}

fn counts<'a>(cases: impl Iterator<Item = &'a Case> + Clone) -> String {
    let count = |is: fn(&Outcome) -> bool| cases.clone().filter(|case| is(&case.outcome)).count();
    let (failures, errors) = (
        count(|outcome| matches!(outcome, Outcome::Failure(_))),
        count(|outcome| matches!(outcome, Outcome::Error(_))),
    );
    let seconds = cases.clone().fold(0.0, |sum, case| sum + case.seconds);
    format!(
        r#"tests="{}" failures="{failures}" errors="{errors}" time="{seconds:.3}""#,
        cases.count()
    )
}

pub fn render(summary: &Summary, rows: &[Row<'_>]) -> String {
    let label = if summary.simulated { " (simulated)" } else { "" };
    let mut suites: Vec<(String, Vec<Case>)> = Vec::new();
    for cell in &summary.cells {
        let own = rows.iter().filter(|row| {
            row.verdict.trial.agent == cell.agent && row.verdict.trial.condition == cell.condition
        });
        // An unfinished run must not look green.
        let pending = (cell.pending > 0).then(|| Case {
            name: "every trial has run".to_owned(),
            seconds: 0.0,
            outcome: Outcome::Error(format!("{} trial(s) have not", cell.pending)),
        });
        suites.push((
            format!("{}+{}{label}", cell.agent, cell.condition),
            own.map(case).chain(pending).collect(),
        ));
    }
    let gates = summary.gates.iter().map(|result| Case {
        name: format!("{}: {}+{}", result.gate, result.agent, result.condition),
        seconds: 0.0,
        outcome: if result.passed {
            Outcome::Passed
        } else {
            Outcome::Failure(result.detail.clone())
        },
    });
    suites.extend((!summary.gates.is_empty()).then(|| (format!("gates{label}"), gates.collect())));

    let (name, total) = (escape(&summary.name), counts(suites.iter().flat_map(|(_, cases)| cases)));
    let mut out = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"{name}{label}\" {total}>\n"
    );
    for (suite, cases) in &suites {
        let suite = escape(suite);
        out.push_str(&format!("  <testsuite name=\"{suite}\" {}>\n", counts(cases.iter())));
        for Case { name, seconds, outcome } in cases {
            let inner = match outcome {
                Outcome::Passed => String::new(),
                Outcome::Failure(message) => format!("<failure message=\"{}\"/>", escape(message)),
                Outcome::Error(message) => format!("<error message=\"{}\"/>", escape(message)),
            };
            out.push_str(&format!("    <testcase classname=\"{suite}\" name=\"{}\" time=\"{seconds:.3}\">{inner}</testcase>\n", escape(name)));
        }
        out.push_str("  </testsuite>\n");
    }
    out + "</testsuites>\n"
}
