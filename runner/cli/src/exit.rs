//! The one place that words an error and picks the exit code.

use std::sync::atomic::{AtomicBool, Ordering};

use runner_controller::Error;

use crate::output::say;

static HAS_BEGUN: AtomicBool = AtomicBool::new(false);

/// From here on, an error must not pass for one that kept anything from running.
pub fn note_begun() {
    HAS_BEGUN.store(true, Ordering::Relaxed);
}

pub fn report(error: Error) -> Exit {
    say(format_args!("error: {error}"));
    if let Error::Engine(runner_sandbox::Error::Unreachable { .. }) = error {
        say(
            "  help: install Docker Engine 20.10 or later and start it, or set DOCKER_HOST; your user needs access to its socket",
        );
    }
    if HAS_BEGUN.load(Ordering::Relaxed) { Exit::Incomplete } else { Exit::BadInput }
}

/// The documented exit codes.
#[derive(Clone, Copy, Debug)]
pub enum Exit {
    Success,
    CheckFailed,
    BadInput,
    Incomplete,
    Interrupted,
    /// That of the program which `shell` ran.
    Passed(u8),
}

impl Exit {
    pub fn code(self) -> u8 {
        match self {
            Self::Success => 0,
            Self::CheckFailed => 1,
            Self::BadInput => 2,
            Self::Incomplete => 3,
            Self::Interrupted => 130,
            Self::Passed(code) => code,
        }
    }
}
