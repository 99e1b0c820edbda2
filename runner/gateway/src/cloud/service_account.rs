//! The signed claim that a Google service account trades for a token.

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::rand::SystemRandom;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use serde_json::json;

use crate::error::TokenError;

const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const ASSERTION_SECONDS: u64 = 3600;

#[derive(Clone)]
pub(super) struct ServiceAccount {
    pub email: String,
    pub key_id: Option<String>,
    pub pem: String,
    pub key: Arc<RsaKeyPair>,
}

impl ServiceAccount {
    /// Line by line, since the breaks between them are written in many ways.
    pub fn secrets(&self) -> Vec<&str> {
        self.pem.lines().map(str::trim).filter(|line| !line.starts_with("-----")).collect()
    }

    /// A JWT, as RFC 7523 has it.
    pub fn assertion(&self, audience: &str, now: SystemTime) -> Result<String, TokenError> {
        let now = now.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let mut header = json!({"alg": "RS256", "typ": "JWT"});
        if let Some(id) = &self.key_id {
            header["kid"] = id.as_str().into();
        }
        let claims = json!({
            "iss": self.email, "scope": SCOPE, "aud": audience, "iat": now, "exp": now + ASSERTION_SECONDS,
        });
        let signed =
            [header, claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let mut signature = vec![0; self.key.public().modulus_len()];
        self.key
            .sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), signed.as_bytes(), &mut signature)
            .map_err(|_| TokenError::Signing)?;
        Ok(format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature)))
    }
}
