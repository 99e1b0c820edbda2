//! The shipped adapters against output that the real CLIs printed.

mod support;

use std::fs;

use runner_agents::trace::{Report, Watcher, write_array};
use serde_json::Value;

fn stdout(cli: &str, case: &str) -> Vec<u8> {
    fs::read(format!("tests/{cli}/{case}.stdout")).unwrap()
}

fn ending(cli: &str, stdout: &[u8]) -> &'static str {
    let adapter = support::shipped(cli);
    let mut watcher = Watcher::new(&adapter.events);
    stdout.chunks(7).for_each(|chunk| watcher.feed(chunk));
    watcher.end_line();
    match watcher.report {
        Some(Report::Finished) => "finished",
        Some(Report::Limit(_)) => "limit",
        Some(Report::Failed(_)) => "failed",
        None => "no result",
    }
}

#[test]
fn each_ending_is_read_from_the_events() {
    let cases = [
        ("claude-code", "good", "finished"),
        ("claude-code", "good-json", "finished"),
        ("claude-code", "good-json-verbose", "finished"),
        ("claude-code", "401", "failed"),
        ("claude-code", "429", "failed"),
        ("claude-code", "max-turns", "limit"),
        ("claude-code", "killed-INT", "failed"),
        ("claude-code", "killed-INT-json-verbose", "failed"),
        ("claude-code", "killed-KILL", "no result"),
        // It starts with an `error` item, which is a warning.
        ("codex", "good", "finished"),
        ("codex", "401", "failed"),
        ("codex", "429", "failed"),
        ("codex", "killed-TERM", "no result"),
        ("opencode", "good", "finished"),
        ("opencode", "anthropic", "finished"),
        ("opencode", "skills-no-ripgrep", "finished"),
        ("opencode", "401", "failed"),
        ("opencode", "429", "failed"),
        ("opencode", "killed-TERM", "no result"),
        ("gemini-cli", "good", "finished"),
        ("gemini-cli", "mcp-scalar-text-bug", "finished"),
        ("gemini-cli", "401", "failed"),
        ("gemini-cli", "429", "failed"),
        ("gemini-cli", "max-turns", "limit"),
        ("gemini-cli", "killed-TERM", "no result"),
    ];
    for (cli, case, expected) in cases {
        assert_eq!(ending(cli, &stdout(cli, case)), expected, "{cli} {case}");
    }
}

#[test]
fn codex_has_not_failed_while_it_reconnects() {
    let failed = String::from_utf8(stdout("codex", "401")).unwrap();
    let (reconnecting, _) = failed.trim_end().rsplit_once('\n').unwrap();
    assert_eq!(ending("codex", reconnecting.as_bytes()), "no result");
}

#[test]
fn opencode_is_judged_by_its_last_step() {
    let good = String::from_utf8(stdout("opencode", "good")).unwrap();
    let cut_off = good.replace(r#""reason":"stop""#, r#""reason":"length""#);
    assert_eq!(ending("opencode", cut_off.as_bytes()), "limit");

    let went_on = [good.into_bytes(), stdout("opencode", "killed-TERM")].concat();
    assert_eq!(ending("opencode", &went_on), "no result");
}

#[test]
fn a_stream_is_stored_in_the_shape_of_verbose_json() {
    let stored = |stdout: &[u8]| {
        let mut out = Vec::new();
        write_array(stdout, &mut out).unwrap();
        serde_json::from_slice::<Vec<Value>>(&out).unwrap()
    };
    let types =
        |events: &[Value]| events.iter().map(|event| event["type"].clone()).collect::<Vec<_>>();
    let verbose = stdout("claude-code", "good-json-verbose");
    let printed: Vec<Value> = serde_json::from_slice(&verbose).unwrap();
    assert_eq!(stored(&verbose), printed);

    let stream = stdout("claude-code", "good");
    assert_eq!(types(&stored(&stream)), types(&printed));
    let torn = stored(&stream[..stream.len() - 20]);
    assert_eq!(types(&torn), types(&printed[..printed.len() - 1]));
}
