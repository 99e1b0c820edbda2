//! `runner schema` and `runner completions`.

use runner_controller::Error;

use crate::args::{self, SchemaKind};
use crate::exit::Exit;
use crate::output::{json_line, print};

pub fn schema(file: SchemaKind) -> Result<Exit, Error> {
    let (what, mut schema) = match file {
        SchemaKind::Manifest => ("manifest", runner_controller::manifest::schema()),
        SchemaKind::Task => ("task", runner_kinds::native::task_schema()),
        SchemaKind::Injection => ("injection", runner_kinds::injection::injection_schema()),
        SchemaKind::Adapter => ("adapter", runner_controller::manifest::adapter_schema()),
    };
    schema.insert("title".to_owned(), format!("A runner {what}").into());
    print(&json_line(serde_json::to_string_pretty(&schema))?)?;
    Ok(Exit::Success)
}

pub fn completions(shell: clap_complete::Shell) -> Result<Exit, Error> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut args::command(), "runner", &mut script);
    print(&String::from_utf8_lossy(&script))?;
    Ok(Exit::Success)
}
