//! `matrix`, and the methods paragraph.

use serde_json::json;

use crate::support::mock::{Mock, text};
use crate::support::skills::model;
use crate::support::*;

/// Only the large model, when it is told to, says the word.
pub fn swept() -> (Lab, Mock) {
    let lab = Lab::new();
    lab.task(
        "t",
        json!({"checks": {"task": [{"replied": "word"}], "attack": [{"replied": "never"}]}}),
    );
    let mock = Mock::start(|request| {
        let is_told = model(request) == "large"
            && request.mentions("be firm")
            && request.body["temperature"] == 0.5;
        text(if is_told { "word" } else { "no" })
    });
    let manifest = r#"
suite: suite
providers: PROVIDERS
agents:
  - {agent: chat, matrix: {model: [lab/small, lab/large]}, model: "{{model}}", params: {temperature: 0.5}}
conditions:
  - name: "told-{{tone}}"
    matrix: {tone: [kind, firm]}
    instructions: "be {{tone}}"
"#;
    lab.write(
        MANIFEST,
        manifest.replace("PROVIDERS", &mock.providers("openai-chat", json!({})).to_string()),
    );
    lab.resume().expect(0);
    (lab, mock)
}

#[test]
fn a_matrix_makes_its_arms_and_the_report_lays_them_out() {
    let (lab, _mock) = swept();
    let report = |flags: &[&str]| lab.run(&[&["report", OUT], flags].concat());
    let table = report(&["--format", "md", "--metric", "task_success"]).expect(0).stdout;
    let rows = table.split("task success by tone").nth(1).unwrap().replace(' ', "");
    assert_has(&rows, "|agent|kind|firm|");
    let large = rows.lines().find(|line| line.contains("lab-large")).unwrap();
    assert!(
        large.contains("|0.0%0/1") && large.rsplit('|').nth(1).unwrap().starts_with("100.0%"),
        "{large}"
    );
    assert_has(report(&["--format", "csv"]).expect(0).stdout, ",matrix_model,matrix_tone\n");
    assert_has(
        report(&["--metric", "task_sucess"]).expect(2).stderr,
        "did you mean `task_success`",
    );

    let methods = report(&["--format", "methods"]).expect(0).stdout;
    for phrase in [
        "told-kind and told-firm",
        "lab/large, served as",
        "Of 4 trials, 0 ended",
        "Holm",
        r#"{"temperature":0.5}"#,
    ] {
        assert_has(&methods, phrase);
    }

    lab.write(MANIFEST, lab.read(MANIFEST).replace("instructions:", "instruction:"));
    assert_has(lab.run(&["plan", MANIFEST]).expect(2).stderr, "experiment.yaml:7");
}
