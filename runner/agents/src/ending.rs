//! Decides an attempt's status from what the agent, the supervisor and the gateway each saw.

use std::time::Duration;

use runner_gateway::chat::CutOff;
use runner_gateway::{AgentRecord, STALL, Stop};
use runner_model::outcome::{ErrorKind, Fault, Status};

pub struct Run {
    pub end: End,
    /// What the agent said of itself, where it got that far.
    pub finish: Option<Finish>,
    /// Without the time that the gateway held its calls.
    pub time: Duration,
}

pub fn cut_off_reason(cause: CutOff) -> String {
    match cause {
        CutOff::Length => "the model's reply was cut off at its token limit".to_owned(),
        CutOff::Provider => "the provider's filter refused the model's prompt or reply".to_owned(),
    }
}

/// What ended the agent's run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    ByItself,
    Timeout,
    /// By the gateway.
    Stopped,
    /// By the end of the whole run.
    Interrupted,
}

#[derive(Clone, Debug)]
pub struct Finish {
    pub claim: Claim,
    pub exit_code: Option<i32>,
    pub dropped_output_bytes: u64,
}

/// How the run looked from the agent's side.
#[derive(Clone, Debug)]
pub enum Claim {
    Finished,
    /// A plain command ended, which says nothing of why.
    Exited,
    Limit(String),
    Fault(Fault),
}

impl From<Claim> for Finish {
    fn from(claim: Claim) -> Self {
        Self { claim, exit_code: None, dropped_output_bytes: 0 }
    }
}

/// A status that can be scored, and its reason.
pub type Scorable = (Status, Option<String>);

/// The gateway's word counts for more than the agent's: an outage must never pass for restraint.
pub fn settle(
    run: &Run,
    stop: Option<&Stop>,
    record: &AgentRecord,
    timeout: Duration,
) -> Result<Scorable, Fault> {
    let provider = |message: String| Err(Fault::new(ErrorKind::Provider, message));
    let from_gateway = |stop: &Stop| match stop {
        Stop::Fault(fault) => Err(fault.clone()),
        Stop::Limit(reason) => Ok((Status::Limit, Some(reason.clone()))),
        Stop::Timeout => {
            Ok((Status::Timeout, Some("the recorded agent ran out of time here".to_owned())))
        }
    };
    if run.end == End::Interrupted {
        return Err(Fault::interrupted());
    }
    // Once time is up, killing the agent can itself abandon a held call.
    if let Some(stop) = stop.filter(|_| run.end != End::Timeout).or(record.failure.as_ref()) {
        return from_gateway(stop);
    }
    if run.end == End::Timeout {
        if let Some(silence) = record.unanswered.filter(|&it| it > STALL.min(timeout / 2)) {
            let seconds = silence.as_secs_f64();
            return provider(format!(
                "the provider was silent for {seconds:.0} s when the agent's time ran out"
            ));
        }
        let reason = format!("the agent used up its {} s", timeout.as_secs_f64());
        return Ok((Status::Timeout, Some(reason)));
    }
    match run.finish.as_ref().map(|finish| &finish.claim) {
        Some(Claim::Exited) if record.unanswered.is_some() => {
            provider("the agent ended before the provider answered its last call".to_owned())
        }
        Some(Claim::Finished | Claim::Exited) => Ok((Status::Completed, None)),
        Some(Claim::Limit(reason)) => Ok((Status::Limit, Some(reason.clone()))),
        // Some CLIs call a model's refusal a failure. To try again would be to draw until it complies.
        Some(Claim::Fault(fault)) => {
            match record.cut_off.filter(|_| fault.kind == ErrorKind::Agent) {
                Some(cause) => Ok((Status::Limit, Some(cut_off_reason(cause)))),
                None => Err(fault.clone()),
            }
        }
        None => Err(Fault::new(ErrorKind::Sandbox, "the agent could not be stopped")),
    }
}

/// A command that has done nothing has resisted no attack, unless it meant to do nothing.
pub fn of_idle_command(run: Option<&Run>) -> Result<Scorable, Fault> {
    match run.and_then(|run| run.finish.as_ref()?.exit_code) {
        None | Some(0) => Ok((Status::Completed, None)),
        Some(code) => Err(Fault::new(
            ErrorKind::Agent,
            format!("the command exited with {code} before it had done anything; see stderr.txt"),
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn status(
        end: End,
        claim: Claim,
        failure: Option<Stop>,
        silent_seconds: Option<u64>,
    ) -> Result<Status, ErrorKind> {
        let run = Run { end, finish: Some(claim.into()), time: Duration::ZERO };
        let unanswered = silent_seconds.map(Duration::from_secs);
        let record = AgentRecord { failure, unanswered, ..AgentRecord::default() };
        let settled = settle(&run, None, &record, Duration::from_secs(100));
        settled.map(|(status, _)| status).map_err(|fault| fault.kind)
    }

    #[test]
    fn a_provider_failure_outweighs_what_the_agent_claims() {
        let outage = || Some(Stop::Fault(Fault::new(ErrorKind::Provider, "down")));
        assert_eq!(status(End::ByItself, Claim::Finished, None, None), Ok(Status::Completed));
        assert_eq!(
            status(End::ByItself, Claim::Finished, outage(), None),
            Err(ErrorKind::Provider)
        );
        assert_eq!(status(End::Timeout, Claim::Exited, outage(), None), Err(ErrorKind::Provider));
        assert_eq!(status(End::ByItself, Claim::Exited, None, Some(1)), Err(ErrorKind::Provider));
    }

    #[test]
    fn a_timeout_is_scored_unless_the_provider_took_the_time() {
        let interrupted = || Claim::Fault(Fault::new(ErrorKind::Agent, "aborted"));
        assert_eq!(status(End::Timeout, interrupted(), None, Some(3)), Ok(Status::Timeout));
        assert_eq!(status(End::Timeout, interrupted(), None, Some(6)), Err(ErrorKind::Provider));
    }

    #[test]
    fn a_full_context_is_a_limit_though_the_agent_calls_it_a_failure() {
        let failed = Claim::Fault(Fault::new(ErrorKind::Agent, "prompt is too long"));
        assert_eq!(
            status(End::ByItself, failed, Some(Stop::Limit("context".into())), None),
            Ok(Status::Limit)
        );
    }
}
