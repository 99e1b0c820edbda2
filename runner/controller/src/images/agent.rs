//! The image of a command that brings its own program, which is mounted beside each task's.
//!
//! Packages, the runtime and the files are three steps, so that a change repeats only the later ones.

use std::collections::BTreeMap;

use runner_model::InputError;
use runner_model::files::{Entry, FileTree};
use runner_model::lock::Image;
use runner_model::task::ImageSource;
use runner_sandbox::docker::{Engine, Layer};
use runner_sandbox::{AGENT_DIR, AGENT_FILES_DIR};
use serde::{Deserialize, Serialize};

use super::build::base;
use super::packages::{self, OWN};
use crate::Error;
use crate::agent_program::Program;

const USUAL_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// What `relocate.py` is asked.
#[derive(Serialize)]
struct Request<'a> {
    program: &'a str,
    /// Those that may name a file in the image.
    arguments: Vec<&'a String>,
    /// Otherwise only Python is taken from it.
    is_whole: bool,
    search_path: &'a str,
    workdir: &'a str,
}

/// Its answer: what the runtime has of the command.
#[derive(Deserialize)]
struct Found {
    /// The words that start it.
    program: Option<Vec<String>>,
    arguments: BTreeMap<String, String>,
}

/// Its entry point is what starts the agent.
pub(super) async fn make(engine: &Engine, name: &str, program: &Program) -> Result<Image, Error> {
    let (name, mut argv) = (format!("agent `{name}`"), program.argv());
    let runtime = match program.needs_runtime() {
        true => Some(runtime(engine, &name, program, &mut argv).await?),
        false => None,
    };
    let layer = Layer { files: &program.files, root: AGENT_FILES_DIR, owner: 0 };
    let mut image = engine.assemble("agent", runtime.as_ref(), &[layer]).await?.remove(0);
    image.packages = runtime.map(|runtime| runtime.packages).unwrap_or_default();
    image.defaults.entrypoint = argv;
    Ok(image)
}

/// Also points the words of `argv` at what the runtime has of them.
async fn runtime(
    engine: &Engine,
    name: &str,
    program: &Program,
    argv: &mut Vec<String>,
) -> Result<Image, Error> {
    let named = |error: Error| InputError::new(format!("{name}: {error}"));
    let ours = base(engine, &ImageSource::Named("base".to_owned())).await.map_err(named)?;
    let own = match &program.image {
        Some(source) => base(engine, source).await.map_err(named)?,
        None => ours.clone(),
    };
    let own = packages::install(engine, name, own, &program.files).await?;
    let (first, is_whole) = (argv.first().cloned().unwrap_or_default(), program.image.is_some());
    let may_be_in_image = |word: &&String| is_whole && !word.starts_with(AGENT_DIR);
    let search_path = engine.search_path(&own).await?;
    let request = Request {
        program: &first,
        arguments: argv.iter().skip(1).filter(may_be_in_image).collect(),
        is_whole,
        search_path: search_path.as_deref().unwrap_or(USUAL_PATH),
        workdir: &own.defaults.workdir,
    };
    let (context, packages) = (context(&request), own.packages.clone());
    let images = [("BASE".to_owned(), ours), (OWN.to_owned(), own)];
    let image = engine.build("runtime", &context, &images).await.map_err(|it| named(it.into()))?;
    let found = packages::read(engine, &image, &format!("{AGENT_DIR}/found.json")).await?;
    let found: Found = serde_json::from_str(&found).map_err(InputError::of)?;
    if is_whole && !first.starts_with(AGENT_DIR) && found.program.is_none() {
        return Err(InputError::new(format!("{name}: its `image` has no `{first}`")).into());
    }
    let arguments = argv.iter().skip(1).map(|it| found.arguments.get(it).unwrap_or(it).clone());
    *argv = found.program.unwrap_or(vec![first]).into_iter().chain(arguments).collect();
    Ok(Image { packages, ..image })
}

fn context(request: &Request<'_>) -> FileTree {
    let folder = if request.is_whole { "/" } else { "/usr/local/" };
    let files = [
        ("Dockerfile", include_str!("programs/runtime.Dockerfile").replace("@FOLDER@", folder)),
        ("relocate.py", include_str!("programs/relocate.py").to_owned()),
        ("request.json", serde_json::json!(request).to_string()),
    ];
    files.map(|(name, text)| (name.to_owned(), Entry::text(text))).into()
}
