//! A person's own session in a sandbox, beside the channel.

use std::pin::Pin;

use bollard::container::LogOutput;
use bollard::exec::{ResizeExecOptions, StartExecResults};
use bollard::models::ExecConfig;
use futures::stream::BoxStream;
use futures::{StreamExt, future};
use runner_guest::protocol::{Exec, Program};
use tokio::io::AsyncWrite;

use super::{Container, Engine};
use crate::error::Context;
use crate::{Error, Output};

pub struct Terminal {
    pub input: Pin<Box<dyn AsyncWrite + Send>>,
    pub output: BoxStream<'static, Output>,
    pub control: TerminalControl,
}

pub struct TerminalControl {
    engine: Engine,
    id: String,
}

impl Container {
    pub async fn open_terminal(&self, exec: Exec, tty: bool) -> Result<Terminal, Error> {
        const ACTION: &str = "start a shell";
        let command = match exec.program {
            Program::Argv(argv) => argv,
            Program::Shell { flags, script } => vec!["/bin/sh".to_owned(), flags, script],
        };
        let config = ExecConfig {
            cmd: Some(command),
            env: Some(exec.env.iter().map(|(name, value)| format!("{name}={value}")).collect()),
            user: Some(format!("{}:{}", exec.uid, exec.gid)),
            working_dir: Some(exec.dir),
            tty: Some(tty),
            attach_stdin: Some(true),
            attach_stdout: Some(true),
            attach_stderr: Some(true),
            ..Default::default()
        };
        let docker = &self.engine.docker;
        let id = docker.create_exec(&self.id, config).await.context(ACTION)?.id;
        let started = docker.start_exec(&id, None).await.context(ACTION)?;
        let StartExecResults::Attached { output, input } = started else {
            return Err(Error::Refused("the engine did not attach the shell".to_owned()));
        };
        let output = output.scan((), |(), frame| {
            future::ready(frame.ok().map(|frame| match frame {
                LogOutput::StdErr { message } => Output::Stderr(message.into()),
                other => Output::Stdout(other.into_bytes().into()),
            }))
        });
        let control = TerminalControl { engine: self.engine.clone(), id };
        Ok(Terminal { input, output: output.boxed(), control })
    }
}

impl TerminalControl {
    /// A shell that has just ended has no size to set.
    pub async fn resize(&self, height: u16, width: u16) {
        let _ = self.engine.docker.resize_exec(&self.id, ResizeExecOptions { height, width }).await;
    }

    pub async fn exit_code(&self) -> Option<i64> {
        self.engine.docker.inspect_exec(&self.id).await.ok()?.exit_code
    }
}
