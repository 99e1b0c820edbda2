//! Records what the agent's processes do. The kernel holds each telling system call until it is noted.
//!
//! So an action is seen in whatever language it is written, and whether or not it then succeeds.

mod call;
mod record;
mod seccomp;

use std::io;
use std::os::unix::fs::MetadataExt;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use parking_lot::Mutex;
use runner_model::actions::{Actions, Started};
use runner_model::check::Watched;

use record::Record;
pub(super) use record::original;
use seccomp::Listener;

#[derive(Default)]
pub(super) struct Observer(Arc<Shared>);

#[derive(Default)]
struct Shared {
    /// None before the agent and after it.
    record: Mutex<Option<Record>>,
    /// The same between two steps of a task.
    paused: Mutex<Option<Record>>,
    /// A child of the guest cannot be read until it has become another program.
    is_starting: AtomicBool,
}

impl Observer {
    /// Every program that this thread starts from now on is observed, with all that it starts.
    pub fn start(&self, watched: Watched) -> io::Result<()> {
        let (shared, (sender, receiver)) = (Arc::clone(&self.0), mpsc::channel());
        // Started first, so that its own calls are not held.
        std::thread::Builder::new()
            .spawn(move || receiver.recv().map(|calls| shared.serve(&calls)))?;
        let mut record = Record::new(watched);
        match Listener::install() {
            Ok(listener) => sender.send(listener).map_err(io::Error::other)?,
            Err(error) => record.note_gap(&format!(
                "this kernel or runtime has no seccomp notifications to observe with ({error})"
            )),
        }
        *self.0.record.lock() = Some(record);
        Ok(())
    }

    /// Notes `command`, which `spawn` starts.
    pub fn starting<T>(&self, command: &mut Command, spawn: impl FnOnce(&mut Command) -> T) -> T {
        if let Some(record) = &mut *self.0.record.lock() {
            let words = [command.get_program()].into_iter().chain(command.get_args());
            let argv = words.map(|word| word.to_string_lossy().into_owned()).collect();
            let dir = command.get_current_dir().map(|dir| dir.display().to_string());
            record.note_program(Started { argv, dir: dir.unwrap_or_default(), missing: false });
        }
        self.0.is_starting.store(true, Ordering::SeqCst);
        let spawned = spawn(command);
        self.0.is_starting.store(false, Ordering::SeqCst);
        spawned
    }

    /// Returns what has been done so far.
    pub fn pause(&self) -> Actions {
        let record = self.0.record.lock().take();
        *self.0.paused.lock() = record.clone();
        record.map(Record::finish).unwrap_or_default()
    }

    pub fn resume(&self) {
        if let Some(record) = self.0.paused.lock().take() {
            *self.0.record.lock() = Some(record);
        }
    }

    pub fn finish(&self) -> Actions {
        let record = self.0.record.lock().take();
        record.map_or_else(|| Actions::unknown("nothing was observed"), Record::finish)
    }
}

impl Shared {
    fn serve(&self, listener: &Listener) {
        loop {
            // It fails where the caller was killed meanwhile.
            let Ok(held) = listener.receive() else { continue };
            // The guest's own calls must not wait for the record, which it may be holding.
            if held.pid != std::process::id()
                && let Some(record) = &mut *self.record.lock()
            {
                self.note(record, listener, &held);
            }
            listener.release(&held);
        }
    }

    fn note(&self, record: &mut Record, listener: &Listener, held: &call::Held) {
        match call::read(held) {
            Ok(Some(call)) => record.note(held.pid, call),
            Err(error) if error.kind() == io::ErrorKind::Unsupported => {
                record.note_gap("a program for another processor ran");
            }
            Err(error)
                if error.kind() == io::ErrorKind::PermissionDenied
                    && !self.is_starting.load(Ordering::SeqCst)
                    && !is_unprivileged_helper(held.pid)
                    && listener.still_holds(held) =>
            {
                record.note_gap("the memory of a process could not be read");
            }
            // The kernel will refuse such a call too.
            Ok(None) | Err(_) => {}
        }
    }
}

/// Such as apt's downloader. It became unreadable by giving up root, and with that the agent's files.
fn is_unprivileged_helper(pid: u32) -> bool {
    let owner = |path: &str| std::fs::metadata(path).map(|found| found.uid()).ok();
    owner(runner_model::HOME) == Some(0)
        && owner(&format!("/proc/{pid}")).is_some_and(|uid| uid != 0)
}
