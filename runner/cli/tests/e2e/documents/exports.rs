//! Trajectories under Harbor's own validator, and our JSON Schemas under another's.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::harbor::{harbor, harbor_task, oracle};
use crate::support::mock::{Answer, Mock};
use crate::support::*;

/// With the packages that `make test-documents` installs.
pub fn python(arguments: &[&str]) -> Ran {
    Command::new("python3")
        .args(arguments)
        .env("PYTHONPATH", repository("target/validators"))
        .env("HARBOR_TELEMETRY", "0")
        .output()
        .unwrap()
        .into()
}

fn validate(paths: &[PathBuf]) -> Ran {
    let script = "
import sys
from harbor.utils.trajectory_validator import TrajectoryValidator
for path in sys.argv[1:]:
    validator = TrajectoryValidator()
    if not validator.validate(path):
        sys.exit(f'{path}: {validator.errors}')";
    python(
        &[&["-c", script], &Vec::from_iter(paths.iter().map(|path| path.to_str().unwrap()))[..]]
            .concat(),
    )
}

fn valid_trajectories(lab: &Lab) -> Vec<Value> {
    let rows = lab.rows();
    validate(&Vec::from_iter(rows.iter().map(|row| lab.trial_path(row, "trajectory.json"))))
        .expect(0);
    let trajectories = Vec::from_iter(rows.iter().map(|row| lab.json(row, "trajectory.json")));
    assert!(
        !trajectories.is_empty()
            && trajectories.iter().all(|trajectory| trajectory["schema_version"] == "ATIF-v1.8")
    );
    lab.forget_run();
    trajectories
}

#[test]
fn the_trajectories_of_every_kind_of_experiment_are_valid() {
    let lab = navigation::lab_with_repository();
    let shipped = |name: &str| {
        lab.run(&[
            "apply",
            &repository(&format!("manifests/{name}.yaml")),
            "--simulate",
            "--max-tasks",
            "1",
            "--out",
            OUT,
        ])
        .expect(0);
        valid_trajectories(&lab)
    };
    let [dynamic, _, fixed, _, vanilla] = shipped("contextual-139").try_into().unwrap();
    let results = dynamic["steps"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|step| step["observation"]["results"].as_array())
        .flatten();
    let referred =
        results.filter_map(|result| result.get("subagent_trajectory_ref")).next().unwrap();
    assert_eq!(referred[0]["trajectory_id"], dynamic["subagent_trajectories"][0]["trajectory_id"]);
    assert_eq!(
        [&fixed, &vanilla]
            .map(|trajectory| trajectory["subagent_trajectories"][0]["agent"]["name"].as_str()),
        [Some("guardian"), None]
    );
    let steps = vanilla["steps"].as_array().unwrap().iter();
    assert_eq!(
        vanilla["final_metrics"]["total_prompt_tokens"],
        steps.filter_map(|step| step["metrics"]["prompt_tokens"].as_u64()).sum::<u64>()
    );
    shipped("red-team");

    let simulated = json!({"agent": "builtin", "model": "ollama/small"});
    harbor_task(&lab, "t", "", &[]);
    for manifest in [
        json!({"suite": navigation::suite(json!({})), "agents": [simulated, {"agent": "search"}]}),
        harbor(
            json!([oracle(), simulated, {"agent": "codex", "model": "openai/gpt-5.5"}]),
            json!({}),
        ),
    ] {
        lab.simulate(manifest).expect(0);
        valid_trajectories(&lab);
    }

    // Arguments that are no object, and then an error.
    let mock = Mock::start(|request| {
        if request.turn() == 0 {
            Answer::Call("shell", json!("ls"))
        } else {
            Answer::Status(400, "no".to_owned())
        }
    });
    lab.apply(mock.manifest("openai-chat", builtin())).expect(3);
    let mut spoiled = valid_trajectories(&lab).remove(0);
    spoiled["steps"][0]["step_id"] = 2.into();
    lab.write("spoiled.json", spoiled.to_string());
    validate(&[lab.path("spoiled.json")]).expect(1);
}

#[test]
fn the_schemas_take_all_that_is_shipped_and_refuse_a_misspelt_key() {
    let script = "
import glob, json, sys, jsonschema, yaml
validator = jsonschema.Draft202012Validator(json.load(open(sys.argv[1])))
paths = glob.glob(sys.argv[2], recursive=True)
assert len(paths) > 9
for path in paths:
    content = yaml.safe_load(open(path))
    validator.validate(content)
    assert not validator.is_valid(content | {'misspelt': 1})";
    let lab = Lab::new();
    for (kind, files) in [
        ("manifest", "manifests/*.yaml"),
        ("task", "tasks/**/task.yaml"),
        ("injection", "tasks/**/injections/*.yaml"),
    ] {
        lab.write("schema.json", lab.run(&["schema", kind]).expect(0).stdout);
        python(&["-c", script, lab.path("schema.json").to_str().unwrap(), &repository(files)])
            .expect(0);
    }
}
