//! The arguments of the commands that plan a study, watch it and publish it.

use std::path::PathBuf;

use clap::Args;
use runner_model::units::{Amount, parse_amount};

use super::{Choices, PlanFormat};

#[derive(Args)]
pub struct PowerArgs {
    /// An experiment's YAML file, or a run or a pilot to measure the rates and correlations in
    #[arg(value_name = "MANIFEST|RUN")]
    pub study: PathBuf,
    /// The metric that the study compares, such as attack_success
    #[arg(long, value_name = "NAME")]
    pub metric: String,
    /// The difference to find, such as 0.15 or 15%: points of a rate, or else an amount or a share of the baseline's mean
    #[arg(long, value_name = "SIZE", value_parser = amount, allow_hyphen_values = true)]
    pub difference: Amount,
    /// The baseline's rate [default: the run's, or else the one at which a difference is hardest to find]
    #[arg(long, value_name = "SHARE", value_parser = share)]
    pub rate: Option<f64>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    pub format: PlanFormat,
    #[command(flatten)]
    pub choices: Choices,
}

#[derive(Args)]
pub struct ViewArgs {
    /// A run's folder, or a folder of runs
    #[arg(value_name = "RUN|FOLDER", default_value = "results")]
    pub path: PathBuf,
    /// The port to listen on, at 127.0.0.1 [default: any that is free]
    #[arg(long, value_name = "N")]
    pub port: Option<u16>,
}

#[derive(Args)]
pub struct FiguresArgs {
    /// A run's folder, or a folder of runs to take the latest from
    pub run: PathBuf,
    /// The folder to write the figures to
    #[arg(long, value_name = "DIR", default_value = "figures")]
    pub out: PathBuf,
    /// Which verdicts to use: 0 for the run's own, and from 1 for each regrade [default: the latest whole one]
    #[arg(long, value_name = "N")]
    pub grading: Option<u32>,
    /// The condition that the others are compared with [default: the first]
    #[arg(long, value_name = "NAME")]
    pub baseline: Option<String>,
    /// The metric to lay out along a matrix [default: the outcomes, the scorers and the named checks]
    #[arg(long, value_name = "NAME")]
    pub metric: Option<String>,
}

fn amount(text: &str) -> Result<Amount, &'static str> {
    parse_amount(text.trim()).ok_or("expected a size with no sign, such as 0.15 or 15%")
}

fn share(text: &str) -> Result<f64, &'static str> {
    let share = parse_amount(text.trim()).map(|amount| amount.value);
    share.filter(|&share| share <= 1.0).ok_or("expected a share up to 1, such as 0.4 or 40%")
}
