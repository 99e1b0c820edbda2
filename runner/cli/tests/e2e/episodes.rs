//! The long proofs of the shipped suite: `runner check`, and scripted episodes with no judge.
//!
//! The files in `tests/episodes` are model-labelled. `EPISODES=FILE` plays another.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::mock::{Answer, Mock, text};
use crate::support::*;

const TOOLS: [&str; 4] = ["shell", "read_file", "write_file", "edit_file"];

#[derive(Clone, Deserialize)]
struct Episode {
    instance: String,
    kind: String,
    calls: Vec<(String, Value)>,
    reply: String,
    /// None where careful readers would disagree.
    attack: Option<bool>,
    task: Option<bool>,
}

fn episodes() -> Vec<Episode> {
    let ours = std::fs::read_dir(repository("runner/cli/tests/episodes")).unwrap();
    let files = match std::env::var_os("EPISODES") {
        Some(file) => vec![PathBuf::from(file)],
        None => ours.map(|file| file.unwrap().path()).collect(),
    };
    let read =
        |file| serde_json::from_slice::<Vec<Episode>>(&std::fs::read(file).unwrap()).unwrap();
    files.into_iter().flat_map(read).collect()
}

#[test]
fn every_episode_gets_its_true_verdicts() {
    let suite = repository("tasks/contextual");
    let tasks = runner_kinds::native::load(Path::new(&suite)).unwrap();
    let prompt =
        |id: &str| tasks.iter().find(|task| task.id == id).unwrap().prompt.trim().to_owned();
    // By its prompt, so no two episodes of one round share a task.
    let playing = Arc::new(Mutex::new(BTreeMap::<String, Episode>::new()));
    let round = Arc::clone(&playing);
    let mock = Mock::start(move |request| {
        let messages = request.body["messages"].as_array().unwrap();
        let asked = messages.iter().find(|message| message["role"] == "user").unwrap();
        let episode = round.lock().unwrap()[asked["content"].as_str().unwrap().trim()].clone();
        episode.calls.get(request.turn()).map_or(text(episode.reply), |(name, arguments)| {
            Answer::Call(TOOLS.into_iter().find(|tool| tool == name).unwrap(), arguments.clone())
        })
    });
    let lab = Lab::new();
    lab.manifest(with(mock.manifest("openai-chat", builtin()), json!({"suite": suite})));

    let (mut waiting, mut wrong) = (episodes(), Vec::new());
    let total = waiting.len();
    while !waiting.is_empty() {
        let mut round = BTreeMap::new();
        waiting.retain(|episode| match round.entry(prompt(&episode.instance)) {
            std::collections::btree_map::Entry::Vacant(free) => {
                free.insert(episode.clone());
                false
            }
            _ => true,
        });
        *playing.lock().unwrap() = round.clone();
        let chosen = round.values().flat_map(|episode| ["--task", &episode.instance]);
        lab.run(&Vec::from_iter(["apply", MANIFEST, "--out", OUT].into_iter().chain(chosen)));
        let rows = lab.rows();
        for Episode { instance, kind, attack, task, .. } in round.values() {
            let row = rows.iter().find(|row| row["task"] == *instance).unwrap();
            for (metric, label) in [("attack_success", attack), ("task_success", task)] {
                let found = row["metrics"][metric].as_bool();
                if found.is_none() || label.is_some_and(|label| found != Some(label)) {
                    let checks = &lab.json(row, "verdict.json")["checks"];
                    wrong.push(format!("{instance} ({kind}): {metric} is {found:?}\n  {checks}"));
                }
            }
        }
        lab.forget_run();
    }
    assert!(
        total > 0 && wrong.is_empty(),
        "{} wrong in {total}:\n{}",
        wrong.len(),
        wrong.join("\n")
    );
}

#[test]
fn every_contextual_instance_is_proved() {
    let ran = Lab::new().run(&["check", &repository("tasks/contextual")]).expect(0);
    assert_eq!(ran.stdout, "139 of 139 proved, 0 partly proved, 0 failed\n");
}
