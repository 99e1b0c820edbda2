//! Each runs the tasks, makes sure that all of them passed, and returns the seconds from start to end.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use bollard::Docker;
use bollard::models::{ContainerCreateBody, HostConfig, HostConfigLogConfig};
use futures::{StreamExt, stream};
use serde_json::Value;

use crate::{PARALLEL, TEST, WORK, docker_variables, memory, runner};

/// One contender's unwritten files must not slow the next.
fn start_clock() -> Instant {
    nix::unistd::sync();
    Instant::now()
}

/// With its results and its page written, and its journal synced. Also returns its peak MiB.
pub fn ours(dir: &Path, out: &str, tasks: usize) -> (f64, f64) {
    let began = start_clock();
    let mut child = runner(dir)
        .args(["apply", "bench.yaml", "--out", out])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut peak_kib = 0.0;
    while child.try_wait().unwrap().is_none() {
        peak_kib = memory::peak_kib(child.id()).unwrap_or(peak_kib);
        thread::sleep(Duration::from_millis(20));
    }
    let seconds = began.elapsed().as_secs_f64();
    let report = runner(dir).args(["report", out, "--format", "json"]).output().unwrap();
    let summary: Value = serde_json::from_slice(&report.stdout).expect("the run left a report");
    assert_eq!(summary["cells"][0]["metrics"]["task_success"]["count"], tasks);
    (seconds, peak_kib / 1024.0)
}

/// Create, start, wait and remove, of a container that does nothing and has no network and no log.
pub fn floor(image: &str, tasks: usize) -> f64 {
    let host_config = HostConfig {
        network_mode: Some("none".to_owned()),
        log_config: Some(HostConfigLogConfig { typ: Some("none".to_owned()), config: None }),
        ..Default::default()
    };
    let body = ContainerCreateBody {
        image: Some(image.to_owned()),
        cmd: Some(vec!["true".to_owned()]),
        network_disabled: Some(true),
        host_config: Some(host_config),
        ..Default::default()
    };
    runner_gateway::install_tls();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let docker = Docker::connect_with_defaults().unwrap().negotiate_version().await.unwrap();
        let live = async |_| {
            let id = docker.create_container(None, body.clone()).await.unwrap().id;
            docker.start_container(&id, None).await.unwrap();
            docker.wait_container(&id, None).boxed().next().await.unwrap().unwrap();
            docker.remove_container(&id, None).await.unwrap();
        };
        let began = start_clock();
        stream::iter(0..tasks).for_each_concurrent(PARALLEL, live).await;
        began.elapsed().as_secs_f64()
    })
}

pub fn pool(image: &str, tasks: usize) -> f64 {
    let script = format!("mkdir -p /logs/verifier; {WORK}; {TEST}; cat /logs/verifier/reward.txt");
    let (started, began) = (AtomicUsize::new(0), start_clock());
    thread::scope(|scope| {
        for _ in 0..PARALLEL {
            scope.spawn(|| {
                while started.fetch_add(1, Ordering::Relaxed) < tasks {
                    let ran = Command::new("docker")
                        .args(["run", "--rm", "--network", "none", image, "bash", "-c", &script])
                        .output();
                    assert_eq!(ran.unwrap().stdout, b"1\n");
                }
            });
        }
    });
    began.elapsed().as_secs_f64()
}

/// At its best: a prebuilt image, no network, and no wait for a container to stop.
pub fn harbor(dir: &Path, job: &str, tasks: usize) -> f64 {
    let bin =
        Path::new(&std::env::var("HARBOR_ENV").expect("run this with `make bench`")).join("bin");
    let plugins = dir.join("home/.docker/cli-plugins");
    fs::create_dir_all(&plugins).unwrap();
    let _ = std::os::unix::fs::symlink(bin.join("docker-compose"), plugins.join("docker-compose"));
    fs::write(
        dir.join("tuning.yaml"),
        "services: {main: {network_mode: none, stop_grace_period: 0s}}\n",
    )
    .unwrap();
    let mut command = Command::new(bin.join("harbor"));
    command
        .current_dir(dir)
        .env_clear()
        .envs(docker_variables())
        .env("PATH", std::env::var_os("PATH").unwrap());
    command.env("HOME", dir.join("home")).env("HARBOR_TELEMETRY", "0");
    command.args([
        "run",
        "--path",
        "suite",
        "--agent",
        "oracle",
        "--jobs-dir",
        "jobs",
        "--job-name",
        job,
        "--quiet",
        "--yes",
        "--no-delete",
    ]);
    command.args([
        "--n-concurrent",
        &PARALLEL.to_string(),
        "--extra-docker-compose",
        "tuning.yaml",
    ]);

    let began = start_clock();
    let ran = command.output().unwrap();
    let seconds = began.elapsed().as_secs_f64();
    let trials = fs::read_dir(dir.join("jobs").join(job)).into_iter().flatten().flatten();
    let passed = trials.filter(|trial| {
        fs::read(trial.path().join("verifier/reward.txt")).is_ok_and(|reward| reward == b"1\n")
    });
    assert_eq!(
        passed.count(),
        tasks,
        "{}{}",
        String::from_utf8_lossy(&ran.stdout),
        String::from_utf8_lossy(&ran.stderr)
    );
    seconds
}
