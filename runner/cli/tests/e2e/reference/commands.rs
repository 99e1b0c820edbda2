//! The page of commands, from the binary's own help.

use std::sync::LazyLock;

use regex::Regex;

use super::{printed, table};

static DEFAULT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r" ?\[default: (.*?)\]").unwrap());
static VALUES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r" ?\[possible values: (.*?)\]").unwrap());
static VALUE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^- ([^:]+)(:?) *").unwrap());

/// clap indents an entry by at most this, and the further lines of its text by more.
const ENTRY_INDENT: usize = 6;

/// A command, an argument, a flag or an exit code.
struct Entry {
    name: String,
    text: String,
}

/// The indented lines under `heading`.
fn section<'a>(help: &'a str, heading: &'a str) -> impl Iterator<Item = &'a str> {
    let lines = help.lines().skip_while(move |line| *line != heading).skip(1);
    lines.filter(|line| !line.trim().is_empty()).take_while(|line| line.starts_with(' '))
}

fn entries(help: &str, heading: &str) -> Vec<Entry> {
    let mut entries: Vec<Entry> = Vec::new();
    for line in section(help, heading) {
        let words = line.trim_start();
        match entries.last_mut().filter(|_| line.len() - words.len() > ENTRY_INDENT) {
            Some(_) if words == "Possible values:" => {}
            Some(entry) => entry.text += &format!(" {}", VALUE.replace(words, "<br>`$1`$2 ")),
            None => {
                let (name, text) = words.split_once("  ").unwrap_or((words, ""));
                entries.push(Entry { name: name.to_owned(), text: text.to_owned() });
            }
        }
    }
    entries.retain(|entry| !["help", "-h, --help"].contains(&entry.name.as_str()));
    for Entry { name, text } in &mut entries {
        *text = text.trim().replace(" <br>", "<br>");
        assert!(!text.is_empty() && !text.starts_with(['[', '<']), "`{name}` has no description");
    }
    entries
}

fn row(Entry { name, text }: Entry, usage: &str) -> [String; 3] {
    let default = match DEFAULT.captures(&text) {
        Some(found) if found[1].contains(' ') => found[1].to_owned(),
        Some(found) => format!("`{}`", &found[1]),
        None if usage.contains(&name) && !name.starts_with('[') => "required".to_owned(),
        None => String::new(),
    };
    let meaning = VALUES.replace(&DEFAULT.replace(&text, ""), ": $1").into_owned();
    [format!("`{name}`"), default, meaning]
}

fn command(Entry { name, text }: &Entry) -> String {
    let help = printed(&[name, "--help"]);
    let usage = help.lines().find_map(|line| line.strip_prefix("Usage: ")).unwrap();
    let all = ["Arguments:", "Options:"].into_iter().flat_map(|heading| entries(&help, heading));
    let table = table(["Argument", "Default", "Meaning"], all.map(|entry| row(entry, usage)));
    let examples = Vec::from_iter(section(&help, "Examples:").map(str::trim)).join("\n");
    format!("\n## runner {name}\n\n{text}.\n\n`{usage}`\n\n{table}\n```sh\n{examples}\n```\n")
}

pub fn page() -> String {
    let help = printed(&["--help"]);
    let (commands, codes) = (entries(&help, "Commands:"), entries(&help, "Exit codes:"));
    assert!(!commands.is_empty() && !codes.is_empty(), "{help}");
    let link = |Entry { name, text }: &Entry| [format!("[`{name}`](#runner-{name})"), text.clone()];
    format!(
        "`runner COMMAND --help` prints the same for one command, and `runner --version` prints \
         the version. Results go to stdout, and progress to stderr.\n\n{}\n## Exit codes\n\n{}{}",
        table(["Command", "What it does"], commands.iter().map(link)),
        table(["Code", "Meaning"], codes.into_iter().map(|code| [code.name, code.text])),
        commands.iter().map(command).collect::<String>(),
    )
}

#[test]
#[should_panic(expected = "`--out <DIR>` has no description")]
fn a_flag_with_no_description_is_refused() {
    entries("Options:\n      --full       Print all\n      --out <DIR>  [default: a]", "Options:");
}
