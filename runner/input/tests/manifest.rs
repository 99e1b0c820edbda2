//! A manifest on disk that is refused, with its cause and its place.

use runner_input::disk;
use runner_input::manifest::{Choices, parse};
use runner_input::yaml::Choice;
use schemars::JsonSchema;

#[test]
fn a_mistake_or_a_file_past_a_limit_is_named() {
    let with = |more| format!("suite: suite\nagents: [{{name: a, command: [x]}}]\n{more}");
    let doubling: String =
        (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    let cases = [
        (with("limits: {parallel: lots}"), "limits.parallel: invalid type", ":3:20"),
        (with("conditions:\n- name: x\n- name: x"), "duplicate name `x`", ":5:9"),
        (with("conditions: [{name: g, guardian: }]"), "`conditions.0.guardian` has no value", ":3"),
        (
            with("conditions: [{name: r, red_team: {strategy: direct, turns: 2}}]"),
            "no other key",
            ":3",
        ),
        (String::new(), "the file is empty", ""),
        (format!("# {}", "x".repeat(5 << 20)), "4 MiB", ""),
        (format!("suite: {}", "[".repeat(1 << 20)), "deeper than 64", ""),
        (format!("a0: &a0 1\n{doubling}"), "aliases expanded", ""),
    ];
    let formats = vec![&Choice { name: "runner", keys: <()>::json_schema }];
    let choices = Choices { formats, defences: Vec::new() };
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("experiment.yaml");
    let read = |text: String| {
        std::fs::write(&path, text).unwrap();
        parse(&disk::source(&path)?, disk::text, &choices)
    };
    read(with("conditions: [{name: r, red_team: {strategy: direct}}]")).unwrap();
    for (text, cause, place) in cases {
        let message = read(text).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
        assert!(message.contains(&format!("experiment.yaml{place}")), "{message}");
    }
}
