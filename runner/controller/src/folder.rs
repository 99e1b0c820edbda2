//! An attempt's folder. Everything goes in through here, so that every key is scrubbed.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use runner_gateway::secrets::{Scrubber, StreamScrubber};
use runner_model::files::is_contained;
use runner_model::skill::Skill;
use runner_sandbox::Output;
use serde::Serialize;

pub(crate) const STDOUT: &str = "stdout.txt";
pub(crate) const STDERR: &str = "stderr.txt";

pub(crate) struct Folder {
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

    /// `name` may come from a sandbox. Only folders and plain files are ever made, so no link can lead out.
    fn create(&self, name: &str, scrubbed: &[u8]) -> io::Result<()> {
        let name = self.scrubber.text(name);
        if !is_contained(&name) {
            return Err(io::Error::new(
                io::ErrorKind::InvalidFilename,
                "the path leads out of the trial's folder",
            ));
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
        self.create(
            name,
            &self.scrubber.json((serde_json::to_string_pretty(value)? + "\n").as_bytes()),
        )
    }

    pub fn write_lines(&self, name: &str, values: &[impl Serialize]) -> io::Result<()> {
        let lines: Result<String, _> = values
            .iter()
            .map(|value| serde_json::to_string(value).map(|line| line + "\n"))
            .collect();
        self.create(name, &self.scrubber.json(lines?.as_bytes()))
    }

    pub fn write_skill(&self, dir: &str, skill: &Skill) -> io::Result<()> {
        self.write_json(
            &format!("{dir}/{}.json", skill.name),
            &BTreeMap::from_iter(skill.documents()),
        )
    }

    pub fn capture_output(&self) -> io::Result<OutputFiles<'_>> {
        let open = |name| match self.scrubber.is_in_a_sandbox() {
            // A packed secret shows only in the whole, which until then is in a file with no name.
            true => {
                io::Result::Ok((tempfile::tempfile_in(&self.path)?, Scrubber::default().stream()))
            }
            false => Ok((File::create_new(self.path.join(name))?, self.scrubber.stream())),
        };
        Ok(OutputFiles {
            folder: self,
            stdout: open(STDOUT)?,
            stderr: open(STDERR)?,
            written: Ok(()),
        })
    }
}

/// Takes the agent's output to disk as it comes.
pub(crate) struct OutputFiles<'a> {
    folder: &'a Folder,
    stdout: (File, StreamScrubber),
    stderr: (File, StreamScrubber),
    written: io::Result<()>,
}

impl OutputFiles<'_> {
    pub fn push(&mut self, output: Output) {
        let ((file, scrubber), bytes) = match output {
            Output::Stdout(bytes) => (&mut self.stdout, bytes),
            Output::Stderr(bytes) => (&mut self.stderr, bytes),
        };
        if self.written.is_ok() {
            self.written = file.write_all(&scrubber.push(&bytes));
        }
    }

    /// Also writes `agent_trace.json`.
    pub fn finish(self) -> io::Result<()> {
        self.written?;
        for (name, (mut file, scrubber)) in [(STDOUT, self.stdout), (STDERR, self.stderr)] {
            file.write_all(&scrubber.finish())?;
            if self.folder.scrubber.is_in_a_sandbox() {
                let mut whole = Vec::new();
                file.rewind().and_then(|()| file.read_to_end(&mut whole))?;
                self.folder.remove(name).and_then(|()| self.folder.write(name, &whole))?;
            }
        }
        let stdout = BufReader::new(File::open(self.folder.path.join(STDOUT))?);
        runner_agents::trace::write_array(
            stdout,
            BufWriter::new(File::create_new(self.folder.path.join("agent_trace.json"))?),
        )
    }
}
