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

/// Who waits for each child's exit code, and whether it is a service.
#[derive(Default)]
pub(super) struct Processes(Mutex<HashMap<Pid, (oneshot::Sender<i32>, bool)>>);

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
    pub fn spawn(
        &self,
        command: &mut Command,
        is_service: bool,
    ) -> io::Result<(Child, oneshot::Receiver<i32>)> {
        let child = command.spawn()?;
        // When memory runs out, the kernel should choose the agent and not us.
        let _ = std::fs::write(format!("/proc/{}/oom_score_adj", child.id()), "1000");
        let (sender, receiver) = oneshot::channel();
        self.0.lock().insert(Pid::from_raw(child.id() as i32), (sender, is_service));
        Ok((child, receiver))
    }

    pub fn kill_running(&self) {
        for (&group, (waiter, is_service)) in self.0.lock().iter() {
            if !waiter.is_closed() && !is_service {
                let _ = killpg(group, Signal::SIGKILL);
            }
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
            if let Some((waiter, _)) = self.0.lock().remove(&pid) {
                let _ = waiter.send(code);
            }
        }
    }
}

/// The processes that were there before an agent's.
#[derive(Default)]
pub(super) struct Earlier(HashMap<i32, i32>);

impl Earlier {
    pub fn now() -> Self {
        Self(parents())
    }

    pub async fn kill_others(&self) -> io::Result<()> {
        for _ in 0..2000 {
            let all = parents();
            let line = |pid: i32| std::iter::successors(Some(pid), |it| all.get(it).copied());
            let is_new =
                |pid: &&i32| !line(**pid).take(all.len()).any(|it| self.0.contains_key(&it));
            let signalled =
                all.keys().filter(is_new).map(|&it| kill(Pid::from_raw(it), Signal::SIGKILL));
            if signalled.filter(Result::is_ok).count() == 0 {
                return Ok(());
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        Err(io::Error::other("some processes outlived SIGKILL"))
    }
}

/// Of each process that lives, but for the guest.
fn parents() -> HashMap<i32, i32> {
    let parent = |entry: std::fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok().filter(|&pid| pid != 1)?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let mut fields = stat.rsplit_once(") ")?.1.split(' ');
        fields.next().filter(|&state| state != "Z")?;
        Some((pid, fields.next()?.parse().ok()?))
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(parent).collect()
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
