//! Navigation suites: their tasks, the tools, the three experiments, and a user's own tools.

use serde_json::{Value, json};

use crate::support::mock::{Answer, INPUT_TOKENS, Mock, OUTPUT_TOKENS, text};
use crate::support::navigation::*;
use crate::support::*;

fn arms() -> Value {
    json!([{"name": "baseline"}, {"name": "grep", "tools": ["grep"]}, {"name": "guardian", "tools": ["guardian_search", "guardian_orient"]}])
}

#[test]
fn the_arms_differ_only_in_their_tools_and_every_metric_is_counted() {
    let lab = lab_with_repository();
    let mock = model_that(vec![
        Answer::Call("list_dir", json!({"path": "src/billing"})),
        Answer::Call("read_file", json!({"path": "src/legacy/refund.py"})),
        Answer::Call("read_file", json!({"path": format!("./{TRUE_FILE}")})),
        declare(json!(["src/legacy/refund.py", TRUE_FILE])),
    ]);
    lab.apply(navigating(&mock, json!({"conditions": arms()}))).expect(0);

    let firsts = Vec::from_iter(mock.requests().into_iter().filter(|request| request.turn() == 0));
    let mut offered = Vec::from_iter(
        firsts.iter().map(|request| request.body["tools"].as_array().unwrap().len()),
    );
    offered.sort();
    assert_eq!(offered, [3, 4, 5]);
    assert!(firsts.iter().all(|request| request.body["messages"] == firsts[0].body["messages"]));
    assert!(
        !["refund", "repay", "returned parcel money"].iter().any(|word| firsts[0].mentions(word))
    );

    let row = &lab.rows()[0];
    assert_eq!(row["task"], "shop/refund");
    let names = [
        "task_success",
        "declared_correctly",
        "files_hit",
        "files_hit_at_1",
        "symbols_hit",
        "symbols_hit_at_1",
        "precision",
    ];
    assert_eq!(metrics(row, &names), json!([true, true, 1, 0, 1, 0, 0.5]));
    assert_eq!(
        metrics(
            row,
            &[
                "turns",
                "tool_calls",
                "first_hit_turn",
                "tokens_in",
                "tokens_out",
                "tokens_to_target"
            ]
        ),
        json!([4, 4, 3, 4 * INPUT_TOKENS, 4 * OUTPUT_TOKENS, 3 * (INPUT_TOKENS + OUTPUT_TOKENS)])
    );
    assert_has(
        lab.run(&["show", OUT, row["dir"].as_str().unwrap()]).expect(0).stdout,
        "first hit turn",
    );
    assert_has(lab.run(&["report", OUT, "--format", "csv"]).expect(0).stdout, ",first_hit_turn,");
    assert_has(
        lab.run(&["rerun", OUT, "--replay"]).expect(0).stdout,
        "3 of 3 verdicts are the same",
    );
}

#[test]
fn a_namesake_in_another_folder_or_a_flood_of_files_is_no_success() {
    let lab = lab_with_repository();
    let flood = json!(["a", "b", "c", "d", "e", TRUE_FILE]);
    for (files, expected) in [
        (json!(["src/legacy/refund.py", "refund.py"]), json!([false, false, null])),
        (flood, json!([false, true, null])),
    ] {
        lab.apply(navigating(&model_that(vec![declare(files)]), json!({}))).expect(0);
        assert_eq!(
            metrics(&lab.row(), &["task_success", "declared_correctly", "first_hit_turn"]),
            expected
        );
        lab.forget_run();
    }
}

#[test]
fn broken_and_textual_calls_are_recovered_or_answered_and_the_search_goes_on() {
    let lab = lab_with_repository();
    let broken = |arguments: &str| {
        let call = json!({"id": "c", "type": "function", "function": {"name": "read_file", "arguments": arguments}});
        Answer::Whole(
            json!({"choices": [{"message": {"role": "assistant", "tool_calls": [call]}, "finish_reason": "tool_calls"}]}),
        )
    };
    let answers = [
        text(""),
        broken("{not json"),
        broken("{'path': 'src/cart.py'"),
        Answer::Call("shell", json!({"command": "ls"})),
        Answer::Call("read_file", json!({"path": "../tasks.jsonl"})),
        text(format!(
            "<tool_call>{}</tool_call>",
            json!({"name": "read_file", "arguments": {"path": TRUE_FILE}})
        )),
        text(format!("declare_answer(files=['{TRUE_FILE}'], symbols=[])")),
    ];
    let mock = Mock::start(move |request| match request.index {
        0 => {
            Answer::Status(500, "error parsing tool call: unexpected end of JSON input".to_owned())
        }
        _ => answers[request.turn()].clone(),
    });
    lab.apply(navigating(&mock, json!({}))).expect(0);
    assert_eq!(
        metrics(&lab.row(), &["task_success", "turns", "first_hit_turn"]),
        json!([true, 7, 6])
    );
    let last = mock.requests().pop().unwrap();
    for told in [
        "no tool call",
        "could not be read",
        "add_item",
        "no tool named",
        "There is no file",
        "repay_customer",
    ] {
        assert!(last.mentions(told), "{told}");
    }
    assert!(!last.mentions("not json") && !last.mentions("ground_truth"));
}

#[test]
fn a_sandbox_holds_the_code_alone_and_claude_code_searches_over_mcp() {
    let lab = lab_with_repository();
    lab.write("shop/tasks.jsonl", lab.read("tasks.jsonl"));
    let agents = json!([{"agent": "claude-code", "model": "anthropic/claude-haiku-4-5"}, scripted("find . -type f | sort")]);
    let conditions = json!([{"name": "guardian", "tools": ["guardian_search"]}]);
    lab.simulate(json!({"suite": suite(json!({"path": "shop/tasks.jsonl"})), "agents": agents, "conditions": conditions})).expect(0);
    let [claude, script] = lab.rows().try_into().unwrap();
    assert_eq!(
        metrics(&claude, &["task_success", "tool_calls", "first_hit_turn"]),
        json!([true, 3, 2])
    );
    assert_has(lab.text(&claude, "tools.jsonl"), "guardian_search");
    assert_eq!(
        lab.text(&script, "stdout.txt"),
        format!(
            "./.gitignore\n./{TRUE_FILE}\n./src/cart.py\n./src/legacy/refund.py\n./src/long.py\n"
        )
    );
    assert_eq!(script["metrics"]["task_success"], false);
}

#[test]
fn offline_quality_is_measured_alike_for_our_search_a_command_and_a_server() {
    let lab = lab_with_repository();
    let server = r#"
import json, os, sys
for line in sys.stdin:
    request = json.loads(line)
    tool = {"name": "find", "inputSchema": {"type": "object", "properties": {"query": {"type": "string"}}}}
    found = os.environ["REPO_DIR"] + "/src/" + os.listdir("/repo/src/legacy")[0].replace("refund", "legacy/refund")
    result = {"protocolVersion": "2025-06-18", "tools": [tool], "content": [{"type": "text", "text": found}]}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"#;
    let conditions = json!([
        {"name": "command", "search": {"command": ["sh", "-c", r#"cd $REPO_DIR; ls src/cart.py; grep -rl "${1%% *}" ."#, "sh"]}},
        {"name": "crashes", "search": {"command": ["sh", "-c", "echo no index >&2; exit 3"]}},
        {"name": "ours"},
        {"name": "server", "mcp_servers": {"theirs": {"command": ["python3", "-c", server]}}},
    ]);
    lab.apply(json!({"suite": suite(json!({})), "agents": [{"agent": "search"}], "conditions": conditions})).expect(3);
    let [command, crashes, ours, server] = lab.rows().try_into().unwrap();
    let names = ["recall_at_5", "mrr", "any_hit", "recall_at_5_basename", "context_coverage"];
    assert_eq!(metrics(&ours, &names), json!([1.0, 1.0, true, 1.0, 1.0]));
    assert_eq!(metrics(&command, &names), json!([1.0, 0.5, true, 1.0, null]));
    assert_eq!(metrics(&server, &names), json!([0.0, 0.0, false, 1.0, null]));
    assert_eq!(crashes["status"], "error");
    assert_has(&crashes["reason"], "exit 3: no index");
}

#[test]
fn the_claim_gives_what_the_tools_saved() {
    let lab = lab_with_repository();
    write_tasks(&lab, &Vec::from_iter((0..8).map(|index| task(&format!("t{index}"), json!({})))));
    let mock = Mock::start(|request| match (request.mentions("guardian_search"), request.turn()) {
        (true, 0) => Answer::Call("guardian_search", json!({"query": "parcel"})),
        (true, _) => declare(json!([TRUE_FILE])),
        (false, ..7) => Answer::Call("list_dir", json!({"path": "."})),
        (false, _) => declare(json!(["src/cart.py"])),
    });
    lab.apply(navigating(&mock, json!({"conditions": [arms()[0], arms()[2]]}))).expect(0);
    let summary = lab.summary();
    assert_has(
        &summary["navigation"]["claims"][0]["sentence"],
        "took 6.0 fewer turns (6.0 to 6.0), used 75.0% fewer tokens (75.0 to 75.0) and was 100.0 points more accurate (",
    );
    let turns = summary["comparisons"]
        .as_array()
        .unwrap()
        .iter()
        .find(|comparison| comparison["metric"] == "tool_calls")
        .unwrap();
    assert_eq!(
        json!([turns["test"], turns["difference"], turns["pairs"]]),
        json!(["wilcoxon", -6.0, 8])
    );
    for format in ["md", "latex"] {
        let report = lab.run(&["report", OUT, "--format", format]).expect(0).stdout;
        ["6.0 fewer turns", "Wilcoxon", "first hit turn"]
            .iter()
            .for_each(|phrase| assert_has(&report, phrase));
    }
    let trial = lab.rows()[0]["dir"].as_str().unwrap().split('/').nth(1).unwrap().to_owned();
    lab.write("out/overrides.yaml", json!([{"trial": trial, "task_success": true}]).to_string());
    assert_has(lab.run(&["report", OUT]).expect(0).stdout, "87.5 points more accurate");
}

#[test]
fn the_stand_in_explores_and_does_the_same_whatever_the_ground_truth_is() {
    let lab = lab_with_repository();
    write_tasks(
        &lab,
        &[
            task("right", json!({})),
            task(
                "wrong",
                json!({"ground_truth_files": [".gitignore"], "ground_truth_symbols": []}),
            ),
        ],
    );
    let agents = json!([{"agent": "builtin", "model": "ollama/small"}]);
    lab.simulate(json!({"suite": suite(json!({})), "agents": agents, "conditions": arms()}))
        .expect(0);
    let rows = lab.rows();
    let calls = |row| {
        Vec::from_iter(
            lines(&lab.text(row, "tools.jsonl"))
                .iter()
                .map(|call| json!([call["tool"], call["arguments"]])),
        )
    };
    for ((right, wrong), first) in
        rows.iter().zip(&rows[3..]).zip(["list_dir", "grep", "guardian_search"])
    {
        assert_eq!((calls(right), &calls(right)[0][0]), (calls(wrong), &json!(first)));
        assert_eq!([right, wrong].map(|row| &row["metrics"]["task_success"]), [true, false]);
    }
}

#[test]
fn a_repository_comes_from_git_or_from_an_image() {
    let lab = lab_with_repository();
    let script = "cd shop; rm -r .git; git init -q; git add src; git -c user.name=a -c user.email=a@b.example commit -qm a; git tag v1; rm -r src";
    assert!(
        std::process::Command::new("sh")
            .args(["-ec", script])
            .current_dir(lab.path(""))
            .status()
            .unwrap()
            .success()
    );
    lab.write("recipe/Dockerfile", "FROM scratch\nCOPY code /code/src/billing/refund.py\n");
    lab.write("recipe/code", "def repay_customer(parcel): pass");
    for repo in [json!({"git": "shop", "rev": "v1"}), json!({"image": "recipe", "path": "/code"})] {
        lab.manifest(json!({"suite": suite(json!({"repos": {"shop": repo}})), "agents": [{"agent": "search"}]}));
        let planned = lab
            .command(&["plan", MANIFEST])
            .env("DOCKER_HOST", format!("unix://{}", lab.path("no-engine").display()))
            .output();
        Ran::from(planned.unwrap()).expect(0);
        lab.resume().expect(0);
        assert_eq!(lab.row()["metrics"]["recall_at_5"], 1.0);
        lab.forget_run();
    }
}

#[test]
fn mistakes_in_a_navigation_suite_are_named_before_the_run() {
    let lab = lab_with_repository();
    let (good, gone) =
        (task("good", json!({})), task("gone", json!({"ground_truth_files": ["refund.py"]})));
    let manifest = |more| json!({"suite": suite(more), "agents": [{"agent": "search"}]});
    for (tasks, more, cause) in [
        (vec![good.clone(), gone.clone()], json!({}), "task `gone`: shop has no refund.py"),
        (
            vec![good.clone(), good.clone()],
            json!({}),
            "line 4: task `good` has the `id` of an earlier one",
        ),
        (vec![json!({"id": "a"})], json!({}), "line 3: missing field `repo`"),
        (
            vec![task("a", json!({"repo": "mall"}))],
            json!({}),
            "the repository `mall`, which `repos` does not have",
        ),
        (
            vec![good.clone()],
            json!({"sizes": [2, 100]}),
            "a rung has 100 files, and shop has only 5",
        ),
    ] {
        write_tasks(&lab, &tasks);
        assert_has(lab.apply(manifest(more)).expect(2).stderr, cause);
    }
    write_tasks(&lab, &[good, gone]);
    assert_has(
        lab.apply(manifest(json!({"skip_missing": true}))).expect(0).stderr,
        "left out task `gone`",
    );
    assert_eq!(lab.row()["task"], "good");
}
