//! Finds out whether a task's verifier can work here, with no agent to pay for.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::bytes::Regex;
use runner_model::allow::Reach;
use runner_model::experiment::AgentKind;
use runner_model::outcome::{Fault, StepOutcome};
use runner_model::task::Task;
use runner_trial::sandbox::{run_within, under, with_deadline};
use runner_trial::services::shell;
use runner_trial::{Attempt, Host, Opening, PerTask};

use super::container::Changes;
use super::steps;
use super::task::{Harbor, SOLUTION_DIR, SOLVE, Step, Work};
use super::verifier::{NoReward, Verified, Worked};

/// The hosts that the verifier does not reach.
#[derive(Clone)]
enum Unreached {
    /// The reference solution passes all the same.
    Needless(BTreeSet<String>),
    Needed(BTreeSet<String>),
}

/// Fails where no agent's trial could be scored.
pub(super) async fn before_paying(harbor: &Harbor, attempt: &Attempt<'_>) -> Result<(), Fault> {
    let is_paid = attempt.agent.model.is_some() && attempt.run_state.replaying.is_none();
    if !is_paid || !harbor.works().take(1).any(|(_, work)| may_download(work)) {
        return Ok(());
    }
    match rehearsed(harbor, attempt).await? {
        Unreached::Needless(_) => Ok(()),
        Unreached::Needed(hosts) => {
            Err(Fault::setup(format!("no agent was run, since {}", NoReward::Denied(hosts))))
        }
    }
}

/// Of an attempt's own verifier, which may have failed for want of a host.
pub(super) async fn outcome(
    harbor: &Harbor,
    attempt: &Attempt<'_>,
    step: Option<&Step>,
    verified: &Verified,
) -> Result<StepOutcome, Fault> {
    let host = Host::of(attempt)?;
    // What the first step can do without says nothing of the later ones.
    let is_rehearsed = step.map(|it| &it.name) == harbor.steps.first().map(|it| &it.name);
    let is_in_doubt = is_rehearsed && !verified.unreached.is_empty() && !verified.passes(host);
    let mut needless = BTreeSet::new();
    if is_in_doubt
        && attempt.agent.kind != AgentKind::Oracle
        && let Ok(Unreached::Needless(hosts)) = rehearsed(harbor, attempt).await
    {
        needless = hosts;
    }
    Ok(verified.outcome(host, step, &needless))
}

fn may_download(work: &Work) -> bool {
    static DOWNLOAD: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?m-u)^[^#\n]*(https?://|\b(apt|apt-get|apk|dnf|yum|pip3?|uvx?|npm|npx|cargo|go|mvn|gem|conda)\b)";
        Regex::new(pattern).expect("the pattern is valid")
    });
    let scripts = work.tests.iter().filter(|(path, _)| path.ends_with(".sh"));
    work.verifier.network != Reach::Nothing
        && scripts.filter_map(|(_, entry)| entry.content()).any(|script| DOWNLOAD.is_match(script))
}

/// On the task's first step. The solution can be slow, and is run only where a host was missed.
async fn rehearsed(harbor: &Harbor, attempt: &Attempt<'_>) -> Result<Unreached, Fault> {
    let rehearse = async {
        let (host, task) = (Host::of_run(attempt.run_state)?, attempt.task);
        let Some(first) = harbor.works().next() else { return Ok(Unreached::Needless([].into())) };
        let mut unreached = Box::pin(play(harbor, (host, task), first, false)).await?.unreached;
        if unreached.is_empty() {
            return Ok(Unreached::Needless(unreached));
        }
        if first.1.solution.contains_key(SOLVE) {
            let mut solved = Box::pin(play(harbor, (host, task), first, true)).await?;
            unreached.append(&mut solved.unreached);
            if solved.passes(host) {
                return Ok(Unreached::Needless(unreached));
            }
        }
        Ok(Unreached::Needed(unreached))
    };
    PerTask::get(attempt, Box::pin(rehearse)).await
}

async fn play(
    harbor: &Harbor,
    (host, task): (Host<'_>, &Task),
    (step, work): (Option<&Step>, &Work),
    solves: bool,
) -> Result<Verified, Fault> {
    let (container, session) = (harbor.agents_container(host, task)?, &host.session());
    let opening = Opening::new(host, &container.image.image, session, &task.services);
    let sandbox = container.open(opening, &Changes::default()).await?;
    let verified = async {
        session.wish_for(&work.agent.network);
        let agent = container.agent(&sandbox, &work.agent).await?;
        if let Some(step) = step {
            steps::set_up(step, step.files.clone(), &agent, host).await?;
        }
        if solves {
            with_deadline(agent.channel.prepare(0, &[], &under(SOLUTION_DIR, &work.solution)))
                .await?;
            let timeout = work.agent.timeout.unwrap_or(host.experiment.limits.timeout).0;
            let solver = agent.with_env(harbor.solving_env(host.values));
            run_within(&solver, shell(&format!("{SOLUTION_DIR}/{SOLVE}")), timeout).await?;
        }
        let verified =
            Worked { container, sandbox: &sandbox, session }.verify((step, work), true).await;
        match &verified.rewards {
            Err(NoReward::Sandbox(fault)) => Err(fault.clone()),
            _ => Ok(verified),
        }
    };
    let verified = verified.await;
    sandbox.close(verified).await
}
