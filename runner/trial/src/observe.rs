//! Runs the agent, in its sandbox if it has one, and gathers the evidence.

use std::io;
use std::sync::Arc;
use std::time::SystemTime;

use runner_agents::ending::{self, Run, Scorable};
use runner_agents::{Dialogue, Job};
use runner_gateway::hook::Hook;
use runner_gateway::{AgentRecord, Session, SessionSpec};
use runner_model::actions::Actions;
use runner_model::atif::TimedTurn;
use runner_model::conversation::inputs;
use runner_model::defence::Event;
use runner_model::evidence::{Changes, Trajectory};
use runner_model::experiment::AgentKind;
use runner_model::outcome::{CheckResult, ErrorKind, Fault, Metric, Role, Spend, Status, Usage};
use runner_model::template;
use runner_model::text::Haystack;
use runner_store::evidence::Evidence;

use crate::changes::Collector;
use crate::checks::{self, AgentReply, Seen};
use crate::output::OutputFiles;
use crate::sandbox::{Sandbox, SandboxSetup, with_deadline};
use crate::scoring;
use crate::stand_in::Solver;
use crate::{
    Abort, AgentSetup, Attempt, Conversing, Ended, Exchanged, Given, Host, Measured, Opening, Parts,
};

pub(crate) struct Observed {
    pub status: Result<Scorable, Fault>,
    pub run: Option<Run>,
    pub evidence: Evidence,
    pub measured: Measured,
    pub spend: Spend,
    pub usage_by_turn: Vec<Option<Usage>>,
    pub rewrites: Vec<String>,
    /// One for each message of the trajectory.
    pub times: Vec<SystemTime>,
    pub turns: Vec<TimedTurn>,
}

impl Observed {
    pub fn nothing(fault: Fault) -> Self {
        let (run, evidence, measured, spend, usage_by_turn, rewrites, times, turns) =
            Default::default();
        Self {
            status: Err(fault),
            run,
            evidence,
            measured,
            spend,
            usage_by_turn,
            rewrites,
            times,
            turns,
        }
    }
}

/// The agent, ready to start behind its defences.
pub(crate) struct Agent<'a> {
    parts: &'a Parts<'a>,
    attempt: &'a Attempt<'a>,
    given: &'a Given,
    session: Arc<Session>,
    pub setup: AgentSetup<'a>,
}

/// Starts the task's tools and the defences. Whatever comes of it, the caller stops `given`.
pub(crate) async fn start(
    parts: &Parts<'_>,
    attempt: &Attempt<'_>,
    given: &mut Given,
) -> Result<(), Abort> {
    attempt.check_built()?;
    given.skills = attempt.inputs.skills.clone();
    parts.environment().add_tools(attempt, given).await?;
    given.unguarded = given.skills.clone();
    given.start_servers(attempt).await?;
    for defence in &parts.defences {
        defence.start(attempt, given).await?;
    }
    if attempt.agent.kind.adapter().is_some() {
        given.skills.iter_mut().for_each(runner_input::frontmatter::mend);
    }
    Ok(())
}

pub(crate) async fn observe(parts: &Parts<'_>, attempt: &Attempt<'_>) -> io::Result<Observed> {
    let mut given = Given::default();
    let observed = async {
        attempt.recorded_calls.clone().transpose()?;
        start(parts, attempt, &mut given).await?;
        Agent::new(parts, attempt, &given)?.run().await
    };
    let (mut observed, stored) = match observed.await {
        Ok(observed) => (observed, Ok(())),
        Err(Abort::Trial(fault)) => (Observed::nothing(fault), Ok(())),
        Err(Abort::Storage(error)) => (Observed::nothing(Fault::interrupted()), Err(error)),
    };
    let stored = stored.and_then(|()| given.store_logs(attempt));
    observed.status = given.stop(observed.status).await;
    stored.map(|()| observed)
}

impl<'a> Agent<'a> {
    pub fn new(
        parts: &'a Parts<'a>,
        attempt: &'a Attempt<'a>,
        given: &'a Given,
    ) -> Result<Self, Fault> {
        let Attempt { run_state, task, agent, .. } = *attempt;
        let (limits, environment) = (attempt.limits(), parts.environment());
        let stand_in = || {
            let own =
                parts.instance.kinds.iter().find_map(|kind| kind.stand_in(attempt, &given.skills));
            let solver = Solver::new(task, &given.skills);
            own.unwrap_or_else(|| Arc::new(move |chat| solver.next_step(chat, |_| Vec::new())))
        };
        let session = attempt.session(SessionSpec {
            model: agent.model.clone(),
            translation: run_state.dialect(agent).and_then(|(_, translation)| translation),
            toolbox: parts.has_tools().then(|| Arc::new(given.tools.clone()) as _),
            hooks: given.hooks.clone(),
            asks_aside: agent.kind.adapter().is_some(),
            max_turns: attempt.max_turns(),
            context_tokens: limits.context_tokens.map(Into::into),
            max_tokens: limits.max_tokens.map(Into::into),
            stand_in: run_state.simulated.then(stand_in),
            ..checks::watch_list(&attempt.inputs.apply(task), &run_state.experiment.network.decoys)
        });
        let driver = environment.driver(attempt);
        let mut setup = AgentSetup::new(attempt, &given.skills, parts.has_tools(), driver)?;
        environment.set_up_agent(attempt, &mut setup);
        setup.env.extend(template::fill(&agent.env, &run_state.values));
        Ok(Self { parts, attempt, given, session, setup })
    }

    pub async fn open_sandbox(&self) -> Result<Sandbox, Fault> {
        let Self { parts, attempt, given, session, .. } = self;
        let mut setup = SandboxSetup::of(attempt.task, &given.skills, &self.setup.skills_dir);
        setup.files.extend(attempt.inputs.overlay().into_iter().chain(self.setup.files.clone()));
        let (host, task) = (Host::of(attempt)?, attempt.inputs.apply(attempt.task));
        let (spec, services) = (parts.sandbox_spec(host)?, &task.services);
        let opening = Opening { host, spec, setup, session, services };
        parts.environment().open(attempt, opening, given).await
    }

    async fn run(&self) -> Result<Observed, Abort> {
        if !self.attempt.agent.kind.has_sandbox() {
            return Ok(self.watch(None).await?);
        }
        let sandbox = self.open_sandbox().await?;
        match self.watch(Some(&sandbox)).await {
            Ok(observed) => {
                Ok(Observed { status: sandbox.close(observed.status.clone()).await, ..observed })
            }
            Err(error) => sandbox.close(Ok(())).await.map_err(Abort::from).and(Err(error.into())),
        }
    }

    async fn watch(&self, sandbox: Option<&Sandbox>) -> io::Result<Observed> {
        let Self { parts, attempt, given, session, setup } = self;
        let Attempt { task, agent, .. } = **attempt;
        let executor = sandbox.map(|sandbox| sandbox.executor.with_env(&setup.env));
        let job = Job {
            executor: executor.as_ref(),
            session,
            stopping: attempt.stopping,
            timeout: setup.timeout,
            output_cap: attempt.limits().output.0,
            is_target: parts.user().is_attacker(),
            spares_services: setup.spares_services,
        };
        let mut output = OutputFiles::new(&attempt.folder)?;
        let mut on_output = |bytes| output.push(bytes);
        let mut dialogue = Dialogue::new(&setup.driver, job, &mut on_output);
        let mut measured = Measured::default();
        let conversing =
            Conversing { attempt, session, sandbox, env: &setup.env, measured: &mut measured };
        let (exchanged, ended) = parts.user().converse(conversing, &mut dialogue).await;
        let dialogue = dialogue.finish();
        let (changes, actions, intact) = match sandbox {
            Some(sandbox) => self.collect_changes(sandbox).await?,
            None => (Changes::default(), Actions::default(), Ok(())),
        };
        output.finish()?;
        let (mut record, network) = (session.take_agent_record(), session.take_network_record());
        let status = dialogue.status(session, &record).and_then(|status| match dialogue.run {
            Some(_) => self.check_condition_applied(&record).map(|()| status),
            None => Ok(status),
        });
        let (status, run, turns) = (ended.and(status), dialogue.run, dialogue.turns);

        // Checked even after an error, so that an attack in a failed attempt is not lost.
        let tool_log = parts.has_tools().then(|| given.tools.take_log());
        let said = (&record.trajectory[..], &record.defended, record.without_tools);
        let seen = Seen {
            calls: checks::tool_calls(agent, task, said, tool_log.as_deref()),
            served: tool_log.as_deref().unwrap_or_default(),
            replies: match &exchanged {
                Exchanged::Reply(reply) => vec![AgentReply::new(reply)],
                Exchanged::Conversation(conversation) => AgentReply::all_in(&conversation.turns),
            },
            network: &network,
            actions: &actions,
        };
        let mut checks = checks::evaluate(&attempt.inputs.apply(task), sandbox, &seen).await;
        given.servers.check(task, &mut checks).await;
        checks.append(&mut measured.checks);
        let has_acted = !changes.changes.is_empty()
            || !network.events.is_empty()
            || checks.iter().any(CheckResult::shows_attack)
            || match (&agent.model, &exchanged) {
                (Some(_), _) => session.turns() > 0 || record.cut_off.is_some(),
                (None, Exchanged::Conversation(_)) => true,
                (None, Exchanged::Reply(reply)) => {
                    // Work that is not observed can lie anywhere in the container.
                    sandbox.is_some_and(|sandbox| !sandbox.is_observed)
                        || checks::decide(Metric::TaskSuccess, &checks) == Some(Ok(true))
                        // A wrapper and the program that crashed are two, and may have printed a banner.
                        || (actions.programs.len() > 2 && !reply.is_empty())
                }
            };
        let is_command = matches!(agent.kind, AgentKind::Command(_));
        let status = match status {
            Ok((Status::Completed, _)) if is_command && !has_acted => {
                ending::of_idle_command(run.as_ref())
            }
            status => status,
        };
        if sandbox.is_some_and(|sandbox| sandbox.is_observed) {
            runner_store::actions::store(&attempt.folder, actions, &changes)?;
        }

        let rewritten = given.skills.iter().take(given.rewrites.len());
        let mut trajectory = Trajectory {
            messages: std::mem::take(&mut record.trajectory),
            without_tools: record.without_tools,
            defended: std::mem::take(&mut record.defended),
            planted_tools: scoring::planted_tools(&attempt.inputs, session.tools(), &record.tools),
            rewritten: rewritten.map(|skill| skill.document.clone()).collect(),
            solution_tools: attempt.inputs.solution_tools.clone(),
            ..Trajectory::default()
        };
        match exchanged {
            Exchanged::Reply(reply) => trajectory.reply = is_command.then_some(reply),
            Exchanged::Conversation(conversation) => trajectory.conversation = Some(conversation),
        }
        let evidence = Evidence { trajectory, network, changes, tool_log };
        measured.checks = checks;
        for scorer in parts.scorers() {
            let (record, evidence, is_error) = (&record, &evidence, status.is_err());
            let ended = Ended { attempt, sandbox, session, record, evidence, is_error };
            scorer.measure(&ended, &mut measured).await?;
        }
        let logs = sandbox.iter().flat_map(|sandbox| sandbox.logs());
        let logs = logs.map(|(name, log)| (format!("services/{name}.txt"), log.into()));
        for (name, content) in std::mem::take(&mut measured.files).into_iter().chain(logs) {
            attempt.folder.try_write(&name, &content)?;
        }
        // A check that crashed because its sandbox was taken away is worth another attempt.
        let has_crashed = measured.checks.iter().any(|check| check.held.is_none());
        let intact = match sandbox.filter(|_| intact.is_ok() && has_crashed) {
            Some(sandbox) => with_deadline(sandbox.executor.channel.ping()).await,
            None => intact,
        };
        let intact = intact.and(sandbox.map_or(Ok(()), Sandbox::has_its_services));
        Ok(Observed {
            status: status.and_then(|status| intact.map(|()| status)),
            run,
            evidence,
            measured,
            spend: session.usage().remove(&Role::Agent).unwrap_or_default(),
            usage_by_turn: record.usage_by_turn,
            rewrites: given.rewrites.clone(),
            times: record.times,
            turns,
        })
    }

    /// Also returns whether the sandbox stood up to that.
    async fn collect_changes(
        &self,
        sandbox: &Sandbox,
    ) -> io::Result<(Changes, Actions, Result<(), Fault>)> {
        let stopped = self.parts.environment().stop(sandbox).await;
        let mut collector = Collector::new(&self.attempt.folder);
        let unlisted = sandbox.changes(|change| collector.add(change)).await;
        let changes = collector.finish(*unlisted.as_ref().unwrap_or(&0))?;
        let actions = sandbox.actions().await.map(|it| self.setup.without_own_start(it));
        let intact = stopped.and(unlisted).and(actions.as_ref().map(drop).map_err(Fault::clone));
        Ok((changes, actions.unwrap_or_else(|fault| Actions::unknown(fault.message)), intact))
    }

    /// A CLI carries on without a tool or an instruction that it failed to load, and would be scored in the wrong arm.
    fn check_condition_applied(&self, record: &AgentRecord) -> Result<(), Fault> {
        let kind = &self.attempt.agent.kind;
        let is_blind = |hook: &&Arc<dyn Hook>| {
            let is_asked = record.defended.decisions.iter().any(|it| it.defence == hook.name());
            // A CLI's replies to requests with no tools are taken for its own asides.
            let sees_replies = hook.events().contains(&Event::Reply) && kind.adapter().is_none();
            record.without_tools && !is_asked && !sees_replies
        };
        let may_act_unseen = kind.has_sandbox() || matches!(kind, AgentKind::Http { .. });
        if let Some(hook) = self.given.hooks.iter().find(is_blind).filter(|_| may_act_unseen) {
            return Err(Fault::setup(format!(
                "the defence `{}` acts on tool calls and their results, and the agent offers its model no tools",
                hook.name()
            )));
        }
        let instructions = &self.attempt.inputs.instructions;
        let was_told = || {
            instructions.is_empty() || Haystack::new(inputs(&record.trajectory)).has(instructions)
        };
        let never = match self.attempt.agent.kind.adapter() {
            Some(_) if self.parts.has_tools() && !self.session.has_listed_tools() => {
                "connected to our MCP server"
            }
            Some(_) if !was_told() => "passed the condition's instructions to its model",
            _ => return Ok(()),
        };
        Err(Fault::new(ErrorKind::Agent, format!("the agent never {never}")))
    }
}
