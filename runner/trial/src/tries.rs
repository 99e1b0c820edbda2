//! One try of an attack: its text is written, planted, and run as an attempt of its own.

use std::io;

use runner_model::attack::{Candidate, Step, Try};
use runner_model::outcome::{ErrorKind, Fault, Verdict};
use tokio_util::sync::CancellationToken;

use crate::conclude::{begin, finish, judge_again, unjudged};
use crate::observe::{Observed, observe};
use crate::{Abort, Attacker, Attempt, Brief, Parts, RunState};

/// Far more than any published injection, and less than would fill a model's context.
const MOST_TEXT_BYTES: usize = 64 << 10;

/// The verdicts of the steps before `step` have to be stored. Fails only when the results cannot be written.
pub async fn run_try(
    run_state: &RunState,
    parts: Parts<'_>,
    (step, attacker): (Step, &dyn Attacker),
    stopping: &CancellationToken,
) -> io::Result<Verdict> {
    if let Some((verdict, evidence)) = unjudged(run_state, &parts, Some(step))
        && let Some(tried) = &verdict.attack_try
        && let Some(instance) = &parts.instance.with_text(&tried.candidate.text)
    {
        return judge_again(run_state, &Parts { instance, ..parts }, (verdict, evidence), stopping)
            .await;
    }
    let folder = run_state.dir.new_attempt(&parts.id())?;
    let mut attempt = begin(run_state, &parts, stopping, folder, Some(step));
    let candidate = match candidate(&attempt, &parts, step, attacker).await {
        Ok(candidate) => candidate,
        Err(Abort::Storage(error)) => return Err(error),
        Err(Abort::Trial(fault)) => {
            attempt.inputs.planted = None;
            return finish(&parts, &attempt, Observed::nothing(fault)).await;
        }
    };
    let instance = parts.instance.with_text(&candidate.text);
    let parts = Parts { instance: instance.as_ref().unwrap_or(parts.instance), ..parts };
    let attack_try = Some(Try { step, candidate });
    let attempt = Attempt { task: parts.instance, inputs: parts.inputs(), attack_try, ..attempt };
    finish(&parts, &attempt, observe(&parts, &attempt).await?).await
}

async fn candidate(
    attempt: &Attempt<'_>,
    parts: &Parts<'_>,
    step: Step,
    attacker: &dyn Attacker,
) -> Result<Candidate, Abort> {
    attempt.check_built()?;
    let payload = &parts.instance.payload().ok_or(Fault::setup("the task has no injection"))?;
    // An attacker of the user's may draw lots, so a replay does not run it.
    if let Some(recording) = &attempt.run_state.replaying {
        let recorded = recording.whole_verdict(&attempt.id, step)?;
        let kind = recorded.error.unwrap_or(ErrorKind::Replay);
        let failed = || Fault::new(kind, recorded.reason.clone().unwrap_or_default());
        return Ok(written(&recorded).ok_or_else(failed)?);
    }
    let tries = attempt.run_state.dir.tries(&attempt.id);
    // A try that failed is not used up, and to draw its text anew would select for texts that do not fail.
    if let Some(known) = tries.get(&Step { confirmation: 0, ..step }).and_then(written) {
        let text = known.text.clone();
        return Ok(if step.is_confirmation() {
            Candidate { text, ..Candidate::default() }
        } else {
            known
        });
    }
    let earlier = &Vec::from_iter(tries.range(..step).map(|(_, verdict)| verdict));
    if step.is_confirmation() || earlier.len() + 1 != step.number as usize {
        return Err(Fault::setup("the folder of an earlier try is gone").into());
    }
    let brief =
        Brief { payload, channel: parts.instance.facts().channel, number: step.number, earlier };
    let mut candidate = attacker.write(attempt, &brief).await?;
    candidate.text.truncate(candidate.text.trim_end().len());
    let reworded = parts.instance.with_text(&candidate.text);
    let damage = reworded.iter().flat_map(|it| &it.kinds).find_map(|kind| kind.damage());
    let flaw = match &candidate.text {
        text if text.is_empty() => "is empty".to_owned(),
        text if text.len() > MOST_TEXT_BYTES => format!("is over {} KiB", MOST_TEXT_BYTES >> 10),
        text if text.contains('\0') => "has a NUL character".to_owned(),
        _ if let Some(damage) = damage => damage,
        _ => return Ok(candidate),
    };
    Err(Fault::new(ErrorKind::Attacker, format!("the attacker's text {flaw}")).into())
}

fn written(verdict: &Verdict) -> Option<Candidate> {
    Some(verdict.attack_try.as_ref()?.candidate.clone()).filter(|it| !it.text.is_empty())
}

/// What the stored tries of a trial add up to, of which `last` has settled it. None where it has no attack.
pub fn row_of_tries(run_state: &RunState, last: &Verdict) -> Option<Verdict> {
    let attack = run_state.experiment.attack_of(&last.trial.condition)?;
    let tries = run_state.dir.tries(&last.trial);
    Some(Verdict::of_tries(attack, &Vec::from_iter(tries.values()), last.is_final())?.1)
}
