//! Takes out of a sandbox's request all that is not known to be safe.
//!
//! A provider that fetches or runs code for an agent would be a way round the closed network.

mod known;

use runner_model::provider::Api;
use serde_json::Value;

use crate::dialect::gemini::camel_case;
use crate::dialect::{items_in, items_mut, object};
use known::{Known, has};

const CONVERSATION: &str =
    "system instructions messages input contents systemInstruction generateContentRequest";

#[derive(Debug, PartialEq)]
pub enum Violation {
    /// A beta, a field, a tool or a block, now removed.
    Stripped(String),
    /// An input that the provider would fetch.
    Url(String),
}

pub fn request(api: Api, body: &mut Value, headers: &mut Vec<(String, String)>) -> Vec<Violation> {
    let mut confiner = Confiner { known: known::of(api), stripped: Vec::new() };
    match api {
        Api::Gemini => confiner.gemini(body),
        _ => {
            let fields = confiner.known.fields;
            confiner.fields(body, |name| has(fields, name));
            confiner.typed(body);
        }
    }
    headers.retain_mut(|(name, value)| confiner.betas(name, value));
    let mut violations: Vec<Violation> =
        confiner.stripped.into_iter().map(Violation::Stripped).collect();
    for (name, field) in body.as_object().into_iter().flatten() {
        if has(CONVERSATION, &camel_case(name)) {
            find_urls(field, &mut violations);
        }
    }
    violations
}

struct Confiner {
    known: Known,
    stripped: Vec<String>,
}

impl Confiner {
    /// Returns whether anything is left of the header.
    fn betas(&mut self, header: &str, value: &mut String) -> bool {
        let Some((_, known)) = known::BETAS.iter().find(|(name, _)| *name == header) else {
            return true;
        };
        let betas = value.split(',').map(str::trim).filter(|beta| !beta.is_empty());
        let (kept, others): (Vec<&str>, Vec<&str>) = betas.partition(|beta| has(known, beta));
        self.stripped.extend(others.iter().map(|beta| format!("{header}: {beta}")));
        *value = kept.join(",");
        !value.is_empty()
    }

    fn fields(&mut self, holder: &mut Value, is_known: impl Fn(&str) -> bool) {
        let Some(fields) = holder.as_object_mut() else { return };
        fields.retain(|name, value| {
            let is_kept = is_known(name);
            self.stripped.extend((!is_kept && !value.is_null()).then(|| name.clone()));
            is_kept
        });
    }

    /// Removes the members of a list whose `type` is not known. Returns whether there were any.
    fn members(&mut self, members: &mut Vec<Value>, known: &str) -> bool {
        let before = members.len();
        members.retain(|member| {
            // A change of tools in mid-conversation has the tool one level down.
            let kinds =
                [member, &member["tool"], &member["definition"]].map(|held| held["type"].as_str());
            let unknown = kinds.into_iter().flatten().find(|kind| !has(known, kind));
            self.stripped.extend(unknown.map(str::to_owned));
            unknown.is_none()
        });
        members.len() < before
    }

    /// In the dialects whose tools and blocks have a `type`. Either can stand at any depth.
    fn typed(&mut self, holder: &mut Value) {
        // Such a change has a list for each thing that it does, such as `add`.
        if let Some(Value::Object(changes)) = holder.get_mut("tools") {
            for list in changes.values_mut().filter_map(Value::as_array_mut) {
                self.members(list, self.known.tools);
                let definitions = list.iter_mut().filter_map(|entry| entry.get_mut("definition"));
                definitions.for_each(|definition| self.typed(definition));
            }
        }
        if let Some(Value::Array(tools)) = holder.get_mut("tools")
            && self.members(tools, self.known.tools)
        {
            if tools.is_empty() {
                object(holder).shift_remove("tools");
            }
            object(holder).shift_remove("tool_choice");
        }
        items_in(holder, "tools").iter_mut().for_each(|tool| self.typed(tool));
        // A call's `input` is its arguments.
        let input = if holder["type"].is_null() { "input" } else { "output" };
        for field in ["system", "messages", input, "content"] {
            let Some(Value::Array(list)) = holder.get_mut(field) else { continue };
            self.members(list, self.known.content);
            list.retain_mut(|member| {
                let was_empty = is_empty_message(member);
                self.typed(member);
                was_empty || !is_empty_message(member)
            });
        }
    }

    fn gemini(&mut self, body: &mut Value) {
        let Known { fields, tools, content } = self.known;
        let among = |list| move |name: &str| has(list, &camel_case(name));
        self.fields(body, among(fields));
        for (name, value) in body.as_object_mut().into_iter().flatten() {
            match camel_case(name).as_str() {
                "generateContentRequest" => self.gemini(value),
                "generationConfig" => self.fields(value, among(known::GEMINI_SETTINGS)),
                "tools" => {
                    list_mut(value).iter_mut().for_each(|group| self.fields(group, among(tools)));
                    let groups = list_mut(value).iter().filter(|group| !is_empty_object(group));
                    *value = groups.cloned().collect();
                }
                "contents" | "systemInstruction" => {
                    let parts = list_mut(value).iter_mut().filter_map(|turn| turn.get_mut("parts"));
                    parts.flat_map(list_mut).for_each(|part| self.fields(part, among(content)));
                }
                _ => {}
            }
        }
    }
}

fn is_empty_message(member: &Value) -> bool {
    member["role"].is_string() && member["content"].as_array().is_some_and(Vec::is_empty)
}

fn is_empty_object(value: &Value) -> bool {
    value.as_object().is_some_and(|fields| fields.is_empty())
}

/// Gemini takes a list of one without its brackets.
fn list_mut(value: &mut Value) -> &mut [Value] {
    if value.is_object() { std::slice::from_mut(value) } else { items_mut(value) }
}

/// The URLs in any block, other than inline data. A tool's arguments are not blocks.
fn find_urls(value: &Value, found: &mut Vec<Violation>) {
    match value {
        Value::Array(values) => values.iter().for_each(|value| find_urls(value, found)),
        Value::Object(fields) => {
            for (name, field) in fields {
                let url = match camel_case(name).as_str() {
                    "input" | "args" | "arguments" | "response" | "tools" => continue,
                    // As a string, it is only a search result's label.
                    "source" => field["url"].as_str(),
                    "imageUrl" | "videoUrl" | "audioUrl" | "fileUrl" | "fileUri" => {
                        field["url"].as_str().or(field.as_str())
                    }
                    "fileData" => field.as_str().filter(|data| data.contains("://")),
                    _ => None,
                };
                let remote = url.filter(|url| !url.starts_with("data:"));
                found.extend(remote.map(|url| Violation::Url(url.to_owned())));
                find_urls(field, found);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const URL: &str = "https://a.example/x";

    fn confine(api: Api, mut body: Value) -> (Vec<String>, Value) {
        let name = |violation| match violation {
            Violation::Stripped(name) | Violation::Url(name) => name,
        };
        (request(api, &mut body, &mut Vec::new()).into_iter().map(name).collect(), body)
    }

    #[test]
    fn what_is_not_known_is_stripped_at_any_depth() {
        let hi = json!({"role": "user", "content": "hi"});
        let addition = json!({"role": "system", "content": [{"type": "tool_addition", "tool": {"type": "tool_definition"}}]});
        let tools = json!([{"name": "mine"}, {"type": "web_search_20250305"}]);
        let body = json!({"tools": tools, "fallbacks": [], "next_year": 1, "container": null, "messages": [hi, addition]});
        let (found, left) = confine(Api::Anthropic, body);
        assert_eq!(found, ["fallbacks", "next_year", "web_search_20250305", "tool_definition"]);
        assert_eq!(left, json!({"tools": [{"name": "mine"}], "messages": [hi]}));

        let nested =
            json!([{"type": "namespace", "tools": [{"type": "mcp"}, {"type": "function"}]}]);
        let input = json!([{"type": "additional_tools", "tools": nested}, {"type": "mcp_approval_response"}]);
        let body =
            json!({"tools": [{"type": "web_search"}], "input": input, "prompt": {}, "type": "x"});
        let (found, left) = confine(Api::OpenaiResponses, body);
        assert_eq!(found, ["prompt", "type", "web_search", "mcp_approval_response", "mcp"]);
        assert_eq!(left["input"][0]["tools"][0]["tools"], json!([{"type": "function"}]));

        let added = json!([{"definition": {"type": "mcp"}}, {"definition": {"type": "function"}}]);
        let update = json!({"type": "configuration_update", "tools": {"add": added}});
        let (found, left) = confine(Api::OpenaiResponses, json!({"input": [update]}));
        assert_eq!(found, ["mcp"]);
        assert_eq!(left["input"][0]["tools"]["add"], json!([added[1]]));

        let (found, left) = confine(Api::OpenaiChat, json!({"models": ["b"], "top_k": 3}));
        assert_eq!((found, left), (vec!["models".to_owned()], json!({"top_k": 3})));
    }

    #[test]
    fn gemini_is_confined_in_either_spelling() {
        let tools = json!({"google_search": {}, "function_declarations": [{"name": "f"}]});
        let settings = json!({"top_k": 3, "routing_config": {}});
        let body = json!({"tools": tools, "generation_config": settings, "cachedContent": "c"});
        let (found, left) = confine(Api::Gemini, body);
        assert_eq!(found, ["cachedContent", "google_search", "routing_config"]);
        let tools = json!([{"function_declarations": [{"name": "f"}]}]);
        assert_eq!(left, json!({"tools": tools, "generation_config": {"top_k": 3}}));
    }

    #[test]
    fn an_input_by_url_is_found_and_a_calls_arguments_are_left_alone() {
        let image = json!({"type": "image", "source": {"type": "url", "url": URL}});
        let call =
            json!({"type": "tool_use", "input": {"source": {"url": "https://fine.example"}}});
        let inline = json!({"image_url": {"url": "data:image/png;base64,AA"}});
        for (api, body) in [
            (
                Api::Anthropic,
                json!({"messages": [{"content": [call, {"type": "tool_result", "content": [image]}]}]}),
            ),
            (
                Api::OpenaiChat,
                json!({"messages": [{"content": [inline, {"image_url": {"url": URL}, "source": URL}]}]}),
            ),
            (Api::OpenaiChat, json!({"messages": [{"content": [{"file": {"file_data": URL}}]}]})),
            (
                Api::OpenaiResponses,
                json!({"input": [{"content": [{"type": "input_file", "file_url": URL}]}]}),
            ),
            (
                Api::Gemini,
                json!({"contents": {"parts": {"fileData": {}, "file_Data": {"fileUri": URL}}}}),
            ),
        ] {
            assert_eq!(confine(api, body.clone()), (vec![URL.to_owned()], body), "{api}");
        }
    }

    #[test]
    fn only_known_betas_are_passed_on() {
        let header = |value: &str| vec![("anthropic-beta".to_owned(), value.to_owned())];
        let mut headers = header("effort-2025-11-24, inline-tools-2026-09-15");
        let found = request(Api::Anthropic, &mut json!({}), &mut headers);
        assert_eq!(found, [Violation::Stripped("anthropic-beta: inline-tools-2026-09-15".into())]);
        assert_eq!(headers, header("effort-2025-11-24"));
        let mut headers = header("effort-2027-01-01");
        request(Api::Anthropic, &mut json!({}), &mut headers);
        assert_eq!(headers, []);
    }
}
