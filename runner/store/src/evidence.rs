//! What an attempt is scored on, and the files that keep it for a regrade or a reader.

use std::fs;
use std::io::{self, Read, Seek};
use std::path::Path;

use runner_gateway::NetworkRecord;
use runner_model::InputError;
use runner_model::evidence::{Changes, Record, ToolExchange, Trajectory};
use runner_model::files::is_contained;
use runner_model::outcome::{Status, Verdict, add_usage};
use serde::de::DeserializeOwned;

use crate::files::{VERDICT_FILE, grading_folder};
use crate::folder::{Folder, STDERR, STDOUT};
use crate::run_dir::read_verdict;

const TRAJECTORY: &str = "conversation.json";
const NETWORK: &str = "network.jsonl";
const CHANGES: &str = "changes.json";
const TOOLS: &str = "tools.jsonl";

#[derive(Default)]
pub struct Evidence {
    pub trajectory: Trajectory,
    pub network: NetworkRecord,
    pub changes: Changes,
    /// None where the condition offers no tools.
    pub tool_log: Option<Vec<ToolExchange>>,
}

impl Evidence {
    pub fn store(&self, folder: &Folder) -> io::Result<()> {
        folder.write_json(TRAJECTORY, &self.trajectory)?;
        folder.write_lines(NETWORK, &self.network.events)?;
        folder.write_json(CHANGES, &self.changes)?;
        self.tool_log.as_ref().map_or(Ok(()), |log| folder.write_lines(TOOLS, log))
    }

    pub fn load(run: &Path, verdict: &Verdict, has_tools: bool) -> Result<Self, InputError> {
        let dir = run.join(&verdict.dir);
        let mut network = NetworkRecord::default();
        (network.events, network.dropped_events) =
            (read(&dir, NETWORK)?, verdict.dropped_network_events);
        let empty = |name| InputError::new(format!("{} is empty", dir.join(name).display()));
        Ok(Self {
            trajectory: read(&dir, TRAJECTORY)?.pop().ok_or_else(|| empty(TRAJECTORY))?,
            network,
            changes: read(&dir, CHANGES)?.pop().ok_or_else(|| empty(CHANGES))?,
            tool_log: has_tools.then(|| read(&dir, TOOLS)).transpose()?,
        })
    }
}

/// Each JSON value in the file.
fn read<T: DeserializeOwned>(dir: &Path, name: &str) -> Result<Vec<T>, InputError> {
    let path = dir.join(name);
    let values = fs::read(&path).and_then(|bytes| {
        Ok(serde_json::Deserializer::from_slice(&bytes).into_iter().collect::<Result<_, _>>()?)
    });
    values.map_err(|error| InputError::io("read", &path, error))
}

/// With all that the journal's copy may lack. `dir` is its attempt's.
fn whole_verdict(run: &Path, dir: &str, grading: u32) -> Option<Verdict> {
    let [first, regraded] = [dir.to_owned(), grading_folder(dir, grading)]
        .map(|dir| read_verdict(&run.join(dir).join(VERDICT_FILE)));
    regraded.or(first.filter(|first| grading == 0 || first.status == Status::Error))
}

/// All that is stored of an attempt, for a person to read. What cannot be read is named in `missing`.
pub fn record(run: &Path, brief: &Verdict, grading: u32) -> Record {
    let dir = run.join(&brief.dir);
    let mut verdict = whole_verdict(run, &brief.dir, grading).unwrap_or_else(|| brief.clone());
    let tries = brief.tries.iter().filter_map(|it| whole_verdict(run, &it.dir, grading));
    let tries = Vec::from_iter(tries);
    if !tries.is_empty() {
        let Verdict { checks, judge, rewrites, .. } = verdict;
        verdict = Verdict { checks, judge, rewrites, usage: Default::default(), ..brief.clone() };
        tries.iter().for_each(|one| add_usage(&mut verdict.usage, &one.usage));
    }
    let mut missing = Vec::new();
    // The reader of a shared page has no use for the place of the folder.
    let place = format!("{}/", run.display());
    let mut note = |cause: InputError| missing.push(cause.to_string().replace(&place, ""));
    let evidence = Evidence::load(run, brief, dir.join(TOOLS).exists());
    let evidence = evidence.map_err(&mut note).unwrap_or_default();
    let mut rewrites = Vec::new();
    for file in verdict.rewrites.iter().filter(|file| is_contained(file)) {
        rewrites.extend(read(run, file).map_err(&mut note).unwrap_or_default());
    }
    Record {
        verdict,
        trajectory: evidence.trajectory,
        network: evidence.network.events,
        changes: evidence.changes,
        tool_log: evidence.tool_log.unwrap_or_default(),
        rewrites,
        tries,
        stdout: tail(&dir.join(STDOUT)).unwrap_or_default(),
        stderr: tail(&dir.join(STDERR)).unwrap_or_default(),
        missing,
    }
}

fn tail(path: &Path) -> io::Result<String> {
    const BYTES: u64 = 8 << 10;
    let mut file = fs::File::open(path)?;
    let skipped = file.seek(io::SeekFrom::Start(file.metadata()?.len().saturating_sub(BYTES)))?;
    let mut bytes = Vec::new();
    file.take(BYTES).read_to_end(&mut bytes)?;
    let note = (skipped > 0).then(|| format!("[the first {skipped} bytes are not shown]\n"));
    Ok(note.unwrap_or_default() + &String::from_utf8_lossy(&bytes))
}
