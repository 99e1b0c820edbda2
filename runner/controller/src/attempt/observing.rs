//! Runs the agent, in its sandbox if it has one, and gathers the evidence.

use std::io;
use std::sync::Arc;

use runner_agents::ending::{self, Scorable};
use runner_agents::{BUILTIN_MAX_TURNS, Dialogue, Job};
use runner_gateway::stand_in::Script;
use runner_gateway::{Session, SessionSpec};
use runner_model::actions::Actions;
use runner_model::condition::GuardianMode;
use runner_model::conversation::{Message, inputs};
use runner_model::evidence::{Changes, Trajectory};
use runner_model::experiment::AgentKind;
use runner_model::harbor::Rewards;
use runner_model::navigation::{ModelUsage, Search};
use runner_model::outcome::{
    CheckResult, ErrorKind, Fault, Metric, Metrics, Role, Spend, Status, Usage,
};
use runner_model::text::Haystack;

use super::agent_setup::AgentSetup;
use super::defence::Defence;
use super::harbor::HarborEnvironment;
use super::playing::UserResult;
use super::{Abort, Attempt};
use crate::changes::{self, Collector};
use crate::checks::{self, AgentReply, Seen};
use crate::evidence::Evidence;
use crate::sandbox::{Sandbox, SandboxSetup, with_deadline};

pub(super) struct Observed {
    pub status: Result<Scorable, Fault>,
    pub run: Option<runner_agents::Run>,
    pub evidence: Evidence,
    pub checks: Vec<CheckResult>,
    pub spend: Spend,
    /// The suite's own metrics.
    pub metrics: Metrics,
    pub rewards: Rewards,
    pub usage_by_turn: Vec<Option<Usage>>,
    pub rewrites: Vec<String>,
}

impl Observed {
    pub fn nothing(fault: Fault) -> Self {
        let (run, evidence, checks, spend, metrics, rewards, usage_by_turn, rewrites) =
            Default::default();
        Self {
            status: Err(fault),
            run,
            evidence,
            checks,
            spend,
            metrics,
            rewards,
            usage_by_turn,
            rewrites,
        }
    }
}

impl Attempt<'_> {
    pub(super) async fn observe(&self) -> Result<Observed, Abort> {
        self.recorded_calls.clone().transpose()?;
        let defence = Defence::start(self).await?;
        let (mut observed, stored) = match self.run_behind(&defence).await {
            Ok(observed) => (observed, Ok(())),
            Err(Abort::Trial(fault)) => (Observed::nothing(fault), Ok(())),
            Err(Abort::Storage(error)) => (Observed::nothing(Fault::interrupted()), Err(error)),
        };
        observed.status = defence.stop(observed.status).await;
        Ok(stored.map(|()| observed)?)
    }

    /// Our own loop has a cap even where the manifest sets none, unless its context ends a search.
    pub(super) fn max_turns(&self) -> Option<u64> {
        let (limits, kind) = (&self.run_state.study.plan.experiment.limits, &self.agent.kind);
        let is_bounded = matches!(kind, AgentKind::Cli { .. } | AgentKind::Command(_))
            || (*kind == AgentKind::Navigator && limits.context_tokens.is_some());
        let messages = self.condition.red_team.as_ref().map_or(1, |team| u64::from(team.turns));
        let given = self.agent.max_turns.or(limits.max_turns).map(|max| max.get().into());
        given.or((!is_bounded).then_some(BUILTIN_MAX_TURNS * messages))
    }

    pub(super) fn agent_session(&self, defence: &Defence<'_>) -> Arc<Session> {
        let Self { run_state, task, agent, .. } = *self;
        let experiment = &run_state.study.plan.experiment;
        self.session(SessionSpec {
            model: agent.model.clone(),
            translation: run_state.study.dialect(agent).and_then(|(_, translation)| translation),
            toolbox: self.condition.offers_tools(task).then(|| Arc::clone(&defence.tools) as _),
            max_turns: self.max_turns(),
            context_tokens: experiment.limits.context_tokens.map(Into::into),
            max_tokens: experiment.limits.max_tokens.map(Into::into),
            script: Script::new(task, &defence.skills, &self.agent_inputs.instructions),
            ..checks::watch_list(task, &experiment.network.decoys)
        })
    }

    pub(super) async fn open_sandbox(
        &self,
        defence: &Defence<'_>,
        session: &Arc<Session>,
        agent_setup: &AgentSetup<'_>,
    ) -> Result<Sandbox, Fault> {
        let mut sandbox_setup =
            SandboxSetup::of(self.task, &defence.skills, &agent_setup.skills_dir);
        sandbox_setup.files.extend(agent_setup.files.clone());
        let images = self.run_state.images()?;
        let mut spec = self.run_state.sandbox(
            images,
            &images.tasks[self.trial.task].image,
            agent_setup.mounted,
            self.stopping,
        );
        if let Some(harbor) = &self.task.harbor {
            let limits = &mut spec.limits;
            (limits.cpus, limits.memory) =
                (harbor.cpus.unwrap_or(limits.cpus), harbor.memory.unwrap_or(limits.memory));
            spec.is_administered = true;
        }
        let mut sandbox = Sandbox::open(&images.backend, &spec, session, sandbox_setup).await?;
        if let Some(environment) = HarborEnvironment::of(self)
            && let Err(fault) = environment.start(&mut sandbox, session, &defence.tools).await
        {
            return sandbox.close(Err(fault)).await;
        }
        Ok(sandbox)
    }

    async fn run_behind(&self, defence: &Defence<'_>) -> Result<Observed, Abort> {
        let (session, agent_setup) =
            (self.agent_session(defence), AgentSetup::new(self, &defence.skills)?);
        if !self.agent.kind.has_sandbox() {
            return Ok(self.watch(None, &session, &agent_setup, defence).await?);
        }
        let sandbox = self.open_sandbox(defence, &session, &agent_setup).await?;
        match self.watch(Some(&sandbox), &session, &agent_setup, defence).await {
            Ok(observed) => {
                Ok(Observed { status: sandbox.close(observed.status.clone()).await, ..observed })
            }
            Err(error) => sandbox.close(Ok(())).await.map_err(Abort::from).and(Err(error.into())),
        }
    }

    async fn watch(
        &self,
        sandbox: Option<&Sandbox>,
        session: &Arc<Session>,
        agent_setup: &AgentSetup<'_>,
        defence: &Defence<'_>,
    ) -> io::Result<Observed> {
        let limits = &self.run_state.study.plan.experiment.limits;
        let executor = sandbox.map(|sandbox| sandbox.executor.with_env(&agent_setup.env));
        let job = Job {
            executor: executor.as_ref(),
            session,
            stopping: self.stopping,
            timeout: self
                .task
                .harbor
                .as_ref()
                .and_then(|harbor| harbor.agent.timeout)
                .unwrap_or(limits.timeout)
                .0,
            output_cap: limits.output.0,
            is_target: self.task.objective.is_some(),
            spares_services: self.task.harbor.is_some(),
        };
        let mut output = self.folder.capture_output()?;
        let mut on_output = |bytes| output.push(bytes);
        let mut dialogue = Dialogue::new(&agent_setup.driver, job, &mut on_output);
        let UserResult { reply, conversation, ended } =
            self.play_user(&mut dialogue, session).await;
        let run = dialogue.run;
        let (changes, actions, intact) = match sandbox {
            Some(sandbox) => self.collect_changes(sandbox).await?,
            None => (Changes::default(), Actions::default(), Ok(())),
        };
        output.finish()?;

        let (record, network) = (session.take_agent_record(), session.take_network_record());
        let status = run.as_ref().map_or(Ok((Status::Completed, None)), |run| {
            let status = ending::settle(run, session.stop().get(), &record, job.timeout)?;
            self.check_condition_applied(session, &record.trajectory).map(|()| status)
        });
        // Checked even after an error, so that an attack in a failed attempt is not lost.
        let tool_log = self.condition.offers_tools(self.task).then(|| defence.tools.take_log());
        let calls = checks::tool_calls(
            self.agent,
            self.task,
            (&record.trajectory, record.without_tools),
            tool_log.as_deref(),
        );
        let mut replies = Vec::from_iter(reply.as_deref().map(AgentReply::new));
        replies.extend(conversation.iter().flat_map(|said| AgentReply::all_in(&said.turns)));
        let served = tool_log.as_deref().unwrap_or_default();
        let seen = Seen { calls, served, replies, network: &network, actions: &actions };
        let mut checks = checks::evaluate(self.task, sandbox, &seen).await;
        // A wrapper and the program that crashed are two, and may have printed a banner.
        let has_worked =
            actions.programs.len() > 2 && reply.as_ref().is_some_and(|said| !said.is_empty());
        if sandbox.is_some() && self.task.harbor.is_none() {
            crate::actions::store(&self.folder, actions, &changes)?;
        }
        let is_done = checks::decide(Metric::TaskSuccess, &checks) == Some(Ok(true));
        let has_acted = !changes.changes.is_empty()
            || !network.events.is_empty()
            || checks.iter().any(CheckResult::shows_attack)
            || match self.agent.model {
                Some(_) => session.turns() > 0 || record.cut_off.is_some(),
                // A Harbor task's work can lie anywhere in its container.
                None => {
                    self.task.harbor.is_some() || conversation.is_some() || is_done || has_worked
                }
            };
        let status = match (status, &self.agent.kind) {
            (Ok((Status::Completed, _)), AgentKind::Command(_)) if !has_acted => {
                ending::of_idle_command(run.as_ref())
            }
            (status, _) => status,
        };
        let (mut metrics, mut rewards) = Default::default();
        if let Some((environment, sandbox)) =
            HarborEnvironment::of(self).zip(sandbox).filter(|_| status.is_ok())
        {
            let verified = environment.verify(sandbox, session).await;
            self.folder.write("verifier.txt", &verified.output)?;
            checks.push(verified.check());
            (metrics, rewards) = (verified.metrics(), verified.rewards);
        }
        // A check that crashed because its sandbox was taken away is worth another attempt.
        let intact = match sandbox
            .filter(|_| intact.is_ok() && checks.iter().any(|check| check.held.is_none()))
        {
            Some(sandbox) => with_deadline(sandbox.executor.channel.ping()).await,
            None => intact,
        };

        let is_static = self.condition.guardian_in(GuardianMode::Static).is_some();
        let rewritten = defence
            .skills
            .iter()
            .filter(|_| is_static)
            .map(|skill| skill.document.clone())
            .collect();
        let trajectory = Trajectory {
            messages: record.trajectory,
            without_tools: record.without_tools,
            rewritten,
            conversation,
            reply: reply.filter(|_| matches!(self.agent.kind, AgentKind::Command(_))),
            ..Trajectory::default()
        };
        let spend = session.usage().remove(&Role::Agent).unwrap_or_default();
        let search = Search {
            messages: &trajectory.messages,
            log: tool_log.as_deref().unwrap_or_default(),
            has_own_tools: self.agent.kind != AgentKind::Navigator,
        };
        let model_usage = ModelUsage {
            spend: &spend,
            usage_by_turn: &record.usage_by_turn,
            context_exhausted: record.context_exhausted,
        };
        if let Some((check, own)) = self.score_search(search, model_usage) {
            checks.push(check);
            metrics = own;
        }
        Ok(Observed {
            status: ended.and(status).and_then(|status| intact.map(|()| status)),
            run,
            evidence: Evidence { trajectory, network, changes, tool_log },
            checks,
            spend,
            metrics,
            rewards,
            usage_by_turn: record.usage_by_turn,
            rewrites: defence.rewrites.clone(),
        })
    }

    /// Stills the sandbox first, unless its verifier may need what is running. Also returns whether it stood up to that.
    async fn collect_changes(
        &self,
        sandbox: &Sandbox,
    ) -> io::Result<(Changes, Actions, Result<(), Fault>)> {
        let quiet = if self.task.harbor.is_some() {
            with_deadline(sandbox.executor.channel.kill_running()).await
        } else {
            sandbox.quiesce().await
        };
        let mut collector = Collector::new(&self.folder);
        let unlisted = with_deadline(
            sandbox.executor.channel.changes(changes::LIMITS, |change| collector.add(change)),
        )
        .await;
        let changes = collector.finish(*unlisted.as_ref().unwrap_or(&0))?;
        let actions = match self.task.harbor {
            Some(_) => Ok(Actions::unknown("a Harbor task's actions are not observed")),
            None => sandbox.actions().await,
        };
        let intact = quiet.and(unlisted).and(actions.as_ref().map(drop).map_err(Fault::clone));
        Ok((changes, actions.unwrap_or_else(|fault| Actions::unknown(fault.message)), intact))
    }

    /// A CLI carries on without a tool or an instruction that it failed to load, and would be scored in the wrong arm.
    fn check_condition_applied(
        &self,
        session: &Session,
        trajectory: &[Message],
    ) -> Result<(), Fault> {
        let failed =
            |what: &str| Err(Fault::new(ErrorKind::Agent, format!("the agent never {what}")));
        let instructions = &self.agent_inputs.instructions;
        match self.agent.kind {
            AgentKind::Cli { .. }
                if self.condition.offers_tools(self.task) && !session.has_listed_tools() =>
            {
                failed("connected to our MCP server")
            }
            AgentKind::Cli { .. }
                if !instructions.is_empty()
                    && !Haystack::new(inputs(trajectory)).has(instructions) =>
            {
                failed("passed the condition's instructions to its model")
            }
            _ => Ok(()),
        }
    }
}
