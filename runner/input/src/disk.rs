//! The files that users write, on disk.

use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use runner_model::InputError;
use runner_model::files::{Entry, FileTree, is_contained};
use runner_model::task::ImageSource;
use runner_model::text;

use crate::yaml::Source;

const MAX_FILE_BYTES: u64 = 4 << 20;
/// Trees are held in memory; anything larger belongs in an image.
pub(crate) const MAX_TREE_BYTES: u64 = 256 << 20;

pub fn source(path: &Path) -> Result<Source, InputError> {
    Source::new(path, &small_file(path)?)
}

pub fn text(path: &Path) -> Result<String, InputError> {
    text::decode(&small_file(path)?).map_err(|cause| InputError::of(cause).in_file(path))
}

fn small_file(path: &Path) -> Result<Vec<u8>, InputError> {
    let mut bytes = Vec::new();
    fs::File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| InputError::io("read", path, error))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        let cause = format!("it is over {} MiB", MAX_FILE_BYTES >> 20);
        return Err(InputError::io("read", path, cause));
    }
    Ok(bytes)
}

/// The entries of a folder by name, without hidden ones.
pub fn children(dir: &Path) -> Result<Vec<PathBuf>, InputError> {
    let entries =
        fs::read_dir(dir).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = entries.map_err(|error| InputError::io("read", dir, error))?;
    paths.retain(|path| !file_name(path).starts_with('.'));
    paths.sort();
    Ok(paths)
}

/// For what is fetched or built once, and can be had again.
pub fn cache_dir(name: &str) -> PathBuf {
    let home = || std::env::var_os("HOME").map(|home| Path::new(&home).join(".cache"));
    let base = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(home);
    base.unwrap_or_else(|| "results/.cache".into()).join("runner").join(name)
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Links inside the folder are kept as links, and what they lead to is not read.
pub fn tree(dir: &Path) -> Result<FileTree, InputError> {
    let is_litter = |entry: &walkdir::DirEntry| {
        matches!(entry.file_name().to_str(), Some("__pycache__" | ".DS_Store"))
    };
    let walk =
        walkdir::WalkDir::new(dir).min_depth(1).into_iter().filter_entry(|entry| !is_litter(entry));
    gather(dir, walk.map(|item| item.map(walkdir::DirEntry::into_path)))
}

/// The same with every file, for a folder that was not written for us.
pub fn whole_tree(dir: &Path) -> Result<FileTree, InputError> {
    let walk = walkdir::WalkDir::new(dir).min_depth(1).into_iter();
    gather(dir, walk.map(|item| item.map(walkdir::DirEntry::into_path)))
}

/// The tree of these paths under `dir`.
pub fn gather(
    dir: &Path,
    paths: impl Iterator<Item = Result<PathBuf, impl std::error::Error + Send + Sync + 'static>>,
) -> Result<FileTree, InputError> {
    let mut tree = FileTree::new();
    let mut total = 0;
    for path in paths {
        let path = &path.map_err(|error| InputError::io("read", dir, error))?;
        total +=
            path.symlink_metadata().map_err(|error| InputError::io("read", path, error))?.len();
        if total > MAX_TREE_BYTES {
            return Err(too_large(dir));
        }
        let entry = entry(path)?;
        let relative = path.strip_prefix(dir).ok().and_then(Path::to_str);
        let name = relative.ok_or_else(|| InputError::io("read", path, "its name is not UTF-8"))?;
        tree.insert(name.to_owned(), entry);
    }
    Ok(tree)
}

pub(crate) fn entry(path: &Path) -> Result<Entry, InputError> {
    let failed = |error| InputError::io("read", path, error);
    let metadata = path.symlink_metadata().map_err(failed)?;
    if metadata.is_dir() {
        Ok(Entry::Dir)
    } else if metadata.is_symlink() {
        let target = fs::read_link(path).map_err(failed)?.to_string_lossy().into_owned();
        Ok(Entry::Link { target })
    } else if !metadata.is_file() {
        Err(InputError::io("read", path, "it is not a file, a folder or a link"))
    } else if metadata.len() > MAX_TREE_BYTES {
        Err(too_large(path))
    } else {
        let content = fs::read(path).map_err(failed)?.into();
        Ok(Entry::File { content, executable: metadata.permissions().mode() & 0o100 != 0 })
    }
}

/// Links come last, when every folder is there, so that nothing is written through one.
pub fn write_tree(dir: &Path, tree: &FileTree) -> io::Result<()> {
    let mut links = Vec::new();
    for (name, entry) in tree {
        if !is_contained(name) {
            return Err(io::Error::other(format!("`{name}` is outside the folder")));
        }
        let path = dir.join(name);
        fs::create_dir_all(path.parent().unwrap_or(dir))?;
        match entry {
            Entry::Dir => fs::create_dir_all(path)?,
            Entry::Link { target } => links.push((target, path)),
            Entry::File { content, executable } => {
                let mode = if *executable { 0o777 } else { 0o666 };
                fs::File::options()
                    .write(true)
                    .create_new(true)
                    .mode(mode)
                    .open(path)?
                    .write_all(content)?;
            }
        }
    }
    links.into_iter().try_for_each(|(target, path)| symlink(target, path))
}

pub(crate) fn too_large(path: &Path) -> InputError {
    let cause =
        format!("it holds over {} MiB; put large files in the task's image", MAX_TREE_BYTES >> 20);
    InputError::io("read", path, cause)
}

/// What the `image` at `key` of `source` names: a folder with a Dockerfile, a shipped recipe or a reference.
pub fn image(source: &Source, key: &str, name: &str) -> Result<ImageSource, InputError> {
    let folder = source.dir().join(name);
    if folder.join("Dockerfile").is_file() {
        return Ok(ImageSource::Build(tree(&folder)?.into()));
    }
    if name.is_empty() || name.starts_with(['.', '/']) {
        return Err(source.error(key, format!("there is no Dockerfile in {}", folder.display())));
    }
    Ok(ImageSource::Named(name.to_owned()))
}
