//! PID 1's duties: reaping every child, and ending them all.

use std::collections::HashMap;
use std::io;
use std::process::{Child, Command};
use std::sync::Arc;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;
use parking_lot::Mutex;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;

const EVERYONE: Pid = Pid::from_raw(-1);

/// Who waits for each child's exit code.
#[derive(Default)]
pub(super) struct Processes(Mutex<HashMap<Pid, oneshot::Sender<i32>>>);

impl Processes {
    pub fn start() -> io::Result<Arc<Self>> {
        let processes = Arc::new(Self::default());
        let mut deaths = signal(SignalKind::child())?;
        let reaper = Arc::clone(&processes);
        tokio::spawn(async move {
            while deaths.recv().await.is_some() {
                reaper.reap();
            }
        });
        Ok(processes)
    }

    /// Returns the child and its exit code to come.
    pub fn spawn(&self, command: &mut Command) -> io::Result<(Child, oneshot::Receiver<i32>)> {
        let child = command.spawn()?;
        // When memory runs out, the kernel should choose the agent and not us.
        let _ = std::fs::write(format!("/proc/{}/oom_score_adj", child.id()), "1000");
        let (sender, receiver) = oneshot::channel();
        self.0.lock().insert(Pid::from_raw(child.id() as i32), sender);
        Ok((child, receiver))
    }

    pub fn kill_running(&self) {
        for (&group, _) in self.0.lock().iter().filter(|(_, waiter)| !waiter.is_closed()) {
            let _ = killpg(group, Signal::SIGKILL);
        }
    }

    fn reap(&self) {
        loop {
            let (pid, code) = match waitpid(EVERYONE, Some(WaitPidFlag::WNOHANG)) {
                Ok(WaitStatus::Exited(pid, code)) => (pid, code),
                Ok(WaitStatus::Signaled(pid, signal, _)) => (pid, 128 + signal as i32),
                // A child that died of a real-time signal, which nix has no name for.
                Err(nix::Error::EINVAL) => {
                    self.0.lock().retain(|&pid, _| kill(pid, None).is_ok());
                    continue;
                }
                Ok(WaitStatus::StillAlive) | Err(_) => return,
                Ok(_) => continue,
            };
            if let Some(waiter) = self.0.lock().remove(&pid) {
                let _ = waiter.send(code);
            }
        }
    }
}

pub(super) fn interrupt_all() {
    let _ = kill(EVERYONE, Signal::SIGINT);
}

pub(super) async fn kill_all() -> io::Result<()> {
    let deadline = Instant::now() + Duration::from_secs(20);
    // This fails only once there is nobody left to signal.
    while kill(EVERYONE, Signal::SIGKILL).is_ok() {
        if Instant::now() > deadline {
            return Err(io::Error::other("some processes outlived SIGKILL"));
        }
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    Ok(())
}

/// How many processes the kernel has killed in this sandbox for lack of memory.
pub(super) fn oom_kills() -> u64 {
    let count = |path| {
        let text = std::fs::read_to_string(path).ok()?;
        text.lines().find_map(|line| line.strip_prefix("oom_kill ")?.parse().ok())
    };
    ["/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control"]
        .into_iter()
        .find_map(count)
        .unwrap_or(0)
}
