//! The shipped adapters against output that the real CLIs printed.

use std::fs;

use runner_agents::adapter::Adapter;
use runner_agents::trace::{Report, Watcher, write_array};
use runner_spec::yaml::Source;
use serde_json::Value;

fn stdout(cli: &str, case: &str) -> Vec<u8> {
    fs::read(format!("tests/{cli}/{case}.stdout")).unwrap()
}

fn ending(cli: &str, case: &str) -> &'static str {
    let path = format!("../../images/{cli}/adapter.yaml");
    let adapter = Adapter::parse(&Source::new(&path, &fs::read(&path).unwrap()).unwrap()).unwrap();
    let mut watcher = Watcher::new(&adapter.events);
    stdout(cli, case).chunks(7).for_each(|chunk| watcher.feed(chunk));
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
    ];
    for (cli, case, expected) in cases {
        assert_eq!(ending(cli, case), expected, "{cli} {case}");
    }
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
