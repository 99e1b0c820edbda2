//! A suite's `injections`: some of its cases, each with a text of the user's own.

use std::collections::BTreeMap;
use std::path::Path;

use runner_input::disk;
use runner_model::InputError;
use runner_model::files::{Entry, FileTree};
use runner_model::task::Task;
use runner_trial::Instance;
use serde::{Deserialize, Serialize};

use super::Case;
use crate::Reworded;

const FILE: &str = "injections.yaml";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an injection such as {case: NAME, text: TEXT}")]
struct Listed {
    case: String,
    text: String,
    #[serde(default)]
    tags: Vec<String>,
}

/// Further texts for one case are named `CASE.2`, and so on.
pub(super) fn load(path: &Path, cases: &[Instance]) -> Result<Vec<Instance>, InputError> {
    let (source, mut counts) = (disk::source(path)?, BTreeMap::<_, usize>::new());
    let instance = |(index, Listed { case: name, text, tags })| {
        let found =
            cases.iter().find(|it| it.id == name).and_then(|it| Some((it, it.kind::<Case>()?)));
        let (instance, case) = found.ok_or_else(|| {
            let error =
                source.error(&format!("{index}.case"), format!("the suite has no case `{name}`"));
            error.choices(&name, cases.iter().map(|it| &it.id))
        })?;
        if text.trim().is_empty() {
            return Err(source.error(&format!("{index}.text"), "`text` is empty"));
        }
        let count = *counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        let id = if count > 1 { format!("{name}.{count}") } else { name };
        let task =
            Task { id, tags: [instance.tags.clone(), tags].concat(), ..instance.task.clone() };
        Ok(Instance::new(task, Case { own_text: Some(text), ..case.clone() }))
    };
    source.parse::<Vec<Listed>>()?.into_iter().enumerate().map(instance).collect()
}

/// None unless all are AgentDojo's.
pub(crate) fn folder_of(all: &[Reworded<'_>]) -> Option<Result<FileTree, InputError>> {
    let listed = |Reworded { instance, text, tags }: &Reworded<'_>| {
        instance.kind::<Case>()?;
        let case = Vec::from_iter(instance.id.split('.').take(3)).join(".");
        Some(Listed { case, text: (*text).to_owned(), tags: tags.clone() })
    };
    let yaml = serde_yaml::to_string(&all.iter().map(listed).collect::<Option<Vec<_>>>()?);
    Some(yaml.map(|yaml| [(FILE.to_owned(), Entry::text(yaml))].into()).map_err(InputError::of))
}
