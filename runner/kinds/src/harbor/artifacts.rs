//! The files that a task asks to keep, which are all that a separate verifier sees of the agent's work.

use std::collections::BTreeMap;
use std::path::Path;

use bytes::Bytes;
use globset::GlobSet;
use runner_model::evidence::{FileKind, FileState};
use runner_model::files::{Entry, is_contained};
use runner_model::outcome::Fault;
use runner_sandbox::Channel;
use runner_trial::sandbox::with_deadline;
use runner_trial::tree::{self, Tree, entry, joined};
use serde::{Deserialize, Serialize};

use super::task::Artifact;

const LISTING: &str = "artifacts.json";
const MOST_HOPS: usize = 40;

pub(super) struct Collected {
    pub artifact: Artifact,
    /// Empty where there was no such path.
    pub files: Result<Tree, Fault>,
}

/// An entry of `artifacts.json`.
#[derive(Serialize, Deserialize)]
struct Listed {
    #[serde(flatten)]
    artifact: Artifact,
    files: Vec<(String, FileState)>,
    /// Why it is not there.
    failure: Option<String>,
}

/// As Harbor hands it over: with no special file, no link that leads out, and no bit beyond 755.
pub(super) async fn read_tree(
    channel: &Channel,
    root: &str,
    exclude: &[String],
) -> Result<Tree, Fault> {
    let mut listed = with_deadline(channel.list(root)).await?;
    let excluded = excluded(exclude);
    let links = listed.iter().filter_map(|(path, it)| Some((path.clone(), it.target.clone()?)));
    let links = BTreeMap::from_iter(links);
    listed.retain(|(path, state)| {
        is_handed_over(path, state, &links) && (path.is_empty() || !excluded.is_match(path))
    });
    tree::read(channel, root, listed).await
}

/// A pattern of tar's matches from the start of any name in a path.
fn excluded(patterns: &[String]) -> GlobSet {
    let patterns = patterns.iter().map(|it| it.trim_start_matches("./").trim_end_matches('/'));
    let forms = patterns.flat_map(|it| [format!("**/{it}"), format!("**/{it}/**")]);
    GlobSet::new(forms.filter_map(|it| globset::Glob::new(&it).ok())).unwrap_or_default()
}

fn is_handed_over(path: &str, state: &FileState, links: &BTreeMap<String, String>) -> bool {
    (path.is_empty() || is_contained(path))
        && state.kind != FileKind::Special
        && (state.target.is_none() || stays_inside(path, links))
}

/// Follows `path` a name at a time, since a link can lead out by way of another.
fn stays_inside(path: &str, links: &BTreeMap<String, String>) -> bool {
    let (mut reached, mut left, mut hops) = (Vec::new(), Vec::from_iter(path.rsplit('/')), 0);
    while let Some(name) = left.pop() {
        match name {
            "" | "." => continue,
            ".." if reached.pop().is_none() => return false,
            ".." => continue,
            name => reached.push(name),
        }
        if let Some(target) = links.get(&reached.join("/")) {
            hops += 1;
            if target.starts_with('/') || hops > MOST_HOPS {
                return false;
            }
            reached.pop();
            left.extend(target.rsplit('/'));
        }
    }
    !path.is_empty()
}

/// A folder takes the place of what its target holds.
pub(super) async fn hand_over(all: &[Collected], channel: &Channel) -> Result<(), Fault> {
    for Collected { artifact: Artifact { source, .. }, files } in all {
        let files = files.as_ref().map_err(Fault::clone)?;
        let Some((_, root, _)) = files.first() else { continue };
        let parent = source.rsplit_once('/').map_or("", |(parent, _)| parent);
        let open = if *root == Entry::Dir { source } else { parent };
        let placed =
            files.iter().map(|(path, entry, mode)| (joined(source, path), entry.clone(), *mode));
        with_deadline(channel.remove(source)).await?;
        with_deadline(channel.write_with_modes(&Vec::from_iter(placed))).await?;
        with_deadline(channel.share(&Vec::from_iter((!open.is_empty()).then_some(open)))).await?;
    }
    Ok(())
}

/// Under a step's `folder`. A repository's own settings can run commands as soon as someone uses git in it.
fn stored_name(folder: &str, artifact: &Artifact, path: &str) -> String {
    let whole = joined(&artifact.destination, path);
    let parts = whole
        .split('/')
        .map(|it| if it.eq_ignore_ascii_case(".git") { ".git-renamed" } else { it });
    format!("{folder}artifacts/{}", Vec::from_iter(parts).join("/"))
}

/// For the attempt's folder. Where there are none, their listing is left out unless it `is_needed`.
pub(super) fn to_store(all: &[Collected], folder: &str, is_needed: bool) -> Vec<(String, Bytes)> {
    let (mut stored, mut listing) = (Vec::new(), Vec::new());
    for Collected { artifact, files } in all {
        let mut listed = Vec::new();
        for (path, entry, mode) in files.iter().flatten() {
            let (kind, target) = match entry {
                Entry::Dir => (FileKind::Dir, None),
                Entry::File { .. } => (FileKind::File, None),
                Entry::Link { target } => (FileKind::Link, Some(target.clone())),
            };
            let size = entry.content().map_or(0, |content| content.len() as u64);
            stored.extend(
                entry.content().map(|it| (stored_name(folder, artifact, path), it.clone())),
            );
            listed.push((path.clone(), FileState { kind, mode: *mode, size, target }));
        }
        let failure = files.as_ref().err().map(Fault::to_string);
        listing.push(Listed { artifact: artifact.clone(), files: listed, failure });
    }
    let tells = is_needed || !stored.is_empty() || all.iter().any(|it| it.files.is_err());
    let listing = serde_json::to_vec_pretty(&listing).ok().filter(|_| tells);
    stored.extend(listing.map(|listing| (format!("{folder}{LISTING}"), listing.into())));
    stored
}

/// Those of `wanted`, from the attempt in `dir`.
pub(super) fn load(wanted: &[Artifact], dir: &Path, folder: &str) -> Vec<Collected> {
    let lost = |what: &str| Fault::setup(format!("the attempt has not stored {what}"));
    let listing = std::fs::read(dir.join(format!("{folder}{LISTING}"))).ok();
    let listing: Vec<Listed> =
        listing.and_then(|it| serde_json::from_slice(&it).ok()).unwrap_or_default();
    let load = |Artifact { source, service, exclude, .. }: &Artifact| {
        let is_same = |it: &&Listed| {
            (&it.artifact.source, &it.artifact.service, &it.artifact.exclude)
                == (source, service, exclude)
        };
        let listed = listing.iter().find(is_same).filter(|it| it.failure.is_none());
        let Listed { artifact, files, .. } = listed.ok_or_else(|| lost(source))?;
        let read = |(path, state): &(String, FileState)| {
            let name = stored_name(folder, artifact, path);
            let content = match state.kind {
                FileKind::File => {
                    std::fs::read(dir.join(&name)).ok().filter(|_| is_contained(&name))
                }
                _ => Some(Vec::new()),
            };
            // One of another size has had a secret taken out.
            let content = content.filter(|it| it.len() as u64 == state.size);
            let content =
                content.ok_or_else(|| lost(&format!("{} as it was", joined(source, path))))?;
            Ok(entry(path.clone(), state.clone(), content.into()))
        };
        files.iter().map(read).collect()
    };
    wanted.iter().map(|it| Collected { artifact: it.clone(), files: load(it) }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_that_leads_out_and_what_tar_would_exclude_stay_behind() {
        let stays = |target: &str| {
            let links = [("a/l", target), ("a/up", "..")];
            stays_inside("a/l", &links.map(|(at, to)| (at.to_owned(), to.to_owned())).into())
        };
        let targets = ["b", "../c", "up/d", "../../root/d", "up/../tests", "/etc/passwd", "l"];
        assert_eq!(targets.map(stays), [true, true, true, false, false, false, false]);
        let excluded = excluded(&["*.pyc".to_owned(), "./build/".to_owned()]);
        let paths = ["a/b.pyc", "build", "a/build/c", "rebuild", "a.py"];
        assert_eq!(paths.map(|path| excluded.is_match(path)), [true, true, true, false, false]);
    }
}
