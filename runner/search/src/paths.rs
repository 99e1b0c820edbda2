//! The parts of a relative path that is written with `/`.

pub(crate) fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

pub(crate) fn extension(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

/// The path as an import would name it: no extension, and the folder for a file such as `index.js`.
pub(crate) fn module(path: &str) -> &str {
    let bare = match extension(path) {
        "" => path,
        extension => &path[..path.len() - extension.len() - 1],
    };
    match file_name(bare) {
        "index" | "__init__" | "mod" => folder(bare),
        _ => bare,
    }
}

/// The folders that hold `path`, from the nearest to the root, which is empty.
pub(crate) fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder(path)), |at| (!at.is_empty()).then(|| folder(at)))
}

/// Joins, resolving `.` and `..`.
pub(crate) fn join(base: &str, relative: &str) -> String {
    let mut parts = Vec::new();
    for part in base.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
