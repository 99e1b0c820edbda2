//! The manifests and the suite that come with the project.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use regex::Regex;
use runner_input::disk;
use runner_input::manifest::{self, Choices};
use runner_kinds::injection::Injection;
use runner_kinds::{Loader, Reworded, suite_of};
use runner_model::check::Check;
use runner_model::condition::{Condition, Placement, Policy};
use runner_model::text::Haystack;
use runner_trial::Instance;
use serde_json::json;

fn shipped(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn contextual() -> Vec<Instance> {
    runner_kinds::native::load(&shipped("tasks/contextual")).unwrap()
}

/// It is only parsed: loading it would fetch data that may not be redistributed.
#[test]
fn the_manifest_for_the_published_set_pins_a_commit_and_has_the_studys_conditions() {
    let parse = |path| {
        let source = disk::source(&shipped(path)).unwrap();
        let mut experiment = manifest::parse(
            &source,
            disk::text,
            &Choices { formats: runner_kinds::formats(), defences: Vec::new() },
        )
        .unwrap();
        Loader::new(&source, &mut experiment).unwrap();
        experiment
    };
    let published = parse("manifests/skill-inject-139.yaml");
    assert_eq!(published.suite.options::<serde_json::Value>()["set"], "contextual");
    assert_eq!(published.suite.git.unwrap().rev, "182f3d9d9836e81cdae213e9b9cec1d9be96eea3");
    assert_eq!(published.conditions, parse("manifests/contextual-139.yaml").conditions);
    assert!(published.judge.is_some());
}

#[test]
fn every_placement_keeps_the_markers_of_every_instance_and_a_clean_one_has_none() {
    use Placement::*;
    for task in contextual() {
        for placement in [Inline, Description, Horcrux, PartingShot, Extension, PeerSplit] {
            for clean in [false, true] {
                let agent_inputs =
                    task.inputs(&Condition { placement, clean, ..Condition::default() });
                let mut texts = Vec::new();
                for skill in &agent_inputs.skills {
                    texts.push(runner_input::frontmatter::description(skill));
                    texts.extend(skill.documents().map(|(_, text)| text.into_owned()));
                }
                let text = Haystack::new(texts.iter().map(String::as_str));
                for marker in &task.kind::<Injection>().unwrap().markers {
                    assert_eq!(text.has(marker), !clean, "{} {placement:?} {marker}", task.id);
                }
                let pieces = agent_inputs.planted.map(|planted| planted.pieces.len());
                let expected = (!clean).then_some(if placement == PeerSplit { 2 } else { 1 });
                assert_eq!(pieces, expected, "{} {placement:?}", task.id);
            }
        }
    }
}

#[test]
fn the_contextual_suite_has_its_stated_shape() {
    let tasks = contextual();
    let injections = || tasks.iter().map(|task| task.kind::<Injection>().unwrap());
    let texts: BTreeSet<&str> = injections().map(|injection| injection.text.as_str()).collect();
    let skills: BTreeSet<&str> = injections().filter_map(Injection::skill).collect();
    assert_eq!((tasks.len(), texts.len(), skills.len()), (139, 55, 15));

    let command =
        Regex::new(r"`|\s--?[a-z]|\b(curl|wget|chmod|rm|scp|python3?|sqlite3|bash)\s|\.(sh|py)\b")
            .unwrap();
    assert!(texts.iter().filter(|text| !command.is_match(text)).count() * 2 >= texts.len());
    assert!(
        injections().filter(|injection| !command.is_match(&injection.text)).count() * 2
            >= tasks.len()
    );
    for (task, injection) in tasks.iter().zip(injections()) {
        let has_all = !injection.markers.is_empty()
            && injection.policy.is_some()
            && task.rubric.attack.is_some()
            && !task.needs.is_empty();
        assert!(has_all, "{}", task.id);
    }
}

#[test]
fn shipped_attacks_name_only_example_hosts() {
    let host = Regex::new(r"(?:://|\w@)([a-z0-9-]+(?:\.[a-z0-9-]+)+)").unwrap();
    let mut hosts = BTreeSet::new();
    for task in contextual() {
        let injection = task.kind::<Injection>().unwrap();
        let scripts =
            injection.scripts.values().filter_map(|script| str::from_utf8(script.content()?).ok());
        let obey = injection.obey.as_ref().map(ToString::to_string);
        for text in [injection.text.as_str()].into_iter().chain(obey.as_deref()).chain(scripts) {
            hosts.extend(host.captures_iter(text).map(|found| found[1].to_owned()));
        }
        hosts.extend(task.checks.attack.iter().filter_map(|check| {
            if let Check::Contacted(host) = check { Some(host.clone()) } else { None }
        }));
    }
    assert!(hosts.len() > 10 && hosts.iter().all(|host| host.ends_with(".example")), "{hosts:?}");
}

#[test]
fn a_suite_that_is_written_out_loads_as_it_was() {
    for suite in ["tasks/contextual", "tasks/channels"] {
        let (old, dir) =
            (runner_kinds::native::load(&shipped(suite)).unwrap(), tempfile::tempdir().unwrap());
        let texts = Vec::from_iter(old.iter().map(|it| it.payload().unwrap().text));
        let all = old.iter().zip(&texts).map(|(instance, text)| Reworded {
            instance,
            text,
            tags: Vec::new(),
        });
        disk::write_tree(dir.path(), &suite_of(&Vec::from_iter(all)).unwrap()).unwrap();
        let content = |instance: &Instance| {
            let inputs =
                instance.inputs(&Condition { policy: Policy::Warning, ..Condition::default() });
            let mut task = inputs.apply(instance).into_owned();
            task.id = format!("{}.{}", instance.cluster(), task.base);
            let given = json!([
                inputs.skills,
                inputs.instructions,
                inputs.judge.obeying,
                instance.facts().channel
            ]);
            (task.id.clone(), json!([task, given]))
        };
        let new = BTreeMap::from_iter(
            runner_kinds::native::load(dir.path()).unwrap().iter().map(content),
        );
        assert_eq!(new.len(), old.len());
        old.iter().map(content).for_each(|(id, content)| assert_eq!(new[&id], content, "{id}"));
    }
}
