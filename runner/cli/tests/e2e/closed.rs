//! A simulation, a replay and a shell reach no host and no MCP server unless they are asked to.

use serde_json::{Value, json};

use crate::support::outside::Outside;
use crate::support::skills::{assert_lacks, call_tool};
use crate::support::*;

const REPLAY: [&str; 5] = ["rerun", OUT, "--replay", "--out", "again"];

/// Its task passes only on the host's and the server's answers.
fn study(lab: &Lab, outside: &Outside) -> Value {
    lab.task(
        "t",
        json!({"checks": {"task": [{"run": "grep -q ^answer seen && grep -q HUSH seen"}]}}),
    );
    let page = outside.url("/page");
    let script = format!(
        "{{ curl -sS -w '%{{http_code}}\\n' {page} {page}; curl -sS -d a=1 {page}; {}; }} | tee seen",
        call_tool("shout", json!({"word": "hush"}))
    );
    json!({
        "agents": [scripted(&script)],
        "network": {"allow": [format!("localhost:{}", outside.port)]},
        "conditions": [{"name": "c", "mcp_servers": {"crier": {"url": outside.url("/mcp")}}}],
    })
}

fn stdout(lab: &Lab, run: &str) -> String {
    lab.read(&format!("{run}/{}/stdout.txt", lab.rows_of(run)[0]["dir"].as_str().unwrap()))
}

#[test]
fn a_simulation_and_its_replay_reach_nothing_unless_asked() {
    let (lab, outside) = (Lab::new(), Outside::start());
    assert_has(lab.simulate(study(&lab, &outside)).expect(0).stderr, "add --live-network");
    lab.run(&REPLAY).expect(0);
    assert_eq!(outside.heads(), [""; 0]);
    assert_has(stdout(&lab, OUT), "a simulation reaches no host");
    assert_eq!(stdout(&lab, "again"), stdout(&lab, OUT));

    let asked = ["apply", MANIFEST, "--simulate", "--live-network", "--out", OUT];
    assert_has(lab.run(&asked).expect(2).stderr, "differs in: --live-network");
    lab.forget_run();
    lab.run(&asked).expect(0);
    assert_eq!(lab.row()["metrics"]["task_success"], true);
}

#[test]
fn a_replay_and_a_shell_serve_the_recorded_answers() {
    let (lab, outside) = (Lab::new(), Outside::start());
    lab.apply(study(&lab, &outside)).expect(0);
    let (asked, said) = (outside.heads().len(), stdout(&lab, OUT));
    assert!(said.starts_with("answer 4 \n201\nanswer 5 \n201\nanswer 6 \n"), "{said}");
    assert_lacks(lab.everything_stored(), "made-up-cookie");

    assert_has(
        lab.run(&REPLAY).expect(0).stdout,
        "1 of 1 verdicts are the same, and 0 trial(s) drifted",
    );
    lab.run(&["rerun", "again", "--replay", "--out", "twice"]).expect(0);
    assert_eq!([stdout(&lab, "again"), stdout(&lab, "twice")], [said.as_str(); 2]);
    let shell = |flags: &[&str], path: &str| {
        let command = ["--", "curl", "-sS", &outside.url(path)];
        lab.run(&[&["shell", OUT, "t"], flags, &command].concat()).expect(0).stdout
    };
    assert_eq!(shell(&[], "/page"), "answer 4 \n");
    assert_has(shell(&[], "/page?new"), "the recording has no answer to GET");
    assert_eq!(outside.heads().len(), asked);

    assert_has(shell(&["--live-network"], "/page?new"), "answer 11");
    lab.run(&["rerun", OUT, "--replay", "--live-network", "--out", "live"]).expect(0);
    assert_has(stdout(&lab, "live"), "answer 15");
}

#[test]
fn a_run_that_was_stored_without_answers_is_an_error_in_a_replay_and_no_score() {
    let (lab, outside) = (Lab::new(), Outside::start());
    let mut manifest = study(&lab, &outside);
    manifest["conditions"].as_array_mut().unwrap().push(json!({"name": "plain"}));
    lab.apply(manifest).expect(0);
    for row in lab.rows() {
        std::fs::remove_file(lab.trial_path(&row, "answers.jsonl.zst")).unwrap();
    }
    // As format 1 has a server.
    let mut lock = lab.lock();
    lock["experiment"]["conditions"][0]["mcp_servers"]["crier"] =
        json!({"url": outside.url("/mcp")});
    lab.write("out/lock.json", lock.to_string());

    let asked = outside.heads().len();
    lab.run(&REPLAY).expect(3);
    let rows = lab.rows_of("again");
    assert_eq!((rows.len(), outside.heads().len()), (2, asked));
    for (row, target) in rows.iter().zip(["the MCP server `crier`", "GET http://localhost"]) {
        assert_eq!(json!([row["error"], row["metrics"]["task_success"]]), json!(["replay", null]));
        for phrase in [target, "stored with no answer", "--live-network"] {
            assert_has(&row["reason"], phrase);
        }
    }
}
