//! `runner power`.

use runner_controller::{Error, Study};
use runner_model::InputError;
use runner_model::journal::Detail;
use runner_model::outcome::Metric;
use runner_report::formats::text;
use runner_report::power::{Power, Question};
use runner_report::summary::Sources;
use runner_store::remote::{self, Extent};

use crate::args::{PlanFormat, PowerArgs};
use crate::exit::Exit;
use crate::output::{json_line, print};
use crate::stored::Stored;

pub fn power(args: PowerArgs) -> Result<Exit, Error> {
    let PowerArgs { study, metric, difference, rate, format, choices } = args;
    let mut lacking = Default::default();
    let sources = match (study.is_dir() || remote::is_remote(&study), choices.words().first()) {
        (true, None) => Stored::open(&study, (Detail::Scores, Extent::Scores), None)?.sources,
        (true, Some(flag)) => {
            return Err(
                InputError::new(format!("`{flag}` is for a manifest, and this is a run")).into()
            );
        }
        (false, _) => {
            let study = Study::outline(&study, &choices.filters())?;
            lacking = study.plan.tasks_without(Metric::named(&metric));
            Sources::of(study.unbegun(false))
        }
    };
    let power = Power::of(&sources, &Question { metric: &metric, difference, rate, lacking })?;
    print(&match format {
        PlanFormat::Table => text::render(&power.document(), true),
        PlanFormat::Json => json_line(serde_json::to_string_pretty(&power))?,
    })?;
    Ok(Exit::Success)
}
