//! Reads each task format into the one [`Task`] type.

pub mod disk;
mod native;

use std::path::Path;

use runner_spec::InputError;
use runner_spec::experiment::SuiteFormat;
use runner_spec::task::Task;

pub fn load(format: SuiteFormat, dir: &Path) -> Result<Vec<Task>, InputError> {
    match format {
        SuiteFormat::Runner => native::load(dir),
    }
}
