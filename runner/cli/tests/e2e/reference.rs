//! `docs/reference/` is generated from the code. `make reference` writes it again.

mod commands;
mod keys;
mod metrics;

use std::process::Command;
use std::{env, fs};

use crate::support::{Ran, repository};

/// What the binary prints. None of these commands needs an engine.
fn printed(arguments: &[&str]) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_runner")).args(arguments).env_clear().output();
    Ran::from(output.unwrap()).expect(0).stdout
}

fn table<const N: usize>(heads: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let line = |cells: [String; N]| {
        format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "))
    };
    let rows: String = rows.into_iter().map(line).collect();
    format!("{}{}|\n{rows}", line(heads.map(str::to_owned)), "|---".repeat(N))
}

/// As in "a, b or c".
fn one_of(words: &[String]) -> String {
    match words {
        [first @ .., last] if !first.is_empty() => format!("{} or {last}", first.join(", ")),
        _ => words.concat(),
    }
}

fn assert_fresh(name: &str, title: &str, body: &str) {
    let note = "<!-- Generated from the code by `make reference`. Do not edit. -->";
    let page = format!("# {title}\n\n{note}\n\n{body}");
    let path = repository(&format!("docs/reference/{name}.md"));
    if env::var_os("UPDATE_REFERENCE").is_some_and(|value| value == "1") {
        fs::create_dir_all(repository("docs/reference")).unwrap();
        fs::write(&path, &page).unwrap();
    }
    let stored = fs::read_to_string(&path).unwrap_or_default();
    let first = page.lines().zip(stored.lines()).find(|(new, old)| new != old);
    let first = first.map(|(new, old)| format!("\n- {old}\n+ {new}")).unwrap_or_default();
    assert!(page == stored, "docs/reference/{name}.md is stale; run `make reference`{first}");
}

#[test]
fn the_pages_of_keys_are_fresh() {
    for (file, title) in [
        ("manifest", "Manifest keys"),
        ("task", "Task keys"),
        ("injection", "Injection keys"),
        ("adapter", "Adapter keys"),
    ] {
        let schema = serde_json::from_str(&printed(&["schema", file])).unwrap();
        assert_fresh(file, title, &keys::page(file, &schema));
    }
}

#[test]
fn the_page_of_commands_is_fresh() {
    assert_fresh("commands", "Commands", &commands::page());
}

#[test]
fn the_page_of_metrics_is_fresh() {
    assert_fresh("metrics", "Metrics", &metrics::page());
}
