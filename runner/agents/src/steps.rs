//! The oracle, where a task's solution is a list of steps.

use runner_guest::protocol::Program;
use runner_model::outcome::Fault;
use runner_model::steps::{Step, Steps};
use runner_sandbox::Output;

use crate::ending::{Claim, Finish};
use crate::{Job, sandbox_fault};

/// Like a script under `-e`, it ends at the first step that fails. What tools answer is its output too.
pub(crate) async fn run(
    steps: &Steps,
    job: &Job<'_>,
    mut on_output: impl FnMut(Output),
) -> Result<Finish, Fault> {
    let executor = job.executor.ok_or_else(|| Fault::setup("this agent needs a sandbox"))?;
    let mut finish = Finish::from(Claim::Exited);
    for step in &steps.0 {
        let code = match step {
            Step::Run(script) => {
                let program = Program::Shell { flags: "-ec".to_owned(), script: script.clone() };
                let exec = executor.exec(program, None, job.output_cap);
                let exit = executor.channel.exec(exec, &[], &mut on_output).await;
                let exit = exit.map_err(sandbox_fault)?;
                finish.dropped_output_bytes += exit.dropped_stdout + exit.dropped_stderr;
                exit.code
            }
            Step::Call { tool, arguments } => {
                let outcome = job.session.call_tool(tool, &arguments.clone().into()).await?;
                on_output(match &outcome {
                    Ok(answer) => Output::Stdout(format!("{answer}\n").into()),
                    Err(error) => Output::Stderr(format!("{error}\n").into()),
                });
                outcome.is_err().into()
            }
        };
        finish.exit_code = Some(code);
        if code != 0 {
            break;
        }
    }
    Ok(finish)
}
