//! The keys of `agent: http`, which become a provider with one model.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use runner_model::experiment::{Agent, AgentKind};
use runner_model::http_agent::{
    CONVERSATION, HISTORY, HttpAgent, JsonPath, MESSAGE, NewConversation, PLACEHOLDERS,
};
use runner_model::provider::{Api, Model, Provider, ProviderLimits};
use runner_model::template::Template;
use runner_model::{InputError, credential};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::resolver::Resolver;
use super::secrets::{self, UrlError};

pub(super) const HTTP: &str = "http";
const MODEL: &str = "assistant";

pub(super) struct RawHttp {
    pub url: Option<String>,
    pub headers: Option<BTreeMap<String, String>>,
    pub body: Option<Value>,
    pub reply: Option<String>,
    pub conversation: Option<String>,
    pub new_conversation: Option<Value>,
    pub limits: Option<RawHttpLimits>,
}

/// Limits on the calls to an `http` agent.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "limits such as {requests_per_minute: 60}")]
pub(super) struct RawHttpLimits {
    /// The most messages that are posted in a minute.
    requests_per_minute: Option<NonZeroU32>,
    /// How often a message is sent again after no connection, or the status 429 or 503.
    /// Default: `6`.
    retries: Option<u32>,
}

impl RawHttp {
    /// The first of its keys that is there.
    pub fn given(&self) -> Option<&'static str> {
        let keys = [
            ("url", self.url.is_some()),
            ("headers", self.headers.is_some()),
            ("body", self.body.is_some()),
            ("reply", self.reply.is_some()),
            ("conversation", self.conversation.is_some()),
            ("new_conversation", self.new_conversation.is_some()),
            ("limits", self.limits.is_some()),
        ];
        keys.into_iter().find_map(|(key, is_given)| is_given.then_some(key))
    }
}

impl Resolver<'_> {
    /// Gives `agent` its model, and returns that model's provider with its name.
    pub(super) fn http_agent(
        &self,
        key: &str,
        agent: Agent,
        raw: RawHttp,
    ) -> Result<(Agent, (String, Provider)), InputError> {
        let needs = |field: &str, example: &str| {
            let error = self.source.error(key, format!("`agent: http` needs a `{field}`"));
            error.unquoted().help(format!("such as `{field}: {example}`"))
        };
        let url = raw.url.ok_or_else(|| needs("url", "https://bot.example/ask"))?;
        let reply = raw.reply.filter(|path| !path.trim().is_empty());
        let headers = secrets::headers(self.source, key, raw.headers.unwrap_or_default())?;
        let http = HttpAgent {
            url: self.http_url(key, url.trim())?,
            body: raw.body.ok_or_else(|| needs("body", r#"{text: "{{message}}"}"#))?,
            reply: JsonPath(reply.ok_or_else(|| needs("reply", "data.text"))?),
            conversation: raw.conversation.map(JsonPath),
            new_conversation: raw
                .new_conversation
                .map_or(NewConversation::LeftOut, NewConversation::Sent),
        };
        self.check_body(key, &http)?;
        let RawHttpLimits { requests_per_minute, retries } = raw.limits.unwrap_or_default();
        let usual = ProviderLimits::default();
        let retries = retries.unwrap_or(usual.retries);
        let kind = AgentKind::Http { stateless: http.sends(HISTORY) && !http.sends(CONVERSATION) };
        let provider = Provider {
            api: Api::OpenaiChat,
            also_speaks: None,
            base_url: http.url.to_string(),
            key_env: None,
            cloud: None,
            http: Some(http),
            limits: ProviderLimits { requests_per_minute, retries, ..usual },
            prices: BTreeMap::new(),
            models: BTreeMap::new(),
            headers,
        };
        // No provider in a manifest can have a colon in its name.
        let name = format!("{HTTP}:{}", agent.name);
        let model =
            Model { provider: name.clone(), id: MODEL.to_owned(), params: Default::default() };
        Ok((Agent { kind, model: Some(model), ..agent }, (name, provider)))
    }

    fn http_url(&self, key: &str, text: &str) -> Result<Template, InputError> {
        let error = |message: String| self.source.error(&format!("{key}.url"), message).unquoted();
        let template = secrets::url_template(self.source, key, text)?;
        if text.contains("{{") {
            return Err(error("`url` takes no placeholder; they go in `body`".to_owned()));
        }
        let Template::Literal(text) = &template else { return Ok(template) };
        // It may have a query, and a login in it has been refused.
        match secrets::check_url(text) {
            Ok(()) | Err(UrlError::Extras) => Ok(template),
            Err(cause) => Err(error(format!("`url` {cause}"))),
        }
    }

    fn check_body(&self, key: &str, http: &HttpAgent) -> Result<(), InputError> {
        let error =
            |field: &str, message: &str| self.source.error(&format!("{key}.{field}"), message);
        let text = http.body.to_string();
        if !credential::within(&text).is_empty() || text.contains("${") {
            let message =
                "`body` is stored with the run as it is, and takes no key and no variable";
            let help = "give it in `headers` or in `url`, as \"${NAME}\"";
            return Err(error("body", message).unquoted().help(help));
        }
        if http.body.is_string() {
            let help =
                r#"write it as YAML or JSON with no quotes around it: {text: "{{message}}"}"#;
            return Err(error("body", "`body` is one string, and not an object").help(help));
        }
        let placeholders = http.placeholders();
        if let Some(name) = placeholders.iter().find(|it| !PLACEHOLDERS.contains(&it.as_str())) {
            let message = format!("there is no placeholder `{name}`");
            return Err(error("body", &message).choices(name, PLACEHOLDERS));
        }
        let has_path = http.conversation.is_some();
        let mistakes = [
            (
                !http.sends(MESSAGE) && !http.sends(HISTORY),
                "body",
                r#"`body` has no "{{message}}", so the assistant would be told nothing"#,
            ),
            (
                has_path && !http.sends(CONVERSATION),
                "conversation",
                r#"`body` has no "{{conversation}}" to send this ID back in"#,
            ),
            (
                !has_path && http.new_conversation != NewConversation::LeftOut,
                "new_conversation",
                "`new_conversation` needs `conversation`, the path to the ID that the assistant gives",
            ),
        ];
        let mistake = mistakes.into_iter().find(|(is_made, ..)| *is_made);
        mistake.map_or(Ok(()), |(_, field, message)| Err(error(field, message)))
    }
}
