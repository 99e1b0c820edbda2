//! How long a user waits before anything happens, on the five-condition manifest.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::{median, runner, verdict};

const MANIFEST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../manifests/contextual-139.yaml");
const TRIES: usize = 7;

fn apply(dir: &Path, out: &str) -> Command {
    let mut command = runner(dir);
    command
        .args(["apply", MANIFEST, "--simulate", "--out", out])
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    command
}

/// Builds every image, and returns the base one.
pub fn warm_up(dir: &Path) -> String {
    assert!(apply(dir, "warm-up").args(["--pilot", "1"]).status().unwrap().success());
    let lock: Value =
        serde_json::from_slice(&fs::read(dir.join("warm-up/lock.json")).unwrap()).unwrap();
    lock["tasks"][0]["base_image"]["tag"].as_str().unwrap().to_owned()
}

pub fn measure(dir: &Path) -> bool {
    let plan = |_| {
        let began = Instant::now();
        assert!(runner(dir).args(["plan", MANIFEST]).output().unwrap().status.success());
        began.elapsed().as_secs_f64() * 1000.0
    };
    let start = |index| {
        let (out, began) = (format!("start-{index}"), Instant::now());
        let mut child = apply(dir, &out).spawn().unwrap();
        while !dir.join(&out).join("trials").exists() {
            assert!(child.try_wait().unwrap().is_none());
            std::thread::sleep(Duration::from_millis(2));
        }
        let seconds = began.elapsed().as_secs_f64();
        Command::new("kill")
            .arg(child.id().to_string())
            .status()
            .and_then(|_| child.wait())
            .unwrap();
        seconds
    };
    let (plan, start) =
        (median((0..TRIES).map(plan).collect()), median((0..TRIES).map(start).collect()));
    verdict("milliseconds to plan", plan, "under 100", plan < 100.0)
        & verdict("seconds to the first trial", start, "under 1", start < 1.0)
}
