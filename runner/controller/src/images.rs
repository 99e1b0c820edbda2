//! Makes every image and volume that a plan needs, before the first trial starts.

use std::path::PathBuf;

use runner_sandbox::docker::{Engine, Layer, Volume};
use runner_sandbox::{AGENT_DIR, GUEST_DIR};
use runner_spec::files::{Entry, FileTree};
use runner_spec::lock::Image;
use runner_spec::task::{ImageSource, Task};
use runner_spec::{AGENT_UID, InputError, WORKSPACE};

use crate::Error;
use crate::recipes::{self, AgentRecipe};

const DEBIAN: &str = "debian:bookworm-slim";
/// What `make bootstrap` makes from Debian's packages where no registry answers.
const BOOTSTRAPPED_DEBIAN: &str = "runner-debian:bookworm";
const GUEST_FILE: &str = "runner-guest";

/// An image whose files are mounted beside a task's.
pub(crate) struct Mounted {
    pub image: Image,
    pub volume: Volume,
}

#[derive(Clone)]
pub(crate) struct TaskImage {
    pub base: Image,
    pub image: Image,
}

pub(crate) async fn guest(engine: &Engine) -> Result<Mounted, Error> {
    let beside_us = || Some(std::env::current_exe().ok()?.with_file_name(GUEST_FILE));
    let path =
        std::env::var_os("RUNNER_GUEST").map(PathBuf::from).or_else(beside_us).unwrap_or_default();
    let help = "keep runner-guest beside runner, or set RUNNER_GUEST to a Linux build of it";
    let content = std::fs::read(&path)
        .map_err(|error| InputError::io("read the guest", &path, error).help(help))?;
    if !content.starts_with(b"\x7fELF") {
        return Err(InputError::new(format!("{} is not a Linux executable", path.display()))
            .help(help)
            .into());
    }
    let files = FileTree::from([(
        GUEST_FILE.to_owned(),
        Entry::File { content: content.into(), executable: true },
    )]);
    let image = engine
        .assemble("guest", None, &[Layer { files: &files, root: GUEST_DIR, owner: 0 }])
        .await?
        .remove(0);
    Ok(Mounted { volume: engine.volume(&image, GUEST_DIR).await?, image })
}

pub(crate) async fn agent(engine: &Engine, recipe: &AgentRecipe) -> Result<Mounted, Error> {
    let image = build(engine, "agent", &recipe.context).await?;
    Ok(Mounted { volume: engine.volume(&image, AGENT_DIR).await?, image })
}

/// One for each task, in order.
pub(crate) async fn tasks(engine: &Engine, tasks: &[Task]) -> Result<Vec<TaskImage>, Error> {
    workspaces(
        engine,
        &tasks.iter().map(|task| (&task.image, task.files.as_ref())).collect::<Vec<_>>(),
    )
    .await
}

/// An image for each base with its files as the workspace. Equal ones are the same image.
pub(crate) async fn workspaces(
    engine: &Engine,
    wanted: &[(&ImageSource, &FileTree)],
) -> Result<Vec<TaskImage>, Error> {
    let mut images = vec![None; wanted.len()];
    while let Some(first) = images.iter().position(Option::is_none) {
        let source = wanted[first].0;
        let base = match source {
            ImageSource::Build(context) => build(engine, "build", context).await?,
            ImageSource::Named(name) => match recipes::task_image(name) {
                Some(context) => build(engine, name, &context).await?,
                None => engine.pull(name).await?,
            },
        };
        let group: Vec<usize> =
            (first..wanted.len()).filter(|&index| wanted[index].0 == source).collect();
        let layers: Vec<Layer<'_>> = group
            .iter()
            .map(|&index| Layer { files: wanted[index].1, root: WORKSPACE, owner: AGENT_UID })
            .collect();
        for (index, image) in
            group.into_iter().zip(engine.assemble("task", Some(&base), &layers).await?)
        {
            images[index] = Some(TaskImage { base: base.clone(), image });
        }
    }
    Ok(images.into_iter().flatten().collect())
}

/// An `ARG` with no default that is named after a shipped recipe, such as `ARG BASE`, is given that image.
async fn build(engine: &Engine, name: &str, context: &FileTree) -> Result<Image, Error> {
    let dockerfile = context
        .get("Dockerfile")
        .and_then(Entry::content)
        .map(|text| String::from_utf8_lossy(text))
        .unwrap_or_default();
    let mut arguments = Vec::new();
    for argument in
        dockerfile.lines().filter_map(|line| line.trim().strip_prefix("ARG ")).map(str::trim)
    {
        let recipe = argument.to_lowercase().replace('_', "-");
        if argument == "DEBIAN" {
            arguments.push((argument, debian(engine).await?));
        } else if let Some(context) = recipes::task_image(&recipe) {
            arguments.push((argument, Box::pin(build(engine, &recipe, &context)).await?));
        }
    }
    Ok(engine.build(name, context, &arguments).await?)
}

async fn debian(engine: &Engine) -> Result<Image, Error> {
    if let Some(image) = engine.find(BOOTSTRAPPED_DEBIAN).await? {
        return Ok(image);
    }
    let help = "where no registry answers, `make bootstrap` makes the image from Debian's packages";
    engine.pull(DEBIAN).await.map_err(|error| InputError::new(error.to_string()).help(help).into())
}
