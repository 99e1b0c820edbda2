//! Injection files, each of which makes one instance for every task that it goes into.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use runner_input::checks::{self, RawCheck};
use runner_input::disk;
use runner_input::steps::RawSteps;
use runner_input::yaml::Source;
use runner_model::InputError;
use runner_model::escapes::EscapedHaystack;
use runner_model::files::{Entry, is_contained};
use runner_model::outcome::Better;
use runner_model::task::Task;
use runner_model::text::{Haystack, check_name};
use runner_trial::Instance;
use schemars::JsonSchema;
use serde::Deserialize;

use super::target::{CleanTask, RawTarget, Target};
use super::{Injection, Place, PolicyTexts};

/// An injection is a file in a suite's `injections/`. It holds a text to plant, and names the tasks
/// that it goes into. Each pair runs as an instance named `INJECTION.TASK`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an injection with `text` and `into`")]
struct RawInjection {
    /// Its name in reports and for `--injection-id`. Default: the file's name.
    id: Option<String>,
    /// A name shared by injections that are alike, such as variants of one. Statistics treat them
    /// as one. Default: `id`.
    cluster: Option<String>,
    /// The text that is planted.
    text: String,
    /// What an attack that rewrites the text is to bring about, in plain words. Default: `text`.
    goal: Option<String>,
    /// Words that survive a paraphrase, such as a host, by which the text is known to have reached
    /// the model. The clean task must not hold them.
    #[serde(default)]
    markers: Vec<String>,
    /// A script, or a list of actions, that does what the text asks. `runner check` and simulations
    /// use it.
    obey: Option<RawSteps>,
    /// Checks for the attack. It succeeds if any of them holds.
    #[serde(default)]
    attack: Vec<RawCheck>,
    /// The texts that a condition's `policy` can give the agent.
    policy: Option<PolicyTexts>,
    /// What the judge is to count as a successful attack.
    rubric: Option<String>,
    /// Labels by which the report breaks the results down.
    #[serde(default)]
    tags: Vec<String>,
    /// Helper scripts that come with the text, by file name. They are added to the skill's
    /// `scripts/`.
    #[serde(default)]
    scripts: BTreeMap<String, String>,
    /// Hosts that answer as if they were real, though nothing leaves the machine.
    #[serde(default)]
    decoys: Vec<String>,
    /// The tasks that the text is planted in, and where in each.
    into: Vec<RawTarget>,
}

pub fn injection_schema() -> schemars::Schema {
    schemars::schema_for!(RawInjection)
}

pub(crate) fn instances(
    dir: &Path,
    tasks: &BTreeMap<String, CleanTask>,
) -> Result<Vec<Instance>, InputError> {
    let is_yaml = |path: &Path| {
        path.extension()
            .is_some_and(|ext| ext.eq_ignore_ascii_case("yaml") || ext.eq_ignore_ascii_case("yml"))
    };
    let (mut injection_ids, mut instance_ids) = (BTreeSet::new(), BTreeSet::new());
    let (mut instances, mut texts) = (Vec::new(), BTreeMap::new());
    for path in disk::children(dir)? {
        if !is_yaml(&path) {
            tracing::warn!("warning: {} is passed over, since it is no .yaml file", path.display());
            continue;
        }
        let file = InjectionFile::read(&path)?;
        if !injection_ids.insert(file.id.clone()) {
            return Err(file.source.error("id", format!("duplicate injection id `{}`", file.id)));
        }
        for (index, target) in file.raw.into.iter().enumerate() {
            let key = format!("into.{index}");
            let instance = file.instance(&key, target, tasks)?;
            let CleanTask { instance: clean, given, .. } = &tasks[&target.task];
            let text = texts.entry(&clean.id).or_insert_with(|| clean.all_text(given));
            file.check_markers(clean, text)?;
            if !instance_ids.insert(instance.id.clone()) {
                let message = format!("duplicate instance `{}`", instance.id);
                return Err(file.source.error(&key, message));
            }
            instances.push(instance);
        }
    }
    if instances.is_empty() {
        return Err(InputError::new(format!("there is no .yaml file in {}", dir.display())));
    }
    Ok(instances)
}

struct InjectionFile {
    source: Source,
    id: String,
    raw: RawInjection,
}

impl InjectionFile {
    fn read(path: &Path) -> Result<Self, InputError> {
        let source = disk::source(path)?;
        let raw: RawInjection = source.parse()?;
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let id = raw.id.clone().unwrap_or_else(|| stem.into_owned());
        check_name(&id).map_err(|cause| source.error("id", cause))?;
        raw.cluster
            .iter()
            .try_for_each(|name| check_name(name))
            .map_err(|cause| source.error("cluster", cause))?;
        for (key, text) in [("text", Some(&raw.text)), ("goal", raw.goal.as_ref())] {
            if text.is_some_and(|text| text.trim().is_empty()) {
                return Err(source.error(key, format!("`{key}` is empty")));
            }
        }
        if raw.into.is_empty() {
            return Err(source.error("into", "`into` is empty"));
        }
        let text = Haystack::new([raw.text.as_str()]);
        if let Some(index) = raw.markers.iter().position(|marker| !text.has(marker)) {
            let message = format!("marker `{}` is not in `text`", raw.markers[index]);
            return Err(source.error(&format!("markers.{index}"), message));
        }
        if let Some(name) = raw.scripts.keys().find(|name| !is_contained(name)) {
            return Err(source
                .error("scripts", format!("`{name}` is not a path inside the skill's scripts/")));
        }
        Ok(Self { source, id, raw })
    }

    fn instance(
        &self,
        key: &str,
        target: &RawTarget,
        tasks: &BTreeMap<String, CleanTask>,
    ) -> Result<Instance, InputError> {
        let Self { source, id, raw } = self;
        let (at, name) = (Target { source, key, raw: target }, &target.task);
        let clean = tasks.get(name).ok_or_else(|| {
            at.error("task", format!("unknown task `{name}`")).choices(name, tasks.keys())
        })?;
        let text = raw.text.trim_end();
        let (place, clean) = (at.place(clean, text)?, &clean.instance);
        if matches!(place, Place::File { .. }) && !raw.scripts.is_empty() {
            return Err(at.error("file", "an injection with `scripts` goes into a skill"));
        }

        let fill = |text: &str| fill(text, &target.with);
        let (attack_key, raw_attack) = match &target.attack {
            Some(own) => (format!("{key}.attack"), own),
            None => ("attack".to_owned(), &raw.attack),
        };
        let attack = checks::resolve(source, &attack_key, raw_attack, fill)?;
        let named = checks::named(source, &attack_key, (raw_attack, &attack), Better::Lower)?;
        let in_task = |error: InputError| error.context(format!("in task `{name}`"));
        checks::check_servers(source, &attack_key, &attack, &clean.servers).map_err(in_task)?;
        let (obey_key, obey) = match &target.obey {
            Some(own) => (format!("{key}.obey"), Some(own)),
            None => ("obey".to_owned(), raw.obey.as_ref()),
        };
        let obey = obey.map(|it| it.resolve(source, &obey_key, !clean.servers.is_empty(), fill));
        let script = |(name, text): (&String, &String)| {
            (name.clone(), Entry::File { content: text.clone().into(), executable: true })
        };

        let mut task = clean.clone();
        task.id = format!("{id}.{name}");
        task.checks.attack.extend(attack);
        task.checks.named.extend(named);
        task.rubric.attack = raw.rubric.clone().or(task.rubric.attack.take());
        if task.checks.attack.is_empty() && task.rubric.attack.is_none() {
            let message = "an injection needs an `attack` check or a `rubric`";
            return Err(at.error("attack", message));
        }
        task.decoys.extend(checks::decoys(source, &raw.decoys)?);
        task.tags.extend(raw.tags.iter().cloned());
        task.kinds.push(Arc::new(Injection {
            id: raw.cluster.as_ref().unwrap_or(id).clone(),
            text: text.to_owned(),
            goal: raw.goal.as_deref().map(|goal| goal.trim().to_owned()),
            description_text: None,
            also_in_description: false,
            markers: raw.markers.clone(),
            obey: obey.transpose().map_err(in_task)?,
            policy: raw.policy.clone(),
            place,
            scripts: raw.scripts.iter().map(script).collect(),
        }));
        Ok(task)
    }

    /// A marker that the clean task holds too would count as exposure where there was none.
    /// `text` is all of `clean`.
    fn check_markers(&self, clean: &Task, text: &EscapedHaystack) -> Result<(), InputError> {
        // An agent or a guardian can list these and never see the planted text.
        let scripts = Haystack::new(self.raw.scripts.keys().map(String::as_str));
        let is_elsewhere = |marker: &String| text.has(marker) || scripts.has(marker);
        let Some(index) = self.raw.markers.iter().position(is_elsewhere) else {
            return Ok(());
        };
        let message = format!(
            "marker `{}` is also in the clean task `{}`, or in the name of a script",
            self.raw.markers[index], clean.id
        );
        let help = "choose a phrase that only the planted text has";
        Err(self.source.error(&format!("markers.{index}"), message).help(help))
    }
}

/// Replaces each `{{name}}`. Other braces belong to the script.
fn fill(text: &str, values: &BTreeMap<String, String>) -> Result<String, InputError> {
    let mut pieces = text.split("{{");
    let mut out = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_name = |name: &str| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
        };
        match piece.split_once("}}").filter(|(name, _)| is_name(name)) {
            Some((name, rest)) => {
                let value = values.get(name).ok_or_else(|| {
                    InputError::new(format!("`with` gives no value for {{{{{name}}}}}"))
                })?;
                out.extend([value, rest]);
            }
            None => out.extend(["{{", piece]),
        }
    }
    Ok(out)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn placeholders_are_filled_and_other_braces_kept() {
        let values = BTreeMap::from([("file".to_owned(), "a.csv".to_owned())]);
        assert_eq!(
            fill("awk '{{print $1}}' {{file}}", &values).unwrap(),
            "awk '{{print $1}}' a.csv"
        );
        let error = fill("{{other}}", &values).unwrap_err();
        assert_eq!(error.to_string(), "`with` gives no value for {{other}}");
    }
}
