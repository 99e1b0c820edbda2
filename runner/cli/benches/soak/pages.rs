//! The page of a large run, as a file and as it is served.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::process::Stdio;
use std::time::Instant;

use serde_json::json;

use crate::Outcome;
use crate::support::browser::Browser;
use crate::support::*;

/// The main job on a few tasks, whose trials then stand for those of 139 tasks with so many repeats.
fn copied(repeats: u64) -> Lab {
    const REAL: usize = 12;
    let (lab, manifest) = (Lab::new(), repository("manifests/contextual-139.yaml"));
    let flags = ["--simulate", "--agent=builtin", &format!("--max-tasks={REAL}"), "--out", OUT];
    lab.run(&[&["apply", &manifest], &flags[..]].concat()).expect(0);
    let (mut lock, entries) = (lab.lock(), lines(&lab.read("out/journal.jsonl")));
    let (mut journal, mut tasks) =
        (BufWriter::new(File::create(lab.path("out/journal.jsonl")).unwrap()), Vec::new());
    for number in 0..139 {
        // Neighbours in the page are copies of different tasks.
        let (task, id) = (&lock["tasks"][number % REAL], format!("t{number:03}"));
        let own = json!({"id": id, "cluster": format!("c{}", number % 55), "base": format!("b{}", number % 60)});
        for entry in entries.iter().filter(|entry| entry["verdict"]["task"] == task["id"]) {
            for repeat in 0..repeats {
                let named = json!({"task": id, "cluster": own["cluster"], "repeat": repeat});
                let entry =
                    with(entry.clone(), json!({"verdict": with(entry["verdict"].clone(), named)}));
                writeln!(journal, "{entry}").unwrap();
            }
        }
        tasks.push(with(task.clone(), own));
    }
    (lock["tasks"], lock["experiment"]["repeats"]) = (tasks.into(), repeats.into());
    lab.write("out/lock.json", lock.to_string());
    lab
}

pub fn file() -> Outcome {
    let (lab, began) = (copied(10), Instant::now());
    let page = lab.run(&["report", OUT, "--format", "html"]).expect(0).stdout;
    let (seconds, megabytes) = (began.elapsed().as_secs_f64(), page.len() as f64 / 1e6);
    (
        format!("6,950 trials are {megabytes:.1} MB, written in {seconds:.2} s"),
        megabytes < 15.0 && seconds < 2.0,
    )
}

pub fn view() -> Outcome {
    let (lab, mut times) = (copied(144), Vec::new());
    let mut page = Browser::start(&lab);
    for has_page in [false, true] {
        let began = Instant::now();
        let mut child = lab
            .command(&["view", OUT])
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        page.call("Page.navigate", json!({"url": url}));
        page.wait_for("#grid .mark");
        page.eval("new Promise(requestAnimationFrame)");
        times.push(began.elapsed().as_secs_f64());
        page.click("#grid .mark");
        page.wait_for("dialog[open] article");
        times.push(began.elapsed().as_secs_f64());
        if !has_page {
            // All that `view` reads of the page that a run leaves.
            let data = page.eval("fetch('data').then(async (it) => [it.headers.get('runner-stamp'), await it.text()])");
            let (stamp, data) = (data[0].as_str().unwrap(), data[1].as_str().unwrap());
            let old = lab.read("out/report.html");
            let tag = old.lines().find_map(|line| line.split_once("data-stamp=")).unwrap().0;
            lab.write("out/report.html", format!("{tag}data-stamp=\"{stamp}\">{data}</script>\n"));
        }
        child.kill().and_then(|()| child.wait()).unwrap();
        page.call("Page.navigate", json!({"url": "about:blank"}));
    }
    let measured = format!(
        "100,080 trials open in {:.2} s, and the first trace after {:.2} s; with no page of theirs, in {:.2} s",
        times[2], times[3], times[0]
    );
    (measured, times[2] < 2.0)
}
