//! Reads each task format into the one [`Task`] type.

mod harbor;
mod navigation;
mod skill_inject;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use runner_input::yaml::Source;
use runner_input::{disk, git};
use runner_model::InputError;
use runner_model::experiment::{Suite, SuiteFormat};
use runner_model::files::FileTree;
use runner_model::task::Task;

/// Gives a copy on disk of a folder in the image that a build context makes, or none where it may not build.
pub type Install<'a> = &'a dyn Fn(&FileTree, &Path) -> Result<Option<PathBuf>, InputError>;

#[derive(Default)]
pub struct Loaded {
    pub tasks: Vec<Task>,
    /// Those that cannot be run, each with the cause.
    pub left_out: BTreeMap<String, String>,
}

/// The tasks of the suite that `manifest` names.
pub fn load(manifest: &Source, suite: &Suite, install: Install<'_>) -> Result<Loaded, InputError> {
    let root = match &suite.git {
        Some(source) => git::checkout(source, manifest.dir())
            .map_err(|cause| manifest.error("suite.git", cause))?,
        None => manifest.dir().to_owned(),
    };
    let dir = root.join(&suite.path);
    if !dir.is_dir() && !matches!(suite.format, SuiteFormat::Navigation(_)) {
        let message = format!("the suite's folder {} does not exist", dir.display());
        return Err(manifest.error("suite", message).help("paths are relative to the manifest"));
    }
    let all = |tasks| Loaded { tasks, ..Loaded::default() };
    let loaded = match &suite.format {
        SuiteFormat::Runner => runner_input::suite::load(&dir).map(all),
        SuiteFormat::Harbor(grants) => harbor::load(&dir, grants),
        SuiteFormat::Navigation(options) => navigation::load(manifest, &dir, options, install),
        SuiteFormat::SkillInject(options) => {
            let image = options
                .image
                .as_ref()
                .map(|name| disk::image(manifest, "suite.image", name))
                .transpose()?;
            skill_inject::load(&dir, options, image)
        }
    }?;
    for (task, cause) in &loaded.left_out {
        tracing::warn!("warning: left out task `{task}`: {}", runner_model::text::printable(cause));
    }
    if loaded.tasks.is_empty() {
        return Err(manifest.error("suite", "none of the suite's tasks can be run"));
    }
    Ok(loaded)
}
