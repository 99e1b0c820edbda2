//! The further containers of a task, which find each other and the agent's by name.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::InputError;
use crate::files::FileTree;
use crate::task::ImageSource;
use crate::template::{Template, Templates};
use crate::units::Size;

/// The agent's own container, among them.
pub const MAIN: &str = "main";
pub const DEFAULT_NETWORK: &str = "default";
/// With the agent's, they fit in one small subnet.
pub const MOST_SERVICES: usize = 64;

/// By name.
pub type Services = BTreeMap<String, Service>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Service {
    /// Its image's in the lock, such as `tasks.shop.services.db`.
    pub key: String,
    pub image: ImageSource,
    /// Its workspace at the start, in a task of our own format.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub files: Arc<FileTree>,
    pub launch: Launch,
}

/// How a container is started, where that differs from what its image says.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Launch {
    pub entrypoint: Option<Vec<Template>>,
    pub command: Option<Vec<Template>>,
    pub env: Templates,
    pub user: Option<String>,
    pub workdir: Option<String>,
    /// By absolute path.
    pub files: FileTree,
    /// One with an empty command turns the image's off.
    pub health_check: Option<HealthCheck>,
    pub depends_on: BTreeMap<String, Readiness>,
    pub restart: Restart,
    /// Its names besides its own.
    pub aliases: BTreeSet<String>,
    /// It reaches the others that share one with it. With none it is on the default one.
    pub networks: BTreeSet<String>,
    /// It asks for no way out.
    pub is_offline: bool,
    /// Further lines of its `/etc/hosts`: an address and a name.
    pub hosts: Vec<(String, String)>,
    pub cpus: Option<f64>,
    pub memory: Option<Size>,
}

/// What a container waits for in another.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Readiness {
    /// It has come to rest, since its health check may need the one that waits.
    Started,
    /// It has passed its health check too, if it has one.
    Up,
    /// It has exited with 0.
    Completed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Restart {
    #[default]
    Never,
    OnFailure,
    Always,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HealthCheck {
    pub command: Command,
    pub interval: Duration,
    pub timeout: Duration,
    /// Failures within it do not count.
    pub start_period: Duration,
    pub start_interval: Duration,
    pub retries: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Command {
    Script(String),
    Argv(Vec<String>),
}

impl HealthCheck {
    /// From Docker's `test`, and its interval, timeout and start period. It waits as long as Docker would, and looks more often.
    pub fn of_docker(test: &[String], times: [Option<Duration>; 3], retries: Option<u32>) -> Self {
        const USUAL: Duration = Duration::from_secs(30);
        const LOOKS_EVERY: Duration = Duration::from_millis(250);
        let command = match test.split_first() {
            Some((form, words)) if form == "CMD" => Command::Argv(words.to_vec()),
            Some((form, words)) if form == "CMD-SHELL" => Command::Script(words.join(" ")),
            _ => Command::Argv(Vec::new()),
        };
        let [interval, timeout, start_period] = times.map(|it| it.filter(|it| !it.is_zero()));
        let interval = interval.unwrap_or(USUAL);
        let failing = interval.saturating_mul(retries.filter(|&it| it > 0).unwrap_or(3));
        Self {
            command,
            interval,
            timeout: timeout.unwrap_or(USUAL),
            start_period: start_period.unwrap_or_default().saturating_add(failing),
            start_interval: interval.min(LOOKS_EVERY),
            retries: 1,
        }
    }

    pub fn is_off(&self) -> bool {
        self.command == Command::Argv(Vec::new())
    }
}

impl Launch {
    pub fn reaches(&self, other: &Self) -> bool {
        !self.all_networks().is_disjoint(&other.all_networks())
    }

    fn all_networks(&self) -> BTreeSet<&str> {
        let default = self.networks.is_empty().then_some(DEFAULT_NETWORK);
        self.networks.iter().map(String::as_str).chain(default).collect()
    }
}

/// Their names, each after those that it depends on.
pub fn start_order<'a>(all: &BTreeMap<&'a str, &Launch>) -> Result<Vec<&'a str>, InputError> {
    let mut order = Vec::new();
    while order.len() < all.len() {
        let left = || all.iter().filter(|(name, _)| !order.contains(*name));
        let lacking = |launch: &Launch| {
            launch.depends_on.keys().find(|other| !order.contains(&other.as_str())).cloned()
        };
        let ready = Vec::from_iter(left().filter(|(_, it)| lacking(it).is_none()).map(|it| *it.0));
        if ready.is_empty() {
            let unknown = left().find_map(|(name, launch)| {
                Some((name, launch.depends_on.keys().find(|it| !all.contains_key(it.as_str()))?))
            });
            let circle = Vec::from_iter(left().map(|(name, _)| *name)).join(", ");
            return Err(InputError::new(match unknown {
                Some((name, other)) => {
                    format!("`{name}` depends on `{other}`, which is no service")
                }
                None => format!("`depends_on` goes in a circle, among {circle}"),
            }));
        }
        order.extend(ready);
    }
    Ok(order)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn order(all: &[(&'static str, &[&str])]) -> Result<Vec<&'static str>, String> {
        let launch = |others: &[&str]| Launch {
            depends_on: others.iter().map(|&it| (it.to_owned(), Readiness::Up)).collect(),
            ..Launch::default()
        };
        let all = Vec::from_iter(all.iter().map(|(name, others)| (*name, launch(others))));
        start_order(&all.iter().map(|(name, it)| (*name, it)).collect())
            .map_err(|it| it.to_string())
    }

    #[test]
    fn a_service_starts_after_those_that_it_depends_on() {
        assert_eq!(order(&[("a", &["c"]), ("b", &[]), ("c", &["b"])]).unwrap(), ["b", "c", "a"]);
        assert!(order(&[("a", &["b"]), ("b", &["a"])]).unwrap_err().contains("circle, among a, b"));
        assert!(order(&[("a", &["x"])]).unwrap_err().contains("`x`, which is no service"));
    }
}
