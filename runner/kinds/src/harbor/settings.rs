//! The tables of `task.toml`, as a trial needs them.

use std::path::Path;
use std::time::Duration;

use runner_model::allow::Reach;
use runner_model::check::normalise;
use runner_model::files::is_contained;
use runner_model::service::{Command, HealthCheck, Launch, MAIN};
use runner_model::units::{Seconds, Size};

use super::config::{self, Env, NetworkMode, Transport};
use super::task::{
    ARTIFACTS_DIR, Artifact, Collector, ContainerSettings, Options, Phase, Server, Unfit, Variable,
    Variables, refused, ungranted, wrong,
};

const MONTH: f64 = 30.0 * 24.0 * 3600.0;

/// Without its files, and what its Compose file says.
pub(super) fn container(
    environment: &config::Environment,
    grants: &Options,
) -> Result<ContainerSettings, Unfit> {
    let is_windows = environment.os.as_ref().is_some_and(|os| os.eq_ignore_ascii_case("windows"));
    let needs = [
        (is_windows, "it is a Windows task"),
        (environment.gpus.is_some_and(|count| count > 0), "it needs a GPU"),
        (environment.tpu.is_some(), "it needs a TPU"),
    ];
    if let Some((_, cause)) = needs.into_iter().find(|(is_so, _)| *is_so) {
        return refused(cause);
    }
    let mut paths = environment.workdir.iter().chain(&environment.skills_dir);
    if let Some(path) = paths.find(|path| !path.starts_with('/')) {
        return wrong(format!("`{path}` is not an absolute path"));
    }
    Ok(ContainerSettings {
        workdir: environment.workdir.clone(),
        files: Default::default(),
        env: variables(&environment.env, grants)?,
        cpus: environment.cpus.map(cpus).transpose()?,
        memory: memory(environment)?,
        health_check: environment.healthcheck.as_ref().map(health_check).transpose()?,
        launch: Launch::default(),
        network: reach(&[], environment),
    })
}

pub(super) fn cpus(count: f64) -> Result<f64, Unfit> {
    match (0.01..=4096.0).contains(&count) {
        true => Ok(count),
        false => wrong("`cpus` must be between 0.01 and 4096"),
    }
}

fn other_service(service: &Option<String>) -> Option<String> {
    service.clone().filter(|name| name != MAIN)
}

pub(super) fn collector(collect: &config::Collect) -> Result<Collector, Unfit> {
    Ok(Collector {
        command: collect.command.clone(),
        user: collect.user.as_ref().map(ToString::to_string),
        timeout: seconds(collect.timeout_sec, 60.0)?,
        service: other_service(&collect.service),
    })
}

/// With the folder that needs no declaring. Of those whose destinations overlap, the first is kept.
pub(super) fn artifacts<'a>(
    declared: impl Iterator<Item = &'a config::Artifact>,
) -> Result<Vec<Artifact>, Unfit> {
    let artifact = |declared: &config::Artifact| {
        let (source, destination, exclude, service) = match declared {
            config::Artifact::Path(source) => (source, &None, &Vec::new(), &None),
            config::Artifact::Full { source, destination, exclude, service } => {
                (source, destination, exclude, service)
            }
        };
        let named = destination.as_ref().filter(|it| !it.is_empty()).unwrap_or(source);
        if [source, named].iter().any(|path| path.split('/').any(|part| part == "..")) {
            return wrong(format!("the artifact `{source}` has `..` in a path"));
        }
        let (source, destination) = (normalise(source), normalise(named)[1..].to_owned());
        if !is_contained(&destination) {
            return wrong(format!("the artifact `{source}` names no file or folder"));
        }
        Ok(Artifact {
            source,
            service: other_service(service),
            exclude: exclude.clone(),
            destination,
        })
    };
    let mut all = declared.map(artifact).collect::<Result<Vec<_>, _>>()?;
    if !all.iter().any(|it| it.source == ARTIFACTS_DIR && it.service.is_none()) {
        all.insert(0, artifact(&config::Artifact::Path(ARTIFACTS_DIR.to_owned()))?);
    }
    let mut kept: Vec<Artifact> = Vec::new();
    for artifact in all {
        let own = Path::new(&artifact.destination);
        let overlaps = |it: &Artifact| {
            own.starts_with(&it.destination) || Path::new(&it.destination).starts_with(own)
        };
        kept.extend((!kept.iter().any(overlaps)).then_some(artifact.clone()));
    }
    Ok(kept)
}

fn seconds(given: Option<f64>, default: f64) -> Result<Duration, Unfit> {
    let seconds = given.unwrap_or(default);
    Duration::try_from_secs_f64(seconds.clamp(-1.0, MONTH))
        .map_err(|_| Unfit::Wrong(format!("{seconds} is not a number of seconds")))
}

/// `tables` are a step's, if any, and then the task's.
pub(super) fn phase(
    tables: &[&config::Phase],
    timeout: Option<f64>,
    environment: &config::Environment,
    grants: &Options,
) -> Result<Phase, Unfit> {
    let timeout = tables.iter().find_map(|table| table.timeout_sec).or(timeout);
    let timeout = timeout.map(|timeout| seconds(None, timeout)).transpose()?;
    if timeout.is_some_and(|timeout| timeout.is_zero()) {
        return wrong("`timeout_sec` must be above zero");
    }
    let env = tables.iter().rev().flat_map(|table| table.env.clone());
    Ok(Phase {
        user: tables.iter().find_map(|table| table.user.as_ref()).map(ToString::to_string),
        timeout: timeout.map(Seconds),
        env: variables(&env.collect(), grants)?,
        network: reach(tables, environment),
    })
}

fn reach(tables: &[&config::Phase], environment: &config::Environment) -> Reach {
    let is_closed = environment.allow_internet == Some(false);
    let legacy = if is_closed { NetworkMode::NoNetwork } else { NetworkMode::Public };
    let hosts = tables.iter().find_map(|table| table.allowed_hosts.as_ref());
    let hosts = hosts.unwrap_or(&environment.allowed_hosts);
    let mode = tables.iter().find_map(|table| table.network_mode);
    match mode.or(environment.network_mode).unwrap_or(legacy) {
        NetworkMode::Public => Reach::Public,
        NetworkMode::NoNetwork => Reach::Nothing,
        NetworkMode::Allowlist => Reach::Hosts(hosts.iter().map(|it| it.to_lowercase()).collect()),
    }
}

pub(super) fn variables(env: &Env, grants: &Options) -> Result<Variables, Unfit> {
    env.iter().map(|(name, value)| Ok((name.clone(), variable(value, grants)?))).collect()
}

fn variable(value: &str, grants: &Options) -> Result<Variable, Unfit> {
    let wish = value.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
    let Some(wish) = wish.filter(|wish| !wish.contains('}')) else {
        return Ok(Variable::Text(value.to_owned()));
    };
    match wish.split_once(":-").map_or((wish, None), |(name, default)| (name, Some(default))) {
        (name, _) if grants.env.iter().any(|granted| granted == name) => {
            Ok(Variable::Granted(name.to_owned()))
        }
        (_, Some(default)) => Ok(Variable::Text(default.to_owned())),
        (name, None) => ungranted(name),
    }
}

/// In a header, a variable may stand among other text.
fn parts(value: &str, grants: &Options) -> Result<Vec<Variable>, Unfit> {
    let pieces = value
        .split_inclusive('}')
        .flat_map(|piece| <[&str; 2]>::from(piece.split_at(piece.find("${").unwrap_or(0))));
    pieces.map(|piece| variable(piece, grants)).collect()
}

fn memory(environment: &config::Environment) -> Result<Option<Size>, Unfit> {
    let legacy = environment.memory.as_ref().map(|text| {
        let (number, unit) =
            text.trim().split_at(text.trim().trim_end_matches(char::is_alphabetic).len());
        let scales = [("G", 1024.0), ("M", 1.0), ("K", 1.0 / 1024.0)];
        let scale = scales.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(unit));
        match (number.parse::<f64>(), scale) {
            (Ok(number), Some((_, scale))) => Ok((number * scale) as u32),
            _ => Err(Unfit::Wrong(format!("`memory = \"{text}\"` is not a size such as 2G"))),
        }
    });
    match (environment.memory_mb, legacy.transpose()?) {
        (Some(new), Some(old)) if new != old => {
            Err(Unfit::Wrong("`memory` and `memory_mb` disagree".to_owned()))
        }
        (new, old) => match new.or(old) {
            Some(..16) => Err(Unfit::Wrong("a task needs at least 16 MB of memory".to_owned())),
            mebibytes => Ok(mebibytes.map(|mebibytes| Size(u64::from(mebibytes) << 20))),
        },
    }
}

pub(super) fn health_check(check: &config::HealthCheck) -> Result<HealthCheck, Unfit> {
    Ok(HealthCheck {
        command: Command::Script(check.command.clone()),
        interval: seconds(check.interval_sec, 5.0)?,
        timeout: seconds(check.timeout_sec, 30.0)?,
        start_period: seconds(check.start_period_sec, 0.0)?,
        start_interval: seconds(check.start_interval_sec, 5.0)?,
        retries: check.retries.unwrap_or(3),
    })
}

/// `services` are all the names of the task's.
pub(super) fn server(
    server: &config::Server,
    services: &[&str],
    grants: &Options,
) -> Result<(String, Server), Unfit> {
    let name = server.name.clone();
    let lacking = |what: &str| Unfit::Wrong(format!("the MCP server `{name}` needs {what}"));
    if server.transport == Transport::Stdio {
        let command = server.command.clone().ok_or_else(|| lacking("a `command`"))?;
        return Ok((name, Server::Stdio([vec![command], server.args.clone()].concat())));
    }
    let url = server.url.as_ref().and_then(|url| url::Url::parse(url).ok());
    let url = url.ok_or_else(|| lacking("a `url`"))?;
    let mut hosts = ["localhost", "127.0.0.1", "0.0.0.0"].iter().chain(services);
    let is_local = hosts.any(|it| url.host_str().is_some_and(|host| host.eq_ignore_ascii_case(it)));
    if url.scheme() != "http" || !is_local {
        return refused(format!("its MCP server `{name}` is in none of its own containers"));
    }
    let (port, is_sse) = (url.port().unwrap_or(80), server.transport == Transport::Sse);
    let headers =
        server.headers.iter().map(|(name, value)| Ok((name.clone(), parts(value, grants)?)));
    let headers = headers.collect::<Result<_, _>>()?;
    Ok((name, Server::Http { url: url.into(), port, is_sse, headers }))
}
