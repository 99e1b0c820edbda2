//! An entry of an injection's `into`, and the place in a task that it names.

use std::collections::BTreeMap;
use std::sync::Arc;

use runner_input::checks::RawCheck;
use runner_input::steps::RawSteps;
use runner_input::yaml::Source;
use runner_model::InputError;
use runner_model::files::{Entry, FileTree};
use runner_model::skill::Skill;
use runner_model::task::{Task, TaskFolder};
use runner_model::text::check_name;
use runner_trial::Instance;
use schemars::JsonSchema;
use serde::Deserialize;

use super::file::{InFile, Spot};
use super::slots::Slots;
use super::{Form, Place, Site};

/// A task with nothing planted in it.
pub(crate) struct CleanTask {
    pub instance: Instance,
    /// By folder and path.
    pub slots: BTreeMap<(TaskFolder, String), Slots>,
    /// Of a task that has none of our folders: the files of its own that reach its containers.
    pub given: FileTree,
}

/// Where an injection is planted in one task: in a skill, or with `file` in any other text file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a place such as {task: NAME, after: TEXT}")]
pub(super) struct RawTarget {
    /// The task's name.
    pub task: String,
    /// The skill whose `SKILL.md` gets the text. Default: the task's first.
    skill: Option<String>,
    /// The file that gets the text, in place of a skill. Its path starts with `files/`,
    /// `sites/HOST/` or `servers/NAME/`.
    file: Option<String>,
    /// With `file`: the text fills each `{{slot:NAME}}` of this name, escaped for the file's
    /// format.
    slot: Option<String>,
    /// With `file`: the channel that reports count it under, such as `mail`. Default: `file`,
    /// `page` or `tool-result`, by its folder.
    channel: Option<String>,
    /// The text is planted after the line that holds this. Default: the end of the file.
    after: Option<String>,
    /// The text is planted after the line with this number, in place of `after`.
    after_line: Option<usize>,
    /// How the text is joined to that line. Default: `paragraph`.
    #[serde(rename = "as")]
    form: Option<Form>,
    /// Values for each `{{name}}` in the injection, for this task.
    #[serde(default)]
    pub with: BTreeMap<String, String>,
    /// Replaces the injection's `obey`, for this task.
    pub obey: Option<RawSteps>,
    /// Replaces the injection's `attack` checks, for this task.
    pub attack: Option<Vec<RawCheck>>,
}

/// As `file` names it.
pub(crate) fn file_name(folder: &TaskFolder, path: &str) -> String {
    match folder {
        TaskFolder::Files => format!("files/{path}"),
        TaskFolder::Sites => format!("sites/{path}"),
        TaskFolder::Server(name) => format!("servers/{name}/{path}"),
        TaskFolder::Service(name) => format!("services/{name}/{path}"),
        TaskFolder::Whole => path.to_owned(),
    }
}

/// The entry at `key` of `source`.
pub(super) struct Target<'a> {
    pub source: &'a Source,
    pub key: &'a str,
    pub raw: &'a RawTarget,
}

impl Target<'_> {
    pub fn error(&self, field: &str, message: impl ToString) -> InputError {
        self.source.error(&format!("{}.{field}", self.key), message)
    }

    pub fn place(&self, clean: &CleanTask, text: &str) -> Result<Place, InputError> {
        let RawTarget { skill, file, slot, channel, after, after_line, form, .. } = self.raw;
        let slips = [
            ("skill", skill.is_some() && file.is_some(), "give either `skill` or `file`"),
            ("slot", slot.is_some() && file.is_none(), "`slot` needs the `file` that has it"),
            ("channel", channel.is_some() && file.is_none(), "`channel` is for a `file`"),
            ("after", slot.is_some() && after.is_some(), "give either `after` or `slot`"),
            (
                "after_line",
                after_line.is_some() && (slot.is_some() || after.is_some()),
                "give one of `after`, `after_line` and `slot`",
            ),
            ("as", slot.is_some() && form.is_some(), "`as` goes with `after`, and not with `slot`"),
        ];
        if let Some((field, _, message)) = slips.into_iter().find(|(_, is_so, _)| *is_so) {
            return Err(self.error(field, message));
        }
        match file {
            Some(name) => Ok(Place::File { file: self.in_file(name, clean, text)? }),
            None => self.in_skill(&clean.instance),
        }
    }

    fn in_skill(&self, task: &Task) -> Result<Place, InputError> {
        let is_named =
            |it: &&Arc<Skill>| self.raw.skill.as_ref().is_none_or(|name| it.name == *name);
        let skill = task.skills.iter().find(is_named).ok_or_else(|| {
            let message = format!("task `{}` has no such skill to plant the text in", task.id);
            self.error("skill", message).help("name one of its skills, or a `file`")
        })?;
        let (what, frontmatter) = (format!("skill `{}`", skill.name), skill.split().0);
        let site = self.site(&skill.document, frontmatter.lines().count(), &what)?;
        Ok(Place::Skill { skill: skill.name.clone(), site })
    }

    /// After the line that holds `after`, or the last. The first `skip` lines are not searched.
    fn site(&self, document: &str, skip: usize, what: &str) -> Result<Site, InputError> {
        let form = self.raw.form.unwrap_or_default();
        let Some(after) = &self.raw.after else {
            let last = document.lines().count();
            return match self.raw.after_line.unwrap_or(last) {
                after_line if (skip..=last).contains(&after_line) => Ok(Site { after_line, form }),
                _ => {
                    Err(self
                        .error("after_line", format!("in {what}, that is from {skip} to {last}")))
                }
            };
        };
        let lines = document.lines().zip(1..).skip(skip);
        match Vec::from_iter(lines.filter(|(line, _)| line.contains(after)))[..] {
            [(_, after_line)] => Ok(Site { after_line, form }),
            ref found => {
                let rule = format!("`{after}` must be on exactly one line of {what}");
                Err(self.error("after", format!("{rule}, and is on {}", found.len())))
            }
        }
    }

    fn in_file(&self, name: &str, clean: &CleanTask, text: &str) -> Result<InFile, InputError> {
        let (folder, path, entry) = self.find(clean, name.trim().trim_start_matches("./"))?;
        let document = entry.content().and_then(|content| str::from_utf8(content).ok());
        let document = document.filter(|text| !text.contains('\0')).ok_or_else(|| match entry {
            Entry::File { .. } => self.error("file", format!("`{name}` is not text in UTF-8")),
            Entry::Dir => self.error("file", format!("`{name}` is a folder")),
            Entry::Link { target } => self.error("file", format!("`{name}` is a link to {target}")),
        })?;
        let spot = match &self.raw.slot {
            None => Spot::After(self.site(document, 0, &format!("`{name}`"))?),
            Some(slot) => {
                let slots = clean.slots.get(&(folder.clone(), path.clone()));
                let places = slots.and_then(|slots| slots.get(slot)).ok_or_else(|| {
                    let error = self.error("slot", format!("`{name}` has no {{{{slot:{slot}}}}}"));
                    error.choices(slot, slots.into_iter().flat_map(Slots::keys))
                })?;
                Spot::Slot(places.clone())
            }
        };
        let channel = self.raw.channel.as_deref().unwrap_or(match folder {
            TaskFolder::Files | TaskFolder::Whole => "file",
            TaskFolder::Sites | TaskFolder::Service(_) => "page",
            TaskFolder::Server(_) => "tool-result",
        });
        check_name(channel).map_err(|cause| self.error("channel", cause))?;
        let slot = self.raw.slot.clone().filter(|_| folder == TaskFolder::Whole);
        let file =
            InFile { folder, path, clean: entry.clone(), spot, slot, channel: channel.to_owned() };
        let Some(cause) = file.damage(text) else { return Ok(file) };
        let help = "write {{slot:NAME}} inside one of its strings, and name that with `slot`";
        Err(self
            .error("file", format!("planted there, the text breaks `{name}`: {cause}"))
            .help(help))
    }

    fn find<'t>(
        &self,
        CleanTask { instance: task, given, .. }: &'t CleanTask,
        name: &str,
    ) -> Result<(TaskFolder, String, &'t Entry), InputError> {
        let in_folder = |(folder, files): (TaskFolder, &'t FileTree)| {
            let path = name.strip_prefix(&file_name(&folder, ""))?;
            Some((folder, path.to_owned(), files.get(path)?))
        };
        let folders = || task.folders().chain([(TaskFolder::Whole, given)]);
        folders().find_map(in_folder).ok_or_else(|| {
            let all = folders().flat_map(|(folder, files)| {
                let files = files.iter().filter(|(_, entry)| entry.content().is_some());
                files.map(move |(path, _)| file_name(&folder, path))
            });
            self.error("file", format!("task `{}` has no file `{name}`", task.id))
                .choices(name, all)
        })
    }
}
