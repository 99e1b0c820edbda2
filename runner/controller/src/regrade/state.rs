//! Applies new `state` checks, to servers that have been sent an attempt's calls again.

use runner_model::check::Check;
use runner_model::evidence::ToolExchange;
use runner_model::outcome::{CheckResult, Fault};
use runner_model::task::Task;

use crate::agentless::Agentless;

pub(super) struct Rebuilt<'a> {
    pub sandboxes: &'a Agentless,
    /// The attempt's.
    pub calls: &'a [ToolExchange],
}

impl Rebuilt<'_> {
    /// Decides those among `results`, which are of `task`. `then` is the task as it was run, with its results.
    pub async fn check(
        &self,
        task: &Task,
        (then, results_then): (&Task, &[CheckResult]),
        results: &mut [CheckResult],
    ) -> Result<(), Fault> {
        // The run's own checks show whether this is the state that the agent left.
        let mut again = results_then.to_vec();
        if has_state(then) {
            self.evaluate(then, task, &mut again).await?;
        }
        let differs = |(then, now): &(&CheckResult, CheckResult)| {
            then.held.zip(now.held).is_some_and(|(then, now)| then != now)
        };
        if let Some((other, _)) = results_then.iter().zip(again).find(differs) {
            let cause =
                format!("on servers rebuilt from it, `{}` comes out differently", other.check);
            return Err(Fault::setup(cause));
        }
        self.evaluate(task, task, results).await
    }

    /// The checks of `checked`, on the servers of `planted`.
    async fn evaluate(
        &self,
        checked: &Task,
        planted: &Task,
        results: &mut [CheckResult],
    ) -> Result<(), Fault> {
        let (servers, _, caller) = self.sandboxes.serve(planted).await?;
        let is_own = |call: &&ToolExchange| {
            call.server.is_some() && caller.tools().iter().any(|tool| tool.name == call.tool)
        };
        let rebuilt = async {
            for call in self.calls.iter().filter(is_own) {
                let outcome = caller.call_tool(&call.tool, &call.arguments).await?;
                if outcome.as_ref().ok() != call.answer.as_ref() {
                    let cause = format!("called again, `{}` answers differently", call.tool);
                    return Err(Fault::setup(cause));
                }
            }
            servers.check(checked, results).await;
            Ok(())
        };
        let rebuilt = rebuilt.await;
        servers.close(rebuilt).await
    }
}

pub(super) fn has_state(task: &Task) -> bool {
    task.checks.all().any(|check| matches!(check, Check::State(_)))
}
