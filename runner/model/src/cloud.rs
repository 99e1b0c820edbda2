//! Providers on Azure, Bedrock and Vertex. Secrets are named by their variables, and never held.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cloud {
    pub platform: Platform,
    /// None where the provider's `key_env` holds an API key.
    pub auth: Option<Auth>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Platform {
    /// With an `api_version`, the dated routes take the place of v1.
    Azure {
        api_version: Option<String>,
    },
    Bedrock {
        region: String,
        endpoint: BedrockEndpoint,
    },
    Vertex {
        project: String,
        region: String,
    },
}

impl Platform {
    /// As the manifest and the catalogue have it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Azure { .. } => "azure",
            Self::Bedrock { .. } => "bedrock",
            Self::Vertex { .. } => "vertex",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum BedrockEndpoint {
    #[default]
    Runtime,
    Mantle,
}

impl BedrockEndpoint {
    /// The name that requests are signed for.
    pub fn service(self) -> &'static str {
        match self {
            Self::Runtime => "bedrock",
            Self::Mantle => "bedrock-mantle",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Auth {
    /// An access token that the user got, and that we cannot renew.
    Token {
        token_env: String,
    },
    Entra {
        token_url: String,
        scope: String,
        client_id: String,
        client_secret_env: String,
    },
    AccessKey {
        access_key_env: String,
        secret_key_env: String,
        session_token_env: Option<String>,
    },
    /// A Google credentials file: its path, or its text.
    Google {
        credentials_env: String,
    },
}

impl Auth {
    pub fn variables(&self) -> Vec<&str> {
        match self {
            Self::Token { token_env: variable }
            | Self::Entra { client_secret_env: variable, .. }
            | Self::Google { credentials_env: variable } => vec![variable],
            Self::AccessKey { access_key_env, secret_key_env, session_token_env } => {
                let variables = [access_key_env, secret_key_env].into_iter();
                variables.chain(session_token_env).map(String::as_str).collect()
            }
        }
    }
}
