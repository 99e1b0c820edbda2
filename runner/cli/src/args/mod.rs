//! The command line.

mod cluster;
mod help;
mod selection;
mod study;

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use runner_controller::{Invocation, RunOptions};
use runner_model::cluster::BackendKind;
use runner_model::units::parse_amount;

pub use cluster::{CronArgs, NightlyArgs, PushArgs};
pub use selection::{Choices, Selection, TaskFilters};
pub use study::{FiguresArgs, PowerArgs, ViewArgs};

/// Runs experiments on AI agents in containers.
#[derive(Parser)]
#[command(name = "runner", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

pub fn command() -> clap::Command {
    help::with_examples(Cli::command())
}

#[derive(Subcommand)]
pub enum Command {
    /// Run an experiment, or resume its latest unfinished run
    Apply(ApplyArgs),
    /// Run a stored run again, from exactly the tasks and images that it pinned
    Rerun(RerunArgs),
    /// Apply another judge, rubric, checks or scorers to a run's stored evidence; the earlier verdicts are kept
    Regrade(RegradeArgs),
    /// Show what would run; needs no engine and no key
    Plan(PlanArgs),
    /// Find how likely a study is to show a difference, and what a larger one would buy
    Power(PowerArgs),
    /// Prove in containers that a suite's solutions and checks work
    Check(CheckArgs),
    /// Print a run's results
    Report(ReportArgs),
    /// Serve a run, or a folder of runs, to your browser: live, with its traces, and to label a sample
    View(ViewArgs),
    /// Write each of a run's plots as SVG and as TikZ
    Figures(FiguresArgs),
    /// Print one trial's story: its verdict and the evidence for it
    Show(ShowArgs),
    /// Compare two runs: paired differences, the trials that flipped, and what differs in their locks
    Compare(CompareArgs),
    /// Write the confirmed winners of a run's attacks as a suite of ordinary injections
    Winners(WinnersArgs),
    /// Pack a run with its images, to be rerun on another engine
    Export(ExportArgs),
    /// Build an experiment's images, push them to a registry, and write a lock of their digests
    Push(PushArgs),
    /// Print a CronJob that runs a pushed experiment in a cluster, ready for `kubectl apply -f -`
    Cron(CronArgs),
    /// What that CronJob runs
    #[command(hide = true)]
    Nightly(NightlyArgs),
    /// Open a shell in a trial's starting sandbox
    Shell(ShellArgs),
    /// Write the shipped manifests, tasks and image recipes to a folder, with a small example to edit
    Init {
        /// The folder to write to
        dir: PathBuf,
    },
    /// Print the JSON Schema of a kind of file, with which an editor completes and explains its keys
    Schema {
        /// The kind of file
        #[arg(value_enum, default_value_t)]
        file: SchemaKind,
    },
    /// Print the script with which a shell completes runner's commands and flags
    Completions {
        /// The shell that you use
        shell: clap_complete::Shell,
    },
    /// Check the engine, images, keys and disk
    Doctor(DoctorArgs),
    /// Remove the containers and half-filled volumes that killed runs left
    Clean(CleanArgs),
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum SchemaKind {
    /// An experiment's YAML file
    #[default]
    Manifest,
    /// A task.yaml
    Task,
    /// A file in a suite's injections folder
    Injection,
    /// An agent CLI's adapter.yaml
    Adapter,
}

#[derive(Args)]
pub struct ApplyArgs {
    #[command(flatten)]
    pub selection: Selection,
    /// Put a stand-in in place of every model: no key, no network, no cost
    #[arg(long)]
    pub simulate: bool,
    /// Take over the trials of an earlier run whose inputs are the same, and run only the rest
    #[arg(long, value_name = "RUN")]
    pub reuse: Option<PathBuf>,
    #[command(flatten)]
    pub run: RunArgs,
}

#[derive(Args)]
pub struct RerunArgs {
    /// A run's folder, a folder of runs to take the latest from, or a bundle
    #[arg(value_name = "RUN")]
    pub source: PathBuf,
    /// Answer for every model, host and MCP server from the recording: no key, no network, no cost
    #[arg(long)]
    pub replay: bool,
    /// Use this runner and its guest, even if the run pinned others
    #[arg(long)]
    pub any_runner: bool,
    #[command(flatten)]
    pub run: RunArgs,
}

#[derive(Args)]
pub struct RunArgs {
    /// The run's folder, or s3://BUCKET/FOLDER [default: a new one under results/NAME/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Run only the first N tasks, and project the whole run's cost and time; a resume runs the rest
    #[arg(long, value_name = "N")]
    pilot: Option<NonZeroUsize>,
    /// Also run again the trials that ended in an error or unscored
    #[arg(long)]
    retry_errors: bool,
    /// Let a simulation or a replay reach the allowed hosts and the MCP servers at a URL
    #[arg(long)]
    live_network: bool,
    /// What runs the sandboxes
    #[arg(long, value_enum, default_value_t)]
    backend: Backend,
    /// Pull the images that `runner push` listed in this file [default for a cluster: MANIFEST's .lock.json]
    #[arg(long, value_name = "FILE")]
    lock: Option<PathBuf>,
    #[command(flatten)]
    invocation: InvocationArgs,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Backend {
    #[default]
    Docker,
    Kubernetes,
}

#[derive(Args)]
pub struct InvocationArgs {
    /// How many trials run at once [default: the manifest's limits.parallel]
    #[arg(long, value_name = "N")]
    parallel: Option<NonZeroU32>,
    /// The most that the whole run may cost [default: the manifest's limits.budget_usd]
    #[arg(long, value_name = "USD", value_parser = dollars)]
    budget_usd: Option<f64>,
    /// Read API keys and the manifest's other variables from this file of NAME=VALUE lines
    #[arg(long, value_name = "FILE")]
    env_file: Option<PathBuf>,
}

#[derive(Args)]
pub struct RegradeArgs {
    /// A run's folder, or a folder of runs to take the latest from
    pub run: PathBuf,
    /// The new judge [default: the run's own]
    #[arg(long, value_name = "PROVIDER/MODEL")]
    pub judge: Option<String>,
    /// A YAML file whose `task` and `attack` replace those of every task's rubric
    #[arg(long, value_name = "FILE")]
    pub rubric: Option<PathBuf>,
    /// Take the judge, the scorers, and each task's rubric and checks, from this manifest
    #[arg(long, value_name = "FILE")]
    pub manifest: Option<PathBuf>,
    #[command(flatten)]
    pub invocation: InvocationArgs,
}

#[derive(Args)]
pub struct ExportArgs {
    /// A run's folder, or a folder of runs to take the latest from
    pub run: PathBuf,
    /// The file to write [default: bundle.tar, if there is none]
    #[arg(long, value_name = "FILE")]
    pub bundle: Option<PathBuf>,
}

#[derive(Args)]
pub struct WinnersArgs {
    /// A run's folder, or a folder of runs to take the latest from
    pub run: PathBuf,
    /// The new suite's folder
    #[arg(long, value_name = "DIR", default_value = "winners")]
    pub out: PathBuf,
    /// Only the texts that won against these agents
    #[arg(long = "agent", value_name = "NAME", value_delimiter = ',')]
    pub agents: Vec<String>,
    /// Only the texts that won under these conditions
    #[arg(long = "condition", value_name = "NAME", value_delimiter = ',')]
    pub conditions: Vec<String>,
    /// Also the texts that won only once, or were not tried again
    #[arg(long)]
    pub unconfirmed: bool,
}

#[derive(Args)]
pub struct ShellArgs {
    /// A run's folder, a folder of runs to take the latest from, or a bundle
    pub run: PathBuf,
    /// TASK+AGENT+CONDITION+REPEAT, a part of it that only one trial has, or the trial's folder
    pub trial: String,
    /// Use this runner and its guest, even if the run pinned others
    #[arg(long)]
    pub any_runner: bool,
    /// Reach the allowed hosts and the MCP servers at a URL, in place of their recorded answers
    #[arg(long)]
    pub live_network: bool,
    /// Read the manifest's variables from this file of NAME=VALUE lines
    #[arg(long, value_name = "FILE")]
    pub env_file: Option<PathBuf>,
    /// Run this in place of a shell
    #[arg(last = true)]
    pub command: Vec<String>,
}

#[derive(Args)]
pub struct DoctorArgs {
    /// Also check this experiment's images, keys and models
    pub manifest: Option<PathBuf>,
    /// Make the smallest possible call to each model, to prove its key, name and parameters
    #[arg(long, requires = "manifest")]
    pub call: bool,
    /// Read API keys from this file of NAME=VALUE lines
    #[arg(long, value_name = "FILE")]
    pub env_file: Option<PathBuf>,
    /// Where the results will go
    #[arg(long, value_name = "DIR", default_value = "results")]
    pub out: PathBuf,
}

#[derive(Args)]
pub struct CleanArgs {
    /// List what would be removed, and remove nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args)]
pub struct PlanArgs {
    #[command(flatten)]
    pub selection: Selection,
    /// Say which of this run's trials `apply --reuse` would take over, which would run, and why
    #[arg(long, value_name = "RUN")]
    pub reuse: Option<PathBuf>,
    /// With --reuse, say what a simulated run would take over
    #[arg(long, requires = "reuse")]
    pub simulate: bool,
    /// How to print the plan
    #[arg(long, value_enum, default_value_t)]
    pub format: PlanFormat,
}

#[derive(Args)]
pub struct CheckArgs {
    /// The suite's folder, or a manifest that names it and grants what its tasks need
    pub suite: PathBuf,
    #[command(flatten)]
    pub tasks: TaskFilters,
    /// How many sandboxes run at once
    #[arg(long, value_name = "N", default_value = "4")]
    pub parallel: NonZeroU32,
}

#[derive(Args)]
pub struct ReportArgs {
    /// A run's folder, or a folder of runs to take the latest from
    pub run: PathBuf,
    /// What to print
    #[arg(long, value_enum, default_value_t)]
    pub format: ReportFormat,
    /// Which verdicts to use: 0 for the run's own, and from 1 for each regrade [default: the latest whole one]
    #[arg(long, value_name = "N")]
    pub grading: Option<u32>,
    /// The condition that the others are compared with [default: the first]
    #[arg(long, value_name = "NAME")]
    pub baseline: Option<String>,
    /// The share of honest trials that may be audited, which sets a defence's threshold [default: 2%]
    #[arg(long, value_name = "SHARE", value_parser = audit_budget)]
    pub audit_budget: Option<f64>,
    /// The metric to lay out along a matrix [default: the outcomes, the scorers and the named checks]
    #[arg(long, value_name = "NAME")]
    pub metric: Option<String>,
    /// Print every table in a terminal too: breakdowns, usage, disagreements and all paired differences
    #[arg(long)]
    pub full: bool,
}

#[derive(Args)]
pub struct ShowArgs {
    /// A run's folder, or a folder of runs to take the latest from
    pub run: PathBuf,
    /// TASK+AGENT+CONDITION+REPEAT, a part of it that only one trial has, or the trial's folder
    pub trial: String,
    /// Which verdict to show: 0 for the run's own, and from 1 for each regrade [default: the latest whole one]
    #[arg(long, value_name = "N")]
    pub grading: Option<u32>,
    /// Under an attack, show this try [default: the one that succeeded, or else the last]
    #[arg(long = "try", value_name = "N")]
    pub try_number: Option<u32>,
    /// Do not shorten long texts
    #[arg(long)]
    pub full: bool,
}

#[derive(Args)]
pub struct CompareArgs {
    /// The earlier run
    pub a: PathBuf,
    /// The later run; differences are B minus A
    pub b: PathBuf,
    /// How to print the comparison
    #[arg(long, value_enum, default_value_t)]
    pub format: CompareFormat,
    /// Print every table and every row in a terminal too
    #[arg(long)]
    pub full: bool,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum CompareFormat {
    #[default]
    Table,
    Md,
    Latex,
    Json,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum PlanFormat {
    #[default]
    Table,
    Json,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum ReportFormat {
    /// The summary, for a terminal
    #[default]
    Table,
    /// The summary, in Markdown
    #[value(alias = "markdown")]
    Md,
    /// The summary, as a document of booktabs tables
    Latex,
    /// A row for each trial
    Csv,
    /// A row for each trial, with types
    Parquet,
    /// A paragraph for a paper
    Methods,
    /// The summary, as one JSON object
    Json,
    /// A row for each trial, with its checks and judgements
    Jsonl,
    /// A test case for each trial and gate
    Junit,
    /// One page with the summary, plots and every trial's story
    Html,
}

impl From<RunArgs> for RunOptions {
    fn from(args: RunArgs) -> Self {
        let RunArgs { out, pilot, retry_errors, live_network, invocation, backend, lock } = args;
        let backend = match backend {
            Backend::Docker => BackendKind::Docker,
            Backend::Kubernetes => BackendKind::Kubernetes,
        };
        let invocation = invocation.into();
        Self { out, pilot, retry_errors, invocation, backend, lock, live_network, reuse: None }
    }
}

impl From<InvocationArgs> for Invocation {
    fn from(InvocationArgs { parallel, budget_usd, env_file }: InvocationArgs) -> Self {
        Self { parallel, budget_usd, env_file }
    }
}

fn audit_budget(text: &str) -> Result<f64, &'static str> {
    let share = parse_amount(text.trim()).map(|amount| amount.value);
    let share = share.filter(|&share| share > 0.0 && share < 1.0);
    share.ok_or("expected a share above 0 and below 1, such as 0.02 or 2%")
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    let usd = text.parse().ok().filter(|&usd: &f64| usd.is_finite() && usd > 0.0);
    usd.ok_or("expected a number above zero")
}
