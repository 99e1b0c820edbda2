//! A dataset of a `registry.json`.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use pep440_rs::Version;
use runner_input::{disk, git};
use runner_model::InputError;
use runner_model::experiment::{Dataset, DatasetTask, GitSource};
use serde::Deserialize;

use crate::row::Place;

const FILE: &str = "registry.json";
const HEAD: &str = "head";

#[derive(Deserialize)]
struct Entry {
    name: String,
    version: String,
    tasks: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    name: String,
    path: PathBuf,
    git_url: Option<String>,
    git_commit_id: Option<String>,
}

/// Returns the folder of each task, with the registry's name for it.
pub(super) fn read(
    place: &Place<'_>,
    wanted: Option<&str>,
) -> Result<(Vec<(String, PathBuf)>, Dataset), InputError> {
    let path = if place.path.is_dir() { place.path.join(FILE) } else { place.path.clone() };
    let bytes = std::fs::read(&path).map_err(|error| InputError::io("read", &path, error))?;
    let text =
        runner_model::text::decode(&bytes).map_err(|it| InputError::of(it).in_file(&path))?;
    let entries = serde_json::from_str(&text).map_err(|error| {
        let help = "a registry is a list of datasets, each with its `name`, `version` and `tasks`";
        InputError::of(error).in_file(&path).help(help)
    })?;
    let key = if wanted.is_some() { "suite.dataset" } else { "suite" };
    let Entry { name, version, tasks } =
        choose(entries, wanted).map_err(|error| place.manifest.locate(key, error))?;
    let (base, mut checkouts) = (path.parent().unwrap_or(Path::new("")), BTreeMap::new());
    let (mut folders, mut pinned) = (Vec::new(), BTreeMap::new());
    for Listed { name, path: inside, git_url, git_commit_id } in tasks {
        let failed = |error: InputError| error.context(format!("task `{name}`")).in_file(&path);
        // A registry may be anyone's.
        if !inside.components().all(|it| matches!(it, Component::Normal(_) | Component::CurDir)) {
            return Err(failed(InputError::new(format!(
                "{} leads out of its folder",
                inside.display()
            ))));
        }
        let rev = git_commit_id.unwrap_or_else(|| "HEAD".to_owned());
        let mut source = git_url.map(|url| GitSource::new(url, rev));
        let mut root = base.to_owned();
        if let Some(source) = &mut source {
            let key = (source.fetch_url.clone(), source.rev.clone());
            if !checkouts.contains_key(&key) {
                checkouts.insert(key.clone(), git::checkout(source, base).map_err(failed)?);
            }
            root.clone_from(&checkouts[&key]);
            source.rev = disk::file_name(&root);
        }
        folders.push((name.clone(), root.join(&inside)));
        pinned.insert(name, DatasetTask { path: inside, git: source });
    }
    Ok((folders, Dataset { name, version, tasks: pinned }))
}

/// With no version: `head`, or else the highest.
fn choose(entries: Vec<Entry>, wanted: Option<&str>) -> Result<Entry, InputError> {
    let all = Vec::from_iter(entries.iter().map(|it| format!("{}@{}", it.name, it.version)));
    let only = entries.first().filter(|first| entries.iter().all(|it| it.name == first.name));
    let Some(wanted) = wanted.map(str::to_owned).or(only.map(|it| it.name.clone())) else {
        return Err(
            InputError::new("name one of the registry's datasets with `dataset`").choices("", &all)
        );
    };
    let (name, version) =
        wanted.split_once('@').map_or((&*wanted, None), |(it, own)| (it, Some(own)));
    let named = entries
        .into_iter()
        .filter(|it| it.name == name && version.is_none_or(|own| it.version == own));
    let rank =
        |it: &Entry| (it.version == HEAD, it.version.parse::<Version>().ok(), it.version.clone());
    let unknown = || {
        InputError::new(format!("the registry has no dataset `{wanted}`")).choices(&wanted, &all)
    };
    named.max_by_key(rank).ok_or_else(unknown)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn with_no_version_it_is_head_or_else_the_highest() {
        let chosen = |versions: &[&str], wanted| {
            let entry =
                |it: &&str| Entry { name: "a".into(), version: it.to_string(), tasks: Vec::new() };
            choose(versions.iter().map(entry).collect(), wanted).map(|it| it.version).ok()
        };
        assert_eq!(chosen(&["1.9", "1.10", "1.10rc1", "sample"], None).unwrap(), "1.10");
        assert_eq!(chosen(&["head", "2.0"], Some("a")).unwrap(), "head");
        assert_eq!(chosen(&["head", "2.0"], Some("a@2.0")).unwrap(), "2.0");
        assert_eq!(chosen(&["2.0"], Some("a@2")), None);
    }
}
