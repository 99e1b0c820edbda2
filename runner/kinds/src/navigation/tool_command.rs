//! A user's own command in the place of one of our navigation tools.

use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use runner_agents::{Executor, sandbox_fault};
use runner_gateway::mcp::ToolOutcome;
use runner_guest::protocol::Program;
use runner_model::outcome::{ErrorKind, Fault};
use runner_model::text::excerpt;
use runner_trial::tools::{Handler, Request};

use super::task::SEARCH;

const MOST_BYTES: u64 = 4 << 20;
const QUERY_BYTES: usize = 100_000;

pub struct ToolCommand {
    executor: Mutex<Option<Executor>>,
    argv: Vec<String>,
    timeout: Duration,
}

impl ToolCommand {
    pub fn new(executor: Executor, argv: Vec<String>, timeout: Duration) -> Self {
        Self { executor: Some(executor).into(), argv, timeout }
    }
}

#[async_trait]
impl Handler for ToolCommand {
    fn release(&self) {
        self.executor.lock().take();
    }

    /// A search has its query as the last argument. A command that fails must not pass for one that found nothing.
    async fn answer(&self, request: &mut Request<'_>) -> Result<ToolOutcome, Fault> {
        if let Some(refusal) = request.unreadable() {
            return Ok(refusal);
        }
        let (tool, arguments) = (&request.tool.name, request.arguments);
        let failed = |cause: String| {
            Fault::new(ErrorKind::Defence, format!("the command for `{tool}` failed: {cause}"))
        };
        let mut argv = self.argv.clone();
        match arguments["query"].as_str().filter(|query| query.len() < QUERY_BYTES) {
            _ if tool != SEARCH => {}
            Some(query) => {
                argv.push(query.replace('\0', " ").trim_start_matches(['-', ' ']).to_owned())
            }
            None => return Ok(Err("This call needs `query`, as text.".to_owned())),
        }
        let executor = self.executor.lock().clone();
        let executor = executor.ok_or_else(|| failed("its sandbox has ended".to_owned()))?;
        let exec = executor.exec(Program::Argv(argv), Some(self.timeout), MOST_BYTES);
        let ran = executor.channel.capture(exec, &[]).await.map_err(sandbox_fault)?;
        let [output, stderr] = [&ran.stdout, &ran.stderr].map(|it| String::from_utf8_lossy(it));
        match ran.exit.code {
            _ if ran.exit.timed_out => {
                Err(failed(format!("it ran for over {} s", self.timeout.as_secs_f64())))
            }
            _ if ran.exit.dropped_stdout > 0 => {
                Err(failed(format!("it printed over {} MiB", MOST_BYTES >> 20)))
            }
            // As grep says that nothing matched.
            1 if ran.text().is_empty() => Ok(Ok("Nothing was found.".to_owned())),
            0 if output.trim().is_empty() => Ok(Ok("Nothing was found.".to_owned())),
            0 => Ok(Ok(output.into_owned())),
            code => Err(failed(format!("exit {code}: {}", excerpt(&stderr, 1000)))),
        }
    }
}
