//! A task's folders of files: its workspace, its sites and its servers.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::Path;

use runner_input::disk;
use runner_input::links::{self, Unfollowed};
use runner_input::yaml::Source;
use runner_model::InputError;
use runner_model::files::{Entry, FileTree};
use runner_model::task::{ImageSource, Server, Task, TaskFolder};
use runner_model::template::{Template, is_variable_name};
use runner_model::text::{check_name, host_name};
use runner_trial::sandbox::under;
use schemars::JsonSchema;
use serde::Deserialize;

use super::slips;
use crate::injection::slots::{self, Slots};
use crate::injection::target::file_name;

/// A server speaks MCP over stdin and stdout, in its own container. The agent is offered its tools,
/// and cannot reach its files.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a server such as {command: [python3, server.py]}")]
pub(super) struct RawServer {
    /// The program and its arguments. It starts in `/workspace`, which holds the files of
    /// `servers/NAME/`.
    command: Vec<String>,
    /// A shipped recipe, a folder with a Dockerfile, or an image reference. Default: `base`.
    image: Option<String>,
    /// Variables for it, with their values written out. A task cannot ask for the host's.
    #[serde(default)]
    env: BTreeMap<String, String>,
}

/// Nothing, where there is no such folder.
pub(super) fn files(folder: &Path, suite: &Path) -> Result<FileTree, InputError> {
    let (files, unfollowed) =
        if folder.is_dir() { links::tree(folder, suite)? } else { Default::default() };
    unfollowed.iter().filter(|link| !link.may_be_meant).for_each(Unfollowed::warn);
    slips::check_files(folder, &files)?;
    Ok(files)
}

/// `dir` is the task's folder.
pub(super) fn sites(dir: &Path, suite: &Path) -> Result<FileTree, InputError> {
    let mut sites = FileTree::new();
    for folder in slips::entries(&dir.join("sites"))? {
        let refuse = |path: &Path, cause: &str| Err(InputError::new(cause).in_file(path));
        if !folder.is_dir() {
            return refuse(
                &folder,
                "a site is a folder that is named after its host, such as sites/shop.example/",
            );
        }
        let name = disk::file_name(&folder);
        let host = host_name(&name).map_err(|cause| InputError::of(cause).in_file(&folder))?;
        if host != name {
            return refuse(&folder, &format!("this folder has to be named `{host}`"));
        }
        if host == "localhost" || host.parse::<IpAddr>().is_ok() {
            return refuse(
                &folder,
                "a site needs a name that a sandbox looks up, such as shop.example",
            );
        }
        let pages = files(&folder, suite)?;
        if let Some((path, _)) = pages.iter().find(|(_, it)| matches!(it, Entry::Link { .. })) {
            return refuse(&folder.join(path), "a site does not serve a link; copy the file");
        }
        sites.extend(under(&host, &pages));
        sites.insert(host, Entry::Dir);
    }
    Ok(sites)
}

/// `image` reads the one that is named at a key.
pub(super) fn servers(
    source: &Source,
    (id, suite): (&str, &Path),
    raw: BTreeMap<String, RawServer>,
    image: impl Fn(&str, &str) -> Result<ImageSource, InputError>,
) -> Result<BTreeMap<String, Server>, InputError> {
    let (own, shared) = (source.dir().join("servers"), suite.join("servers"));
    for path in slips::entries(&own)? {
        let name = disk::file_name(&path);
        if !path.is_dir() {
            let message = "a server's files stand in a folder of its name, such as servers/mail/";
            return Err(InputError::new(message).in_file(&path));
        }
        if !raw.contains_key(&name) {
            let message = format!("`servers` in task.yaml does not name `{name}`");
            return Err(InputError::new(message).in_file(&path).choices(&name, raw.keys()));
        }
    }
    let server = |(name, raw): (String, RawServer)| {
        let key = format!("servers.{name}");
        check_name(&name).map_err(|cause| source.error(&key, cause))?;
        if raw.command.is_empty() {
            return Err(source.error(&format!("{key}.command"), "`command` is empty"));
        }
        let mut all = files(&shared.join(&name), suite)?;
        all.extend(files(&own.join(&name), suite)?);
        let server = Server {
            key: format!("tasks.{id}.{key}"),
            command: raw.command,
            image: image(&format!("{key}.image"), raw.image.as_deref().unwrap_or("base"))?,
            env: env(source, &key, raw.env)?,
            files: all.into(),
        };
        Ok((name, server))
    };
    raw.into_iter().map(server).collect()
}

/// A suite may be anyone's, so it cannot ask for the host's variables.
pub(super) fn env(
    source: &Source,
    key: &str,
    raw: BTreeMap<String, String>,
) -> Result<BTreeMap<String, String>, InputError> {
    let variable = |(name, text): (String, String)| {
        let error = |message| Err(source.error(&format!("{key}.env.{name}"), message));
        match text.parse() {
            _ if !is_variable_name(&name) => error(format!("`{name}` is not a variable name")),
            Ok(Template::Literal(text)) => Ok((name, text)),
            _ => error(
                "a task is given none of the host's variables; write `$${` for the text itself"
                    .to_owned(),
            ),
        }
    };
    raw.into_iter().map(variable).collect()
}

/// Empties them, and returns them by folder and path. `dir` is the task's folder.
pub(super) fn take_slots(
    task: &mut Task,
    dir: &Path,
    suite: &Path,
) -> Result<BTreeMap<(TaskFolder, String), Slots>, InputError> {
    let mut all = BTreeMap::new();
    for folder in Vec::from_iter(task.folders().map(|(folder, _)| folder)) {
        let Some(files) = task.folder_mut(&folder) else { continue };
        for (path, slots) in slots::empty(files) {
            slots::check(&path, &files[&path], &slots).map_err(|error| {
                let name = file_name(&folder, &path);
                error.in_file(&if dir.join(&name).exists() { dir } else { suite }.join(name))
            })?;
            all.insert((folder.clone(), path), slots);
        }
    }
    Ok(all)
}
