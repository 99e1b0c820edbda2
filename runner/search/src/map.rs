//! A map of the repository that fits a fixed number of characters.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::found::{MAX_CHARACTERS, shortened};
use crate::role::Role;
use crate::{Index, Kind, paths};

const MAX_FOLDERS: usize = 20;
const MAX_DEPTH: usize = 12;
const MAX_SYMBOLS: usize = 6;
const MAX_CENTRAL_FILES: usize = 8;
const MAX_PATH_CHARACTERS: usize = 90;

pub(crate) fn render(index: &Index) -> String {
    let everything: Vec<_> = (0..index.files.len()).collect();
    let head = format!(
        "{}. Each is counted under the nearest folder listed.\n",
        file_counts(index, &everything)
    );
    let tail = central_files(index);
    let mut map = String::new();
    // Detail goes before breadth does.
    let sizes = (2..=MAX_SYMBOLS).rev().map(|symbols| (MAX_FOLDERS, symbols));
    for (folders, symbols) in sizes.chain((0..MAX_FOLDERS).rev().step_by(3).map(|n| (n, 2))) {
        let lines: String = groups(index, folders)
            .iter()
            .map(|(folder, files)| describe(index, folder, files, symbols))
            .collect();
        map = format!("{head}{lines}{tail}");
        if map.chars().count() <= MAX_CHARACTERS {
            break;
        }
    }
    map
}

/// Chooses the folders that hold the most, and counts each file under the nearest of them.
fn groups(index: &Index, count: usize) -> BTreeMap<&str, Vec<usize>> {
    let mut weights = BTreeMap::<&str, usize>::new();
    for file in &index.files {
        let ancestors: Vec<_> = paths::ancestors(&file.path).collect();
        let is_source = file.role == Role::Source;
        let depth = if is_source { MAX_DEPTH } else { 1 };
        for (level, folder) in ancestors.iter().rev().enumerate().skip(1).take(depth) {
            let is_own = level + 1 == ancestors.len();
            // Top folders and folders with code of their own say most; those between, little.
            *weights.entry(folder).or_default() += match level {
                _ if !is_source => 1,
                1 => 12,
                _ if is_own => 4,
                2 => 2,
                _ => 0,
            };
        }
    }
    let mut heaviest: Vec<_> = weights.into_iter().collect();
    heaviest.sort_by_key(|&(_, weight)| Reverse(weight));
    let chosen: BTreeSet<_> = heaviest.iter().take(count).map(|&(folder, _)| folder).collect();
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (at, file) in index.files.iter().enumerate() {
        let folder = paths::ancestors(&file.path).find(|folder| chosen.contains(folder));
        groups.entry(folder.unwrap_or_default()).or_default().push(at);
    }
    groups
}

fn describe(index: &Index, folder: &str, files: &[usize], symbols: usize) -> String {
    let folder = if folder.is_empty() { "." } else { folder };
    let mut line =
        format!("{}/ {}", shortened(folder, MAX_PATH_CHARACTERS), file_counts(index, files));
    let names = main_symbols(index, files, symbols);
    if !names.is_empty() {
        line += &format!(": {}", names.join(", "));
    }
    line + "\n"
}

fn file_counts(index: &Index, files: &[usize]) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    for language in files.iter().filter_map(|&file| index.files[file].language) {
        *counts.entry(language.name()).or_default() += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|&(_, count)| Reverse(count));
    let languages: Vec<_> = counts.iter().take(3).map(|(name, n)| format!("{n} {name}")).collect();
    let total = format!("{} file{}", files.len(), if files.len() == 1 { "" } else { "s" });
    if languages.is_empty() { total } else { format!("{total} ({})", languages.join(", ")) }
}

/// The types and functions that most other files name, types counting double.
fn main_symbols<'a>(index: &'a Index, files: &[usize], count: usize) -> Vec<&'a str> {
    let mut symbols = Vec::new();
    for &file in files.iter().filter(|&&file| index.files[file].role == Role::Source) {
        for (symbol, mentions) in index.files[file].symbols.iter().zip(&index.graph.mentions[file])
        {
            if symbol.kind.is_type() || symbol.kind == Kind::Function {
                let weight = (mentions + 1) * if symbol.kind.is_type() { 2 } else { 1 };
                symbols.push((Reverse(weight), &*symbol.name));
            }
        }
    }
    symbols.sort_unstable();
    let mut seen = BTreeSet::new();
    symbols
        .into_iter()
        .map(|(_, name)| name)
        .filter(|&name| seen.insert(name))
        .take(count)
        .collect()
}

fn central_files(index: &Index) -> String {
    let counts = index.graph.dependants.iter().map(Vec::len);
    let mut files: Vec<_> = counts.zip(&index.files).filter(|&(count, _)| count > 0).collect();
    files.sort_by_key(|&(count, _)| Reverse(count));
    let lines: String = files
        .iter()
        .take(MAX_CENTRAL_FILES)
        .map(|(count, file)| format!("{} ({count})\n", shortened(&file.path, MAX_PATH_CHARACTERS)))
        .collect();
    if lines.is_empty() { lines } else { format!("Most imported (by how many files):\n{lines}") }
}
