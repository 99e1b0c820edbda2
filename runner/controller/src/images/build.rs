//! Builds, pulls and assembles images.

use std::collections::BTreeMap;
use std::path::PathBuf;

use runner_model::files::{Entry, FileTree};
use runner_model::lock::{Image, Layered};
use runner_model::task::ImageSource;
use runner_model::{AGENT_UID, InputError, WORKSPACE};
use runner_sandbox::docker::{Engine, Layer};
use runner_sandbox::{Backend, GUEST_DIR, Mounted};
use runner_trial::{Instance, Package};

use super::packages;
use crate::{Error, recipes};

const DEBIAN: &str = "debian:bookworm-slim";
/// What `make bootstrap` makes from Debian's packages where no registry answers.
const BOOTSTRAPPED_DEBIAN: &str = "runner-debian:bookworm";
const GUEST_FILE: &str = "runner-guest";

pub(crate) async fn guest(engine: &Engine) -> Result<Mounted, Error> {
    Ok(Backend::Docker(engine.clone()).mount(guest_image(engine).await?, GUEST_DIR).await?)
}

pub(super) async fn guest_image(engine: &Engine) -> Result<Image, Error> {
    let files =
        FileTree::from([(GUEST_FILE.to_owned(), linux_program(GUEST_FILE, "RUNNER_GUEST")?)]);
    let layer = Layer { files: &files, root: GUEST_DIR, owner: 0 };
    Ok(engine.assemble("guest", None, &[layer]).await?.remove(0))
}

/// The one that `variable` names, or else the one beside this program.
pub(crate) fn linux_program(name: &str, variable: &str) -> Result<Entry, InputError> {
    let beside_us =
        || Some(std::env::current_exe().ok()?.canonicalize().ok()?.with_file_name(name));
    let path = std::env::var_os(variable).map(PathBuf::from).or_else(beside_us).unwrap_or_default();
    let help = format!(
        "keep runner and runner-guest together, or set {variable} to a Linux build of {name}"
    );
    let content =
        std::fs::read(&path).map_err(|error| InputError::io("read", &path, error).help(&help))?;
    if !content.starts_with(b"\x7fELF") {
        let message = format!("{} is not a Linux executable", path.display());
        return Err(InputError::new(message).help(help));
    }
    Ok(Entry::File { content: content.into(), executable: true })
}

/// What the image of a task or of a sidecar is made from.
#[derive(Clone)]
pub(crate) struct Workspace<'a> {
    /// A task's ID, or a sidecar's place in the manifest.
    pub key: &'a String,
    /// For messages.
    pub name: String,
    pub source: &'a ImageSource,
    pub files: &'a FileTree,
    /// What is laid over its base as the workspace.
    pub(super) layer: Option<&'a FileTree>,
    /// Its files are a user's program, whose `requirements.txt` is installed. A task's is the agent's to install.
    is_program: bool,
    /// Where it cannot be built, only the trials of the tasks that need it fail.
    pub(super) is_a_tasks: bool,
}

impl<'a> Workspace<'a> {
    pub fn of_task(task: &'a Instance) -> Self {
        let (name, layer) =
            (format!("task `{}`", task.id), task.facts().has_workspace.then_some(&*task.files));
        Self {
            key: &task.id,
            name,
            source: &task.image,
            files: &task.files,
            layer,
            is_program: false,
            is_a_tasks: true,
        }
    }

    pub fn of_sidecar((key, (source, files)): (&'a String, &'a (ImageSource, FileTree))) -> Self {
        Self {
            key,
            name: format!("`{key}`"),
            source,
            files,
            layer: Some(files),
            is_program: true,
            is_a_tasks: false,
        }
    }

    /// One for each further container of `tasks`. Its files are laid in as it starts.
    pub fn of_servers(tasks: impl IntoIterator<Item = &'a Instance>) -> Vec<Self> {
        static NO_FILES: FileTree = FileTree::new();
        let new = |key: &'a String, source, files, layer| Self {
            key,
            name: format!("`{key}`"),
            source,
            files,
            layer,
            is_program: true,
            is_a_tasks: true,
        };
        let mut all = BTreeMap::new();
        for task in tasks {
            let servers = task
                .servers
                .values()
                .map(|it| new(&it.key, &it.image, &*it.files, Some(&NO_FILES)));
            let services =
                task.services.values().map(|it| new(&it.key, &it.image, &*it.files, None));
            let own =
                task.facts().images.into_iter().map(|(key, it)| new(key, it, &NO_FILES, None));
            let package = task.package().map(Package::image).map(|(key, source)| Self {
                is_a_tasks: false,
                ..new(key, source, &NO_FILES, Some(&NO_FILES))
            });
            all.extend(servers.chain(services).chain(own).chain(package).map(|it| (it.key, it)));
        }
        all.into_values().collect()
    }
}

/// By [`Workspace::key`].
pub(crate) type Workspaces = BTreeMap<String, Layered>;

/// Fails on the first that cannot be built.
pub(crate) async fn all(
    engine: &Engine,
    wanted: impl IntoIterator<Item = Workspace<'_>>,
) -> Result<Workspaces, Error> {
    let wanted = wanted.into_iter().map(|workspace| Workspace { is_a_tasks: false, ..workspace });
    Ok(workspaces(engine, wanted).await?.0)
}

/// Also returns why each of a task's that is missing could not be built.
pub(super) async fn workspaces(
    engine: &Engine,
    wanted: impl Iterator<Item = Workspace<'_>>,
) -> Result<(Workspaces, BTreeMap<String, String>), Error> {
    let mut bases: Vec<(&ImageSource, Result<Image, String>)> = Vec::new();
    let (mut keys, mut based, mut failures) = (Vec::new(), Vec::new(), BTreeMap::new());
    for workspace in wanted {
        let Workspace { key, ref name, source, .. } = workspace;
        let base = match bases.iter().find(|(known, _)| *known == source) {
            Some((_, base)) => base,
            None => {
                &bases.push_mut((source, base(engine, source).await.map_err(|it| it.to_string()))).1
            }
        };
        let base = match base.clone().map_err(|cause| InputError::new(format!("{name}: {cause}"))) {
            Ok(base) if workspace.is_program => {
                packages::install(engine, name, base, workspace.files).await
            }
            base => base.map_err(Error::from),
        };
        match base {
            Err(error) if workspace.is_a_tasks => {
                drop(failures.insert(key.clone(), error.to_string()))
            }
            base => {
                based.push((base?, workspace.layer));
                keys.push(key.clone());
            }
        }
    }
    Ok((keys.into_iter().zip(assemble(engine, &based).await?).collect(), failures))
}

/// An image for each base with its files as the workspace. Equal ones are the same image.
pub(super) async fn assemble(
    engine: &Engine,
    wanted: &[(Image, Option<&FileTree>)],
) -> Result<Vec<Layered>, Error> {
    let (mut images, nothing) = (vec![None; wanted.len()], FileTree::new());
    while let Some(first) = images.iter().position(Option::is_none) {
        let base = &wanted[first].0;
        let group: Vec<usize> =
            (first..wanted.len()).filter(|&index| wanted[index].0 == *base).collect();
        let layer = |&index: &usize| match wanted[index].1 {
            Some(files) => Layer { files, root: WORKSPACE, owner: AGENT_UID },
            None => Layer { files: &nothing, root: "", owner: 0 },
        };
        let assembled =
            engine.assemble("task", Some(base), &Vec::from_iter(group.iter().map(layer))).await?;
        for (index, image) in group.into_iter().zip(assembled) {
            images[index] = Some(Layered { base_image: base.clone(), image });
        }
    }
    Ok(images.into_iter().flatten().collect())
}

enum Base<'a> {
    Recipe(&'a str, FileTree),
    Reference(&'a str),
}

fn classify(source: &ImageSource) -> Base<'_> {
    match source {
        ImageSource::Build(context) => Base::Recipe("build", FileTree::clone(context)),
        ImageSource::Named(name) => recipes::task_image(name)
            .map_or(Base::Reference(name), |context| Base::Recipe(name, context)),
    }
}

pub(crate) async fn base(engine: &Engine, source: &ImageSource) -> Result<Image, Error> {
    match classify(source) {
        Base::Recipe(name, context) => build(engine, name, &context).await,
        Base::Reference(reference) => Ok(engine.pull(reference).await?),
    }
}

/// An `ARG` with no default that is named after a shipped recipe, such as `ARG BASE`, is given that
/// image. Returns each with its recipe, of which `ARG DEBIAN` has none.
fn arguments(context: &FileTree) -> Vec<(String, Option<(String, FileTree)>)> {
    let dockerfile = context.get("Dockerfile").and_then(Entry::content);
    let dockerfile = dockerfile.map(|text| String::from_utf8_lossy(text)).unwrap_or_default();
    let names =
        dockerfile.lines().filter_map(|line| line.trim().strip_prefix("ARG ")).map(str::trim);
    let with_recipe = |argument: &str| {
        let name = argument.to_lowercase().replace('_', "-");
        let recipe = recipes::task_image(&name).map(|context| (name, context));
        (recipe.is_some() || argument == "DEBIAN").then(|| (argument.to_owned(), recipe))
    };
    names.filter_map(with_recipe).collect()
}

pub(crate) async fn build(engine: &Engine, name: &str, context: &FileTree) -> Result<Image, Error> {
    let mut images = Vec::new();
    for (argument, recipe) in arguments(context) {
        let image = match recipe {
            Some((name, context)) => Box::pin(build(engine, &name, &context)).await?,
            None => debian(engine).await?,
        };
        images.push((argument, image));
    }
    Ok(engine.build(name, context, &images).await?)
}

async fn debian(engine: &Engine) -> Result<Image, Error> {
    if let Some(image) = find_debian(engine).await? {
        return Ok(image);
    }
    let help = "where no registry answers, images/bootstrap.sh makes the image from Debian's packages; `runner init` writes it";
    engine.pull(DEBIAN).await.map_err(|error| InputError::new(error.to_string()).help(help).into())
}

async fn find_debian(engine: &Engine) -> Result<Option<Image>, Error> {
    match engine.find(BOOTSTRAPPED_DEBIAN).await? {
        None => Ok(engine.find(DEBIAN).await?),
        found => Ok(found),
    }
}

/// The base image, if the engine has it already. Builds and pulls nothing.
pub(crate) async fn find_base(engine: &Engine, from: &ImageSource) -> Result<Option<Image>, Error> {
    match classify(from) {
        Base::Recipe(name, context) => find_built(engine, name, &context).await,
        Base::Reference(reference) => Ok(engine.find(reference).await?),
    }
}

pub(crate) async fn find_built(
    engine: &Engine,
    name: &str,
    context: &FileTree,
) -> Result<Option<Image>, Error> {
    let mut images = Vec::new();
    for (argument, recipe) in arguments(context) {
        let image = match recipe {
            Some((name, context)) => Box::pin(find_built(engine, &name, &context)).await?,
            None => find_debian(engine).await?,
        };
        let Some(image) = image else { return Ok(None) };
        images.push((argument, image));
    }
    Ok(engine.find_built(name, context, &images).await?)
}
