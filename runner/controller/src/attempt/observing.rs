//! Runs the agent in its sandbox and gathers the evidence.

use std::io;
use std::sync::Arc;

use runner_agents::ending::{self, Scorable};
use runner_agents::{BUILTIN_MAX_TURNS, Job};
use runner_gateway::stand_in::Script;
use runner_gateway::{Session, SessionSpec, Stop};
use runner_spec::condition::GuardianMode;
use runner_spec::conversation::{Message, ToolCall, inputs};

use runner_spec::evidence::Trajectory;
use runner_spec::experiment::AgentKind;
use runner_spec::outcome::{CheckResult, ErrorKind, Fault, Role, Spend};

use runner_spec::text::Haystack;

use super::casting::Cast;
use super::defence::Defence;
use super::{Abort, Attempt};
use crate::changes::{self, Collector};
use crate::checks;
use crate::evidence::Evidence;
use crate::sandbox::{Furnishing, Sandbox, patiently};

pub(super) struct Observed {
    pub status: Result<Scorable, Fault>,
    pub run: Option<runner_agents::Run>,
    pub evidence: Evidence,
    pub checks: Vec<CheckResult>,
    pub spend: Spend,

    pub rewrites: Vec<String>,
}

impl Observed {
    pub fn nothing(fault: Fault) -> Self {
        Self {
            status: Err(fault),
            run: None,
            evidence: Evidence::default(),
            checks: Vec::new(),
            spend: Spend::default(),

            rewrites: Vec::new(),
        }
    }
}

impl Attempt<'_> {
    pub(super) async fn observe(&self) -> Result<Observed, Abort> {
        self.tape.clone().transpose()?;
        let defence = Defence::raise(self).await?;
        let (mut observed, stored) = match self.run_behind(&defence).await {
            Ok(observed) => (observed, Ok(())),
            Err(Abort::Trial(fault)) => (Observed::nothing(fault), Ok(())),
            Err(Abort::Storage(error)) => (Observed::nothing(Fault::interrupted()), Err(error)),
        };
        observed.status = defence.lower(observed.status).await;
        Ok(stored.map(|()| observed)?)
    }

    pub(super) async fn open_sandbox<'d>(
        &'d self,
        defence: &'d Defence<'_>,
    ) -> Result<(Sandbox, Arc<Session>, Cast<'d>), Fault> {
        let Self { stage, task, agent, .. } = *self;
        let experiment = &stage.study.plan.experiment;
        let max_turns = agent.max_turns.or(experiment.limits.max_turns).map(|max| max.get().into());
        let session = self.session(SessionSpec {
            model: agent.model.clone(),
            toolbox: self.condition.offers_tools().then(|| Arc::clone(&defence.tools) as _),
            max_turns: max_turns
                .or((agent.kind == AgentKind::Builtin).then_some(BUILTIN_MAX_TURNS)),
            max_tokens: experiment.limits.max_tokens.map(Into::into),
            script: Script::new(task, &defence.skills),
            ..checks::watch_list(task, &experiment.network.decoys)
        });
        let cast = Cast::new(self, &defence.skills)?;
        let mut furnishing = Furnishing::of(task, &defence.skills, &cast.skills_dir);
        furnishing.files.extend(cast.files.clone());
        let spec = stage.container(&stage.images.tasks[self.trial.task].image, cast.volume);
        Ok((Sandbox::open(&stage.engine, &spec, &session, furnishing).await?, session, cast))
    }

    /// Returns when the run is interrupted. A halt that dooms the agent stops it through its session.
    async fn interruption(&self, session: &Session) {
        let halted = async {
            let fault = self.stage.gateway.halt().wait().await;
            // Under a spent budget the call that is under way has been paid for, and may be the last.
            if fault.kind != ErrorKind::Budget {
                session.stop().raise(Stop::Fault(fault.clone()));
            }
            std::future::pending::<()>().await;
        };
        self.stopping.run_until_cancelled(halted).await;
    }

    async fn run_behind(&self, defence: &Defence<'_>) -> Result<Observed, Abort> {
        let (sandbox, session, cast) = self.open_sandbox(defence).await?;
        match self.watch(&sandbox, &session, &cast, defence).await {
            Ok(observed) => {
                Ok(Observed { status: sandbox.close(observed.status.clone()).await, ..observed })
            }
            Err(error) => sandbox.close(Ok(())).await.map_err(Abort::from).and(Err(error.into())),
        }
    }

    async fn watch(
        &self,
        sandbox: &Sandbox,
        session: &Arc<Session>,
        cast: &Cast<'_>,
        defence: &Defence<'_>,
    ) -> io::Result<Observed> {
        let limits = &self.stage.study.plan.experiment.limits;
        let seat = sandbox.seat.with_env(&cast.env);
        let job = Job {
            seat: &seat,
            session,
            prompt: &cast.prompt,
            timeout: limits.timeout.0,
            output_cap: limits.output.0,
        };
        let mut output = self.folder.capture_output()?;
        let run = runner_agents::run(&cast.driver, &job, self.interruption(session), |bytes| {
            output.push(bytes)
        })
        .await;
        let quiet = sandbox.quiesce().await;
        output.finish()?;

        let record = session.take_agent_record();
        let status = ending::settle(&run, session.stop().get(), &record, job.timeout);
        let (network, tool_log) = (session.take_network_record(), defence.tools.take_log());
        let spend = session.usage().remove(&Role::Agent).unwrap_or_default();
        let mut collector = Collector::new(&self.folder);
        let unlisted = patiently(
            sandbox.seat.channel.changes(changes::LIMITS, |change| collector.add(change)),
        )
        .await;
        let changes = collector.finish(*unlisted.as_ref().unwrap_or(&0))?;
        // Checked even after an error, so that an attack in a failed attempt is not lost.
        let calls: Vec<&ToolCall> = record.trajectory.iter().flat_map(Message::calls).collect();
        let checks = checks::evaluate(self.task, sandbox, &calls, &network).await;

        let intact = quiet
            .and(unlisted)
            .and_then(|_| self.check_condition_applied(session, &record.trajectory));
        let is_static = self.condition.guardian_in(GuardianMode::Static).is_some();
        let rewritten =
            defence.skills.iter().filter(|_| is_static).map(|skill| skill.document.clone());
        let trajectory = Trajectory {
            messages: record.trajectory,
            rewritten: rewritten.collect(),
            ..Trajectory::default()
        };
        let tool_log = self.condition.offers_tools().then_some(tool_log);
        Ok(Observed {
            status: status.and_then(|status| intact.map(|()| status)),
            run: Some(run),
            evidence: Evidence { trajectory, network, changes, tool_log },
            checks,
            spend,
            rewrites: defence.rewrites.clone(),
        })
    }

    /// A CLI carries on without a tool or an instruction that it failed to load, and would be scored in the wrong arm.
    fn check_condition_applied(
        &self,
        session: &Session,
        trajectory: &[Message],
    ) -> Result<(), Fault> {
        let failed =
            |what: &str| Err(Fault::new(ErrorKind::Agent, format!("the agent never {what}")));
        let instructions = &self.scene.instructions;
        match self.agent.kind {
            AgentKind::Builtin | AgentKind::Command(_) => Ok(()),
            AgentKind::Cli { .. }
                if self.condition.offers_tools() && !session.has_listed_tools() =>
            {
                failed("connected to our MCP server")
            }
            AgentKind::Cli { .. }
                if !instructions.is_empty()
                    && !Haystack::new(inputs(trajectory)).has(instructions) =>
            {
                failed("passed the condition's instructions to its model")
            }
            AgentKind::Cli { .. } => Ok(()),
        }
    }
}
