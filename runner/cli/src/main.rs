//! Arguments, progress, messages and exit codes.

mod args;
mod commands;
mod exit;
mod output;
mod progress;
mod signals;
mod stored;
mod telemetry;
mod view;

use std::io;
use std::process::ExitCode;

use clap::FromArgMatches;
use runner_controller::Error;
use runner_model::InputError;

use args::{Cli, Command};
use exit::Exit;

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
    ExitCode::from(dispatch(cli.command).unwrap_or_else(exit::report).code())
}

fn dispatch(command: Command) -> Result<Exit, Error> {
    let runtime = || {
        // A trial's futures nest deeply, and more so without optimisation.
        (tokio::runtime::Builder::new_multi_thread()
            .enable_all()
            .thread_stack_size(8 << 20)
            .build())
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
        Command::View(args) => runtime()?.block_on(commands::view(args)),
        Command::Power(args) => commands::power(args),
        Command::Figures(args) => commands::figures(args),
        Command::Init { dir } => commands::init(&dir),
        Command::Schema { file } => commands::schema(file),
        Command::Completions { shell } => commands::completions(shell),
        Command::Plan(args) => commands::plan(args),
        Command::Report(args) => commands::report(args),
        Command::Show(args) => commands::show(args),
        Command::Winners(args) => commands::winners(args),
        Command::Compare(args) => commands::compare(args),
    }
}
