use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use proptest::prelude::*;
use runner_model::Digest;
use serde_json::{Value, json};

use super::*;

const KEY: &str = "made-up-Key-0a1b2c3d4e5f6>>>???";

fn scrubber(value: &str, exposure: Exposure) -> Scrubber {
    Scrubber::new([Secret { value: value.to_owned(), exposure }])
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    flate2::read::GzEncoder::new(bytes, Default::default()).read_to_end(&mut packed).unwrap();
    packed
}

fn wrapped(text: &str, width: usize) -> String {
    Vec::from_iter(text.as_bytes().chunks(width).map(String::from_utf8_lossy)).join("\n")
}

#[test]
fn a_key_is_scrubbed_in_each_encoding_however_short_it_is() {
    for key in [KEY, "k9Zq7w", "pass\"wo\\rd-17"] {
        let scrubber = scrubber(key, Exposure::Kept);
        assert_eq!(scrubber.text(&format!("A={key}.")), "A=[REDACTED].");
        for prefix in ["", "a ", "ab ", "KEY="] {
            let text = format!("{prefix}{key}\nrest");
            let lines = wrapped(&STANDARD.encode(&text), 20);
            let in_json = [json!(lines).to_string(), json!(text).to_string()];
            let encoded = [URL_SAFE.encode(&text), hex::encode_upper(&text), lines];
            for encoded in encoded.into_iter().chain(in_json) {
                assert!(scrubber.text(&encoded).contains(REDACTED), "{encoded}");
            }
        }
    }
    assert_eq!(scrubber(KEY, Exposure::Kept).text(&KEY.to_lowercase()), REDACTED);
    assert_eq!(scrubber("k9Zq7w", Exposure::Kept).text("xk9Zq7wx"), "xk9Zq7wx");
}

#[test]
fn long_tokens_that_begin_alike_are_scrubbed_by_clones_made_before_them() {
    let token = |number: usize| {
        let body: String =
            (0..16).map(|part| Digest::of([number as u8, part]).hex().to_owned()).collect();
        format!("eyJ0eXAiOiJKV1QiLCJhbGciOiJSUzI1NiJ9.{body}/~")
    };
    let scrubber = scrubber(KEY, Exposure::Kept);
    let clone = scrubber.clone();
    (0..20).for_each(|number| scrubber.add(&token(number)));
    let in_a_form = token(7).replace('/', "%2F").replace('~', "%7E");
    for written in [token(0), token(19), hex::encode(token(10)), in_a_form] {
        assert_eq!(clone.text(&format!("<{written}> {KEY}")), "<[REDACTED]> [REDACTED]");
    }
    assert_eq!(clone.text(&token(20)), token(20));
}

#[test]
fn a_key_is_scrubbed_wherever_the_stream_is_cut() {
    let text = format!("{0}{KEY} after{0}", "x".repeat(150));
    let scrubber = scrubber(KEY, Exposure::Kept);
    for cut in 0..text.len() {
        let mut stream = scrubber.stream();
        let (first, second) = text.as_bytes().split_at(cut);
        let out = [stream.push(first), stream.push(second), stream.finish()].concat();
        assert_eq!(String::from_utf8(out).unwrap(), text.replace(KEY, REDACTED), "cut at {cut}");
    }
}

#[test]
fn what_a_size_limit_leaves_of_a_key_is_scrubbed() {
    let scrubber = scrubber(KEY, Exposure::Given);
    for length in 6..KEY.len() {
        assert_eq!(scrubber.text(&format!("a {}", &KEY[..length])), "a [REDACTED]");
    }
    for length in KEY.len() / 2..KEY.len() {
        for part in KEY.as_bytes().windows(length).map(String::from_utf8_lossy) {
            assert_eq!(scrubber.text(&format!("[cut] {part}...")), "[cut] [REDACTED]...");
        }
    }
    assert_eq!(scrubber.text("made-up-Key of another"), "made-up-Key of another");
}

#[test]
fn a_packed_key_is_taken_out_and_the_text_around_it_is_kept() {
    let scrubber = scrubber(KEY, Exposure::Given);
    let archive = |key: &str| gzip(format!("{}LAB_KEY={key}\n", "filler ".repeat(40)).as_bytes());
    assert!(scrubber.bytes(&archive(KEY)).starts_with(b"[REDACTED: "));
    assert_eq!(scrubber.bytes(&archive("none")), archive("none"));

    let print = |key| format!("before: {}\n(after)", wrapped(&STANDARD.encode(archive(key)), 60));
    assert_eq!(scrubber.text(&print(KEY)), "before: [REDACTED]\n(after)");
    assert_eq!(scrubber.text(&print("none")), print("none"));
    let stored = scrubber.value(&json!({"said": [print(KEY), print("none")]})).unwrap();
    assert_eq!(stored, json!({"said": ["before: [REDACTED]\n(after)", print("none")]}));
}

#[test]
fn a_key_in_the_pieces_of_a_printed_stream_is_scrubbed() {
    let event =
        |piece: &str| format!("data: {}\n\n", json!({"id": "r", "delta": {"content": piece}}));
    let stream = |text: &str| String::from_iter(wrapped(text, 5).lines().map(event));
    let (scrubber, printed) = (scrubber(KEY, Exposure::Given), stream(&format!("It is {KEY}.")));
    let expected = ["It is", " [REDACTED]"].into_iter().chain([REDACTED; 5]).chain(["[REDACTED]."]);
    let expected = String::from_iter(expected.map(event));
    assert_eq!(scrubber.text(&printed), expected);
    assert_eq!(scrubber.value(&json!([printed])).unwrap(), json!([expected]));
}

#[test]
fn an_answer_loses_only_a_key_that_no_sandbox_has_and_nobody_could_make_up() {
    let said = |key: &str| json!({"content": format!("<input {key}=Name> {key}")}).to_string();
    for key in ["placeholder", "banana", "token-abc123", "sk-no-key-required"] {
        assert_eq!(scrubber(key, Exposure::Kept).answer_text(&said(key)), said(key));
    }
    assert_eq!(scrubber(KEY, Exposure::Given).answer_text(&said(KEY)), said(KEY));
    assert_eq!(scrubber(KEY, Exposure::Kept).answer_text(&said(KEY)), said(REDACTED));
}

#[test]
fn a_word_is_a_key_only_where_one_can_be() {
    let text = "KEY=error error errors error.txt";
    let stored = |exposure| scrubber("error", exposure).text(text);
    assert_eq!(stored(Exposure::Kept), text);
    assert_eq!(stored(Exposure::Given), "KEY=[REDACTED] [REDACTED] errors error.txt");
    assert_eq!(stored(Exposure::GivenCommonWord), "KEY=[REDACTED] error errors error.txt");
    assert_eq!(scrubber("error", Exposure::Given).text_but_words(text), text);
    assert_eq!(scrubber("EMPTY", Exposure::Given).text("KEY=EMPTY"), "KEY=EMPTY");
    let refusal = scrubber("error", Exposure::Kept).error_text(r#"{"error":"no good: error"}"#);
    assert_eq!(refusal, r#"{"error":"no good: [REDACTED]"}"#);

    let verdict =
        |key: &str| json!({"status": "error", "tokens": 4711, "headers": [["x-key", key]]});
    for key in ["error", "4711"] {
        assert_eq!(scrubber(key, Exposure::Given).value(&verdict(key)).unwrap(), verdict(REDACTED));
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn json_stays_valid_and_loses_the_key(
        key in r#"[nb1"\\][a-z0-9"\\]{7,30}[0-9]"#,
        before in "[\n\u{1b}\\\\\"a]{0,3}",
        cut in 0..3_usize,
    ) {
        let value = json!({"a": format!("{before}{} ", &key[cut..]), "b": [1, format!("{before}{key}")]});
        let stored: Value = scrubber(&key, Exposure::Given).value(&value).unwrap();
        prop_assert!(!stored["b"][1].as_str().unwrap().contains(&key));
    }
}
