use aws_smithy_eventstream::frame::write_message_to;
use aws_smithy_types::event_stream::{Header, HeaderValue, Message};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use futures::{StreamExt, stream};
use serde_json::json;

use super::claude::error;
use super::*;
use crate::dialect::Endpoint;

fn frame(headers: &[(&'static str, &'static str)], payload: &Value) -> Vec<u8> {
    let headers =
        headers.iter().map(|&(name, value)| Header::new(name, HeaderValue::String(value.into())));
    let mut bytes = Vec::new();
    write_message_to(&Message::new_from_parts(headers.collect(), payload.to_string()), &mut bytes)
        .unwrap();
    bytes
}

fn chunk(data: &str) -> Vec<u8> {
    let headers = [(":message-type", "event"), (":event-type", "chunk")];
    frame(&headers, &json!({"bytes": STANDARD.encode(data)}))
}

async fn decode(chunks: &[&[u8]]) -> Result<String, ExchangeError> {
    let chunks = Vec::from_iter(chunks.iter().map(|chunk| Ok(Bytes::copy_from_slice(chunk))));
    let body = event_stream::as_server_sent_events(stream::iter(chunks).boxed());
    let mut response = Response { body, ..Response::new(200, String::new()) };
    Ok(String::from_utf8(response.whole_body().await?).unwrap())
}

#[tokio::test]
async fn an_event_stream_cut_at_any_byte_gives_the_same_events() {
    let wire = [
        chunk(r#"{"text":"é \ud83d","type":"a"}"#),
        frame(&[(":message-type", "event"), (":event-type", "new")], &json!({})),
        frame(
            &[(":message-type", "exception"), (":exception-type", "throttlingException")],
            &json!({"message": "Wait."}),
        ),
    ]
    .concat();
    let error = error("rate_limit_error", "throttlingException: Wait.");
    let expected = format!(
        "event: a\ndata: {{\"text\":\"é \\ud83d\",\"type\":\"a\"}}\n\n:\n\nevent: error\ndata: {error}\n\n"
    );
    for cut in 0..wire.len() {
        assert_eq!(decode(&[&wire[..cut], &wire[cut..]]).await.unwrap(), expected, "cut at {cut}");
    }
}

#[tokio::test]
async fn a_frame_with_any_byte_changed_gives_no_event() {
    let whole = chunk(r#"{"type":"a"}"#);
    for place in 0..whole.len() {
        let mut wire = whole.clone();
        wire[place] ^= 0x41;
        let error = decode(&[&wire]).await.unwrap_err();
        assert!(matches!(error, ExchangeError::Damaged(_)), "{error}");
    }
}

fn invoked(headers: &[(&str, &str)], body: Value) -> Value {
    let mut request = Request::default();
    headers.iter().for_each(|(name, value)| request.set(name, value));
    let body = bedrock::invoke(Endpoint::Inference, &body, &mut request);
    assert_eq!(Vec::from_iter(request.headers.keys()), ["accept"]);
    body
}

#[test]
fn bedrock_takes_in_the_body_what_anthropic_takes_beside_it() {
    let mark = json!({"type": "ephemeral"});
    let clear = json!({"type": "clear_tool_uses_20250919"});
    let body = json!({
        "model": "m", "stream": true, "anthropic_beta": ["a"], "cache_control": mark,
        "context_management": {"edits": [{"type": "clear_thinking_20251015", "keep": "all"}, clear]},
        "messages": [{"role": "user", "content": "Hello."}],
    });
    let expected = json!({
        "anthropic_beta": ["a", "b"], "anthropic_version": "bedrock-2023-05-31",
        "context_management": {"edits": [clear]},
        "messages": [{"role": "user", "content": [{"type": "text", "text": "Hello.", "cache_control": mark}]}],
    });
    assert_eq!(
        invoked(&[("anthropic-version", "2023-06-01"), ("anthropic-beta", "a, b")], body),
        expected
    );
    let later = invoked(&[("anthropic-version", "2026-10-21")], json!({}));
    assert_eq!(later, json!({"anthropic_version": "2026-10-21"}));
}

#[test]
fn a_body_of_the_wrong_shape_is_left_for_the_cloud_to_refuse() {
    for odd in [json!(1), json!("a"), json!([1]), json!([{"content": [1]}]), json!({"edits": 1})] {
        let body =
            json!({"cache_control": {}, "messages": odd, "tools": odd, "context_management": odd});
        assert_eq!(invoked(&[], body)["messages"], odd);
    }
}

#[test]
fn a_beta_that_the_cloud_lacks_is_left_out_unless_the_manifest_chose_it() {
    let kept = |headers: &[(&str, &str)]| {
        let headers =
            headers.iter().map(|&(name, value)| (name.to_owned(), value.parse().unwrap()));
        let mut request = Request::default();
        request.set("anthropic-beta", "new-2027-01-01,effort-2025-11-24");
        Betas::new(&headers.collect()).keep(claude::BEDROCK_BETAS, &mut request);
        claude::betas(&request)
    };
    assert_eq!(kept(&[]), ["effort-2025-11-24"]);
    assert_eq!(kept(&[("Anthropic-Beta", "")]), ["new-2027-01-01", "effort-2025-11-24"]);
}

#[test]
fn awss_errors_get_the_status_and_the_words_that_others_give_them() {
    let refusal = |status, body: Value| {
        let (status, body) = bedrock::refusal(status, Some("E"), body.to_string());
        (status, serde_json::from_str::<Value>(&body).unwrap()["error"]["message"].take())
    };
    for (status, message, expected, words) in [
        (403, "Denied.", 401, ""),
        (400, "The provided model identifier is invalid.", 404, ""),
        (400, "Input is too long for requested model.", 400, "prompt is too long: "),
        (429, "Too many tokens.", 429, ""),
    ] {
        let said = format!("E: {words}{message}");
        assert_eq!(refusal(status, json!({"message": message})), (expected, said.into()));
    }
    // A model maker's own refusal is not about the credential.
    assert_eq!(refusal(403, json!({"error": {"message": "Stopped."}})), (403, "Stopped.".into()));
}
