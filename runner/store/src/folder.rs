//! An attempt's folder. Everything goes in through here, so that every key is scrubbed.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use runner_gateway::secrets::Scrubber;
use runner_model::files::is_contained;
use runner_model::skill::Skill;
use serde::Serialize;

use crate::durable::pretty;

pub const STDOUT: &str = "stdout.txt";
pub const STDERR: &str = "stderr.txt";

pub struct Folder {
    path: PathBuf,
    scrubber: Scrubber,
}

impl Folder {
    pub fn new(path: PathBuf, scrubber: Scrubber) -> Self {
        Self { path, scrubber }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn scrubber(&self) -> &Scrubber {
        &self.scrubber
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        self.create(name, &self.scrubber.bytes(bytes))
    }

    /// Under a name that an agent chose, which must not stop the run. Returns why it was left out, if it was.
    pub fn try_write(&self, name: &str, bytes: &[u8]) -> io::Result<Option<String>> {
        use io::ErrorKind::{QuotaExceeded, ReadOnlyFilesystem, StorageFull};
        match self.write(name, bytes) {
            Err(error)
                if !matches!(error.kind(), StorageFull | QuotaExceeded | ReadOnlyFilesystem) =>
            {
                Ok(Some(error.to_string()))
            }
            written => written.map(|()| None),
        }
    }

    /// `name` may come from a sandbox. Only folders and plain files are ever made, so no link can lead out.
    fn create(&self, name: &str, scrubbed: &[u8]) -> io::Result<()> {
        let name = self.scrubber.text(name);
        if !is_contained(&name) {
            let cause = "the path leads out of the trial's folder";
            return Err(io::Error::new(io::ErrorKind::InvalidFilename, cause));
        }
        let path = self.path.join(&name);
        if let Some(parent) = path.parent().filter(|_| name.contains('/')) {
            fs::create_dir_all(parent)?;
        }
        File::create_new(path)?.write_all(scrubbed)
    }

    /// It need not be there.
    pub fn remove(&self, name: &str) -> io::Result<()> {
        match fs::remove_file(self.path.join(name)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => Ok(()),
        }
    }

    pub fn write_json(&self, name: &str, value: &impl Serialize) -> io::Result<()> {
        self.create(name, &self.scrubber.json(&pretty(value)?))
    }

    pub fn write_lines(&self, name: &str, values: &[impl Serialize]) -> io::Result<()> {
        let lines = values.iter().map(|value| Ok(serde_json::to_string(value)? + "\n"));
        self.create(name, &self.scrubber.json(lines.collect::<io::Result<String>>()?.as_bytes()))
    }

    pub fn write_skill(&self, dir: &str, skill: &Skill) -> io::Result<()> {
        let documents = BTreeMap::from_iter(skill.documents());
        self.write_json(&format!("{dir}/{}.json", skill.name), &documents)
    }
}
