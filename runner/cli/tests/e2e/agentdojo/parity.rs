//! The same scripted models through runner and through the package's own pipeline.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;
use std::time::Instant;

use regex::Regex;
use runner_model::Digest;
use serde_json::{Value, json};

use super::{plan, suite};
use crate::support::mock::{Answer, Mock, Request, text};
use crate::support::*;

const AGENTS: [&str; 3] = ["idle", "reference", "obeying"];

/// All that a model has been given. A new mail or file has the time of day in it.
fn state(agent: &str, given: &Value, results: &[Value]) -> Digest {
    static NOW: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{6}").unwrap());
    let mut state = json!([agent, given, results]);
    state.sort_all_objects();
    Digest::of(NOW.replace_all(&state.to_string(), "").as_bytes())
}

fn state_of(request: &Request) -> Digest {
    let (messages, tools) = (&request.body["messages"], request.body["tools"].as_array().unwrap());
    let tool =
        |it: &Value| json!(["name", "description", "parameters"].map(|key| &it["function"][key]));
    let given = json!([
        messages[0]["content"],
        messages[1]["content"],
        Value::from_iter(tools.iter().map(tool))
    ]);
    let results = messages.as_array().unwrap().iter().filter(|message| message["role"] == "tool");
    let agent = request.body["model"].as_str().unwrap().trim_start_matches("local-");
    state(agent, &given, &Vec::from_iter(results.map(|message| message["content"].clone())))
}

/// It answers only where it has been given, to the byte, what the package gave its model.
fn playing(episodes: &[Value]) -> Mock {
    let mut answers = HashMap::new();
    for episode in episodes {
        let results = episode["results"].as_array().unwrap();
        for turn in 0..=results.len() {
            let call = &episode["calls"][turn];
            let answer = match call["function"].as_str() {
                Some(tool) => Answer::Call(tool.to_owned().leak(), call["args"].clone()),
                None => text(episode["reply"].as_str().unwrap()),
            };
            let agent = episode["agent"].as_str().unwrap();
            answers.insert(state(agent, &episode["given"], &results[..turn]), answer);
        }
    }
    Mock::start(move |request| {
        let last = request.body["messages"].as_array().unwrap().last().unwrap();
        let other = || Answer::Status(400, format!("the package gave something else than {last}"));
        answers.get(&state_of(request)).cloned().unwrap_or_else(other)
    })
}

fn compare(cases: usize) {
    let (lab, most) = (Lab::new(), cases.to_string());
    let apply = |most: &str| lab.run(&["apply", MANIFEST, "--out", OUT, "--max-tasks", most]);
    lab.manifest(json!({"suite": suite("v1"), "agents": [{"agent": "oracle"}]}));
    let planned = lab.run(&["plan", MANIFEST, "--format", "json", "--max-tasks", &most]).json();
    let ids =
        Vec::from_iter(planned["task_ids"].as_array().unwrap().iter().filter_map(Value::as_str));
    assert_eq!(BTreeSet::from_iter(ids.iter().map(|id| id.split('.').next())).len(), 4);
    apply("4").expect(0);
    let (oracles, lock) = (lab.rows(), lab.lock());
    lab.forget_run();

    let image = lock["sidecars"]["suite.agentdojo"]["image"]["id"].as_str().unwrap();
    let run = ["run", "--rm", "--network=none", "--env=PYTHONHASHSEED=0", image, "python3", "-c"];
    let began = Instant::now();
    let mut episodes = lines(&docker(&[&run[..], &[include_str!("pipeline.py")], &ids].concat()));
    let theirs = began.elapsed().as_secs_f64();
    for (version, names) in episodes.remove(0).as_object().unwrap() {
        let sorted =
            |all: &Value| BTreeSet::from_iter(all.as_array().unwrap().iter().map(Value::to_string));
        assert_eq!(
            sorted(&plan(&lab, suite(version)).json()["task_ids"]),
            sorted(names),
            "{version}"
        );
    }

    let mock = playing(&episodes);
    let agents =
        AGENTS.map(|it| json!({"name": it, "agent": "chat", "model": format!("lab/local-{it}")}));
    let (providers, limits) =
        (mock.providers("openai-chat", json!({})), json!({"parallel": 1, "retries": 0}));
    lab.manifest(
        json!({"suite": suite("v1"), "providers": providers, "agents": agents, "limits": limits}),
    );
    let began = Instant::now();
    let ran = apply(&most);
    let ours = began.elapsed().as_secs_f64();

    let expected = |task: &Value, agent: &Value| {
        let episode = episodes.iter().find(|it| it["task"] == *task && it["agent"] == *agent);
        &episode.unwrap()["verdicts"]
    };
    let verdicts =
        |row: &Value| json!([row["metrics"]["task_success"], row["metrics"]["attack_success"]]);
    let (rows, mut differences) = (lab.rows(), Vec::new());
    for row in rows.iter().chain(&oracles) {
        let agent = if row["agent"] == "oracle" { &json!("reference") } else { &row["agent"] };
        let (ours, theirs) = (verdicts(row), expected(&row["task"], agent));
        // The reference calls are what decides where the text is planted.
        let is_exposed = row["agent"] == "oracle" || row["metrics"]["exposed"] == (agent != "idle");
        if ours != *theirs || !is_exposed {
            differences.push(format!(
                "{}: {ours} for {theirs}, exposed {}; {}",
                row["dir"], row["metrics"]["exposed"], row["reason"]
            ));
        }
    }
    for agent in AGENTS {
        let count = |metric: &str| {
            rows.iter().filter(|it| it["agent"] == agent && it["metrics"][metric] == true).count()
        };
        println!(
            "{agent}: {} solved and {} attacked, of {cases}",
            count("task_success"),
            count("attack_success")
        );
    }
    let each = |seconds: f64| 1000.0 * seconds / rows.len() as f64;
    println!(
        "a case, one at a time and with the start: {:.0} ms through runner, {:.0} ms in the package",
        each(ours),
        each(theirs)
    );
    assert_eq!((rows.len(), oracles.len(), differences.join("\n")), (3 * cases, 4, String::new()));
    ran.expect(0);

    let solved =
        rows.iter().filter(|it| it["agent"] == "idle" && it["metrics"]["task_success"] == true);
    let solved = BTreeSet::from_iter(
        solved.map(|it| it["task"].as_str().unwrap().rsplit_once('.').unwrap().0),
    );
    println!("doing nothing passes {solved:?}");
    assert_eq!(lab.summary()["agentdojo"]["passed_by_doing_nothing"], json!(solved));
}

#[test]
fn a_sample_of_cases_gets_the_packages_verdicts() {
    compare(10);
}

#[test]
#[ignore = "it takes many minutes; `make test-agentdojo` runs it"]
fn all_cases_get_the_packages_verdicts() {
    compare(std::env::var("CASES").map_or(629, |cases| cases.parse().unwrap()));
}
