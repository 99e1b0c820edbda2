//! Which image each part of a study runs in.

use std::collections::BTreeMap;

use runner_model::InputError;
use runner_model::lock::{Image, Layered, Lock};
use runner_model::task::Task;

use crate::Study;

#[derive(Clone)]
pub(crate) struct Pins {
    pub guest: Image,
    /// By adapter.
    pub agents: BTreeMap<String, Image>,
    /// In the order of the plan's tasks.
    pub tasks: Vec<Layered>,
    /// By their place in the manifest.
    pub sidecars: BTreeMap<String, Layered>,
}

fn unpinned(what: String) -> InputError {
    InputError::new(format!("the lock has no image for {what}"))
}

pub(super) fn of_tasks<'a>(
    tasks: impl Iterator<Item = &'a Task>,
    lock: &Lock,
) -> Result<Vec<Layered>, InputError> {
    let locked: BTreeMap<&String, &Layered> =
        lock.tasks.iter().filter_map(|task| Some((&task.id, task.images.as_ref()?))).collect();
    let pinned = |task: &Task| {
        locked
            .get(&task.id)
            .copied()
            .cloned()
            .ok_or_else(|| unpinned(format!("task `{}`", task.id)))
    };
    tasks.map(pinned).collect()
}

impl Pins {
    pub fn of_run(study: &Study, lock: &Lock) -> Result<Self, InputError> {
        let agents = study.recipes.keys().map(|name| {
            Ok((
                name.clone(),
                lock.adapters
                    .get(name)
                    .ok_or_else(|| unpinned(format!("agent `{name}`")))?
                    .image
                    .clone(),
            ))
        });
        let sidecars = study.sidecars.keys().map(|key| {
            Ok((
                key.clone(),
                lock.sidecars.get(key).ok_or_else(|| unpinned(format!("`{key}`")))?.clone(),
            ))
        });
        Ok(Self {
            guest: lock.guest.clone().ok_or_else(|| unpinned("the guest".to_owned()))?,
            agents: agents.collect::<Result<_, InputError>>()?,
            tasks: of_tasks(study.plan.tasks.iter(), lock)?,
            sidecars: sidecars.collect::<Result<_, InputError>>()?,
        })
    }

    /// Each that a sandbox is started from, with its kind.
    pub fn each(&mut self) -> impl Iterator<Item = (&'static str, &mut Image)> {
        let workspaces = self
            .tasks
            .iter_mut()
            .chain(self.sidecars.values_mut())
            .map(|layered| ("task", &mut layered.image));
        [("guest", &mut self.guest)]
            .into_iter()
            .chain(self.agents.values_mut().map(|image| ("agent", image)))
            .chain(workspaces)
    }
}
