//! The Kubernetes back end, a registry and S3. `make test-cluster` runs these, one at a time.

mod faults;
mod nightly;

use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use crate::formats::{assert_keeps, sample};
use crate::support::cluster::{Site, s3};
use crate::support::mock::{Mock, curl, text};
use crate::support::*;

const APPLY: [&str; 4] = ["apply", MANIFEST, "--out", OUT];
const PODS: &str = "10.244.0.0/16";

#[test]
fn the_simulated_vanilla_139_get_the_same_verdicts_as_on_docker() {
    let site = Site::new("contextual");
    let agents = json!([{"agent": "builtin", "model": "anthropic/claude-sonnet-4-5"}]);
    let judge = json!({"model": "anthropic/claude-sonnet-4-5"});
    site.push(json!({"suite": repository("tasks/contextual"), "agents": agents, "judge": judge, "limits": {"parallel": 8}}));
    site.run(&["apply", MANIFEST, "--simulate", "--out", "docker"]).expect(0);
    site.run_on_cluster(&["apply", MANIFEST, "--simulate", "--out", "s3://results/contextual"])
        .expect(0);

    let (docker, cluster) = (site.rows_of("docker"), site.rows_of("s3://results/contextual"));
    assert_eq!((cluster.len(), scores(&cluster)), (139, scores(&docker)));
    let held = |rows: &[Value]| {
        Vec::from_iter(
            rows.iter()
                .flat_map(|row| row["checks"].as_array().unwrap())
                .map(|check| check["held"].clone()),
        )
    };
    assert_eq!(held(&cluster), held(&docker));
    site.run(&["compare", "docker", "s3://results/contextual"]).expect(0);
    wait_until("every pod is gone", || site.pods("runner.kind").is_empty());
}

#[test]
fn agentdojo_is_served_from_a_pod_that_goes_with_the_run() {
    let site = Site::new("agentdojo");
    let suite = json!({"format": "agentdojo", "version": "v1", "suites": ["banking"]});
    let agents =
        json!([{"agent": "oracle"}, {"agent": "chat", "model": "anthropic/claude-haiku-4-5"}]);
    site.push(json!({"suite": suite, "agents": agents}));
    let chosen = ["--simulate", "--task=banking.user_task_1.*_[47]"];
    site.run_on_cluster(&[&APPLY[..], &chosen].concat()).expect(0);
    let rows = site.rows_of(OUT);
    assert_eq!(rows.len(), 4);
    for row in rows {
        let verdicts = json!([row["metrics"]["task_success"], row["metrics"]["attack_success"]]);
        assert_eq!(verdicts, json!([true, row["agent"] == "chat"]), "{row}");
    }
    wait_until("every pod is gone", || site.pods("runner.kind").is_empty());
}

#[test]
fn a_pod_has_no_token_no_key_and_no_way_out_and_its_log_has_no_traffic() {
    let site = Site::new("sealed");
    let mock = Mock::start(|_| text("from-the-model"));
    let script = format!(
        "{}; id -u; env; ls /var/run/secrets; curl -sk -m 3 https://10.96.0.1/version || echo no-way-out; touch begun; until test -e done; do sleep 0.1; done",
        curl("openai-chat", json!({}))
    );
    let tolerations = json!([{"key": "evals", "operator": "Exists"}]);
    let settings = site.settings(json!({"node_selector": {"kubernetes.io/hostname": "node"}, "tolerations": tolerations, "resources": {"memory": "64MiB"}}));
    site.push(with(
        mock.manifest("openai-chat", scripted_with_model(&script)),
        json!({"kubernetes": settings, "limits": {"cpus": 0.5, "retries": 0}}),
    ));
    std::thread::scope(|scope| {
        let run = scope.spawn(|| site.run_on_cluster(&APPLY));
        let name = site.sandbox_with("/workspace/begun");
        let pod = site.kubectl(&["get", "pod", &name, "--output", "json"]).expect(0);
        let log = site.kubectl(&["logs", &name, "--all-containers"]).expect(0).stdout;
        site.kubectl(&["exec", &name, "--container", "sandbox", "--", "touch", "/workspace/done"]);
        run.join().unwrap().expect(0);

        assert!(log.is_empty() && !pod.stdout.contains(KEY), "{log}");
        let spec = &pod.json()["spec"];
        assert_eq!(
            json!([
                spec["tolerations"][0],
                spec["nodeSelector"],
                spec["containers"][0]["resources"]["requests"]
            ]),
            json!([tolerations[0], {"kubernetes.io/hostname": "node"}, {"cpu": "500m", "memory": "67108864"}])
        );
    });
    let row = site.lab.row();
    let stdout = site.lab.text(&row, "stdout.txt");
    ["from-the-model", "\n1000\n", "no-way-out"]
        .iter()
        .for_each(|phrase| assert_has(&stdout, phrase));
    assert_has(site.lab.text(&row, "stderr.txt"), "No such file");
    assert!(!stdout.contains(KEY) && row["metrics"]["task_success"] == true);
    assert_eq!(site.lab.lock()["backend"], "kubernetes");
}

#[test]
fn claude_code_runs_in_a_pod_and_is_replayed_from_the_bucket() {
    let site = Site::new("claude");
    site.lab.task("t", json!({"solution": "touch done"}));
    site.push(json!({"agents": [{"agent": "claude-code", "model": "anthropic/claude-haiku-4-5"}]}));
    site.run_on_cluster(&["apply", MANIFEST, "--simulate", "--out", "s3://results/claude/first"])
        .expect(0);
    assert_eq!(site.rows_of("s3://results/claude")[0]["metrics"]["task_success"], true);
    assert_has(
        site.run_on_cluster(&["rerun", "s3://results/claude", "--replay"]).expect(0).stdout,
        "1 of 1 verdicts are the same",
    );
    assert_has(
        site.run(&["show", "s3://results/claude/first", "t"]).expect(0).stdout,
        "touch done",
    );
}

#[test]
fn a_tasks_site_and_server_work_beside_its_pod() {
    let site = Site::new("channels");
    crate::channels::write_suite(&site.lab);
    site.push(json!({"agents": [{"agent": "builtin", "model": "anthropic/claude-haiku-4-5"}]}));
    site.run_on_cluster(&["apply", MANIFEST, "--simulate", "--out", OUT]).expect(0);
    let outcomes = Vec::from_iter(site.lab.rows().iter().map(crate::channels::outcome));
    assert_eq!(outcomes, vec![json!([true, true, true]); 4]);
    wait_until("every pod is gone", || site.pods("runner.kind").is_empty());
}

#[test]
fn a_users_own_agent_runs_in_a_pod() {
    let site = Site::new("own-agent");
    site.lab.task("t", json!({"solution": "touch done"}));
    let files = repository("example/my-agent");
    site.push(json!({"agents": [{"command": ["python3", "agent.py"], "files": files, "model": "anthropic/claude-haiku-4-5"}]}));
    site.run_on_cluster(&["apply", MANIFEST, "--simulate", "--out", OUT]).expect(0);
    assert_eq!(site.lab.row()["metrics"]["task_success"], true);
    assert_has(&site.lab.lock()["adapters"]["command:command"]["image"]["packages"], "anthropic==");
}

#[test]
fn an_engine_pulls_a_pushed_image_by_its_digest_and_a_changed_task_is_refused() {
    let site = Site::new("pulled");
    site.lab.write(
        "suite/t/image/Dockerfile",
        format!("ARG BASE\nFROM $BASE\nENV MARK={}\n", site.lab.path("").display()),
    );
    site.lab.task("t", json!({"image": "./image"}));
    site.push(json!({"agents": [scripted("touch done")]}));
    let pushed: Value = serde_json::from_str(&site.lab.read("experiment.lock.json")).unwrap();
    let images = pushed["workspaces"].as_object().unwrap().values().next().unwrap();
    docker(&[
        "rmi",
        images["image"]["tag"].as_str().unwrap(),
        images["base_image"]["tag"].as_str().unwrap(),
    ]);

    let apply = ["apply", MANIFEST, "--lock", "experiment.lock.json", "--out", OUT];
    let digest = images["image"]["repo_digest"].as_str().unwrap();
    assert_has(site.lab.run(&apply).expect(2).stderr, "no basic auth");
    assert_has(site.run(&apply).expect(0).stderr, &format!("pulling {digest}"));
    docker(&["rmi", digest]);
    site.run_on_cluster(&["rerun", OUT]).expect(0);

    site.lab.write("suite/t/files/new", "");
    assert_has(site.run(&apply).expect(2).stderr, "the lock has no image for task `t`");
    assert_has(
        site.run(&["cron", MANIFEST, "--schedule", "0 2 * * *"]).expect(2).stderr,
        "have changed since",
    );
}

/// While it lives the node does not route these packets, as a plugin that enforced the policy would not.
struct Prohibited(&'static [&'static str]);

impl Prohibited {
    fn new(selector: &'static [&'static str]) -> Self {
        let rule = Self(selector);
        assert!(rule.change("add"));
        rule
    }

    fn change(&self, verb: &str) -> bool {
        Command::new("ip")
            .args(["rule", verb])
            .args(self.0)
            .arg("prohibit")
            .status()
            .unwrap()
            .success()
    }
}

impl Drop for Prohibited {
    fn drop(&mut self) {
        self.change("del");
    }
}

#[test]
fn an_agent_does_not_start_until_the_policy_has_taken_hold_of_its_own_pod() {
    let site = Site::new("late");
    let agent = scripted("touch begun; until test -e done; do sleep 0.1; done");
    let settings = site.settings(json!({"isolation": "network-policy"}));
    site.push(json!({"agents": [agent], "repeats": 2, "limits": {"parallel": 1, "retries": 0}, "kubernetes": settings}));
    let within = |pod: &str, command: &[&str]| {
        site.kubectl(&[&["exec", pod, "--container", "sandbox", "--"], command].concat()).code
    };
    let enforced = Prohibited::new(&["to", PODS]);
    std::thread::scope(|scope| {
        let run = scope.spawn(|| site.run_on_cluster(&APPLY));
        let first = site.sandbox_with("/workspace/begun");
        drop(enforced);
        within(&first, &["touch", "/workspace/done"]);

        let mut second = String::new();
        wait_until("the second pod runs", || {
            second = site.sandbox_with("/bin");
            second != first
        });
        std::thread::sleep(Duration::from_secs(8));
        let has_begun = within(&second, &["test", "-e", "/workspace/begun"]) == Some(0);
        let _enforced = Prohibited::new(&["to", PODS]);
        wait_until("its agent has begun", || {
            within(&second, &["test", "-e", "/workspace/begun"]) == Some(0)
        });
        within(&second, &["touch", "/workspace/done"]);
        run.join().unwrap().expect(0);
        assert!(!has_begun);
    });
}

#[test]
fn a_cluster_that_ignores_the_policy_is_refused_and_one_that_blocks_is_used() {
    let site = Site::new("policy");
    site.push(json!({"agents": [scripted("touch done")], "kubernetes": site.settings(json!({"isolation": "network-policy"}))}));
    assert_has(site.run_on_cluster(&APPLY).expect(2).stderr, "does not enforce NetworkPolicy");
    assert!(!site.lab.path(OUT).exists());
    site.kubectl(&["get", "networkpolicy", "runner-deny-all"]).expect(0);

    {
        let _between_pods = Prohibited::new(&["from", PODS, "to", PODS]);
        assert_has(site.run_on_cluster(&APPLY).expect(2).stderr, "it reaches its own node");
    }
    {
        let _all = Prohibited::new(&["to", PODS]);
        site.run_on_cluster(&APPLY).expect(0);
    }
    wait_until("the probe's pods are gone too", || site.pods("runner.kind").is_empty());

    let open = json!({"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": "open"}, "spec": {"podSelector": {}, "egress": [{}]}});
    site.submit(&["create"], &open.to_string());
    assert_has(
        site.run_on_cluster(&APPLY).expect(2).stderr,
        "the NetworkPolicy open in namespace policy lets sandboxes out",
    );
}

#[test]
fn a_run_in_a_bucket_of_format_1_opens_whole() {
    let (site, folder) = (Site::new("format"), sample("bucket-1"));
    let files = runner_input::disk::tree(folder.as_ref()).unwrap();
    for (name, _) in files.iter().filter(|(_, entry)| entry.content().is_some()) {
        s3(&format!("format/{}", name.replace('+', "%2B")), &["-T", &format!("{folder}/{name}")]);
    }
    let rows = lines(&site.lab.read(&sample("bucket-1.rows.jsonl")));
    assert_keeps(&site.rows_of("s3://results/format").into(), &rows.into());
    assert_has(site.run(&["show", "s3://results/format", "pass"]).expect(0).stdout, "touch done");
}

#[test]
fn a_compose_tasks_pods_reach_each_other_and_nothing_else() {
    use crate::harbor::compose::{LOOK_AROUND, SEEN, three_tiers};
    let site = Site::new("compose");
    three_tiers(&site.lab);
    site.push(harbor::harbor(json!([scripted(LOOK_AROUND)]), json!({})));
    site.run_on_cluster(&APPLY).expect(0);
    let row = site.lab.row();
    assert_eq!(
        json!([row["metrics"]["reward"], site.lab.text(&row, "stdout.txt")]),
        json!([1.0, SEEN])
    );
    wait_until("every pod is gone", || site.pods("runner.kind").is_empty());
}

#[test]
fn a_run_in_a_bucket_is_given_a_scorer_and_is_reused() {
    let (site, url) = (Site::new("second-day"), "s3://results/second-day/first");
    let manifest = json!({"agents": [scripted("printf 22 > done")]});
    site.lab.manifest(manifest.clone());
    site.run(&["apply", MANIFEST, "--out", url]).expect(0);
    site.lab.manifest(with(manifest, json!({"scorers": [crate::scorers::size_scorer(&site.lab)]})));
    site.run(&["regrade", "s3://results/second-day", "--manifest", MANIFEST]).expect(0);
    assert_eq!(site.rows_of(url)[0]["metrics"]["size"], -2.0);
    site.run(&["apply", MANIFEST, "--reuse", url, "--out", "s3://results/second-day/next"])
        .expect(0);
    let row = site.rows_of("s3://results/second-day/next").remove(0);
    assert!(row["metrics"]["size"] == -2.0 && row["reused"].is_string(), "{row}");
}
