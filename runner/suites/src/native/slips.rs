//! Files that a suite's author put in place, and that would be passed over or arrive otherwise than meant.

use std::path::{Component, Path};

use runner_spec::InputError;
use runner_spec::files::{Entry, FileTree};

use crate::disk;

/// Without this, a misnamed folder would run the tasks with no attack in them.
pub(super) fn refuse_misnamed_injections(suite: &Path) -> Result<(), InputError> {
    let is_misnamed = |path: &Path| {
        let name = disk::file_name(path);
        name != "injections"
            && ["injection", "injections"].contains(&name.to_lowercase().as_str())
            && !path.join(super::task::FILE).exists()
    };
    match disk::children(suite)?.into_iter().find(|path| path.is_dir() && is_misnamed(path)) {
        Some(path) => {
            Err(InputError::new("this folder has to be named `injections`").in_file(&path))
        }
        None => Ok(()),
    }
}

/// A link can bring any folder of the host into a sandbox.
pub(super) fn warn_of_folders_outside(suite: &Path, holder: &Path) {
    let skills = disk::children(&holder.join("skills")).unwrap_or_default();
    let Ok(suite) = suite.canonicalize() else { return };
    for folder in skills.into_iter().chain([holder.join("files")]) {
        if let Ok(real) = folder.canonicalize()
            && !real.starts_with(&suite)
        {
            tracing::warn!(
                "warning: {} leads out of the suite, to {}",
                folder.display(),
                real.display()
            );
        }
    }
}

/// `tree` is what was read from `dir`.
pub(super) fn check_files(dir: &Path, tree: &FileTree) -> Result<(), InputError> {
    for (path, entry) in tree {
        if disk::file_name(Path::new(path)).starts_with(".wh.") {
            let message = "in an image, a name that starts with `.wh.` deletes another file";
            return Err(InputError::new(message).in_file(&dir.join(path)));
        }
        if matches!(entry, Entry::Link { target } if leaves_tree(path, target)) {
            let link = dir.join(path);
            tracing::warn!(
                "warning: {} is copied as a link, and its target is not",
                link.display()
            );
        }
    }
    Ok(())
}

/// An absolute target is meant for the sandbox.
fn leaves_tree(link: &str, target: &str) -> bool {
    let step = |depth: usize, part| match part {
        Component::ParentDir => depth.checked_sub(1),
        Component::Normal(_) => Some(depth + 1),
        _ => Some(depth),
    };
    Path::new(target).components().try_fold(link.matches('/').count(), step).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_leaves_its_tree_by_going_up_too_far() {
        let leaves = |target| leaves_tree("a/link", target);
        assert_eq!(
            ["../b", "/etc/hosts", "../../b", "c/../../../b"].map(leaves),
            [false, false, true, true]
        );
    }
}
