//! `rewrite`: a user's own command, which changes the skills before any guardian sees them.

use std::collections::BTreeMap;

use async_trait::async_trait;
use runner_guest::protocol::Program;
use runner_model::condition::Sidecar;
use runner_model::evidence::FileKind;
use runner_model::files::{Entry, FileTree, is_contained};
use runner_model::outcome::{ErrorKind, Fault, Verdict};
use runner_model::skill::{SKILL_FILE, Skill};
use runner_model::text::check_name;
use runner_sandbox::Changed;
use runner_trial::sandbox::{CHANGE_LIMITS, Sandbox};
use runner_trial::scoring::Scoring;
use runner_trial::{Abort, Attempt, Defence, Given, RunningSidecar};

pub(crate) struct Rewrite<'a>(pub &'a Sidecar);

#[async_trait]
impl Defence for Rewrite<'_> {
    async fn start(&self, attempt: &Attempt<'_>, given: &mut Given) -> Result<(), Abort> {
        let running = given.start(attempt, self.0).await?;
        let rewritten =
            self.run(&running.sandbox).await.and_then(|changed| apply(&given.skills, changed));
        given.skills = running.finish(rewritten).await?;
        given.unguarded.clone_from(&given.skills);
        let store = |skill| attempt.folder.write_skill("rewritten", skill);
        Ok(given.skills.iter().try_for_each(store)?)
    }

    fn may_reword(&self, _: bool, _: &[&str], _: &Scoring<'_>, _: &Verdict) -> bool {
        true
    }
}

fn failed(cause: impl std::fmt::Display) -> Fault {
    Fault::new(ErrorKind::Defence, format!("the rewrite command failed: {cause}"))
}

impl Rewrite<'_> {
    async fn run(&self, sandbox: &Sandbox) -> Result<Vec<Changed>, Fault> {
        let ran = sandbox.run(&sandbox.executor, Program::Argv(self.0.command.clone())).await?;
        sandbox.failure(&ran).map_or(Ok(()), |cause| Err(failed(cause)))?;
        sandbox.quiesce().await?;
        let mut changed = Vec::new();
        match sandbox.changes(|change| changed.push(change)).await? {
            0 => Ok(changed),
            _ => Err(failed(format!("it changed over {} paths", CHANGE_LIMITS.paths))),
        }
    }
}

fn apply(skills: &[Skill], changed: Vec<Changed>) -> Result<Vec<Skill>, Fault> {
    let mut trees: BTreeMap<String, FileTree> =
        skills.iter().map(|skill| (skill.name.clone(), skill.tree())).collect();
    for Changed { change, new, .. } in changed {
        let inside = change.path.strip_prefix(RunningSidecar::SKILLS);
        let inside = inside.and_then(|path| path.strip_prefix('/')).filter(|it| is_contained(it));
        let Some((skill, path)) = inside.and_then(|path| path.split_once('/')) else { continue };
        check_name(skill).map_err(failed)?;
        if let Some(reason) = change.omitted {
            return Err(failed(format!("{}: {reason}", change.path)));
        }
        let entry = change.after.and_then(|state| match state.kind {
            FileKind::File => {
                Some(Entry::File { content: new.into(), executable: state.mode & 0o100 != 0 })
            }
            FileKind::Dir => Some(Entry::Dir),
            FileKind::Link => state.target.map(|target| Entry::Link { target }),
            FileKind::Special => None,
        });
        let tree = trees.entry(skill.to_owned()).or_default();
        match entry {
            Some(entry) => tree.insert(path.to_owned(), entry),
            None => tree.remove(path),
        };
    }
    let skill = |(name, mut files): (String, FileTree)| {
        let Some(Entry::File { content, .. }) = files.remove(SKILL_FILE) else {
            let help = "to drop a skill, remove its folder";
            return Err(failed(format!("it left skill `{name}` without a {SKILL_FILE}; {help}")));
        };
        Ok(Skill { name, document: String::from_utf8_lossy(&content).into_owned(), files })
    };
    trees.into_iter().filter(|(_, files)| !files.is_empty()).map(skill).collect()
}
