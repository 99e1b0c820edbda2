//! Stores an attempt's record of actions, and reads it back with the content of its files.

use std::fs;
use std::io;
use std::path::Path;

use runner_model::WORKSPACE;
use runner_model::actions::{Actions, Content, FileHistory, Started, Version};
use runner_model::evidence::{Changes, FileChange, FileKind};
use runner_model::files::is_contained;

use crate::folder::Folder;

const FILE: &str = "actions.json";

fn is_stored(change: &FileChange) -> bool {
    change.omitted.is_none() && change.after.as_ref().is_some_and(|it| it.kind == FileKind::File)
}

pub fn store(folder: &Folder, mut actions: Actions, changes: &Changes) -> io::Result<()> {
    // These are under `files/` already.
    for change in changes.changes.iter().filter(|change| is_stored(change)) {
        let file = actions.files.get_mut(&format!("{WORKSPACE}/{}", change.path));
        file.and_then(|file| file.versions.last_mut())
            .into_iter()
            .for_each(|last| last.content = None);
    }
    for file in actions.files.values_mut() {
        let versions = file.before.iter_mut().chain(&mut file.versions);
        for Content(bytes) in versions.filter_map(|version| version.content.as_mut()) {
            *bytes = folder.scrubber().bytes(bytes).into_owned();
        }
    }
    // A secret can be cut into several arguments.
    for Started { argv, .. } in &mut actions.programs {
        argv.iter_mut().for_each(|word| *word = folder.scrubber().text(word));
        for between in ["", " "] {
            let joined = argv.get(1..).unwrap_or_default().join(between);
            let scrubbed = folder.scrubber().text(&joined);
            if scrubbed != joined {
                argv.splice(1.., [scrubbed]);
            }
        }
    }
    folder.write_json(FILE, &actions)
}

/// Where an attempt has no record, it has a gap, and the final changes to the workspace.
pub fn load(dir: &Path, changes: &Changes) -> io::Result<Actions> {
    let mut actions = match fs::read(dir.join(FILE)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Actions::unknown("this attempt has no record of actions")
        }
        bytes => serde_json::from_slice(&bytes?)?,
    };
    for change in changes.changes.iter().filter(|change| is_contained(&change.path)) {
        let content =
            is_stored(change).then(|| fs::read(dir.join("files").join(&change.path)).ok());
        let (content, version) =
            (content.flatten().map(Content), |state| Version { state, content: None });
        let file =
            actions.files.entry(format!("{WORKSPACE}/{}", change.path)).or_insert(FileHistory {
                before: change.before.clone().map(version),
                versions: Vec::from_iter(change.after.clone().map(version)),
                exists: change.after.is_some(),
                removed: change.after.is_none(),
                ..FileHistory::default()
            });
        if let Some(last) = file.versions.last_mut().filter(|last| last.content.is_none()) {
            last.content = content;
        }
    }
    Ok(actions)
}
