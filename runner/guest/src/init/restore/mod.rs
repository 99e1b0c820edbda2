//! Keeps the settings and tools that an agent left from changing how a check runs.

mod rules;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Permissions};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown, symlink};
use std::path::{Path, PathBuf};

use runner_model::actions::{Actions, FileHistory, Version};
use runner_model::evidence::FileKind;

use super::error::context;
use super::{files, observe};
use crate::protocol::CheckContext;
use rules::ImageFacts;

#[derive(Default)]
pub(super) struct Leftovers {
    /// Those that the agent left changed.
    files: BTreeMap<String, FileHistory>,
    /// Those of them that are as before the agent at present.
    restored: BTreeSet<String>,
}

impl Leftovers {
    pub fn of(actions: Actions) -> Self {
        let files = actions.files.into_iter().filter(|(_, file)| file.ends_changed()).collect();
        Self { files, restored: BTreeSet::new() }
    }

    /// Brings a fresh sandbox to where `actions` ended.
    pub fn recreate(actions: &Actions, uid: u32) -> io::Result<Self> {
        let mut files = BTreeMap::new();
        // In order, so a folder comes before what is in it.
        for (path, history) in &actions.files {
            let before = observe::original(Path::new(path));
            let versions = Vec::from_iter(history.at_end().cloned());
            let file =
                FileHistory { before, versions, exists: history.exists, ..Default::default() };
            files.insert(path.clone(), file);
        }
        for (path, history) in &files {
            write(path, history.at_end(), uid).map_err(context(path))?;
        }
        Ok(Self::of(Actions { files, ..Actions::default() }))
    }

    pub fn has_unreadable(&self) -> bool {
        self.files.values().filter_map(FileHistory::at_end).any(|Version { state, .. }| {
            let needed = if state.kind == FileKind::Dir { 0o500 } else { 0o400 };
            state.mode & needed != needed
        })
    }

    /// Returns the first few paths that are as before the agent.
    pub fn arrange_for(&mut self, check: &CheckContext) -> io::Result<Vec<String>> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let search_path = std::env::split_paths(&path).filter_map(|dir| dir.canonicalize().ok());
        let image = Image { leftovers: self, search_path: search_path.collect() };
        let is_file = |version: &Version| version.state.kind != FileKind::Dir;
        let wanted: BTreeSet<String> = (self.files.iter())
            .filter(|(_, file)| file.at_end().or(file.before.as_ref()).is_some_and(is_file))
            .filter(|(path, file)| rules::would_sway(path, file.before.is_some(), check, &image))
            .map(|(path, _)| path.clone())
            .collect();
        self.arrange(&wanted)?;
        Ok(wanted.into_iter().take(3).collect())
    }

    /// Leaves every file as the agent did.
    pub fn put_back(&mut self) -> io::Result<()> {
        self.arrange(&BTreeSet::new())
    }

    /// So that exactly these are as before the agent.
    fn arrange(&mut self, wanted: &BTreeSet<String>) -> io::Result<()> {
        for path in Vec::from_iter(self.restored.symmetric_difference(wanted).cloned()) {
            let (file, aside) = (&self.files[&path], aside(&path));
            let failed = context(format!("the agent changed {path}, which cannot be undone"));
            if wanted.contains(&path) {
                restore(&path, &aside, file).map_err(failed)?;
                self.restored.insert(path);
            } else {
                let undone =
                    if file.exists { fs::rename(aside, &path) } else { files::remove(&path) };
                undone.map_err(failed)?;
                self.restored.remove(&path);
            }
        }
        Ok(())
    }
}

/// Beside the original, where a search of the folder still finds its content. A suffix could make the name too long.
fn aside(path: &str) -> String {
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(path);
    Path::new(path).with_file_name(format!(".set-aside-{hash:x}")).display().to_string()
}

fn restore(path: &str, aside: &str, file: &FileHistory) -> io::Result<()> {
    if file.before.as_ref().is_some_and(Version::lacks_content) {
        return Err(io::Error::other("its old content was too large to keep"));
    }
    // An earlier check may have removed it.
    if file.exists && fs::symlink_metadata(path).is_ok() {
        files::remove(aside)?;
        fs::rename(path, aside)?;
    }
    let owner = fs::metadata(runner_model::HOME).map_or(0, |home| home.uid());
    write(path, file.before.as_ref(), owner)
}

/// A version whose content is not known is left as it is.
fn write(path: &str, version: Option<&Version>, uid: u32) -> io::Result<()> {
    let Some(version @ Version { state, .. }) = version else { return files::remove(path) };
    if version.lacks_content() || state.kind == FileKind::Special {
        return Ok(());
    }
    if state.kind != FileKind::Dir || !fs::symlink_metadata(path).is_ok_and(|old| old.is_dir()) {
        files::remove(path)?;
    }
    Path::new(path).parent().map_or(Ok(()), fs::create_dir_all)?;
    match (&state.target, version.bytes()) {
        (Some(target), _) => return symlink(target, path),
        (_, Some(content)) => fs::write(path, content)?,
        _ => fs::create_dir_all(path)?,
    }
    // Without FOWNER, only its owner can change a file's mode.
    lchown(path, Some(0), Some(0))?;
    fs::set_permissions(path, Permissions::from_mode(state.mode))?;
    lchown(path, Some(uid), Some(uid))
}

struct Image<'a> {
    leftovers: &'a Leftovers,
    search_path: Vec<PathBuf>,
}

impl ImageFacts for Image<'_> {
    fn hides_a_program(&self, path: &Path) -> bool {
        let was_there = |other: PathBuf| match self.leftovers.files.get(&*other.to_string_lossy()) {
            Some(file) => file.before.is_some(),
            None => other.exists(),
        };
        let (folder, name) = (path.parent(), path.file_name().unwrap_or_default());
        self.search_path.iter().any(|dir| Some(dir.as_path()) == folder)
            && self.search_path.iter().any(|dir| was_there(dir.join(name)))
    }

    fn is_program(&self, name: &str) -> bool {
        self.search_path.iter().any(|dir| dir.join(name).is_file())
    }

    fn is_standard_module(&self, name: &str) -> bool {
        let prefixes = self.search_path.iter().filter_map(|dir| dir.parent());
        let libraries =
            prefixes.flat_map(|prefix| fs::read_dir(prefix.join("lib"))).flatten().flatten();
        libraries.filter(|library| library.file_name().to_string_lossy().starts_with("python")).any(
            |python| {
                let module = python.path().join(name);
                module.with_extension("py").exists() || module.join("__init__.py").exists()
            },
        )
    }

    fn is_imported_by_the_agent(&self, name: &str) -> bool {
        let sources = self.leftovers.files.iter().filter(|(path, _)| path.ends_with(".py"));
        let mut sources =
            sources.filter_map(|(_, file)| str::from_utf8(file.at_end()?.bytes()?).ok());
        sources.any(|source| source.lines().any(|line| rules::imports(line, name)))
    }
}
