//! Services and steps in our own format.

use serde_json::json;

use crate::support::harbor::oracle;
use crate::support::*;

#[test]
fn a_task_has_services_and_steps() {
    let lab = Lab::new();
    let serve = |first: &str| json!(["sh", "-c", format!("{first}; python3 -m http.server 8000")]);
    let health = "curl -sf localhost:8000";
    let task = json!({
        "services": {
            "db": {"command": serve("sleep 1"), "health": health},
            "web": {"command": serve("curl -so page db:8000/row"), "health": health, "depends_on": ["db"]},
        },
        "steps": [
            {"prompt": "first", "solution": "curl -so first web:8000/page", "checks": [{"run": "grep -q 42 first"}]},
            {"prompt": "second", "setup": "touch first; mv first moved", "solution": "cp moved done"},
        ],
        "checks": {"task": [{"run": "curl -s db:8000/row | cmp - done"}]},
    });
    lab.write("suite/t/task.yaml", task.to_string());
    lab.write("suite/t/services/db/row", "42\n");

    let late = scripted(
        "read step; echo $step; pgrep -x sleep; setsid sleep 99 >/dev/null 2>&1 & echo 42 > done; sleep 0.2",
    );
    lab.apply(json!({"agents": [oracle(), late]})).expect(0);
    let [solved, late] = lab.rows().try_into().unwrap();
    let passed = json!([solved["metrics"]["task_success"], late["metrics"]["task_success"]]);
    assert_eq!(passed, json!([true, false]));
    assert_eq!(lab.text(&late, "stdout.txt"), "first\nsecond\n");
    assert_has(&late["checks"], "step 1, ");
    assert_has(lab.run(&["check", "suite"]).expect(0).stdout, "1 of 1 proved");
}

#[test]
fn a_service_that_our_disk_limit_stops_is_an_error_and_no_failed_task() {
    let lab = Lab::new();
    let fill = "import socket, time; held = socket.create_server(('', 81)).accept(); \
                open('/tmp/rows', 'wb').write(b'x' * 40_000_000); time.sleep(99)";
    lab.task("t", json!({"services": {"db": {"command": ["python3", "-c", fill]}}}));
    let agent = scripted("touch asked; curl -s --max-time 60 db:81; true");
    lab.apply(json!({"agents": [agent], "limits": {"disk": "16MiB", "retries": 0}})).expect(3);
    assert_has(&lab.row()["reason"], "the service `db`: it wrote more than `limits.disk`");
    assert!(lab.row()["metrics"]["task_success"].is_null());
}
