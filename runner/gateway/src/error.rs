//! Why an exchange with a provider brought no answer, where no status says so.

use std::time::Duration;

/// Of any request or reply that is held whole.
pub(crate) const MAX_BODY_BYTES: usize = 64 << 20;

// A recording keeps only the text of a failure under the status 200, so its first words tell its kind.
pub(crate) const SENT_ERROR: &str = "the provider sent an error: ";
pub(crate) const MALFORMED_CALL: &str = "the provider could not read its model's tool call: ";
pub(crate) const UNREACHED: &str = "cannot connect: ";

pub(crate) type BoxError = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, thiserror::Error)]
pub enum ExchangeError {
    #[error(transparent)]
    Http(#[from] reqwest::Error),
    #[error(transparent)]
    Token(#[from] TokenError),
    #[error("cannot sign the request")]
    Signing(#[source] BoxError),
    #[error("the reply is over {} MiB", MAX_BODY_BYTES >> 20)]
    TooLarge,
    #[error("the reply did not end within {} s (`limits.call_timeout`)", .0.as_secs_f64())]
    Late(Duration),
    #[error("the stream is damaged")]
    Damaged(#[source] BoxError),
    #[error("the stream broke off before the reply ended")]
    BrokeOff,
    #[error("{SENT_ERROR}{0}")]
    Sent(String),
    #[error("{MALFORMED_CALL}{0}")]
    MalformedCall(String),
    #[error("the answer is not a model's reply: {0}")]
    NotAReply(String),
    #[error("the reply is empty, and gives no reason for its end")]
    Empty,
    #[error("the reply ended as `{0}`, which is no answer")]
    StopReason(String),
    /// Nothing was sent to an `agent: http`.
    #[error("{UNREACHED}{0}")]
    Unreached(String),
    /// Its answer is not what the manifest says.
    #[error("{0}")]
    Unusable(String),
    #[error("the budget {0}")]
    Budget(String),
    /// What any of the others was stored as.
    #[error("{0}")]
    Recorded(String),
    #[error("the count was not recorded")]
    CountNotRecorded,
}

#[derive(Debug, thiserror::Error)]
pub enum TokenError {
    #[error("the service account's key cannot sign")]
    Signing,
    #[error("cannot get an access token")]
    Unreachable(#[source] Box<ExchangeError>),
    #[error("the token server at {0} does not answer")]
    Silent(String),
    #[error("the token server's answer holds no access token")]
    NoToken,
    #[error("the token server answered with status {status}: {words}")]
    Status { status: u16, words: String, is_transient: bool },
}

impl TokenError {
    /// The credential is at fault, so asking again would not help.
    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::Signing | Self::Status { is_transient: false, .. })
    }
}
