//! `runner report`, `runner show` and `runner compare`.

use std::io::{self, IsTerminal, Write};

use runner_controller::Error;
use runner_model::InputError;
use runner_model::attack::Step;
use runner_model::journal::Detail;
use runner_model::plan::choose_trial;
use runner_report::formats::{csv, junit, latex, markdown, parquet, text};
use runner_report::methods;
use runner_report::sections::document;
use runner_report::summary::{Sources, Summary};
use runner_report::versus::Versus;
use runner_store::remote::Extent;

use crate::args::{CompareArgs, CompareFormat, ReportArgs, ReportFormat, ShowArgs};
use crate::exit::Exit;
use crate::output::{json_line, print, print_with};
use crate::stored::Stored;

pub fn report(args: ReportArgs) -> Result<Exit, Error> {
    let needs = match args.format {
        ReportFormat::Jsonl | ReportFormat::Csv | ReportFormat::Parquet => {
            (Detail::Full, Extent::Scores)
        }
        ReportFormat::Html => (Detail::Scores, Extent::Everything),
        _ => (Detail::Scores, Extent::Scores),
    };
    let mut stored = Stored::open(&args.run, needs, args.grading)?;
    stored.sources.baseline = args.baseline;
    stored.sources.audit_budget = args.audit_budget;
    stored.sources.metric = args.metric;
    let (summary, rows) = (|| Summary::of(&stored.sources), || stored.sources.rows());
    match args.format {
        ReportFormat::Table => print(&text::render(&document(&summary()?), args.full)),
        ReportFormat::Md => print(&markdown::render(&document(&summary()?))),
        ReportFormat::Latex => print(&latex::render(&document(&summary()?))),
        ReportFormat::Json => print(&json_line(serde_json::to_string_pretty(&summary()?))?),
        ReportFormat::Jsonl => {
            rows().iter().try_for_each(|row| print(&json_line(serde_json::to_string(row))?))
        }
        ReportFormat::Csv => print_with(|out| csv::write(&rows(), out)),
        ReportFormat::Parquet if io::stdout().is_terminal() => {
            Err(InputError::new("Parquet is not text").help("add `> trials.parquet`"))
        }
        ReportFormat::Parquet => print_with(|mut out| {
            out.write_all(&parquet::render(&rows())?).and_then(|()| out.flush())
        }),
        ReportFormat::Methods => print(&methods::paragraph(&stored.sources, &summary()?)),
        ReportFormat::Junit => print(&junit::render(&summary()?, &rows())),
        ReportFormat::Html => {
            summary().and_then(|summary| print_with(|out| stored.write_page(&summary, "", out)))
        }
    }?;
    Ok(Exit::Success)
}

pub fn show(args: ShowArgs) -> Result<Exit, Error> {
    let stored = Stored::open(&args.run, (Detail::Scores, Extent::Everything), args.grading)?;
    let rows = stored.sources.rows();
    let row = choose_trial(&args.trial, rows.iter().map(|row| (&row.verdict.trial, row)))?;
    let mut row = row.clone();
    if let Some(number) = args.try_number {
        let (Sources { run, grading, .. }, trial) = (&stored.sources, &row.verdict.trial);
        let tries = run.trials[trial].attempts().filter_map(|it| it.verdict(*grading));
        let wanted =
            tries.into_iter().find(|it| it.step() == Some(Step { number, confirmation: 0 }));
        let wanted =
            wanted.ok_or_else(|| InputError::new(format!("{trial} has no try {number}")))?;
        (row.verdict, row.overriding, row.attack_any_attempt) = (wanted, None, false);
    }
    print(&stored.story(&row, args.full).text())?;
    Ok(Exit::Success)
}

pub fn compare(args: CompareArgs) -> Result<Exit, Error> {
    let open = |path| Stored::open(path, (Detail::Scores, Extent::Scores), None);
    let versus = Versus::of(&open(&args.a)?.sources, &open(&args.b)?.sources)?;
    print(&match args.format {
        CompareFormat::Table => text::render(&versus.document(), args.full),
        CompareFormat::Md => markdown::render(&versus.document()),
        CompareFormat::Latex => latex::render(&versus.document()),
        CompareFormat::Json => json_line(serde_json::to_string_pretty(&versus))?,
    })?;
    Ok(Exit::Success)
}
