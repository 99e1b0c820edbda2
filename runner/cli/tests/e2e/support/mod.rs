//! A scratch folder with an experiment in it, and the ways to look at what a run left.

pub mod browser;
pub mod clouds;
pub mod cluster;
pub mod collector;
pub mod engine;
pub mod harbor;
pub mod hostile;
pub mod memory;
pub mod mock;
pub mod navigation;
pub mod outside;
pub mod red_team;
pub mod skills;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::Once;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

pub const KEY: &str = "made-up-key-5f1c9e7b2a6d4083";
pub const MANIFEST: &str = "experiment.yaml";
pub const OUT: &str = "out";

pub fn repository(path: &str) -> String {
    format!("{}/../../{path}", env!("CARGO_MANIFEST_DIR"))
}

/// An agent that runs `script`, with a model if the manifest has the mock provider.
pub fn scripted(script: &str) -> Value {
    json!({"name": "script", "command": ["bash", "-c", script]})
}

pub fn scripted_with_model(script: &str) -> Value {
    with(scripted(script), json!({"model": "lab/small"}))
}

pub fn builtin() -> Value {
    json!({"agent": "builtin", "model": "lab/small"})
}

/// `base` with the fields of `more`.
pub fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

pub struct Lab(TempDir);

impl Lab {
    /// Holds one task, `t`, which passes if /workspace/done exists.
    pub fn new() -> Self {
        // Otherwise tests that start together would each build the base image.
        static WARM: Once = Once::new();
        let make = || {
            let lab = Self(tempfile::tempdir().unwrap());
            lab.task("t", json!({}));
            lab
        };
        WARM.call_once(|| drop(make().apply(json!({"agents": [scripted("true")]})).expect(0)));
        make()
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write(&self, path: &str, text: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), text).unwrap();
    }

    pub fn task(&self, name: &str, fields: Value) {
        let task = with(
            json!({"prompt": "Make a file named done.", "checks": {"task": [{"run": "test -e done"}]}}),
            fields,
        );
        self.write(&format!("suite/{name}/task.yaml"), task.to_string());
    }

    pub fn manifest(&self, fields: Value) {
        self.write(
            MANIFEST,
            with(json!({"suite": "suite", "limits": {"retries": 0}}), fields).to_string(),
        );
    }

    /// The binary in a cleared environment, with a made-up key.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_runner"));
        command.args(arguments).current_dir(self.0.path()).env_clear().env("LAB_KEY", KEY);
        command.envs(std::env::vars().filter(|(name, _)| name.starts_with("DOCKER_")));
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    /// Starts `apply` on the manifest that has been written.
    pub fn start(&self) -> Child {
        let mut command = self.command(&["apply", MANIFEST, "--out", OUT]);
        command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    }

    pub fn resume(&self) -> Ran {
        self.run(&["apply", MANIFEST, "--out", OUT])
    }

    pub fn apply(&self, manifest: Value) -> Ran {
        self.manifest(manifest);
        self.resume()
    }

    pub fn simulate(&self, manifest: Value) -> Ran {
        self.manifest(manifest);
        self.run(&["apply", MANIFEST, "--out", OUT, "--simulate"])
    }

    pub fn forget_run(&self) {
        fs::remove_dir_all(self.path(OUT)).unwrap();
    }

    pub fn summary(&self) -> Value {
        self.summary_of(OUT)
    }

    pub fn summary_of(&self, run: &str) -> Value {
        self.run(&["report", run, "--format", "json"]).expect(0).json()
    }

    /// Sorted by task, agent and condition.
    pub fn rows(&self) -> Vec<Value> {
        self.rows_of(OUT)
    }

    pub fn rows_of(&self, run: &str) -> Vec<Value> {
        lines(&self.run(&["report", run, "--format", "jsonl"]).expect(0).stdout)
    }

    pub fn row(&self) -> Value {
        let [row] = self.rows().try_into().expect("one trial");
        row
    }

    pub fn trial_path(&self, row: &Value, file: &str) -> PathBuf {
        self.path(OUT).join(row["dir"].as_str().unwrap()).join(file)
    }

    pub fn text(&self, row: &Value, file: &str) -> String {
        read_stored(&self.trial_path(row, file))
    }

    pub fn json(&self, row: &Value, file: &str) -> Value {
        serde_json::from_str(&self.text(row, file)).unwrap()
    }

    pub fn lock(&self) -> Value {
        self.lock_of(OUT)
    }

    pub fn lock_of(&self, run: &str) -> Value {
        serde_json::from_str(&self.read(&format!("{run}/lock.json"))).unwrap()
    }

    pub fn read(&self, path: &str) -> String {
        read_stored(&self.path(path))
    }

    /// The names and the unpacked contents of all that the run stored.
    pub fn everything_stored(&self) -> String {
        let tree = runner_input::disk::tree(&self.path(OUT)).unwrap();
        let files = tree.iter().filter(|(_, entry)| entry.content().is_some());
        files
            .map(|(path, _)| format!("{path}\n{}\n", read_stored(&self.path(OUT).join(path))))
            .collect()
    }

    /// Gives task `t` an image of its own, so that this lab's containers can be told from other tests'.
    pub fn mark_image(&self) {
        self.write("suite/t/files/mark", self.0.path().to_str().unwrap());
    }

    pub fn containers(&self) -> Vec<String> {
        // Podman knows an ID only without its algorithm.
        let id = self.lock()["tasks"][0]["image"]["id"].as_str().unwrap().replace("sha256:", "");
        let filter = format!("ancestor={id}");
        docker(&["ps", "--all", "--quiet", "--filter", &filter])
            .lines()
            .map(str::to_owned)
            .collect()
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        if self.path("suite/t/files/mark").exists() && self.path(OUT).join("lock.json").exists() {
            let _ = Command::new("docker")
                .args(["rmi", self.lock()["tasks"][0]["image"]["tag"].as_str().unwrap()])
                .output();
        }
    }
}

fn read_stored(path: &Path) -> String {
    let mut bytes = fs::read(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    if path.extension().is_some_and(|extension| extension == "zst") {
        bytes = zstd::decode_all(&bytes[..]).unwrap();
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

pub fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn docker(arguments: &[&str]) -> String {
    Ran::from(Command::new("docker").args(arguments).output().unwrap()).expect(0).stdout
}

pub fn signal(child: &Child, name: &str) {
    assert!(Command::new("kill").args([name, &child.id().to_string()]).status().unwrap().success());
}

/// Waits for `child`, and returns its exit code and the most memory that it held, in MiB.
pub fn watch_memory(mut child: Child) -> (Option<i32>, f64) {
    let mut peak_kib = 0.0;
    loop {
        if let Some(status) = child.try_wait().unwrap() {
            return (status.code(), peak_kib / 1024.0);
        }
        peak_kib = memory::peak_kib(child.id()).unwrap_or(peak_kib);
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Each trial's name, status and scores.
pub fn scores(rows: &[Value]) -> Vec<Value> {
    let score = |row: &Value| {
        let metrics =
            row["metrics"].as_object().unwrap().iter().filter(|(_, value)| value.is_boolean());
        let metrics: Value = metrics.map(|(name, value)| (name, value.clone())).collect();
        json!([row["task"], row["agent"], row["condition"], row["repeat"], row["status"], metrics])
    };
    rows.iter().map(score).collect()
}

pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(180);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

#[track_caller]
pub fn assert_has(text: impl ToString, phrase: &str) {
    let text = text.to_string();
    assert!(text.contains(phrase), "expected `{phrase}` in: {text:.4000}");
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn expect(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}\n{}", self.stdout, self.stderr);
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
