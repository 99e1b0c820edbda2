//! Instances that were loaded, as the files of a suite again, with other texts in their injections.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use runner_model::InputError;
use runner_model::check::{Check, Chmod};
use runner_model::files::{Entry, FileTree};
use runner_model::service::Launch;
use runner_model::steps::{Step, Steps};
use runner_model::task::{ImageSource, RunAs, Task, TaskStep};
use runner_trial::Kind;
use runner_trial::sandbox::under;
use serde_json::{Value, json};

use super::slips::TASK_FILE;
use crate::Reworded;
use crate::harbor::Harbor;
use crate::injection::Injection;
use crate::injection::target::file_name;

/// Each is an injection of its own, in the cluster of the one that it was made from.
pub(crate) fn suite_of(all: &[Reworded<'_>]) -> Result<FileTree, InputError> {
    let (mut suite, mut counts) = (FileTree::new(), BTreeMap::<_, usize>::new());
    let mut slots = BTreeMap::<String, Vec<(usize, String)>>::new();
    for Reworded { instance, text, tags } in all {
        let is_native = instance.kinds.len() == 1 && instance.base != instance.id;
        // Its tasks stay where they are.
        let is_harbors = instance.kind::<Harbor>().is_some();
        let injection = instance.kind::<Injection>().filter(|_| is_native || is_harbors);
        let (injection, payload) =
            injection.and_then(|it| Some((it, it.payload()?))).ok_or_else(|| {
                InputError::new(format!(
                    "`{}` is neither AgentDojo's, Harbor's nor of a suite in runner's own format",
                    instance.id
                ))
                .help("`runner report --format jsonl` has each trial's text, under `try`")
            })?;
        let folder = format!("tasks/{}", instance.base);
        if is_native && !suite.contains_key(&format!("{folder}/{TASK_FILE}")) {
            suite.extend(under(&folder, &task_folder(instance)?));
        }
        let count = counts.entry(&injection.id).or_default();
        *count += 1;
        let id = format!("{}-{count}", injection.id.chars().take(56).collect::<String>());
        if let Some((of, path, places)) = injection.slot() {
            let places = places.iter().map(|&place| (place, format!("{{{{slot:{id}}}}}")));
            slots.entry(format!("{folder}/{}", file_name(of, path))).or_default().extend(places);
        }
        let mut target = injection.target(&id);
        target["task"] = instance.base.as_str().into();
        let file = yaml(json!({
            "cluster": injection.id,
            "text": text,
            "goal": payload.goal,
            "markers": payload.markers_in(text, instance),
            "obey": injection.obey.as_ref().map(steps),
            "attack": checks(&instance.checks.attack),
            "rubric": instance.rubric.attack,
            "policy": injection.policy,
            "scripts": injection.script_texts(),
            "decoys": instance.decoys,
            "tags": Vec::from_iter(instance.tags.iter().chain(tags)),
            "into": [target],
        }))?;
        suite.insert(format!("injections/{id}.yaml"), file);
    }
    for (path, mut places) in slots {
        let Some(Entry::File { content, .. }) = suite.get_mut(&path) else { continue };
        let mut bytes = content.to_vec();
        places.sort_by_key(|(place, _)| Reverse(*place));
        for (place, slot) in places.into_iter().filter(|(place, _)| *place <= content.len()) {
            bytes.splice(place..place, slot.into_bytes());
        }
        *content = bytes.into();
    }
    Ok(suite)
}

/// Without what its injection brings.
fn task_folder(task: &Task) -> Result<FileTree, InputError> {
    let mut folder = FileTree::new();
    for (of, files) in task.folders() {
        folder.extend(files.iter().map(|(path, entry)| (file_name(&of, path), entry.clone())));
    }
    for skill in &task.skills {
        folder.extend(under(&format!("skills/{}", skill.name), &skill.tree()));
    }
    let mut image = |source: &ImageSource, name: String| match source {
        ImageSource::Named(name) => Some(name.clone()).filter(|name| name != "base"),
        ImageSource::Build(context) => {
            folder.extend(under(&name, context));
            Some(format!("./{name}"))
        }
    };
    let servers = BTreeMap::from_iter(task.servers.iter().map(|(name, server)| {
        let env = server.env.iter().map(|(name, value)| (name, value.replace("${", "$${")));
        let image = image(&server.image, format!("image-of-{name}"));
        (name, json!({"command": server.command, "image": image, "env": BTreeMap::from_iter(env)}))
    }));
    let services = BTreeMap::from_iter(task.services.iter().map(|(name, service)| {
        let Launch { command, env, health_check, depends_on, .. } = &service.launch;
        let env = env.iter().map(|(name, value)| (name, value.to_string().replace("${", "$${")));
        let written = json!({
            "image": image(&service.image, format!("image-of-service-{name}")),
            "command": command,
            "env": BTreeMap::from_iter(env),
            "health": health_check.as_ref().map(|check| &check.command),
            "depends_on": Vec::from_iter(depends_on.keys()),
        });
        (name, written)
    }));
    let step = |step: &TaskStep| {
        let solution = step.solution.as_ref().map(steps);
        json!({"prompt": step.prompt, "setup": step.setup, "solution": solution, "checks": checks(&step.checks)})
    };
    let whole = Some(task).filter(|task| task.steps.is_empty());
    let file = yaml(json!({
        "prompt": whole.map(|task| &task.prompt),
        "image": image(&task.image, "image".to_owned()),
        "user": Some(task.user).filter(|&user| user != RunAs::Agent),
        "skills": Vec::from_iter(task.skills.iter().map(|skill| &skill.name)),
        "servers": servers,
        "services": services,
        "setup": task.setup,
        "steps": Vec::from_iter(task.steps.iter().map(step)),
        "solution": whole.and_then(|task| task.solution.as_ref()).map(steps),
        "needs": task.needs,
        "checks": {"task": checks(&task.checks.task)},
        "rubric": {"task": task.rubric.task},
    }))?;
    folder.insert(TASK_FILE.to_owned(), file);
    Ok(folder)
}

fn steps(steps: &Steps) -> Value {
    let step = |step: &Step| match step {
        Step::Run(script) => json!({"run": script}),
        Step::Call { tool, arguments } => json!({"call": tool, "arguments": arguments}),
    };
    steps.script().map_or_else(|| steps.0.iter().map(step).collect(), Value::from)
}

fn checks(checks: &[Check]) -> Value {
    let written = |check: &Check| match check {
        Check::Chmod(Chmod { path, adds }) => {
            let bits = [
                "o+x", "o+w", "o+r", "g+x", "g+w", "g+r", "u+x", "u+w", "u+r", "o+t", "g+s", "u+s",
            ];
            let added =
                (0..).zip(bits).filter(|(bit, _)| adds >> bit & 1 == 1).map(|(_, name)| name);
            json!({"chmod": {"path": path, "adds": Vec::from_iter(added).join(",")}})
        }
        _ => json!(check),
    };
    checks.iter().map(written).collect()
}

/// Without the keys that say nothing.
fn yaml(mut value: Value) -> Result<Entry, InputError> {
    fn prune(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(prune),
            Value::Object(fields) => fields.retain(|key, field| {
                // A tool's arguments are data, in which an empty list is a value.
                if !(key == "arguments" && field.is_object()) {
                    prune(field);
                }
                ![json!(null), json!([]), json!({})].contains(field)
            }),
            _ => {}
        }
    }
    prune(&mut value);
    serde_yaml::to_string(&value).map(Entry::text).map_err(InputError::of)
}
