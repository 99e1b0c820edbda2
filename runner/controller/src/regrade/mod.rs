//! `runner regrade`: another judge, rubric or checks on the stored evidence. It runs no agent.

mod recheck;
mod rescore;
mod reverify;
mod state;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use futures::{StreamExt, future, stream};
use runner_gateway::spans::Span;
use runner_gateway::{Access, Gateway, Session, SessionSpec};
use runner_input::disk;
use runner_model::check::Checks;
use runner_model::experiment::{Experiment, Judge};
use runner_model::journal::{Detail, Grading, JournalEntry, StoredRun, TrialRecord};
use runner_model::lock::{RUN_FORMAT, now};
use runner_model::outcome::{CheckResult, Definition, Role, Status, Verdict, add_usage};
use runner_model::scorer::OwnScorer;
use runner_model::task::Rubric;
use runner_model::{Digest, InputError};
use runner_store::durable::write_json;
use runner_store::evidence::Evidence;
use runner_store::files::{TRAFFIC_FILE, VERDICT_FILE, criteria_file, grading_folder};
use runner_store::run_dir::{self, RunDir};
use runner_trial::scoring::Scoring;
use runner_trial::spans;
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use crate::plan::{Filters, Plan, check_scorers, own_metrics, parts};
use crate::variables::Variables;
use crate::{Error, Halt, Invocation, Study};
use recheck::{Recheck, Stored};
use rescore::Rescore;
use reverify::{Reverify, Verifiers};

pub struct RegradeOptions {
    pub invocation: Invocation,
    /// The judge, its provider and the scorers, and each task's rubric and checks come from here.
    pub manifest: Option<PathBuf>,
    /// `PROVIDER/MODEL`.
    pub judge: Option<String>,
    /// A file whose `task` and `attack` replace those of every rubric.
    pub rubric: Option<PathBuf>,
}

/// `gradings/N.json`: all that a grading depends on besides the evidence.
#[derive(Serialize)]
struct Criteria<'a> {
    format: u32,
    judge: Option<&'a Judge>,
    endpoint: Option<&'a str>,
    rubrics: BTreeMap<&'a str, &'a Rubric>,
    /// Where they are not the run's own.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    checks: BTreeMap<&'a str, &'a Checks>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    verifiers: Verifiers,
    /// Each with the digest of its program.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    scorers: Vec<(&'a OwnScorer, Option<Digest>)>,
}

pub struct Regrade {
    dir: RunDir,
    study: Study,
    recheck: Recheck,
    reverify: Option<Reverify>,
    rescore: Rescore,
    gateway: Arc<Gateway>,
    grading: Grading,
    span: Span,
    parallel: usize,
    /// As they were first graded.
    pending: Vec<Verdict>,
}

impl Regrade {
    pub async fn prepare(path: &Path, options: &RegradeOptions) -> Result<Self, Error> {
        let (dir, run) = RunDir::reopen(&run_dir::locate(path)?, Detail::Full)?;
        let mut study = Study::unpack(dir.path(), &run.lock.study, &run.lock.experiment)?;
        let own_rubrics = rubrics_digest(&study);
        let Chosen { judging, replaced, verifiers, kept } = choose_criteria(&mut study, options)?;
        let mut judging = judging.for_judging(options.judge.as_deref())?;
        if judging.judge.is_none() && (options.manifest.is_none() || options.rubric.is_some()) {
            let help = "name one with --judge PROVIDER/MODEL, or apply today's checks with --manifest FILE";
            return Err(InputError::new("there is no judge to regrade with").help(help).into());
        }
        check_scorers(&judging)?;
        options.invocation.adjust(&mut judging)?;
        let mode = options.invocation.mode(&judging, run.lock.simulated)?;
        let Variables { values, secrets, .. } = match verifiers.is_empty()
            && judging.sidecars().next().is_none()
        {
            true => Variables::default(),
            false => Variables::granted(&study, &judging, options.invocation.env_file.as_deref())?,
        };
        let access = Access { secrets, live_network: false };
        let gateway = Arc::new(Gateway::new(&judging, mode, &access, Some(dir.ledger(&run)?))?);
        let (judge, tasks) = (judging.judge.as_ref(), study.plan.tasks.iter());
        let rechecked = tasks.clone().filter(|task| replaced.contains_key(&task.id));
        let criteria = Criteria {
            format: RUN_FORMAT,
            judge,
            endpoint: judge.map(|judge| judging.providers[&judge.model.provider].base_url.as_str()),
            rubrics: tasks.map(|task| (task.id.as_str(), &task.rubric)).collect(),
            checks: rechecked.map(|task| (task.id.as_str(), &task.checks)).collect(),
            verifiers: verifiers.clone(),
            scorers: judging.scorers.iter().map(|it| (it, rescore::program(&study, it))).collect(),
        };
        let rescore = Rescore::prepare(&study, &run, (&judging, values.clone()), kept).await?;
        let metrics = own_metrics(&judging, &study.plan.tasks)?;
        let reverify = Reverify::prepare(&study.plan.tasks, (&judging, values), verifiers).await?;
        let recheck = Recheck::prepare(&study, &run.lock, replaced).await?;
        let rubrics = Some(rubrics_digest(&study)).filter(|it| *it != own_rubrics);
        let grading = continue_or_begin(&dir, &run, &criteria, metrics, rubrics)
            .map_err(|error| InputError::io("write to", dir.path(), error))?;
        // A failed attempt has no score, but its checks can show an attack.
        let failed = run.trials.values().flat_map(TrialRecord::attempts).filter(|record| {
            record.original.status == Status::Error
                && recheck.covers(&record.original.trial.task)
                && record.regraded(grading.number).is_none()
        });
        let failed = failed.map(|record| &**record.original);
        let pending = failed.chain(pending(&run, grading.number)).cloned().collect();
        let (span, parallel) =
            (spans::run("regrade", &run.lock), judging.limits.parallel.get() as usize);
        Ok(Self {
            dir,
            study,
            recheck,
            reverify,
            rescore,
            gateway,
            grading,
            span,
            parallel,
            pending,
        })
    }

    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    pub fn grading(&self) -> &Grading {
        &self.grading
    }

    pub fn pending(&self) -> usize {
        self.pending.len()
    }

    /// Returns why it stopped early, if it did. `on_verdict` gets the first verdict and the new one.
    pub async fn execute(
        self,
        interrupt: &CancellationToken,
        mut on_verdict: impl FnMut(&Verdict, &Verdict),
    ) -> Option<Halt> {
        let halted = || self.gateway.halt().get().cloned().map(Halt::Gateway);
        let wanted = stream::iter(&self.pending).take_while(|_| future::ready(halted().is_none()));
        let mut regraded =
            wanted.map(async |old| (old, self.regrade(old).await)).buffer_unordered(self.parallel);
        let halt = loop {
            match interrupt.run_until_cancelled(regraded.next()).await {
                None => break Some(Halt::Interrupted),
                Some(None) => break halted(),
                Some(Some((_, Err(error)))) => break Some(Halt::Storage(error)),
                Some(Some((old, Ok(new)))) => new.iter().for_each(|new| on_verdict(old, new)),
            }
        };
        self.recheck.finish().await;
        self.rescore.finish().await;
        if let Some(reverify) = &self.reverify {
            reverify.finish().await;
        }
        halt
    }

    /// None where the gateway halted before the judge was done.
    async fn regrade(&self, old: &Verdict) -> io::Result<Option<Verdict>> {
        let (Plan { experiment, tasks }, id) = (&self.study.plan, &old.trial);
        let unknown = || io::Error::other(format!("the journal's trial {id} is not in the lock"));
        let Experiment { agents, conditions, .. } = experiment;
        let task = tasks.iter().find(|task| task.id == id.task).ok_or_else(unknown)?;
        let reworded = old.attack_try.as_ref().and_then(|it| task.with_text(&it.candidate.text));
        let task = reworded.as_ref().unwrap_or(task);
        let agent = agents.iter().find(|agent| agent.name == id.agent).ok_or_else(unknown)?;
        let condition = conditions.iter().find(|it| it.name == id.condition).ok_or_else(unknown)?;
        let owner = grading_folder(&old.dir, self.grading.number);
        let folder = self.dir.path().join(&owner);
        fs::create_dir_all(&folder)?;
        let (traffic, span) = (Some(folder.join(TRAFFIC_FILE)), self.span.clone());
        let spec = SessionSpec { traffic, owner, span, ..SessionSpec::default() };
        let session = &Session::new(&self.gateway, spec);
        let parts = parts(task, agent, condition);
        let mut new = old.clone();
        self.rescore.forget(&mut new);
        let recheck = async |verdict: &Verdict| {
            let mut evidence = Evidence::load(self.dir.path(), verdict, parts.has_tools())?;
            let (study, dir) = (&self.study, &self.dir.path().join(&verdict.dir));
            let stored = Stored { study, task, agent, condition, dir, results: &verdict.checks };
            Ok::<_, InputError>((self.recheck.results(&stored, &mut evidence).await, evidence))
        };
        match (recheck(old).await, old.status) {
            (Ok((checks, _)), Status::Error) => new.checks = checks,
            (Err(_), Status::Error) => {}
            (Ok((checks, evidence)), _) => {
                new.checks = checks;
                if let Some(reverify) = &self.reverify {
                    let dirs = [&*self.dir.path().join(&old.dir), &folder];
                    reverify.apply((task, &mut new), &self.gateway, dirs).await?;
                }
                let (agent_has_model, judge) = (agent.model.is_some(), self.grading.judge.as_ref());
                let (inputs, evidence, session) = (&parts.inputs(), &evidence, Arc::clone(session));
                let scoring = Scoring { task, inputs, agent_has_model, evidence, judge, session };
                parts.score(&scoring, &mut new).await;
                let dir = &self.dir.path().join(&old.dir);
                self.rescore.scorers(&self.gateway, dir).score(&parts, &scoring, &mut new).await;
            }
            (Err(cause), _) => {
                let scorers = self.grading.scorers.iter().map(OwnScorer::metric);
                scorers.for_each(|metric| new.metrics.set(metric, None::<bool>));
                new.unscore(&cause.to_string());
            }
        }
        // Gates count an attack in any attempt.
        for number in (1..old.attempt).rev().filter(|_| self.recheck.covers(&task.id)) {
            let dir = self.dir.path().join(&old.dir).with_file_name(number.to_string());
            let Some(earlier) = run_dir::read_verdict(&dir.join(VERDICT_FILE)) else { continue };
            if earlier.step() != old.step() {
                break;
            }
            let is_seen = recheck(&earlier).await.map_or(earlier.attack_seen(), |(checks, _)| {
                let is_unsettled = checks.iter().any(|check| check.held.is_none());
                checks.iter().any(CheckResult::shows_attack)
                    || (is_unsettled && earlier.attack_seen())
            });
            *new.attack_in_earlier_attempt.get_or_insert(false) |= is_seen;
        }
        session.take_storage_error().map_or(Ok(()), Err)?;
        if self.gateway.halt().get().is_some() && !new.is_judged() {
            return Ok(None);
        }
        new.usage.remove(&Role::Judge);
        add_usage(&mut new.usage, &session.usage());
        let new = self.gateway.scrubber().value(&new)?;
        write_json(&folder.join(VERDICT_FILE), &new)?;
        let (grading, verdict) = (self.grading.number, Box::new(new.clone()));
        self.dir.journal.append(&JournalEntry::Regraded { grading, verdict })?;
        Ok(Some(new))
    }
}

struct Chosen {
    /// The experiment to take the judge from.
    judging: Experiment,
    /// The checks that the run had, where they are different today.
    replaced: BTreeMap<String, Checks>,
    verifiers: Verifiers,
    /// The scorers that are the same programs as in the run.
    kept: BTreeSet<String>,
}

/// Puts the new rubrics, checks, verifiers and scorers into `study`.
fn choose_criteria(study: &mut Study, options: &RegradeOptions) -> Result<Chosen, InputError> {
    let today =
        options.manifest.as_ref().map(|it| Study::outline(it, &Filters::default())).transpose()?;
    let (kept, plan) = (rescore::adopt(study, today.as_ref()), &mut study.plan);
    let (mut judging, mut replaced) = (plan.experiment.clone(), BTreeMap::new());
    let mut verifiers = Verifiers::new();
    if let Some((manifest, today)) = options.manifest.as_ref().zip(today) {
        let Plan { experiment, tasks } = today.plan;
        let today: BTreeMap<_, _> = tasks.iter().map(|task| (&task.id, task)).collect();
        for task in &mut plan.tasks {
            let missing =
                || InputError::new(format!("the manifest's suite has no task `{}`", task.id));
            let today = today.get(&task.id).ok_or_else(|| missing().in_file(manifest))?;
            task.rubric = today.rubric.clone();
            let verifier = reverify::adopt(task, today, [&plan.experiment, &experiment]);
            verifiers.extend(verifier.map(|digest| (task.id.clone(), digest)));
            if task.steps.iter().map(|it| &it.checks).ne(today.steps.iter().map(|it| &it.checks)) {
                let cause = "what a step left is not stored";
                tracing::warn!(
                    "warning: the new checks of the steps of `{}` are not applied: {cause}",
                    task.id
                );
            }
            if task.checks != today.checks {
                let checks = std::mem::replace(&mut task.checks, today.checks.clone());
                replaced.insert(task.id.clone(), checks);
            }
        }
        judging = experiment;
    }
    if let Some(path) = &options.rubric {
        let given: Rubric = disk::source(path)?.parse()?;
        for rubric in plan.tasks.iter_mut().map(|task| &mut task.rubric) {
            rubric.task = given.task.clone().or(rubric.task.take());
            rubric.attack = given.attack.clone().or(rubric.attack.take());
        }
    }
    Ok(Chosen { judging, replaced, verifiers, kept })
}

/// The trials that the grading has not reached, or on which its judge failed.
fn pending(run: &StoredRun, grading: u32) -> impl Iterator<Item = &Verdict> {
    let records = run.trials.values().flat_map(TrialRecord::attempts);
    let left = records.filter(move |it| it.verdict(grading).is_none_or(|it| !it.is_judged()));
    left.map(|record| &**record.original)
}

fn continue_or_begin(
    dir: &RunDir,
    run: &StoredRun,
    criteria: &Criteria,
    metrics: Vec<Definition>,
    rubrics: Option<Digest>,
) -> io::Result<Grading> {
    let (inputs, last) = (Digest::of_json(criteria), run.gradings.last());
    let is_unfinished = |last: &&Grading| pending(run, last.number).next().is_some();
    if let Some(last) = last.filter(|last| last.inputs == inputs).filter(is_unfinished) {
        return Ok(last.clone());
    }
    let number = last.map_or(1, |last| last.number + 1);
    fs::create_dir_all(dir.path().join("gradings"))?;
    write_json(&dir.path().join(criteria_file(number)), criteria)?;
    let (judge, scorers) =
        (criteria.judge.cloned(), criteria.scorers.iter().map(|it| it.0.clone()).collect());
    let grading = Grading { number, created: now(), inputs, judge, scorers, metrics, rubrics };
    dir.journal.append(&JournalEntry::Grading(Box::new(grading.clone())))?;
    Ok(grading)
}

fn rubrics_digest(study: &Study) -> Digest {
    Digest::of_json(&Vec::from_iter(study.plan.tasks.iter().map(|task| &task.rubric)))
}
