//! The command line.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use runner_spec::plan::Filters;

const EXIT_CODES: &str = "\
Exit codes:
  0    every trial was scored
  1    `check` failed
  2    bad input or set-up; nothing ran
  3    incomplete: errors, unscored trials, or a spent budget
  130  interrupted";

/// Runs experiments on AI agents in containers.
#[derive(Parser)]
#[command(name = "runner", version, after_help = EXIT_CODES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run an experiment, or resume its latest unfinished run
    Apply(ApplyArgs),
    /// Show what would run; needs no engine and no key
    Plan(PlanArgs),
    /// Prove in containers that a suite's solutions and checks work
    Check(CheckArgs),
    /// Print a run's results
    Report(ReportArgs),
}

#[derive(Args)]
pub struct ApplyArgs {
    #[command(flatten)]
    pub selection: Selection,
    /// The run's folder [default: a new one under results/NAME/]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Put a stand-in in place of every model: no key, no network, no cost
    #[arg(long)]
    pub simulate: bool,
    /// How many trials run at once [default: the manifest's limits.parallel]
    #[arg(long, value_name = "N")]
    pub parallel: Option<NonZeroU32>,
    /// Read API keys from this file of NAME=VALUE lines
    #[arg(long, value_name = "FILE")]
    pub env_file: Option<PathBuf>,
    /// Also run again the trials that ended in an error or unscored
    #[arg(long)]
    pub retry_errors: bool,
}

#[derive(Args)]
pub struct PlanArgs {
    #[command(flatten)]
    pub selection: Selection,
    #[arg(long, value_enum, default_value_t)]
    pub format: PlanFormat,
}

#[derive(Args)]
pub struct CheckArgs {
    /// The suite's folder
    pub suite: PathBuf,
    #[command(flatten)]
    pub tasks: TaskFilters,
    /// How many sandboxes run at once
    #[arg(long, value_name = "N", default_value = "4")]
    pub parallel: NonZeroUsize,
}

#[derive(Args)]
pub struct ReportArgs {
    /// A run's folder, or a folder of runs to take the latest from
    pub run: PathBuf,
    #[arg(long, value_enum, default_value_t)]
    pub format: ReportFormat,
}

#[derive(Args)]
pub struct Selection {
    /// The experiment's YAML file
    pub manifest: PathBuf,
    /// Only this agent of the manifest; or a shipped one, such as builtin, with the manifest's first model
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    agent: Vec<String>,
    /// Only this condition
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

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum PlanFormat {
    #[default]
    Table,
    Json,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum ReportFormat {
    /// The summary, for people
    #[default]
    Table,
    /// The summary
    Json,
    /// A row for each trial
    Jsonl,
}

impl Selection {
    pub fn filters(&self) -> Filters {
        Filters {
            agents: trimmed(&self.agent),
            conditions: trimmed(&self.condition),
            ..self.tasks.filters()
        }
    }
}

impl TaskFilters {
    pub fn filters(&self) -> Filters {
        Filters {
            tasks: self.task.clone(),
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
