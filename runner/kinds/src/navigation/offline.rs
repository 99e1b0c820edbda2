//! The agents with no model: `search` answers with the first files for the task's query, and `oracle` with the truth.

use async_trait::async_trait;
use runner_agents::ending::Claim;
use runner_agents::{Job, OwnAgent};
use runner_model::files::FileTree;
use runner_model::outcome::{ErrorKind, Fault};
use serde_json::{Value, json};

use super::paths::paths_in;
use super::score::TOP;
use super::task::{DECLARE, GroundTruth, ORIENT, SEARCH};

/// It calls the very tools that an agent would, so a user's own are measured in the same way.
pub(super) struct Searcher<'a> {
    pub query: &'a str,
    pub files: &'a FileTree,
}

#[async_trait]
impl OwnAgent for Searcher<'_> {
    async fn run(&self, job: &Job<'_>, _: &str) -> Result<Claim, Fault> {
        let (session, tools) = (job.session, job.session.tools());
        let failed = |cause: String| Fault::new(ErrorKind::Defence, cause);
        let call = async |tool: &str, arguments: Value| {
            let outcome = session.call_tool(tool, &arguments).await?;
            outcome.map_err(|cause| failed(format!("`{tool}` failed: {cause}")))
        };
        let named = |name: &str| tools.iter().find(|tool| tool.name == name);
        let searcher = named(SEARCH)
            .or_else(|| tools.iter().find(|tool| tool.schema["properties"]["query"].is_object()));
        let searcher = searcher
            .ok_or_else(|| failed(format!("no tool is named `{SEARCH}` or takes a `query`")))?;
        let found = call(&searcher.name, json!({"query": self.query})).await?;
        if named(ORIENT).is_some() {
            call(ORIENT, json!({})).await?;
        }
        let answer = ranked(&found, self.files);
        if !answer.is_empty() {
            call(DECLARE, json!({"files": answer, "symbols": []})).await?;
        }
        Ok(Claim::Finished)
    }
}

pub(super) struct Oracle<'a>(pub &'a GroundTruth);

#[async_trait]
impl OwnAgent for Oracle<'_> {
    async fn run(&self, job: &Job<'_>, _: &str) -> Result<Claim, Fault> {
        let answer = json!({"files": self.0.files, "symbols": self.0.symbols});
        job.session.call_tool(DECLARE, &answer).await.map(|_| Claim::Finished)
    }
}

/// The first file on each line, since the rest may be quoted code; or all of them, where the output is JSON.
fn ranked(output: &str, files: &FileTree) -> Vec<String> {
    let is_json = output.trim_start().starts_with(['{', '['])
        && serde_json::from_str::<Value>(output).is_ok();
    let each = if is_json { usize::MAX } else { 1 };
    let named = |line| paths_in(line).filter(|path| files.contains_key(path)).take(each);
    let mut ranked = Vec::new();
    for path in output.lines().flat_map(named) {
        if ranked.len() < TOP && !ranked.contains(&path) {
            ranked.push(path);
        }
    }
    ranked
}

#[cfg(test)]
mod tests {
    use runner_model::files::Entry;

    use super::*;

    #[test]
    fn files_are_taken_in_order_from_lines_or_from_json() {
        let files = ["a.c", "b.h", "c.c"].map(|path| (path.to_owned(), Entry::text(""))).into();
        assert_eq!(
            ranked("Results:\n./c.c:1: #include \"b.h\"\nc.c:9: x\ngone.c\n/repo/a.c", &files),
            ["c.c", "a.c"]
        );
        assert_eq!(ranked(r#"{"files": ["b.h", "a.c"]}"#, &files), ["b.h", "a.c"]);
    }
}
