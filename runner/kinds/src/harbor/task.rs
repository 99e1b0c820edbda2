//! What a Harbor task has that one of ours lacks, and how its reward is read.

use std::collections::BTreeMap;
use std::time::Duration;

use runner_agents::Account;
use runner_model::InputError;
use runner_model::allow::Reach;
use runner_model::files::FileTree;
use runner_model::outcome::Rewards;
use runner_model::text::excerpt;
use runner_model::units::{Seconds, Size};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::row::or_default;

pub const TESTS_DIR: &str = "/tests";
pub const SOLUTION_DIR: &str = "/solution";
pub const SOLVE: &str = "solve.sh";
pub const VERIFIER_DIR: &str = "/logs/verifier";
/// The first that is there counts.
pub const REWARD_FILES: [&str; 2] = ["reward.json", "reward.txt"];

/// Which of its tasks' wishes a suite is granted, and which of their rewards counts.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Options {
    #[serde(deserialize_with = "or_default")]
    pub internet: bool,
    /// The host's variables that tasks may be given.
    #[serde(deserialize_with = "or_default")]
    pub env: Vec<String>,
    pub reward: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Harbor {
    /// Without it, the image's.
    pub workdir: Option<String>,
    /// For a prebuilt image, what is copied to the working folder.
    pub files: FileTree,
    pub env: Variables,
    pub cpus: Option<f64>,
    pub memory: Option<Size>,
    pub health_check: Option<HealthCheck>,
    /// A folder of skills in the image.
    pub skills_dir: Option<String>,
    pub servers: BTreeMap<String, Server>,
    pub agent: Phase,
    pub verifier: Phase,
    /// Run between the two.
    pub collectors: Vec<Collector>,
    pub tests: FileTree,
    pub solution: FileTree,
    pub solution_env: Variables,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Phase {
    /// A name or a number. Without it, the image's.
    pub user: Option<String>,
    pub timeout: Option<Seconds>,
    pub env: Variables,
    /// What the task asks for, which only the manifest can grant.
    pub network: Reach,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Collector {
    pub command: String,
    pub user: Option<String>,
    pub timeout: Duration,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HealthCheck {
    pub command: String,
    pub interval: Duration,
    pub timeout: Duration,
    /// Failures within it do not count.
    pub start_period: Duration,
    pub start_interval: Duration,
    pub retries: u32,
}

/// An MCP server in the task's own container.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Server {
    Stdio(Vec<String>),
    Http { url: String, port: u16, is_sse: bool, headers: BTreeMap<String, Vec<Variable>> },
}

pub type Variables = BTreeMap<String, Variable>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Variable {
    Text(String),
    /// One of the host's that the manifest grants. Its value is read when the run starts, and never stored.
    Granted(String),
}

impl Variable {
    pub fn value<'a>(&'a self, granted: &'a BTreeMap<String, String>) -> &'a str {
        match self {
            Self::Text(text) => text,
            Self::Granted(name) => granted.get(name).map_or("", String::as_str),
        }
    }
}

pub fn fill(variables: &Variables, granted: &BTreeMap<String, String>) -> BTreeMap<String, String> {
    variables.iter().map(|(name, it)| (name.clone(), it.value(granted).to_owned())).collect()
}

/// `user` is as Docker takes it: a name or a number, with or without `:GROUP`. An empty one is root.
pub fn account(user: &str, passwd: &str, groups: &str) -> Result<Account, InputError> {
    let (user, group) =
        user.split_once(':').map_or((user, None), |(user, group)| (user, Some(group)));
    let user = if matches!(user, "" | "root") { "0" } else { user };
    let entry = |table: &'_ str, key: &str| {
        let mut rows = table.lines().map(|line| Vec::from_iter(line.split(':').map(str::to_owned)));
        rows.find(|row| row.len() > 2 && (row[0] == key || row[2] == key)).unwrap_or_default()
    };
    let row = entry(passwd, user);
    let number = |text: Option<&String>| text.and_then(|text| text.parse().ok());
    let lacking =
        |what: &str, name: &str| InputError::new(format!("the image has no {what} `{name}`"));
    let uid = number(row.get(2)).or(user.parse().ok()).ok_or_else(|| lacking("user", user))?;
    let gid = match group {
        Some(group) => {
            let named = number(entry(groups, group).get(2));
            group.parse().ok().or(named).ok_or_else(|| lacking("group", group))?
        }
        None => number(row.get(3)).unwrap_or(0),
    };
    let home =
        row.get(5).cloned().unwrap_or_else(|| if uid == 0 { "/root" } else { "/" }.to_owned());
    Ok(Account { name: row.first().map_or(user, String::as_str).to_owned(), uid, gid, home })
}

/// `file` is one of [`REWARD_FILES`].
pub fn read_rewards(file: &str, content: &[u8]) -> Result<Rewards, InputError> {
    let text = String::from_utf8_lossy(content);
    let rewards: Option<Rewards> = match text.trim() {
        "" => return Err(InputError::new(format!("{file} is empty"))),
        text if file == REWARD_FILES[0] => {
            let number = |(name, value): (String, Value)| {
                Some((name, value.as_f64().or(value.as_bool().map(f64::from))?))
            };
            let values = runner_model::json::parse::<BTreeMap<String, Value>>(text).ok();
            values.and_then(|values| values.into_iter().map(number).collect())
        }
        text => text.parse().ok().map(|reward| [("reward".to_owned(), reward)].into()),
    };
    // Bounded, so that no sum of them can overflow.
    let is_sound = |rewards: &Rewards| {
        !rewards.is_empty() && rewards.values().all(|reward| reward.abs() < 1e100)
    };
    let expected =
        if file == REWARD_FILES[0] { "an object of finite numbers" } else { "one finite number" };
    rewards.filter(is_sound).ok_or_else(|| {
        InputError::new(format!("{file} is not {expected}: {}", excerpt(&text, 100)))
    })
}

/// The only one, or the one that the suite names, which by default is `reward`.
pub fn reward(rewards: &Rewards, key: Option<&str>) -> Result<f64, InputError> {
    let only = rewards.values().next().filter(|_| rewards.len() == 1);
    let key = key.unwrap_or("reward");
    only.or(rewards.get(key)).copied().ok_or_else(|| {
        let keys = Vec::from_iter(rewards.keys().map(String::as_str)).join(", ");
        let (keys, help) = (excerpt(&keys, 200), "name one with `reward` in the suite");
        InputError::new(format!("reward.json has {keys}, and no `{key}`; {help}"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reward_is_a_finite_number_or_an_error() {
        let read = |file, text: &str| {
            read_rewards(file, text.as_bytes())
                .and_then(|rewards| reward(&rewards, Some("tests")))
                .map_err(|error| error.to_string())
        };
        assert_eq!(read("reward.txt", " -2.5\n"), Ok(-2.5));
        assert_eq!(read("reward.json", r#"{"speed": false, "tests": true}"#), Ok(1.0));
        assert_eq!(read("reward.json", r#"{"speed": 0, "tests": 0.5}"#), Ok(0.5));
        assert!(
            read("reward.json", r#"{"passed": 0, "reward": 1}"#)
                .is_err_and(|cause| cause.contains("passed, reward, and no `tests`"))
        );
        assert_eq!(read("reward.txt", "\n"), Err("reward.txt is empty".to_owned()));
        for (file, text) in [
            ("reward.txt", "nan"),
            ("reward.txt", "inf"),
            ("reward.txt", "1 1"),
            ("reward.json", "1"),
            ("reward.json", "{}"),
            ("reward.json", r#"{"a": "1"}"#),
        ] {
            assert!(read(file, text).is_err_and(|cause| cause.contains("is not")), "{text}");
        }
    }

    #[test]
    fn a_user_is_found_by_name_or_number() {
        let find = |user| {
            account(user, "root:x:0:0::/root:/bin/sh\napp:x:7:8::/srv:/bin/sh\n", "staff:x:50:\n")
                .ok()
                .map(|found| (found.uid, found.gid, found.home))
        };
        let expected = [(0, 0, "/root"), (7, 8, "/srv"), (7, 50, "/srv"), (9, 0, "/")]
            .map(|(uid, gid, home)| Some((uid, gid, home.to_owned())));
        assert_eq!(["", "app", "7:staff", "9"].map(find), expected);
        assert!(find("nobody").is_none() && find("app:none").is_none());
    }
}
