//! The build contexts in a task's folder.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use ignore::gitignore::GitignoreBuilder;
use runner_model::files::{Entry, FileTree};
use runner_model::task::ImageSource;

pub const DOCKERFILE: &str = "Dockerfile";

/// `patterns` are as in a .gitignore beside the folder `place`.
pub(super) fn without(
    mut tree: FileTree,
    place: &str,
    patterns: impl Iterator<Item = impl AsRef<str>>,
) -> FileTree {
    let mut builder = GitignoreBuilder::new("");
    patterns.for_each(|pattern| drop(builder.add_line(None, pattern.as_ref())));
    if let Ok(ignored) = builder.build() {
        tree.retain(|path, entry| {
            let path = Path::new(place).join(path);
            !ignored.matched_path_or_any_parents(path, *entry == Entry::Dir).is_ignore()
        });
    }
    tree
}

pub(super) fn text(tree: &FileTree, path: &str) -> Option<String> {
    Some(String::from_utf8_lossy(tree.get(path)?.content()?).into_owned())
}

/// The docker command applies .dockerignore, and the engine does not. Its patterns start at the root.
pub(super) fn built_from(context: FileTree) -> ImageSource {
    let text = text(&context, ".dockerignore").unwrap_or_default();
    let lines = text.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with('#'));
    let rooted = lines.map(|line| {
        let (sign, pattern) = line.strip_prefix('!').map_or(("", line), |pattern| ("!", pattern));
        format!("{sign}/{}", pattern.trim_start_matches("./").trim_matches('/'))
    });
    ImageSource::Build(Arc::new(without(context, "", rooted.chain([format!("!/{DOCKERFILE}")]))))
}

/// So that it needs no options to build as it would with these.
pub(super) fn with_options(
    dockerfile: &str,
    arguments: &BTreeMap<String, String>,
    target: Option<&str>,
) -> String {
    let line = |line: &str| {
        let declared = line.trim().split_once(' ').filter(|(it, _)| it.eq_ignore_ascii_case("ARG"));
        let name = declared.and_then(|(_, rest)| rest.trim().split('=').next());
        match name.and_then(|name| arguments.get_key_value(name)) {
            Some((name, value)) => format!("ARG {name}='{}'\n", value.replace('\'', r"'\''")),
            None => line.to_owned(),
        }
    };
    let last = target.map(|stage| format!("\nFROM {stage}\n"));
    dockerfile.split_inclusive('\n').map(line).chain(last).collect()
}
