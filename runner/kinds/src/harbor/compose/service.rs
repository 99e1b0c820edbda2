//! One service of a Compose file. What would reach the host, or cannot be kept, is refused by name.

use std::collections::BTreeMap;
use std::net::IpAddr;

use runner_model::check::normalise;
use runner_model::files::{Entry, FileTree, within};
use runner_model::service::{DEFAULT_NETWORK, HealthCheck, Launch, MAIN, Readiness, Restart};
use runner_model::task::ImageSource;
use runner_model::template::{Template, Templates};
use runner_model::text::host_name;
use runner_model::units::Size;
use runner_trial::sandbox::under;
use serde_yaml::Value;

use super::file::{self, Build, Content, Either, File, Listed, Mount, Service};
use super::variables::{HOST_LOGS, Variables, plain};
use super::{FILE, Project};
use crate::harbor::images::{self, DOCKERFILE};
use crate::harbor::settings;
use crate::harbor::task::{Unfit, refused, wrong};

/// They change nothing that a task can rely on, with no port published and every port open to its peers.
const IDLE_KEYS: [&str; 20] = [
    "annotations",
    "attach",
    "cap_drop",
    "cpu_shares",
    "dns",
    "expose",
    "init",
    "labels",
    "logging",
    "mem_reservation",
    "platform",
    "ports",
    "pull_policy",
    "shm_size",
    "stdin_open",
    "stop_grace_period",
    "stop_signal",
    "tmpfs",
    "tty",
    "ulimits",
];

#[derive(Clone, Copy)]
pub(super) struct Resolver<'a> {
    pub name: &'a str,
    pub project: &'a Project<'a>,
    pub file: &'a File,
    pub variables: &'a Variables<'a>,
}

/// None where it leads out of the project's folder.
fn inside(path: &str) -> Option<String> {
    let whole = normalise(&format!("/project/{path}")) + "/";
    let inside = whole.strip_prefix("/project/").filter(|_| !path.starts_with(['/', '~']))?;
    Some(inside.trim_end_matches('/').to_owned())
}

/// Each is a sandbox of its own, and on a cluster a pod of its own.
pub(super) fn check_unshared(file: &File) -> Result<(), Unfit> {
    let mut mounts = Vec::new();
    for (name, service) in &file.services {
        let named = service.volumes.iter().map(Either::volume).filter(|it| !it.source.is_empty());
        mounts.extend(named.map(|Mount { kind, source, read_only, .. }| {
            let place = match kind.as_str() {
                "volume" => format!("{source}/"),
                _ => normalise(&format!("/project/{source}")) + "/",
            };
            (name, place, source, read_only.is_none_or(|it| it != "true"))
        }));
    }
    let is_shared = |(name, place, _, is_written): &&(&String, String, String, bool)| {
        let mut others = mounts.iter().filter(|other| *is_written && other.0 != *name);
        others.any(|(_, other, ..)| other.starts_with(place) || place.starts_with(other))
    };
    let Some((.., source, _)) = mounts.iter().find(is_shared) else { return Ok(()) };
    refused(format!("several of its services share the volume `{source}`"))
}

impl Resolver<'_> {
    fn refuse<T>(self, what: impl AsRef<str>) -> Result<T, Unfit> {
        refused(format!("its service `{}` {}", self.name, what.as_ref()))
    }

    fn malformed<T>(self, key: &str, text: &str) -> Result<T, Unfit> {
        wrong(format!("{FILE}: the service `{}` cannot have `{text}` in its `{key}`", self.name))
    }

    fn plain(self, key: &str, text: &str) -> Result<String, Unfit> {
        plain(self.name, key, text).map(str::to_owned)
    }

    fn host(self, key: &str, text: &str) -> Result<String, Unfit> {
        host_name(&self.plain(key, text)?).or_else(|_| self.malformed(key, text))
    }

    /// Within the project's folder.
    fn path(self, key: &str, text: &str) -> Result<String, Unfit> {
        let path = inside(&self.plain(key, text)?);
        path.map_or_else(|| self.refuse(format!("has the host's path {text} in its `{key}`")), Ok)
    }

    pub fn launch(self, raw: &Service) -> Result<Launch, Unfit> {
        self.host("name", self.name)?;
        raw.image.iter().try_for_each(|image| self.plain("image", image).map(drop))?;
        self.check_others(raw)?;
        let optional =
            |key, text: &Option<String>| text.as_ref().map(|it| self.plain(key, it)).transpose();
        let limit = |own: &Option<String>, key| {
            let given = own.as_deref().or(raw.deploy["resources"]["limits"][key].as_str());
            given.filter(|text| !["", "0"].contains(text)).map(str::to_owned)
        };
        let cpus = limit(&raw.cpus, "cpus").map(|text| match text.parse() {
            Ok(count) => settings::cpus(count),
            Err(_) => self.malformed("cpus", &text),
        });
        let mut launch = Launch {
            entrypoint: raw
                .entrypoint
                .as_ref()
                .map(|it| self.words("entrypoint", it))
                .transpose()?,
            command: raw.command.as_ref().map(|it| self.words("command", it)).transpose()?,
            env: self.environment(raw)?,
            user: optional("user", &raw.user)?,
            workdir: optional("working_dir", &raw.working_dir)?,
            files: self.files(raw)?,
            health_check: raw.healthcheck.as_ref().map(|it| self.health(it)).transpose()?.flatten(),
            depends_on: depends_on(raw, self.file),
            restart: match raw.restart.as_deref().unwrap_or("no") {
                "always" | "unless-stopped" => Restart::Always,
                policy if policy.starts_with("on-failure") => Restart::OnFailure,
                _ => Restart::Never,
            },
            cpus: cpus.transpose()?,
            memory: limit(&raw.mem_limit, "memory").map(|it| self.size(&it)).transpose()?,
            ..Launch::default()
        };
        self.connect(raw, &mut launch)?;
        Ok(launch)
    }

    fn check_others(self, raw: &Service) -> Result<(), Unfit> {
        let is_off = |value: &Value| {
            value.as_str() == Some("false") || value.as_sequence().is_some_and(Vec::is_empty)
        };
        let wanted = raw.others.iter().filter(|(_, value)| !is_off(value));
        let mut wanted =
            wanted.filter(|(key, _)| !key.starts_with("x-") && !IDLE_KEYS.contains(&key.as_str()));
        let has_gpu = !raw.deploy["resources"]["reservations"]["devices"].is_null();
        match wanted.next().map(|(key, _)| key.as_str()) {
            _ if has_gpu || raw.others.contains_key("gpus") => refused("it needs a GPU"),
            Some("privileged") => self.refuse("is `privileged`"),
            Some(key) => self.refuse(format!("has `{key}`, which a sandbox is not given")),
            None if raw.deploy["replicas"].as_str().is_some_and(|it| it != "1") => {
                self.refuse("has `replicas`")
            }
            None => Ok(()),
        }
    }

    /// Docker counts `512m` and `512mb` alike.
    fn size(self, text: &str) -> Result<Size, Unfit> {
        let size = runner_model::units::parse_size(text.trim_end_matches(['b', 'B']));
        size.filter(|size| size.0 >= 16 << 20).map_or_else(|| self.malformed("memory", text), Ok)
    }

    fn words(self, key: &str, given: &Either<Vec<String>>) -> Result<Vec<Template>, Unfit> {
        let words = match given {
            Either::Short(line) => {
                shlex::split(line).map_or_else(|| self.malformed(key, line), Ok)?
            }
            Either::Long(words) => words.clone(),
        };
        Ok(words.iter().map(|word| self.variables.template(word)).collect())
    }

    fn assigned(
        self,
        given: &Option<Listed<Option<String>>>,
    ) -> Result<BTreeMap<String, String>, Unfit> {
        let value = |(name, value): (&str, Option<&str>)| {
            Ok((
                name.to_owned(),
                value.map_or_else(|| self.variables.get(name), |it| Ok(it.into()))?,
            ))
        };
        given.iter().flat_map(Listed::assignments).map(value).collect()
    }

    fn environment(self, raw: &Service) -> Result<Templates, Unfit> {
        let files = match &raw.env_file {
            None => Vec::new(),
            Some(Either::Short(path)) => vec![(path, true)],
            Some(Either::Long(all)) => Vec::from_iter(all.iter().map(|file| match file {
                Either::Short(path) => (path, true),
                Either::Long(it) => (&it.path, it.required.as_ref().is_none_or(|it| it != "false")),
            })),
        };
        let mut env = BTreeMap::new();
        for (path, is_required) in files {
            match images::text(self.project.files, &self.path("env_file", path)?) {
                None if is_required => return self.refuse(format!("lacks its `env_file` {path}")),
                text => env.extend(self.variables.read(&text.unwrap_or_default())?),
            }
        }
        env.extend(self.assigned(&raw.environment)?);
        Ok(env.into_iter().map(|(name, value)| (name, self.variables.template(&value))).collect())
    }

    /// None where it leaves the test to its image.
    fn health(self, raw: &file::HealthCheck) -> Result<Option<HealthCheck>, Unfit> {
        let test = match &raw.test {
            _ if raw.disable.as_deref() == Some("true") => Vec::new(),
            None => return Ok(None),
            Some(Either::Short(script)) => vec!["CMD-SHELL".to_owned(), script.clone()],
            Some(Either::Long(words)) => words.clone(),
        };
        test.iter().try_for_each(|word| self.plain("healthcheck", word).map(drop))?;
        let time = |text: &Option<String>| {
            let parse = |it: &String| {
                humantime::parse_duration(it).or_else(|_| self.malformed("healthcheck", it))
            };
            text.as_ref().map(parse).transpose()
        };
        let times = [time(&raw.interval)?, time(&raw.timeout)?, time(&raw.start_period)?];
        let retries = raw.retries.as_ref().and_then(|count| count.parse().ok());
        Ok(Some(HealthCheck::of_docker(&test, times, retries)))
    }

    /// What it mounts of the task's own is copied in. A volume that it has to itself is a folder like any other.
    fn files(self, raw: &Service) -> Result<FileTree, Unfit> {
        let (mut files, project) = (FileTree::new(), self.project.files);
        for Mount { kind, source, target, .. } in raw.volumes.iter().map(Either::volume) {
            let place = normalise(&self.plain("volumes", &target)?);
            match kind.as_str() {
                "bind" if source.starts_with(HOST_LOGS) && self.name == MAIN => {}
                "bind" if source.starts_with(HOST_LOGS) => {
                    return self.refuse("shares the agent's `/logs`");
                }
                "bind" => {
                    let source = self.path("volumes", &source)?;
                    files.extend(under(&place, &within(project, &source)));
                    files.insert(place, project.get(&source).cloned().unwrap_or(Entry::Dir));
                }
                _ => drop(files.insert(place, Entry::Dir)),
            }
        }
        let lists = [
            ("secrets", &raw.secrets, &self.file.secrets, "/run/secrets"),
            ("configs", &raw.configs, &self.file.configs, ""),
        ];
        for (key, named, all, dir) in lists {
            for named in named {
                let (source, target) = match named {
                    Either::Short(name) => (name, name),
                    Either::Long(it) => {
                        (&it.source, if it.target.is_empty() { &it.source } else { &it.target })
                    }
                };
                let entry = match all.get(source) {
                    Some(Content { content: Some(text), .. }) => {
                        Some(Entry::text(self.plain(key, text)?))
                    }
                    Some(Content { file: Some(path), .. }) => {
                        project.get(&self.path(key, path)?).cloned()
                    }
                    _ => None,
                };
                let Some(entry) = entry else {
                    return self.refuse(format!(
                        "has `{source}` in its `{key}`, which is no file of the task's"
                    ));
                };
                let dir = if target.starts_with('/') { "" } else { dir };
                files.insert(normalise(&format!("{dir}/{target}")), entry);
            }
        }
        Ok(files)
    }

    /// Sets its networks and its names.
    fn connect(self, raw: &Service, launch: &mut Launch) -> Result<(), Unfit> {
        let mut aliases = Vec::from_iter(raw.hostname.iter().chain(&raw.container_name));
        match &raw.networks {
            None => {}
            Some(Listed::List(names)) => launch.networks.extend(names.iter().cloned()),
            Some(Listed::Map(all))
                if all.values().flatten().any(|it| it.ipv4_address.is_some()) =>
            {
                return self.refuse("has a fixed `ipv4_address`");
            }
            Some(Listed::Map(all)) => {
                launch.networks.extend(all.keys().cloned());
                aliases.extend(all.values().flatten().flat_map(|network| &network.aliases));
            }
        }
        match raw.network_mode.as_deref().unwrap_or_default() {
            "" | "bridge" | DEFAULT_NETWORK => {}
            "none" => launch.networks = [format!("only {}", self.name)].into(),
            "host" => return self.refuse("asks for the host's network"),
            mode => {
                return self
                    .refuse(format!("has `network_mode: {}`", self.plain("network_mode", mode)?));
            }
        }
        let is_internal = |name: &str| {
            self.file.networks.get(name).is_some_and(|it| it["internal"].as_str() == Some("true"))
        };
        launch.is_offline = raw.network_mode.as_deref() == Some("none")
            || (launch.networks.iter().all(|name| is_internal(name))
                && (!launch.networks.is_empty() || is_internal(DEFAULT_NETWORK)));
        launch.aliases =
            aliases.into_iter().map(|it| self.host("aliases", it)).collect::<Result<_, _>>()?;
        let hosts: Vec<(&str, &str)> = match &raw.extra_hosts {
            None => Vec::new(),
            Some(Listed::List(all)) => {
                all.iter().filter_map(|it| it.split_once([':', '='])).collect()
            }
            Some(Listed::Map(all)) => all.iter().map(|(name, it)| (&**name, &**it)).collect(),
        };
        for (name, address) in hosts {
            match address.trim_matches(['[', ']']).parse::<IpAddr>() {
                Ok(address) => {
                    launch.hosts.push((address.to_string(), self.host("extra_hosts", name)?))
                }
                Err(_) if address == "host-gateway" => {
                    return self.refuse("asks for the host's network");
                }
                Err(_) => return self.malformed("extra_hosts", address),
            }
        }
        Ok(())
    }

    pub fn built(self, raw: &Service) -> Result<Option<ImageSource>, Unfit> {
        let build = match &raw.build {
            None => return Ok(None),
            Some(Either::Short(dir)) => &Build { context: Some(dir.clone()), ..Build::default() },
            Some(Either::Long(build)) => build,
        };
        let dir = self.path("build", build.context.as_deref().unwrap_or("."))?;
        let path = format!("./{dir}/{}", build.dockerfile.as_deref().unwrap_or(DOCKERFILE));
        let found = images::text(self.project.files, &self.path("build", &path)?);
        let Some(dockerfile) = build.dockerfile_inline.clone().or(found) else {
            return wrong(format!(
                "{FILE}: the service `{}` has no {}",
                self.name,
                &normalise(&path)[1..]
            ));
        };
        let arguments = self.assigned(&build.args)?;
        arguments
            .values()
            .chain([&dockerfile])
            .try_for_each(|it| self.plain("build", it).map(drop))?;
        let mut context = within(self.project.files, &dir);
        let dockerfile = images::with_options(&dockerfile, &arguments, build.target.as_deref());
        context.insert(DOCKERFILE.to_owned(), Entry::text(dockerfile));
        Ok(Some(images::built_from(context)))
    }
}

fn depends_on(raw: &Service, file: &File) -> BTreeMap<String, Readiness> {
    let linked = raw.links().map(|(name, _)| (name.to_owned(), Readiness::Started));
    let named = match &raw.depends_on {
        None => Vec::new(),
        Some(Listed::List(names)) => names.iter().map(|name| (name, None)).collect(),
        Some(Listed::Map(all)) => {
            let needed = all.iter().filter(|(name, it)| {
                it.required.as_deref() != Some("false") || file.services.contains_key(*name)
            });
            needed.map(|(name, it)| (name, it.condition.as_deref())).collect()
        }
    };
    let readiness = |condition| match condition {
        Some("service_completed_successfully") => Readiness::Completed,
        Some("service_healthy") => Readiness::Up,
        _ => Readiness::Started,
    };
    linked.chain(named.into_iter().map(|(name, it)| (name.clone(), readiness(it)))).collect()
}
