//! A Compose file as it is written, once its scalars are all text.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_yaml::Value;

pub(super) struct File {
    /// Without those that only a profile starts.
    pub services: BTreeMap<String, Service>,
    pub secrets: BTreeMap<String, Content>,
    pub configs: BTreeMap<String, Content>,
    pub networks: BTreeMap<String, Value>,
    pub has_include: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Service {
    pub build: Option<Either<Build>>,
    pub image: Option<String>,
    pub entrypoint: Option<Either<Vec<String>>>,
    pub command: Option<Either<Vec<String>>>,
    pub environment: Option<Listed<Option<String>>>,
    pub env_file: Option<Either<Vec<Either<EnvFile>>>>,
    pub user: Option<String>,
    pub working_dir: Option<String>,
    pub healthcheck: Option<HealthCheck>,
    pub depends_on: Option<Listed<Dependency>>,
    pub links: Vec<String>,
    pub restart: Option<String>,
    pub hostname: Option<String>,
    pub container_name: Option<String>,
    pub networks: Option<Listed<Option<Network>>>,
    pub network_mode: Option<String>,
    pub extra_hosts: Option<Listed<String>>,
    pub volumes: Vec<Either<Mount>>,
    pub secrets: Vec<Either<Mount>>,
    pub configs: Vec<Either<Mount>>,
    pub cpus: Option<String>,
    pub mem_limit: Option<String>,
    pub deploy: Value,
    profiles: Vec<String>,
    #[serde(flatten)]
    pub others: BTreeMap<String, Value>,
}

/// Most keys have a short form.
#[derive(Deserialize)]
#[serde(untagged, expecting = "text, or the long form of that key")]
pub(super) enum Either<T> {
    Short(String),
    Long(T),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a list or a map")]
pub(super) enum Listed<T> {
    List(Vec<String>),
    Map(BTreeMap<String, T>),
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Build {
    pub context: Option<String>,
    pub dockerfile: Option<String>,
    pub dockerfile_inline: Option<String>,
    pub args: Option<Listed<Option<String>>>,
    pub target: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct EnvFile {
    pub path: String,
    pub required: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct HealthCheck {
    pub test: Option<Either<Vec<String>>>,
    pub interval: Option<String>,
    pub timeout: Option<String>,
    pub start_period: Option<String>,
    pub retries: Option<String>,
    pub disable: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Dependency {
    pub condition: Option<String>,
    pub required: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Network {
    #[serde(default)]
    pub aliases: Vec<String>,
    pub ipv4_address: Option<IgnoredAny>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Mount {
    #[serde(rename = "type")]
    pub kind: String,
    pub source: String,
    pub target: String,
    pub read_only: Option<String>,
}

/// Of a secret or a config.
#[derive(Deserialize)]
pub(super) struct Content {
    pub file: Option<String>,
    pub content: Option<String>,
}

impl File {
    pub fn read(value: Value) -> Result<Self, String> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Keys {
            services: Option<BTreeMap<String, Value>>,
            secrets: BTreeMap<String, Content>,
            configs: BTreeMap<String, Content>,
            networks: Option<BTreeMap<String, Value>>,
            include: Option<IgnoredAny>,
        }
        let keys: Option<Keys> = serde_yaml::from_value(value).map_err(|it| it.to_string())?;
        let Keys { services, secrets, configs, networks, include } = keys.unwrap_or_default();
        let service = |(name, mut value): (String, Value)| {
            value.as_mapping_mut().into_iter().for_each(|keys| keys.retain(|_, it| !it.is_null()));
            let read: Result<Option<Service>, _> = serde_yaml::from_value(value);
            let service = read.map_err(|cause| format!("in the service `{name}`: {cause}"))?;
            Ok((name, service.unwrap_or_default()))
        };
        let mut services: BTreeMap<_, _> =
            services.into_iter().flatten().map(service).collect::<Result<_, String>>()?;
        services.retain(|_, service| service.profiles.is_empty());
        let networks = networks.unwrap_or_default();
        Ok(Self { services, secrets, configs, networks, has_include: include.is_some() })
    }
}

impl Service {
    /// Each service that it names, with the name that it gives it.
    pub fn links(&self) -> impl Iterator<Item = (&str, &str)> {
        self.links.iter().map(|link| link.split_once(':').unwrap_or((link, link)))
    }
}

impl Listed<Option<String>> {
    /// One with no value takes that of the variable of its name.
    pub fn assignments(&self) -> Vec<(&str, Option<&str>)> {
        match self {
            Self::List(all) => {
                let split = all.iter().map(|it| (it.as_str(), it.split_once('=')));
                split
                    .map(|(it, both)| both.map_or((it, None), |(name, it)| (name, Some(it))))
                    .collect()
            }
            Self::Map(all) => all.iter().map(|(name, it)| (name.as_str(), it.as_deref())).collect(),
        }
    }
}

impl Either<Mount> {
    /// Of an entry of `volumes`.
    pub fn volume(&self) -> Mount {
        let text = match self {
            Self::Long(mount) => return mount.clone(),
            Self::Short(text) => text,
        };
        let (source, target, mode) = match Vec::from_iter(text.split(':'))[..] {
            [source, target, ref modes @ ..] => (source, target, modes.join(",")),
            _ => ("", text.as_str(), String::new()),
        };
        let is_path = source.starts_with(['.', '/', '~', '\0']);
        Mount {
            kind: if is_path { "bind" } else { "volume" }.to_owned(),
            source: source.to_owned(),
            target: target.to_owned(),
            read_only: mode.split(',').any(|it| it == "ro").then(|| "true".to_owned()),
        }
    }
}
