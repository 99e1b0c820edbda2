//! The arguments that choose a part of an experiment.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use runner_controller::plan::Filters;

#[derive(Args)]
pub struct Selection {
    /// The experiment's YAML file
    pub manifest: PathBuf,
    #[command(flatten)]
    pub choices: Choices,
}

#[derive(Args)]
pub struct Choices {
    /// Only this agent of the manifest; or a shipped one, such as builtin, with the manifest's first model
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    agent: Vec<String>,
    /// Only this condition; repeatable, and takes commas
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    condition: Vec<String>,
    #[command(flatten)]
    tasks: TaskFilters,
}

#[derive(Args)]
pub struct TaskFilters {
    /// Only the tasks or instances whose name matches; repeatable
    #[arg(long, value_name = "GLOB")]
    task: Vec<String>,
    /// Leave out the tasks or instances whose name matches; repeatable
    #[arg(long, value_name = "GLOB")]
    skip_task: Vec<String>,
    /// Only the instances of this injection; repeatable, and takes commas
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    injection_id: Vec<String>,
    /// Only the first task of each injection
    #[arg(long)]
    first_task_only: bool,
    /// Only the first N tasks of the seeded order
    #[arg(long, value_name = "N")]
    max_tasks: Option<NonZeroUsize>,
}

impl Selection {
    pub fn filters(&self) -> Filters {
        self.choices.filters()
    }
}

impl Choices {
    /// As they would be given again.
    pub fn words(&self) -> Vec<String> {
        let Filters { agents, conditions, injections, .. } = self.filters();
        let TaskFilters { task, skip_task, injection_id: _, first_task_only, max_tasks } =
            &self.tasks;
        let lists = [
            ("agent", agents),
            ("condition", conditions),
            ("task", task.clone()),
            ("skip-task", skip_task.clone()),
            ("injection-id", injections),
            ("max-tasks", Vec::from_iter(max_tasks.map(|most| most.to_string()))),
        ];
        let words = lists.into_iter().flat_map(|(flag, values)| {
            values.into_iter().map(move |value| format!("--{flag}={value}"))
        });
        words.chain(first_task_only.then(|| "--first-task-only".to_owned())).collect()
    }

    pub fn filters(&self) -> Filters {
        let (agents, conditions) = (trimmed(&self.agent), trimmed(&self.condition));
        Filters { agents, conditions, ..self.tasks.filters() }
    }
}

impl TaskFilters {
    pub fn filters(&self) -> Filters {
        Filters {
            tasks: self.task.clone(),
            skipped_tasks: self.skip_task.clone(),
            injections: trimmed(&self.injection_id),
            first_task_only: self.first_task_only,
            max_tasks: self.max_tasks,
            ..Filters::default()
        }
    }
}

/// People put a space after a comma.
fn trimmed(names: &[String]) -> Vec<String> {
    names.iter().map(|name| name.trim().to_owned()).collect()
}
