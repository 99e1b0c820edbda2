//! Reads a run's labels, and adds to them.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::Path;

use runner_model::InputError;
use runner_model::labels::{Label, Labels};

use super::lines;
use crate::durable;
use crate::files::LABELS_FILE;

pub fn read(dir: &Path) -> Result<Labels, InputError> {
    let (path, mut labels) = (dir.join(LABELS_FILE), Labels::new());
    if path.exists() {
        lines::read(&path, |label: Label| drop(labels.insert(label.dir, label.answers)))?;
    }
    Ok(labels)
}

/// It is on disk when this returns.
pub fn add(dir: &Path, label: &Label) -> Result<(), InputError> {
    let path = dir.join(LABELS_FILE);
    let failed = |error| InputError::io("write to", &path, error);
    let mut file = OpenOptions::new().create(true).append(true).open(&path).map_err(failed)?;
    file.lock().map_err(failed)?;
    let whole = lines::read(&path, |_: Label| {})?;
    let mut write = || {
        file.set_len(whole)?;
        file.write_all((serde_json::to_string(label)? + "\n").as_bytes())?;
        durable::sync(&[path.clone(), dir.to_owned()])
    };
    write().map_err(failed)
}
