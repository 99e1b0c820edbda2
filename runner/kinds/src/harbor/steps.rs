//! Takes an agent through the steps of a task, each in a new conversation.

use async_trait::async_trait;
use runner_agents::{Dialogue, Executor, NextStep};
use runner_guest::protocol::Program;
use runner_model::files::FileTree;
use runner_model::outcome::{ErrorKind, Fault, StepOutcome};
use runner_trial::sandbox::{run_within, under, with_deadline};
use runner_trial::services::{await_health, failed};
use runner_trial::{Conversing, Exchanged, Host, User};

use super::environment::{has_solution, planted};
use super::rehearsal;
use super::task::{AGENT_LOGS, ARTIFACTS_DIR, Harbor, SOLUTION_DIR, SOLVE, Step};
use super::verifier::{Worked, empty_folders, unreached};

const SETUP: &str = "setup.sh";

#[async_trait]
impl User for Harbor {
    async fn converse(
        &self,
        conversing: Conversing<'_>,
        agent: &mut Dialogue<'_>,
    ) -> (Exchanged, Result<(), Fault>) {
        let mut replies = Vec::new();
        let ended = self.take_steps(conversing, agent, &mut replies).await;
        (Exchanged::Reply(replies.join("\n\n")), ended)
    }
}

impl Harbor {
    /// The last is left for the scorer to verify, since the agent's changes are read before that.
    async fn take_steps(
        &self,
        Conversing { attempt, session, sandbox, env, measured }: Conversing<'_>,
        agent: &mut Dialogue<'_>,
        replies: &mut Vec<String>,
    ) -> Result<(), Fault> {
        let sandbox = sandbox.ok_or_else(|| Fault::setup("a Harbor task needs a sandbox"))?;
        let (host, channel) = (Host::of(attempt)?, &sandbox.executor.channel);
        let container = self.agents_container(host, attempt.task)?;
        for (number, step @ Step { name, work, .. }) in (1..).zip(&self.steps) {
            let prepare = async {
                if number > 1 {
                    empty_folders(sandbox).await?;
                    for dir in [AGENT_LOGS, ARTIFACTS_DIR] {
                        with_deadline(channel.remove(dir)).await?;
                        with_deadline(channel.share(&[dir])).await?;
                    }
                }
                let is_offline = self.container.launch.is_offline;
                session.wish_for(if is_offline {
                    &work.agent.network
                } else {
                    &self.container.network
                });
                let (executor, mut files) =
                    (container.agent(sandbox, &work.agent).await?, step.files.clone());
                planted(&attempt.inputs)
                    .iter()
                    .for_each(|(_, replacement)| _ = replacement.apply(&mut files));
                match set_up(step, files, &executor, host).await {
                    // What an earlier step left can be the cause.
                    Err(Fault { kind: ErrorKind::Setup, message }) if number > 1 => {
                        return Ok(Err(message));
                    }
                    set_up => set_up?,
                }
                if has_solution(attempt) {
                    with_deadline(channel.remove(&format!("{SOLUTION_DIR}/{SOLVE}"))).await?;
                    with_deadline(channel.prepare(0, &[], &under(SOLUTION_DIR, &work.solution)))
                        .await?;
                }
                Ok(Ok(executor.with_env(env)))
            };
            let executor = match sandbox.aside(session, prepare).await? {
                (Ok(executor), network) => {
                    session.keep_sightings(&network);
                    executor
                }
                (Err(message), network) => {
                    if let Some(host) = unreached(network, &self.container.network).first() {
                        return Err(Fault::setup(format!("{message}; it could not reach {host}")));
                    }
                    let (name, rewards, failure) =
                        (name.clone(), Default::default(), Some(message));
                    measured.steps.push(StepOutcome { name, rewards, failure, never_began: true });
                    break;
                }
            };
            session.wish_for(&work.agent.network);
            let timeout = work.agent.timeout.unwrap_or(attempt.limits().timeout).0;
            replies.push(
                agent.take_step(NextStep { executor, timeout, solution: None }, &step.prompt).await,
            );
            if number == self.steps.len() {
                break;
            }
            agent.end_conversation()?;
            let verify = async {
                Ok(Worked { container, sandbox, session }.verify((Some(step), work), false).await)
            };
            let (verified, network) = sandbox.aside(session, verify).await?;
            session.keep_sightings(&network);
            let outcome = rehearsal::outcome(self, attempt, Some(step), &verified).await?;
            measured.files.extend(verified.files);
            if !step.goes_on_after(measured.steps.push_mut(outcome)) {
                break;
            }
        }
        Ok(())
    }
}

/// Lays `files` over the working folder, and runs the step's `setup.sh` and its health check.
pub(super) async fn set_up(
    step: &Step,
    files: FileTree,
    agent: &Executor,
    host: Host<'_>,
) -> Result<(), Fault> {
    let dir = agent.dir.trim_end_matches('/');
    with_deadline(agent.channel.prepare(0, &[], &under(dir, &files))).await?;
    if files.contains_key(SETUP) {
        let program = Program::Argv(vec!["bash".to_owned(), format!("{dir}/{SETUP}")]);
        let ran = run_within(agent, program, host.experiment.limits.timeout.0).await?;
        if ran.exit.code != 0 {
            return Err(failed(&format!("the {SETUP} of step `{}` failed", step.name), &ran));
        }
    }
    let Some(check) = &step.health_check else { return Ok(()) };
    await_health(agent, check, "the step's").await
}
