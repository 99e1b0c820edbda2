//! A provider's `azure`, `bedrock` or `vertex`.

use runner_model::cloud::{Auth, BedrockEndpoint, Cloud, Platform};
use runner_model::provider::Api;
use runner_model::template::is_variable_name;
use schemars::JsonSchema;
use serde::Deserialize;

use super::secrets::check_url;

const ENTRA_AUTHORITY: &str = "https://login.microsoftonline.com";
const ENTRA_SCOPE: &str = "https://cognitiveservices.azure.com/.default";

/// The provider's field that is at fault, and the cause.
pub(super) type Mistake = (&'static str, String);

/// A provider on Azure. A model's name is that of your deployment.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "Azure's settings, such as {resource: NAME}")]
pub(super) struct RawAzure {
    /// The name of the Azure resource. Give this or the provider's `base_url`.
    resource: Option<String>,
    /// An API version such as `2025-04-01-preview`, for the older routes under `deployments/`.
    /// Default: the v1 routes.
    api_version: Option<String>,
    /// The variable that holds a ready Entra token, in place of `key_env` or `entra`.
    token_env: Option<String>,
    /// A service principal to log in as, in place of the provider's `key_env`.
    entra: Option<RawEntra>,
}

/// A service principal in Microsoft Entra ID. runner gets and renews its tokens.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "`tenant_id`, `client_id` and `client_secret_env`")]
struct RawEntra {
    /// The ID or domain of its tenant.
    tenant_id: String,
    /// Its application ID.
    client_id: String,
    /// The variable that holds its secret.
    client_secret_env: String,
    /// The login server, for a sovereign cloud. Default: that of the public cloud.
    authority: Option<String>,
    /// The scope that tokens are asked for, for a sovereign cloud. Default: that of Cognitive
    /// Services.
    scope: Option<String>,
}

/// A provider on Amazon Bedrock. A model's name is its ID, or an inference profile's ID or ARN.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "Bedrock's settings, such as {region: us-east-1}")]
pub(super) struct RawBedrock {
    /// The AWS region, such as `us-east-1`.
    region: String,
    /// Which of Bedrock's two endpoints is called.
    #[serde(default)]
    endpoint: BedrockEndpoint,
    /// The variable that holds the access key's ID. For a Bedrock API key, give the provider's
    /// `key_env` instead.
    access_key_env: Option<String>,
    /// The variable that holds the secret access key.
    secret_key_env: Option<String>,
    /// The variable that holds the session token. With a long-term key, that variable may be unset.
    session_token_env: Option<String>,
}

/// A provider on Google's Vertex AI.
#[derive(Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "Vertex's settings, such as {project: ID, region: global}"
)]
pub(super) struct RawVertex {
    /// The ID of the Google Cloud project.
    project: String,
    /// A region, or `global`, `us` or `eu`.
    region: String,
    /// The variable that holds the path or the text of a service account's key file, or of gcloud's
    /// application default credentials.
    credentials_env: Option<String>,
    /// The variable that holds a ready access token, in place of `credentials_env`.
    token_env: Option<String>,
}

/// The provider's own fields, as far as they bear on its cloud.
pub(super) struct Given<'a> {
    pub api: Api,
    pub base_url: Option<&'a str>,
    pub has_key: bool,
}

pub(super) struct Resolved {
    pub cloud: Cloud,
    /// Without the part of the path that the gateway adds.
    pub base_url: String,
}

impl RawAzure {
    pub fn resolve(self, given: &Given) -> Result<Resolved, Mistake> {
        let domain = match given.api {
            Api::OpenaiChat | Api::OpenaiResponses => "openai.azure.com",
            Api::Anthropic if self.api_version.is_none() => "services.ai.azure.com",
            Api::Anthropic => {
                return mistake("azure.api_version", "`api_version` is for the OpenAI dialects");
            }
            Api::Gemini => return mistake("api", "Azure does not speak `gemini`"),
        };
        let base_url = match (self.resource, given.base_url) {
            (Some(resource), None) => {
                format!("https://{}.{domain}", label("azure.resource", resource, "my-resource")?)
            }
            (None, Some(url)) if url.contains("/deployments/") => {
                let cause = "`base_url` ends before `/openai`; name the deployment as the model";
                return mistake("base_url", cause);
            }
            (None, Some(url)) => root(url, &["/v1", "/openai", "/anthropic"]),
            _ => return mistake("azure", "Azure needs either `azure.resource` or `base_url`"),
        };
        let api_version = self.api_version.filter(|version| version != "v1");
        let api_version = api_version
            .map(|version| label("azure.api_version", version, "2025-04-01-preview"))
            .transpose()?;
        let auth = match (given.has_key, self.token_env, self.entra) {
            (true, None, None) => None,
            (false, Some(name), None) => {
                Some(Auth::Token { token_env: variable("azure.token_env", name)? })
            }
            (false, None, Some(entra)) => Some(entra.resolve()?),
            _ => {
                let cause =
                    "Azure needs exactly one of `key_env`, `azure.entra` and `azure.token_env`";
                return mistake("azure", cause);
            }
        };
        Ok(Resolved { cloud: Cloud { platform: Platform::Azure { api_version }, auth }, base_url })
    }
}

impl RawEntra {
    fn resolve(self) -> Result<Auth, Mistake> {
        let authority = self.authority.as_deref().unwrap_or(ENTRA_AUTHORITY);
        check_url(authority)
            .map_err(|cause| ("azure.entra.authority", format!("`authority` {cause}")))?;
        let tenant = word("azure.entra.tenant_id", self.tenant_id, "-.", "a GUID or a domain")?;
        Ok(Auth::Entra {
            token_url: format!("{}/{tenant}/oauth2/v2.0/token", root(authority, &[])),
            scope: self.scope.unwrap_or_else(|| ENTRA_SCOPE.to_owned()),
            client_id: word("azure.entra.client_id", self.client_id, "-", "a GUID")?,
            client_secret_env: variable("azure.entra.client_secret_env", self.client_secret_env)?,
        })
    }
}

impl RawBedrock {
    pub fn resolve(self, given: &Given) -> Result<Resolved, Mistake> {
        if given.api == Api::Gemini {
            return mistake("api", "Bedrock does not speak `gemini`");
        }
        let region = label("bedrock.region", self.region, "us-east-1")?.to_lowercase();
        let base_url = match (given.base_url, self.endpoint) {
            // Mantle has some models under `/v1` and others under `/openai/v1`, so either is kept.
            (Some(url), _) if given.api != Api::Anthropic => root(url, &[]),
            (Some(url), _) => root(url, &["/v1", "/anthropic"]),
            (None, BedrockEndpoint::Mantle) => format!("https://bedrock-mantle.{region}.api.aws"),
            (None, BedrockEndpoint::Runtime) => {
                let domain = match region.split('-').next() {
                    Some("cn") => "amazonaws.com.cn",
                    Some("eusc") => "amazonaws.eu",
                    _ => "amazonaws.com",
                };
                format!("https://bedrock-runtime.{region}.{domain}")
            }
        };
        let names = (self.access_key_env, self.secret_key_env, self.session_token_env);
        let auth = match (given.has_key, names) {
            (true, (None, None, None)) => None,
            (false, (Some(access_key), Some(secret_key), session_token)) => Some(Auth::AccessKey {
                access_key_env: variable("bedrock.access_key_env", access_key)?,
                secret_key_env: variable("bedrock.secret_key_env", secret_key)?,
                session_token_env: session_token
                    .map(|name| variable("bedrock.session_token_env", name))
                    .transpose()?,
            }),
            _ => {
                let cause = "Bedrock needs either `key_env`, or both `bedrock.access_key_env` and `bedrock.secret_key_env`";
                return mistake("bedrock", cause);
            }
        };
        let platform = Platform::Bedrock { region, endpoint: self.endpoint };
        Ok(Resolved { cloud: Cloud { platform, auth }, base_url })
    }
}

impl RawVertex {
    pub fn resolve(self, given: &Given) -> Result<Resolved, Mistake> {
        if given.api == Api::OpenaiResponses {
            return mistake("api", "on Vertex, `api` is `gemini`, `anthropic` or `openai-chat`");
        }
        let region = label("vertex.region", self.region, "global or us-east5")?.to_lowercase();
        // An older project's ID begins with its domain and a colon.
        let project = word("vertex.project", self.project, "-.:", "a project's ID or number")?;
        let base_url = match (given.base_url, region.as_str()) {
            (Some(url), _) => root(url, &["/v1", "/v1beta1"]),
            (None, "global") => "https://aiplatform.googleapis.com".to_owned(),
            (None, "us" | "eu") => format!("https://aiplatform.{region}.rep.googleapis.com"),
            (None, _) => format!("https://{region}-aiplatform.googleapis.com"),
        };
        let auth = match (given.has_key, self.credentials_env, self.token_env) {
            (false, Some(name), None) => {
                Auth::Google { credentials_env: variable("vertex.credentials_env", name)? }
            }
            (false, None, Some(name)) => {
                Auth::Token { token_env: variable("vertex.token_env", name)? }
            }
            _ => {
                let cause = "Vertex needs either `vertex.credentials_env` or `vertex.token_env`, and no `key_env`";
                return mistake("vertex", cause);
            }
        };
        let platform = Platform::Vertex { project, region };
        Ok(Resolved { cloud: Cloud { platform, auth: Some(auth) }, base_url })
    }
}

pub(super) fn mistake<T>(field: &'static str, cause: &str) -> Result<T, Mistake> {
    Err((field, cause.to_owned()))
}

/// People paste an address with as much of the path as their SDK wanted.
fn root(url: &str, endings: &[&str]) -> String {
    let url = url.trim_end_matches('/');
    endings.iter().fold(url, |url, ending| url.strip_suffix(ending).unwrap_or(url)).to_owned()
}

/// It becomes part of a host's name, where any other character could send the key elsewhere.
fn label(field: &'static str, value: String, example: &str) -> Result<String, Mistake> {
    word(field, value, "-", &format!("a name such as {example}"))
}

fn word(field: &'static str, value: String, marks: &str, what: &str) -> Result<String, Mistake> {
    let is_word = value.starts_with(|c: char| c.is_ascii_alphanumeric())
        && value.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c));
    if is_word { Ok(value) } else { Err((field, format!("`{field}` takes {what}"))) }
}

fn variable(field: &'static str, name: String) -> Result<String, Mistake> {
    // An access key's ID would pass for a name.
    let is_key_id = name.len() == 20
        && !name.contains('_')
        && ["AKIA", "ASIA"].iter().any(|prefix| name.starts_with(prefix));
    match is_variable_name(&name) && !is_key_id {
        true => Ok(name),
        false => Err((field, format!("`{field}` takes the name of a variable, not its value"))),
    }
}

#[cfg(test)]
mod tests {
    use runner_model::provider::{Api, Provider};

    fn read(provider: &str) -> Result<Provider, String> {
        let text = format!(
            "suite: t\nagents: [{{agent: builtin, model: lab/m}}]\nproviders:\n  lab: {{{provider}}}\n"
        );
        let experiment = crate::manifest::tests::read(&text);
        experiment.map(|read| read.providers["lab"].clone()).map_err(|error| error.to_string())
    }

    #[test]
    fn the_address_follows_from_the_settings() {
        let vertex = |region| {
            format!("api: gemini, vertex: {{project: 1234, region: {region}, token_env: T}}")
        };
        let cases = [
            ("key_env: K, azure: {resource: r}", "https://r.openai.azure.com"),
            ("key_env: K, api: anthropic, azure: {resource: r}", "https://r.services.ai.azure.com"),
            (
                "key_env: K, azure: {}, base_url: 'https://a.example/openai/v1/'",
                "https://a.example",
            ),
            (
                "key_env: K, api: anthropic, bedrock: {region: eu-west-1}",
                "https://bedrock-runtime.eu-west-1.amazonaws.com",
            ),
            (
                "key_env: K, api: openai-chat, bedrock: {region: us-east-2, endpoint: mantle}",
                "https://bedrock-mantle.us-east-2.api.aws",
            ),
            (&vertex("global"), "https://aiplatform.googleapis.com"),
            (&vertex("eu"), "https://aiplatform.eu.rep.googleapis.com"),
            (&vertex("us-east5"), "https://us-east5-aiplatform.googleapis.com"),
        ];
        for (provider, base_url) in cases {
            assert_eq!(read(provider).unwrap().base_url, base_url);
        }
    }

    #[test]
    fn azure_speaks_both_of_openais_dialects_unless_one_is_named() {
        let apis = |more| {
            let provider = read(&format!("key_env: K, azure: {{resource: r}}{more}")).unwrap();
            Vec::from_iter(provider.apis())
        };
        assert_eq!(apis(""), [Api::OpenaiChat, Api::OpenaiResponses]);
        assert_eq!(apis(", api: openai-responses"), [Api::OpenaiResponses]);
    }

    #[test]
    fn mistakes_name_their_cause_and_line() {
        let cases = [
            ("azure: {resource: r}", "exactly one of `key_env`"),
            ("key_env: K, azure: {resource: r, token_env: T}", "exactly one of `key_env`"),
            ("key_env: K, azure: {}", "either `azure.resource` or `base_url`"),
            ("key_env: K, azure: {resource: 'a.example/'}", "`azure.resource` takes a name"),
            ("key_env: K, azure: {resorce: r}", "did you mean `resource`?"),
            ("key_env: K, azure: , api: openai-chat, base_url: 'https://a.example'", "azure"),
            (
                "key_env: K, azure: {}, base_url: 'https://a.example/openai/deployments/d'",
                "name the deployment as the model",
            ),
            (
                "key_env: K, azure: {}, base_url: 'https://a.example/openai?api-version=1'",
                "`azure.api_version`",
            ),
            ("azure: {resource: r, entra: {tenant_id: t, client_id: c}}", "client_secret_env"),
            ("key_env: K, bedrock: {region: us-east-1}", "needs `api`"),
            ("key_env: K, api: gemini, bedrock: {region: us-east-1}", "does not speak `gemini`"),
            ("api: anthropic, bedrock: {region: r, access_key_env: A}", "secret_key_env"),
            (
                "api: anthropic, bedrock: {region: r, access_key_env: AKIAMADEUPMADEUP0000, secret_key_env: S}",
                "the name of a variable",
            ),
            (
                "api: gemini, vertex: {project: p, region: r, credentials_env: ./key.json}",
                "the name of a variable",
            ),
            ("api: gemini, key_env: K, vertex: {project: p, region: r}", "and no `key_env`"),
            ("api: gemini, vertex: {project: ../p, region: r, token_env: T}", "a project's ID"),
            ("key_env: K, azure: {resource: r}, bedrock: {region: r}", "only one of"),
        ];
        for (provider, cause) in cases {
            let message = read(provider).unwrap_err();
            assert!(message.contains(cause) && message.contains("study.yaml:4:"), "{message}");
        }
    }
}
