//! Arguments, progress, messages and exit codes.

mod args;
mod commands;
mod progress;
mod signals;
mod stored;
mod telemetry;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::FromArgMatches;
use runner_controller::Error;
use runner_model::InputError;

use args::{Cli, Command};

/// The documented exit codes.
#[derive(Clone, Copy, Debug)]
enum Exit {
    Success,
    CheckFailed,
    BadInput,
    Incomplete,
    Interrupted,
    /// That of the program which `shell` ran.
    Passed(u8),
}

impl Exit {
    fn code(self) -> u8 {
        match self {
            Self::Success => 0,
            Self::CheckFailed => 1,
            Self::BadInput => 2,
            Self::Incomplete => 3,
            Self::Interrupted => 130,
            Self::Passed(code) => code,
        }
    }
}

fn main() -> ExitCode {
    let cli =
        Cli::from_arg_matches(&args::command().get_matches()).unwrap_or_else(|error| error.exit());
    tracing_subscriber::fmt()
        .with_writer(io::stderr)
        // Its report of a closed stderr would go to stderr, and panic.
        .log_internal_errors(false)
        .without_time()
        .with_target(false)
        .with_level(false)
        .init();
    // A trial holds several files open, and the usual soft limit of 1,024 would fail a wide run.
    let _ = rlimit::increase_nofile_limit(u64::MAX);
    let exit = dispatch(cli.command).unwrap_or_else(|error| {
        say(format_args!("error: {error}"));
        if let Error::Engine(runner_sandbox::Error::Unreachable { .. }) = error {
            say("  help: install Docker Engine 20.10 or later and start it, or set DOCKER_HOST; your user needs access to its socket");
        }
        Exit::BadInput
    });
    ExitCode::from(exit.code())
}

fn dispatch(command: Command) -> Result<Exit, Error> {
    let runtime = || {
        tokio::runtime::Runtime::new()
            .map_err(|error| InputError::new(format!("cannot start: {error}")))
    };
    let calls_models = matches!(
        command,
        Command::Apply(_) | Command::Rerun(_) | Command::Regrade(_) | Command::Nightly(_)
    );
    let _telemetry = calls_models.then(telemetry::Telemetry::from_environment).transpose()?;
    match command {
        Command::Apply(args) => runtime()?.block_on(commands::apply(args)),
        Command::Rerun(args) => runtime()?.block_on(commands::rerun(args)),
        Command::Regrade(args) => runtime()?.block_on(commands::regrade(args)),
        Command::Export(args) => runtime()?.block_on(commands::export(args)),
        Command::Push(args) => runtime()?.block_on(commands::push(args)),
        Command::Cron(args) => runtime()?.block_on(async { commands::cron(args) }),
        Command::Nightly(args) => runtime()?.block_on(commands::nightly(args)),
        Command::Shell(args) => runtime()?.block_on(commands::shell(args)),
        Command::Doctor(args) => runtime()?.block_on(commands::doctor(args)),
        Command::Clean(args) => runtime()?.block_on(commands::clean(args)),
        Command::Check(args) => runtime()?.block_on(commands::check(args)),
        Command::Init { dir } => commands::init(&dir),
        Command::Schema { file } => commands::schema(file),
        Command::Completions { shell } => commands::completions(shell),
        Command::Plan(args) => commands::plan(args),
        Command::Report(args) => commands::report(args),
        Command::Show(args) => commands::show(args),
        Command::Compare(args) => commands::compare(args),
    }
}

/// A line on stderr. If nobody is reading, the run goes on.
fn say(line: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

fn print(text: &str) -> Result<(), InputError> {
    print_with(|mut out| out.write_all(text.as_bytes()))
}

/// Results on stdout. A reader that has seen enough, such as `head`, is no error.
fn print_with(write: impl FnOnce(io::StdoutLock<'_>) -> io::Result<()>) -> Result<(), InputError> {
    match write(io::stdout().lock()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(InputError::new(format!("cannot write to stdout: {error}")))
        }
        _ => Ok(()),
    }
}
