//! `runner shell`.

use std::io::{self, IsTerminal, Read, Write};

use futures::StreamExt;
use nix::sys::termios::{SetArg, Termios, cfmakeraw, tcgetattr, tcsetattr};
use runner_controller::Error;
use runner_controller::shell::{self, Visit};
use runner_sandbox::Output;
use runner_sandbox::docker::{Terminal, TerminalControl};
use tokio::io::AsyncWriteExt;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

use crate::args::ShellArgs;
use crate::exit::Exit;

pub async fn shell(args: ShellArgs) -> Result<Exit, Error> {
    let tty = io::stdin().is_terminal() && io::stdout().is_terminal();
    let term = std::env::var("TERM").ok().filter(|_| tty);
    let env = Vec::from_iter(term.map(|term| ("TERM".to_owned(), term)));
    let ShellArgs { ref run, ref trial, any_runner, live_network, env_file, command } = args;
    let visit = Visit { run, trial, command, env, tty, any_runner, live_network, env_file };
    let code = shell::visit(visit, async |terminal| converse(terminal, tty).await).await?;
    Ok(code.and_then(|code| u8::try_from(code).ok()).map_or(Exit::Incomplete, Exit::Passed))
}

async fn converse(Terminal { mut input, mut output, control }: Terminal, tty: bool) -> Option<i64> {
    let _raw = tty.then(RawMode::enter);
    let typing = async {
        let mut typed = read_stdin();
        while let Some(bytes) = typed.recv().await
            && input.write_all(&bytes).await.is_ok()
        {
            let _ = input.flush().await;
        }
        let _ = input.shutdown().await;
        std::future::pending::<()>().await;
    };
    let showing = async {
        while let Some(output) = output.next().await
            && show(output).is_ok()
        {}
    };
    tokio::select! {
        () = typing => {}
        () = follow_window(&control), if tty => {}
        () = showing => {}
    }
    control.exit_code().await
}

fn show(output: Output) -> io::Result<()> {
    match output {
        Output::Stdout(bytes) => io::stdout().write_all(&bytes).and_then(|()| io::stdout().flush()),
        Output::Stderr(bytes) => io::stderr().write_all(&bytes),
    }
}

/// On a thread of its own, since a read that is still waiting would keep the runtime from ending.
fn read_stdin() -> mpsc::Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel(4);
    std::thread::spawn(move || {
        let mut buffer = [0; 8192];
        while let Ok(length @ 1..) = io::stdin().read(&mut buffer)
            && sender.blocking_send(buffer[..length].to_vec()).is_ok()
        {}
    });
    receiver
}

async fn follow_window(control: &TerminalControl) {
    let mut changes = signal(SignalKind::window_change()).ok();
    loop {
        let (height, width) = console::Term::stdout().size();
        control.resize(height, width).await;
        match &mut changes {
            Some(changes) => changes.recv().await,
            None => std::future::pending().await,
        };
    }
}

/// Hands every key to the sandbox's terminal, Ctrl-C included, until it is dropped.
struct RawMode(Termios);

impl RawMode {
    fn enter() -> nix::Result<Self> {
        let before = tcgetattr(io::stdin())?;
        let mut raw = before.clone();
        cfmakeraw(&mut raw);
        tcsetattr(io::stdin(), SetArg::TCSADRAIN, &raw).map(|()| Self(before))
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        let _ = tcsetattr(io::stdin(), SetArg::TCSADRAIN, &self.0);
    }
}
