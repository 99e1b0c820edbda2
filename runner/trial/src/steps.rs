//! Takes an agent through the `steps` of a task in our own format.

use async_trait::async_trait;
use runner_agents::{Dialogue, NextStep};
use runner_model::experiment::AgentKind;
use runner_model::outcome::{CheckResult, Fault};
use runner_model::steps::Steps;

use crate::sandbox::with_deadline;
use crate::{Conversing, Exchanged, User, checks};

pub(crate) struct InSteps;

#[async_trait]
impl User for InSteps {
    async fn converse(
        &self,
        conversing: Conversing<'_>,
        agent: &mut Dialogue<'_>,
    ) -> (Exchanged, Result<(), Fault>) {
        let mut replies = Vec::new();
        let ended = take_steps(conversing, agent, &mut replies).await;
        (Exchanged::Reply(replies.join("\n\n")), ended)
    }
}

async fn take_steps(
    Conversing { attempt, session, sandbox, env, measured }: Conversing<'_>,
    agent: &mut Dialogue<'_>,
    replies: &mut Vec<String>,
) -> Result<(), Fault> {
    let sandbox = sandbox.ok_or_else(|| Fault::setup("a task with steps needs a sandbox"))?;
    for (number, step) in (1..).zip(&attempt.task.steps) {
        if let Some(setup) = &step.setup {
            let what = format!("the setup of step {number}");
            sandbox.aside(session, sandbox.set_up(&what, setup)).await?;
        }
        let solution = || step.solution.clone().unwrap_or(Steps(Vec::new()));
        let next = NextStep {
            executor: sandbox.executor.with_env(env),
            timeout: attempt.limits().timeout.0,
            solution: (attempt.agent.kind == AgentKind::Oracle).then(solution),
        };
        replies.push(agent.take_step(next, &step.prompt).await);
        agent.end_conversation()?;
        // Between steps nothing is observed.
        with_deadline(sandbox.executor.channel.kill_new()).await?;
        let check = async { Ok(checks::run_scripts(attempt.task, sandbox, &step.checks).await) };
        let numbered =
            |it: CheckResult| CheckResult { check: format!("step {number}, {}", it.check), ..it };
        measured.checks.extend(sandbox.aside(session, check).await?.0.into_iter().map(numbered));
    }
    Ok(())
}
