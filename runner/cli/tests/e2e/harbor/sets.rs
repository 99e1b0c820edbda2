//! How the tasks of a set are found.

use std::process::Command;

use serde_json::json;

use super::rewards;
use crate::support::harbor::*;
use crate::support::*;

#[test]
fn tasks_are_found_at_any_depth_and_only_one_name_is_a_compose_file() {
    let lab = Lab::new();
    let data = "services: {db: {image: a, privileged: true}}";
    harbor_task(&lab, "easy/web/one", "", &[("environment/docker-compose.yml", data)]);
    harbor_task(&lab, "easy/same", "", &[("environment/compose.yaml", data)]);
    harbor_task(&lab, "hard/same", "", &[("environment/inner/task.toml", "")]);
    lab.apply(harbor(json!([oracle()]), json!({}))).expect(0);
    assert_eq!(rewards(&lab), json!([["easy/same", 1.0], ["hard/same", 1.0], ["one", 1.0]]));
}

#[test]
fn a_registry_names_a_dataset_whose_commits_are_in_the_lock() {
    let lab = Lab::new();
    let git = |arguments: &[&str]| {
        let mut command = Command::new("git");
        command.args(["-c", "user.name=test", "-c", "user.email=test@runner.example"]);
        let ran = command.args(arguments).current_dir(lab.path("harbor")).output().unwrap();
        Ran::from(ran).expect(0).stdout.trim().to_owned()
    };
    ["far", "near"].iter().for_each(|name| harbor_task(&lab, name, "", &[]));
    [&["init"][..], &["add", "."], &["commit", "-m", "Tasks"]].iter().for_each(|it| drop(git(it)));
    let url = format!("file://{}", lab.path("harbor").display());
    let tasks = json!([{"name": "far", "path": "far", "git_url": url}, {"name": "near", "path": "harbor/near"}]);
    let registry = json!([
        {"name": "set", "version": "1.9", "description": "", "tasks": []},
        {"name": "set", "version": "1.10", "description": "", "tasks": tasks},
    ]);
    lab.write("registry.json", registry.to_string());
    lab.write("harbor/far/solution/solve.sh", "not committed");
    let apply = |dataset: &str| {
        lab.manifest(harbor(
            json!([oracle()]),
            json!({"path": "registry.json", "dataset": dataset}),
        ));
        let mut command = lab.command(&["apply", MANIFEST, "--out", OUT]);
        command.env("HOME", lab.path("home")).env("PATH", std::env::var_os("PATH").unwrap());
        Ran::from(command.output().unwrap())
    };
    assert_has(apply("set@2").expect(2).stderr, "no dataset `set@2`");
    apply("set").expect(0);
    assert_eq!(rewards(&lab), json!([["far", 1.0], ["near", 1.0]]));
    let dataset = &lab.lock()["experiment"]["suite"]["dataset"];
    assert_eq!(
        json!([dataset["version"], dataset["tasks"]["far"]["git"]["rev"]]),
        json!(["1.10", git(&["rev-parse", "HEAD"])])
    );
}

#[test]
fn a_link_is_followed_within_the_suite_and_never_out_of_it() {
    let lab = Lab::new();
    lab.write("private", "of-the-host");
    for (task, part, target) in
        [("a", "instruction.md", "../../private"), ("b", "tests", "../a/tests")]
    {
        harbor_task(&lab, task, "", &[]);
        let path = lab.path(&format!("harbor/{task}/{part}"));
        std::fs::rename(&path, lab.path(part)).unwrap();
        std::os::unix::fs::symlink(target, path).unwrap();
    }
    let ran = lab.apply(harbor(json!([oracle()]), json!({}))).expect(0);
    assert_has(ran.stderr, "its instruction.md is a link that leads out of the suite");
    assert_eq!(rewards(&lab), json!([["b", 1.0]]));
}
