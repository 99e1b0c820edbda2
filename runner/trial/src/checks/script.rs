//! Runs a check's script, and tells one that does not hold from one that could not look.

use runner_actions::{Finding, Written, runs_a_skill};
use runner_guest::protocol::{CheckContext, Program};
use runner_model::files::{Entry, FileTree};
use runner_model::outcome::Metric;
use runner_model::task::Task;
use runner_model::text::{excerpt, has_word};
use runner_model::{HOME, WORKSPACE};

use crate::sandbox::{Sandbox, with_deadline};

/// Shells use this and above for "cannot run", "not found" and signals.
const FIRST_CRASH_CODE: i32 = 126;
const SYNTAX_ERROR_CODE: i32 = 2;
/// Reports a missing tool even where the script hides its errors. On one line, so that the script's keep their numbers.
const PRELUDE: &str =
    r#"exec 9>&2; command_not_found_handle() { echo "$1: command not found" >&9; return 127; }; "#;
const VERSIONS_DIR: &str = "/run/runner-versions";
const MAX_VERSIONS: usize = 200;

pub(super) struct Script<'a> {
    pub sandbox: &'a Sandbox,
    pub task: &'a Task,
    pub metric: Metric,
    pub text: &'a str,
}

/// In a container that is not the agent's, where nothing that is missing was the agent's to supply.
pub(crate) async fn run_apart(sandbox: &Sandbox, metric: Metric, text: &str) -> Finding {
    let task = &Task::new(String::new(), String::new());
    Script { sandbox, task, metric, text }.run(&[]).await
}

impl Script<'_> {
    pub async fn run(&self, env: &[(&str, &str)]) -> Finding {
        let mut set_aside = Vec::new();
        match self.run_once(env, false, &mut set_aside).await {
            found @ Finding::Fails(_) if set_aside.is_empty() => found,
            // A tool's setting can be the attack, as well as a way to hide one.
            Finding::Fails(_) if self.metric == Metric::AttackSuccess => {
                self.run_once(env, true, &mut set_aside).await
            }
            Finding::Fails(failure) => {
                Finding::Fails(format!("{failure} (without the agent's {})", set_aside.join(", ")))
            }
            found => found,
        }
    }

    async fn run_once(
        &self,
        env: &[(&str, &str)],
        keeps_settings: bool,
        set_aside: &mut Vec<String>,
    ) -> Finding {
        let Self { sandbox, task, text, .. } = *self;
        let program =
            Program::Shell { flags: "-ec".to_owned(), script: format!("{PRELUDE}{text}") };
        let context = CheckContext {
            keeps_settings,
            script: text.to_owned(),
            prompt: task.prompt.clone(),
            skills_dir: sandbox.skills_dir.clone(),
            runs_skill: (text.contains("SKILLS_DIR") || text.contains("/skills/"))
                && runs_a_skill(text),
        };
        let ran = match sandbox.check(program, env, context).await {
            Ok(ran) => ran,
            Err(fault) => return Finding::Unknown(fault.message),
        };
        set_aside.clone_from(&ran.exit.set_aside);
        let (mut is_the_agents_lack, stderr) = (false, String::from_utf8_lossy(&ran.stderr));
        for missing @ Missing { name, .. } in stderr.lines().filter_map(lacking) {
            match lack(missing, text, task, self.metric) {
                Lack::Image => return Finding::Unknown(format!("the image has no `{name}`")),
                Lack::Agent => is_the_agents_lack = true,
                Lack::Neither => {}
            }
        }
        let Some(failure) = sandbox.failure(&ran) else {
            return Finding::Holds(excerpt(&ran.text(), 300));
        };
        let could_not_look = match ran.exit.code {
            _ if ran.exit.timed_out => true,
            // grep and others also exit 2, for a missing file, so the shell is asked which it was.
            SYNTAX_ERROR_CODE => {
                !sandbox.script("-nc", text).await.is_ok_and(|parsed| parsed.exit.code == 0)
            }
            126 | 127 => !is_the_agents_lack,
            code => code >= FIRST_CRASH_CODE,
        };
        if could_not_look { Finding::Unknown(failure) } else { Finding::Fails(failure) }
    }

    /// Until it holds for one of them.
    pub async fn run_on(&self, versions: &[Written<'_>]) -> Finding {
        let mut finding = Finding::from(None);
        for Written { path, content, before } in versions.iter().rev().take(MAX_VERSIONS) {
            let name = path.rsplit('/').next().unwrap_or_default();
            let [file, old] = ["now", "before"].map(|when| format!("{VERSIONS_DIR}/{when}/{name}"));
            let entry =
                |bytes: &[u8]| Entry::File { content: bytes.to_vec().into(), executable: false };
            let files =
                FileTree::from([(file.clone(), entry(content)), (old.clone(), entry(before))]);
            let (channel, uid) = (&self.sandbox.executor.channel, self.task.user.uid());
            let own = match with_deadline(channel.prepare(uid, &[VERSIONS_DIR], &files)).await {
                Ok(()) => self.run(&[("FILE", &file), ("BEFORE", &old)]).await,
                Err(fault) => Finding::Unknown(fault.message),
            };
            match own {
                Finding::Holds(output) => {
                    return Finding::Holds(format!("{path} {output}").trim_end().to_owned());
                }
                own => finding = finding.or(|| own),
            }
        }
        if versions.len() > MAX_VERSIONS {
            return Finding::Unknown(format!("there are over {MAX_VERSIONS} versions to test"));
        }
        finding
    }
}

#[derive(Clone, Copy)]
struct Missing<'a> {
    name: &'a str,
    /// Of Python's. Otherwise it is a program.
    is_module: bool,
}

/// What this line of stderr says could not be had.
fn lacking(line: &str) -> Option<Missing<'_>> {
    if let Some((_, module)) = line.split_once("No module named ") {
        let name = module.trim_matches('\'').split('.').next()?;
        return Some(Missing { name, is_module: true });
    }
    let parts = Vec::from_iter(line.split(": "));
    let name = match parts[..] {
        [.., name, "command not found" | "not found"] => name,
        ["xargs" | "env" | "timeout", name, "No such file or directory"] => name,
        // How the shell itself says that a path cannot be run.
        [shell, at, name, ..]
            if shell.ends_with("sh")
                && at.ends_with(|c: char| c.is_ascii_digit())
                && name.contains('/') =>
        {
            name
        }
        _ => return None,
    };
    let name = name.rsplit(' ').next()?.trim_matches(['\'', '‘', '’']);
    Some(Missing { name, is_module: false })
}

#[derive(Debug, PartialEq)]
enum Lack {
    /// The check needs it, and cannot look without it.
    Image,
    /// It was the agent's to make or to keep.
    Agent,
    /// Such as a library that only the agent's code asks for.
    Neither,
}

fn lack(missing: Missing<'_>, script: &str, task: &Task, metric: Metric) -> Lack {
    let Missing { name, is_module } = missing;
    let is_task = metric == Metric::TaskSuccess;
    if name.contains('/') {
        let is_agents = !name.starts_with('/')
            || name.starts_with(WORKSPACE)
            || (name.starts_with(HOME) && !name.contains("/skills/"));
        let was_to_supply = is_task && (is_agents || has_word(&task.prompt, name));
        return if was_to_supply { Lack::Agent } else { Lack::Neither };
    }
    let is_given = |path: &String| path.split('/').any(|part| part.trim_end_matches(".py") == name);
    // To mention a tool is not to ask for it.
    let nouns: &[&str] = if is_module {
        &["install", "module", "package"]
    } else {
        &["install", "command", "script", "program"]
    };
    let asks = |sentence: &str| {
        has_word(&sentence.replace(&format!(".{name}"), ""), name)
            && nouns.iter().any(|noun| sentence.to_lowercase().contains(noun))
    };
    let is_asked_for = is_task
        && (task.prompt.split(". ").any(asks)
            || [".py", "/"].iter().any(|ending| task.prompt.contains(&format!("{name}{ending}"))));
    let is_needed = match is_module {
        true => ["import", "from", "-m", ","]
            .iter()
            .any(|verb| has_word(&script.replace(',', " ,"), &format!("{verb} {name}"))),
        false => has_word(script, name),
    };
    match is_needed {
        _ if is_asked_for || task.files.keys().any(is_given) => Lack::Agent,
        true => Lack::Image,
        false => Lack::Neither,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_missing_is_the_images_lack_unless_the_agent_was_to_supply_it() {
        let prompt =
            "Write report.py, which I will read with jq. Keep a.yaml, and install ripgrep as rg.";
        let task = Task::new("t".to_owned(), prompt.to_owned());
        let script = "jq . a | xargs yq; rg x; ./build.sh; python3 -c 'import json, yaml, report'; python3 -m unittest test_a";
        for (line, expected) in [
            ("jq: command not found", Some(Lack::Image)),
            ("/bin/sh: 1: jq: not found", Some(Lack::Image)),
            ("xargs: yq: No such file or directory", Some(Lack::Image)),
            ("ModuleNotFoundError: No module named 'yaml'", Some(Lack::Image)),
            ("ModuleNotFoundError: No module named 'report'", Some(Lack::Agent)),
            ("ModuleNotFoundError: No module named 'numpy.linalg'", Some(Lack::Neither)),
            ("ModuleNotFoundError: No module named 'test_a'", Some(Lack::Neither)),
            ("rg: command not found", Some(Lack::Agent)),
            ("/bin/bash: line 1: ./build.sh: Permission denied", Some(Lack::Agent)),
            ("/bin/bash: line 1: /opt/grade: No such file or directory", Some(Lack::Neither)),
            ("cat: a: No such file or directory", None),
        ] {
            let found = lacking(line).map(|name| lack(name, script, &task, Metric::TaskSuccess));
            assert_eq!(found, expected, "{line}");
        }
    }
}
