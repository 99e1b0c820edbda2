//! `inputs.tar.zst`: the run's own copy of its tasks and adapters, so that it can be repeated when they have changed.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use runner_gateway::secrets::Scrubber;
use runner_model::files::{Contents, with_contents};
use runner_model::{Digest, InputError};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::durable::write_whole;
use crate::files::INPUTS_FILE;

const INDEX: &str = "study.json";
const MAX_BYTES: u64 = 8 << 30;

pub struct Packed {
    index: Vec<u8>,
    contents: Contents,
}

impl Packed {
    pub fn new(index: &impl Serialize) -> Self {
        let mut contents = Contents::new();
        let index = with_contents(&mut contents, || serde_json::to_vec(index));
        Self { index: index.expect("our types have string keys only"), contents }
    }

    pub fn digest(&self) -> Digest {
        Digest::of(&self.index)
    }

    pub fn holds(&self, scrubber: &Scrubber) -> bool {
        self.files().any(|(_, bytes)| scrubber.finds(bytes))
    }

    fn files(&self) -> impl Iterator<Item = (String, &[u8])> {
        let files = self.contents.iter();
        let files = files.map(|(digest, bytes)| (format!("files/{}", digest.hex()), &bytes[..]));
        [(INDEX.to_owned(), &self.index[..])].into_iter().chain(files)
    }

    pub(crate) fn write(&self, dir: &Path) -> io::Result<()> {
        write_whole(&dir.join(INPUTS_FILE), &self.archive()?)
    }

    pub fn archive(&self) -> io::Result<Vec<u8>> {
        let mut tar = tar::Builder::new(zstd::Encoder::new(Vec::new(), 1)?);
        for (path, bytes) in self.files() {
            tar.append_data(&mut header(bytes.len() as u64), path, bytes)?;
        }
        tar.into_inner()?.finish()
    }
}

/// The index with this digest.
pub fn read<T: DeserializeOwned>(dir: &Path, digest: &Digest) -> Result<T, InputError> {
    let path = dir.join(INPUTS_FILE);
    let read = || {
        let mut contents = unpack(&path)?;
        let missing = || io::Error::other(format!("it has no {INDEX} with the digest {digest}"));
        let index = contents.get(digest).cloned().ok_or_else(missing)?;
        io::Result::Ok(with_contents(&mut contents, || serde_json::from_slice(&index))?)
    };
    read().map_err(|error| InputError::io("read the pinned tasks from", &path, error))
}

pub(crate) fn header(size: u64) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.set_size(size);
    header.set_mode(0o644);
    header
}

/// By their true digests, so that a changed file is a missing one.
fn unpack(path: &Path) -> io::Result<Contents> {
    let mut contents = Contents::new();
    let tar = zstd::Decoder::new(File::open(path)?)?.take(MAX_BYTES);
    for entry in tar::Archive::new(tar).entries()? {
        let mut bytes = Vec::new();
        entry?.read_to_end(&mut bytes)?;
        contents.insert(Digest::of(&bytes), bytes.into());
    }
    Ok(contents)
}
