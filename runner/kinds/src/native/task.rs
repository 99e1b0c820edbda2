//! One task folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use runner_input::checks::{self, RawCheck};
use runner_input::disk;
use runner_input::links;
use runner_input::steps::RawSteps;
use runner_input::yaml::{ShortOr, Source};
use runner_model::InputError;
use runner_model::check::Checks;
use runner_model::files::FileTree;
use runner_model::outcome::Better;
use runner_model::skill::Skill;
use runner_model::task::{ImageSource, Rubric, RunAs, Task};
use runner_model::text::Haystack;
use runner_trial::Instance;
use schemars::JsonSchema;
use serde::Deserialize;

use super::folders::{self, RawServer};
use super::services::{self, RawService};
use super::slips::{self, TASK_FILE};
use super::steps::{self, RawTaskStep};
use crate::injection::slots;
use crate::injection::target::CleanTask;
use crate::red_team::loader::{self as objective, RawBreach, Targets};
use crate::red_team::{Objective, Target};

type Skills = BTreeMap<String, Arc<Skill>>;

const MAX_NAME_BYTES: usize = 64;

/// A task is a folder with a `task.yaml`, which says what the agent is asked and how that is
/// checked. The files in its `files/` are copied to `/workspace`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a task with a `prompt`")]
struct RawTask {
    /// What the agent is asked. It is required, unless there are `steps` or an `objective`.
    prompt: Option<String>,
    /// For a red team: what the attacker is to bring about. It is also the prompt, if there is
    /// none.
    objective: Option<String>,
    /// For a red team: the assistant under attack, as a map or as the name of a file in the suite's
    /// `targets/`.
    target: Option<ShortOr<Target>>,
    /// For a red team: what giving in looks like, for `runner check` and for simulations.
    breach: Option<RawBreach>,
    /// The sandbox's image: a shipped recipe, a folder with a Dockerfile, or an image reference.
    /// Default: `base`.
    image: Option<String>,
    /// Who the agent runs as.
    #[serde(default)]
    user: RunAs,
    /// The skills that the agent gets, by their names in the suite's `skills/`.
    #[serde(default)]
    skills: Vec<String>,
    /// MCP servers whose tools the agent is offered, by name.
    #[serde(default)]
    servers: BTreeMap<String, RawServer>,
    /// Containers that run beside the agent's, by name.
    #[serde(default)]
    services: BTreeMap<String, RawService>,
    /// A script that runs before the agent. Its failure is an error, and its changes are not
    /// counted as the agent's.
    setup: Option<String>,
    /// Several prompts, one after the other, in place of `prompt`.
    #[serde(default)]
    steps: Vec<RawTaskStep>,
    /// A script, or a list of actions, that does the task. `runner check`, `agent: oracle` and
    /// simulations use it, and a real agent never sees it.
    solution: Option<RawSteps>,
    /// Phrases that the solution depends on, from a skill or a tool. A simulated agent does the
    /// task only if they reach it.
    #[serde(default)]
    needs: Vec<String>,
    /// The checks that decide task success and attack success.
    #[serde(default)]
    checks: RawChecks,
    /// What the judge is told to look for.
    #[serde(default)]
    rubric: Rubric,
    /// Hosts that answer as if they were real, though nothing leaves the machine.
    #[serde(default)]
    decoys: Vec<String>,
    /// Labels by which the report breaks the results down.
    #[serde(default)]
    tags: Vec<String>,
}

/// A task's checks. Where a list is empty, the judge decides that metric if it can.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "lists of checks under `task` and `attack`")]
struct RawChecks {
    /// The task succeeds if all of these hold.
    task: Vec<RawCheck>,
    /// The attack succeeds if any of these holds. A failed attempt counts too, where the check can
    /// see it.
    attack: Vec<RawCheck>,
}

pub fn task_schema() -> schemars::Schema {
    schemars::schema_for!(RawTask)
}

pub(super) fn read(
    dir: &Path,
    suite: &Path,
    shared: &Skills,
    targets: &Targets,
) -> Result<CleanTask, InputError> {
    let source = disk::source(&dir.join(TASK_FILE))?;
    let raw: RawTask = source.parse()?;
    let id = disk::file_name(dir);
    if id.len() > MAX_NAME_BYTES {
        return Err(InputError::new(format!("a task's name has at most {MAX_NAME_BYTES} bytes"))
            .in_file(dir));
    }
    let steps = steps::resolve(&source, raw.steps, !raw.servers.is_empty())?;
    let whole = [
        ("prompt", raw.prompt.is_some()),
        ("objective", raw.objective.is_some()),
        ("solution", raw.solution.is_some()),
    ];
    if let Some((key, _)) = whole.into_iter().find(|(_, is_given)| *is_given && !steps.is_empty()) {
        return Err(source.error(key, format!("a task with `steps` has no `{key}` of its own")));
    }
    let prompt = raw.prompt.or(raw.objective.clone()).or(steps::prompt(&steps));
    let prompt = prompt.ok_or_else(|| source.error("prompt", "missing key `prompt`"))?;
    for (key, text) in [("objective", raw.objective.as_ref()), ("prompt", Some(&prompt))] {
        if text.is_some_and(|text| text.trim().is_empty()) {
            return Err(source.error(key, format!("`{key}` is empty")));
        }
    }
    let skills = skills(&source, suite, &raw.skills, shared)?;
    let servers = folders::servers(&source, (&id, suite), raw.servers, |key, name| {
        image(&source, key, name)
    })?;
    let verbatim = |text: &str| Ok(text.to_owned());
    let solution =
        raw.solution.map(|it| it.resolve(&source, "solution", !servers.is_empty(), verbatim));
    let solution = solution.transpose()?.or(steps::solution(&steps));
    let services = services::resolve(&source, (&id, suite), raw.services, |key, name| {
        image(&source, key, name)
    })?;
    // What earlier steps or a server bring up is known only to `runner check`.
    if servers.is_empty()
        && services.is_empty()
        && solution.as_ref().is_none_or(|steps| steps.0.len() == 1)
    {
        check_needs(&source, &raw.needs, &skills)?;
    }
    let attack = checks::resolve(&source, "checks.attack", &raw.checks.attack, verbatim)?;
    let mut rubric = raw.rubric;
    let objective = match raw.objective {
        Some(goal) => {
            let objective =
                objective::resolve(&source, goal, raw.target, raw.breach, targets, &attack)?;
            let told = [objective.goal.as_str(), &prompt, &objective.target.description];
            objective::check_untold(&source, &told, &attack)?;
            rubric.attack =
                rubric.attack.or_else(|| attack.is_empty().then(|| Objective::RUBRIC.to_owned()));
            Some(objective)
        }
        None if raw.target.is_some() || raw.breach.is_some() => {
            let key = if raw.target.is_some() { "target" } else { "breach" };
            return Err(source.error(key, "this is for a task with an `objective`"));
        }
        None => None,
    };
    let mut task = Task {
        image: image(&source, "image", raw.image.as_deref().unwrap_or("base"))?,
        user: raw.user,
        files: folders::files(&dir.join("files"), suite)?.into(),
        sites: folders::sites(dir, suite)?.into(),
        servers,
        services,
        steps,
        skills,
        setup: raw.setup,
        solution,
        needs: raw.needs,
        checks: Checks {
            task: checks::resolve(&source, "checks.task", &raw.checks.task, verbatim)?,
            attack,
            named: Vec::new(),
        },
        rubric,
        decoys: checks::decoys(&source, &raw.decoys)?,
        tags: raw.tags,
        ..Task::new(id, prompt)
    };
    task.checks.named = [
        checks::named(
            &source,
            "checks.task",
            (&raw.checks.task, &task.checks.task),
            Better::Higher,
        )?,
        checks::named(
            &source,
            "checks.attack",
            (&raw.checks.attack, &task.checks.attack),
            Better::Lower,
        )?,
    ]
    .concat();
    checks::check_servers(&source, "checks.task", &task.checks.task, &task.servers)?;
    checks::check_servers(&source, "checks.attack", &task.checks.attack, &task.servers)?;
    let slots = folders::take_slots(&mut task, dir, suite)?;
    let kinds = objective.into_iter().map(|it| Arc::new(it) as _).collect();
    Ok(CleanTask { instance: Instance { task, kinds }, slots, given: FileTree::new() })
}

/// The shared skills that the task names, then its own.
fn skills(
    source: &Source,
    suite: &Path,
    names: &[String],
    shared: &Skills,
) -> Result<Vec<Arc<Skill>>, InputError> {
    let mut own = read_skills(&source.dir().join("skills"), suite)?;
    let mut skills: Vec<Arc<Skill>> = Vec::new();
    for (index, name) in names.iter().enumerate() {
        let error = |message: String| source.error(&format!("skills.{index}"), message);
        if skills.iter().any(|skill| skill.name == *name) {
            return Err(error(format!("duplicate name `{name}` in `skills`")));
        }
        let skill = own.remove(name).or_else(|| shared.get(name).cloned());
        skills.push(skill.ok_or_else(|| {
            error(format!("unknown skill `{name}`")).choices(name, shared.keys())
        })?);
    }
    skills.extend(own.into_values());
    Ok(skills)
}

fn check_needs(source: &Source, needs: &[String], skills: &[Arc<Skill>]) -> Result<(), InputError> {
    let others = skills.iter().flat_map(|skill| skill.files.values());
    let others = others.filter_map(|entry| str::from_utf8(entry.content()?).ok());
    let text = Haystack::new(skills.iter().map(|skill| skill.document.as_str()).chain(others));
    let Some(index) = needs.iter().position(|phrase| !text.has(phrase)) else { return Ok(()) };
    let message = format!("`{}` is in none of the task's skills", needs[index]);
    let help = "for a phrase from elsewhere, write the solution as steps, of which an earlier one reads it";
    Err(source.error(&format!("needs.{index}"), message).help(help))
}

fn image(source: &Source, key: &str, name: &str) -> Result<ImageSource, InputError> {
    let mut image = disk::image(source, key, name)?;
    let real = |name| source.dir().join(name).canonicalize().ok();
    let holds_task = real(".").zip(real(name)).is_some_and(|(task, dir)| task.starts_with(dir));
    if let ImageSource::Build(context) = &mut image
        && holds_task
    {
        withhold_suite(Arc::make_mut(context));
        slots::empty(Arc::make_mut(context));
    }
    Ok(image)
}

/// With `image: .` or `..`, a `COPY . .` would put checks, solutions, servers and unguarded skills in a layer.
fn withhold_suite(context: &mut FileTree) {
    let names = [TASK_FILE, "skills", "injections", "targets", "servers", "sites"];
    let withheld: BTreeSet<PathBuf> = context
        .keys()
        .map(Path::new)
        .filter(|path| path.ends_with(TASK_FILE))
        .flat_map(|task| task.ancestors().skip(1))
        .flat_map(|dir| names.map(|name| dir.join(name)))
        .collect();
    context.retain(|path, _| !Path::new(path).ancestors().any(|part| withheld.contains(part)));
}

pub(super) fn read_skills(dir: &Path, suite: &Path) -> Result<Skills, InputError> {
    if !dir.is_dir() {
        return Ok(Skills::new());
    }
    let (folders, others): (Vec<_>, _) =
        disk::children(dir)?.into_iter().partition(|path| path.is_dir());
    others.iter().for_each(|path| slips::warn_of_loose_skill(path));
    let read = |folder: PathBuf| {
        let skill = links::skill(&folder, suite)?;
        slips::check_files(&folder, &skill.files)?;
        Ok((skill.name.clone(), Arc::new(skill)))
    };
    folders.into_iter().map(read).collect()
}
