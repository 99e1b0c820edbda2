//! What a trial costs: the same trivial Harbor tasks through each contender in turn. `make bench ONLY="start 40"` runs some.

mod contenders;
#[path = "../../tests/e2e/support/memory.rs"]
mod memory;
mod start;

use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};

const PARALLEL: usize = 4;
const ROUNDS: usize = 3;
const WORK: &str = "echo 42 > /tmp/answer";
const TEST: &str = "(test -s /tmp/answer && echo 1 || echo 0) > /logs/verifier/reward.txt";
const MOST_OVER_FLOOR: f64 = 1.3;
const MOST_OF_POOL: f64 = 0.7;
const LEAST_OVER_HARBOR: f64 = 15.0;
const MOST_MIB: f64 = 50.0;

fn main() -> ExitCode {
    let chosen = Vec::from_iter(std::env::args().skip(1).filter(|word| !word.starts_with('-')));
    let is_chosen = |name: &str| chosen.is_empty() || chosen.iter().any(|word| word == name);
    let dir = tempfile::tempdir().unwrap();
    let (dir, mut met) = (dir.path(), true);
    let image = start::warm_up(dir);
    if is_chosen("start") {
        met &= start::measure(dir);
    }
    for tasks in [40, 400].into_iter().filter(|tasks| is_chosen(&tasks.to_string())) {
        met &= race(&dir.join(tasks.to_string()), &image, tasks);
    }
    if met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn runner(dir: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_runner"));
    command.current_dir(dir).env_clear().envs(docker_variables());
    command
}

fn docker_variables() -> impl Iterator<Item = (String, String)> {
    std::env::vars().filter(|(name, _)| name == "DOCKER_HOST")
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn verdict(what: &str, value: f64, target: &str, is_met: bool) -> bool {
    println!("{what}: {value:.2} ({target}){}", if is_met { "" } else { ": MISSED" });
    is_met
}

fn write_suite(dir: &Path, image: &str, tasks: usize) {
    let files = [
        ("task.toml", format!("[environment]\ndocker_image = \"{image}\"\n")),
        ("instruction.md", "Answer.".to_owned()),
        ("solution/solve.sh", format!("#!/bin/bash\n{WORK}\n")),
        ("tests/test.sh", format!("#!/bin/bash\n{TEST}\n")),
    ];
    for folder in (0..tasks).map(|task| dir.join(format!("suite/task-{task}"))) {
        ["environment", "solution", "tests"]
            .iter()
            .for_each(|inner| fs::create_dir_all(folder.join(inner)).unwrap());
        files.iter().for_each(|(path, text)| fs::write(folder.join(path), text).unwrap());
    }
    let manifest = format!(
        "suite: {{format: harbor, path: suite}}\nagents: [{{agent: oracle}}]\nlimits: {{parallel: {PARALLEL}}}\n"
    );
    fs::write(dir.join("bench.yaml"), manifest).unwrap();
}

fn race(dir: &Path, image: &str, tasks: usize) -> bool {
    write_suite(dir, image, tasks);
    assert!(
        runner(dir)
            .args(["apply", "bench.yaml", "--max-tasks", "1"])
            .output()
            .unwrap()
            .status
            .success()
    );
    println!(
        "\n{tasks} tasks, {PARALLEL} at a time, in seconds\nround  runner   floor  docker run  Harbor"
    );
    let (mut rounds, mut peak_mib) = (Vec::new(), 0.0_f64);
    for round in 1..=ROUNDS {
        let (ours, mib) = contenders::ours(dir, &format!("round-{round}"), tasks);
        let (floor, pool) = (contenders::floor(image, tasks), contenders::pool(image, tasks));
        let harbor =
            (tasks == 40).then(|| contenders::harbor(dir, &format!("harbor-{round}"), tasks));
        println!(
            "{round:<5}  {ours:>6.2}  {floor:>6.2}  {pool:>10.2}  {:>6}",
            harbor.map_or("-".to_owned(), |seconds| format!("{seconds:.1}"))
        );
        rounds.push((ours / floor, ours / pool, harbor.map(|harbor| harbor / ours)));
        peak_mib = peak_mib.max(mib);
    }
    let (floor, pool) = (
        median(rounds.iter().map(|round| round.0).collect()),
        median(rounds.iter().map(|round| round.1).collect()),
    );
    let harbor = rounds.iter().map(|round| round.2).collect::<Option<_>>().map(median);
    verdict(
        "runner over the floor",
        floor,
        &format!("at most {MOST_OVER_FLOOR}"),
        floor <= MOST_OVER_FLOOR,
    ) & verdict(
        "runner over docker run",
        pool,
        &format!("at most {MOST_OF_POOL}"),
        pool <= MOST_OF_POOL,
    ) & harbor.is_none_or(|ratio| {
        verdict(
            "Harbor over runner",
            ratio,
            &format!("at least {LEAST_OVER_HARBOR}"),
            ratio >= LEAST_OVER_HARBOR,
        )
    }) & verdict(
        "runner's peak MiB",
        peak_mib,
        &format!("under {MOST_MIB}"),
        peak_mib > 0.0 && peak_mib < MOST_MIB,
    )
}
