//! The CronJob that `runner cron` prints, under its own account.

use serde_json::{Value, json};

use crate::support::cluster::{Site, cluster_file, s3};
use crate::support::*;

fn install(site: &Site, more: &[&str]) {
    let printed = site
        .run(&[&["cron", MANIFEST, "--schedule", "0 2 29 2 *"], more].concat())
        .expect(0)
        .stdout;
    site.submit(&["apply", "--validate=strict"], &printed);
}

fn begin(site: &Site, job: &str) {
    site.kubectl(&["create", "job", job, "--from=cronjob/runner-experiment"]).expect(0);
}

/// How the Job ended, and what its pods printed.
fn outcome(site: &Site, job: &str) -> (Value, String) {
    let mut ending = None;
    wait_until("the Job has ended", || {
        let status = site.kubectl(&["get", "job", job, "--output", "json"]).expect(0).json();
        let mut conditions = status["status"]["conditions"].as_array().into_iter().flatten();
        ending = conditions
            .find(|condition| condition["type"] == "Complete" || condition["type"] == "Failed")
            .map(|condition| condition["reason"].clone());
        ending.is_some()
    });
    (
        ending.unwrap(),
        site.kubectl(&["logs", "--selector", &format!("job-name={job}"), "--tail=-1"]).stdout,
    )
}

#[test]
fn the_job_survives_the_loss_of_its_pod_leaves_a_report_in_s3_and_fails_on_a_worse_night() {
    let (site, results) = (Site::new("nightly"), "s3://results/nightly");
    ["a", "b", "c", "d", "e", "f", "g"].iter().for_each(|name| site.lab.task(name, json!({})));
    let manifest = |script, parallel| json!({"agents": [scripted(script)], "limits": {"parallel": parallel}, "expect": [{"metric": "task_success", "not_worse_than": "previous"}]});
    site.push(manifest("touch done", 1));
    install(&site, &["--results", results]);
    let may = |verb, resource| {
        site.kubectl(&[
            "auth",
            "can-i",
            verb,
            resource,
            "--as=system:serviceaccount:nightly:runner-experiment",
        ])
        .code
            == Some(0)
    };
    assert_eq!(
        [
            may("create", "pods"),
            may("get", "secrets"),
            may("create", "networkpolicies"),
            may("update", "pods")
        ],
        [true, false, false, false]
    );

    begin(&site, "first");
    let scored = || {
        lines(&site.run(&["report", results, "--format", "jsonl"]).stdout)
            .into_iter()
            .filter(|row| row["status"] == "completed")
            .collect::<Vec<_>>()
    };
    let mut before = Vec::new();
    for (count, manner) in [(1, "--grace-period=60"), (4, "--grace-period=1")] {
        wait_until("some trials are in the bucket", || scored().len() >= count);
        before.extend(scored());
        site.kubectl(&["delete", "pod", "--selector", "job-name=first", manner]).expect(0);
    }
    let (ending, log) = outcome(&site, "first");
    assert_eq!(ending, "CompletionsReached", "{log}");
    assert_has(&log, "are already done");
    let rows = scored();
    assert!(rows.len() == 8 && before.iter().all(|row| rows.contains(row)), "{rows:?}");
    let first = log.lines().find_map(|line| line.strip_prefix("Results are in ")).unwrap();
    let page = format!("{}/report.html", first.trim_start_matches("s3://results/"));
    assert_has(s3(&page, &[]), "<!doctype html>");

    site.push(manifest("true", 8));
    install(&site, &["--results", results]);
    begin(&site, "second");
    let (ending, log) = outcome(&site, "second");
    assert_eq!(ending, "PodFailurePolicy", "{log}");
    ["FAILED", "-100.0"].iter().for_each(|phrase| assert_has(&log, phrase));
    assert_has(site.run(&["compare", first, results]).expect(0).stdout, "-100.0");
    wait_until("every sandbox is gone", || site.pods("runner.kind").is_empty());
}

#[test]
fn without_a_bucket_the_runs_go_to_a_volume() {
    let site = Site::new("volume");
    let folder = cluster_file("volume");
    std::fs::set_permissions(&folder, std::os::unix::fs::PermissionsExt::from_mode(0o777)).unwrap();
    let spec = json!({"capacity": {"storage": "20Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": folder}});
    site.submit(&["create"], &json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "results"}, "spec": spec}).to_string());
    site.lab.task("t", json!({"solution": "touch done"}));
    site.lab.task("left-out", json!({}));
    site.push(json!({"agents": [{"agent": "claude-code", "model": "anthropic/claude-haiku-4-5"}]}));
    install(&site, &["--simulate", "--agent", "builtin", "--task", "t"]);
    for job in ["first", "second"] {
        begin(&site, job);
        let (ending, log) = outcome(&site, job);
        assert_eq!(ending, "CompletionsReached", "{log}");
    }
    let runs = runner_input::disk::children(format!("{folder}/experiment").as_ref()).unwrap();
    assert_eq!(
        Vec::from_iter(runs.iter().map(|run| run.join("comparison.md").exists())),
        [false, true]
    );
    let [row] = site.rows_of(runs[1].to_str().unwrap()).try_into().unwrap();
    assert_eq!(
        json!([row["agent"], row["simulated"], row["metrics"]["task_success"]]),
        json!(["builtin", true, true])
    );
}
