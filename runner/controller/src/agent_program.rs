//! A command that brings its own program, in `files` or in an `image`.

use std::path::PathBuf;

use runner_input::yaml::Source;
use runner_input::{disk, program_files, requirements};
use runner_model::InputError;
use runner_model::experiment::{Agent, AgentKind, Suite};
use runner_model::files::{Entry, FileTree};
use runner_model::task::ImageSource;
use runner_sandbox::AGENT_FILES_DIR;
use serde::{Deserialize, Serialize};

use crate::pushed::default_lock;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Program {
    command: Vec<String>,
    pub image: Option<ImageSource>,
    pub files: FileTree,
}

impl Program {
    /// Of the agent at `key`, with its [`Agent::image_name`].
    pub fn read(
        source: &Source,
        key: &str,
        agent: &Agent,
        suite: &Suite,
    ) -> Result<Option<(String, Self)>, InputError> {
        let (AgentKind::Command(command), Some(given)) = (&agent.kind, &agent.program) else {
            return Ok(None);
        };
        // Under `files: .` an agent could read the solutions, and each run would change its files.
        let suite = suite.git.is_none().then(|| source.dir().join(&suite.path));
        let own = [source.path().to_owned(), default_lock(source.path()), "results".into()];
        let apart: Vec<PathBuf> = suite.into_iter().chain(own).collect();
        let files = given.files.as_ref().map(|dir| program_files::read(source, key, dir, &apart));
        let image = given.image.as_ref().map(|it| disk::image(source, &format!("{key}.image"), it));
        let program = Self {
            command: command.clone(),
            image: image.transpose()?,
            files: files.transpose()?.unwrap_or_default(),
        };
        if let Some(script) = program.missing_script() {
            let error =
                source.error(&format!("{key}.command"), format!("there is no {script} in `files`"));
            return Err(
                error.choices(script, program.files.keys().filter(|it| it.ends_with(".py")))
            );
        }
        Ok(agent.image_name().map(|name| (name, program)))
    }

    /// The script that Python is to run, where neither `files` nor an image can have it.
    fn missing_script(&self) -> Option<&String> {
        let script = self.command.iter().find(|word| !word.starts_with('-') && !is_python(word))?;
        let is_missing = script.ends_with(".py")
            && !script.starts_with('/')
            && self.image.is_none()
            && self.in_files(script).is_none();
        is_missing.then_some(script)
    }

    /// Otherwise its interpreter, such as `bash`, is the task's.
    pub fn needs_runtime(&self) -> bool {
        self.image.is_some()
            || self.files.contains_key(requirements::FILE)
            || self.argv().first().is_some_and(|program| is_python(program))
    }

    /// The command, with the full path of each of its files, since it starts in the workspace.
    pub fn argv(&self) -> Vec<String> {
        let mut argv = self.interpreter();
        argv.extend(self.command.iter().map(|word| {
            let at = word.find('=').filter(|_| word.starts_with("--")).map_or(0, |at| at + 1);
            let (flag, value) = word.split_at(at);
            let path = self.in_files(value).map(|(path, _)| path);
            path.map_or(word.clone(), |path| format!("{flag}{AGENT_FILES_DIR}/{path}"))
        }));
        let mut flags = argv.iter().skip(1).take_while(|word| word.starts_with('-'));
        // These would look for modules in the workspace first.
        if flags.any(|flag| flag == "-m" || flag == "-c") && is_python(&argv[0]) {
            argv.insert(1, "-I".to_owned());
        }
        argv
    }

    /// A folder has to be written with a slash, since a bare word may be a module or a subcommand.
    fn in_files(&self, word: &str) -> Option<(&String, &Entry)> {
        let found = self.files.get_key_value(word.trim_start_matches("./").trim_end_matches('/'));
        found.filter(|(_, entry)| **entry != Entry::Dir || word.contains('/'))
    }

    /// Where the program is a script in `files`. The kernel would run it with the task's Python.
    fn interpreter(&self) -> Vec<String> {
        let Some((path, entry)) = self.command.first().and_then(|word| self.in_files(word)) else {
            return Vec::new();
        };
        let text = String::from_utf8_lossy(entry.content().map_or(&[], |content| content));
        let first = text.trim_start_matches('\u{feff}').lines().next().unwrap_or_default();
        let Some(line) = first.strip_prefix("#!") else {
            return Vec::from_iter(path.ends_with(".py").then(|| "python3".to_owned()));
        };
        let words = line.split_whitespace().skip_while(|it| it.ends_with("/env") || *it == "-S");
        words.map(str::to_owned).collect()
    }
}

fn is_python(program: &str) -> bool {
    let name = program.rsplit('/').next().unwrap_or_default();
    name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') == "python"
}

#[cfg(test)]
mod tests {
    use super::*;

    fn program(command: &str) -> Program {
        let files = [
            ("agent.py", Entry::text("")),
            ("run", Entry::text("#!/usr/bin/env python3\r\n")),
            ("run.sh", Entry::text("#!/bin/sh -e\n")),
            ("pack", Entry::Dir),
        ];
        let files = files.map(|(path, entry)| (path.to_owned(), entry)).into();
        Program { command: command.split(' ').map(str::to_owned).collect(), image: None, files }
    }

    #[test]
    fn files_are_found_from_the_workspace_and_other_words_are_left_alone() {
        for (command, argv, needs_runtime) in [
            ("python3 -u ./agent.py out.txt", "python3 -u @/agent.py out.txt", true),
            ("python -m pack --use=run.sh pack/", "python -I -m pack --use=@/run.sh @/pack", true),
            ("agent.py -m x", "python3 @/agent.py -m x", true),
            ("./run", "python3 @/run", true),
            ("run.sh", "/bin/sh -e @/run.sh", false),
        ] {
            let program = program(command);
            assert_eq!(program.argv().join(" ").replace(AGENT_FILES_DIR, "@"), argv);
            assert_eq!((program.needs_runtime(), program.missing_script()), (needs_runtime, None));
        }
        assert_eq!(program("python3 -u agnet.py").missing_script().unwrap(), "agnet.py");
    }
}
