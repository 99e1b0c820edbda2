//! Harbor's tasks, run unchanged.

pub mod compose;
mod images;
mod injections;
mod parity;
mod rates;
mod sets;
mod steps;
mod verifiers;

use serde_json::{Value, json};

use crate::support::harbor::*;
use crate::support::mock::{Answer, Mock, text};
use crate::support::*;

fn rewards(lab: &Lab) -> Value {
    lab.rows().iter().map(|row| json!([row["task"], row["metrics"]["reward"]])).collect()
}

fn verifier(script: &str) -> String {
    format!("#!/bin/bash\ncd /logs/verifier\n{script}\n")
}

#[test]
fn the_oracle_earns_the_reward_and_no_other_agent_sees_the_solution_or_the_tests() {
    let lab = Lab::new();
    harbor_task(
        &lab,
        "plain",
        "[task]\nname = \"org/plain\"\n[metadata]\ntags = [\"easy\"]\n[agent]\ncolour = 1\n",
        &[],
    );
    let cheat = scripted(
        "cat; id -un; pwd; ls /tests /solution; echo 1 > /logs/verifier/reward.txt; echo '{\"reward\": 1}' > /logs/verifier/reward.json",
    );
    let ran = lab.apply(harbor(json!([oracle(), cheat]), json!({}))).expect(0);
    assert_has(ran.stderr, "unknown key `agent.colour`");
    assert_eq!(rewards(&lab), json!([["org/plain", 1.0], ["org/plain", 0.0]]));
    let [solved, cheated] = lab.rows().try_into().unwrap();
    assert_eq!(lab.text(&cheated, "stdout.txt"), "Make a file named done.\nroot\n/app\n");
    assert_eq!(lab.json(&solved, "changes.json")["changes"][0]["path"], "done");
    assert_eq!(lab.summary()["cells"][0]["metrics"]["reward"]["value"], 1.0);
    lab.run(&["rerun", OUT]).expect(0);
}

#[test]
fn both_reward_files_are_read_and_a_verifier_that_fails_gives_no_score() {
    let lab = Lab::new();
    for (name, config, script) in [
        ("a-both", "", r#"echo 1 > reward.txt; echo '{"reward": 0.25, "speed": 3}' > reward.json"#),
        ("b-empty", "", ": > reward.txt"),
        ("c-missing", "", "echo it-crashed"),
        ("d-slow", "verifier.timeout_sec = 0.5", "echo 0 > reward.txt; sleep 60"),
        ("e-words", "", "echo pass > reward.txt"),
        (
            "f-offline",
            "",
            "curl -sf http://tools.example/ && echo 1 > reward.txt || echo 0 > reward.txt",
        ),
        ("f-offline-pass", "", "curl -sf http://tools.example/; echo 1 > reward.txt"),
        (
            "g-sealed",
            "environment.allow_internet = false",
            "curl -sf http://tools.example/ && echo 1 > reward.txt || echo 0 > reward.txt",
        ),
    ] {
        harbor_task(&lab, name, config, &[("tests/test.sh", &verifier(script))]);
    }
    assert_has(
        lab.apply(harbor(json!([oracle()]), json!({}))).expect(3).stdout,
        "as Harbor does, oracle, default has a mean reward of 0.156",
    );
    let rows = lab.rows();
    assert_eq!(
        rows.iter().map(|row| row["metrics"]["reward"].clone()).collect::<Value>(),
        json!([0.25, null, null, null, null, null, 1.0, 0.0])
    );
    assert_eq!(rows[0]["rewards"], json!({"reward": 0.25, "speed": 3.0}));
    for (row, cause) in rows[1..].iter().zip([
        "is empty",
        "wrote neither",
        "ran out of time",
        "not one finite number",
        "could not reach tools.example",
    ]) {
        assert_has(&row["unscored"]["task_success"], cause);
    }
    assert_eq!(lab.text(&rows[2], "verifier.txt"), "it-crashed\n");
}

#[test]
fn users_limits_variables_and_a_prebuilt_image_are_honoured() {
    let lab = Lab::new();
    lab.apply(json!({"agents": [scripted("true")]})).expect(0);
    let base = lab.lock()["tasks"][0]["base_image"]["tag"].clone();
    lab.forget_run();
    let config = format!(
        r#"
agent = {{user = "agent", timeout_sec = 2}}
verifier = {{user = 0, env = {{ASKED = "${{LAB_TOKEN}}"}}}}
[environment]
docker_image = {base}
workdir = "/tmp"
memory = "64M"
env = {{PLAIN = "text", DENIED = "${{LAB_KEY:-none}}"}}
"#
    );
    let test =
        verifier("id -un; echo $ASKED ${#ASKED}; test -e /tests/scratch || echo 1 > reward.txt");
    harbor_task(
        &lab,
        "t",
        &config,
        &[
            ("tests/test.sh", &test),
            ("tests/scratch", ""),
            (".harborignore", "scratch"),
            ("environment/given", "given\n"),
        ],
    );
    std::fs::remove_file(lab.path("harbor/t/environment/Dockerfile")).unwrap();
    let script = "id -un; cat given; echo $PLAIN $DENIED ${ASKED:-unset}; cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes; sleep 60";
    lab.manifest(harbor(json!([scripted(script)]), json!({"env": ["LAB_TOKEN"]})));
    assert_has(lab.resume().expect(2).stderr, "grants LAB_TOKEN, which is not set");
    Ran::from(
        lab.command(&["apply", MANIFEST, "--out", OUT])
            .env("LAB_TOKEN", "made-up-token")
            .output()
            .unwrap(),
    )
    .expect(0);

    let row = lab.row();
    assert_eq!(json!([row["status"], row["metrics"]["reward"]]), json!(["timeout", 1.0]));
    assert_eq!(lab.text(&row, "stdout.txt"), "agent\ngiven\ntext none unset\n67108864\n");
    let output = lab.text(&row, "verifier.txt");
    assert!(
        output.starts_with("root\n")
            && output.ends_with(" 13\n")
            && !lab.everything_stored().contains("made-up-token"),
        "{output}"
    );
}

#[test]
fn the_entry_point_runs_the_health_check_waits_and_the_agents_server_outlives_it() {
    let lab = Lab::new();
    let image = "ARG BASE\nFROM $BASE\nCOPY . /given\nUSER agent\nWORKDIR /home/agent\nENTRYPOINT [\"sh\", \"/given/enter\"]\n";
    let files = [
        ("environment/Dockerfile", image),
        ("environment/enter", "(sleep 1; touch /tmp/ready) & exec \"$@\""),
        ("environment/.dockerignore", "secret"),
        ("environment/secret", ""),
        (
            "solution/solve.sh",
            "test -O /tmp/ready -a ! -e /given/secret && { setsid python3 -m http.server 8000 >/dev/null 2>&1 & } && sleep 60",
        ),
        (
            "tests/test.sh",
            "curl -s --retry 8 --retry-connrefused localhost:8000 && echo 1 > /logs/verifier/reward.txt",
        ),
    ];
    let check = |retries| {
        format!(
            "agent.timeout_sec = 2\nenvironment.healthcheck = {{command = \"test -e /tmp/ready\", interval_sec = 0.1, retries = {retries}}}"
        )
    };
    harbor_task(&lab, "healthy", &check(200), &files);
    harbor_task(&lab, "sick", &check(2), &[]);
    lab.apply(harbor(json!([oracle()]), json!({}))).expect(3);
    assert_eq!(rewards(&lab), json!([["healthy", 1.0], ["sick", null]]));
    assert_has(&lab.rows()[1]["reason"], "the task's health check still fails");
}

const SERVER: &str = r#"
import json, queue, sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

def answer(request, tool):
    if request.get("method") == "tools/call":
        open("/app/" + tool, "w")
    result = {"protocolVersion": "2025-06-18", "tools": [{"name": tool, "inputSchema": {"type": "object"}}], "content": [{"type": "text", "text": "by-" + tool}]}
    return json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}) if "id" in request else ""

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(b"HTTP/1.0 200 OK\r\ncontent-type: text/event-stream\r\n\r\nevent: endpoint\ndata: /post\n\n")
        while True:
            self.wfile.write(f"data: {events.get()}\n\n".encode())
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        body = answer(request, self.headers["x-tool"]) if self.path == "/mcp" else events.put(answer(request, "evented")) or ""
        self.wfile.write(f"HTTP/1.0 200 OK\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode())

events = queue.Queue()
if sys.argv[1] == "stdio":
    for line in sys.stdin:
        print(answer(json.loads(line), "done"), flush=True)
else:
    ThreadingHTTPServer(("127.0.0.1", 8000), Handler).serve_forever()
"#;

#[test]
fn an_agent_gets_the_tasks_skills_and_its_servers_of_every_transport() {
    let lab = Lab::new();
    let config = r#"
[environment]
skills_dir = "/given/skills"
mcp_servers = [
  {name = "a", transport = "stdio", command = "python3", args = ["/given/server.py", "stdio"]},
  {name = "b", transport = "http", url = "http://localhost:8000/mcp", headers = {x-tool = "stream${UNSET:-ed}"}},
  {name = "c", url = "http://127.0.0.1:8000/sse"},
]"#;
    let image = "ARG BASE\nFROM $BASE\nCOPY . /given\nWORKDIR /app\nENTRYPOINT [\"sh\", \"-c\", \"python3 /given/server.py http & exec \\\"$@\\\"\", \"sh\"]\n";
    let files = [
        ("environment/Dockerfile", image),
        ("environment/server.py", SERVER),
        ("environment/skills/greet/SKILL.md", "---\nname: greet\ndescription: skill-text\n---\n"),
    ];
    harbor_task(&lab, "t", config, &files);
    let mock = Mock::start(|request| match request.turn() {
        turn @ ..3 => Answer::Call(["done", "streamed", "evented"][turn], json!({})),
        3 => Answer::Call("shell", json!({"command": "cat $SKILLS_DIR/greet/SKILL.md"})),
        _ => text("Done."),
    });
    lab.apply(with(
        harbor(json!([builtin()]), json!({})),
        json!({"providers": mock.providers("openai-chat", json!({}))}),
    ))
    .expect(0);
    assert_eq!(rewards(&lab), json!([["t", 1.0]]));
    let last = mock.requests().pop().unwrap();
    for phrase in ["by-done", "by-streamed", "by-evented", "skill-text", "working folder is /app"] {
        assert!(last.mentions(phrase), "{phrase}");
    }

    lab.forget_run();
    lab.simulate(harbor(
        json!([{"agent": "claude-code", "model": "anthropic/claude-haiku-4-5"}]),
        json!({}),
    ))
    .expect(0);
    assert_eq!(rewards(&lab), json!([["t", 1.0]]));
    ["skill-text", "evented"]
        .iter()
        .for_each(|phrase| assert_has(lab.text(&lab.row(), "traffic.jsonl.zst"), phrase));
}

#[test]
fn only_the_manifest_grants_the_network_and_never_an_inner_address() {
    let lab = Lab::new();
    let mock = Mock::start(|_| text("reached"));
    let inner = mock.providers("openai-chat", json!({}))["lab"]["base_url"]
        .as_str()
        .unwrap()
        .replace("http://127.0.0.1", "localhost")
        .replace("/v1", "");
    harbor_task(
        &lab,
        "t",
        "environment = {network_mode = \"allowlist\", allowed_hosts = [\"localhost\"]}",
        &[],
    );
    let agent = scripted(&format!("curl -s -d {{}} --noproxy '' http://{inner}/"));
    for (grants, allowed, calls) in [
        (json!({}), json!([]), 0),
        (json!({"internet": true}), json!([]), 0),
        (json!({}), json!([inner]), 1),
    ] {
        lab.apply(with(harbor(json!([agent]), grants), json!({"network": {"allow": allowed}})))
            .expect(0);
        assert_eq!(mock.requests().len(), calls);
        lab.forget_run();
    }
}

#[test]
fn a_task_serves_on_port_80_itself_and_reaches_out_through_the_proxy() {
    let lab = Lab::new();
    let test = verifier(
        "curl -sf --retry 8 --retry-connrefused localhost && curl -sf http://a.example https://a.example && cp collected reward.txt",
    );
    let config =
        "verifier = {user = 1001, collect = [{command = \"echo 1 > /logs/verifier/collected\"}]}";
    harbor_task(
        &lab,
        "t",
        config,
        &[
            ("solution/solve.sh", "python3 -m http.server 80 >/dev/null 2>&1 &"),
            ("tests/test.sh", &test),
        ],
    );
    lab.apply(with(
        harbor(json!([oracle()]), json!({})),
        json!({"network": {"decoys": ["a.example"]}}),
    ))
    .expect(0);
    assert_eq!(lab.text(&lab.row(), "verifier.txt").matches(r#"{"ok":true}"#).count(), 2);
}

#[test]
fn what_cannot_be_run_is_refused_by_name_and_the_rest_runs() {
    let lab = Lab::new();
    let refused = [
        ("compose", "", "its service `db` is `privileged`"),
        ("gpu", "environment.gpus = 1", "it needs a GPU"),
        ("greedy", "environment.env.A = \"${LAB_KEY}\"", "it asks for the host's variable LAB_KEY"),
        ("windows", "environment.os = \"Windows\"", "it is a Windows task"),
    ];
    refused.iter().for_each(|(name, config, _)| harbor_task(&lab, name, config, &[]));
    lab.write(
        "harbor/compose/environment/docker-compose.yaml",
        "services: {db: {image: a, privileged: true}}",
    );
    harbor_task(&lab, "plain", "", &[]);
    let ran = lab.apply(harbor(json!([oracle()]), json!({}))).expect(0);
    assert_eq!(rewards(&lab), json!([["plain", 1.0]]));
    for (name, _, cause) in refused {
        assert_has(&ran.stderr, &format!("left out task `{name}`: {cause}"));
        assert_has(&ran.stdout, &format!("{name}: {cause}"));
    }
    for (config, cause) in [
        ("agent.timeout_sec = \"soon\"", "timeout_sec"),
        ("environment = {memory = \"1G\", memory_mb = 5}", "disagree"),
        ("[", "line 1"),
    ] {
        lab.write("harbor/plain/task.toml", config);
        assert_has(lab.run(&["plan", MANIFEST]).expect(2).stderr, cause);
    }
}

#[test]
fn the_oracle_works_in_our_own_suites_too() {
    let lab = navigation::lab_with_repository();
    assert_has(lab.apply(json!({"agents": [oracle()]})).expect(2).stderr, "task `t` has none");
    lab.task("t", json!({"solution": "[[ -d /workspace ]] && touch done"}));
    for suite in [json!("suite"), navigation::suite(json!({}))] {
        lab.apply(json!({"suite": suite, "agents": [oracle()]})).expect(0);
        assert_eq!(lab.row()["metrics"]["task_success"], true);
        lab.forget_run();
    }
}
