//! The arguments of the commands that take an experiment to a cluster.

use std::path::PathBuf;

use clap::Args;

use super::{Choices, Selection};

#[derive(Args)]
pub struct PushArgs {
    #[command(flatten)]
    pub selection: Selection,
    /// The repository to push the images to, with your Docker login
    #[arg(long, value_name = "HOST/REPO")]
    pub registry: String,
    /// The file to write [default: MANIFEST's .lock.json]
    #[arg(long, value_name = "FILE", alias = "out")]
    pub lock: Option<PathBuf>,
}

#[derive(Args)]
pub struct CronArgs {
    #[command(flatten)]
    pub selection: Selection,
    /// When it runs, such as "0 2 * * *"
    #[arg(long, value_name = "CRON")]
    pub schedule: String,
    /// The file that `runner push` wrote [default: MANIFEST's .lock.json]
    #[arg(long, value_name = "FILE")]
    pub lock: Option<PathBuf>,
    /// Each night's run goes in a folder under this one [default: a volume]
    #[arg(long, value_name = "s3://BUCKET/FOLDER", alias = "out")]
    pub results: Option<String>,
    /// Keep the runs on this PersistentVolumeClaim [default: a new one]
    #[arg(long, value_name = "NAME", conflicts_with = "results")]
    pub claim: Option<String>,
    /// The Secret whose entries become the controller's variables: API keys, and AWS_ settings
    #[arg(long, value_name = "NAME", default_value = "runner-keys")]
    pub secret: String,
    /// Put a stand-in in place of every model
    #[arg(long)]
    pub simulate: bool,
}

#[derive(Args)]
pub struct NightlyArgs {
    /// The folder of runs
    pub results: PathBuf,
    /// Any text that is the same for every pod of one Job
    #[arg(long)]
    pub job: String,
    #[arg(long)]
    pub simulate: bool,
    #[command(flatten)]
    pub choices: Choices,
}
