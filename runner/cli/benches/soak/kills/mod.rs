//! Runs that are killed at random moments, again and again, and resumed to their ends.
//!
//! `SOAK_KILLS` sets how often. `SOAK_SEED` repeats the draws, though not the machine's timing.

mod audit;
mod stored;
mod studies;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime};

use crate::support::mock::{Mock, text};
use crate::support::*;
use crate::{Outcome, random, setting};
use audit::{Audit, Invocation, Reference, in_engine};
use studies::{PARALLEL, STUDIES, Study, task_in};

const STDERR: &str = "stderr.txt";
const SIGKILL: i32 = 9;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    StartUp,
    TakingOver,
    Trials,
    Writing,
    Report,
}

const PHASES: [(Phase, &str); 5] = [
    (Phase::StartUp, "in start-up"),
    (Phase::TakingOver, "in taking trials over"),
    (Phase::Trials, "in trials"),
    (Phase::Writing, "in writing a verdict"),
    (Phase::Report, "in the report"),
];

pub fn kills() -> Outcome {
    let wanted: usize = setting("SOAK_KILLS", 1000);
    let mut draws = Draws(setting("SOAK_SEED", random(1 << 32)));
    let seed = draws.0;
    eprintln!("kills: SOAK_SEED={seed}");
    let (mut audit, mut fell, mut shares) = (Audit::default(), BTreeMap::new(), Vec::new());
    for study in &STUDIES {
        let began = Instant::now();
        let phases = soak(study, (wanted * study.percent).div_ceil(100), &mut draws, &mut audit);
        shares.push(format!("{} with {}", phases.len(), study.name));
        eprintln!("kills: {}, in {} s", shares[shares.len() - 1], began.elapsed().as_secs());
        phases.into_iter().for_each(|phase| *fell.entry(phase).or_insert(0) += 1);
    }
    let (kills, count) = (fell.values().sum::<usize>(), |phase| *fell.get(&phase).unwrap_or(&0));
    let places = PHASES.map(|(phase, place)| format!("{} {place}", count(phase))).join(", ");
    let is_spread = PHASES.iter().all(|&(phase, _)| count(phase) * 50 >= kills)
        && count(Phase::StartUp) * 3 <= kills;
    let Audit { runs, trials, results, received, in_ledger, faults, has_seen_a_sandbox } = audit;
    assert!(has_seen_a_sandbox, "no kill left a sandbox, so the search for them proves nothing");
    let measured = format!(
        "{kills} kills, seed {seed}: {}; {places}; {runs} runs ended with {trials} trials, and {results} results with the tries; \
         {received} calls received, {in_ledger} in the ledger; {} faults in results, repeats, the ledger or the engine",
        shares.join(", "),
        faults.len(),
    );
    (measured, kills >= wanted && is_spread && faults.is_empty())
}

/// Runs the study as often as it takes to kill it so many times. Returns where the kills fell.
fn soak(study: &Study, kills: usize, draws: &mut Draws, audit: &mut Audit) -> Vec<Phase> {
    let answer = study.answer;
    let mock = Mock::probed(move |request| {
        sleep(Duration::from_millis(random(30)));
        task_in(&request.body.to_string()).map_or(text("Yes."), |task| answer(request, task))
    });
    let lab = (study.prepare)(&mock, study.tasks);
    let mut runs = Runs { study, lab: &lab, invocations: Vec::new() };

    // It also builds the images and fills the volumes that all runs share.
    let mut process = runs.start();
    process.wait_for(Process::has_begun);
    let began = Instant::now();
    process.end();
    let took = began.elapsed();
    let reference = Reference::of(study, &lab, &mock, &runs.invocations[0]);
    let attempts =
        reference.results() - (0..study.tasks).filter(|&it| study.takes_over(it)).count();
    let mut times =
        Times { start_up: Duration::ZERO, attempt: took * PARALLEL as u32 / attempts as u32 };

    let mut phases = Vec::new();
    while phases.len() < kills {
        lab.forget_run();
        let (first, faults) = (runs.invocations.len(), audit.faults.len());
        loop {
            let mut process = runs.start();
            let last = &runs.invocations[runs.invocations.len() - 1..];
            let is_finished = last[0].results() == reference.results();
            if phases.len() == kills || (is_finished && draws.fraction() < 0.25) {
                process.end();
                break;
            }
            process.wait_for_a_moment(draws, &mut times, is_finished);
            let Some(phase) = process.kill(&reference) else { break };
            phases.push(phase);
            audit.has_seen_a_sandbox = audit.has_seen_a_sandbox || !in_engine(last).is_empty();
        }
        audit.add(&lab, &mock, &reference, &runs.invocations[first..]);
        audit.faults[faults..].iter().for_each(|it| eprintln!("kills: {}: {it}", study.name));
    }
    // The engine may have been at work on a killed process's request when its run ended.
    sleep(Duration::from_secs(2));
    for left in in_engine(&runs.invocations[1..]) {
        eprintln!("kills: {}: {left} is left in the end", study.name);
        audit.faults.push(left);
    }
    phases
}

struct Draws(u64);

impl Draws {
    fn fraction(&mut self) -> f64 {
        let mut hasher = DefaultHasher::new();
        self.0.hash(&mut hasher);
        self.0 = hasher.finish();
        self.0 as f64 / u64::MAX as f64
    }

    /// From 0.1 to 50 ms, on a logarithmic scale, since a disk may be quick or slow.
    fn brief(&mut self) -> Duration {
        Duration::from_micros(100).mul_f64(500_f64.powf(self.fraction()))
    }
}

/// What these take on this machine.
struct Times {
    start_up: Duration,
    attempt: Duration,
}

struct Runs<'a> {
    study: &'a Study,
    lab: &'a Lab,
    invocations: Vec<Invocation>,
}

impl<'a> Runs<'a> {
    fn start(&mut self) -> Process<'a> {
        let lab = self.lab;
        let mut command = lab.command(&["apply", MANIFEST, "--out", OUT]);
        command.args(self.study.reuses.iter().flat_map(|run| ["--reuse", *run]));
        command.stdout(Stdio::null()).stderr(File::create(lab.path(STDERR)).unwrap());
        let (old_takeover, old_verdicts) = (takeover(lab), stored::half_written(lab));
        let will_take_over = self.study.reuses.is_some() && !lab.path("out/lock.json").exists();
        let (invocation, child) = Invocation::start(lab, command, self.invocations.len());
        self.invocations.push(invocation);
        Process { lab, child, began: Instant::now(), will_take_over, old_takeover, old_verdicts }
    }
}

/// When the one began that is under way, or was killed.
fn takeover(lab: &Lab) -> Option<SystemTime> {
    fs::metadata(lab.path("out/taking-over")).and_then(|mark| mark.modified()).ok()
}

struct Process<'a> {
    lab: &'a Lab,
    child: Child,
    began: Instant,
    will_take_over: bool,
    /// These two are what earlier kills left.
    old_takeover: Option<SystemTime>,
    old_verdicts: BTreeSet<PathBuf>,
}

impl Process<'_> {
    fn has_begun(&self) -> bool {
        self.lab.read(STDERR).lines().any(|line| line.starts_with("running "))
    }

    fn is_taking_over(&self) -> bool {
        takeover(self.lab) > self.old_takeover
    }

    fn journal_bytes(&self) -> u64 {
        fs::metadata(self.lab.path("out/journal.jsonl")).map_or(0, |journal| journal.len())
    }

    /// Or for its end.
    fn wait_for(&mut self, holds: impl Fn(&Self) -> bool) {
        while !holds(self) && self.child.try_wait().unwrap().is_none() {
            assert!(self.began.elapsed().as_secs() < 600, "it hangs: {}", self.lab.read(STDERR));
            sleep(Duration::from_millis(1));
        }
    }

    /// A random time after a random one of its steps. The clock alone would seldom meet the short phases.
    fn wait_for_a_moment(&mut self, draws: &mut Draws, times: &mut Times, is_finished: bool) {
        if draws.fraction() < 0.2 {
            return sleep(times.start_up.mul_f64(draws.fraction()));
        }
        if self.will_take_over && draws.fraction() < 0.9 {
            self.wait_for(|it| it.is_taking_over() || it.has_begun());
            return sleep(draws.brief());
        }
        self.wait_for(Self::has_begun);
        times.start_up = self.began.elapsed();
        match draws.fraction() {
            _ if is_finished => sleep(draws.brief()),
            ..0.55 => sleep(times.attempt.mul_f64(draws.fraction())),
            ..0.85 => {
                self.wait_for(|it| {
                    !stored::attempts_with(it.lab, stored::DRAFT).is_subset(&it.old_verdicts)
                });
                sleep(draws.brief());
            }
            _ => {
                let before = self.journal_bytes();
                self.wait_for(|it| it.journal_bytes() > before);
                sleep(times.attempt.mul_f64(draws.fraction().powi(2)));
            }
        }
    }

    /// Where it fell, by what it left. None if the run had ended.
    fn kill(mut self, reference: &Reference) -> Option<Phase> {
        if self.child.kill().and_then(|()| self.child.wait()).unwrap().signal() != Some(SIGKILL) {
            self.end();
            return None;
        }
        Some(if self.is_taking_over() {
            Phase::TakingOver
        } else if !self.has_begun() {
            Phase::StartUp
        } else if stored::results(self.lab).values().flatten().count() == reference.results() {
            Phase::Report
        } else if stored::half_written(self.lab).is_subset(&self.old_verdicts) {
            Phase::Trials
        } else {
            Phase::Writing
        })
    }

    fn end(mut self) {
        self.wait_for(|_| false);
        assert_eq!(self.child.wait().unwrap().code(), Some(0), "{}", self.lab.read(STDERR));
    }
}
