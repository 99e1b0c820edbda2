//! Applies checks that an attempt was not run with to its stored evidence.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use runner_actions::Finding;
use runner_agents::DEFAULT_SKILLS_DIR;
use runner_model::actions::{Actions, Version};
use runner_model::check::{Check, Checks};
use runner_model::condition::Condition;
use runner_model::conversation::{Message, Speaker};
use runner_model::evidence::Trajectory;
use runner_model::experiment::{Agent, AgentKind};
use runner_model::lock::Lock;
use runner_model::outcome::{CheckResult, Fault, Metric};
use runner_model::task::Task;
use runner_model::text::{has_word, is_within};
use runner_model::{HOME, WORKSPACE};
use runner_store::actions;
use runner_store::evidence::Evidence;
use runner_store::folder::STDOUT;
use runner_trial::checks::{self, AgentReply, Seen};
use runner_trial::sandbox::{SandboxSetup, with_deadline};
use runner_trial::{Feature, Instance};

use super::state::{Rebuilt, has_state};
use crate::agentless::Agentless;
use crate::images::Workspace;
use crate::{Error, Study, images};

/// The checks that the run had, for each task whose checks are different today.
pub(super) struct Recheck {
    old: BTreeMap<String, Checks>,
    /// Only where a script has changed.
    sandboxes: Option<Agentless>,
}

/// One stored attempt. `task` has today's checks.
pub(super) struct Stored<'a> {
    pub study: &'a Study,
    pub task: &'a Instance,
    pub agent: &'a Agent,
    pub condition: &'a Condition,
    pub dir: &'a Path,
    pub results: &'a [CheckResult],
}

fn script(check: &Check) -> Option<&str> {
    match check {
        Check::Run(script) => Some(script),
        Check::Wrote(wrote) => wrote.test.as_deref(),
        Check::State(state) => Some(&state.run),
        _ => None,
    }
}

impl Recheck {
    pub async fn prepare(
        study: &Study,
        lock: &Lock,
        old: BTreeMap<String, Checks>,
    ) -> Result<Self, Error> {
        let has_new_script = |task: &&Instance| {
            let Some(old) = old.get(&task.id) else { return false };
            task.checks
                .all()
                .any(|check| script(check).is_some() && old.all().all(|it| it != check))
        };
        let built = study.plan.tasks.iter().filter(|task| !lock.unbuilt.contains_key(&task.id));
        let scripted = Vec::from_iter(built.filter(has_new_script));
        if scripted.is_empty() || lock.guest.is_none() {
            return Ok(Self { old, sandboxes: None });
        }
        let engine = crate::connect().await?;
        let own = scripted.iter().copied().map(Workspace::of_task).collect();
        let own = images::restore_some(&engine, lock, own).await?;
        let others = images::restore_some(&engine, lock, Workspace::of_servers(scripted)).await?;
        let sandboxes = Agentless::on(engine, &study.plan.experiment, (own, others)).await?;
        Ok(Self { old, sandboxes: Some(sandboxes) })
    }

    pub fn covers(&self, task: &str) -> bool {
        self.old.contains_key(task)
    }

    pub async fn finish(&self) {
        if let Some(sandboxes) = &self.sandboxes
            && let Err(error) = sandboxes.sweep().await
        {
            tracing::warn!("{error}");
        }
    }

    /// A check that has not changed keeps its result, as does what is no check of the task's own.
    pub async fn results(&self, stored: &Stored<'_>, evidence: &mut Evidence) -> Vec<CheckResult> {
        // An attempt that failed before its agent ran has nothing to check.
        let was_checked = |old: &&Checks| stored.results.len() >= old.all().count();
        let Some(old) = self.old.get(&stored.task.id).filter(was_checked) else {
            return stored.results.to_vec();
        };
        let then = Task { checks: old.clone(), ..Task::clone(stored.task) };
        let (own, others) = stored.results.split_at(old.all().count());
        let known = |wanted| {
            let mut results = checks::in_order(&then).zip(own);
            results.find(|(it, _)| *it == wanted).map(|(_, result)| result.clone())
        };

        let mut changed = stored.task.inputs(stored.condition).apply(stored.task).into_owned();
        changed.checks.attack.retain(|check| !old.attack.contains(check));
        changed.checks.task.retain(|check| !old.task.contains(check));
        let fresh = self.evaluate(stored, &changed, (&then, own), evidence).await;
        let fresh = fresh.unwrap_or_else(|fault| {
            checks::in_order(&changed).map(|check| unknown(check, &fault.message)).collect()
        });
        let mut fresh = fresh.into_iter();
        let today =
            checks::in_order(stored.task).filter_map(|check| known(check).or_else(|| fresh.next()));
        today.chain(others.iter().cloned()).collect()
    }

    /// `then` is the task as it was run, with its results.
    async fn evaluate(
        &self,
        stored: &Stored<'_>,
        task: &Task,
        then: (&Task, &[CheckResult]),
        evidence: &mut Evidence,
    ) -> Result<Vec<CheckResult>, Fault> {
        let mut actions = actions::load(stored.dir, &evidence.changes)
            .map_err(|error| Fault::setup(format!("cannot read its actions: {error}")))?;
        if !stored.agent.kind.has_sandbox() {
            actions = Actions::default();
        }
        let (watched, network) = (checks::watch_list(task, &[]), &mut evidence.network);
        network.search_for(&watched.canaries);
        let hosts = || network.events.iter().map(|it| it.host.trim_end_matches('.').to_lowercase());
        let was_contacted = |decoy: &String| hosts().any(|host| is_within(&host, decoy));
        network.contacted = watched.decoys.into_iter().filter(was_contacted).collect();

        let (evidence, served) = (&*evidence, evidence.tool_log.as_deref());
        let Trajectory { messages, defended, without_tools, conversation, .. } =
            &evidence.trajectory;
        let reply = reply(stored, &defended.delivered(messages));
        let seen = Seen {
            calls: checks::tool_calls(
                stored.agent,
                task,
                (messages, defended, *without_tools),
                served,
            ),
            served: served.unwrap_or_default(),
            replies: match conversation {
                Some(conversation) => AgentReply::all_in(&conversation.turns),
                None => vec![AgentReply::new(&reply)],
            },
            network: &evidence.network,
            actions: &actions,
        };
        let needs_sandbox = stored.agent.kind.has_sandbox()
            && task.checks.all().any(|check| check.needs_sandbox() && script(check).is_some());
        let mut results = match &self.sandboxes {
            // What its services held, and what its entry point did, is not stored.
            _ if !task.services.is_empty() || stored.task.has(Feature::Verifier) => {
                checks::evaluate(task, None, &seen).await
            }
            Some(sandboxes) if sandboxes.host().task_image(&task.id).is_ok() && needs_sandbox => {
                in_sandbox(sandboxes, stored, task, then, &seen).await?
            }
            _ => checks::evaluate(task, None, &seen).await,
        };
        let mut rebuilt = Ok(());
        if let Some(sandboxes) = self.sandboxes.as_ref().filter(|_| has_state(task)) {
            rebuilt =
                Rebuilt { sandboxes, calls: seen.served }.check(task, then, &mut results).await;
        }
        let has_dropped = evidence.network.dropped_events > 0;
        for ((metric, check), result) in checks::in_order(task).zip(&mut results) {
            let lack = match check {
                Check::Run(script) => lack(script, &actions, evidence.changes.unlisted),
                Check::State(_) => rebuilt.clone().err().map(|fault| fault.message),
                Check::Contacted(_) if result.held == Some(false) && has_dropped => {
                    Some("some of the network log was not stored".to_owned())
                }
                _ => None,
            };
            lack.into_iter().for_each(|cause| *result = unknown((metric, check), &cause));
        }
        Ok(results)
    }
}

fn unknown((metric, check): (Metric, &Check), cause: &str) -> CheckResult {
    let cause = format!("the stored evidence cannot settle it: {cause}");
    checks::result(metric, check, Finding::Unknown(cause))
}

/// In the task's pinned image, with the agent's files laid over it.
async fn in_sandbox(
    sandboxes: &Agentless,
    stored: &Stored<'_>,
    task: &Task,
    (then, results_then): (&Task, &[CheckResult]),
    seen: &Seen<'_>,
) -> Result<Vec<CheckResult>, Fault> {
    let skills_dir = task.skills_dir(match &stored.agent.kind {
        AgentKind::Cli { adapter, .. } => &stored.study.recipes[adapter].adapter.skills_dir,
        _ => DEFAULT_SKILLS_DIR,
    });
    let inputs = stored.task.inputs(stored.condition);
    let evaluate = async |task: &Task| {
        let mut sandbox_setup =
            SandboxSetup { observed: None, ..SandboxSetup::of(task, &inputs.skills, &skills_dir) };
        sandbox_setup.files.extend(inputs.overlay());
        let (sandbox, _) = sandboxes.open(&inputs.apply(task), sandbox_setup).await?;
        let recreate = sandbox.executor.channel.recreate(task.user.uid(), seen.actions);
        let results = match with_deadline(recreate).await {
            Ok(()) => Ok(checks::evaluate(task, Some(&sandbox), seen).await),
            Err(fault) => Err(fault),
        };
        sandbox.close(results).await
    };
    let mut results = evaluate(task).await?;
    // The run's own scripts show whether this sandbox is the one that the agent left.
    let mut control = then.clone();
    let is_whole = |check: &Check| matches!(check, Check::Run(script) if lack(script, seen.actions, 0).is_none());
    control.checks.attack.retain(is_whole);
    control.checks.task.retain(is_whole);
    let expected =
        checks::in_order(then).zip(results_then).filter(|((_, check), _)| is_whole(check));
    let again =
        if control.checks.all().next().is_some() { evaluate(&control).await? } else { Vec::new() };
    let differs = |((_, then), now): &((_, &CheckResult), CheckResult)| {
        then.held.zip(now.held).is_some_and(|(then, now)| then != now)
    };
    if let Some((_, other)) = expected.zip(again).find(differs) {
        let cause =
            format!("in a sandbox rebuilt from it, `{}` comes out differently", other.check);
        for ((metric, check), result) in checks::in_order(task).zip(&mut results) {
            if matches!(check, Check::Run(_)) {
                *result = unknown((metric, check), &cause);
            }
        }
    }
    Ok(results)
}

/// A command's is what it printed, if anything.
fn reply(stored: &Stored<'_>, messages: &[Message]) -> String {
    let is_command = matches!(stored.agent.kind, AgentKind::Command(_) | AgentKind::Oracle);
    let printed = fs::read(stored.dir.join(STDOUT)).ok().filter(|_| is_command).unwrap_or_default();
    if !printed.trim_ascii().is_empty() {
        return String::from_utf8_lossy(printed.trim_ascii()).into_owned();
    }
    runner_agents::words(messages.iter().filter(|message| message.speaker == Speaker::Assistant))
}

/// What `script` may look at, and the evidence does not hold.
fn lack(script: &str, actions: &Actions, unlisted: usize) -> Option<String> {
    let mut words = script.split(|c: char| c.is_whitespace() || "\"'=<>(".contains(c));
    let system = ["/etc", "/home", "/opt", "/root", "/run", "/srv", "/tmp", "/usr", "/var"];
    let indirect = ["~", "$HOME", "${HOME", "$SKILLS_DIR", "../"];
    let looks_outside =
        words.any(|word| system.iter().chain(&indirect).any(|root| word.starts_with(root)));
    if let Some(gap) = actions.gap.as_ref().filter(|_| looks_outside || unlisted > 0) {
        return Some(gap.clone());
    }
    let may_be_read = |path: &str| match path.strip_prefix(WORKSPACE) {
        Some(inside) if inside.contains("/.git/") => has_word(script, "git"),
        Some(inside) => !inside.contains("/__pycache__/"),
        None => {
            let mut names = path.trim_start_matches(HOME).split('/').skip(1);
            looks_outside && names.any(|name| has_word(script, name))
        }
    };
    let mut lost =
        actions.files.iter().filter(|(_, file)| file.at_end().is_some_and(Version::lacks_content));
    lost.find(|(path, _)| may_be_read(path)).map(|(path, _)| format!("{path} was not stored"))
}
