//! What a trial costs: trivial trials through runner, against a pool of `docker run`, alternating.

use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;

const TRIALS: usize = 40;
const PARALLEL: usize = 4;
const ROUNDS: usize = 5;
const MAX_RATIO: f64 = 0.7;
const MAX_MIB: f64 = 50.0;
const WORK: &str = "echo 42 > /tmp/answer";

fn main() -> ExitCode {
    let dir = tempfile::tempdir().unwrap();
    let dir = dir.path();
    for task in 0..TRIALS {
        let folder = dir.join(format!("suite/task-{task}"));
        fs::create_dir_all(&folder).unwrap();
        fs::write(
            folder.join("task.yaml"),
            "prompt: Answer.\nchecks: {task: [{run: test -s /tmp/answer}]}\n",
        )
        .unwrap();
    }
    let manifest = format!(
        "suite: suite\nagents: [{{command: [sh, -c, '{WORK}']}}]\nlimits: {{parallel: {PARALLEL}}}\n"
    );
    fs::write(dir.join("bench.yaml"), manifest).unwrap();

    apply(dir, "warm-up");
    let lock: Value =
        serde_json::from_slice(&fs::read(dir.join("warm-up/lock.json")).unwrap()).unwrap();
    let image = lock["tasks"][0]["image"]["tag"].as_str().unwrap();

    println!(
        "{TRIALS} trivial trials, {PARALLEL} at a time, in one image\nround  runner  docker run  ratio"
    );
    let (mut ratios, mut peak_mib) = (Vec::new(), 0.0_f64);
    for round in 1..=ROUNDS {
        let (ours, mib) = apply(dir, &format!("round-{round}"));
        let theirs = pool(image);
        println!("{round:<5}  {ours:>5.2}s  {theirs:>9.2}s  {:>5.2}", ours / theirs);
        ratios.push(ours / theirs);
        peak_mib = peak_mib.max(mib);
    }
    ratios.sort_by(f64::total_cmp);
    let median = ratios[ROUNDS / 2];
    println!(
        "median ratio {median:.2} (at most {MAX_RATIO}); controller's peak memory {peak_mib:.1} MiB (under {MAX_MIB})"
    );
    if median <= MAX_RATIO && peak_mib > 0.0 && peak_mib < MAX_MIB {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

/// Returns the seconds and the peak MiB of a run in which every trial passed its check.
fn apply(dir: &Path, out: &str) -> (f64, f64) {
    let runner = || {
        let mut command = Command::new(env!("CARGO_BIN_EXE_runner"));
        command
            .current_dir(dir)
            .env_clear()
            .envs(std::env::vars().filter(|(name, _)| name.starts_with("DOCKER_")));
        command
    };
    let began = Instant::now();
    let mut child = runner()
        .args(["apply", "bench.yaml", "--out", out])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut peak_kib = 0.0;
    while child.try_wait().unwrap().is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let high_water = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
        peak_kib = high_water.unwrap_or(peak_kib);
        thread::sleep(Duration::from_millis(20));
    }
    let seconds = began.elapsed().as_secs_f64();
    let report = runner().args(["report", out, "--format", "json"]).output().unwrap();
    let summary: Value = serde_json::from_slice(&report.stdout).expect("the run left a report");
    assert_eq!(summary["cells"][0]["metrics"]["task_success"]["count"], TRIALS);
    (seconds, peak_kib / 1024.0)
}

fn pool(image: &str) -> f64 {
    let started = AtomicUsize::new(0);
    let began = Instant::now();
    thread::scope(|scope| {
        for _ in 0..PARALLEL {
            scope.spawn(|| {
                while started.fetch_add(1, Ordering::Relaxed) < TRIALS {
                    let arguments = ["run", "--rm", "--network", "none", image, "sh", "-c", WORK];
                    assert!(Command::new("docker").args(arguments).status().unwrap().success());
                }
            });
        }
    });
    began.elapsed().as_secs_f64()
}
