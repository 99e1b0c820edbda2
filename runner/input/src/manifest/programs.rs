//! A user's own programs and MCP servers, wherever a condition has them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use runner_model::InputError;
use runner_model::condition::{McpServer, RemoteServer, Sidecar};
use runner_model::provider::Params;
use schemars::JsonSchema;
use serde::Deserialize;

use super::resolver::Resolver;
use super::secrets;

/// A program of your own, which runs in its own container with no network. An MCP server may be at
/// a `url` instead.
#[derive(Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a program such as {command: [python3, main.py], files: DIR}"
)]
pub(super) struct RawProgram {
    /// For an MCP server only: its address, which runner reaches over streamable HTTP. It takes no
    /// other key but `headers`.
    pub url: Option<String>,
    /// Sent with each request to `url`. `${NAME}` in a value takes a variable of yours.
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// Variables for the program. `${NAME}` in a value takes a variable of yours, whose value is
    /// never stored.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Variables that are taken to the letter, for a decoy or a setting that only looks like a
    /// credential.
    #[serde(default)]
    pub public_env: BTreeMap<String, String>,
    /// The program and its arguments. It is required unless there is a `url`.
    pub command: Option<Vec<String>>,
    /// The image that the program runs in: a shipped recipe, a folder with a Dockerfile, or an
    /// image reference. Default: `base`.
    pub image: Option<String>,
    /// A folder that is copied to `/workspace`, where the program starts. A `requirements.txt` in
    /// it is installed.
    pub files: Option<PathBuf>,
    /// A model that the program may call, as `PROVIDER/MODEL`. The provider's usual SDK finds it in
    /// the usual variables.
    pub model: Option<String>,
    /// Fields laid over every request to `model`, such as `{temperature: 0}`. A `null` removes a
    /// field.
    #[serde(default)]
    pub params: Params,
}

impl Resolver<'_> {
    pub(super) fn server(&self, key: &str, raw: RawProgram) -> Result<McpServer, InputError> {
        let has_program = raw.command.is_some() || raw.image.is_some() || raw.files.is_some();
        let has_model = raw.model.is_some() || !raw.params.is_empty();
        let has_env = !raw.env.is_empty() || !raw.public_env.is_empty();
        match &raw.url {
            Some(url) if !(has_program || has_model || has_env) => {
                Ok(McpServer::Url(RemoteServer {
                    url: secrets::url(self.source, key, url)?,
                    headers: secrets::headers(self.source, key, raw.headers)?,
                }))
            }
            _ => self.sidecar(key, raw).map(|sidecar| McpServer::Command(Box::new(sidecar))),
        }
    }

    pub(super) fn sidecar(&self, key: &str, raw: RawProgram) -> Result<Sidecar, InputError> {
        if raw.url.is_some() {
            let message = "`url` is for an MCP server, and then stands alone but for `headers`";
            return Err(self.source.error(&format!("{key}.url"), message).unquoted());
        }
        if !raw.headers.is_empty() {
            let message = "`headers` is for an MCP server that has a `url`; a command takes `env`";
            return Err(self.source.error(&format!("{key}.headers"), message).unquoted());
        }
        secrets::check_command(self.source, key, raw.command.as_deref().unwrap_or_default())?;
        if raw.model.is_none() && !raw.params.is_empty() {
            return Err(self.source.error(&format!("{key}.params"), "`params` needs a `model`"));
        }
        let command = raw.command.filter(|command| !command.is_empty());
        Ok(Sidecar {
            key: key.to_owned(),
            command: command.ok_or_else(|| self.source.error(key, "this needs a `command`"))?,
            image: raw.image.unwrap_or_else(|| "base".to_owned()),
            files: raw.files,
            env: secrets::env(self.source, key, raw.env, raw.public_env)?,
            model: raw.model.map(|model| self.model(key, &model, raw.params)).transpose()?,
        })
    }
}
