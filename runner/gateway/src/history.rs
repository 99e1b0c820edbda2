//! Edits a conversation in its dialect's own JSON, so that all that is not edited stays as it was.

use runner_model::conversation::{Message, Part, Speaker};
use runner_model::provider::Api;
use serde_json::{Value, json};

use crate::chat::Chat;
use crate::dialect::{self, flatten_block, items_in, object, openai_responses, string};

/// A request's `messages`, `input` or `contents`, or a reply's turn in that form.
pub(crate) struct History {
    api: Api,
    pub items: Vec<Value>,
}

#[derive(Clone)]
pub(crate) struct Piece {
    pub place: Place,
    pub speaker: Speaker,
    pub part: Part,
}

#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub item: usize,
    /// The item's list and the index in that, unless it is the item itself.
    within: Option<(&'static str, usize)>,
}

fn field(api: Api) -> &'static str {
    match api {
        Api::Anthropic | Api::OpenaiChat => "messages",
        Api::OpenaiResponses => "input",
        Api::Gemini => "contents",
    }
}

fn into_list(value: Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items,
        Value::Null => Vec::new(),
        Value::String(text) => vec![json!({"role": "user", "content": text})],
        one => vec![one],
    }
}

impl History {
    /// Leaves the request without it.
    pub fn take(api: Api, request: &mut Value) -> Self {
        let mut items = into_list(request.get_mut(field(api)).map(Value::take).unwrap_or_default());
        for parts in items.iter_mut().filter_map(|item| item.get_mut("parts")) {
            if parts.is_object() {
                *parts = json!([parts.take()]);
            }
        }
        Self { api, items }
    }

    pub fn put_back(self, request: &mut Value) {
        if !self.items.is_empty() || request.get(field(self.api)).is_some() {
            object(request).insert(field(self.api).to_owned(), self.items.into());
        }
    }

    pub fn of_messages(api: Api, messages: Vec<Message>) -> Self {
        let chat = Chat { messages, ..Chat::default() };
        let mut history = Self::take(api, &mut dialect::of(api).write_request(&chat, ""));
        if api == Api::OpenaiResponses {
            openai_responses::fit_outputs(&mut history.items);
        }
        // A reply need not name its speaker, and a request has to.
        let role = if api == Api::Gemini { "model" } else { "assistant" };
        for item in history.items.iter_mut().filter(|_| api != Api::OpenaiResponses) {
            object(item).entry("role").or_insert(role.into());
        }
        history
    }

    /// The reply's other candidates, which no defence has seen, are dropped.
    pub fn put_in_reply(mut self, reply: &mut Value) {
        let (list, turn) = match self.api {
            Api::OpenaiResponses => {
                return drop(object(reply).insert("output".into(), self.items.into()));
            }
            Api::Anthropic => {
                let content = self.items.pop().map(|mut item| item["content"].take());
                return drop(object(reply).insert("content".into(), content.into()));
            }
            Api::OpenaiChat => ("choices", "message"),
            Api::Gemini => ("candidates", "content"),
        };
        if let Some(candidates) = reply.get_mut(list).and_then(Value::as_array_mut) {
            candidates.truncate(1);
            for (candidate, item) in candidates.iter_mut().zip(self.items) {
                object(candidate).insert(turn.to_owned(), item);
            }
        }
    }

    pub fn pieces(&self) -> Vec<Piece> {
        let mut pieces = Vec::new();
        for (index, item) in self.items.iter().enumerate() {
            let Message { speaker, parts, .. } = dialect::of(self.api).read_item(item);
            let mut calls = 0..;
            for (at, part) in parts.into_iter().enumerate() {
                let within = match (self.api, &part) {
                    (Api::Gemini, _) => Some(("parts", at)),
                    (Api::OpenaiChat, Part::ToolCall(_)) => {
                        calls.next().map(|at| ("tool_calls", at))
                    }
                    (Api::Anthropic, _) | (Api::OpenaiResponses, Part::Text { .. }) => {
                        item["content"].is_array().then_some(("content", at))
                    }
                    _ => None,
                };
                pieces.push(Piece { place: Place { item: index, within }, speaker, part });
            }
        }
        pieces
    }

    pub fn get(&self, Place { item, within }: Place) -> &Value {
        within.map_or(&self.items[item], |(list, at)| &self.items[item][list][at])
    }

    /// Its text, unless it is a call, reasoning, media or a list of tools.
    pub fn text<'a>(&self, piece: &'a Piece) -> Option<&'a str> {
        let value = self.get(piece.place);
        match &piece.part {
            Part::Text { text } if piece.place.within.is_none() || value["text"].is_string() => {
                Some(text)
            }
            Part::ToolResult { text, .. } if !value["tools"].is_array() => Some(text),
            _ => None,
        }
    }

    pub fn set_text(&mut self, piece: &Piece, text: &str, keeps_media: bool) {
        // Providers refuse an empty text.
        let text = if text.trim().is_empty() { "(no text)" } else { text };
        let (api, Place { item, within }) = (self.api, piece.place);
        let value = match within {
            Some((list, at)) => items_in(&mut self.items[item], list).get_mut(at),
            None => self.items.get_mut(item),
        };
        let Some(fields) = value.map(object) else { return };
        let (field, kind) = match (api, &piece.part) {
            (_, Part::Text { .. }) if within.is_some() => ("text", ""),
            (Api::Gemini, _) => {
                let is_result =
                    |name: &str| dialect::gemini::camel_case(name) == "functionResponse";
                for (_, result) in fields.iter_mut().filter(|(name, _)| is_result(name)) {
                    let key =
                        if result["response"]["error"].is_null() { "output" } else { "error" };
                    object(result).retain(|name, _| keeps_media || name != "parts");
                    result["response"] = json!({key: text});
                }
                return;
            }
            (Api::OpenaiResponses, Part::ToolResult { .. }) => ("output", "input_text"),
            _ => ("content", "text"),
        };
        fields.shift_remove("refusal");
        set_content(fields.entry(field).or_insert(Value::Null), (kind, text), keeps_media);
    }

    /// The places after it are then one less.
    pub fn remove(&mut self, Place { item, within }: Place) {
        match within {
            None => drop(self.items.remove(item)),
            Some((list, at)) => drop(self.list(item, list).map(|list| list.remove(at))),
        }
    }

    /// Before the `at`-th of `siblings`, or else after the last. The places after it are then one more.
    pub fn insert(&mut self, siblings: &[Place], at: usize, value: Value) {
        let after_last = || siblings.last().map(|last| (last, 1));
        let Some((beside, offset)) = siblings.get(at).map(|next| (next, 0)).or_else(after_last)
        else {
            return;
        };
        match beside.within {
            None => self.items.insert(beside.item + offset, value),
            Some((list, at)) => {
                self.list(beside.item, list)
                    .into_iter()
                    .for_each(|list| list.insert(at + offset, value.clone()));
            }
        }
    }

    fn list(&mut self, item: usize, name: &str) -> Option<&mut Vec<Value>> {
        self.items[item].get_mut(name)?.as_array_mut()
    }
}

/// In a list of blocks the last text takes it, since that is where a mark for the cache stands.
fn set_content(content: &mut Value, (kind, text): (&str, &str), keeps_media: bool) {
    let Some(blocks) = content.as_array_mut() else { return *content = text.into() };
    let is_media = |block: &Value| flatten_block(block) == format!("[{}]", string(&block["type"]));
    let last = blocks.iter().rfind(|block| block["text"].is_string());
    let mut own = last.cloned().unwrap_or_else(|| json!({"type": kind}));
    own["text"] = text.into();
    blocks.retain(|block| keeps_media && !block["text"].is_string() && is_media(block));
    blocks.push(own);
}

/// Neighbouring pieces of one speaker make one message.
pub(crate) fn add_piece(messages: &mut Vec<Message>, speaker: Speaker, part: Part) {
    match messages.last_mut() {
        Some(last) if last.speaker == speaker => last.parts.push(part),
        _ => messages.push(Message::new(speaker, vec![part])),
    }
}
