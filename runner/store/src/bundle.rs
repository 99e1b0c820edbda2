//! One file with a run and its images: a tar of `bundle.json`, `run/` and `images.tar.zst`.

use std::fs::{self, File};
use std::io::{self, BufReader, Seek, Write};
use std::path::{Path, PathBuf};

use runner_model::InputError;
use serde::{Deserialize, Serialize};
use tempfile::{NamedTempFile, TempDir};

use crate::inputs::header;

const FORMAT: u32 = 1;
const LABEL: &str = "bundle.json";
const RUN: &str = "run";
const IMAGES: &str = "images.tar.zst";

#[derive(Serialize, Deserialize)]
struct Label {
    format: u32,
}

/// Packs the run in `dir` with what `images` writes. The file appears only once it is whole.
pub async fn write<E: From<InputError>>(
    dir: &Path,
    bundle: &Path,
    images: impl AsyncFnOnce(&mut dyn Write) -> Result<(), E>,
) -> Result<(), E> {
    let failed = |error: io::Error| InputError::io("write", bundle, error);
    let parent =
        bundle.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    if parent.canonicalize().map_err(failed)?.starts_with(dir.canonicalize().map_err(failed)?) {
        return Err(InputError::new("the bundle cannot be inside the run that it packs").into());
    }
    let draft = NamedTempFile::new_in(parent).map_err(failed)?;
    let mut tar = tar::Builder::new(draft.as_file());
    tar.follow_symlinks(false);
    let label =
        serde_json::to_vec(&Label { format: FORMAT }).map_err(|error| failed(error.into()))?;
    tar.append_data(&mut header(label.len() as u64), LABEL, &label[..]).map_err(failed)?;
    tar.append_dir_all(RUN, dir).map_err(failed)?;
    let mut header = header(0);
    let entry = tar.append_writer(&mut header, IMAGES).map_err(failed)?;
    let mut compressed = zstd::Encoder::new(entry, 1).map_err(failed)?;
    images(&mut compressed).await?;
    compressed.finish().and_then(tar::EntryWriter::finish).map_err(failed)?;
    tar.into_inner().and_then(File::sync_data).map_err(failed)?;
    draft.persist(bundle).map_err(|error| failed(error.error))?;
    Ok(())
}

/// A bundle in a temporary folder.
pub struct Unpacked(TempDir);

impl Unpacked {
    pub fn new(bundle: &Path) -> Result<Self, InputError> {
        let failed = |error| InputError::io("unpack the bundle", bundle, error);
        let dir = tempfile::tempdir().map_err(failed)?;
        unpack(bundle, dir.path()).map_err(failed)?;
        Ok(Self(dir))
    }

    pub fn run_dir(&self) -> PathBuf {
        self.0.path().join(RUN)
    }

    /// As an engine imports them.
    pub fn images(&self) -> Result<File, InputError> {
        let path = self.0.path().join(IMAGES);
        let decompress = || {
            let mut archive = tempfile::tempfile()?;
            zstd::stream::copy_decode(File::open(&path)?, &mut archive)?;
            archive.rewind().map(|()| archive)
        };
        decompress().map_err(|error| InputError::io("unpack", Path::new(IMAGES), error))
    }
}

fn unpack(bundle: &Path, into: &Path) -> io::Result<()> {
    let mut archive = tar::Archive::new(BufReader::new(File::open(bundle)?));
    let mut entries = archive.entries()?;
    let first = entries.next().and_then(Result::ok);
    let first = first.filter(|entry| *entry.path_bytes() == *LABEL.as_bytes());
    match first.and_then(|entry| serde_json::from_reader(entry).ok()) {
        Some(Label { format: FORMAT }) => {}
        Some(Label { format }) => {
            return Err(io::Error::other(format!("it has format {format}; upgrade runner")));
        }
        None => return Err(io::Error::other("`runner export` did not make this file")),
    }
    for entry in entries {
        let mut entry = entry?;
        // A run holds no links, and `unpack_in` passes over any path that leads out.
        if entry.header().entry_type().is_file() {
            entry.unpack_in(into)?;
        }
    }
    fs::metadata(into.join(IMAGES)).map(drop).map_err(|_| io::Error::other("it is cut short"))
}
