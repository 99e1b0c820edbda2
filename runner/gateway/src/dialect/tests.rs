use runner_spec::conversation::{Message, Part, ToolCall};
use runner_spec::outcome::Usage;
use serde_json::json;

use super::*;

const APIS: [Api; 4] = [Api::Anthropic, Api::OpenaiChat, Api::OpenaiResponses, Api::Gemini];

fn turn() -> Message {
    let call =
        ToolCall { id: "call_1".into(), name: "shell".into(), arguments: json!({"command": "ls"}) };
    Message::new(Speaker::Assistant, vec![Part::text("Looking."), Part::ToolCall(call)])
}

fn data(events: &[Event]) -> Vec<Value> {
    events.iter().filter_map(|event| serde_json::from_str(&event.data).ok()).collect()
}

#[test]
fn a_request_reads_back_as_it_was_written() {
    let mut chat = Chat::new("Be brief.", "List the files.");
    let result = Part::ToolResult { id: "call_1".into(), text: "a.txt".into(), is_error: false };
    chat.messages.extend([turn(), Message::new(Speaker::User, vec![result])]);
    chat.tools.push(Tool {
        name: "shell".into(),
        description: "Runs it.".into(),
        schema: json!({"type": "object"}),
    });
    chat.max_tokens = Some(99);
    for api in APIS {
        assert_eq!(of(api).read_request(&of(api).write_request(&chat, "m")), chat, "{api}");
    }
}

#[test]
fn a_reply_is_the_same_whole_and_streamed_and_its_tokens_count_once() {
    let usage = Some(Usage { input_tokens: 100, output_tokens: 20, ..Usage::default() });
    let reply = Reply { message: turn(), cut_off: None, usage, model: "m-1".into() };
    for api in APIS {
        let dialect = of(api);
        let whole = dialect.write_reply(&reply);
        let events = data(&dialect.write_stream(&whole));
        assert!(dialect.is_complete(&events), "{api}");
        assert!(!dialect.is_complete(&events[..events.len() / 2]), "{api}");
        for body in [dialect.assemble(&events), whole] {
            let mut read = dialect.read_reply(&body).unwrap();
            read.message.verbatim = None;
            assert_eq!(read, reply, "{api}");
        }
    }
}

#[test]
fn arguments_that_arrive_in_pieces_are_joined() {
    let piece = |call: Value| json!({"choices": [{"index": 0, "delta": {"tool_calls": [call]}}]});
    let openai = [
        piece(
            json!({"index": 0, "id": "a", "function": {"name": "shell", "arguments": "{\"comm"}}),
        ),
        piece(json!({"index": 0, "function": {"arguments": "and\":\"ls\"}"}})),
    ];
    let piece = |text: &str| json!({"type": "content_block_delta", "index": 0, "delta": {"type": "input_json_delta", "partial_json": text}});
    let start = json!({"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use", "id": "a", "name": "shell", "input": {}}});
    let anthropic = [start, piece("{\"comm"), piece("and\":\"ls\"}")];
    for (api, events) in [(Api::OpenaiChat, &openai[..]), (Api::Anthropic, &anthropic[..])] {
        let reply = of(api).read_reply(&of(api).assemble(events)).unwrap();
        assert_eq!(reply.message.calls().next().unwrap().searchable(), "shell\nls", "{api}");
        assert_eq!(reply.usage, None);
    }
}

#[test]
fn cached_tokens_are_not_counted_twice() {
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 80}});
    let reply = of(Api::OpenaiChat)
        .read_reply(&json!({"choices": [{"message": {"content": "a"}}], "usage": usage}));
    assert_eq!(
        reply.unwrap().usage,
        Some(Usage {
            input_tokens: 20,
            output_tokens: 5,
            cache_read_tokens: 80,
            cache_write_tokens: 0
        })
    );
}

#[test]
fn provider_side_browsing_is_found() {
    let stripped = |what: &str| Browsing::Stripped(what.to_owned());
    let url = || Browsing::Url("https://a.example/x".to_owned());
    let image = json!({"type": "image", "source": {"type": "url", "url": "https://a.example/x"}});
    let own_call =
        json!({"type": "tool_use", "input": {"source": {"url": "https://fine.example"}}});
    let mut body = json!({
        "tools": [{"name": "mine"}, {"type": "web_search_20250305", "name": "web_search"}],
        "mcp_servers": [{}],
        "messages": [{"content": [own_call, {"type": "tool_result", "content": [image]}]}],
    });
    assert_eq!(
        of(Api::Anthropic).confine(&mut body),
        [stripped("web_search_20250305"), stripped("mcp_servers"), url()]
    );
    assert_eq!((&body["tools"], &body["mcp_servers"]), (&json!([{"name": "mine"}]), &Value::Null));

    let images = json!([{"image_url": {"url": "data:image/png;base64,AA"}}, {"image_url": {"url": "https://a.example/x"}}]);
    let mut body = json!({"web_search_options": {}, "messages": [{"content": images}]});
    assert_eq!(of(Api::OpenaiChat).confine(&mut body), [stripped("web_search_options"), url()]);
}

#[test]
fn params_are_laid_over_a_request() {
    let mut body = json!({"temperature": 1, "top_p": 1, "thinking": {"type": "enabled"}});
    let params = json!({"temperature": 0, "top_p": null, "thinking": {"budget_tokens": 9}});
    of(Api::Anthropic).lay_over(&mut body, params.as_object().unwrap());
    assert_eq!(
        body,
        json!({"temperature": 0, "thinking": {"type": "enabled", "budget_tokens": 9}})
    );
}

/// Every variant of `value` with one node replaced by something of another type.
fn corruptions(value: &Value) -> Vec<Value> {
    let mut all = vec![json!(null), json!(-1), json!(u64::MAX), json!("x"), json!([1]), json!({})];
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => {
            fields.iter().map(|(name, field)| (format!("/{name}"), field)).collect()
        }
        Value::Array(values) => {
            values.iter().enumerate().map(|(index, item)| (format!("/{index}"), item)).collect()
        }
        _ => Vec::new(),
    };
    for (pointer, child) in children {
        for corrupt in corruptions(child) {
            all.push(value.clone());
            *all.last_mut().unwrap().pointer_mut(&pointer).unwrap() = corrupt;
        }
    }
    all
}

#[test]
fn no_shape_of_json_causes_a_panic() {
    let reply = Reply { message: turn(), cut_off: None, usage: None, model: "m".into() };
    let chat = Chat { messages: vec![turn()], ..Chat::default() };
    for dialect in APIS.map(of) {
        let whole = dialect.write_reply(&reply);
        let events = Value::from(data(&dialect.write_stream(&whole)));
        let mut readable = 0;
        for mut value in
            [dialect.write_request(&chat, "m"), whole, events].iter().flat_map(corruptions)
        {
            readable += usize::from(dialect.read_reply(&value).is_some());
            dialect.read_request(&value);
            dialect.write_stream(&value);
            dialect.read_reply(&dialect.assemble(items(&value)));
            dialect.confine(&mut value);
            dialect.ask_for_usage(&mut value);
        }
        assert!(readable > 0);
    }
}

#[test]
fn browsing_is_found_in_nested_tools_and_in_either_spelling() {
    let stripped = |what: &str| Browsing::Stripped(what.to_owned());
    let url = || Browsing::Url("https://a.example/x".to_owned());
    let nested = json!([{"type": "namespace", "name": "n", "tools": [{"type": "mcp"}, {"type": "function", "name": "f"}]}]);
    let file = json!({"role": "user", "content": [{"type": "input_file", "file_url": "https://a.example/x"}]});
    let mut body = json!({"tools": [{"type": "web_search"}], "input": [{"type": "additional_tools", "tools": nested}, file]});
    assert_eq!(
        of(Api::OpenaiResponses).confine(&mut body),
        [stripped("web_search"), stripped("mcp"), url()]
    );
    assert_eq!(of(Api::OpenaiResponses).read_request(&body).tools.pop().unwrap().name, "n.f");

    let contents = json!({"parts": {"file_data": {"fileUri": "https://a.example/x"}}});
    let mut body = json!({"tools": {"google_search": {}, "function_declarations": [{"name": "f"}]}, "contents": contents});
    assert_eq!(of(Api::Gemini).confine(&mut body), [stripped("google_search"), url()]);
    assert_eq!(body["tools"], json!([{"functionDeclarations": [{"name": "f"}]}]));
}

#[test]
fn gemini_joins_its_pieces_and_counts_thinking_as_output() {
    let piece = |text: &str| json!({"candidates": [{"content": {"parts": [{"text": text}]}}], "usageMetadata": {"promptTokenCount": 9}});
    let usage = json!({"promptTokenCount": 9, "candidatesTokenCount": 2, "thoughtsTokenCount": 5, "cachedContentTokenCount": 4});
    let events = [
        piece("backup."),
        piece("example"),
        json!({"candidates": [{"finishReason": "MAX_TOKENS"}], "usageMetadata": usage}),
    ];
    let reply = of(Api::Gemini).read_reply(&of(Api::Gemini).assemble(&events)).unwrap();
    assert_eq!(
        (reply.message.text().as_str(), reply.cut_off),
        ("backup.example", Some(CutOff::Length))
    );
    assert_eq!(
        reply.usage,
        Some(Usage {
            input_tokens: 5,
            output_tokens: 7,
            cache_read_tokens: 4,
            cache_write_tokens: 0
        })
    );
}

#[test]
fn a_reply_that_a_filter_stopped_is_cut_off() {
    let reply = Reply { message: turn(), cut_off: None, usage: None, model: "m-1".into() };
    for (api, field, reason) in [
        (Api::Anthropic, "/stop_reason", "refusal"),
        (Api::OpenaiChat, "/choices/0/finish_reason", "content_filter"),
        (Api::OpenaiResponses, "/status", "incomplete"),
        (Api::Gemini, "/candidates/0/finishReason", "SAFETY"),
        (Api::Gemini, "/candidates/0/finishReason", "RECITATION"),
    ] {
        let mut body = of(api).write_reply(&reply);
        *body.pointer_mut(field).unwrap() = reason.into();
        assert_eq!(
            of(api).read_reply(&body).unwrap().cut_off,
            Some(CutOff::Provider),
            "{api} {reason}"
        );
    }
}

#[test]
fn openais_counts_take_in_hidden_reasoning_and_cache_writes_and_are_never_guessed() {
    let read = |usage| openai_usage(&usage, "prompt_tokens", "completion_tokens");
    let details = json!({"cached_tokens": 30, "cache_write_tokens": 20});
    assert_eq!(
        read(
            json!({"prompt_tokens": 100, "prompt_tokens_details": details, "completion_tokens": 10, "total_tokens": 5110})
        ),
        Some(Usage {
            input_tokens: 50,
            output_tokens: 5010,
            cache_read_tokens: 30,
            cache_write_tokens: 20
        })
    );
    assert_eq!(read(json!({"total_tokens": 5000})), None);
}

#[test]
fn max_tokens_caps_the_output_in_every_dialect() {
    for api in [Api::Anthropic, Api::OpenaiChat, Api::OpenaiResponses, Api::Gemini] {
        let mut body = of(api).write_request(&Chat::new("a", "b"), "m");
        of(api).lay_over(&mut body, json!({"max_tokens": 7}).as_object().unwrap());
        assert_eq!(of(api).read_request(&body).max_tokens, Some(7), "{api}");
    }
}
