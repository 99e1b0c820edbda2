//! `runner init`: what the checkout ships, for a binary that was installed without it.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use runner_controller::Error;
use runner_model::InputError;

use crate::exit::Exit;
use crate::output::print;

static SHIPPED: [(&str, Dir<'_>); 4] = [
    ("example", include_dir!("$CARGO_MANIFEST_DIR/../../example")),
    ("images", include_dir!("$CARGO_MANIFEST_DIR/../../images")),
    ("manifests", include_dir!("$CARGO_MANIFEST_DIR/../../manifests")),
    ("tasks", include_dir!("$CARGO_MANIFEST_DIR/../../tasks")),
];

fn gather(into: &Path, dir: &'static Dir<'static>, files: &mut Vec<(PathBuf, &'static [u8])>) {
    let own = dir.files().filter(|file| !file.path().to_string_lossy().ends_with(".lock.json"));
    files.extend(own.map(|file| (into.join(file.path()), file.contents())));
    let is_litter = |path: &Path| path.ends_with("__pycache__") || path == Path::new("results");
    for inner in dir.dirs().filter(|inner| !is_litter(inner.path())) {
        gather(into, inner, files);
    }
}

/// Never replaces a file, since it may have been edited.
pub fn init(dir: &Path) -> Result<Exit, Error> {
    let mut files = Vec::new();
    SHIPPED.iter().for_each(|(name, shipped)| gather(&dir.join(name), shipped, &mut files));
    let (kept, new): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|(path, _)| path.symlink_metadata().is_ok());
    for (path, content) in &new {
        let mode = if content.starts_with(b"#!") { 0o777 } else { 0o666 };
        let file = fs::create_dir_all(path.parent().unwrap_or(dir))
            .and_then(|()| OpenOptions::new().write(true).create_new(true).mode(mode).open(path));
        file.and_then(|mut file| file.write_all(content))
            .map_err(|error| InputError::io("write", path, error))?;
    }
    let edited =
        kept.iter().filter(|(path, content)| !fs::read(path).is_ok_and(|now| now == *content));
    let edited: String =
        edited.map(|(path, _)| format!("Kept your {}\n", path.display())).collect();
    print(&format!(
        "{edited}Wrote {} files to `{}`. From there, try:\n  runner apply example/experiment.yaml --simulate\n  \
         runner apply manifests/contextual-139.yaml --simulate --agent builtin\n",
        new.len(),
        dir.display()
    ))?;
    Ok(Exit::Success)
}
