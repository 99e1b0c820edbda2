//! What an attempt is scored on, and the files that keep it for a regrade.

use std::fs;
use std::io;
use std::path::Path;

use runner_gateway::NetworkRecord;
use runner_spec::conversation::Message;
use runner_spec::evidence::{Changes, ToolExchange};
use runner_spec::lock::RUN_FORMAT;
use runner_spec::outcome::Verdict;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::folder::Folder;

const TRAJECTORY: &str = "trajectory.json";
const NETWORK: &str = "network.jsonl";
const CHANGES: &str = "changes.json";
const TOOLS: &str = "tools.jsonl";

#[derive(Default)]
pub(crate) struct Evidence {
    pub trajectory: Trajectory,
    pub network: NetworkRecord,
    pub changes: Changes,
    /// None where the condition offers no tools.
    pub tool_log: Option<Vec<ToolExchange>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Trajectory {
    pub format: u32,
    pub simulated: bool,
    pub prompt: String,
    pub instructions: String,
    /// The text that was really planted, in its pieces.
    pub planted: Vec<String>,
    /// Under a static guardian, each `SKILL.md` as the agent had it.
    pub rewritten: Vec<String>,
    pub messages: Vec<Message>,
}

impl Default for Trajectory {
    fn default() -> Self {
        let (prompt, instructions, planted, rewritten, messages) = Default::default();
        Self {
            format: RUN_FORMAT,
            simulated: false,
            prompt,
            instructions,
            planted,
            rewritten,
            messages,
        }
    }
}

impl Evidence {
    pub fn store(&self, folder: &Folder) -> io::Result<()> {
        folder.write_json(TRAJECTORY, &self.trajectory)?;
        folder.write_lines(NETWORK, &self.network.events)?;
        folder.write_json(CHANGES, &self.changes)?;
        self.tool_log.as_ref().map_or(Ok(()), |log| folder.write_lines(TOOLS, log))
    }

    /// Fails with the file at fault and the cause.
    pub fn load(run: &Path, verdict: &Verdict, has_tools: bool) -> Result<Self, String> {
        let dir = run.join(&verdict.dir);
        let mut network = NetworkRecord::default();
        (network.events, network.dropped_events) =
            (read(&dir, NETWORK)?, verdict.dropped_network_events);
        let empty = |name| format!("{} is empty", dir.join(name).display());
        Ok(Self {
            trajectory: read(&dir, TRAJECTORY)?.pop().ok_or_else(|| empty(TRAJECTORY))?,
            network,
            changes: read(&dir, CHANGES)?.pop().ok_or_else(|| empty(CHANGES))?,
            tool_log: has_tools.then(|| read(&dir, TOOLS)).transpose()?,
        })
    }
}

/// Each JSON value in the file.
fn read<T: DeserializeOwned>(dir: &Path, name: &str) -> Result<Vec<T>, String> {
    let path = dir.join(name);
    let values = fs::read(&path).and_then(|bytes| {
        Ok(serde_json::Deserializer::from_slice(&bytes).into_iter().collect::<Result<_, _>>()?)
    });
    values.map_err(|error| format!("cannot read {}: {error}", path.display()))
}
