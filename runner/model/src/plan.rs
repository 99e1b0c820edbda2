//! A trial's name.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::InputError;

/// One task, agent, condition and repeat.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TrialId {
    pub task: String,
    pub agent: String,
    pub condition: String,
    pub repeat: u32,
}

impl TrialId {
    /// Of its attempts, relative to the run's. Suites from elsewhere have `/` in their tasks' names.
    pub fn folder(&self) -> String {
        format!("trials/{}", self.to_string().replace('%', "%25").replace('/', "%2F"))
    }
}

impl fmt::Display for TrialId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}+{}+{}+{}", self.task, self.agent, self.condition, self.repeat)
    }
}

/// The one trial that a user's `text` names: by its whole name, a part of it, or its folder.
pub fn choose_trial<'a, T>(
    text: &str,
    trials: impl Iterator<Item = (&'a TrialId, T)>,
) -> Result<T, InputError> {
    let in_folder = text.rsplit_once("trials/").and_then(|(_, rest)| rest.split('/').next());
    let in_folder = in_folder.map(|name| name.replace("%2F", "/").replace("%25", "%"));
    let wanted = in_folder.as_deref().unwrap_or(text);
    let mut named: Vec<(String, T)> = trials.map(|(id, trial)| (id.to_string(), trial)).collect();
    let all: Vec<String> = named.iter().map(|(name, _)| name.clone()).collect();
    let is_exact = all.iter().any(|name| name == wanted);
    named.retain(|(name, _)| if is_exact { name == wanted } else { name.contains(wanted) });
    match named.len() {
        0 => Err(InputError::new(format!("the run has no trial `{wanted}`")).choices(wanted, all)),
        1 => Ok(named.remove(0).1),
        count => {
            let error = InputError::new(format!("`{wanted}` matches {count} trials"));
            Err(error.choices(wanted, named.iter().map(|(name, _)| name)))
        }
    }
}
