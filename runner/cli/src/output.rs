//! Results on stdout, and messages on stderr.

use std::io::{self, Write};

use runner_model::InputError;

/// A line on stderr. If nobody is reading, the run goes on.
pub fn say(line: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

pub fn print(text: &str) -> Result<(), InputError> {
    print_with(|mut out| out.write_all(text.as_bytes()))
}

/// Results on stdout. A reader that has seen enough, such as `head`, is no error.
pub fn print_with(
    write: impl FnOnce(io::StdoutLock<'_>) -> io::Result<()>,
) -> Result<(), InputError> {
    match write(io::stdout().lock()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(InputError::new(format!("cannot write to stdout: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn json_line(json: serde_json::Result<String>) -> Result<String, InputError> {
    json.map(|json| runner_report::formats::inert_json(&json, |_| false) + "\n")
        .map_err(|error| InputError::new(format!("cannot write JSON: {error}")))
}
