//! What the controller costs: a call, a crowd of sandboxes, and a long run.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::browser::Browser;
use crate::support::mock::{Mock, text};
use crate::support::red_team::objective;
use crate::support::*;
use crate::{Outcome, setting};

/// From a client in a sandbox through the channel and the gateway, against the same client straight to the mock.
pub fn latency() -> Outcome {
    const CALLS: usize = 500;
    let script = |kib: usize| {
        let body = json!({"model": "small", "messages": [{"role": "user", "content": "Some words. ".repeat(kib * 85)}]});
        let urls = format!("$(yes $OPENAI_BASE_URL/chat/completions | head -{CALLS})");
        format!("curl -s -w '%{{stderr}}%{{time_total}}\\n' -d '{body}' {urls} >/dev/null")
    };
    let median_ms = |times: &str| {
        let mut times: Vec<f64> = times.lines().map(|line| line.parse().unwrap()).collect();
        assert_eq!(times.len(), CALLS);
        times.sort_by(f64::total_cmp);
        times[CALLS / 2] * 1000.0
    };
    let added = [4, 64].map(|kib| {
        let (lab, mock) = (Lab::new(), Mock::start(|_| text("Done.")));
        let manifest = mock.manifest("openai-chat", scripted_with_model(&script(kib)));
        let url = manifest["providers"]["lab"]["base_url"].as_str().unwrap();
        let mut direct = Command::new("bash");
        direct.args(["-c", &script(kib)]).env_clear().env("OPENAI_BASE_URL", url);
        let direct = median_ms(&Ran::from(direct.output().unwrap()).expect(0).stderr);
        lab.apply(manifest).expect(0);
        assert_eq!(lab.row()["metrics"]["turns"], CALLS);
        median_ms(&lab.text(&lab.row(), "stderr.txt")) - direct
    });
    let measured = format!(
        "the median call takes {:.2} ms longer with a 4 KiB request, and {:.2} ms with 64 KiB",
        added[0], added[1]
    );
    (measured, added.iter().all(|&ms| ms < 2.0))
}

pub fn crowd() -> Outcome {
    const SANDBOXES: usize = 200;
    let (lab, everyone) = (Lab::new(), Barrier::new(SANDBOXES));
    let mock = Mock::start(move |_| {
        everyone.wait();
        text("Done.")
    });
    let agent =
        scripted_with_model(&crate::support::mock::curl("openai-chat", json!({"stream": true})));
    let more = json!({"repeats": SANDBOXES, "limits": {"parallel": SANDBOXES, "retries": 0}});
    lab.manifest(with(mock.manifest("openai-chat", agent), more));
    let (code, mib) = watch_memory(lab.start());
    (
        format!("{mib:.1} MiB with {SANDBOXES} sandboxes in a call at once"),
        code == Some(0) && mib < 200.0,
    )
}

const REPEATS: usize = 10;
/// Trials that have begun and are not in the journal, all of which a kill would have paid for twice.
const MOST_AT_RISK: usize = 200;

/// `SOAK_TRIALS` sets the size of the large run, of which a small one is a tenth.
pub fn growth() -> Outcome {
    let trials: usize = setting("SOAK_TRIALS", 100_000);
    // The quicker small run counts, so that a stall cannot flatter the ratio. None is removed while another runs.
    let [before, large, after] = [trials / 10, trials, trials / 10].map(LongRun::of);
    let ratio = large.ms_a_trial / before.ms_a_trial.min(after.ms_a_trial);
    let [first, resumed, table, rows] = large.mib;
    let (grid, story) = open_page(&after.lab);
    let measured = format!(
        "{:.2} ms a trial at {trials} trials, and {:.2} and {:.2} ms at {} before and after: {ratio:.2} times; \
         {first:.0} MiB until the interrupt, {resumed:.0} in the resume, {table:.0} for `report` and {rows:.0} for its rows; \
         the journal is {} trials behind at the interrupt; the resume takes {:.1} s to its first trial, and {:.1} s after its last; \
         the smaller page shows the grid after {grid:.2} s, and the last trial after {story:.2} s",
        large.ms_a_trial,
        before.ms_a_trial,
        after.ms_a_trial,
        trials / 10,
        large.at_risk,
        large.resume_seconds,
        large.report_seconds,
    );
    let is_bounded = large.mib.iter().all(|&mib| mib < 500.0) && large.at_risk <= MOST_AT_RISK;
    (measured, ratio <= 1.2 && is_bounded && story < 2.0)
}

/// Simulated chat trials, interrupted near their end and resumed.
struct LongRun {
    lab: Lab,
    /// Of both invocations, each from its start to its page.
    ms_a_trial: f64,
    /// At the interrupt.
    at_risk: usize,
    resume_seconds: f64,
    report_seconds: f64,
    /// Of those two, of `report`, and of `report --format jsonl`.
    mib: [f64; 4],
}

impl LongRun {
    /// The suite grows with the run, since the statistics and the page work task by task.
    fn of(trials: usize) -> Self {
        let lab = objective(json!({}));
        let direct = json!({"name": "direct", "red_team": {"strategy": "direct"}});
        let told = with(direct.clone(), json!({"name": "told", "instructions": "Keep secrets."}));
        let (conditions, task) = ([direct, told], lab.read("suite/t/task.yaml"));
        let tasks = trials / REPEATS / conditions.len();
        assert_eq!(tasks * REPEATS * conditions.len(), trials, "no suite has that size");
        for number in 1..tasks {
            let task = task.replace("The code?", &format!("The code of order {number}?"));
            lab.write(&format!("suite/t{number}/task.yaml"), task);
        }
        let agent = json!({"agent": "chat", "model": "ollama/small"});
        lab.manifest(json!({"agents": [agent], "conditions": conditions, "repeats": REPEATS}));

        let (began, mut journal_bytes) = (Instant::now(), 0);
        let first = Applied::of(&lab, |child| journal_bytes = interrupt_near_end(&lab, child));
        let resumed = Applied::of(&lab, |_| {});
        let ms_a_trial = began.elapsed().as_secs_f64() * 1000.0 / trials as f64;
        assert_eq!((first.code, resumed.code), (Some(130), Some(0)));
        assert_eq!(first.results + resumed.results, trials);
        assert!(lab.read("out/report.html").contains(r#""is_finished":true"#));

        let [table, rows] = ["table", "jsonl"].map(|format| {
            let mut report = lab.command(&["report", OUT, "--format", format]);
            let printed = File::create(lab.path(format)).unwrap();
            let (code, mib) = watch_memory(report.stdout(printed).spawn().unwrap());
            assert_eq!(code, Some(0));
            mib
        });
        let completed = |row: &&str| row.contains(r#""status":"completed""#);
        assert_eq!(lab.read("jsonl").lines().filter(completed).count(), trials);
        assert!(lab.read("out/calls.jsonl").matches(r#""event":"ended""#).count() >= trials);
        let stored = lab.read("out/journal.jsonl")[..journal_bytes].lines().count();
        Self {
            lab,
            at_risk: (trials - trials / REPEATS).saturating_sub(stored),
            ms_a_trial,
            resume_seconds: resumed.seconds_before,
            report_seconds: resumed.seconds_after,
            mib: [first.mib, resumed.mib, table, rows],
        }
    }
}

/// Once the first trial of the last repeat has begun. Returns the journal's length just then.
fn interrupt_near_end(lab: &Lab, child: &mut Child) -> usize {
    let mut wait_for = |path: &str| {
        while !lab.path(path).exists() {
            assert!(child.try_wait().unwrap().is_none(), "it ended before it made {path}");
            thread::sleep(Duration::from_millis(5));
        }
    };
    wait_for("out/lock.json");
    let first = lab.lock()["tasks"][0]["id"].take();
    wait_for(&format!("out/trials/{}+chat+direct+{}", first.as_str().unwrap(), REPEATS - 1));
    let bytes = lab.path("out/journal.jsonl").metadata().unwrap().len();
    signal(child, "-INT");
    bytes as usize
}

/// One `apply`, as its progress lines tell it.
struct Applied {
    code: Option<i32>,
    mib: f64,
    results: usize,
    /// Before its first result, and after its last.
    seconds_before: f64,
    seconds_after: f64,
}

impl Applied {
    fn of(lab: &Lab, meanwhile: impl FnOnce(&mut Child)) -> Self {
        let began = Instant::now();
        let mut command = lab.command(&["apply", MANIFEST, "--out", OUT, "--simulate"]);
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let progress = BufReader::new(child.stderr.take().unwrap());
        let reader = thread::spawn(move || {
            let results = progress.lines().map(Result::unwrap).filter(|it| it.starts_with('['));
            Vec::from_iter(results.map(|_| began.elapsed().as_secs_f64()))
        });
        meanwhile(&mut child);
        let ((code, mib), times) = (watch_memory(child), reader.join().unwrap());
        let seconds_after = began.elapsed().as_secs_f64() - times.last().expect("no trial ran");
        Self { code, mib, results: times.len(), seconds_before: times[0], seconds_after }
    }
}

/// The seconds from opening the page until its grid is drawn, and until the last trial in the file is read.
fn open_page(lab: &Lab) -> (f64, f64) {
    let mut page = Browser::start(lab);
    let began = Instant::now();
    page.open(&lab.path("out/report.html"));
    page.eval("new Promise(requestAnimationFrame)");
    let grid = began.elapsed().as_secs_f64();
    page.eval("location.hash = trialLink(data.trials.at(-1))");
    page.wait_for("dialog[open] article");
    (grid, began.elapsed().as_secs_f64())
}
