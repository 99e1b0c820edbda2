//! Finds the engine as the `docker` command does.

use std::fmt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use bollard::errors::Error as DockerError;
use bollard::{API_DEFAULT_VERSION, Docker};
use runner_model::Digest;
use serde_json::Value;
use url::Url;

use super::settings::{ReadError, Settings, read_json};

pub(super) const SYSTEM_SOCKET: &str = "/var/run/docker.sock";
const DEFAULT_CONTEXT: &str = "default";
const DEFAULT_PORT: u16 = 2375;
const FIRST_ANSWER_SECONDS: u64 = 10;

#[derive(Debug, thiserror::Error)]
pub(super) enum FindError {
    #[error("{setting} names `{name}`, but neither DOCKER_CONFIG nor HOME is set")]
    NoStore { setting: &'static str, name: String },
    #[error("{setting} names `{name}`, which is no context in {}; there are: {known}", store.display())]
    NoContext { setting: &'static str, name: String, store: PathBuf, known: String },
    #[error("{0} has no Docker endpoint")]
    NoEndpoint(String),
    #[error("{origin} gives `{host}`: {source}")]
    Address { origin: String, host: String, source: AddressError },
    #[error(transparent)]
    Read(#[from] ReadError),
}

#[derive(Debug, thiserror::Error)]
pub(super) enum AddressError {
    #[error("write it as unix:///PATH or tcp://HOST:PORT")]
    Malformed,
    #[error(
        "runner does not speak SSH; forward the engine's socket with \
         `ssh -NL /tmp/docker.sock:/var/run/docker.sock HOST`, \
         and set DOCKER_HOST=unix:///tmp/docker.sock"
    )]
    Ssh,
}

#[derive(Debug)]
pub(super) struct Endpoint {
    /// `unix://PATH` or `tcp://HOST:PORT`.
    pub host: String,
    /// The setting that chose it.
    origin: String,
    /// The folder with `ca.pem`, `cert.pem` and `key.pem`, where TLS is used.
    tls: Option<PathBuf>,
    /// `docker` would take any certificate from it. We do not.
    skips_verification: bool,
}

impl Endpoint {
    pub fn find(settings: &Settings, system_socket: &Path) -> Result<Self, FindError> {
        if let Some(host) = settings.variable("DOCKER_HOST") {
            return Self::of_host_variable(settings, host);
        }
        let current = settings.config.current_context.as_deref().filter(|name| !name.is_empty());
        let context = (settings.variable("DOCKER_CONTEXT").map(|name| (name, "DOCKER_CONTEXT")))
            .or(current.map(|name| (name, "`currentContext` in Docker's config.json")));
        let rootless = match context {
            Some((DEFAULT_CONTEXT, _)) => None,
            Some((name, setting)) => return Self::of_context(settings, name, setting),
            None => {
                settings.variable("XDG_RUNTIME_DIR").map(|dir| Path::new(dir).join("docker.sock"))
            }
        };
        let (socket, origin) = match rootless {
            Some(socket) if socket.exists() && UnixStream::connect(system_socket).is_err() => {
                (socket, "the rootless socket")
            }
            _ => (system_socket.to_owned(), "the default socket"),
        };
        Self::new(&format!("unix://{}", socket.display()), origin.to_owned(), None, false)
    }

    fn of_host_variable(settings: &Settings, host: &str) -> Result<Self, FindError> {
        let verifies = settings.variable("DOCKER_TLS_VERIFY").is_some();
        let skips = !verifies && settings.variable("DOCKER_TLS").is_some();
        let dir = settings.variable("DOCKER_CERT_PATH").map(PathBuf::from).or(settings.dir());
        let tls =
            (verifies || skips || host.starts_with("https://")).then(|| dir.unwrap_or_default());
        Self::new(host, "DOCKER_HOST".to_owned(), tls, skips)
    }

    fn of_context(
        settings: &Settings,
        name: &str,
        setting: &'static str,
    ) -> Result<Self, FindError> {
        let dir = settings.dir().ok_or(FindError::NoStore { setting, name: name.to_owned() })?;
        let store = dir.join("contexts");
        let id = Digest::of(name);
        let meta: Option<Value> = read_json(&store.join("meta").join(id.hex()).join("meta.json"))?;
        let Some(meta) = meta else {
            let known = context_names(&store).join(", ");
            return Err(FindError::NoContext { setting, name: name.to_owned(), store, known });
        };
        let (docker, origin) = (&meta["Endpoints"]["docker"], format!("context `{name}`"));
        let Some(host) = docker["Host"].as_str() else { return Err(FindError::NoEndpoint(origin)) };
        let skips = docker["SkipTLSVerify"] == true;
        let dir = store.join("tls").join(id.hex()).join("docker");
        Self::new(host, origin, (skips || dir.is_dir()).then_some(dir), skips)
    }

    fn new(
        host: &str,
        origin: String,
        tls: Option<PathBuf>,
        skips: bool,
    ) -> Result<Self, FindError> {
        let unfit =
            |source| FindError::Address { origin: origin.clone(), host: host.into(), source };
        let host = address(host).map_err(unfit)?;
        let tls = tls.filter(|_| host.starts_with("tcp:"));
        Ok(Self { skips_verification: skips && tls.is_some(), host, origin, tls })
    }

    pub fn is_socket(&self) -> bool {
        self.host.starts_with("unix:")
    }

    pub fn client(&self) -> Result<Docker, DockerError> {
        let (host, seconds, version) = (&self.host, FIRST_ANSWER_SECONDS, API_DEFAULT_VERSION);
        let Some(dir) = &self.tls else {
            return match self.is_socket() {
                true => Docker::connect_with_unix(host, seconds, version),
                false => Docker::connect_with_http(host, seconds, version),
            };
        };
        #[expect(deprecated, reason = "it is the one provider that is built")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // bollard demands this file, though the system's roots may be enough.
        let ca = Some(dir.join("ca.pem")).filter(|ca| ca.exists()).unwrap_or("/dev/null".into());
        let (key, cert) = (dir.join("key.pem"), dir.join("cert.pem"));
        Docker::connect_with_ssl(host, &key, &cert, &ca, seconds, version)
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}", self.host, self.origin)?;
        if let Some(dir) = &self.tls {
            write!(f, ", with the TLS files in {}", dir.display())?;
        }
        if self.skips_verification {
            write!(f, "; runner verifies its certificate even where docker does not")?;
        }
        write!(f, ")")
    }
}

/// Fills in what `docker` lets a user leave out.
fn address(host: &str) -> Result<String, AddressError> {
    use AddressError::{Malformed, Ssh};
    match host.split_once("://").unwrap_or(("tcp", host)) {
        ("unix", "") => Ok(format!("unix://{SYSTEM_SOCKET}")),
        ("unix", _) => Ok(host.to_owned()),
        (scheme @ ("tcp" | "http" | "https"), rest) => {
            let local = if rest.is_empty() || rest.starts_with(':') { "localhost" } else { "" };
            let url = Url::parse(&format!("tcp://{local}{rest}")).map_err(|_| Malformed)?;
            let usual = match scheme {
                "http" => 80,
                "https" => 443,
                _ => DEFAULT_PORT,
            };
            let host = url.host_str().ok_or(Malformed)?;
            Ok(format!("tcp://{host}:{}", url.port().unwrap_or(usual)))
        }
        ("ssh", _) => Err(Ssh),
        _ => Err(Malformed),
    }
}

fn context_names(store: &Path) -> Vec<String> {
    let folders = std::fs::read_dir(store.join("meta")).into_iter().flatten().flatten();
    let mut names = Vec::from_iter(folders.filter_map(|folder| {
        let meta: Value = read_json(&folder.path().join("meta.json")).ok()??;
        Some(meta["Name"].as_str()?.to_owned())
    }));
    names.push(DEFAULT_CONTEXT.to_owned());
    names.sort();
    names
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixListener;

    use serde_json::json;

    use super::*;

    #[test]
    fn an_address_is_completed_or_refused() {
        for (given, whole) in [
            ("unix://", "unix:///var/run/docker.sock"),
            ("engine.example", "tcp://engine.example:2375"),
            ("tcp://:2376", "tcp://localhost:2376"),
            ("tcp://[::1]:1/", "tcp://[::1]:1"),
            ("https://engine.example", "tcp://engine.example:443"),
        ] {
            assert_eq!(address(given).unwrap(), whole);
        }
        for given in ["/var/run/docker.sock", "npipe:////./pipe/a", "fd://", "tcp://a:b"] {
            assert!(address(given).unwrap_err().to_string().contains("unix:///PATH"), "{given}");
        }
    }

    #[test]
    fn the_rootless_socket_is_used_when_nothing_is_chosen_and_the_systems_does_not_answer() {
        let dir = tempfile::tempdir().unwrap();
        let (system, rootless) = (dir.path().join("system.sock"), dir.path().join("docker.sock"));
        let found = |context| {
            let runtime = dir.path().to_str().unwrap();
            let variables = [("XDG_RUNTIME_DIR", runtime), ("DOCKER_CONTEXT", context)];
            let endpoint = Endpoint::find(&Settings::of(&variables, json!({})), &system).unwrap();
            PathBuf::from(endpoint.host.strip_prefix("unix://").unwrap())
        };
        assert_eq!(found(""), system);
        let _rootless = UnixListener::bind(&rootless).unwrap();
        assert_eq!(found(""), rootless);
        assert_eq!(found("default"), system);
        let _system = UnixListener::bind(&system).unwrap();
        assert_eq!(found(""), system);
    }
}
