//! Access tokens: asked for when a call needs one, shared by all calls, and renewed before they end.

use std::time::{Duration, SystemTime};

use runner_model::text::excerpt;
use serde_json::Value;
use tokio::sync::Mutex;
use url::form_urlencoded;

use super::service_account::ServiceAccount;
use crate::error::{ExchangeError, TokenError};
use crate::secrets::Scrubber;
use crate::transport::{Client, Request};

const TIMEOUT: Duration = Duration::from_secs(20);
const MARGIN_SECONDS: u64 = 300;
/// Of a token whose server does not say, and the most that one is trusted for.
const LIFE_SECONDS: u64 = 3600;

/// What a token server is shown.
#[derive(Clone)]
pub struct Grant {
    pub(super) token_url: String,
    pub(super) proof: Proof,
    /// The project that Google bills a user's calls to.
    pub(super) quota_project: Option<String>,
}

#[derive(Clone)]
pub(super) enum Proof {
    /// The fields to post: a client's secret, or a user's refresh token.
    Form(Vec<(&'static str, String)>),
    ServiceAccount(ServiceAccount),
}

impl Grant {
    pub fn client_credentials(
        token_url: &str,
        scope: &str,
        client_id: &str,
        secret: String,
    ) -> Self {
        let proof = Proof::Form(vec![
            ("grant_type", "client_credentials".to_owned()),
            ("client_id", client_id.to_owned()),
            ("client_secret", secret),
            ("scope", scope.to_owned()),
        ]);
        Self { token_url: token_url.to_owned(), proof, quota_project: None }
    }

    pub(super) fn secrets(&self) -> Vec<&str> {
        let is_secret = |name| name == "client_secret" || name == "refresh_token";
        match &self.proof {
            Proof::Form(fields) => {
                fields.iter().filter(|field| is_secret(field.0)).map(|field| &*field.1).collect()
            }
            Proof::ServiceAccount(account) => account.secrets(),
        }
    }

    fn request(&self, scrubber: &Scrubber) -> Result<Request, TokenError> {
        let fields = match &self.proof {
            Proof::Form(fields) => fields.clone(),
            Proof::ServiceAccount(account) => {
                let assertion = account.assertion(&self.token_url, SystemTime::now())?;
                scrubber.add(&assertion);
                let kind = "urn:ietf:params:oauth:grant-type:jwt-bearer".to_owned();
                vec![("grant_type", kind), ("assertion", assertion)]
            }
        };
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        let mut request =
            Request { url: self.token_url.clone(), body: body.into(), ..Request::default() };
        request.set("content-type", "application/x-www-form-urlencoded");
        Ok(request)
    }
}

struct Token {
    value: String,
    /// By the wall clock, which also runs while a laptop sleeps.
    renew_at: SystemTime,
}

pub(super) struct Tokens {
    current: Mutex<Option<Token>>,
    scrubber: Scrubber,
}

impl Tokens {
    pub fn new(scrubber: Scrubber) -> Self {
        Self { current: Mutex::default(), scrubber }
    }

    /// Calls that need a new token at the same time wait for one between them.
    pub async fn get(
        &self,
        client: &Client,
        grant: &Grant,
        refused: Option<&str>,
    ) -> Result<String, TokenError> {
        let token = async {
            let mut current = self.current.lock().await;
            current.take_if(|token| {
                token.renew_at <= SystemTime::now() || refused == Some(&token.value)
            });
            Ok(match &*current {
                Some(token) => token.value.clone(),
                None => current.insert(self.fetch(client, grant).await?).value.clone(),
            })
        };
        let token = tokio::time::timeout(TIMEOUT, token).await;
        token.map_err(|_| TokenError::Silent(grant.token_url.clone()))?
    }

    async fn fetch(&self, client: &Client, grant: &Grant) -> Result<Token, TokenError> {
        let unreachable = |cause: ExchangeError| TokenError::Unreachable(cause.into());
        let (request, asked_at) = (grant.request(&self.scrubber)?, SystemTime::now());
        let mut response = client.post(request).await.map_err(unreachable)?;
        let body = response.short_body().await.map_err(unreachable)?;
        let (value, life) = read_token(response.status, &body, &self.scrubber)?;
        self.scrubber.add(&value);
        Ok(Token { value, renew_at: asked_at + life })
    }
}

/// The token, and how long to use it for.
fn read_token(
    status: u16,
    body: &[u8],
    scrubber: &Scrubber,
) -> Result<(String, Duration), TokenError> {
    let fields: Value = serde_json::from_slice(body).unwrap_or_default();
    if status == 200 {
        let is_token =
            |token: &&str| !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
        // The body is not quoted: it may hold a token that the scrubber has not been told.
        let token = fields["access_token"].as_str().filter(is_token).ok_or(TokenError::NoToken)?;
        let life = &fields["expires_in"];
        let life = life.as_u64().or_else(|| life.as_str()?.parse().ok());
        let life = life.unwrap_or(LIFE_SECONDS).min(LIFE_SECONDS);
        let margin = Duration::from_secs(MARGIN_SECONDS).min(Duration::from_secs(life) / 2);
        return Ok((token.to_owned(), Duration::from_secs(life) - margin));
    }
    let words = excerpt(&String::from_utf8_lossy(&scrubber.error(body)), 300);

    let is_transient =
        matches!(status, 408 | 429 | 500..) || fields["error"] == "temporarily_unavailable";
    Err(TokenError::Status { status, words, is_transient })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(status: u16, body: &str) -> Result<(String, Duration), TokenError> {
        read_token(status, body.as_bytes(), &Scrubber::default())
    }

    #[test]
    fn a_token_is_renewed_before_it_ends() {
        let cases = [("3599", 3299), ("\"3599\"", 3299), ("4", 2), ("0", 0), ("null", 3300)];
        for (life, seconds) in cases.into_iter().chain([("18446744073709551615", 3300)]) {
            let body = format!(r#"{{"access_token": "t", "expires_in": {life}}}"#);
            assert_eq!(read(200, &body).unwrap(), ("t".to_owned(), Duration::from_secs(seconds)));
        }
    }

    #[test]
    fn only_a_refusal_of_the_credential_lasts() {
        let lasts = |status, body| read(status, body).unwrap_err().is_refusal();
        assert!(lasts(400, r#"{"error": "invalid_grant"}"#) && lasts(401, "") && lasts(404, ""));
        assert!(!lasts(400, r#"{"error": "temporarily_unavailable"}"#));
        assert!(!lasts(429, "") && !lasts(503, "") && !lasts(200, "<html>Sign in</html>"));
        assert!(!lasts(200, r#"{"access_token": "two\nlines"}"#));
    }
}
