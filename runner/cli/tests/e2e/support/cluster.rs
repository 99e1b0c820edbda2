//! A namespace of the cluster that `make test-cluster` starts.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::{Lab, MANIFEST, Ran, wait_until, with};

/// Never the user's own kubeconfig.
pub fn cluster_file(name: &str) -> String {
    format!(
        "{}/{name}",
        std::env::var("CLUSTER").expect("these tests run under `make test-cluster`")
    )
}

fn s3_settings() -> BTreeMap<String, String> {
    let text = fs::read_to_string(cluster_file("s3.env")).unwrap();
    let pairs = text.lines().filter_map(|line| line.split_once('='));
    pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

/// Asks the S3 server for `path` in the bucket, with none of runner's code.
pub fn s3(path: &str, options: &[&str]) -> String {
    let settings = s3_settings();
    let login = format!("{}:{}", settings["AWS_ACCESS_KEY_ID"], settings["AWS_SECRET_ACCESS_KEY"]);
    let mut command = Command::new("curl");
    command.args(["-sSf", "--noproxy", "*", "--aws-sigv4", "aws:amz:us-east-1:s3", "-u", &login]);
    command.args(["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]).args(options);
    command.arg(format!("{}/results/{path}", settings["AWS_ENDPOINT"]));
    Ran::from(command.output().unwrap()).expect(0).stdout
}

pub struct Site {
    pub lab: Lab,
    pub namespace: &'static str,
}

impl Site {
    pub fn new(namespace: &'static str) -> Self {
        let site = Self { lab: Lab::new(), namespace };
        site.kubectl(&["create", "namespace", namespace]).expect(0);
        let login = format!("--from-file=.dockerconfigjson={}", cluster_file("docker/config.json"));
        site.kubectl(&[
            "create",
            "secret",
            "generic",
            "login",
            "--type=kubernetes.io/dockerconfigjson",
            &login,
        ])
        .expect(0);
        site.kubectl(&[
            "create",
            "secret",
            "generic",
            "runner-keys",
            "--from-env-file",
            &cluster_file("s3.env"),
        ])
        .expect(0);
        wait_until("the namespace has its account", || {
            site.kubectl(&["get", "serviceaccount", "default"]).code == Some(0)
        });
        site
    }

    fn kubectl_command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("kubectl");
        command
            .args([
                "--kubeconfig",
                &cluster_file("kubeconfig"),
                "--cache-dir",
                &cluster_file("cache"),
                "--namespace",
                self.namespace,
            ])
            .args(arguments);
        command
    }

    pub fn kubectl(&self, arguments: &[&str]) -> Ran {
        self.kubectl_command(arguments).output().unwrap().into()
    }

    pub fn submit(&self, arguments: &[&str], text: &str) {
        let mut child = self
            .kubectl_command(arguments)
            .args(["-f", "-"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
        Ran::from(child.wait_with_output().unwrap()).expect(0);
    }

    pub fn pods(&self, selector: &str) -> Vec<Value> {
        self.kubectl(&["get", "pods", "--selector", selector, "--output", "json"]).expect(0).json()
            ["items"]
            .as_array()
            .unwrap()
            .clone()
    }

    /// The name of a running pod that has `file`, once there is one.
    pub fn sandbox_with(&self, file: &str) -> String {
        let mut found = None;
        wait_until("an agent has begun", || {
            let pods = self.pods("runner.kind=sandbox");
            let mut names = pods
                .iter()
                .filter(|pod| pod["metadata"]["deletionTimestamp"].is_null())
                .map(|pod| pod["metadata"]["name"].as_str().unwrap().to_owned());
            found = names.find(|name| {
                self.kubectl(&["exec", name, "--container", "sandbox", "--", "test", "-e", file])
                    .code
                    == Some(0)
            });
            found.is_some()
        });
        found.unwrap()
    }

    /// For the manifest's `kubernetes`. The one node has room for no pod with all of its two CPUs.
    pub fn settings(&self, more: Value) -> Value {
        with(
            json!({"namespace": self.namespace, "isolation": "interface", "pull_secrets": ["login"], "resources": {"cpus": 0.1}}),
            more,
        )
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.lab.command(arguments);
        command
            .env("KUBECONFIG", cluster_file("kubeconfig"))
            .env("DOCKER_CONFIG", cluster_file("docker"));
        command.envs(s3_settings());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    /// As `run`, with no engine to be had.
    pub fn run_on_cluster(&self, arguments: &[&str]) -> Ran {
        let mut command = self.command(arguments);
        command
            .args(["--backend", "kubernetes"])
            .env("DOCKER_HOST", format!("unix://{}", self.lab.path("no-engine").display()));
        command.output().unwrap().into()
    }

    pub fn registry(&self) -> String {
        format!("{}/runner", fs::read_to_string(cluster_file("registry-host")).unwrap().trim())
    }

    pub fn push(&self, manifest: Value) {
        self.lab.manifest(with(json!({"kubernetes": self.settings(json!({}))}), manifest));
        self.run(&["push", MANIFEST, "--registry", &self.registry()]).expect(0);
    }

    pub fn rows_of(&self, run: &str) -> Vec<Value> {
        super::lines(&self.run(&["report", run, "--format", "jsonl"]).expect(0).stdout)
    }
}
