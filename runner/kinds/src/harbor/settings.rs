//! From `task.toml` to what a trial needs. No I/O.

use std::time::Duration;

use runner_model::allow::Reach;
use runner_model::units::{Seconds, Size};

use super::config::{self, Config, Env, NetworkMode, Transport};
use super::task::{Collector, Harbor, HealthCheck, Options, Phase, Server, Variable, Variables};

const MONTH: f64 = 30.0 * 24.0 * 3600.0;

pub(super) enum Unfit {
    /// Harbor could run it, and we cannot.
    Refused(String),
    Wrong(String),
}

fn refused<T>(cause: impl Into<String>) -> Result<T, Unfit> {
    Err(Unfit::Refused(cause.into()))
}

/// All but the task's files.
pub(super) fn resolve(config: &Config, grants: &Options) -> Result<Harbor, Unfit> {
    let (environment, verifier) = (&config.environment, &config.verifier);
    let is_windows = environment.os.as_ref().is_some_and(|os| os.eq_ignore_ascii_case("windows"));
    let is_separate = verifier.environment_mode.as_deref() == Some("separate");
    let needs = [
        (!config.steps.is_empty(), "it is a multi-step task"),
        (is_windows, "it is a Windows task"),
        (environment.gpus.is_some_and(|count| count > 0), "it needs a GPU"),
        (environment.tpu.is_some(), "it needs a TPU"),
        (verifier.environment.is_some() || is_separate, "its verifier needs a second container"),
    ];
    if let Some((_, cause)) = needs.into_iter().find(|(is_so, _)| *is_so) {
        return refused(cause);
    }
    if environment.cpus.is_some_and(|cpus| !(0.01..=4096.0).contains(&cpus)) {
        return Err(Unfit::Wrong("`cpus` must be between 0.01 and 4096".to_owned()));
    }
    let mut paths = environment.workdir.iter().chain(&environment.skills_dir);
    if let Some(path) = paths.find(|path| !path.starts_with('/')) {
        return Err(Unfit::Wrong(format!("`{path}` is not an absolute path")));
    }
    let collector = |collect: &config::Collect| {
        let user = collect.user.as_ref().map(ToString::to_string);
        let timeout = seconds(collect.timeout_sec, 60.0)?;
        Ok(Collector { command: collect.command.clone(), user, timeout })
    };
    let servers = environment.mcp_servers.iter().map(|given| server(given, grants));
    Ok(Harbor {
        workdir: environment.workdir.clone(),
        env: variables(&environment.env, grants)?,
        cpus: environment.cpus,
        memory: memory(environment)?,
        health_check: environment.healthcheck.as_ref().map(health_check).transpose()?,
        skills_dir: environment.skills_dir.clone(),
        servers: servers.collect::<Result<_, _>>()?,
        agent: phase(&config.agent, None, environment, grants)?,
        verifier: phase(verifier, Some(600.0), environment, grants)?,
        collectors: verifier.collect.iter().map(collector).collect::<Result<_, _>>()?,
        solution_env: variables(&config.solution.env, grants)?,
        files: Default::default(),
        tests: Default::default(),
        solution: Default::default(),
    })
}

fn seconds(given: Option<f64>, default: f64) -> Result<Duration, Unfit> {
    let seconds = given.unwrap_or(default);
    Duration::try_from_secs_f64(seconds.clamp(-1.0, MONTH))
        .map_err(|_| Unfit::Wrong(format!("{seconds} is not a number of seconds")))
}

fn phase(
    phase: &config::Phase,
    timeout: Option<f64>,
    environment: &config::Environment,
    grants: &Options,
) -> Result<Phase, Unfit> {
    let is_closed = environment.allow_internet == Some(false);
    let legacy = if is_closed { NetworkMode::NoNetwork } else { NetworkMode::Public };
    let hosts = phase.allowed_hosts.as_ref().unwrap_or(&environment.allowed_hosts);
    let timeout =
        phase.timeout_sec.or(timeout).map(|timeout| seconds(None, timeout)).transpose()?;
    if timeout.is_some_and(|timeout| timeout.is_zero()) {
        return Err(Unfit::Wrong("`timeout_sec` must be above zero".to_owned()));
    }
    Ok(Phase {
        user: phase.user.as_ref().map(ToString::to_string),
        timeout: timeout.map(Seconds),
        env: variables(&phase.env, grants)?,
        network: match phase.network_mode.or(environment.network_mode).unwrap_or(legacy) {
            NetworkMode::Public => Reach::Public,
            NetworkMode::NoNetwork => Reach::Nothing,
            NetworkMode::Allowlist => {
                Reach::Hosts(hosts.iter().map(|host| host.to_lowercase()).collect())
            }
        },
    })
}

fn variables(env: &Env, grants: &Options) -> Result<Variables, Unfit> {
    env.iter().map(|(name, value)| Ok((name.clone(), variable(value, grants)?))).collect()
}

/// A downloaded task could otherwise ask for any secret of the host's.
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
        (name, None) => refused(format!(
            "it asks for the host's variable {name}, which the suite's `env` does not grant"
        )),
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

fn health_check(check: &config::HealthCheck) -> Result<HealthCheck, Unfit> {
    Ok(HealthCheck {
        command: check.command.clone(),
        interval: seconds(check.interval_sec, 5.0)?,
        timeout: seconds(check.timeout_sec, 30.0)?,
        start_period: seconds(check.start_period_sec, 0.0)?,
        start_interval: seconds(check.start_interval_sec, 5.0)?,
        retries: check.retries.unwrap_or(3),
    })
}

fn server(server: &config::Server, grants: &Options) -> Result<(String, Server), Unfit> {
    let name = server.name.clone();
    let lacking = |what: &str| Unfit::Wrong(format!("the MCP server `{name}` needs {what}"));
    if server.transport == Transport::Stdio {
        let command = server.command.clone().ok_or_else(|| lacking("a `command`"))?;
        return Ok((name, Server::Stdio([vec![command], server.args.clone()].concat())));
    }
    let url = server.url.as_ref().and_then(|url| url::Url::parse(url).ok());
    let url = url.ok_or_else(|| lacking("a `url`"))?;
    let is_local = matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "0.0.0.0"));
    if url.scheme() != "http" || !is_local {
        return refused(format!("its MCP server `{name}` is not in its own container"));
    }
    let (port, is_sse) = (url.port().unwrap_or(80), server.transport == Transport::Sse);
    let headers =
        server.headers.iter().map(|(name, value)| Ok((name.clone(), parts(value, grants)?)));
    let headers = headers.collect::<Result<_, _>>()?;
    Ok((name, Server::Http { url: url.into(), port, is_sse, headers }))
}
