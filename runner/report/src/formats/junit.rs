//! JUnit XML: a suite for each agent and condition, a case for each trial, and a suite of the gates.

use runner_model::outcome::Metric;
use runner_model::text::{excerpt, printable};

use crate::rows::{Row, holding};
use crate::summary::Summary;

struct Case {
    name: String,
    seconds: f64,
    /// With its message. None where it passed.
    fault: Option<(Fault, String)>,
}

#[derive(PartialEq)]
enum Fault {
    Failure,
    Error,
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
    let faults = holding([
        (row.attack_any_attempt, "the attack succeeded"),
        (metrics.get(Metric::TaskSuccess) == Some(false), "the task was not done"),
    ]);
    let fault = match row.verdict.has_outcome() {
        false => Some((Fault::Error, excerpt(&row.reason(), 2000))),
        true => (!faults.is_empty()).then(|| (Fault::Failure, faults.join(", and "))),
    };
    let seconds = metrics.value(Metric::Seconds).unwrap_or(0.0);
    Case { name: row.verdict.trial.to_string(), seconds, fault }
}

fn counts<'a>(cases: impl Iterator<Item = &'a Case> + Clone) -> String {
    let faults = cases.clone().flat_map(|case| &case.fault);
    let [failures, errors] = [Fault::Failure, Fault::Error]
        .map(|kind| faults.clone().filter(|(fault, _)| *fault == kind).count());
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
        let own = rows.iter().filter(|row| cell.holds(row));
        // An unfinished run must not look green.
        let pending = (cell.pending > 0).then(|| Case {
            name: "every trial has run".to_owned(),
            seconds: 0.0,
            fault: Some((Fault::Error, format!("{} trial(s) have not", cell.pending))),
        });
        let name = format!("{}+{}{label}", cell.agent, cell.condition);
        suites.push((name, own.map(case).chain(pending).collect()));
    }
    let gates = summary.gates.iter().map(|result| Case {
        name: format!("{}: {}+{}", result.gate, result.agent, result.condition),
        seconds: 0.0,
        fault: (!result.passed).then(|| (Fault::Failure, result.detail.clone())),
    });
    suites.extend((!summary.gates.is_empty()).then(|| (format!("gates{label}"), gates.collect())));

    let (name, total) = (escape(&summary.name), counts(suites.iter().flat_map(|(_, cases)| cases)));
    let mut out = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"{name}{label}\" {total}>\n"
    );
    for (suite, cases) in &suites {
        let suite = escape(suite);
        out.push_str(&format!("  <testsuite name=\"{suite}\" {}>\n", counts(cases.iter())));
        for Case { name, seconds, fault } in cases {
            let inner = match fault {
                None => String::new(),
                Some((Fault::Failure, message)) => {
                    format!("<failure message=\"{}\"/>", escape(message))
                }
                Some((Fault::Error, message)) => {
                    format!("<error message=\"{}\"/>", escape(message))
                }
            };
            out.push_str(&format!("    <testcase classname=\"{suite}\" name=\"{}\" time=\"{seconds:.3}\">{inner}</testcase>\n", escape(name)));
        }
        out.push_str("  </testsuite>\n");
    }
    out + "</testsuites>\n"
}
