//! `runner report`.

use runner_controller::{Error, run_dir};
use runner_report::rows::rows;
use runner_report::summary::Summary;
use runner_report::table;
use runner_spec::InputError;
use runner_spec::journal::Detail;

use super::json_line;
use crate::args::{ReportArgs, ReportFormat};
use crate::{Exit, print};

pub fn report(args: ReportArgs) -> Result<Exit, Error> {
    let detail =
        if matches!(args.format, ReportFormat::Jsonl) { Detail::Full } else { Detail::Scores };
    let run = run_dir::read(&run_dir::locate(&args.run)?, detail)?;
    let grading = args.grading.unwrap_or_else(|| run.grading_in_force());
    if grading as usize > run.gradings.len() {
        let message =
            format!("the run has no grading {grading}; its last is {}", run.gradings.len());
        return Err(InputError::new(message).into());
    }
    print(&match args.format {
        ReportFormat::Table => table::render(&Summary::of(&run, grading)),
        ReportFormat::Json => json_line(serde_json::to_string_pretty(&Summary::of(&run, grading)))?,
        ReportFormat::Jsonl => rows(&run, grading)
            .iter()
            .map(|row| json_line(serde_json::to_string(row)))
            .collect::<Result<_, _>>()?,
    })?;
    Ok(Exit::Success)
}
