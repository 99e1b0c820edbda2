//! `runner schema` and `runner completions`.

use runner_controller::Error;

use super::json_line;
use crate::args::{self, SchemaKind};
use crate::{Exit, print};

pub fn schema(file: SchemaKind) -> Result<Exit, Error> {
    let (title, mut schema) = match file {
        SchemaKind::Manifest => ("A runner manifest", runner_input::manifest::schema()),
        SchemaKind::Task => ("A runner task", runner_input::suite::task_schema()),
        SchemaKind::Injection => ("A runner injection", runner_input::suite::injection_schema()),
    };
    schema.insert("title".to_owned(), title.into());
    print(&json_line(serde_json::to_string_pretty(&schema))?)?;
    Ok(Exit::Success)
}

pub fn completions(shell: clap_complete::Shell) -> Result<Exit, Error> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut args::command(), "runner", &mut script);
    print(&String::from_utf8_lossy(&script))?;
    Ok(Exit::Success)
}
