//! A request in no dialect, with all that the four have in common.

use std::collections::BTreeMap;

use runner_model::catalogue::Profile;
use runner_model::conversation::{Speaker, ToolCall};
use runner_model::text::excerpt;
use serde_json::{Value, json};

use crate::dialect::string;

/// What has no place in the other dialect.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Untranslatable {
    /// By its name in chat completions.
    #[error("the setting `{0}` (`params: {{{0}: null}}` leaves it out)")]
    Setting(&'static str),
    #[error("the field `{0}`")]
    Field(String),
    #[error("the `{0}` of a reply")]
    ReplyField(&'static str),
    #[error("{what} of the type `{}`", excerpt(.kind, 80))]
    Kind { what: &'static str, kind: String },
    #[error("the reasoning effort `{0:.40}`")]
    Effort(String),
    #[error("reasoning within {0} tokens of output")]
    ReasoningWithin(u64),
    #[error("{0}")]
    Feature(&'static str),
}

pub(super) type Translated<T> = Result<T, Untranslatable>;

impl Untranslatable {
    /// Of a tool or a block, by its `type`.
    pub fn kind(what: &'static str, value: &Value) -> Self {
        Self::Kind { what, kind: string(&value["type"]) }
    }
}

pub(super) trait Translator {
    fn read_request(&self, body: &Value) -> Translated<Request>;
    fn write_request(&self, request: &Request, model: &str, profile: &Profile)
    -> Translated<Value>;
    /// A model's turn, as a reply holds it.
    fn read_turn(&self, turn: &Value) -> Translated<Vec<Block>>;
    fn write_turn(&self, blocks: &[Block], tools: &[Tool]) -> Translated<Value>;
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Request {
    pub turns: Vec<Turn>,
    pub tools: Vec<Tool>,
    /// None leaves it to the model.
    pub choice: Option<Choice>,
    pub one_call_a_turn: bool,
    pub max_tokens: Option<u64>,
    /// By their names in chat completions.
    pub settings: BTreeMap<&'static str, Value>,
    pub reasoning: Option<Reasoning>,
    pub shows_reasoning: bool,
    pub format: Option<Format>,
    pub verbosity: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Turn {
    pub speaker: Speaker,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Block {
    Text(String),
    Media(Media),
    /// What a reader may see of it.
    Reasoning(String),
    /// What the provider needs back of its model's reasoning, in its own dialect.
    Signed(Value),
    Call(ToolCall),
    Result {
        id: String,
        content: Vec<Block>,
        is_error: bool,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Media {
    pub mime: String,
    pub source: Source,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Source {
    Base64(String),
    Url(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tool {
    /// With its namespace, as `NAMESPACE__TOOL`.
    pub name: String,
    pub description: String,
    pub schema: Value,
    pub is_strict: bool,
    pub namespace: Option<String>,
    pub kind: ToolKind,
}

/// The Responses API has two kinds of tool that the others call as functions.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ToolKind {
    #[default]
    Function,
    FreeForm,
    Search,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Choice {
    None,
    Any,
    Tool(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Reasoning {
    Off,
    /// As much as the model sees fit.
    On,
    Effort(Effort),
    Budget(u64),
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub(super) enum Effort {
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Format {
    Json,
    Schema { schema: Value, is_strict: bool },
}

impl Request {
    /// Joins neighbouring turns of one speaker, and leaves out empty text, which some providers refuse.
    pub fn add(&mut self, speaker: Speaker, mut blocks: Vec<Block>) {
        blocks.retain(|block| !matches!(block, Block::Text(text) if text.trim().is_empty()));
        match self.turns.last_mut() {
            Some(last) if last.speaker == speaker => last.blocks.extend(blocks),
            _ if blocks.is_empty() => {}
            _ => self.turns.push(Turn { speaker, blocks }),
        }
        // Results must come straight after their calls.
        if let Some(last) = self.turns.last_mut() {
            last.blocks.sort_by_key(|block| !matches!(block, Block::Result { .. }));
        }
    }

    /// The system prompt and the other turns, for a dialect that has the system speak only first.
    pub fn split_system(&self) -> Translated<(String, Vec<Turn>)> {
        let opening = self.turns.first().filter(|turn| turn.speaker == Speaker::System);
        let mut rest = Self::default();
        for Turn { speaker, blocks } in &self.turns[usize::from(opening.is_some())..] {
            let is_model = *speaker == Speaker::Assistant;
            rest.add(if is_model { Speaker::Assistant } else { Speaker::User }, blocks.clone());
        }
        let opening = opening.map_or(&[][..], |turn| &turn.blocks);
        if opening.iter().any(|block| !matches!(block, Block::Text(_))) {
            return Err(Untranslatable::Feature("a system prompt that is not all text"));
        }
        Ok((text_of(opening), rest.turns))
    }
}

pub(super) fn text_of(blocks: &[Block]) -> String {
    let texts = blocks.iter().filter_map(|block| match block {
        Block::Text(text) => Some(text.as_str()),
        _ => None,
    });
    texts.collect::<Vec<_>>().join("\n\n")
}

pub(super) fn media_of(blocks: &[Block]) -> impl Iterator<Item = &Media> {
    blocks.iter().filter_map(|block| match block {
        Block::Media(media) => Some(media),
        _ => None,
    })
}

/// A result's text, for a dialect that has no other way to say that the call failed.
pub(super) fn result_text(content: &[Block], is_error: bool) -> String {
    format!("{}{}", if is_error { "[error] " } else { "" }, text_of(content))
}

impl Block {
    pub fn call(&self) -> Option<&ToolCall> {
        match self {
            Self::Call(call) => Some(call),
            _ => None,
        }
    }

    pub fn reasoning(&self) -> Option<&str> {
        match self {
            Self::Reasoning(text) => Some(text),
            _ => None,
        }
    }
}

impl Media {
    /// From a `data:` URL. Bare data, and what is at any other URL, is taken to be a `mime`.
    pub fn at(url: &str, mime: &str) -> Self {
        let (mime, source) =
            match url.strip_prefix("data:").and_then(|it| it.split_once(";base64,")) {
                Some((mime, data)) => (mime, Source::Base64(data.to_owned())),
                None if !url.contains("://") => (mime, Source::Base64(url.to_owned())),
                None => (mime, Source::Url(url.to_owned())),
            };
        Self { mime: mime.to_owned(), source }
    }

    pub fn url(&self) -> String {
        match &self.source {
            Source::Base64(data) => format!("data:{};base64,{data}", self.mime),
            Source::Url(url) => url.clone(),
        }
    }

    pub fn is_image(&self) -> bool {
        self.mime.starts_with("image/")
    }

    pub fn untranslatable(&self) -> Untranslatable {
        Untranslatable::Kind { what: "this input", kind: self.mime.clone() }
    }
}

pub(super) const ANY_IMAGE: &str = "image/*";
pub(super) const PDF: &str = "application/pdf";

impl Tool {
    /// From the `name`, `description` and `strict` of a definition.
    pub fn of(definition: &Value, schema: &Value) -> Self {
        let no_arguments = json!({"type": "object", "properties": {}});
        Self {
            name: string(&definition["name"]),
            description: string(&definition["description"]),
            schema: if schema.is_null() { no_arguments } else { schema.clone() },
            is_strict: definition["strict"] == true,
            ..Self::default()
        }
    }

    /// The name that the provider is given, and the one that a trajectory has without translation.
    pub fn given_and_own_name(&self) -> (String, String) {
        let dotted = self.namespace.as_ref().and_then(|namespace| {
            Some(format!("{namespace}.{}", self.name.strip_prefix(namespace)?.strip_prefix("__")?))
        });
        (crate::tool_names::valid(&self.name), dotted.unwrap_or_else(|| self.name.clone()))
    }

    /// Its definition, with the schema under `schema_field`.
    pub fn write(&self, schema_field: &str) -> Value {
        let mut definition =
            json!({"name": self.name, "description": self.description, schema_field: self.schema});
        if self.is_strict {
            definition["strict"] = true.into();
        }
        definition
    }
}

/// What each effort is worth in tokens, for a model that takes the other.
const BUDGETS: [(Effort, u64); 4] =
    [(Effort::Low, 2048), (Effort::Medium, 8192), (Effort::High, 24_576), (Effort::Max, 24_576)];

impl Reasoning {
    /// From an effort's name in any dialect.
    pub fn named(name: &Value) -> Translated<Option<Self>> {
        let Some(name) = name.as_str().map(str::to_lowercase) else { return Ok(None) };
        match serde_json::from_value(name.as_str().into()) {
            Ok(effort) => Ok(Some(Self::Effort(effort))),
            Err(_) if name == "none" => Ok(Some(Self::Off)),
            Err(_) => Err(Untranslatable::Effort(name)),
        }
    }

    pub fn effort(self) -> Option<Effort> {
        match self {
            Self::Off | Self::On => None,
            Self::Effort(effort) => Some(effort),
            Self::Budget(tokens) => {
                let enough = BUDGETS.into_iter().find(|&(_, budget)| budget >= tokens);
                Some(enough.map_or(Effort::High, |(effort, _)| effort))
            }
        }
    }

    pub fn budget(self) -> Option<u64> {
        match self {
            Self::Off | Self::On => None,
            Self::Budget(tokens) => Some(tokens),
            Self::Effort(effort) => {
                BUDGETS.into_iter().find(|&(known, _)| known >= effort).map(|(_, tokens)| tokens)
            }
        }
    }
}
