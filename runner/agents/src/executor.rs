//! The user and the environment under which things run in a sandbox.

use std::collections::BTreeMap;
use std::time::Duration;

use runner_guest::protocol::{Exec, GATEWAY_PORT, Program};
use runner_model::outcome::{ErrorKind, Fault};
use runner_model::provider::{Api, Model, Provider};
use runner_model::{HOME, WORKSPACE};
use runner_sandbox::Channel;

pub const CA_FILE: &str = "/etc/sandbox-ca.pem";
/// Under the home folder, for agents with no adapter to say otherwise.
pub const DEFAULT_SKILLS_DIR: &str = ".agents/skills";

pub const CA_VARIABLES: [&str; 6] = [
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "GIT_SSL_CAINFO",
    "PIP_CERT",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Account {
    pub name: String,
    pub uid: u32,
    pub gid: u32,
    pub home: String,
}

#[derive(Clone)]
pub struct Executor {
    pub channel: Channel,
    uid: u32,
    gid: u32,
    /// Where programs start.
    pub dir: String,
    env: BTreeMap<String, String>,
}

impl Executor {
    pub fn new(channel: Channel, uid: u32, skills_dir: &str) -> Self {
        let user = if uid == 0 { "root" } else { "agent" };
        let env = [("HOME", HOME), ("USER", user), ("SKILLS_DIR", skills_dir)];
        let env = env.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        Self { channel, uid, gid: uid, dir: WORKSPACE.to_owned(), env }
    }

    /// Its programs take [`CA_FILE`] for their roots of trust.
    pub fn trusting_gateway(&self) -> Self {
        self.with_env(CA_VARIABLES.map(|name| (name, CA_FILE)))
    }

    pub fn with_env(
        &self,
        env: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        let mut executor = self.clone();
        executor.env.extend(env.into_iter().map(|(name, value)| (name.into(), value.into())));
        executor
    }

    /// As one of the image's own users.
    pub fn as_user(&self, account: &Account) -> Self {
        let executor = self.with_env([("HOME", &account.home), ("USER", &account.name)]);
        Self { uid: account.uid, gid: account.gid, ..executor }
    }

    pub fn uid(&self) -> u32 {
        self.uid
    }

    pub fn exec(&self, program: Program, timeout: Option<Duration>, output_cap: u64) -> Exec {
        Exec {
            program,
            env: self.env.clone(),
            uid: self.uid,
            gid: self.gid,
            dir: self.dir.clone(),
            timeout,
            output_cap,
            output_tail: 0,
            check: None,
            is_service: false,
        }
    }
}

/// The gateway as a sandbox sees it.
pub fn gateway_url() -> String {
    format!("http://127.0.0.1:{GATEWAY_PORT}")
}

/// The variables that a dialect's usual clients read.
pub fn model_env(api: Api, provider: &Provider, model: &Model, key: &str) -> Vec<(String, String)> {
    let (prefix, url_variable, path) = match api {
        Api::Anthropic => ("ANTHROPIC", "ANTHROPIC_BASE_URL", ""),
        Api::OpenaiChat | Api::OpenaiResponses => ("OPENAI", "OPENAI_BASE_URL", "/v1"),
        Api::Gemini => ("GEMINI", "GOOGLE_GEMINI_BASE_URL", ""),
    };
    let mut env = vec![
        (url_variable.to_owned(), gateway_url() + path),
        (format!("{prefix}_API_KEY"), key.to_owned()),
        (format!("{prefix}_MODEL"), model.id.clone()),
        ("RUNNER_MODEL".to_owned(), model.id.clone()),
    ];
    env.extend(provider.key_env.clone().map(|variable| (variable, key.to_owned())));
    env
}

/// What the guest refused is the set-up's fault, and trying again would not help.
pub fn sandbox_fault(error: runner_sandbox::Error) -> Fault {
    let kind = match &error {
        _ if error.is_out_of_space() => ErrorKind::Storage,
        runner_sandbox::Error::Refused(_) => ErrorKind::Setup,
        _ => ErrorKind::Sandbox,
    };
    Fault::new(kind, error.to_string())
}
