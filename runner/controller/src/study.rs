//! Reads a manifest and everything that it points to. Needs no engine and no key.

use std::collections::BTreeMap;
use std::path::Path;

use runner_spec::experiment::{Agent, AgentKind, Experiment};
use runner_spec::plan::{Filters, Plan};
use runner_spec::yaml::Source;
use runner_spec::{InputError, manifest};
use runner_suites::disk;

use crate::recipes::{self, AgentRecipe};

pub struct Study {
    pub plan: Plan,
    /// By the name in `agent:`.
    pub(crate) recipes: BTreeMap<String, AgentRecipe>,
}

impl Study {
    pub fn load(manifest: &Path, filters: &Filters) -> Result<Self, InputError> {
        let source = disk::source(manifest)?;
        let experiment = manifest::parse(&source)?;
        // Also those that the filters leave out, so that a mistake does not hide behind a filter.
        for (index, agent) in experiment.agents.iter().enumerate() {
            recipe(&source, &format!("agents.{index}"), &experiment, agent)?;
        }
        let dir = source.dir().join(&experiment.suite.path);
        if !dir.is_dir() {
            let message = format!("the suite's folder {} does not exist", dir.display());
            return Err(source.error("suite", message).help("paths are relative to the manifest"));
        }
        let tasks = runner_suites::load(experiment.suite.format, &dir)?;
        let plan = Plan::new(experiment, tasks, filters, &recipes::agent_names())?;
        let recipes = plan
            .experiment
            .agents
            .iter()
            .filter_map(|agent| recipe(&source, "agents", &plan.experiment, agent).transpose());
        Ok(Self { recipes: recipes.collect::<Result<_, _>>()?, plan })
    }
}

fn recipe(
    source: &Source,
    key: &str,
    experiment: &Experiment,
    agent: &Agent,
) -> Result<Option<(String, AgentRecipe)>, InputError> {
    let (AgentKind::Cli { adapter: name, output_format }, Some(model)) =
        (&agent.kind, &agent.model)
    else {
        return Ok(None);
    };
    let error = |field: &str, message: String| source.error(&format!("{key}.{field}"), message);
    let recipe = recipes::agent(name, source.dir())?;
    let recipe = recipe.ok_or_else(|| {
        error("agent", format!("unknown agent `{name}`")).choices(name, recipes::agent_names())
    })?;
    let (adapter, api) = (&recipe.adapter, experiment.providers[&model.provider].api);
    if !adapter.apis.contains(&api) {
        let apis: Vec<String> = adapter.apis.iter().map(ToString::to_string).collect();
        let message = format!("{name} cannot use {model}, whose provider speaks {api}");
        return Err(error("model", message)
            .help(format!("use a provider with `api: {}`", apis.join("` or `api: "))));
    }
    if let Some(format) =
        output_format.as_ref().filter(|format| !adapter.output_formats.contains(format))
    {
        return Err(error("output_format", format!("{name} has no output format `{format}`"))
            .choices(format, &adapter.output_formats));
    }
    Ok(Some((name.clone(), recipe)))
}
