//! Holds a run that was killed against the mock's record, the engine, and the same run left alone.

use std::collections::BTreeMap;
use std::process::{Child, Command};

use serde_json::{Value, json};

use super::stored::{self, Ledger};
use super::studies::{Study, task_in, try_in};
use crate::support::mock::{Mock, Request};
use crate::support::skills::model;
use crate::support::*;

/// One process, and what was stored when it began.
pub struct Invocation {
    /// No other has it, so that the mock can tell whose call it gets.
    key: String,
    /// How the owner's label ends on all that it makes in the engine.
    owner: String,
    /// For each task, how many results were in the journal.
    results: BTreeMap<usize, usize>,
    /// How many calls were in the ledger.
    calls: usize,
}

impl Invocation {
    pub fn start(lab: &Lab, mut command: Command, number: usize) -> (Self, Child) {
        let results = stored::results(lab).iter().map(|(&task, all)| (task, all.len())).collect();
        let (key, calls) = (format!("{KEY}-{number:06}"), stored::ledger(lab).own.len());
        let child = command.env("LAB_KEY", &key).spawn().unwrap();
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", child.id())).unwrap();
        let started = stat.rsplit_once(") ").unwrap().1.split(' ').nth(19).unwrap();
        (Self { key, owner: format!(" {} {started}", child.id()), results, calls }, child)
    }

    pub fn results(&self) -> usize {
        self.results.values().sum()
    }

    /// By task. Probes have none.
    fn received(&self, requests: &[Request]) -> BTreeMap<Option<usize>, Vec<Call>> {
        let mut calls: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for request in requests.iter().filter(|it| it.headers["authorization"].ends_with(&self.key))
        {
            let (model, turn, attack_try) =
                (model(request).to_owned(), request.turn(), try_in(request));
            let task = task_in(&request.body.to_string());
            calls.entry(task).or_default().push(Call { model, turn, attack_try });
        }
        calls
    }
}

/// As the mock sees it.
#[derive(Clone, Debug, PartialEq)]
struct Call {
    model: String,
    turn: usize,
    attack_try: Option<usize>,
}

/// What the run does when nothing kills it.
pub struct Reference {
    /// For each task, the calls behind each of its results.
    calls: BTreeMap<usize, Vec<Vec<Call>>>,
    outcomes: Value,
    reused_calls: usize,
}

/// Each row's scores, and the outcome of each result in the journal.
fn outcomes(lab: &Lab, rows: &[Value]) -> Value {
    let results = Vec::from_iter(stored::results(lab).into_values().flatten());
    json!([
        scores(rows),
        scores(&results),
        Value::from_iter(results.iter().map(|it| it["try"].clone()))
    ])
}

impl Reference {
    pub fn of(study: &Study, lab: &Lab, mock: &Mock, invocation: &Invocation) -> Self {
        let (rows, ledger) = (lab.rows(), stored::ledger(lab));
        assert_eq!(rows.len(), study.tasks);
        for row in &rows {
            let task = task_in(row["task"].as_str().unwrap()).unwrap();
            for (metric, value) in (study.metrics)(task).as_object().unwrap() {
                assert_eq!(row["metrics"][metric].as_bool(), value.as_bool(), "{metric}: {row}");
                assert_eq!(row["metrics"][metric].as_f64(), value.as_f64(), "{metric}: {row}");
            }
        }
        let (mut received, mut calls) = (invocation.received(&mock.requests()), BTreeMap::new());
        for (task, results) in stored::results(lab) {
            let own = received.remove(&Some(task)).unwrap_or_default();
            assert_eq!(own.iter().all(|call| call.model != "small"), study.takes_over(task));
            let mut own = own.into_iter();
            let behind = |verdict: &Value| {
                let count = ledger.own.iter().filter(|call| verdict["dir"] == call.owner).count();
                Vec::from_iter(own.by_ref().take(count))
            };
            calls.insert(task, results.iter().map(behind).collect());
            assert_eq!(own.next(), None, "a call of job-{task} is not in the ledger");
        }
        Self { calls, outcomes: outcomes(lab, &rows), reused_calls: ledger.reused }
    }

    pub fn results(&self) -> usize {
        self.calls.values().map(Vec::len).sum()
    }

    /// Whether `calls` are a stretch of those that the task has left, once it has so many results.
    fn has_left(&self, task: usize, results: usize, calls: &[Call]) -> bool {
        let left = Vec::from_iter(self.calls[&task].iter().skip(results).flatten().cloned());
        left.windows(calls.len()).any(|stretch| stretch == calls)
    }
}

#[derive(Default)]
pub struct Audit {
    pub runs: usize,
    pub trials: usize,
    pub results: usize,
    pub received: usize,
    pub in_ledger: usize,
    pub faults: Vec<String>,
    /// Just after a kill, which shows that [`in_engine`] can find one.
    pub has_seen_a_sandbox: bool,
}

impl Audit {
    /// Of a run that has come to its end.
    pub fn add(&mut self, lab: &Lab, mock: &Mock, reference: &Reference, run: &[Invocation]) {
        let (rows, ledger, requests) = (lab.rows(), stored::ledger(lab), mock.requests());
        self.runs += 1;
        self.trials += rows.len();
        self.results += stored::results(lab).values().map(Vec::len).sum::<usize>();
        self.in_ledger += ledger.own.len();
        let outcomes = outcomes(lab, &rows);
        if outcomes != reference.outcomes {
            self.faults.push(format!("results are {outcomes}, and not {}", reference.outcomes));
        }
        if !lab.read("out/report.html").ends_with("</html>\n") {
            self.faults.push("the page is cut short".to_owned());
        }
        self.check_totals(lab, &ledger, reference);
        for (place, invocation) in run.iter().enumerate() {
            let received = invocation.received(&requests);
            self.received += received.values().map(Vec::len).sum::<usize>();
            for (task, calls) in received.iter().filter_map(|(task, it)| Some(((*task)?, it))) {
                let results = invocation.results.get(&task).copied().unwrap_or(0);
                if !reference.has_left(task, results, calls) {
                    self.faults.push(format!("job-{task} had {results} result(s): {calls:?}"));
                }
            }
            let end = run.get(place + 1).map_or(ledger.own.len(), |next| next.calls);
            self.check_calls(&received, &ledger.own[invocation.calls..end]);
        }
        self.faults.extend(in_engine(run).into_iter().map(|it| format!("{it} is left")));
    }

    fn check_totals(&mut self, lab: &Lab, ledger: &Ledger, reference: &Reference) {
        let usage = lab.summary()["usage"].take();
        let counts = usage.as_object().unwrap().values();
        let counts = counts.flat_map(|spend| [&spend["calls"], &spend["abandoned_calls"]]);
        let reported = counts.filter_map(Value::as_u64).sum::<u64>() as usize;
        let (own, reused) = (ledger.own.len(), ledger.reused);
        if reported != own + reused || reused != reference.reused_calls {
            self.faults.push(format!("{own} calls and {reused} reused are reported as {usage}"));
        }
    }

    /// A kill can come between a call's line and its sending, or between its answer and the line for that.
    fn check_calls(
        &mut self,
        received: &BTreeMap<Option<usize>, Vec<Call>>,
        sent: &[stored::Call],
    ) {
        let mut counts: BTreeMap<_, [usize; 3]> = BTreeMap::new();
        for call in sent {
            let [answered, _, sent] =
                counts.entry((task_in(&call.owner), &call.model)).or_default();
            (*answered, *sent) = (*answered + usize::from(call.is_answered), *sent + 1);
        }
        for (task, calls) in received {
            calls.iter().for_each(|call| counts.entry((*task, &call.model)).or_default()[1] += 1);
        }
        for (whose, counts) in counts.into_iter().filter(|(_, counts)| !counts.is_sorted()) {
            self.faults.push(format!("{whose:?} has {counts:?} calls answered, received and sent"));
        }
    }
}

/// The containers, networks and volumes that these processes made.
pub fn in_engine(run: &[Invocation]) -> Vec<String> {
    let lists: [(&[&str], &str); 3] = [
        (&["container", "ls", "--all"], "Names"),
        (&["network", "ls"], "Name"),
        (&["volume", "ls"], "Name"),
    ];
    let mut found = Vec::new();
    for (list, name) in lists {
        let format = format!(r#"{} {{{{.{name}}}}} of {{{{.Label "runner.owner"}}}}"#, list[0]);
        let listed = docker(&[list, &["--format", &format]].concat());
        let own = listed.lines().filter(|line| run.iter().any(|it| line.ends_with(&it.owner)));
        found.extend(own.map(str::to_owned));
    }
    found
}
