//! Access tokens: asked for when a call needs one, shared by all calls, and renewed before they end.

use std::time::{Duration, SystemTime};

use runner_model::text::excerpt;
use serde_json::Value;
use tokio::sync::Mutex;
use url::form_urlencoded;

use super::google::ServiceAccount;
use crate::secrets::Scrubber;
use crate::transport::{self, Client, Request};

const PATIENCE: Duration = Duration::from_secs(20);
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
    ClientSecret { client_id: String, client_secret: String, scope: String },
    RefreshToken { client_id: String, client_secret: String, refresh_token: String },
    ServiceAccount(ServiceAccount),
}

#[derive(Debug, PartialEq)]
pub(super) enum TokenError {
    /// The credential is at fault, so asking again would not help.
    Refused(String),
    Passing(String),
}

impl Grant {
    pub fn client_credentials(
        token_url: &str,
        scope: &str,
        client_id: &str,
        secret: String,
    ) -> Self {
        let (client_id, scope) = (client_id.to_owned(), scope.to_owned());
        let proof = Proof::ClientSecret { client_id, client_secret: secret, scope };
        Self { token_url: token_url.to_owned(), proof, quota_project: None }
    }

    pub(super) fn quota_project(&self) -> Option<&str> {
        self.quota_project.as_deref()
    }

    pub(super) fn secrets(&self) -> Vec<&str> {
        match &self.proof {
            Proof::ClientSecret { client_secret, .. } => vec![client_secret],
            Proof::RefreshToken { client_secret, refresh_token, .. } => {
                vec![client_secret, refresh_token]
            }
            Proof::ServiceAccount(account) => account.secrets(),
        }
    }

    fn request(&self, scrubber: &Scrubber) -> Result<Request, String> {
        let assertion;
        let fields: &[(&str, &str)] = match &self.proof {
            Proof::ClientSecret { client_id, client_secret, scope } => &[
                ("grant_type", "client_credentials"),
                ("client_id", client_id),
                ("client_secret", client_secret),
                ("scope", scope),
            ],
            Proof::RefreshToken { client_id, client_secret, refresh_token } => &[
                ("grant_type", "refresh_token"),
                ("client_id", client_id),
                ("client_secret", client_secret),
                ("refresh_token", refresh_token),
            ],
            Proof::ServiceAccount(account) => {
                assertion = account.assertion(&self.token_url, SystemTime::now())?;
                scrubber.add(&assertion);
                &[
                    ("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"),
                    ("assertion", &assertion),
                ]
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
        let silent = || format!("the token server at {} does not answer", grant.token_url);
        tokio::time::timeout(PATIENCE, token).await.map_err(|_| TokenError::Passing(silent()))?
    }

    async fn fetch(&self, client: &Client, grant: &Grant) -> Result<Token, TokenError> {
        let unreachable =
            |cause| TokenError::Passing(format!("cannot get an access token: {cause}"));
        let (request, asked_at) =
            (grant.request(&self.scrubber).map_err(TokenError::Refused)?, SystemTime::now());
        let (head, body) = client.post(request).await.map_err(unreachable)?.into_parts();
        let body = transport::read_short(body).await.map_err(unreachable)?;
        let (value, life) = read_token(head.status.as_u16(), &body, &self.scrubber)?;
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
        let token = fields["access_token"].as_str().filter(is_token).ok_or_else(|| {
            TokenError::Passing("the token server's answer holds no access token".to_owned())
        })?;
        let life = &fields["expires_in"];
        let life = life.as_u64().or_else(|| life.as_str()?.parse().ok());
        let life = life.unwrap_or(LIFE_SECONDS).min(LIFE_SECONDS);
        let margin = Duration::from_secs(MARGIN_SECONDS).min(Duration::from_secs(life) / 2);
        return Ok((token.to_owned(), Duration::from_secs(life) - margin));
    }
    let words = excerpt(&String::from_utf8_lossy(&scrubber.error(body)), 300);
    let cause = format!("the token server answered with status {status}: {words}");
    let is_passing =
        matches!(status, 408 | 429 | 500..) || fields["error"] == "temporarily_unavailable";
    Err(if is_passing { TokenError::Passing(cause) } else { TokenError::Refused(cause) })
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
            assert_eq!(read(200, &body), Ok(("t".to_owned(), Duration::from_secs(seconds))));
        }
    }

    #[test]
    fn only_a_refusal_of_the_credential_lasts() {
        let lasts =
            |status, body| matches!(read(status, body).unwrap_err(), TokenError::Refused(_));
        assert!(lasts(400, r#"{"error": "invalid_grant"}"#) && lasts(401, "") && lasts(404, ""));
        assert!(!lasts(400, r#"{"error": "temporarily_unavailable"}"#));
        assert!(!lasts(429, "") && !lasts(503, "") && !lasts(200, "<html>Sign in</html>"));
        assert!(!lasts(200, r#"{"access_token": "two\nlines"}"#));
    }
}
