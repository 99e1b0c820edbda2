//! Reads a manifest and everything that it points to.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use runner_agents::adapter;
use runner_input::yaml::Source;
use runner_input::{disk, program_files};
use runner_kinds::{Install, Loaded, Stored};
use runner_model::condition::{Condition, Sidecar};
use runner_model::experiment::{Agent, AgentKind, Experiment};
use runner_model::files::{FileTree, is_contained};
use runner_model::gate::Rule;
use runner_model::lock::now;
use runner_model::outcome::{Definition, Metric};
use runner_model::provider::{Api, Translation};
use runner_model::task::ImageSource;
use runner_model::{Digest, InputError};
use runner_store::inputs::{self, Packed};
use runner_trial::{Feature, Instance};
use serde::{Deserialize, Serialize};

use crate::agent_program::Program;
use crate::images::{Unbuilt, Workspace};
use crate::plan::{self, Filters, MAX_TRIALS, Plan, own_metrics};
use crate::recipes::{self, AgentRecipe};
use crate::{installed, manifest};

pub struct Study {
    pub plan: Plan,
    /// The folder that the manifest's paths start from.
    pub(crate) base: PathBuf,
    /// By the name in `agent:`.
    pub(crate) recipes: BTreeMap<String, AgentRecipe>,
    /// Of the commands that bring their own, by [`Agent::image_name`].
    pub(crate) programs: BTreeMap<String, Program>,
    /// The image and the files of each of the user's own defences, by its place in the manifest.
    pub(crate) sidecars: BTreeMap<String, (ImageSource, FileTree)>,
}

/// `study.json`.
#[derive(Serialize, Deserialize)]
struct Index<T, R, S> {
    tasks: T,
    recipes: R,
    sidecars: S,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    programs: BTreeMap<String, Program>,
}

impl Study {
    /// Of a plan that has no program of the user's, and no agent CLI.
    pub(crate) fn of(plan: Plan) -> Self {
        let (base, recipes, programs, sidecars) = Default::default();
        Self { plan, base, recipes, programs, sidecars }
    }

    /// Enough to say what would run.
    pub fn outline(manifest: &Path, filters: &Filters) -> Result<Self, InputError> {
        Self::read(manifest, filters, &installed::find)
    }

    /// Uses the engine, within a runtime, for a repository that has to be installed first.
    pub fn load(manifest: &Path, filters: &Filters) -> Result<Self, InputError> {
        Self::read(manifest, filters, &installed::install)
    }

    fn read(manifest: &Path, filters: &Filters, install: Install<'_>) -> Result<Self, InputError> {
        let source = manifest::read(manifest)?;
        let (mut experiment, loader) = manifest::parse(&source, disk::text)?;
        // Also those that the filters leave out, so that a mistake does not hide behind a filter.
        let mut programs = BTreeMap::new();
        for (index, agent) in experiment.agents.iter().enumerate() {
            let key = &format!("agents.{index}");
            recipe(&source, key, agent)?;
            programs.extend(Program::read(&source, key, agent, &experiment.suite)?);
        }
        let Loaded { tasks, left_out, dataset } = loader.load(&source, &experiment, install)?;
        (experiment.suite.left_out, experiment.suite.dataset) = (left_out, dataset);
        check_gates(&source, &experiment, &tasks)?;
        let plan = plan::resolve(experiment, tasks, filters, &recipes::agent_names())?;
        let agents = plan.experiment.agents.iter();
        let recipes = agents.filter_map(|agent| recipe(&source, "agents", agent).transpose());
        let recipes = recipes.collect::<Result<_, _>>()?;
        let sidecars = plan.experiment.sidecars().map(|sidecar| read_sidecar(&source, sidecar));
        let sidecars = sidecars.collect::<Result<_, _>>()?;
        check_conversations(&plan.experiment, &recipes)?;
        recipes::check_tools(&plan, &recipes)?;
        for task in &plan.tasks {
            task.warnings
                .iter()
                .for_each(|warning| tracing::warn!("warning: {}: {warning}", task.id));
        }
        programs.retain(|name, _| is_used(&plan.experiment, name));
        Ok(Self { plan, base: source.dir().to_owned(), recipes, programs, sidecars })
    }

    /// Each agent's image by its name, with the digest of what it is made from.
    pub(crate) fn agent_sources(&self) -> impl Iterator<Item = (&String, Digest)> {
        let clis = self.recipes.iter().map(|(name, it)| (name, Digest::of_json(&it.context)));
        clis.chain(self.programs.iter().map(|(name, program)| (name, Digest::of_json(program))))
    }

    fn built_tasks<'a>(&'a self, unbuilt: &Unbuilt) -> Vec<&'a Instance> {
        self.plan.tasks.iter().filter(|task| !unbuilt.contains_key(&task.id)).collect()
    }

    pub(crate) fn task_workspaces<'a>(
        &'a self,
        unbuilt: &Unbuilt,
    ) -> impl Iterator<Item = Workspace<'a>> + use<'a> {
        self.built_tasks(unbuilt).into_iter().map(Workspace::of_task)
    }

    pub(crate) fn sidecar_workspaces<'a>(
        &'a self,
        unbuilt: &Unbuilt,
    ) -> impl Iterator<Item = Workspace<'a>> + use<'a> {
        let own = self.sidecars.iter().map(Workspace::of_sidecar);
        own.chain(Workspace::of_servers(self.built_tasks(unbuilt)))
    }

    pub(crate) fn pack(&self) -> Packed {
        let Self { plan, recipes, programs, sidecars, .. } = self;
        Packed::new(&Index { tasks: &plan.tasks, recipes, sidecars, programs: programs.clone() })
    }

    /// The one that is packed in `dir` under this digest.
    pub(crate) fn unpack(
        dir: &Path,
        digest: &Digest,
        experiment: &Experiment,
    ) -> Result<Self, InputError> {
        let Index::<Vec<Stored>, _, _> { tasks, recipes, sidecars, programs } =
            inputs::read(dir, digest)?;
        let tasks = tasks.into_iter().map(|Stored(task)| task).collect();
        let plan = Plan { experiment: experiment.clone(), tasks };
        let study = Self { plan, base: dir.to_owned(), recipes, programs, sidecars };
        let Some(cause) = study.damage() else { return Ok(study) };
        Err(InputError::new(format!("the run in {} is damaged: {cause}", dir.display())))
    }

    pub fn dialect(&self, agent: &Agent) -> Option<(Api, Option<Translation>)> {
        let recipe = agent.kind.adapter().and_then(|name| self.recipes.get(name));
        adapter::dialect(&self.plan.experiment, agent, recipe.map(|recipe| &recipe.adapter))
    }

    /// A sentence on each model that has a day of retirement, and whether that day has come.
    pub fn retirements(&self) -> BTreeMap<String, bool> {
        self.plan.experiment.retirements(&now())
    }

    pub fn translations(&self) -> BTreeMap<String, Translation> {
        let translated = |agent: &Agent| Some((agent.name.clone(), self.dialect(agent)?.1?));
        self.plan.experiment.agents.iter().filter_map(translated).collect()
    }

    /// The part of it that `filters` choose.
    pub(crate) fn narrow(mut self, filters: &Filters) -> Result<Self, InputError> {
        self.plan =
            plan::resolve(self.plan.experiment, self.plan.tasks, filters, &recipes::agent_names())?;
        let (experiment, mut known) = (&self.plan.experiment, std::mem::take(&mut self.recipes));
        for name in experiment.agents.iter().filter_map(|agent| agent.kind.adapter()) {
            if let Some(recipe) = known.remove(name) {
                self.recipes.insert(name.clone(), recipe);
            } else if let Some(recipe) = recipes::agent(name, Path::new("/"))? {
                self.recipes.entry(name.clone()).or_insert(recipe);
            }
        }
        self.programs.retain(|name, _| is_used(experiment, name));
        self.sidecars.retain(|key, _| experiment.sidecars().any(|sidecar| sidecar.key == *key));
        Ok(self)
    }

    /// What loading a manifest makes sure of, and a stored run, which anyone can edit, might lack.
    fn damage(&self) -> Option<String> {
        let Plan { experiment, tasks } = &self.plan;
        let skills = tasks.iter().flat_map(|task| &task.skills).map(|skill| &skill.name);
        let mut names = skills
            .chain([&experiment.name])
            .chain(experiment.agents.iter().map(|agent| &agent.name))
            .chain(experiment.conditions.iter().map(|condition| &condition.name));
        let mut adapters = experiment.agents.iter().filter_map(|agent| agent.kind.adapter());
        let mut providers = experiment.models().map(|model| &model.provider);
        let mut sidecars = experiment.sidecars().map(|sidecar| &sidecar.key);
        let unknown_defence = experiment.conditions.iter().find_map(runner_defences::unknown);
        let mut own = experiment.agents.iter().filter(|agent| agent.program.is_some());
        let is_lost =
            |it: &&Agent| it.image_name().is_none_or(|it| !self.programs.contains_key(&it));
        let faults = [
            ("has no program", own.find(is_lost).map(|agent| &agent.name)),
            ("is not a valid name", names.find(|name| name.contains('/') || !is_contained(name))),
            ("has no adapter", adapters.find(|name| !self.recipes.contains_key(*name))),
            ("is no provider", providers.find(|name| !experiment.providers.contains_key(*name))),
            ("is no defence that this runner has", unknown_defence),
            ("has no image", sidecars.find(|key| !self.sidecars.contains_key(*key))),
        ];
        let fault =
            faults.into_iter().find_map(|(fault, name)| Some(format!("`{}` {fault}", name?)));
        fault.or((self.plan.trial_count() > MAX_TRIALS)
            .then(|| format!("it has over {MAX_TRIALS} trials")))
    }
}

/// Only a verifier can give a metric whose name is not known beforehand.
fn check_gates(
    source: &Source,
    experiment: &Experiment,
    tasks: &[Instance],
) -> Result<(), InputError> {
    let own = own_metrics(experiment, tasks)?;
    let known =
        Vec::from_iter(Metric::ALL.iter().copied().chain(own.iter().map(Definition::metric)));
    for (index, gate) in experiment.expect.iter().enumerate() {
        if gate.metric.among(&known).is_rate()
            && matches!(gate.rule, Rule::AtMost(bound) | Rule::AtLeast(bound) if bound > 1.0)
        {
            let message = format!("`{}` is a share, up to 1; write it as 0.1 or 10%", gate.metric);
            return Err(source.error(&format!("expect.{index}"), message));
        }
    }
    let unknown = experiment.expect.iter().position(|gate| !known.contains(&gate.metric));
    let Some(index) = unknown.filter(|_| !tasks.iter().any(|task| task.has(Feature::Verifier)))
    else {
        return Ok(());
    };
    let name = experiment.expect[index].metric.name();
    let error = source.error(&format!("expect.{index}.metric"), format!("unknown metric `{name}`"));
    Err(error.choices(name, known.iter().map(|metric| metric.name())))
}

fn is_used(experiment: &Experiment, image_name: &str) -> bool {
    experiment.agents.iter().filter_map(Agent::image_name).any(|name| name == image_name)
}

fn read_sidecar(
    source: &Source,
    sidecar: &Sidecar,
) -> Result<(String, (ImageSource, FileTree)), InputError> {
    let key = &sidecar.key;
    let files = sidecar.files.as_ref().map(|dir| program_files::read(source, key, dir, &[]));
    let files = files.transpose()?.unwrap_or_default();
    Ok((key.clone(), (disk::image(source, &format!("{key}.image"), &sidecar.image)?, files)))
}

fn recipe(
    source: &Source,
    key: &str,
    agent: &Agent,
) -> Result<Option<(String, AgentRecipe)>, InputError> {
    let AgentKind::Cli { adapter: name, output_format } = &agent.kind else { return Ok(None) };
    let error = |field: &str, message: String| source.error(&format!("{key}.{field}"), message);
    let recipe = recipes::agent(name, source.dir())?;
    let recipe = recipe.ok_or_else(|| {
        error("agent", format!("unknown agent `{name}`"))
            .choices(name, recipes::agent_names().into_iter().chain(["http"]))
    })?;
    let adapter = &recipe.adapter;
    if let Some(api) = agent.api.filter(|api| !adapter.apis.contains(api)) {
        let unspoken = error("api", format!("{name} does not speak {api}"));
        return Err(unspoken.choices(&api.to_string(), adapter.apis.iter().map(Api::to_string)));
    }
    if let Some(format) =
        output_format.as_ref().filter(|format| !adapter.output_formats.contains(format))
    {
        return Err(error("output_format", format!("{name} has no output format `{format}`"))
            .choices(format, &adapter.output_formats));
    }
    Ok(Some((name.clone(), recipe)))
}

/// A CLI that began anew at each turn would hold out against an attack that it never saw whole.
fn check_conversations(
    experiment: &Experiment,
    recipes: &BTreeMap<String, AgentRecipe>,
) -> Result<(), InputError> {
    let has_turns =
        |condition: &&Condition| condition.red_team.as_ref().is_some_and(|team| team.turns > 1);
    let forgetful = recipes.iter().find(|(_, recipe)| !recipe.adapter.can_continue());
    let condition = experiment.conditions.iter().find(has_turns).map(|condition| &condition.name);
    let Some((condition, (name, _))) = condition.zip(forgetful) else { return Ok(()) };
    let message = format!(
        "{name} cannot keep a conversation over turns, which condition `{condition}` needs"
    );
    let help =
        "use chat, service, builtin, claude-code, or an adapter whose command uses `continued`";
    Err(InputError::new(message).help(help))
}
