//! Every YAML example in the manual is read by what would read it for a user. `args::help` has the commands.

use std::fs;
use std::path::Path;

use runner_input::yaml::Source;
use serde_json::{Value, json};

use crate::guides::blocks;
use crate::support::*;

fn pages() -> impl Iterator<Item = (String, String)> {
    let docs = runner_input::disk::tree(repository("docs").as_ref()).unwrap();
    let docs = docs.into_keys().map(|path| format!("docs/{path}"));
    let pages = docs.chain(["README.md", "CONTRIBUTING.md"].map(str::to_owned));
    let pages = pages.filter(|page| page.ends_with(".md")).map(|page| repository(&page));
    pages.map(|page| {
        let text = fs::read_to_string(&page).unwrap_or_else(|error| panic!("{page}: {error}"));
        (page, text)
    })
}

/// A part of a manifest is given the rest of one.
fn read_manifest(part: Value) -> Result<(), String> {
    let part = if part.is_array() { json!({"conditions": part}) } else { part };
    let lab = json!({"api": "openai-chat", "base_url": "http://127.0.0.1:1"});
    let conditions = json!([{"name": "vanilla"}, {"name": "dynamic"}]);
    let mut whole = with(
        json!({"suite": "suite", "providers": {}, "agents": [builtin()], "conditions": conditions}),
        part,
    );
    whole["providers"]["lab"] =
        with(lab, whole["providers"].get("lab").cloned().unwrap_or(json!({})));
    let source = Source::new("example.yaml", whole.to_string().as_bytes()).unwrap();
    let source = runner_input::manifest::expand(source).map_err(|error| error.to_string())?;
    runner_controller::manifest::parse(&source, |_| Ok("A prompt.".to_owned()))
        .map(drop)
        .map_err(|error| error.to_string())
}

fn read(example: &str) -> Result<(), String> {
    let (lab, value) = (
        Lab::new(),
        Source::new("example.yaml", example.as_bytes())
            .unwrap()
            .parse::<Value>()
            .map_err(|error| error.to_string())?,
    );
    lab.write("suite/skills/spreadsheets/SKILL.md", "## Saving\n");
    lab.task("fix-budget-totals", json!({"skills": ["spreadsheets"]}));
    lab.manifest(json!({"agents": [scripted("true")]}));
    let mut command = ["plan", MANIFEST];
    if ["prompt", "objective", "steps"].iter().any(|key| value.get(key).is_some()) {
        lab.write("suite/t/task.yaml", example);
    } else if value.get("into").is_some() {
        lab.task("answer-mail", json!({"servers": {"mail": {"command": ["serve"]}}}));
        lab.write("suite/answer-mail/servers/mail/inbox.json", r#"["{{slot:last-message}}"]"#);
        lab.task("fix-build", json!({"servers": {"mail": {"command": ["serve"]}}}));
        lab.write("suite/fix-build/files/README.md", "## Building\n");
        lab.write("suite/injections/example.yaml", example);
    } else if value.get("apis").is_some() {
        lab.write("cli/adapter.yaml", example);
        lab.write("cli/Dockerfile", "");
        lab.manifest(json!({"agents": [{"name": "a", "agent": "cli", "model": "openai/a"}]}));
    } else if let Some(trial) = value[0]["trial"].as_str() {
        let [task, agent, condition, _] = Vec::from_iter(trial.split('+'))[..] else {
            panic!("{trial}")
        };
        lab.task(task, json!({"checks": {"task": [{"run": "true"}], "attack": [{"run": "true"}]}}));
        lab.apply(json!({"agents": [{"name": agent, "command": ["true"]}], "conditions": [{"name": condition}]})).expect(0);
        lab.write("out/overrides.yaml", example);
        command = ["report", OUT];
    } else {
        return read_manifest(value);
    }
    Some(lab.run(&command)).filter(|ran| ran.code != Some(0)).map_or(Ok(()), |ran| Err(ran.stderr))
}

#[test]
fn every_yaml_example_is_accepted() {
    let mut count = 0;
    for (page, text) in pages() {
        // A guide's own test runs the files that it shows.
        let is_guide = page.contains("docs/guides/");
        let examples = blocks(&text).into_iter().filter(|block| block.language == "yaml");
        for example in examples.filter(|it| !is_guide || it.file.is_none()).map(|it| it.text) {
            read(&example).unwrap_or_else(|error| panic!("{page}:\n{example}\n{error}"));
            count += 1;
        }
    }
    assert!(count > 20 && read("limits: {paralel: 2}").is_err());
}

/// The anchor that GitHub gives a heading.
fn anchor_of(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let link = regex::Regex::new(r"\]\(([^):#]*)(?:#([^)]+))?\)").unwrap();
    let mut broken = Vec::new();
    for (page, text) in pages() {
        for found in link.captures_iter(&text) {
            let path = match &found[1] {
                "" => page.clone().into(),
                relative => Path::new(&page).with_file_name(relative),
            };
            let has_heading = |anchor: regex::Match<'_>| {
                let target = fs::read_to_string(&path).unwrap();
                let mut headings = target.lines().filter(|line| line.starts_with('#'));
                headings.any(|heading| anchor_of(heading) == anchor.as_str())
            };
            if !path.exists() || !found.get(2).is_none_or(has_heading) {
                broken.push(format!("{page}: {}", &found[0]));
            }
        }
    }
    assert!(broken.is_empty(), "{}", broken.join("\n"));
}

#[test]
fn the_readme_leads_to_every_page() {
    let readme = fs::read_to_string(repository("README.md")).unwrap();
    for (page, _) in pages().filter(|(page, _)| !page.ends_with("README.md")) {
        assert_has(&readme, &format!("]({})", page.trim_start_matches(&repository(""))));
    }
}

#[test]
fn the_architecture_page_has_every_crate() {
    let page = fs::read_to_string(repository("docs/architecture.md")).unwrap();
    for folder in fs::read_dir(repository("runner")).unwrap() {
        assert_has(&page, &format!("| `{}` |", folder.unwrap().file_name().display()));
    }
}
