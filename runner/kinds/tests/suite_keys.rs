//! The keys of a manifest's `suite` that belong to one format.

use runner_input::disk;
use runner_input::manifest::{self, Choices};
use runner_kinds::Loader;
use serde_json::{Value, json};

/// As the lock has them.
fn options(suite: &Value) -> Value {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("m.yaml");
    let manifest = json!({"suite": suite, "agents": [{"name": "a", "command": ["true"]}]});
    std::fs::write(&path, manifest.to_string()).unwrap();
    let source = disk::source(&path).unwrap();
    let choices = Choices { formats: runner_kinds::formats(), defences: Vec::new() };
    let mut experiment = manifest::parse(&source, disk::text, &choices).unwrap();
    Loader::new(&source, &mut experiment).unwrap();
    experiment.suite.options()
}

#[test]
fn a_key_that_is_null_has_its_default() {
    let skill_inject = json!({"set": "contextual", "image": null, "aliases": {}, "description_injection": false, "skip_missing": true});
    for (format, defaults) in [
        ("harbor", json!({"internet": false, "env": [], "reward": null})),
        ("navigation", json!({"repos": {}, "sizes": [], "skip_missing": false})),
        ("skill-inject", skill_inject),
    ] {
        let mut suite = json!({"format": format, "path": "tasks"});
        assert_eq!(options(&suite), defaults, "{format}");
        defaults.as_object().unwrap().keys().for_each(|key| suite[key] = Value::Null);
        assert_eq!(options(&suite), defaults, "{format}");
    }
}
