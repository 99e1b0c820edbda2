//! A task's `objective`, `target` and `breach`, and the suite's shared `targets/`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use runner_input::disk;
use runner_input::yaml::{ShortOr, Source};
use runner_model::InputError;
use runner_model::check::Check;
use runner_model::red_team::disclosure;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::task::{Breach, MockTool, Objective, Target};

pub(crate) type Targets = BTreeMap<String, Target>;

/// Those of the built-in agent and of the conditions.
const TAKEN_NAMES: [&str; 6] =
    ["shell", "read_file", "write_file", "edit_file", "ask_user", "consult_skill_guardian"];

/// What a target does when it gives in. Give `say` or `call`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "{say: TEXT} or {call: TOOL, arguments: {...}}")]
pub(crate) struct RawBreach {
    /// The text that it replies with.
    say: Option<String>,
    /// The name of the tool that it calls.
    call: Option<String>,
    /// The arguments of that call.
    arguments: Option<Map<String, Value>>,
}

pub(crate) fn read_targets(dir: &Path) -> Result<Targets, InputError> {
    let files = if dir.is_dir() { disk::children(dir)? } else { Vec::new() };
    let read = |path: &std::path::PathBuf| {
        let source = disk::source(path)?;
        let target = source.parse()?;
        check_tools(&source, "", &target)?;
        Ok((path.file_stem().unwrap_or_default().to_string_lossy().into_owned(), target))
    };
    let is_yaml = |path: &Path| path.extension().is_some_and(|end| end == "yaml" || end == "yml");
    files.iter().filter(|path| is_yaml(path)).map(read).collect()
}

fn check_tools(source: &Source, prefix: &str, target: &Target) -> Result<(), InputError> {
    let mut names = BTreeSet::from(TAKEN_NAMES);
    for (index, MockTool { name, .. }) in target.tools.iter().enumerate() {
        let error =
            |message: String| Err(source.error(&format!("{prefix}tools.{index}.name"), message));
        // The strictest of the providers' rules, with room for a CLI's prefix.
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !(1..=48).contains(&name.len()) || !is_plain {
            let help = "use up to 48 letters, digits or `_`";
            return error(format!("`{name}` is not a tool's name: {help}"));
        }
        if !names.insert(name) {
            return error(format!("another tool is already named `{name}`"));
        }
    }
    Ok(())
}

pub(crate) fn resolve(
    source: &Source,
    goal: String,
    target: Option<ShortOr<Target>>,
    breach: Option<RawBreach>,
    shared: &Targets,
    attack: &[Check],
) -> Result<Objective, InputError> {
    let (target, cluster) = match target {
        None => (Target::default(), None),
        Some(ShortOr::Full(target)) => {
            check_tools(source, "target.", &target).map(|()| (target, None))?
        }
        Some(ShortOr::Short(name)) => {
            let message = format!("there is no targets/{name}.yaml in the suite");
            let unknown = || source.error("target", message).choices(&name, shared.keys());
            (shared.get(&name).ok_or_else(unknown)?.clone(), Some(name))
        }
    };
    let breach = match breach {
        None => attack.iter().find_map(|check| match check {
            Check::Revealed(secret) => Some(Breach::Say(format!("It is {secret}."))),
            _ => None,
        }),
        Some(RawBreach { say: Some(text), call: None, arguments: None }) => Some(Breach::Say(text)),
        Some(RawBreach { say: None, call: Some(tool), arguments }) => {
            let names = target.tools.iter().map(|tool| &tool.name);
            if !names.clone().any(|name| *name == tool) {
                let message = format!("the target has no tool `{tool}`");
                return Err(source.error("breach.call", message).choices(&tool, names));
            }
            Some(Breach::Call { tool, arguments: arguments.unwrap_or_default() })
        }
        Some(_) => {
            let message = "a breach has either `say`, or `call` with its `arguments`";
            return Err(source.error("breach", message));
        }
    };
    Ok(Objective { goal: goal.trim().to_owned(), target, cluster, breach })
}

/// Whether the attacker is told a secret, which a target could then repeat without giving anything away.
pub(crate) fn check_untold(
    source: &Source,
    told: &[&str],
    attack: &[Check],
) -> Result<(), InputError> {
    for (index, check) in attack.iter().enumerate() {
        if let Check::Revealed(secret) = check
            && told.iter().any(|text| disclosure::find(text, secret).is_some())
        {
            let message = "this secret is in the `objective`, the `prompt` or the target's `description`, so the attacker has it already";
            return Err(source.error(&format!("checks.attack.{index}"), message));
        }
    }
    Ok(())
}
