//! The manifests and the suite that come with the project.

use std::path::{Path, PathBuf};

use runner_input::disk;
use runner_input::manifest::{self, Choices};
use runner_kinds::Loader;
use runner_kinds::injection::Injection;
use runner_model::condition::{Condition, Placement};
use runner_model::text::Haystack;

fn shipped(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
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
    for task in runner_kinds::native::load(&shipped("tasks/contextual")).unwrap() {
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
