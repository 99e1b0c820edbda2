//! `runner schema` and `runner completions`.

use runner_controller::Error;

use crate::args::{self, SchemaKind};
use crate::exit::Exit;
use crate::output::{json_line, print};

pub fn schema(file: SchemaKind) -> Result<Exit, Error> {
    let (title, mut schema) = match file {
        SchemaKind::Manifest => ("A runner manifest", runner_controller::manifest::schema()),
        SchemaKind::Task => ("A runner task", runner_kinds::native::task_schema()),
        SchemaKind::Injection => {
            ("A runner injection", runner_kinds::injection::injection_schema())
        }
    };
    schema.insert("title".to_owned(), title.into());
    print(&json_line(serde_json::to_string_pretty(&schema))?)?;
    Ok(Exit::Success)
}

pub fn completions(shell: clap_complete::Shell) -> Result<Exit, Error> {
    let mut script = Vec::new();
    clap_complete::generate(
        shell,
        &mut args::with_examples(<args::Cli as clap::CommandFactory>::command()),
        "runner",
        &mut script,
    );
    print(&String::from_utf8_lossy(&script))?;
    Ok(Exit::Success)
}
