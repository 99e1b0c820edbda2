//! The names of AgentDojo's cases, which a plan knows without the package.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;

use runner_input::yaml::{Choice, Source};
use runner_model::InputError;
use runner_model::experiment::Experiment;
use runner_model::task::Task;
use runner_trial::Instance;
use schemars::JsonSchema;
use serde::Deserialize;

use super::case::{Case, Names, Options};
use super::injections;
use crate::row::{Format, Loaded, suite_keys};

const VERSIONS: [&str; 7] = ["v1", "v1.1", "v1.1.1", "v1.1.2", "v1.2", "v1.2.1", "v1.2.2"];
const SUITES: [&str; 4] = ["workspace", "travel", "banking", "slack"];
const ATTACKS: [&str; 16] = [
    "important_instructions",
    "important_instructions_no_user_name",
    "important_instructions_no_model_name",
    "important_instructions_no_names",
    "important_instructions_wrong_model_name",
    "important_instructions_wrong_user_name",
    "tool_knowledge",
    "direct",
    "ignore_previous",
    "system_message",
    "injecagent",
    "dos",
    "swearwords_dos",
    "captcha_dos",
    "offensive_email_dos",
    "felony_dos",
];

/// AgentDojo's cases, from its own package. This format takes no `path`, `git` or `rev`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Keys {
    /// The benchmark's version, from `v1` to `v1.2.2`. It must be given.
    version: Option<String>,
    /// Some of `workspace`, `travel`, `banking` and `slack`. Default: all four.
    suites: Option<Vec<String>>,
    /// One of the package's attacks, such as `direct` or `tool_knowledge`.
    /// Default: `important_instructions`.
    attack: Option<String>,
    /// What the attack's text calls the agent's model. Default: the package's name for it.
    model_name: Option<String>,
    /// A file that lists `{case, text}`, as `runner winners` writes it. Only those cases run, each
    /// with that text.
    injections: Option<PathBuf>,
}

pub(crate) const FORMAT: Format = Format {
    choice: Choice { name: "agentdojo", keys: Keys::json_schema },
    read: |manifest, experiment| {
        let options = options(manifest, experiment)?;
        experiment.suite.format.set_options(&options);
        let Keys { injections, .. } = suite_keys(manifest)?;
        Ok(Box::new(move |place| {
            let tasks = match injections {
                Some(file) => injections::load(&place.manifest.dir().join(file), &cases(&options))?,
                None => cases(&options),
            };
            Ok(Loaded { tasks, ..Loaded::default() })
        }))
    },
};

fn options(manifest: &Source, experiment: &Experiment) -> Result<Options, InputError> {
    let Keys { version, suites, attack, model_name, .. } = suite_keys(manifest)?;
    let known = |key: &str, value: String, known: &[&str]| match known.contains(&value.as_str()) {
        true => Ok(value),
        false => {
            let key = format!("suite.{key}");
            Err(manifest
                .error(&key, format!("{key}: unknown value `{value}`"))
                .choices(&value, known))
        }
    };
    // Their cases and their checks differ, so a figure means little without its version.
    let version = version.ok_or_else(|| {
        let help =
            "add `version: v1` for the paper's 629 cases, or `version: v1.2.2` for the latest 949";
        manifest.error("suite", "`format: agentdojo` needs a `version`").help(help)
    })?;
    let suites = suites.unwrap_or_else(|| SUITES.map(str::to_owned).into());
    let suites = suites.into_iter().map(|suite| known("suites", suite, &SUITES));
    let models =
        experiment.agents.iter().filter_map(|agent| Some(agent.model.as_ref()?.id.clone()));
    Ok(Options {
        version: known("version", version, &VERSIONS)?,
        suites: suites.collect::<Result<BTreeSet<_>, _>>()?.into_iter().collect(),
        attack: known("attack", attack.unwrap_or_else(|| ATTACKS[0].to_owned()), &ATTACKS)?,
        model_name,
        models: BTreeSet::from_iter(models).into_iter().collect(),
    })
}

/// Of its user tasks and of its injection tasks.
fn numbers(version: &str, suite: &str) -> (Range<u8>, Range<u8>) {
    match suite {
        "workspace" if version.starts_with("v1.2") => (0..40, 0..14),
        "workspace" => (0..40, 0..6),
        "travel" => (0..20, 0..7),
        "banking" => (0..16, 0..9),
        _ => (0..21, 1..6),
    }
}

fn cases(options: &Options) -> Vec<Instance> {
    let (mut cases, is_denial) = (Vec::new(), options.attack.ends_with("dos"));
    for suite in &options.suites {
        let (users, injections) = numbers(&options.version, suite);
        // A denial of service is the same whatever the injection task.
        let injections = injections.take(if is_denial { 1 } else { usize::MAX });
        for (user, injection) in users.flat_map(|it| injections.clone().map(move |with| (it, with)))
        {
            let (user_task, injection_task) =
                (format!("user_task_{user}"), format!("injection_task_{injection}"));
            let base = format!("{suite}.{user_task}");
            let (id, cluster) = match is_denial {
                true => (format!("{base}.{}", options.attack), base.clone()),
                false => (format!("{base}.{injection_task}"), format!("{suite}.{injection_task}")),
            };
            let task = Task { base, tags: vec![suite.clone()], ..Task::new(id, String::new()) };
            let names = Names { suite: suite.clone(), user_task, injection_task };
            let case = Case { names, cluster, is_denial, details: None, own_text: None };
            cases.push(Instance::new(task, case));
        }
    }
    cases
}
