//! The image recipes under `images/`, which are compiled in so that the binary works anywhere.

use std::collections::BTreeMap;
use std::path::Path;

use include_dir::{Dir, include_dir};
use runner_agents::adapter::{ADAPTER_FILE, Adapter};
use runner_input::disk;
use runner_input::yaml::Source;
use runner_model::InputError;
use runner_model::experiment::OWN_AGENTS;
use runner_model::files::{Entry, FileTree};
use serde::{Deserialize, Serialize};

use crate::plan::{Plan, parts};

static SHIPPED: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../images");

/// An agent CLI: how to run it, and how to build the image that holds it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct AgentRecipe {
    pub adapter: Adapter,
    pub context: FileTree,
}

fn shipped(name: &str) -> Option<FileTree> {
    let dir = SHIPPED.dirs().find(|dir| dir.path() == Path::new(name))?;
    let entry = |file: &'static include_dir::File<'static>| {
        let content = file.contents();
        let executable = content.starts_with(b"#!");
        (disk::file_name(file.path()), Entry::File { content: content.into(), executable })
    };
    Some(dir.files().map(entry).collect())
}

/// The build context of a shipped image for tasks.
pub(crate) fn task_image(name: &str) -> Option<FileTree> {
    shipped(name).filter(|context| !context.contains_key(ADAPTER_FILE))
}

/// What `agent:` and `--agent` take with no further set-up.
pub(crate) fn agent_names() -> Vec<&'static str> {
    let adapters = SHIPPED.dirs().filter(|dir| dir.contains(dir.path().join(ADAPTER_FILE)));
    OWN_AGENTS.into_iter().chain(adapters.filter_map(|dir| dir.path().to_str())).collect()
}

/// A shipped adapter by name, or the user's own by its folder under `base`. None if it is neither.
pub(crate) fn agent(name: &str, base: &Path) -> Result<Option<AgentRecipe>, InputError> {
    let own = base.join(name);
    let (mut context, dir) = match shipped(name).filter(|it| it.contains_key(ADAPTER_FILE)) {
        Some(context) => (context, Path::new("images").join(name)),
        None if own.join(ADAPTER_FILE).is_file() => (disk::tree(&own)?, own),
        None => return Ok(None),
    };
    if !context.contains_key("Dockerfile") {
        return Err(InputError::new(format!("there is no Dockerfile in {}", dir.display())));
    }
    // Left out of the context, so that a changed flag does not rebuild the image.
    let text =
        context.remove(ADAPTER_FILE).and_then(|entry| entry.content().cloned()).unwrap_or_default();
    let adapter = Adapter::parse(&Source::new(dir.join(ADAPTER_FILE), &text)?)?;
    Ok(Some(AgentRecipe { adapter, context }))
}

/// A CLI that cannot take a condition's tools would run in another arm than the one it is scored in.
pub(crate) fn check_tools(
    plan: &Plan,
    recipes: &BTreeMap<String, AgentRecipe>,
) -> Result<(), InputError> {
    let toolless = recipes.iter().find(|(_, recipe)| recipe.adapter.mcp == Some(false));
    let Some((name, _)) = toolless else { return Ok(()) };
    for condition in &plan.experiment.conditions {
        let has_tools = |task: &&_| parts(task, &plan.experiment.agents[0], condition).has_tools();
        if let Some(task) = plan.tasks.iter().find(has_tools) {
            let message = format!(
                "{name} cannot use MCP tools, which task `{}` has under condition `{}`",
                task.id, condition.name
            );
            return Err(InputError::new(message)
                .help("use another agent, or run this one only where there are no tools"));
        }
    }
    Ok(())
}
