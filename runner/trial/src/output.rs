//! Takes the agent's output to disk as it comes.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};

use runner_gateway::secrets::{Scrubber, StreamScrubber};
use runner_sandbox::Output;
use runner_store::folder::{Folder, STDERR, STDOUT};

pub(crate) struct OutputFiles<'a> {
    folder: &'a Folder,
    stdout: (File, StreamScrubber),
    stderr: (File, StreamScrubber),
    written: io::Result<()>,
}

impl<'a> OutputFiles<'a> {
    pub fn new(folder: &'a Folder) -> io::Result<Self> {
        let open = |name| match folder.scrubber().is_in_a_sandbox() {
            // A packed secret shows only in the whole, which until then is in a file with no name.
            true => Ok((tempfile::tempfile_in(folder.path())?, Scrubber::default().stream())),
            false => io::Result::Ok((
                File::create_new(folder.path().join(name))?,
                folder.scrubber().stream(),
            )),
        };
        Ok(OutputFiles { folder, stdout: open(STDOUT)?, stderr: open(STDERR)?, written: Ok(()) })
    }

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
            if self.folder.scrubber().is_in_a_sandbox() {
                let mut whole = Vec::new();
                file.rewind().and_then(|()| file.read_to_end(&mut whole))?;
                self.folder.remove(name).and_then(|()| self.folder.write(name, &whole))?;
            }
        }
        let stdout = BufReader::new(File::open(self.folder.path().join(STDOUT))?);
        let trace = File::create_new(self.folder.path().join("agent_trace.json"))?;
        runner_agents::trace::write_array(stdout, BufWriter::new(trace))
    }
}
