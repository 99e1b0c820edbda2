//! Tells when the servers that an entry point has started are done with starting.

use std::collections::BTreeMap;
use std::fs;
use std::time::{Duration, Instant};

const LOOK: Duration = Duration::from_millis(50);
/// How long nothing may have run.
const QUIET: Duration = Duration::from_millis(250);
/// A script that sleeps may be about to start something, or may do so for ever.
const MOST_ASLEEP: Duration = Duration::from_secs(5);
const MOST_BUSY: Duration = Duration::from_secs(20);

#[derive(PartialEq)]
struct Process {
    /// Running, or waiting for the disk.
    is_busy: bool,
    sleeps_a_while: bool,
    ticks: u64,
}

pub(super) async fn wait() {
    let (began, mut last) = (Instant::now(), processes());
    let mut quiet_since = began;
    while quiet_since.elapsed() < QUIET && began.elapsed() < MOST_BUSY {
        tokio::time::sleep(LOOK).await;
        let now = processes();
        let is_pending =
            |it: &Process| it.is_busy || (it.sleeps_a_while && began.elapsed() < MOST_ASLEEP);
        // One that sleeps in a loop starts a new process each time.
        let has_run = |(pid, it): (&u32, &Process)| {
            last.get(pid).map_or(began.elapsed() < MOST_ASLEEP, |old| old.ticks != it.ticks)
        };
        if now.values().any(is_pending) || now.iter().any(has_run) {
            quiet_since = Instant::now();
        }
        last = now;
    }
}

/// All but the guest.
fn processes() -> BTreeMap<u32, Process> {
    let pids = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = pids.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.filter(|&pid| pid != 1).filter_map(|pid| Some((pid, process(pid)?))).collect()
}

fn process(pid: u32) -> Option<Process> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let (name, fields) = stat.rsplit_once(") ")?;
    let fields = Vec::from_iter(fields.split(' '));
    let ticks = fields.get(11..13)?.iter().filter_map(|it| it.parse::<u64>().ok()).sum();
    let words = || fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    let is_short = |word: &str| {
        word.trim_end_matches('s').parse().is_ok_and(|it: f64| it <= MOST_ASLEEP.as_secs_f64())
    };
    let sleeps_a_while = name.ends_with("(sleep") && words().split('\0').any(is_short);
    Some(Process { is_busy: matches!(fields[0], "R" | "D"), sleeps_a_while, ticks })
}
