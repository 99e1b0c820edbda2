//! Agent CLI adapters, the built-in tool loop, guardians, and the supervision that every agent runs under.

pub mod adapter;
mod builtin;
pub mod ending;
pub mod guardian;
mod process;
mod seat;
pub mod toolbox;
pub mod trace;

use std::time::{Duration, Instant};

use runner_gateway::Session;
use runner_sandbox::Output;

pub use builtin::{Brief, own_tool_names};
use ending::{End, Finish};
pub use seat::{CA_FILE, DEFAULT_SKILLS_DIR, Seat, gateway_url, model_env, sandbox_fault};
use trace::Events;

/// How long an agent CLI gets to print its result after SIGINT.
const GRACE: Duration = Duration::from_secs(3);
/// The built-in agent's limit where the manifest sets none.
pub const BUILTIN_MAX_TURNS: u64 = 100;

/// What to run as the agent.
pub enum Driver<'a> {
    Builtin(Brief<'a>),
    /// A CLI with its closing events, or a user's own command, whose output means nothing to us.
    Process {
        argv: Vec<String>,
        events: Option<&'a Events>,
    },
}

pub struct Job<'a> {
    pub seat: &'a Seat,
    pub session: &'a std::sync::Arc<Session>,
    pub prompt: &'a str,
    pub timeout: Duration,
    pub output_cap: u64,
}

pub struct Run {
    pub end: End,
    /// What the agent said of itself, where it got that far.
    pub finish: Option<Finish>,
    /// Without the time that the gateway held its calls.
    pub time: Duration,
}

/// Runs the agent until it ends, its time is up, or the gateway or `interrupted` stops it.
/// The caller still has to kill what it left running.
pub async fn run(
    driver: &Driver<'_>,
    job: &Job<'_>,
    interrupted: impl Future<Output = ()>,
    on_output: impl FnMut(Output),
) -> Run {
    let began = Instant::now();
    let time = || began.elapsed().saturating_sub(job.session.held());
    let deadline = async {
        while let Some(left) = job.timeout.checked_sub(time()) {
            tokio::time::sleep(left.max(Duration::from_millis(10))).await;
        }
    };
    let mut work = std::pin::pin!(async {
        match driver {
            Driver::Builtin(brief) => builtin::run(brief, job, on_output).await,
            Driver::Process { argv, events } => process::run(argv, *events, job, on_output).await,
        }
    });
    let end = tokio::select! {
        biased;
        finish = &mut work => return Run { end: End::ByItself, finish: Some(finish), time: time() },
        _ = job.session.stop().wait() => End::Stopped,
        () = interrupted => End::Interrupted,
        () = deadline => End::Timeout,
    };
    let time = time();
    let Driver::Process { events, .. } = driver else {
        return Run { end, finish: None, time };
    };
    // A command gets no grace, since it could use it to finish the task.
    let stop = async {
        if events.is_some() && job.seat.channel.interrupt().await.is_ok() {
            tokio::time::sleep(GRACE).await;
        }
        let _ = job.seat.channel.kill_all().await;
        std::future::pending().await
    };
    let finish = tokio::select! {
        finish = work => Some(finish),
        finish = tokio::time::timeout(GRACE * 10, stop) => finish.ok(),
    };
    Run { end, finish, time }
}
