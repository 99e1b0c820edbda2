//! A task's `services`.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use runner_input::yaml::Source;
use runner_model::service::{
    HealthCheck, Launch, MAIN, MOST_SERVICES, Readiness, Service, Services, start_order,
};
use runner_model::task::ImageSource;
use runner_model::template::Template;
use runner_model::text::host_name;
use runner_model::{InputError, WORKSPACE};
use schemars::JsonSchema;
use serde::Deserialize;

use super::folders;

/// How long a service has to pass its `health`.
const START_TIME: Duration = Duration::from_secs(120);

/// A service is a container beside the agent's, such as a database. The agent reaches it by its
/// name, on any port.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a service such as {command: [python3, app.py]}")]
pub(super) struct RawService {
    /// A shipped recipe, a folder with a Dockerfile, or an image reference. Its entry point, user
    /// and health check apply. Default: `base`.
    image: Option<String>,
    /// What it runs. Where the task has a folder `services/NAME/`, it starts in `/workspace`, which
    /// holds those files. Default: the image's.
    command: Option<Vec<String>>,
    /// Variables for it, with their values written out. A task cannot ask for the host's.
    #[serde(default)]
    env: BTreeMap<String, String>,
    /// A script that has to pass within 2 minutes, or the attempt is an error. Default: the image's
    /// health check.
    health: Option<String>,
    /// The services that have to be healthy before this one starts.
    #[serde(default)]
    depends_on: Vec<String>,
}

/// `image` reads the one that is named at a key.
pub(super) fn resolve(
    source: &Source,
    (id, suite): (&str, &Path),
    raw: BTreeMap<String, RawService>,
    image: impl Fn(&str, &str) -> Result<ImageSource, InputError>,
) -> Result<Services, InputError> {
    let service = |(name, raw): (String, RawService)| {
        let key = format!("services.{name}");
        if host_name(&name).ok().as_ref() != Some(&name)
            || [MAIN, "localhost", "sandbox"].contains(&&*name)
        {
            let rule = "is its host name, in small letters, and not main, localhost or sandbox";
            return Err(source.error(&key, format!("a service's name {rule}")));
        }
        if raw.command.as_ref().map_or(raw.image.is_none(), Vec::is_empty) {
            return Err(
                source.error(&key, "a service needs a `command`, or an `image` that has one")
            );
        }
        let files = folders::files(&source.dir().join("services").join(&name), suite)?;
        let env = folders::env(source, &key, raw.env)?.into_iter();
        let health = |script| {
            let times = [Some(Duration::from_secs(1)), None, Some(START_TIME)];
            HealthCheck::of_docker(&["CMD-SHELL".to_owned(), script], times, None)
        };
        let launch = Launch {
            command: raw.command.map(|words| words.into_iter().map(Template::Literal).collect()),
            env: env.map(|(name, text)| (name, Template::Literal(text))).collect(),
            workdir: (!files.is_empty()).then(|| WORKSPACE.to_owned()),
            health_check: raw.health.map(health),
            depends_on: raw.depends_on.into_iter().map(|it| (it, Readiness::Up)).collect(),
            ..Launch::default()
        };
        let image = image(&format!("{key}.image"), raw.image.as_deref().unwrap_or("base"))?;
        Ok((name, Service { key: format!("tasks.{id}.{key}"), image, files: files.into(), launch }))
    };
    let services: Services = raw.into_iter().map(service).collect::<Result<_, _>>()?;
    if services.len() > MOST_SERVICES {
        return Err(
            source.error("services", format!("a task has at most {MOST_SERVICES} services"))
        );
    }
    let launches = services.iter().map(|(name, it)| (name.as_str(), &it.launch));
    start_order(&launches.collect()).map_err(|error| source.locate("services", error))?;
    Ok(services)
}
