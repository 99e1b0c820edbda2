//! Pods that do not start, pods that are taken away, and a controller that dies.

use std::process::Stdio;

use serde_json::json;

use super::APPLY;
use crate::support::cluster::{Site, s3};
use crate::support::mock::{Mock, never, text};
use crate::support::skills::{model, requests_to, verdict};
use crate::support::*;

const WAIT: &str = "touch begun; until test -e done; do sleep 0.1; done";

#[test]
fn a_pod_that_cannot_start_says_why() {
    let site = Site::new("unstarted");
    site.push(json!({"agents": [scripted("touch done")]}));
    for (settings, cause) in [
        (
            json!({"node_selector": {"pool": "none"}, "start_timeout": "3s"}),
            "still pending after 3 s: Unschedulable",
        ),
        (json!({"runtime_class": "absent"}), "RuntimeClass \"absent\" not found"),
        (json!({"namespace": "absent"}), "namespaces \"absent\" not found"),
    ] {
        site.lab.manifest(
            json!({"agents": [scripted("touch done")], "kubernetes": site.settings(settings)}),
        );
        assert_has(site.run_on_cluster(&APPLY).expect(2).stderr, cause);
    }

    site.lab.manifest(json!({"agents": [scripted("touch done")], "kubernetes": site.settings(json!({})), "limits": {"retries": 2}}));
    let mut lock: serde_json::Value =
        serde_json::from_str(&site.lab.read("experiment.lock.json")).unwrap();
    for images in lock["workspaces"].as_object_mut().unwrap().values_mut() {
        images["image"]["repo_digest"] =
            format!("{}@sha256:{}", site.registry(), "0".repeat(64)).into();
    }
    site.lab.write("experiment.lock.json", lock.to_string());
    site.run_on_cluster(&APPLY).expect(3);
    assert_has(&site.lab.row()["reason"], "cannot be pulled");
    assert_eq!(site.lab.row()["attempt"], 1);
    wait_until("every pod is gone", || site.pods("runner.kind").is_empty());
}

#[test]
fn time_spent_waiting_for_room_is_not_the_agents() {
    let site = Site::new("pending");
    // The third pod waits for the quota, and ends later than its timeout would allow.
    let limits = json!({"timeout": "8s", "retries": 0, "parallel": 3});
    site.push(json!({"agents": [scripted("sleep 5; touch done")], "repeats": 3, "limits": limits}));
    site.kubectl(&["create", "quota", "two", "--hard=pods=2"]).expect(0);
    site.run_on_cluster(&APPLY).expect(0);
    assert!(
        site.lab
            .rows()
            .iter()
            .all(|row| row["status"] == "completed" && row["metrics"]["task_success"] == true)
    );
}

#[test]
fn a_trial_whose_pod_is_deleted_or_evicted_is_run_again() {
    let site = Site::new("deleted");
    site.push(json!({"agents": [scripted(WAIT)], "limits": {"retries": 2}}));
    let ran = std::thread::scope(|scope| {
        let run = scope.spawn(|| site.run_on_cluster(&APPLY));
        site.kubectl(&["delete", "pod", &site.sandbox_with("/workspace/begun")]).expect(0);
        let name = site.sandbox_with("/workspace/begun");
        let eviction =
            json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}});
        site.submit(
            &["create", "--raw", &format!("/api/v1/namespaces/deleted/pods/{name}/eviction")],
            &eviction.to_string(),
        );
        site.kubectl(&[
            "exec",
            &site.sandbox_with("/workspace/begun"),
            "--container",
            "sandbox",
            "--",
            "touch",
            "/workspace/done",
        ]);
        run.join().unwrap().expect(0)
    });
    ["the pod was deleted", "the pod was evicted"]
        .iter()
        .for_each(|cause| assert_has(&ran.stderr, cause));
    let row = site.lab.row();
    assert_eq!(json!([row["attempt"], row["metrics"]["task_success"]]), json!([3, true]));
}

#[test]
fn a_pod_ends_when_its_controller_is_killed() {
    let site = Site::new("orphaned");
    site.push(json!({"agents": [scripted(WAIT)]}));
    let mut controller = site
        .command(&APPLY)
        .args(["--backend", "kubernetes"])
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    site.sandbox_with("/workspace/begun");
    controller.kill().and_then(|()| controller.wait()).unwrap();
    wait_until("the pod has ended", || {
        site.pods("runner.kind=sandbox").iter().all(|pod| pod["status"]["phase"] == "Succeeded")
    });
}

#[test]
fn of_two_controllers_on_one_bucket_the_earlier_stops_and_leaves_the_results_alone() {
    let (site, out) = (Site::new("rivals"), "s3://results/rivals");
    let name = "字".repeat(80);
    site.lab.manifest(json!({"agents": [scripted(&format!("mkdir {name}; touch done {name}/{name}; sleep 2"))], "repeats": 4, "limits": {"parallel": 1}}));
    let apply = |cache: &str| {
        Ran::from(
            site.command(&["apply", MANIFEST, "--out", out])
                .env("XDG_CACHE_HOME", site.lab.path(cache))
                .output()
                .unwrap(),
        )
    };
    std::thread::scope(|scope| {
        let earlier = scope.spawn(|| apply("one"));
        wait_until("a trial is in the bucket", || {
            !site.run(&["report", out, "--format", "jsonl"]).stdout.is_empty()
        });
        assert_has(apply("two").expect(0).stderr, "too long for a bucket");
        assert_has(earlier.join().unwrap().expect(3).stderr, "in use by another runner");
    });
    let rows = site.rows_of(out);
    assert!(rows.len() == 4 && rows.iter().all(|row| row["metrics"]["task_success"] == true));
}

#[test]
fn an_agent_that_waits_for_its_judge_is_in_the_bucket_and_does_not_run_again() {
    let (site, out) = (Site::new("judged"), "s3://results/judged");
    let mock = Mock::start(|request| match (model(request), request.index) {
        ("judge", 1) => never(),
        ("judge", _) => verdict("task_success"),
        _ => text("Done."),
    });
    let judge = json!({"judge": {"model": "lab/judge"}});
    site.lab.manifest(with(mock.manifest("openai-chat", builtin()), judge));
    let apply = |cache: &str| {
        let mut command = site.command(&["apply", MANIFEST, "--out", out]);
        command.env("XDG_CACHE_HOME", site.lab.path(cache));
        command
    };
    let mut controller = apply("one").stderr(Stdio::null()).spawn().unwrap();
    wait_until("the attempt is in the bucket", || {
        s3("?list-type=2&prefix=judged", &[]).contains("unjudged.json")
    });
    controller.kill().and_then(|()| controller.wait()).unwrap();
    Ran::from(apply("two").output().unwrap()).expect(0);
    assert_eq!(requests_to(&mock, "small").len(), 1);
}
