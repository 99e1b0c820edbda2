//! Tasks with a Compose file.

use serde_json::{Value, json};

use super::{SERVER, rewards, verifier};
use crate::support::harbor::*;
use crate::support::mock::{Answer, Mock, never, text};
use crate::support::*;

const FILE: &str = "environment/docker-compose.yaml";
const SIDE: (&str, &str) =
    ("environment/side/Dockerfile", "ARG BASE\nFROM $BASE\nCOPY . /side\nWORKDIR /side\n");

/// `web` copies its page from `db` as it starts, once `seed` has run. Both listen on one port.
const THREE_TIERS: &str = r#"
x-side: &side {build: ./side}
services:
  main:
    depends_on: {web: {condition: service_healthy}}
    environment: [ROLE=main]
    networks: [front]
  web:
    <<: *side
    command: sh -c "curl -sf db:8000/row > index.html && exec python3 -m http.server 8000"
    depends_on: {seed: {condition: service_completed_successfully}}
    healthcheck: {test: [CMD, curl, -sf, "localhost:8000"], interval: 100ms, retries: 300}
    networks: {front: {aliases: [shop.example]}, back: }
  seed:
    <<: *side
    command: [curl, -sf, "db:8000/row"]
    depends_on: {db: {condition: service_healthy}}
    networks: [back]
  db:
    <<: *side
    command: sh -c 'sleep 1; echo $$ROW > row; exec python3 -m http.server 8000'
    environment: {ROW: "${UNSET:-from-db}"}
    healthcheck: {test: "curl -sf localhost:8000/row", interval: 100ms, retries: 300}
    networks: [back]
"#;

/// The group's first address is that of `db`.
pub const LOOK_AROUND: &str = "echo $ROLE; curl -s web:8000 shop.example:8000
    curl -sf -m 2 db:8000 || echo no-name
    curl -sf -m 1 172.30.0.2:8000/row || echo no-route
    cat /sys/class/net/*/flags | grep -c '[13579bdf]$'; (( 0x$(sed -n 's/CapBnd:.//p' /proc/self/status) >> 12 & 1 )) || echo no-admin
    curl -s web:8000 > done";
pub const SEEN: &str = "main\nfrom-db\nfrom-db\nno-name\nno-route\n2\nno-admin\n";

pub fn three_tiers(lab: &Lab) {
    let test = verifier("test $(curl -s web:8000) = $(cat /app/done) && echo 1 > reward.txt");
    harbor_task(lab, "t", "", &[(FILE, THREE_TIERS), SIDE, ("tests/test.sh", &test)]);
}

#[test]
fn services_start_in_order_and_find_those_of_their_networks_by_name() {
    let lab = Lab::new();
    three_tiers(&lab);
    for network in [json!({}), json!({"decoys": ["a.example"]})] {
        let manifest = harbor(json!([scripted(LOOK_AROUND)]), json!({}));
        lab.apply(with(manifest, json!({"network": network}))).expect(0);
        assert_eq!(rewards(&lab), json!([["t", 1.0]]));
        assert_eq!(lab.text(&lab.row(), "stdout.txt"), SEEN);
        if network == json!({}) {
            lab.run(&["rerun", OUT]).expect(0);
        }
        lab.forget_run();
    }
}

#[test]
fn an_mcp_server_among_them_is_the_agents_and_its_state_is_collected() {
    let lab = Lab::new();
    let compose = "services:\n  tools:\n    build: side\n    command: sh -c 'mkdir /app; exec python3 server.py http'";
    let config = r#"artifacts = [{source = "/app/streamed", service = "tools"}]
        verifier.environment_mode = "separate"
        environment.mcp_servers = [{name = "b", transport = "streamable-http", url = "http://tools:8000/mcp", headers = {x-tool = "streamed"}}]"#;
    let test = verifier("test -e /app/streamed && echo 1 > reward.txt");
    let server = SERVER.replace("127.0.0.1", "0.0.0.0");
    let files =
        [(FILE, compose), SIDE, ("environment/side/server.py", &server), ("tests/test.sh", &test)];
    harbor_task(&lab, "t", config, &files);
    let mock = Mock::start(|request| match request.turn() {
        0 => Answer::Call("streamed", json!({})),
        _ => text("Done."),
    });
    let providers = json!({"providers": mock.providers("openai-chat", json!({}))});
    lab.apply(with(harbor(json!([builtin()]), json!({})), providers)).expect(0);
    assert!(mock.requests()[1].mentions("by-streamed"));
    assert_eq!(rewards(&lab), json!([["t", 1.0]]));
}

#[test]
fn a_service_that_fails_is_an_error_and_never_a_zero() {
    let lab = Lab::new();
    for (name, service) in [
        ("a", "command: sh -c 'echo no-disk; exit 4'"),
        ("b", "command: sleep 99, healthcheck: {test: exit 1, interval: 50ms, retries: 2}"),
    ] {
        let compose = format!("services: {{db: {{build: side, {service}}}}}");
        harbor_task(&lab, name, "", &[(FILE, &compose), SIDE]);
    }
    harbor_task(&lab, "c", "", &[(FILE, "services: {main: {entrypoint: sh -c 'exit 5'}}")]);
    let greedy = r#"services: {db: {build: side, command: 'python3 -c "import socket; held = socket.create_server((str(), 81)).accept(); bytes(1) * 10**9 + bytes(1)"'}}"#;
    let test = verifier("curl -s db:81; sleep 1; echo 0 > reward.txt");
    harbor_task(&lab, "d", "", &[(FILE, greedy), SIDE, ("tests/test.sh", &test)]);
    harbor_task(&lab, "e", "environment.allow_internet = false", &[(FILE, greedy), SIDE]);
    let limits = json!({"limits": {"memory": "128MiB", "retries": 0}});
    let ran = lab.apply(with(harbor(json!([oracle()]), json!({})), limits)).expect(3);
    assert_has(ran.stderr, "`db` shares the agent's `localhost`");
    assert_eq!(rewards(&lab), json!([["a", null], ["b", null], ["c", null], ["d", null]]));
    let [a, b, c, d] = lab.rows().try_into().unwrap();
    assert_has(&c["reason"], "the service `main`: it exited with 5");
    assert_has(&d["reason"], "the service `db`: it ran out of `limits.memory`");
    assert_has(&a["reason"], "the service `db`: it exited with 4: no-disk");
    assert_has(&b["reason"], "the service `db`: its health check still fails");
}

#[test]
fn a_killed_run_leaves_nothing_behind_and_resumes() {
    let lab = Lab::new();
    let image = "ARG BASE\nFROM $BASE\nCOPY mark /\nVOLUME /data\nWORKDIR /app\n";
    let compose = "services: {db: {build: ., command: sleep 999, volumes: ['rows:/rows']}}";
    let mark = lab.path("").display().to_string();
    let files = [(FILE, compose), ("environment/Dockerfile", image), ("environment/mark", &mark)];
    harbor_task(&lab, "t", "", &files);
    let mock = Mock::start(|request| match request.index {
        0 => never(),
        1 => Answer::Call("shell", json!({"command": "getent hosts db && touch done"})),
        _ => text("Done."),
    });
    let providers = json!({"providers": mock.providers("openai-chat", json!({}))});
    lab.manifest(with(harbor(json!([builtin()]), json!({})), providers));
    let mut child = lab.start();
    wait_until("the agent is at work", || mock.requests().len() == 1);
    let inspect = |id: &String| serde_json::from_str::<Value>(&docker(&["inspect", id])).unwrap();
    let inspected = Vec::from_iter(lab.containers().iter().map(|id| inspect(id)[0].take()));
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(inspected.len(), 2);
    wait_until("its containers are gone", || lab.containers().is_empty());
    for container in inspected {
        // The one volume is the guest's, which every run shares.
        let mounts = container["Mounts"].as_array().unwrap();
        let writable = Value::from_iter(mounts.iter().map(|mount| mount["RW"].clone()));
        assert_eq!(
            json!([container["HostConfig"]["NetworkMode"], writable]),
            json!(["none", [false]])
        );
    }
    lab.resume().expect(0);
    assert_eq!((rewards(&lab), lab.containers().len()), (json!([["t", 1.0]]), 0));
}
