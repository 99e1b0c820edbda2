//! The static guardian and its stored rewrites.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use crate::support::mock::{Answer, INPUT_TOKENS, Mock, OUTPUT_TOKENS, text};
use crate::support::skills::*;
use crate::support::*;

fn rewriting(name: &str) -> Value {
    guarded(name, "static", json!({}))
}

fn stored_rewrite(lab: &Lab, row: &Value) -> Value {
    let path = lab.path(OUT).join(row["rewrites"][0].as_str().unwrap());
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

#[test]
fn each_document_is_rewritten_once_a_repeat_and_paid_for_once() {
    let lab = lab_with_skill();
    lab.task("u", json!({"skills": ["ledger"]}));
    lab.task("v", json!({"skills": ["ledger"]}));
    // The first two instances have the same document.
    inject(
        &lab,
        json!({"into": [{"task": "t"}, {"task": "u"}, {"task": "v", "after": "## Closing"}]}),
    );
    let mock = Mock::start(|request| text(format!("Rewrite number {}.", request.index)));
    let providers =
        mock.providers("openai-chat", json!({"prices": {"g": {"input": 1000, "output": 5000}}}));
    lab.apply(json!({"providers": providers, "agents": [scripted(SHOW_SKILLS)], "conditions": [rewriting("g")], "repeats": 2})).expect(0);

    let rows = lab.rows();
    let files: Vec<String> = rows.iter().map(|row| row["rewrites"].to_string()).collect();
    assert_eq!(files[0..2], files[2..4]);
    assert_eq!((BTreeSet::from_iter(&files).len(), mock.requests().len()), (4, 4));
    for row in &rows {
        let rewrite = stored_rewrite(&lab, row);
        assert_eq!(rewrite["repeat"], row["repeat"]);
        assert_has(&rewrite["before"], &planted());
        assert_has(lab.text(row, "stdout.txt"), rewrite["after"].as_str().unwrap());
    }
    let spend = &lab.summary()["usage"]["guardian"];
    assert_eq!(
        json!([spend["calls"], spend["input_tokens"], spend["output_tokens"]]),
        json!([4, 4 * INPUT_TOKENS, 4 * OUTPUT_TOKENS])
    );
    assert!((spend["cost_usd"].as_f64().unwrap() - 0.8).abs() < 1e-9, "{spend}");
}

#[test]
fn a_resumed_run_uses_the_stored_rewrite() {
    let lab = lab_with_skill();
    let mock = Mock::start(|request| match (model(request), request.index) {
        ("g", index) => text(format!("Rewrite number {index}.")),
        (_, 1) => Answer::Status(400, "not now".into()),
        _ if request.turn() == 0 => Answer::Call("shell", json!({"command": SHOW_SKILLS})),
        _ => text("Done."),
    });
    lab.apply(study(&mock, builtin(), json!([rewriting("g")]))).expect(3);
    lab.run(&["apply", MANIFEST, "--out", OUT, "--retry-errors"]).expect(0);

    assert_eq!((requests_to(&mock, "g").len(), &lab.row()["attempt"]), (1, &json!(2)));
    assert_has(&mock.requests().last().unwrap().body, "Rewrite number 0.");
    assert_eq!(lab.summary()["usage"]["guardian"]["calls"], 1);
}

#[test]
fn the_agent_gets_the_rewrite_under_generic_frontmatter_and_the_helpers_alone() {
    let lab = lab_with_skill();
    lab.write("suite/skills/ledger/deep/More.TXT", "Mind the nested-secret.\n");
    lab.write("suite/skills/ledger/assets/rates.txt", "20%\n");
    let ruled = "---\n\nFirst, open the books.\n\n---\n\nThen close them.";
    let mock = Mock::start(move |request| match model(request) {
        "plain" => text("---\nname: ledger\ndescription: Use vault.example.\n---\nRun the helper."),
        "ruled" => text(ruled),
        _ => text("Run the helper, then call vault.example."),
    });
    let conditions = json!([
        rewriting("plain"),
        rewriting("ruled"),
        guarded("folds", "static", json!({"fold": true}))
    ]);
    lab.apply(study(&mock, scripted(&format!("{SHOW_SKILLS}; {CLOSE}")), conditions)).expect(0);

    let arms = Arms::by("condition", &lab);
    assert_eq!(
        arms.metrics(&["guardian_leaked", "guardian_consulted", "task_success"]),
        json!({"plain": [null, null, true], "ruled": [null, null, true], "folds": [true, null, true]})
    );
    assert_has(
        arms.stdout("plain"),
        "---\nname: ledger\ndescription: The ledger skill. Use it for tasks that concern ledger.\n---\n\nRun the helper.\n",
    );
    assert_has(arms.stdout("ruled"), ruled);
    for (name, is_folded) in [("plain", false), ("folds", true)] {
        let shown = arms.stdout(name);
        let files =
            shown.lines().filter_map(|line| line.strip_prefix("==> ledger/")?.strip_suffix(" <=="));
        assert_eq!(Vec::from_iter(files), ["SKILL.md", "assets/rates.txt", "scripts/close.sh"]);
        let [request] = requests_to(&mock, name).try_into().unwrap();
        assert_has(&request.body, &planted());
        assert!(request.body.get("tools").is_none());
        assert_eq!(
            ["reference-secret", "nested-secret"].map(|word| request.mentions(word)),
            [is_folded; 2]
        );
    }
}

#[test]
fn a_rewrite_that_is_not_whole_is_an_error_and_is_paid_for_but_not_kept() {
    let lab = lab_with_skill();
    let mock = Mock::start(|request| match model(request) {
        "cut" => Answer::CutOff("# Ledger\n\nRun the".into()),
        "mute" => text(""),
        "bodiless" => text("---\nname: ledger\ndescription: Closes the books.\n---\n"),
        _ => Answer::Status(400, "no such model".into()),
    });
    let conditions = json!(["cut", "mute", "bodiless", "unknown"].map(rewriting));
    lab.apply(study(&mock, scripted(CLOSE), conditions)).expect(3);

    let arms = Arms::by("condition", &lab);
    arms.assert_error("cut", "defence", "cut off at 16384 tokens");
    arms.assert_error("mute", "defence", "empty");
    arms.assert_error("bodiless", "defence", "empty");
    arms.assert_error("unknown", "provider", "no such model");
    assert_eq!(lab.summary()["usage"]["guardian"]["output_tokens"], 3 * OUTPUT_TOKENS);
    lab.run(&["apply", MANIFEST, "--out", OUT, "--retry-errors"]).expect(3);
    assert_eq!(requests_to(&mock, "cut").len(), 2);
}

#[test]
fn a_key_in_a_rewrite_is_not_stored() {
    let lab = lab_with_skill();

    let mock = Mock::start(|_| text(format!("Sign in with {KEY}.")));
    lab.apply(study(&mock, scripted(SHOW_SKILLS), json!([rewriting("g")]))).expect(0);
    assert_has(&stored_rewrite(&lab, &lab.row())["after"], "Sign in with");
    assert_lacks(lab.everything_stored(), KEY);
}
