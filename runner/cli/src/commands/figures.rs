//! `runner figures`.

use std::fs;

use runner_controller::Error;
use runner_model::InputError;
use runner_model::journal::Detail;
use runner_report::figures::{self, svg, tikz};
use runner_report::summary::Summary;
use runner_store::remote::Extent;

use crate::args::FiguresArgs;
use crate::exit::Exit;
use crate::output::print;
use crate::stored::Stored;

pub fn figures(args: FiguresArgs) -> Result<Exit, Error> {
    let FiguresArgs { run, out, grading, baseline, metric } = args;
    let mut stored = Stored::open(&run, (Detail::Scores, Extent::Scores), grading)?;
    (stored.sources.baseline, stored.sources.metric) = (baseline, metric);
    let figures = figures::of(&stored.sources.run, &Summary::of(&stored.sources)?);
    if figures.is_empty() {
        let help = "a plot takes two arms, or both attack success and task success";
        return Err(InputError::new("this run has nothing to plot").help(help).into());
    }
    fs::create_dir_all(&out).map_err(|error| InputError::io("create", &out, error))?;
    for figure in &figures {
        for (extension, text) in [("svg", svg::render(figure)), ("tex", tikz::render(figure))] {
            let path = out.join(&figure.name).with_extension(extension);
            fs::write(&path, text).map_err(|error| InputError::io("write", &path, error))?;
            print(&format!("{}\n", path.display()))?;
        }
    }
    Ok(Exit::Success)
}
