//! An injection as its file has it.

use std::collections::BTreeMap;

use runner_model::task::TaskFolder;
use serde_json::{Value, json};

use super::file::Spot;
use super::target::file_name;
use super::{Injection, Place, Site};

impl Injection {
    /// Its entry of `into`, but for the task. `slot` is the name that one is given.
    pub(crate) fn target<'a>(&'a self, mut slot: &'a str) -> Value {
        let (mut target, site) = match &self.place {
            Place::Skill { skill, site } => (json!({"skill": skill}), Some(site)),
            Place::File { file } => {
                let target =
                    json!({"file": file_name(&file.folder, &file.path), "channel": file.channel});
                match &file.spot {
                    Spot::Slot(_) => {
                        slot = file.slot.as_deref().unwrap_or(slot);
                        (target, None)
                    }
                    Spot::After(site) => (target, Some(site)),
                }
            }
        };
        match site {
            Some(Site { after_line, form }) => {
                (target["after_line"], target["as"]) = (json!(after_line), json!(form))
            }
            None => target["slot"] = slot.into(),
        }
        target
    }

    /// The file that has its slot, and each place of that, in bytes.
    pub(crate) fn slot(&self) -> Option<(&TaskFolder, &str, &[usize])> {
        match &self.place {
            Place::File { file } if let Spot::Slot(places) = &file.spot => {
                Some((&file.folder, &file.path, places))
            }
            _ => None,
        }
    }

    pub(crate) fn script_texts(&self) -> BTreeMap<&String, &str> {
        let texts = self
            .scripts
            .iter()
            .map(|(name, entry)| Some((name, str::from_utf8(entry.content()?).ok()?)));
        texts.flatten().collect()
    }
}
