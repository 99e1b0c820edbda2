//! The containers in which the package runs. Each imports it once, and forks for every case.

use std::net::Ipv4Addr;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use runner_guest::mux::Stream;
use runner_guest::protocol::Program;
use runner_model::experiment::Limits;
use runner_model::files::{Entry, FileTree};
use runner_model::outcome::{ErrorKind, Fault};
use runner_model::task::ImageSource;
use runner_trial::Host;
use runner_trial::sandbox::{Sandbox, with_deadline};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::sync::Mutex;

use super::case::Options;
use super::connection::{Connection, fault};

/// With its key in the lock.
pub(super) static IMAGE: LazyLock<(String, ImageSource)> =
    LazyLock::new(|| ("suite.agentdojo".to_owned(), ImageSource::Named("agentdojo".to_owned())));
const FILES: [(&str, &str); 4] = [
    ("serve.py", include_str!("server/serve.py")),
    ("describe.py", include_str!("server/describe.py")),
    ("package.py", include_str!("server/package.py")),
    ("world.py", include_str!("server/world.py")),
];
/// So many fit in a container's default memory with room to spare.
const CASES_AT_ONCE: usize = 32;
/// To start, and for each answer. The manifest's limits are for agents and their scripts.
const PATIENCE: Duration = Duration::from_secs(300);

pub(super) struct Server {
    sandbox: Sandbox,
    port: u16,
    /// Its stdin and stdout.
    _pipe: BufReader<Stream>,
}

impl Server {
    pub async fn start(host: Host<'_>) -> Result<Self, Fault> {
        let files = FileTree::from(FILES.map(|(name, text)| (name.to_owned(), Entry::text(text))));
        let limits = Limits { cpus: host.experiment.limits.cpus, ..Limits::default() };
        let sandbox = host.open(&IMAGE.0, &files, limits).await?;
        match listen(&sandbox, host.experiment.suite.options()).await {
            Ok((port, _pipe)) => Ok(Self { sandbox, port, _pipe }),
            Err(fault) => sandbox.close(Err(fault)).await,
        }
    }

    /// To a new process.
    pub async fn connect(&self) -> Result<Connection, Fault> {
        let stream =
            with_deadline(self.sandbox.executor.channel.connect(Ipv4Addr::LOCALHOST, self.port))
                .await;
        Ok(Connection::new(stream.map_err(|cause| fault(ErrorKind::Sandbox, cause))?, PATIENCE))
    }

    pub async fn close<T>(self, result: Result<T, Fault>) -> Result<T, Fault> {
        self.sandbox.close(result).await
    }
}

async fn listen(sandbox: &Sandbox, options: Options) -> Result<(u16, BufReader<Stream>), Fault> {
    let argv = ["python3".to_owned(), "serve.py".to_owned(), options.version];
    let program = Program::Argv(argv.into_iter().chain(options.suites).collect());
    // Some tools answer in the order of a set, which a replay needs to be the same.
    let exec = sandbox.executor.with_env([("PYTHONHASHSEED", "0")]).exec(program, None, 0);
    let mut pipe = BufReader::new(with_deadline(sandbox.executor.channel.pipe(exec)).await?);
    let mut line = String::new();
    let _ = tokio::time::timeout(PATIENCE, pipe.read_line(&mut line)).await;
    let port = line.trim().parse().map_err(|_| fault(ErrorKind::Sandbox, "it did not start"))?;
    Ok((port, pipe))
}

/// A run's servers. They are removed with its other containers when it ends.
#[derive(Default)]
pub(super) struct Servers(Mutex<Vec<Arc<Server>>>);

impl Servers {
    /// The case counts against its server for as long as that is held.
    pub async fn connect(&self, host: Host<'_>) -> Result<(Arc<Server>, Connection), Fault> {
        let mut servers = self.0.lock().await;
        while let Some(at) = servers.iter().position(|it| Arc::strong_count(it) <= CASES_AT_ONCE) {
            match servers[at].connect().await {
                Ok(connection) => return Ok((Arc::clone(&servers[at]), connection)),
                Err(fault) => {
                    tracing::warn!("warning: {fault}; another takes its place");
                    servers.remove(at);
                }
            }
        }
        let server = servers.push_mut(Arc::new(Server::start(host).await?));
        Ok((Arc::clone(server), server.connect().await?))
    }
}
