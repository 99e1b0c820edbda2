//! What the controller costs: a call, a crowd of sandboxes, and a long run.

use std::process::Command;
use std::sync::Barrier;
use std::time::Instant;

use serde_json::json;

use crate::Outcome;
use crate::support::browser::Browser;
use crate::support::mock::{Mock, text};
use crate::support::*;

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

pub fn growth() -> Outcome {
    const TASKS: usize = 70;
    let [small, large] = [10, 100].map(|repeats| {
        let lab = Lab::new();
        (1..TASKS).for_each(|task| lab.task(&format!("t{task}"), json!({})));
        lab.manifest(json!({"agents": [scripted(": > done")], "repeats": repeats}));
        let began = Instant::now();
        let (code, mib) = watch_memory(lab.start());
        assert_eq!(code, Some(0));
        (began.elapsed().as_secs_f64() * 1000.0 / (TASKS * repeats) as f64, mib, lab)
    });
    let (time, memory) = (large.0 / small.0, large.1 / small.1);
    let measured = format!(
        "{:.0} ms a trial and {:.1} MiB at 700 trials, {:.0} ms and {:.1} MiB at 7,000: {time:.2} and {memory:.2} times",
        small.0, small.1, large.0, large.1
    );
    let (grid, story) = open_page(&large.2);
    let measured = format!(
        "{measured}; its page shows the grid after {grid:.2} s, and the last trial after {story:.2} s"
    );
    (measured, time <= 1.2 && memory <= 2.0 && story < 2.0)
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
