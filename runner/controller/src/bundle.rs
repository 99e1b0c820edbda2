//! One file with a run and its images: a tar of `bundle.json`, `run/` and `images.tar.zst`.

use std::fs::{self, File};
use std::io::{self, BufReader, Seek};
use std::path::{Path, PathBuf};

use runner_model::InputError;
use runner_model::journal::Detail;
use runner_sandbox::docker::Engine;
use serde::{Deserialize, Serialize};
use tempfile::{NamedTempFile, TempDir};

use crate::remote::{Extent, Place};
use crate::run_dir::{self, inputs};
use crate::{Error, connect, images};

const FORMAT: u32 = 1;
const LABEL: &str = "bundle.json";
const RUN: &str = "run";
const IMAGES: &str = "images.tar.zst";

#[derive(Serialize, Deserialize)]
struct Label {
    format: u32,
}

pub(crate) fn header(size: u64) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.set_size(size);
    header.set_mode(0o644);
    header
}

/// Returns how many images went in. The file appears only once it is whole.
pub async fn export(run: &Path, bundle: &Path) -> Result<usize, Error> {
    let place = Place::of(run, Extent::Everything)?;
    let dir = run_dir::locate(place.path())?;
    let lock = run_dir::read(&dir, Detail::Scores)?.lock;
    inputs::read(&dir, &lock.study, &lock.experiment)?;
    let failed = |error: io::Error| InputError::io("write", bundle, error);
    let parent =
        bundle.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    if parent.canonicalize().map_err(failed)?.starts_with(dir.canonicalize().map_err(failed)?) {
        return Err(InputError::new("the bundle cannot be inside the run that it packs").into());
    }
    let (engine, images) = match lock.guest {
        Some(_) => {
            let engine = connect().await?;
            let images = images::to_export(&engine, &lock).await?;
            (Some(engine), images)
        }
        None => (None, Vec::new()),
    };
    let draft = NamedTempFile::new_in(parent).map_err(failed)?;
    let mut tar = tar::Builder::new(draft.as_file());
    tar.follow_symlinks(false);
    let label =
        serde_json::to_vec(&Label { format: FORMAT }).map_err(|error| failed(error.into()))?;
    tar.append_data(&mut header(label.len() as u64), LABEL, &label[..]).map_err(failed)?;
    tar.append_dir_all(RUN, &dir).map_err(failed)?;
    let mut header = header(0);
    let entry = tar.append_writer(&mut header, IMAGES).map_err(failed)?;
    let mut compressed = zstd::Encoder::new(entry, 1).map_err(failed)?;
    if let Some(engine) = engine {
        engine.export(&images, &mut compressed).await?;
    }
    compressed.finish().and_then(tar::EntryWriter::finish).map_err(failed)?;
    tar.into_inner().and_then(File::sync_data).map_err(failed)?;
    draft.persist(bundle).map_err(|error| failed(error.error))?;
    Ok(images.len())
}

/// A bundle in a temporary folder.
pub(crate) struct Unpacked(TempDir);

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

    pub async fn load_images(&self, engine: &Engine) -> Result<(), Error> {
        let path = self.0.path().join(IMAGES);
        let decompress = || {
            let mut archive = tempfile::tempfile()?;
            zstd::stream::copy_decode(File::open(&path)?, &mut archive)?;
            archive.rewind().map(|()| archive)
        };
        tracing::info!("loading the bundle's images");
        let archive =
            decompress().map_err(|error| InputError::io("unpack", Path::new(IMAGES), error))?;
        Ok(engine.import(archive).await?)
    }
}

fn unpack(bundle: &Path, into: &Path) -> io::Result<()> {
    let mut archive = tar::Archive::new(BufReader::new(File::open(bundle)?));
    let mut entries = archive.entries()?;
    let first = entries
        .next()
        .and_then(Result::ok)
        .filter(|entry| *entry.path_bytes() == *LABEL.as_bytes());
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
