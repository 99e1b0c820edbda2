//! Google's credentials files.

use ring::signature::RsaKeyPair;
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::pki_types::pem::PemObject;
use serde::Deserialize;

use super::oauth::{Grant, Proof};
use super::service_account::ServiceAccount;

const TOKEN_URL: &str = "https://oauth2.googleapis.com/token";

#[derive(Deserialize)]
struct File {
    r#type: Option<String>,
    token_uri: Option<String>,
    quota_project_id: Option<String>,
    client_email: Option<String>,
    private_key: Option<String>,
    private_key_id: Option<String>,
    client_id: Option<String>,
    client_secret: Option<String>,
    refresh_token: Option<String>,
}

/// What is wrong with the file. It keeps no parser's error, since that may quote a secret.
#[derive(Debug, thiserror::Error)]
pub enum CredentialsError {
    #[error("is not a JSON credentials file (line {line}, column {column})")]
    Syntax { line: usize, column: usize },
    #[error("has no `{0}`")]
    Missing(&'static str),
    #[error("has a `private_key` that is not an RSA key of 2048 bits or more, in PEM")]
    PrivateKey,
    #[error(
        "is of the type `{0:.40}`, and not `service_account` or `authorized_user`; give a token for it in `token_env`"
    )]
    Type(String),
    #[error("has a `token_uri` that is not a URL")]
    TokenUri,
}

pub fn read_google_credentials(text: &str) -> Result<Grant, CredentialsError> {
    let file: File = serde_json::from_str(text)
        .map_err(|error| CredentialsError::Syntax { line: error.line(), column: error.column() })?;
    let needed = |value: Option<String>, name| {
        value.filter(|value| !value.is_empty()).ok_or(CredentialsError::Missing(name))
    };
    let proof = match needed(file.r#type, "type")?.as_str() {
        "service_account" => {
            let pem = needed(file.private_key, "private_key")?;
            let key = PrivatePkcs8KeyDer::from_pem_slice(pem.as_bytes())
                .ok()
                .and_then(|der| RsaKeyPair::from_pkcs8(der.secret_pkcs8_der()).ok())
                .ok_or(CredentialsError::PrivateKey)?;
            let email = needed(file.client_email, "client_email")?;
            Proof::ServiceAccount(ServiceAccount {
                email,
                key_id: file.private_key_id,
                pem,
                key: key.into(),
            })
        }
        "authorized_user" => Proof::Form(vec![
            ("grant_type", "refresh_token".to_owned()),
            ("client_id", needed(file.client_id, "client_id")?),
            ("client_secret", needed(file.client_secret, "client_secret")?),
            ("refresh_token", needed(file.refresh_token, "refresh_token")?),
        ]),
        // These would have us run a program, or ask a metadata service.
        other => return Err(CredentialsError::Type(other.to_owned())),
    };
    let token_url = file.token_uri.unwrap_or_else(|| TOKEN_URL.to_owned());
    if !url::Url::parse(&token_url).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) {
        return Err(CredentialsError::TokenUri);
    }
    Ok(Grant { token_url, proof, quota_project: file.quota_project_id })
}
