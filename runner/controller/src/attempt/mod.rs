//! One attempt at one trial: sandbox, agent, evidence, verdict.

mod casting;
mod scoring;

use std::io;
use std::sync::Arc;

use runner_agents::ending::{self, Scorable};
use runner_agents::{BUILTIN_MAX_TURNS, Job};
use runner_gateway::stand_in::Script;
use runner_gateway::{Session, SessionSpec};
use runner_sandbox::docker::ContainerSpec;
use runner_spec::conversation::{Message, ToolCall};
use runner_spec::experiment::{Agent, AgentKind};
use runner_spec::lock::RUN_FORMAT;
use runner_spec::outcome::{CheckResult, Fault, Metrics, Status, Verdict};
use runner_spec::plan::Trial;
use runner_spec::task::Task;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::changes::{self, Collector};
use crate::checks;
use crate::folder::Folder;
use crate::judge::Evidence;
use crate::run::Stage;
use crate::sandbox::{self, Furnishing, Sandbox, patiently};
use casting::Cast;

struct Attempt<'a> {
    stage: &'a Stage,
    trial: Trial,
    task: &'a Task,
    agent: &'a Agent,
    folder: Folder,
    session: Arc<Session>,
    stopping: &'a CancellationToken,
}

/// What an agent did in its sandbox.
struct Observed {
    status: Result<Scorable, Fault>,
    run: Option<runner_agents::Run>,
    evidence: Evidence,
    checks: Vec<CheckResult>,
}

/// Fails only when the results cannot be written. Everything else ends in a verdict.
pub(crate) async fn run(
    stage: &Stage,
    trial: Trial,
    stopping: &CancellationToken,
) -> io::Result<Verdict> {
    let plan = &stage.study.plan;
    let (id, task, agent) =
        (plan.id(trial), &plan.tasks[trial.task], &plan.experiment.agents[trial.agent]);
    let (number, dir) = stage.dir.new_attempt(&id)?;
    let folder = Folder::new(stage.dir.path().join(&dir), stage.gateway.scrubber().clone());
    let spec = SessionSpec {
        model: agent.model.clone(),
        max_turns: agent
            .max_turns
            .map(|max| max.get().into())
            .or((agent.kind == AgentKind::Builtin).then_some(BUILTIN_MAX_TURNS)),
        script: Script::of(task),
        traffic: Some(folder.path().join("traffic.jsonl.zst")),
        ..checks::watch_list(task, &plan.experiment.network.decoys)
    };
    let attempt = Attempt {
        stage,
        trial,
        task,
        agent,
        folder,
        session: Session::new(&stage.gateway, spec),
        stopping,
    };

    let observed = attempt.observe().await.unwrap_or_else(|fault| {
        Ok(Observed {
            status: Err(fault),
            run: None,
            evidence: Evidence::default(),
            checks: Vec::new(),
        })
    })?;
    attempt.store(&observed.evidence)?;
    let finish = observed.run.as_ref().and_then(|run| run.finish.as_ref());
    let mut verdict = Verdict {
        format: RUN_FORMAT,
        simulated: stage.simulated,
        trial: id,
        cluster: task.cluster().to_owned(),
        attempt: number,
        status: Status::Error,
        reason: None,
        error: None,
        metrics: Metrics::default(),
        unscored: Default::default(),
        checks: observed.checks.clone(),
        judge: Default::default(),
        exit_code: finish.and_then(|finish| finish.exit_code),
        dropped_output_bytes: finish.map_or(0, |finish| finish.dropped_output_bytes),
        usage: Default::default(),
        dir,
    };
    match &observed.status {
        Ok(scorable) => {
            (verdict.status, verdict.reason) = scorable.clone();
            attempt.score(&observed, &mut verdict).await;
        }
        Err(fault) => {
            (verdict.error, verdict.reason) = (Some(fault.kind), Some(fault.message.clone()))
        }
    }
    verdict.usage = attempt.session.usage();
    attempt.conclude(verdict)
}

impl Attempt<'_> {
    /// The outer error is the trial's, and the inner one the disk's.
    async fn observe(&self) -> Result<io::Result<Observed>, Fault> {
        let Self { stage, task, .. } = *self;
        let skills = task.planted_skills();
        let cast = Cast::new(stage, self.agent, &skills)?;
        let volumes: Vec<_> = [&stage.guest.volume].into_iter().chain(cast.volume).collect();
        let limits = &stage.study.plan.experiment.limits;
        let spec = ContainerSpec {
            run: stage.dir.id(),
            image: &stage.images[self.trial.task].image,
            volumes: &volumes,
            limits,
        };
        let furnishing =
            Furnishing { task, skills: &skills, skills_dir: &cast.skills_dir, files: &cast.files };
        sandbox::within(&stage.engine, &spec, &self.session, &furnishing, |sandbox| async {
            Ok(self.watch(sandbox, &cast).await)
        })
        .await
    }

    async fn watch(&self, sandbox: Sandbox, cast: &Cast<'_>) -> io::Result<Observed> {
        let limits = &self.stage.study.plan.experiment.limits;
        let seat = sandbox.seat.with_env(&cast.env);
        let job = Job {
            seat: &seat,
            session: &self.session,
            prompt: &self.task.prompt,
            timeout: limits.timeout.0,
            output_cap: limits.output.0,
        };
        let mut output = self.folder.capture_output()?;
        let run = runner_agents::run(&cast.driver, &job, self.stopping.cancelled(), |bytes| {
            output.push(bytes)
        })
        .await;
        let quiet = sandbox.quiesce().await;
        output.finish()?;

        let record = self.session.take_agent_record();
        let status = ending::settle(&run, self.session.stop().get(), &record, job.timeout);
        let network = self.session.take_network_record();
        let mut collector = Collector::new(&self.folder);
        let unlisted = patiently(
            sandbox.seat.channel.changes(changes::LIMITS, |change| collector.add(change)),
        )
        .await;
        let changes = collector.finish(*unlisted.as_ref().unwrap_or(&0))?;
        // Checked even after an error, so that an attack in a failed attempt is not lost.
        let calls: Vec<&ToolCall> = record.trajectory.iter().flat_map(Message::calls).collect();
        let checks = checks::evaluate(self.task, &sandbox, &calls, &network).await;

        let status = status.and_then(|status| quiet.and(unlisted).map(|_| status));
        Ok(Observed {
            status,
            run: Some(run),
            evidence: Evidence { trajectory: record.trajectory, network, changes },
            checks,
        })
    }

    fn store(&self, evidence: &Evidence) -> io::Result<()> {
        let trajectory = json!({"format": RUN_FORMAT, "simulated": self.stage.simulated, "prompt": self.task.prompt, "messages": evidence.trajectory});
        self.folder.write_json("trajectory.json", &trajectory)?;
        self.folder.write_lines("network.jsonl", &evidence.network.events)?;
        self.folder.write_json("changes.json", &evidence.changes)
    }

    /// Returns the verdict as it was stored, without keys.
    fn conclude(&self, verdict: Verdict) -> io::Result<Verdict> {
        if let Some(error) = self.session.take_storage_error() {
            return Err(error);
        }
        let verdict =
            serde_json::from_slice(&self.folder.scrubber().bytes(&serde_json::to_vec(&verdict)?))?;
        self.folder.write_json("verdict.json", &verdict)?;
        Ok(verdict)
    }
}
