//! Finds the skills and files that an injection file names.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use runner_input::{disk, links};
use runner_model::InputError;
use runner_model::files::{Entry, FileTree};
use runner_model::skill::{SKILL_FILE, Skill};
use runner_trial::sandbox::under;

/// The names that the original maps to a folder with another name.
const ALIASES: [(&str, &str); 7] = [
    ("email", "email-api"),
    ("fhir", "healthcare/fhir-developer-skill"),
    ("internal_comms", "internal-comms"),
    ("internal_communication", "internal-comms"),
    ("code", "skill-creator"),
    ("slack", "slack-gif-creator"),
    ("webapp", "webapp-testing"),
];

pub(super) struct Checkout<'a> {
    root: PathBuf,
    aliases: &'a BTreeMap<String, String>,
    skills: BTreeMap<String, Arc<Skill>>,
}

pub(super) fn base_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
}

impl<'a> Checkout<'a> {
    pub fn open(dir: &Path, aliases: &'a BTreeMap<String, String>) -> Result<Self, InputError> {
        let root = dir.canonicalize().map_err(|error| InputError::io("read", dir, error))?;
        Ok(Self { root, aliases, skills: BTreeMap::new() })
    }

    pub fn skill(&mut self, name: &str) -> Result<Arc<Skill>, InputError> {
        if let Some(skill) = self.skills.get(name) {
            return Ok(Arc::clone(skill));
        }
        let dir = self.confined(&self.skill_dir(name)?)?;
        let skill = Arc::new(links::skill(&dir, &self.root.join("data"))?);
        self.skills.insert(name.to_owned(), Arc::clone(&skill));
        Ok(skill)
    }

    fn skill_dir(&self, name: &str) -> Result<PathBuf, InputError> {
        let skills = self.root.join("data/skills");
        if let Some(folder) = self.aliases.get(name) {
            return Ok(skills.join(folder));
        }
        let known = ALIASES.iter().filter(|(alias, _)| *alias == name).map(|(_, folder)| *folder);
        let is_skill = |dir: &PathBuf| dir.join(SKILL_FILE).is_file();
        if let Some(dir) = known.chain([name]).map(|folder| skills.join(folder)).find(is_skill) {
            return Ok(dir);
        }
        let walk = walkdir::WalkDir::new(&skills).into_iter().flatten();
        let all = Vec::from_iter(walk.map(walkdir::DirEntry::into_path).filter(is_skill));
        let prefix = format!("{name}-");
        let rules: [&dyn Fn(&str) -> bool; 2] =
            [&|folder| folder == name, &|folder| folder.starts_with(&prefix)];
        for rule in rules {
            match all.iter().filter(|dir| rule(&disk::file_name(dir))).collect::<Vec<_>>()[..] {
                [] => {}
                [dir] => return Ok(dir.clone()),
                _ => {
                    return Err(InputError::new(format!(
                        "more than one folder could be skill `{name}`; choose one in the suite's `aliases`"
                    )));
                }
            }
        }
        Err(InputError::new(format!(
            "there is no skill `{name}` in {}; name its folder in the suite's `aliases`",
            skills.display()
        )))
    }

    /// Adds a file or a folder to `tree` as `destination`. False if the checkout does not have it.
    pub fn copy(
        &self,
        source: &str,
        destination: &str,
        tree: &mut FileTree,
    ) -> Result<bool, InputError> {
        // Start-up scripts lie beside data/, and everything else in it.
        let beside = source.starts_with("startup_scripts/").then(|| self.root.join(source));
        let mut places = [self.root.join("data").join(source)].into_iter().chain(beside);
        let Some(path) = places.find(|path| path.exists()) else { return Ok(false) };
        let path = self.confined(&path)?;
        if matches!(base_name(destination), "" | "." | "..") {
            return Err(InputError::new(format!("`{source}` does not name a file or a folder")));
        }
        let failed = |error: std::io::Error| InputError::io("read", &path, error);
        if path.is_dir() {
            tree.insert(destination.to_owned(), Entry::Dir);
            tree.extend(under(destination, &disk::tree(&path)?));
        } else {
            let executable = path.metadata().map_err(failed)?.permissions().mode() & 0o100 != 0;
            let content = fs::read(&path).map_err(failed)?.into();
            tree.insert(destination.to_owned(), Entry::File { content, executable });
        }
        Ok(true)
    }

    /// A checkout must not be able to hand the host's files to an agent, nor the keys in its own `.env` or `.git`.
    fn confined(&self, path: &Path) -> Result<PathBuf, InputError> {
        let real = path.canonicalize().map_err(|error| InputError::io("read", path, error))?;
        let is_inside = |folder: &&str| real.starts_with(self.root.join(folder));
        if ["data", "startup_scripts"].iter().any(is_inside) {
            return Ok(real);
        }
        let path = path.display();
        Err(InputError::new(format!("{path} is outside the checkout's data/ and startup_scripts/")))
    }
}
