//! What a provider's variables held. None of it can be printed or stored.

use super::oauth::Grant;

#[derive(Clone)]
pub enum Credential {
    /// An API key.
    Key(String),
    /// An access token that we cannot renew.
    Token(String),
    AccessKey(AccessKey),
    /// What access tokens are issued for.
    Grant(Grant),
}

/// AWS's, for SigV4.
#[derive(Clone)]
pub struct AccessKey {
    pub id: String,
    pub secret: String,
    pub session_token: Option<String>,
}

impl Credential {
    /// All that has to be scrubbed.
    pub fn secrets(&self) -> Vec<&str> {
        match self {
            Self::Key(secret) | Self::Token(secret) => vec![secret],
            Self::AccessKey(AccessKey { id, secret, session_token }) => {
                [id, secret].into_iter().chain(session_token).map(String::as_str).collect()
            }
            Self::Grant(grant) => grant.secrets(),
        }
    }
}
