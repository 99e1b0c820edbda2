//! Runs one program and streams its output.

use std::collections::VecDeque;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use nix::errno::Errno;
use nix::libc;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio::net::unix::pipe;
use tokio::sync::oneshot;

use super::error::context;
use super::observe::Observer;
use super::processes::{Processes, oom_kills};
use crate::mux::Stream;
use crate::protocol::{Exec, Exit, Program, Response, send};

const CHUNK: usize = 64 * 1024;

/// Starts programs so that they are observed and reaped.
pub(super) struct Spawner {
    pub processes: Arc<Processes>,
    pub observer: Observer,
}

impl Spawner {
    fn spawn(
        &self,
        command: &mut Command,
        exec: &Exec,
    ) -> io::Result<(Child, oneshot::Receiver<i32>)> {
        let spawned =
            self.observer.starting(command, |it| self.processes.spawn(it, exec.is_service));
        spawned.map_err(|error| explain(command.get_program().as_ref(), error))
    }
}

pub(super) async fn run(
    spawner: &Spawner,
    exec: Exec,
    overrides_modes: bool,
    mut stdin: impl AsyncRead + Unpin,
    stream: &mut (impl AsyncWrite + Unpin),
) -> io::Result<Exit> {
    let mut command = command(&exec, overrides_modes)?;
    let oom_kills_before = oom_kills();
    let (mut child, mut exited) = spawner.spawn(&mut command, &exec)?;
    let group = Pid::from_raw(child.id() as i32);
    let (Some(input), Some(stdout), Some(stderr)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err(io::Error::other("the child has no pipes"));
    };
    let mut input = pipe::Sender::from_owned_fd(input.into())?;
    let mut feeding = std::pin::pin!(async move { tokio::io::copy(&mut stdin, &mut input).await });
    let mut stdout = Output::new(stdout.into(), Response::Stdout, &exec)?;
    let mut stderr = Output::new(stderr.into(), Response::Stderr, &exec)?;

    let timeout = tokio::time::sleep(exec.timeout.unwrap_or(Duration::MAX));
    tokio::pin!(timeout);
    let (mut timed_out, mut is_fed) = (false, false);
    let code = loop {
        tokio::select! {
            code = &mut exited => break code.unwrap_or(128),
            read = stdout.pipe.read(&mut stdout.buffer), if stdout.open => stdout.forward(read?, stream).await?,
            read = stderr.pipe.read(&mut stderr.buffer), if stderr.open => stderr.forward(read?, stream).await?,
            _ = &mut feeding, if !is_fed => is_fed = true,
            () = &mut timeout, if !timed_out => {
                timed_out = true;
                let _ = killpg(group, Signal::SIGKILL);
            }
        }
    };
    Ok(Exit {
        code,
        timed_out,
        out_of_memory: oom_kills() > oom_kills_before,
        dropped_stdout: stdout.finish(stream).await?,
        dropped_stderr: stderr.finish(stream).await?,
        set_aside: Vec::new(),
    })
}

pub(super) async fn pipe(spawner: &Spawner, exec: &Exec, stream: &mut Stream) -> io::Result<()> {
    let mut command = command(exec, false)?;
    let (mut child, _) = spawner.spawn(command.stderr(Stdio::inherit()), exec)?;
    let pipes = child.stdin.take().zip(child.stdout.take());
    let (input, output) = pipes.ok_or_else(|| io::Error::other("the child has no pipes"))?;
    let mut child = tokio::io::join(
        pipe::Receiver::from_owned_fd(output.into())?,
        pipe::Sender::from_owned_fd(input.into())?,
    );
    send(stream, &Response::Done { unlisted: 0 }, &[]).await?;
    tokio::io::copy_bidirectional(&mut child, stream).await.map(drop)
}

fn command(exec: &Exec, overrides_modes: bool) -> io::Result<Command> {
    let mut command;
    match &exec.program {
        Program::Argv(argv) => {
            let (program, arguments) =
                argv.split_first().ok_or_else(|| io::Error::other("the command is empty"))?;
            command = Command::new(program);
            command.args(arguments);
        }
        Program::Shell { flags, script } => {
            command =
                Command::new(if Path::new("/bin/bash").exists() { "/bin/bash" } else { "/bin/sh" });
            command.args([flags, script]);
        }
    }
    // The agent may have locked itself out of the workspace, and must be able to undo that.
    let is_usable =
        std::fs::metadata(&exec.dir).is_ok_and(|dir| overrides_modes || dir.mode() & 0o100 != 0);
    command.current_dir(if is_usable { &exec.dir } else { "/" });
    command.envs(&exec.env).gid(exec.gid).process_group(0);
    match overrides_modes {
        true => override_modes(&mut command, exec.uid),
        false => drop(command.uid(exec.uid)),
    }
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    Ok(command)
}

/// Runs it as `uid`, and lets it keep the one capability that opens a file whatever its mode.
#[expect(unsafe_code, reason = "std has no way to keep a capability across `setuid`")]
fn override_modes(command: &mut Command, uid: u32) {
    const DAC_OVERRIDE: u32 = 1;
    const VERSION_3: u32 = 0x2008_0522;
    let keep = move || {
        nix::sys::prctl::set_keepcaps(true)?;
        nix::unistd::setgroups(&[])?;
        nix::unistd::setuid(uid.into())?;
        // The effective, permitted and inheritable sets, and then their upper halves.
        let (header, sets) = ([VERSION_3, 0], [[1_u32 << DAC_OVERRIDE; 3], [0; 3]]);
        let (raise, capability) = (libc::PR_CAP_AMBIENT_RAISE as u64, u64::from(DAC_OVERRIDE));
        // SAFETY: both arrays have the layout that the kernel reads, and outlive the call.
        Errno::result(unsafe { libc::syscall(libc::SYS_capset, &header, &sets) })?;
        // SAFETY: it takes numbers only.
        Errno::result(unsafe {
            libc::prctl(libc::PR_CAP_AMBIENT, raise, capability, 0_u64, 0_u64)
        })?;
        Ok(())
    };
    // SAFETY: `keep` makes system calls only, and allocates nothing.
    unsafe { command.pre_exec(keep) };
}

fn explain(program: &Path, error: io::Error) -> io::Error {
    let failed = context(format!("cannot start {}", program.display()));
    match error.kind() {
        io::ErrorKind::NotFound if program.is_absolute() && program.exists() => {
            failed(io::Error::other("the image lacks its interpreter or the glibc loader"))
        }
        _ => failed(error),
    }
}

struct Output {
    pipe: pipe::Receiver,
    buffer: Vec<u8>,
    header: Response,
    open: bool,
    allowance: u64,
    /// The latest bytes past the allowance.
    tail: VecDeque<u8>,
    max_tail: usize,
    dropped: u64,
}

impl Output {
    fn new(fd: OwnedFd, header: Response, exec: &Exec) -> io::Result<Self> {
        let pipe = pipe::Receiver::from_owned_fd(fd)?;
        Ok(Self {
            pipe,
            buffer: vec![0; CHUNK],
            header,
            open: true,
            allowance: exec.output_cap,
            tail: VecDeque::new(),
            max_tail: exec.output_tail as usize,
            dropped: 0,
        })
    }

    async fn forward(
        &mut self,
        len: usize,
        stream: &mut (impl AsyncWrite + Unpin),
    ) -> io::Result<()> {
        self.open = len > 0;
        let kept = self.allowance.min(len as u64);
        self.allowance -= kept;
        self.tail.extend(&self.buffer[kept as usize..len]);
        let excess = self.tail.len().saturating_sub(self.max_tail);
        self.tail.drain(..excess);
        self.dropped += excess as u64;
        if kept > 0 {
            send(stream, &self.header, &self.buffer[..kept as usize]).await?;
        }
        Ok(())
    }

    /// Sends what the pipe held at the exit and the tail, and returns how much was dropped in all.
    async fn finish(mut self, stream: &mut (impl AsyncWrite + Unpin)) -> io::Result<u64> {
        // A pipe holds at most 1 MiB; more than that comes from a child that lives on.
        for _ in 0..(1 << 20) / CHUNK {
            match nix::unistd::read(&self.pipe, &mut self.buffer) {
                Ok(len) if self.open => self.forward(len, stream).await?,
                _ => break,
            }
        }
        if !self.tail.is_empty() {
            send(stream, &self.header, self.tail.make_contiguous()).await?;
        }
        if self.open {
            // Such a child, a server say, would die of SIGPIPE if nobody read on.
            tokio::spawn(
                async move { tokio::io::copy(&mut self.pipe, &mut tokio::io::sink()).await },
            );
        }
        Ok(self.dropped)
    }
}
