//! Mines tasks from commits, by the rule in the benchmark's description.

use crate::Result;
use crate::git::{self, Commit, Snapshot};

const COMMITS_READ: usize = 1_500;
const RUN_LENGTH: usize = 25;
const RUNS: usize = 5;

pub struct Task {
    pub query: String,
    pub truth: Vec<String>,
}

/// Neighbouring tasks, with a snapshot from before all of them.
pub struct Run {
    pub snapshot: Snapshot,
    pub tasks: Vec<Task>,
}

/// Code outside tests. Kept apart from the engine's rules, so that those cannot move the truth.
pub fn is_source(path: &str) -> bool {
    let Some((stem, extension)) = path.rsplit_once('.') else { return false };
    let extensions = ["py", "go", "js", "jsx", "mjs", "cjs", "ts", "tsx", "java", "rs", "cs"];
    let excluded = ["test", "tests", "testdata", "spec", "e2e", "conftest", "vendor"];
    extensions.contains(&extension)
        && !path.contains("node_modules/")
        && !stem.split(['/', '.', '_', '-']).any(|part| {
            excluded.contains(&part.to_lowercase().as_str())
                || part.ends_with("Test")
                || part.ends_with("Tests")
        })
}

pub fn mine(repository: &str, seed: u64) -> Result<Vec<Run>> {
    let mut commits = git::log(repository, COMMITS_READ)?;
    commits.iter_mut().for_each(|commit| commit.modified.retain(|path| is_source(path)));
    commits.retain(|commit| {
        (1..=5).contains(&commit.modified.len()) && commit.subject.split_whitespace().count() >= 3
    });
    let mut runs: Vec<_> = commits.chunks(RUN_LENGTH).collect();
    fastrand::Rng::with_seed(seed).shuffle(&mut runs);
    let runs: Result<Vec<_>> =
        runs.iter().take(RUNS).map(|commits| run(repository, commits)).collect();
    Ok(runs?.into_iter().filter(|run| !run.tasks.is_empty()).collect())
}

fn run(repository: &str, commits: &[Commit]) -> Result<Run> {
    let oldest = commits.last().ok_or("a run has no commits")?;
    let snapshot = git::snapshot(repository, &oldest.parent)?;
    let exists = |path: &String| snapshot.iter().any(|(other, _)| other == path);
    let tasks = commits
        .iter()
        .filter(|commit| commit.modified.iter().all(exists))
        .map(|commit| Task { query: commit.subject.clone(), truth: commit.modified.clone() })
        .collect();
    Ok(Run { snapshot, tasks })
}
