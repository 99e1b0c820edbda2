//! Images that are pulled, or built from a Dockerfile.

use std::time::Duration;

use bollard::{BollardRequest, body_full};
use runner_model::Digest;
use runner_model::files::{Entry, FileTree};
use runner_model::lock::{Image, ImageDefaults};
use runner_model::service::HealthCheck;
use serde_json::{Value, json};

use super::{Engine, LABEL, PREFIX, Proxies, buildkit, found};
use crate::archive::BaseLayers;
use crate::error::Context;
use crate::{Error, archive};

/// The host's trusted roots, for a recipe that downloads from behind a TLS-inspecting proxy.
const HOST_CA: &str = "host-ca.crt";
/// A Dockerfile with this line is given the host's package indexes, in [`INDEXES`].
const WITH_INDEXES: &str = "# runner: with the host's package indexes";
/// An index's URL may hold a login, and the engine keeps no arguments out of an image but proxies.
const INDEXES: [(&str, &str); 2] =
    [("FTP_PROXY", "PIP_INDEX_URL"), ("ftp_proxy", "PIP_EXTRA_INDEX_URL")];

impl Engine {
    pub async fn find(&self, tag: &str) -> Result<Option<Image>, Error> {
        Ok(self.inspect(tag).await?.map(|(image, _)| image))
    }

    pub(super) async fn inspect(&self, tag: &str) -> Result<Option<(Image, BaseLayers)>, Error> {
        let image = found(self.docker.inspect_image(tag).await);
        let Some(image) = image.context(format!("look up image {tag}"))? else { return Ok(None) };
        let config = image.config.unwrap_or_default();
        let env = config.env.unwrap_or_default();
        let defaults = ImageDefaults {
            workdir: config.working_dir.unwrap_or_default(),
            user: config.user.unwrap_or_default(),
            home: env.iter().find_map(|variable| Some(variable.strip_prefix("HOME=")?.to_owned())),
            entrypoint: config.entrypoint.unwrap_or_default(),
            command: config.cmd.unwrap_or_default(),
            health_check: config.healthcheck.and_then(|check| {
                let time = |nanos: Option<i64>| Some(Duration::from_nanos(nanos?.try_into().ok()?));
                let times = [check.interval, check.timeout, check.start_period].map(time);
                let retries = check.retries.and_then(|count| count.try_into().ok());
                Some(Box::new(HealthCheck::of_docker(&check.test?, times, retries)))
            }),
        };
        let layers = BaseLayers {
            architecture: image.architecture.unwrap_or_default(),
            env,
            diff_ids: image.root_fs.and_then(|root| root.layers).unwrap_or_default(),
        };
        // The containerd store lists a digest for images that no registry has, ours among them.
        let repo_digest =
            image.repo_digests.into_iter().flatten().find(|digest| !digest.starts_with(PREFIX));
        let (tag, id, content) = (tag.to_owned(), image.id.unwrap_or_default(), layers.digest());
        let packages = Vec::new();
        Ok(Some((
            Image { tag, id, content, config: None, repo_digest, defaults, packages },
            layers,
        )))
    }

    /// The `PATH` that `image` sets, if any.
    pub async fn search_path(&self, image: &Image) -> Result<Option<String>, Error> {
        let env = self.inspect(&image.id).await?.into_iter().flat_map(|(_, layers)| layers.env);
        Ok(env.filter_map(|variable| Some(variable.strip_prefix("PATH=")?.to_owned())).next_back())
    }

    /// What [`Engine::build`] would reuse.
    pub async fn find_built(
        &self,
        name: &str,
        context: &FileTree,
        arguments: &[(String, Image)],
    ) -> Result<Option<Image>, Error> {
        self.find(&build_tag(name, context, arguments)).await
    }

    pub(super) async fn expect(&self, tag: &str) -> Result<Image, Error> {
        self.find(tag)
            .await?
            .ok_or("the engine does not have it")
            .context(format!("make image {tag}"))
    }

    /// Uses the engine's copy where it has one.
    pub async fn pull(&self, reference: &str) -> Result<Image, Error> {
        if let Some(image) = self.find(reference).await? {
            return Ok(image);
        }
        tracing::info!("pulling {reference}");
        // With no tag the engine would pull every tag.
        let has_version =
            reference.rsplit('/').next().is_some_and(|name| name.contains([':', '@']));
        let query = [("fromImage", reference), ("tag", if has_version { "" } else { "latest" })];
        let request = super::registry::authorized(reference);
        self.follow(&format!("pull image {reference}"), "/images/create", &query, request).await?;
        self.expect(reference).await
    }

    /// Builds `context` as `runner-NAME:HASH`, unless the engine has that image.
    /// `arguments` name images that it starts from, whose contents count towards the hash.
    pub async fn build(
        &self,
        name: &str,
        context: &FileTree,
        arguments: &[(String, Image)],
    ) -> Result<Image, Error> {
        let tag = build_tag(name, context, arguments);
        if let Some(image) = self.find(&tag).await? {
            return Ok(image);
        }
        tracing::info!("building {tag}");
        let action = format!("build image {tag}");
        let (context, proxies) = self.for_this_host(context.clone());
        let body = archive::tar_of(&context, "", 0).context(&action)?;
        let images = arguments.iter().map(|(name, image)| (name, &image.tag));
        let arguments: Value =
            images.chain(&proxies.values).map(|(name, value)| (name, value.as_str())).collect();
        let query = [
            ("t", tag.as_str()),
            ("forcerm", "true"),
            // A build reaches whatever package mirror the host does. Sandboxes have no network.
            ("networkmode", "host"),
            ("buildargs", &arguments.to_string()),
            ("labels", &json!({LABEL: "image"}).to_string()),
        ];
        self.follow(&action, "/build", &query, BollardRequest::new(body_full(body.into()))).await?;
        self.expect(&tag).await
    }

    /// Adds the host's roots if they are asked for, and takes out of the Dockerfile what needs BuildKit or would only store a proxy.
    fn for_this_host(&self, mut context: FileTree) -> (FileTree, Proxies) {
        let dockerfile = context.get("Dockerfile").and_then(Entry::content);
        let dockerfile = String::from_utf8_lossy(dockerfile.map_or(&[], |it| it)).into_owned();
        if dockerfile.contains(HOST_CA) {
            context.entry(HOST_CA.to_owned()).or_insert(Entry::text(host_roots()));
        }
        let (mut proxies, text) =
            self.proxies.for_dockerfile(&buildkit::lower(&dockerfile, &self.architecture));
        if dockerfile.lines().any(|line| line == WITH_INDEXES) {
            for (carrier, variable) in INDEXES {
                proxies.values.insert(carrier.into(), std::env::var(variable).unwrap_or_default());
            }
        }
        if text != dockerfile {
            context.insert("Dockerfile".to_owned(), Entry::text(text));
        }
        for warning in &proxies.warnings {
            tracing::warn!("warning: {warning}");
        }
        (context, proxies)
    }
}

fn build_tag(name: &str, context: &FileTree, arguments: &[(String, Image)]) -> String {
    let bases: Vec<_> = arguments.iter().map(|(name, image)| (name, &image.content)).collect();
    format!("{PREFIX}{name}:{}", Digest::of_json(&(context, bases)).short())
}

fn host_roots() -> String {
    let usual = [
        "/etc/ssl/certs/ca-certificates.crt",
        "/etc/pki/tls/certs/ca-bundle.crt",
        "/etc/ssl/cert.pem",
    ];
    let mut paths = std::env::var("SSL_CERT_FILE").into_iter().chain(usual.map(str::to_owned));
    paths.find_map(|path| std::fs::read_to_string(path).ok()).unwrap_or_default()
}
