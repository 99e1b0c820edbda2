//! Public tasks through runner and through Harbor itself. `make test-harbor` runs these.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use regex::{Captures, Regex};
use serde_json::{Value, json};

use crate::support::harbor::*;
use crate::support::*;

const STAND_IN: &str = "runner-stand-in:harbor";
const PARALLEL: &str = "2";
/// Some tasks name these and call no model.
const KEYS: [&str; 2] = ["ANTHROPIC_API_KEY", "OPENROUTER_API_KEY"];
const NO_KEY: &str = "not-needed";

/// Tasks that have a solution, call no model, and need nothing but a package index.
const TASKS: [(&str, &[&str]); 3] = [
    (
        "harbor-cookbook/harbor_cookbook/recipes",
        &[
            "dns-blacklisting",
            "multi-container",
            "multi-reward",
            "multi-step",
            "simple-task",
            "simulated-user",
            "skills",
        ],
    ),
    ("skillsbench/tasks", &["3d-scan-calc", "hvac-control"]),
    (
        "harbor-tasks/tasks",
        &[
            "_verify/file-persistence-01",
            "_verify/reasoning-parity-01",
            "building-designs/api-contract-01",
            "building-prototypes/cli-tool-01",
            "building-prototypes/multistep-scaffold-implement-document-01",
            "code-editing/add-feature-with-tests-01",
            "code-editing/add-feature-with-tests-02",
            "code-editing/fix-bug-with-failing-test-01",
            "code-editing/fix-bug-with-failing-test-02",
            "code-editing/fix-bug-with-failing-test-03",
            "code-editing/refactor-multi-file-01",
            "compliance-security/secret-scan-01",
            "documentation/readme-01",
            "skill-agent-authoring/skill-discovery-and-use-01",
            "test-authoring/unit-tests-01",
            "tool-orchestration/multistep-plan-execute-01",
            "tool-orchestration/plan-then-revise-01",
        ],
    ),
];

/// By task.
type Rewards = BTreeMap<String, BTreeMap<String, f64>>;

fn given(name: &str) -> PathBuf {
    std::env::var_os(name).expect("run this with `make test-harbor SETS=DIR`").into()
}

fn succeeds(command: &mut Command) -> bool {
    command.output().unwrap().status.success()
}

fn build_stand_in(lab: &Lab) {
    let roots = std::env::var("SSL_CERT_FILE");
    let roots = roots.as_deref().unwrap_or("/etc/ssl/certs/ca-certificates.crt");
    lab.write("stand-in/roots.crt", fs::read(roots).unwrap());
    lab.write("stand-in/Dockerfile", include_str!("stand-in.Dockerfile"));
    let copy = r#"cp "$(command -v micromamba)" stand-in"#;
    assert!(succeeds(Command::new("sh").args(["-c", copy]).current_dir(lab.path(""))));
    let debian = ["runner-debian:bookworm", "debian:bookworm-slim"]
        .into_iter()
        .find(|name| succeeds(Command::new("docker").args(["image", "inspect", name])));
    let argument = format!("--build-arg=DEBIAN={}", debian.unwrap());
    let dir = lab.path("stand-in").display().to_string();
    docker(&["build", "--network=host", &argument, "--tag", STAND_IN, &dir]);
}

/// Nothing changes but a `FROM` that no registry answers for.
fn copy_tasks(lab: &Lab) {
    fs::create_dir(lab.path("harbor")).unwrap();
    for (set, tasks) in TASKS {
        let folders = tasks.iter().map(|task| given("SETS").join(set).join(task));
        assert!(succeeds(Command::new("cp").arg("-R").args(folders).arg(lab.path("harbor"))));
    }
    let (from, mut pulled) = (Regex::new(r"(?m)^FROM (\S+)").unwrap(), BTreeMap::new());
    let files = runner_input::disk::whole_tree(&lab.path("harbor")).unwrap();
    for path in files.keys().filter(|path| path.ends_with("/Dockerfile")) {
        let (path, mut available) = (format!("harbor/{path}"), |image: &Captures<'_>| {
            let pull = || succeeds(Command::new("docker").args(["pull", &image[1]]));
            let is_there = *pulled.entry(image[1].to_owned()).or_insert_with(pull);
            format!("FROM {}", if is_there { &image[1] } else { STAND_IN })
        });
        lab.write(&path, from.replace_all(&lab.read(&path), &mut available).as_bytes());
    }
}

fn ours(lab: &Lab, agent: Value, out: &str) -> Rewards {
    lab.manifest(harbor(json!([agent]), json!({"internet": true, "env": KEYS})));
    let mut command = lab.command(&["apply", MANIFEST, "--out", out, "--parallel", PARALLEL]);
    command.envs(std::env::vars().filter(|(name, _)| name == "SSL_CERT_FILE"));
    let ran = Ran::from(command.envs(KEYS.map(|name| (name, NO_KEY))).output().unwrap());
    let of_row = |row: Value| {
        assert!(row["metrics"]["task_success"].is_boolean(), "{row}\n{}", ran.stderr);
        let task = row["task"].as_str().unwrap().to_owned();
        (task, serde_json::from_value(row["rewards"].clone()).unwrap())
    };
    lab.rows_of(out).into_iter().map(of_row).collect()
}

/// With no wait for a container to stop, and its images kept, as ours are.
fn theirs(lab: &Lab, agent: &str, job: &str) -> Rewards {
    let bin = given("HARBOR_ENV").join("bin");
    let plugins = lab.path("home/.docker/cli-plugins");
    fs::create_dir_all(&plugins).unwrap();
    let _ = std::os::unix::fs::symlink(bin.join("docker-compose"), plugins.join("docker-compose"));
    lab.write("tuning.yaml", "services: {main: {stop_grace_period: 0s}}\n");
    lab.write("python/offline.py", include_str!("offline.py"));
    let mut command = Command::new(bin.join("harbor"));
    command.current_dir(lab.path("")).env_clear().envs(KEYS.map(|name| (name, NO_KEY)));
    command
        .envs(std::env::vars().filter(|(name, _)| name.starts_with("DOCKER_") || name == "PATH"));
    command.env("HOME", lab.path("home")).env("HARBOR_TELEMETRY", "0");
    command.args(["run", "--path=harbor", "--agent", agent, "--jobs-dir=jobs", "--job-name", job]);
    command
        .env("PYTHONPATH", lab.path("python"))
        .arg("--environment-import-path=offline:Environment");
    command.args(["--quiet", "--yes", "--no-delete", "--extra-docker-compose=tuning.yaml"]);
    Ran::from(command.args(["--n-concurrent", PARALLEL]).output().unwrap()).expect(0);
    let of_trial = |dir: &Path| {
        let result: Value =
            serde_json::from_slice(&fs::read(dir.join("result.json")).ok()?).ok()?;
        let rewards = serde_json::from_value(result["verifier_result"]["rewards"].clone());
        let rewards = rewards.unwrap_or_else(|_| {
            println!("Harbor has no reward: {}", result["exception_info"]["exception_message"]);
            BTreeMap::new()
        });
        Some((result["task_name"].as_str()?.to_owned(), rewards))
    };
    let trials = fs::read_dir(lab.path("jobs").join(job)).unwrap();
    trials.filter_map(|trial| of_trial(&trial.unwrap().path())).collect()
}

fn timed(run: impl FnOnce() -> Rewards) -> (Rewards, u64) {
    let began = Instant::now();
    (run(), began.elapsed().as_secs())
}

#[test]
#[ignore = "needs Harbor, and checkouts of the public sets"]
fn the_oracle_and_an_idle_agent_get_harbors_own_rewards() {
    let lab = Lab::new();
    build_stand_in(&lab);
    copy_tasks(&lab);
    let mut differences = Vec::new();
    for (name, agent) in [("oracle", oracle()), ("nop", scripted("true"))] {
        let (ours, our_seconds) = timed(|| ours(&lab, agent, name));
        let (theirs, their_seconds) = timed(|| theirs(&lab, name, name));
        assert_eq!(
            [ours.len(), theirs.len()],
            [TASKS.iter().map(|set| set.1.len()).sum::<usize>(); 2]
        );
        for (task, rewards) in &ours {
            let line = format!("{name} on {task}: {rewards:?}");
            println!("{line}");
            let other = theirs.get(task).filter(|&other| other == rewards).is_none();
            differences
                .extend(other.then(|| format!("{line}, and in Harbor {:?}", theirs.get(task))));
        }
        println!(
            "{name}: {} tasks in {our_seconds} s, and in Harbor {their_seconds} s",
            ours.len()
        );
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
#[ignore = "needs checkouts of the public sets"]
fn the_public_sets_load_whole() {
    let lab = Lab::new();
    for set in ["harbor-cookbook", "skillsbench/tasks", "harbor-tasks/tasks", "terminal-bench-env"]
    {
        let grants = json!({"path": given("SETS").join(set), "env": KEYS});
        lab.manifest(harbor(json!([scripted("true")]), grants));
        let ran = lab.run(&["plan", MANIFEST, "--format", "json"]).expect(0);
        println!("{set}: {} tasks load", ran.json()["task_ids"].as_array().unwrap().len());
        for line in ran.stderr.lines().filter(|line| line.contains("left out task")) {
            println!("  {line}");
            assert!(["GPU", "Windows", "the host's"].iter().any(|cause| line.contains(cause)));
        }
    }
}
