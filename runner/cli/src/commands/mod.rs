//! One module for each command.

mod apply;
mod check;
mod plan;
mod report;

pub use apply::apply;
pub use check::check;
pub use plan::plan;
pub use report::report;

fn json_line(json: serde_json::Result<String>) -> Result<String, runner_spec::InputError> {
    json.map(|json| json + "\n")
        .map_err(|error| runner_spec::InputError::new(format!("cannot write JSON: {error}")))
}
