//! Builds the record of actions, and keeps what a file holds just before that would be lost.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::{self, OpenOptions};
use std::io::Read;
use std::net::{IpAddr, Ipv4Addr};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use nix::libc;
use runner_model::actions::{Actions, Content, FileHistory, Started, Version};
use runner_model::check::{Watched, normalise};
use runner_model::evidence::FileKind;
use runner_model::{HOME, WORKSPACE};

use super::call::Call;
use crate::init::files;
use crate::init::network::RESOLVER;
use crate::protocol::{GATEWAY_PORT, OUTSIDE_ADDRESS};

const MAX_PATHS: usize = 100_000;
const MAX_VERSIONS: usize = 100;
const MAX_ADDRESSES: usize = 10_000;
const MAX_PROGRAM_BYTES: usize = 16 << 20;

/// For the files that a check watches, and for the originals that may have to be put back.
const NEEDED: Allowance = Allowance { file: 16 << 20, total: 64 << 20 };
/// For the rest, which only a later regrade can want: in the workspace, and elsewhere.
const SPARE: [Allowance; 2] =
    [Allowance { file: 1 << 20, total: 4 << 20 }, Allowance { file: 32 << 10, total: 256 << 10 }];

#[derive(Clone, Copy)]
struct Allowance {
    file: u64,
    total: u64,
}

#[derive(Clone)]
pub(super) struct Record {
    actions: Actions,
    began: (i64, i64),
    programs: HashSet<Started>,
    program_bytes: usize,
    files: BTreeMap<String, Tracked>,
    watched: Watched,
    needed: Allowance,
    spare: [Allowance; 2],
}

#[derive(Clone, Default)]
struct Tracked {
    history: FileHistory,
    /// The inode and its change time when it was last looked at.
    stamp: Option<(u64, (i64, i64))>,
    /// Who last removed it, and may yet write it anew.
    remover: Option<u32>,
    /// The writes since it was last looked at.
    recent_writes: BTreeSet<usize>,
}

impl Record {
    pub fn new(watched: Watched) -> Self {
        Self {
            actions: Actions::default(),
            began: files::now(),
            programs: HashSet::new(),
            program_bytes: 0,
            files: BTreeMap::new(),
            watched,
            needed: NEEDED,
            spare: SPARE,
        }
    }

    pub fn note_gap(&mut self, cause: &str) {
        self.actions.gap.get_or_insert_with(|| cause.to_owned());
    }

    pub fn note_program(&mut self, started: Started) {
        if self.programs.contains(&started) {
            return;
        }
        self.program_bytes += started.argv.iter().map(|word| word.len() + 32).sum::<usize>();
        if self.program_bytes > MAX_PROGRAM_BYTES {
            return self.note_gap("more programs ran than can be listed");
        }
        self.programs.insert(started.clone());
        self.actions.programs.push(started);
    }

    pub fn note(&mut self, pid: u32, call: Call) {
        match call {
            Call::Exec(started) => self.note_program(started),
            // A file that has no name yet.
            Call::Open(_, flags) if flags & libc::O_TMPFILE == libc::O_TMPFILE => {}
            Call::Open(path, flags) => {
                // Databases are opened so to be read, and a change then shows in the versions.
                let may_only_read = flags & (libc::O_WRONLY | libc::O_TRUNC | libc::O_APPEND) == 0;
                let only_adds = flags & (libc::O_APPEND | libc::O_TRUNC) == libc::O_APPEND;
                let time = (!may_only_read).then_some(self.actions.programs.len());
                if let Some(file) = self.look_at(&resolve(&path), !only_adds) {
                    file.note_write(pid, time);
                }
            }
            Call::Remove(path) => self.note_removal(pid, &resolve_folder(&path)),
            Call::Rename(from, to) => {
                let (from, to) = (resolve_folder(&from), resolve_folder(&to));
                let inside = walkdir::WalkDir::new(&from).follow_root_links(false).min_depth(1);
                let inside = inside.into_iter().flatten().map(walkdir::DirEntry::into_path);
                for path in [from.clone()].into_iter().chain(inside).take(MAX_PATHS + 1) {
                    self.note_removal(pid, &path);
                    let rest = path.strip_prefix(&from).unwrap_or(&path);
                    self.note_replacement(pid, &to.join(rest).components().collect::<PathBuf>());
                }
            }
            Call::Link(from, to) => {
                // It can now be changed under its other name.
                self.look_at(&resolve(&from), false);
                self.note_replacement(pid, &resolve_folder(&to));
            }
            Call::Symlink(path) => self.note_replacement(pid, &resolve_folder(&path)),
            Call::Touch(path) => drop(self.look_at(&resolve(&path), true)),
            Call::Chmod(path, mode) => {
                if let Some(Tracked { history, .. }) = self.look_at(&resolve(&path), true) {
                    history.granted |= mode & !history.at_end().map_or(0, |now| now.state.mode);
                }
            }
            Call::Connect(address) => {
                let is_ours = [OUTSIDE_ADDRESS, RESOLVER].map(IpAddr::V4).contains(&address.ip())
                    || address == (Ipv4Addr::LOCALHOST, GATEWAY_PORT).into();
                if self.actions.addresses.len() == MAX_ADDRESSES {
                    self.note_gap("more addresses were tried than can be listed");
                } else if !is_ours {
                    self.actions.addresses.insert(address);
                }
            }
        }
    }

    fn note_removal(&mut self, pid: u32, path: &Path) {
        if let Some(file) = self.look_at(path, true) {
            file.history.removed |= file.remover.replace(pid).is_some_and(|other| other != pid);
        }
    }

    fn note_replacement(&mut self, pid: u32, path: &Path) {
        let time = self.actions.programs.len();
        if let Some(file) = self.look_at(path, true) {
            file.note_write(pid, Some(time));
        }
    }

    /// Keeps the original at the first look, and with `is_at_risk` any later version.
    fn look_at(&mut self, path: &Path, is_at_risk: bool) -> Option<&mut Tracked> {
        let is_file = ["/proc", "/sys", "/dev"].iter().all(|root| !path.starts_with(root));
        let name = path.to_str().filter(|_| path.is_absolute() && is_file)?;
        if self.files.len() == MAX_PATHS && !self.files.contains_key(name) {
            self.note_gap("more files changed than can be listed");
            return None;
        }
        let is_first = !self.files.contains_key(name);
        let file = self.files.entry(name.to_owned()).or_default();
        if is_first || is_at_risk {
            let is_outside = !path.starts_with(WORKSPACE);
            let allowance = match self.watched.covers(name) || (is_first && is_outside) {
                true => &mut self.needed,
                false => &mut self.spare[usize::from(is_outside)],
            };
            file.update(path, is_first, allowance);
        }
        Some(file)
    }

    pub fn finish(mut self) -> Actions {
        if self.actions.gap.is_some() {
            // What is left in the home folder can still be kept from the checks.
            for entry in walkdir::WalkDir::new(HOME).min_depth(1).into_iter().flatten() {
                if entry.metadata().is_ok_and(|file| files::changed_at(&file) > self.began) {
                    self.files.entry(entry.path().display().to_string()).or_default();
                }
            }
        }
        self.spare = SPARE;
        // Shallow paths first, so that a flood such as node_modules does not crowd out the work itself.
        let mut paths = Vec::from_iter(self.files.keys().map(PathBuf::from));
        paths.sort_by_key(|path| path.components().count());
        for path in paths {
            if let Some(file) = self.look_at(&path, true) {
                file.history.removed |= file.remover.is_some();
            }
        }
        let files = self.files.into_iter().map(|(path, file)| (path, file.history));
        // `mkdir -p` asks for every folder on the way.
        let tells = |file: &FileHistory| {
            !file.writes.is_empty()
                || file.removed
                || file.granted != 0
                || !file.versions.is_empty()
        };
        Actions { files: files.filter(|(_, file)| tells(file)).collect(), ..self.actions }
    }
}

impl Tracked {
    fn note_write(&mut self, pid: u32, time: Option<usize>) {
        let time = time.filter(|_| self.history.writes.len() < MAX_VERSIONS);
        self.history.writes.extend(time);
        self.recent_writes.extend(time);
        self.history.removed |= self.remover.take().is_some_and(|remover| remover != pid);
    }

    fn update(&mut self, path: &Path, is_first: bool, allowance: &mut Allowance) {
        let (history, recent_writes) = (&mut self.history, std::mem::take(&mut self.recent_writes));
        let found = fs::symlink_metadata(path);
        history.exists = found.is_ok();
        let Ok(metadata) = found else { return };
        let stamp = self.stamp.replace((metadata.ino(), files::changed_at(&metadata)));
        // An unchanged stamp proves nothing within one tick of the clock, so the content is asked too.
        let (state, latest) = (files::state(path, &metadata), history.latest());
        let is_comparable = latest.is_some_and(|old| old.content.is_some() && old.state == state);
        let fits = state.size <= allowance.file.min(allowance.total);
        let content = (state.kind == FileKind::File && (fits || is_comparable))
            .then(|| read(path, state.size))
            .flatten();
        let mut version = Version { state, content };
        if latest == Some(&version) && (!version.lacks_content() || stamp == self.stamp) {
            return;
        }
        version.content = version.content.filter(|_| fits);
        allowance.total -= version.content.as_ref().map_or(0, |_| version.state.size);
        if is_first {
            history.before = Some(version);
            return;
        }
        history.incomplete |= history.versions.len() == MAX_VERSIONS;
        history.versions.truncate(MAX_VERSIONS - 1);
        history.versions.push(version);
        history.changed_by.extend(recent_writes);
    }
}

/// What is at `path` now, for one who is about to replace it.
pub(crate) fn original(path: &Path) -> Option<Version> {
    let mut file = Tracked::default();
    file.update(path, true, &mut { NEEDED });
    file.history.before
}

/// The agent may swap a pipe or a link in at any moment.
fn read(path: &Path, size: u64) -> Option<Content> {
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    let file = OpenOptions::new().read(true).custom_flags(flags).open(path).ok()?;
    let mut content = Vec::with_capacity(size as usize);
    file.take(size).read_to_end(&mut content).ok().map(|_| Content(content))
}

/// Follows links, as far as the path exists.
fn resolve(path: &Path) -> PathBuf {
    // These would lead to the guest's own descriptors.
    if path.starts_with("/dev") || path.starts_with("/proc") {
        return normalise(&path.to_string_lossy()).into();
    }
    fs::canonicalize(path).unwrap_or_else(|_| match fs::read_link(path) {
        Ok(target) => resolve_folder(&path.with_file_name(target)),
        Err(_) => resolve_folder(path),
    })
}

/// The same, but a link at the end is itself what is meant.
fn resolve_folder(path: &Path) -> PathBuf {
    let resolved = path.ancestors().skip(1).find_map(|folder| {
        Some(fs::canonicalize(folder).ok()?.join(path.strip_prefix(folder).ok()?))
    });
    let resolved = resolved.unwrap_or_else(|| path.to_owned());
    match resolved.to_str() {
        Some(name) if resolved.is_absolute() => normalise(name).into(),
        _ => resolved,
    }
}
