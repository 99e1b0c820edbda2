//! The guest itself. It starts no thread once the agent runs, so a sandbox at its pids limit cannot starve it.

mod copies;
mod disk;
mod error;
mod exec;
mod files;
mod network;
mod observe;
mod pod;
mod prepare;
mod processes;
mod restore;
mod services;
mod settle;
mod workspace;

use std::io;
use std::os::fd::AsFd;
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};

use runner_model::actions::Actions;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::unix::pipe;
use tokio::sync::Mutex;

use crate::mux::{self, Mode, Opener, Stream};
use crate::protocol::{Exec, Exit, Request, Response, receive, send};
use disk::DiskLimit;
use exec::Spawner;
use observe::Observer;
use processes::{Earlier, Processes};
use restore::Leftovers;
use workspace::Snapshot;

/// With no arguments, the channel is stdin and stdout. The rest are the parts that it plays in a pod.
pub fn main() -> ExitCode {
    let arguments =
        Vec::from_iter(std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()));
    let ended = match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["copy", from, to] => pod::copy(from, to),
        ["isolate", from, to] => pod::take_interfaces_down().and_then(|()| pod::copy(from, to)),
        ["wait"] => pod::wait(),
        ["relay"] => pod::relay(),
        ["dial", address] => match pod::dial(address) {
            Ok(false) => return ExitCode::from(crate::protocol::UNREACHABLE),
            other => other.map(drop),
        },
        // It signals every process that it can, which is safe only in a PID namespace of its own.
        _ if std::process::id() != 1 => {
            eprintln!("runner-guest runs only as PID 1 of a sandbox; use `runner` instead");
            return ExitCode::from(2);
        }
        ["listen"] => run(async { serve(pod::accept().await?, Stderr::Logged).await }),
        _ => run(async {
            let input = pipe::Receiver::from_owned_fd(io::stdin().as_fd().try_clone_to_owned()?)?;
            let output = pipe::Sender::from_owned_fd(io::stdout().as_fd().try_clone_to_owned()?)?;
            serve(tokio::io::join(input, output), Stderr::Ours).await
        }),
    };
    match ended {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("runner-guest: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(work: impl Future<Output = io::Result<()>>) -> io::Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work)
}

/// Who reads it: the controller, or whoever has the pod's log.
enum Stderr {
    Ours,
    Logged,
}

struct Guest {
    network: network::Network,
    spawner: Spawner,
    snapshot: Mutex<Snapshot>,
    opener: Opener,
    leftovers: Mutex<Leftovers>,
    earlier: Mutex<Earlier>,
    disk: OnceLock<Arc<DiskLimit>>,
}

/// Returns when the controller is gone. The kernel then kills whatever is left in the sandbox.
async fn serve(
    channel: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    stderr: Stderr,
) -> io::Result<()> {
    // Otherwise a root agent could open the channel through /proc/1/fd.
    nix::sys::prctl::set_dumpable(false)?;
    let (opener, mut incoming) = mux::start(channel, Mode::Server);
    let network = network::start(opener.clone()).await?;
    // A piped program shares it, and could print a secret.
    if let Stderr::Logged = stderr {
        nix::unistd::dup2_stderr(std::fs::File::create("/dev/null")?)?;
    }
    let guest = Arc::new(Guest {
        network,
        spawner: Spawner { processes: Processes::start()?, observer: Observer::default() },
        snapshot: Mutex::default(),
        opener,
        leftovers: Mutex::default(),
        earlier: Mutex::default(),
        disk: OnceLock::new(),
    });
    while let Some(mut stream) = incoming.recv().await {
        let guest = Arc::clone(&guest);
        tokio::spawn(async move {
            let last = guest
                .handle(&mut stream)
                .await
                .unwrap_or_else(|error| Response::Failed(error.to_string()));
            if send(&mut stream, &last, &[]).await.is_ok() {
                let _ = stream.shutdown().await;
            }
        });
    }
    Ok(())
}

impl Guest {
    async fn handle(&self, stream: &mut Stream) -> io::Result<Response> {
        let (request, payload) = receive(stream).await?;
        match request {
            Request::Exec(exec) => {
                return self.exec(exec, payload, stream).await.map(Response::Exit);
            }
            Request::Converse(exec) => {
                let (stdin, mut output) = tokio::io::split(stream);
                let exit = exec::run(&self.spawner, exec, false, stdin, &mut output);
                return exit.await.map(Response::Exit);
            }
            Request::Changes(limits) => {
                return self.snapshot.lock().await.send_changes(limits, stream).await;
            }
            Request::Pipe(exec) => exec::pipe(&self.spawner, &exec, stream).await?,
            Request::Prepare { uid, owned, items, disk } => {
                prepare::apply(uid, &owned, &items, &payload)?;
                if let Some(bytes) = disk {
                    self.disk.get_or_init(|| DiskLimit::start(bytes, self.opener.clone()));
                }
            }
            Request::Observe(watched) => self.spawner.observer.start(watched)?,
            Request::Actions => {
                let actions = self.spawner.observer.finish();
                send(stream, &Response::Stdout, &serde_json::to_vec(&actions)?).await?;
                *self.leftovers.lock().await = Leftovers::of(actions);
            }
            Request::Recreate { uid } => {
                let actions: Actions = serde_json::from_slice(&payload)?;
                *self.leftovers.lock().await = Leftovers::recreate(&actions, uid)?;
            }
            Request::Read { path, max_bytes } => {
                if let Some(content) = files::read(&path, max_bytes)? {
                    send(stream, &Response::Stdout, &content).await?;
                }
            }
            Request::Remove(path) => files::remove(&path)?,
            Request::List(path) => {
                send(stream, &Response::Stdout, &serde_json::to_vec(&files::list(&path)?)?).await?
            }
            Request::Replace(replaced) => {
                let counts = copies::replace(&replaced, &payload)?;
                send(stream, &Response::Stdout, &serde_json::to_vec(&counts)?).await?
            }
            Request::Connect(address) => network::connect(address, stream).await?,
            Request::Join(address) => services::join(address, stream).await?,
            Request::AddHosts(lines) => network::add_hosts(&lines)?,
            Request::Settle => settle::wait().await,
            Request::Pause => {
                *self.leftovers.lock().await = Leftovers::of(self.spawner.observer.pause());
                self.snapshot.lock().await.pause();
            }
            Request::Resume => {
                self.leftovers.lock().await.put_back()?;
                self.snapshot.lock().await.resume();
                self.spawner.observer.resume();
                *self.earlier.lock().await = Earlier::now();
            }
            Request::Listen(addresses) => self.network.listen(addresses).await?,
            Request::Interrupt => processes::interrupt_all(),
            Request::KillRunning => self.spawner.processes.kill_running(),
            Request::Share(dirs) => dirs.iter().try_for_each(|dir| files::share(dir))?,
            Request::KillAll => processes::kill_all().await?,
            Request::KillNew => self.earlier.lock().await.kill_others().await?,
            Request::Snapshot(dir) => {
                *self.earlier.lock().await = Earlier::now();
                *self.snapshot.lock().await = Snapshot::take(dir.into());
            }
        }
        Ok(Response::Done { unlisted: 0 })
    }

    async fn exec(&self, exec: Exec, stdin: Vec<u8>, stream: &mut Stream) -> io::Result<Exit> {
        let (mut overrides_modes, mut set_aside) = (false, Vec::new());
        if let Some(check) = &exec.check {
            let mut leftovers = self.leftovers.lock().await;
            set_aside = leftovers.arrange_for(check)?;
            overrides_modes = leftovers.has_unreadable();
        }
        let exit = exec::run(&self.spawner, exec, overrides_modes, &stdin[..], stream).await?;
        // A program can fill the disk and end between two looks.
        if let Some(disk) = self.disk.get() {
            disk.enforce().await;
        }
        Ok(Exit { set_aside, ..exit })
    }
}
