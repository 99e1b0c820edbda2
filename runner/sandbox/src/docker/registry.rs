//! Pushes images, with the credentials that `docker login` stored.

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE;
use bollard::query_parameters::{RemoveImageOptions, TagImageOptions};
use bollard::{BollardRequest, body_full};
use docker_credential::{CredentialRetrievalError, DockerCredential};
use runner_model::lock::Image;
use serde_json::json;

use super::Engine;
use crate::Error;
use crate::error::Context;

/// The name under which Docker stores the login for its default registry.
const DEFAULT_REGISTRY: &str = "https://index.docker.io/v1/";

fn registry_of(reference: &str) -> &str {
    let host = reference.split_once('/').map(|(host, _)| host);
    host.filter(|host| (host.contains(['.', ':']) || *host == "localhost") && *host != "docker.io")
        .unwrap_or(DEFAULT_REGISTRY)
}

/// With no body, and with the user's login for the registry of `reference`, if there is one.
pub(super) fn authorized(reference: &str) -> BollardRequest {
    let registry = registry_of(reference);
    let login = match docker_credential::get_credential(registry) {
        Ok(DockerCredential::UsernamePassword(username, password)) => {
            json!({"username": username, "password": password, "serveraddress": registry})
        }
        Ok(DockerCredential::IdentityToken(token)) => {
            json!({"identitytoken": token, "serveraddress": registry})
        }
        Err(CredentialRetrievalError::HelperCommunicationError) => {
            tracing::warn!(
                "warning: Docker's credential helper did not run, so {registry} is tried with no login"
            );
            json!({})
        }
        Err(_) => json!({}),
    };
    let mut request = BollardRequest::new(body_full(Default::default()));
    if let Ok(value) = URL_SAFE.encode(login.to_string()).parse() {
        request.headers_mut().insert("x-registry-auth", value);
    }
    request
}

impl Engine {
    /// Returns it with the digest to pull it by. Its tag, `KIND-HASH`, keeps a registry from collecting it.
    pub async fn push(&self, image: &Image, repository: &str, kind: &str) -> Result<Image, Error> {
        let tag = format!("{kind}-{}", image.content.short());
        let (name, action) =
            (format!("{repository}:{tag}"), format!("push {} to {repository}", image.tag));
        let options = TagImageOptions { repo: Some(repository.to_owned()), tag: Some(tag.clone()) };
        self.docker.tag_image(&image.id, Some(options)).await.context(&action)?;
        let pushed = async {
            let path = format!("/images/{repository}/push");
            self.follow(&action, &path, &[("tag", &tag)], authorized(repository)).await?;
            let digests = self.docker.inspect_image(&name).await.context(&action)?.repo_digests;
            let is_ours = |known: &str| {
                known == repository || repository.strip_prefix("docker.io/") == Some(known)
            };
            let mut digests = digests.iter().flatten().filter_map(|digest| digest.split_once('@'));
            let digest = digests.find(|(known, _)| is_ours(known));
            let (_, digest) = digest.ok_or("the engine gave no digest").context(&action)?;
            Ok(Image { repo_digest: Some(format!("{repository}@{digest}")), ..image.clone() })
        };
        let pushed = pushed.await;
        let options = RemoveImageOptions { noprune: true, ..Default::default() };
        let _ = self.docker.remove_image(&name, Some(options), None).await;
        pushed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_is_looked_up_for_the_references_own_registry() {
        assert_eq!(
            ["r.example/a/b:1", "localhost/a", "127.0.0.1:5000/a@sha256:0"].map(registry_of),
            ["r.example", "localhost", "127.0.0.1:5000"]
        );
        assert_eq!(["debian:12", "team/tool"].map(registry_of), [DEFAULT_REGISTRY; 2]);
    }
}
