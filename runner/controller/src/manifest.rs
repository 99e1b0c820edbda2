//! A manifest, with the keys that only a kind or a defence knows.

use std::path::Path;

use runner_input::disk;
use runner_input::manifest::{self, Choices, ReadText};
use runner_input::yaml::Source;
use runner_kinds::Loader;
use runner_model::InputError;
use runner_model::experiment::Experiment;

pub use runner_agents::adapter::schema as adapter_schema;

fn choices() -> Choices {
    Choices { formats: runner_kinds::formats(), defences: runner_defences::choices() }
}

pub fn schema() -> schemars::Schema {
    manifest::schema(&choices())
}

/// With each `matrix` written out.
pub(crate) fn read(path: &Path) -> Result<Source, InputError> {
    manifest::expand(disk::source(path)?)
}

/// Reads none of its tasks.
pub fn parse(source: &Source, read_text: ReadText) -> Result<(Experiment, Loader), InputError> {
    let mut experiment = manifest::parse(source, read_text, &choices())?;
    runner_defences::resolve(source, &mut experiment.conditions)?;
    let loader = Loader::new(source, &mut experiment)?;
    Ok((experiment, loader))
}
