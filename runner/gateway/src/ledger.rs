//! Writes each call to the run's ledger, before it is sent and when it has ended.

use std::fs::File;
use std::io::{self, Write};

use parking_lot::Mutex;
use runner_model::ledger::{Charge, LedgerEntry, Spending};
use runner_model::outcome::Spend;

pub struct Ledger {
    /// What the run's earlier invocations count against its budget.
    pub(crate) committed_usd: f64,
    state: Mutex<State>,
}

struct State {
    file: File,
    last_call: u64,
    /// After one failure the file may end in half a line, which only a resume can mend.
    failure: Option<io::ErrorKind>,
}

impl Ledger {
    /// `file` is open for appending, and adds up to `so_far`.
    pub fn new(file: File, so_far: &Spending) -> Self {
        let state = State { file, last_call: so_far.last_call, failure: None };
        Self { committed_usd: so_far.committed_usd(), state: Mutex::new(state) }
    }

    /// Returns the call's number.
    pub(crate) fn sent(&self, charge: Charge) -> io::Result<u64> {
        let mut state = self.state.lock();
        state.last_call += 1;
        let call = state.last_call;
        state.append(&LedgerEntry::Sent { call, charge }).map(|()| call)
    }

    pub(crate) fn ended(&self, call: u64, spend: Spend) -> io::Result<()> {
        self.state.lock().append(&LedgerEntry::Ended { call, spend })
    }
}

impl State {
    fn append(&mut self, entry: &LedgerEntry) -> io::Result<()> {
        self.failure.map_or(Ok(()), Err)?;
        let line = serde_json::to_string(entry)? + "\n";
        self.file.write_all(line.as_bytes()).inspect_err(|error| self.failure = Some(error.kind()))
    }
}
