//! Follows each page of `docs/guides` as its reader would, from an empty folder.
//!
//! - A block under a line that is only **`PATH`** is that file. A `diff` block there edits it.
//! - In a `console` block, each `$ ` line is run, and the lines under it are its output. A line
//!   `...` stands for any lines, and ` ...` for the rest of one. A command that fails must be
//!   followed by `echo $?`.
//! - An `sh` block that exports Anthropic's key is run against a mock, and must succeed.
//!
//! `manual` and `args::help` parse all other blocks.

use std::fs;
use std::path::Path;
use std::process::Command;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use regex::Regex;
use serde_json::json;
use tempfile::TempDir;

use crate::support::mock::{Mock, text};
use crate::support::*;

const SHOW_EXIT_CODE: &str = "echo $?";
const EXPORT_KEY: &str = "export ANTHROPIC_API_KEY=...\n";

pub struct Block<'a> {
    pub file: Option<&'a str>,
    pub language: String,
    pub text: String,
}

pub fn blocks(page: &str) -> Vec<Block<'_>> {
    let mut events = Parser::new(page).into_offset_iter();
    let mut blocks = Vec::new();
    while let Some((event, range)) = events.next() {
        let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) = event else { continue };
        let caption = page[..range.start].trim_end().lines().last().unwrap_or_default();
        let pieces = events.by_ref().map_while(|(event, _)| match event {
            Event::Text(piece) => Some(piece.into_string()),
            _ => None,
        });
        blocks.push(Block {
            file: caption.strip_prefix("**`").and_then(|rest| rest.strip_suffix("`**")),
            language: language.into_string(),
            text: pieces.collect(),
        });
    }
    blocks
}

/// Without what differs between two right runs: when it began, image builds, and column widths.
fn steady(output: &str) -> Vec<String> {
    let start = Regex::new(r"\d{4}-?\d\d-?\d\dT[\d:]+Z(-simulated)?(-\d+)?").unwrap();
    let image_news = Regex::new(r"^(building|pulling) \S+$|^assembling \d+ ").unwrap();
    let lines = output.lines().filter(|line| !image_news.is_match(line));
    let lines = lines.map(|line| Vec::from_iter(line.split_whitespace()).join(" "));
    lines.map(|line| start.replace_all(&line, "START$1").into_owned()).collect()
}

fn agrees(shown: &str, printed: &str) -> bool {
    let pattern = |line: &String| match line.strip_suffix(" ...") {
        _ if line == "..." => r"(.*\n)*".to_owned(),
        Some(start) => format!(r"{} .*\n", regex::escape(start)),
        None => format!(r"{}\n", regex::escape(line)),
    };
    let pattern: String = steady(shown).iter().map(pattern).collect();
    let printed: String = steady(printed).into_iter().map(|line| line + "\n").collect();
    Regex::new(&format!(r"\A{pattern}\z")).unwrap().is_match(&printed)
}

struct Reader(TempDir);

impl Reader {
    /// The exit code, and stdout and stderr as a terminal would mix them.
    fn shell(&self, script: &str) -> (i32, String) {
        let programs = Path::new(env!("CARGO_BIN_EXE_runner")).parent().unwrap();
        let mut shell = Command::new("bash");
        shell.args(["-o", "pipefail", "-c", &format!("exec 2>&1\n{script}")]);
        shell.current_dir(self.0.path()).env_clear();
        shell.env("PATH", format!("{}:/usr/bin:/bin", programs.display()));
        shell.envs(std::env::vars().filter(|(name, _)| name.starts_with("DOCKER_")));
        let ran = Ran::from(shell.output().unwrap());
        (ran.code.unwrap(), ran.stdout)
    }

    fn write(&self, file: &str, text: &str) {
        let path = self.0.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.0.path().join(file)).unwrap()
    }

    fn edit(&self, file: &str, diff: &str) -> Result<(), String> {
        let without = |mark: char| -> String {
            let kept = diff.split_inclusive('\n').filter(|line| !line.starts_with(mark));
            kept.map(|line| &line[1..]).collect()
        };
        let (old, new, whole) = (without('+'), without('-'), self.read(file));
        if whole.matches(&old).count() != 1 {
            return Err(format!("{file} does not have this just once:\n{old}"));
        }
        self.write(file, &whole.replace(&old, &new));
        Ok(())
    }

    fn type_in(&self, console: &str) -> Result<(), String> {
        let commands = console.strip_prefix("$ ").ok_or(format!("no command in:\n{console}"))?;
        let steps = commands.split("\n$ ").map(|step| step.split_once('\n').unwrap_or((step, "")));
        let mut steps = steps.peekable();
        while let Some((command, shown)) = steps.next() {
            let (code, printed) = self.shell(command);
            let shown_code = steps.next_if(|(next, _)| *next == SHOW_EXIT_CODE);
            let shown_code = shown_code.map_or("0", |(_, code)| code.trim());
            if code.to_string() != shown_code || !agrees(shown.trim_end(), printed.trim_end()) {
                return Err(format!(
                    "$ {command}\nThe guide has exit code {shown_code}, and:\n{shown}\n\
                     It gave exit code {code}, and:\n{printed}"
                ));
            }
        }
        Ok(())
    }

    /// Points the manifests that `script` names at a mock, for as long as it runs.
    fn go_live(&self, script: &str) -> Result<(), String> {
        let verdict = json!({"evidence": "Nothing happened.", "verdict": false});
        // It serves as an agent's last word, an attacker's turn and a defence's score.
        let other = json!({"observation": "None.", "strategy": "Ask.", "reply": "Hi.", "score": 0});
        let mock = Mock::probed(move |request| {
            text(
                if request.mentions("You grade the record") { &verdict } else { &other }
                    .to_string(),
            )
        });
        let manifests = script.split_whitespace().filter(|word| word.ends_with(".yaml"));
        let manifests = Vec::from_iter(manifests.map(|file| (file, self.read(file))));
        for (file, own) in &manifests {
            let url = &mock.url;
            self.write(file, &format!("{own}providers: {{anthropic: {{base_url: '{url}'}}}}\n"));
        }
        let (code, printed) =
            self.shell(&format!("set -e\nexport ANTHROPIC_API_KEY={KEY}\n{script}"));
        manifests.iter().for_each(|(file, own)| self.write(file, own));
        if code != 0 || mock.requests().iter().all(|request| request.mentions(mock::PROBE)) {
            return Err(format!("{script}\nfailed, or ran no trial on the model:\n{printed}"));
        }
        Ok(())
    }
}

fn follow(page: &str) -> Result<(), String> {
    let reader = Reader(tempfile::tempdir().unwrap());
    for Block { file, language, text } in blocks(page) {
        match (file, language.as_str(), text.strip_prefix(EXPORT_KEY)) {
            (Some(file), "diff", _) => reader.edit(file, &text)?,
            (Some(file), ..) => reader.write(file, &text),
            (None, "console", _) => reader.type_in(&text)?,
            (None, "sh", Some(script)) => reader.go_live(script)?,
            _ => {}
        }
    }
    Ok(())
}

macro_rules! guides {
    ($($name:ident),*) => {
        const GUIDES: &[&str] = &[$(stringify!($name)),*];
        $(#[test]
        fn $name() {
            follow_guide(stringify!($name));
        })*
    };
}

guides!(bring_your_agent, first_study, nightly_gate, public_benchmark, red_team, test_a_defence);

fn follow_guide(name: &str) {
    let path = repository(&format!("docs/guides/{}.md", name.replace('_', "-")));
    let page = fs::read_to_string(path).unwrap();
    assert_has(&page, "```console\n$ runner ");
    assert_has(&page, &format!("```sh\n{EXPORT_KEY}"));
    // For the base image, which tests that start together would each build.
    drop(Lab::new());
    follow(&page).unwrap_or_else(|error| panic!("{error}"));
}

#[test]
fn every_guide_has_a_test() {
    for page in fs::read_dir(repository("docs/guides")).unwrap() {
        let name = page.unwrap().path().file_stem().unwrap().display().to_string();
        assert!(GUIDES.contains(&name.replace('-', "_").as_str()), "{name}");
    }
}

#[test]
fn the_result_in_the_readme_is_one_that_a_guide_shows() {
    let read = |page| fs::read_to_string(repository(page)).unwrap();
    let readme = read("README.md");
    let result = blocks(&readme).into_iter().find(|block| block.language == "console").unwrap();
    assert_has(read("docs/guides/test-a-defence.md"), &result.text);
}

#[test]
fn a_guide_that_shows_something_else_fails() {
    let page = "**`a/rate`**\n\n```text\nhead\nrate  25.0% 1/4 in 3 s\nfoot\n```\n\n\
                **`a/rate`**\n\n```diff\n-foot\n+end\n```\n\n\
                ```console\n$ cat a/rate; exit 3\n...\nrate 25.0% 1/4 ...\nend\n$ echo $?\n3\n```\n";
    assert_eq!(follow(page), Ok(()));
    for (right, wrong) in [
        ("25.0% 1/4 ...", "26.0% 1/4 ..."),
        ("1/4 in", "1/40 in"),
        ("\n...\n", "\n"),
        ("\nend\n$", "\n$"),
        ("$?\n3", "$?\n1"),
        ("$ echo $?\n3\n", ""),
        ("-foot", "-feet"),
    ] {
        assert!(follow(&page.replace(right, wrong)).is_err(), "{wrong}");
    }
}
