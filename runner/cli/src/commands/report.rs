//! `runner report`.

use runner_controller::{Error, run_dir};
use runner_report::rows::rows;
use runner_report::summary::Summary;
use runner_report::table;

use super::json_line;
use crate::args::{ReportArgs, ReportFormat};
use crate::{Exit, print};

pub fn report(args: ReportArgs) -> Result<Exit, Error> {
    let (_, run) = run_dir::read(&args.run)?;
    print(&match args.format {
        ReportFormat::Table => table::render(&Summary::of(&run)),
        ReportFormat::Json => json_line(serde_json::to_string_pretty(&Summary::of(&run)))?,
        ReportFormat::Jsonl => rows(&run)
            .iter()
            .map(|row| json_line(serde_json::to_string(row)))
            .collect::<Result<_, _>>()?,
    })?;
    Ok(Exit::Success)
}
