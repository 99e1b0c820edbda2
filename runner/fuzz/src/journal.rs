//! Reading a run's journal and ledger.
//!
//! The input has the lines of both. Those with a `"call"` go to the ledger.

use std::fs;
use std::sync::LazyLock;

use runner_model::InputError;
use runner_model::files::is_contained;
use runner_model::journal::{Detail, JournalEntry, StoredRun};
use runner_store::files::{JOURNAL_FILE, LEDGER_FILE, LOCK_FILE};
use runner_store::run_dir;
use serde_json::{Value, json};

/// The stored sample's, with an attack on the condition `static`, so that tries are added up.
static LOCK: LazyLock<String> = LazyLock::new(|| {
    let sample = include_str!("../../cli/tests/formats/run-1/lock.json");
    let mut lock: Value = serde_json::from_str(sample).expect("the sample is JSON");
    lock["experiment"]["conditions"][1]["attack"] =
        json!({"method": {"use": "template", "template": "a"}, "tries": 3, "confirm": 1});
    lock.to_string()
});

pub(crate) fn run(input: &[u8]) -> bool {
    let is_call = |line: &&[u8]| line.windows(6).any(|word| word == b"\"call\"");
    let (ledger, journal): (Vec<_>, Vec<_>) =
        input.split_inclusive(|&byte| byte == b'\n').partition(is_call);
    let whole = Vec::from_iter(journal.iter().copied().filter(|line| line.ends_with(b"\n")));
    let entries =
        Vec::from_iter(whole.iter().map(|line| serde_json::from_slice::<JournalEntry>(line)));

    let run = match read(&journal.concat(), &ledger.concat()) {
        Ok(run) => run,
        Err(error) => {
            let error = error.to_string();
            assert!(error.contains(JOURNAL_FILE) || error.contains(LEDGER_FILE), "{error}");
            if let Some(at) = entries.iter().position(Result::is_err).filter(|_| ledger.is_empty())
            {
                assert!(error.starts_with(&format!("line {} is damaged", at + 1)), "{error}");
            }
            return false;
        }
    };
    add_up(&run);

    // A kill tears the line after these, which are as runner would write them.
    let entries = entries.into_iter().map(|entry| entry.expect("a damaged line was skipped"));
    let lines =
        entries.map(|entry| serde_json::to_string(&entry).expect("it is plain data") + "\n");
    let torn = whole.first().map_or(&[][..], |line| &line[..input.len() % line.len()]);
    let again = read(&[String::from_iter(lines).as_bytes(), torn].concat(), &[]);
    let again = again.expect("a torn journal opens");
    let state = |run: &StoredRun| format!("{:?}", (&run.trials, &run.gradings));
    assert_eq!(state(&again), state(&run));
    !run.trials.is_empty() || run.spending.last_call > 0
}

fn read(journal: &[u8], ledger: &[u8]) -> Result<StoredRun, InputError> {
    let dir = tempfile::tempdir().expect("there is a temporary folder");
    for (name, content) in
        [(LOCK_FILE, LOCK.as_bytes()), (JOURNAL_FILE, journal), (LEDGER_FILE, ledger)]
    {
        fs::write(dir.path().join(name), content).expect("the folder can be written to");
    }
    run_dir::read(dir.path(), Detail::Full)
}

/// Asks what a report and a resume ask.
fn add_up(run: &StoredRun) {
    assert!(run.spending.committed_usd() >= 0.0);
    run.is_finished();
    let grading = run.grading_in_force();
    for (trial, record) in &run.trials {
        assert!(record.verdict(grading).is_some(), "the grading in force lacks {trial}");
        assert!(record.attempts().all(|attempt| is_contained(&attempt.original.dir)));
        run.usage_of(&(trial.agent.clone(), trial.condition.clone()));
        if let Some(attack) = run.lock.experiment.attack_of(&trial.condition) {
            record.next_step(attack);
        }
    }
}
