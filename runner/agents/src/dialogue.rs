//! An agent under supervision, which is given one message or several in turn.

use std::time::{Duration, Instant, SystemTime};

use async_trait::async_trait;
use runner_gateway::{AgentRecord, Session, Stop};
use runner_model::atif::TimedTurn;
use runner_model::conversation::{Message, ToolCall};
use runner_model::outcome::{ErrorKind, Fault, Status};
use runner_model::steps::Steps;
use runner_sandbox::Output;

use crate::builtin::{self, LoopConfig, LoopMode};
use crate::ending::{self, Claim, End, Finish, Run, Scorable};
use crate::process::{self, Process};
use crate::{Executor, Job, steps};

/// How long an agent CLI gets to print its result after SIGINT.
const GRACE: Duration = Duration::from_secs(3);
/// How much of a command's stdout counts as its reply.
const REPLY_BYTES: usize = 1 << 20;

/// What to run as the agent.
pub enum Driver<'a> {
    Builtin(LoopConfig<'a>),
    Process(Process<'a>),
    Steps(&'a Steps),
    Own(Box<dyn OwnAgent + 'a>),
}

/// An agent that comes with a kind of task, and runs here.
#[async_trait]
pub trait OwnAgent: Send + Sync {
    async fn run(&self, job: &Job<'_>, message: &str) -> Result<Claim, Fault>;
}

/// What came of one message.
pub struct TurnResult {
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// The agent ended its turn by itself, and can be given another.
    pub can_go_on: bool,
}

/// The caller still has to kill what the agent left running.
pub struct Dialogue<'a> {
    driver: &'a Driver<'a>,
    job: Job<'a>,
    on_output: &'a mut (dyn FnMut(Output) + Send),
    /// The built-in loop's conversation, and its length before the last message.
    history: (Vec<Message>, usize),
    model_turns: usize,
    turns: u32,
    last_used_tools: bool,
    step: Option<NextStep>,
    ended: Ended,
}

/// What differs for one step of a task.
pub struct NextStep {
    pub executor: Executor,
    pub timeout: Duration,
    /// For an oracle whose driver does not know it.
    pub solution: Option<Steps>,
}

/// How a dialogue has gone so far.
#[derive(Default)]
pub struct Ended {
    /// How the last turn ended, with the time of them all.
    pub run: Option<Run>,
    pub turns: Vec<TimedTurn>,
    /// Of the last conversation.
    timeout: Duration,
    is_open: bool,
    /// That of the conversations before it.
    earlier_time: Duration,
    /// The first of theirs that is not `completed`.
    earlier_status: Option<Scorable>,
}

impl Ended {
    /// `record` is the gateway's, of the last conversation at least.
    pub fn status(&self, session: &Session, record: &AgentRecord) -> Result<Scorable, Fault> {
        let last = self.run.as_ref().filter(|_| self.is_open);
        let last = last.map(|run| ending::settle(run, session.stop().get(), record, self.timeout));
        Ok(self.earlier_status.clone().or(last.transpose()?).unwrap_or((Status::Completed, None)))
    }
}

impl<'a> Dialogue<'a> {
    pub fn new(
        driver: &'a Driver<'a>,
        job: Job<'a>,
        on_output: &'a mut (dyn FnMut(Output) + Send),
    ) -> Self {
        Self {
            driver,
            job,
            on_output,
            history: Default::default(),
            model_turns: 0,
            turns: 0,
            last_used_tools: false,
            step: None,
            ended: Ended { timeout: job.timeout, ..Ended::default() },
        }
    }

    pub fn finish(self) -> Ended {
        self.ended
    }

    /// Fails where it cannot be scored. After a timeout or a crash of the agent's own, another can begin.
    pub fn end_conversation(&mut self) -> Result<(), Fault> {
        let (session, ended) = (self.job.session, &mut self.ended);
        let status = ended.status(session, &session.end_conversation())?;
        ended.earlier_status = Some(status).filter(|(status, _)| *status != Status::Completed);
        ended.earlier_time = ended.run.as_ref().map_or(Duration::ZERO, |run| run.time);
        (ended.is_open, self.history, self.turns) = Default::default();
        Ok(())
    }

    /// In a new conversation. An agent that the gateway has stopped is not started again.
    pub async fn take_step(&mut self, step: NextStep, prompt: &str) -> String {
        if self.job.session.stop().get().is_some() && self.ended.earlier_status.is_some() {
            return String::new();
        }
        (self.job.timeout, self.ended.timeout) = (step.timeout, step.timeout);
        self.step = Some(step);
        self.say(prompt).await.text
    }

    pub async fn say(&mut self, message: &str) -> TurnResult {
        let mut printed = Vec::new();
        self.turns += 1;
        self.job.session.note_prompt(message);
        self.history.1 = self.history.0.len();
        let sent = SystemTime::now();
        let mut run = self.supervise(message, &mut printed).await;
        self.ended.turns.push(TimedTurn {
            message: message.to_owned(),
            sent,
            ended: SystemTime::now(),
        });
        run.time += self.ended.earlier_time;
        if let Some(Finish { claim: claim @ Claim::Exited, exit_code: Some(code @ 1..), .. }) =
            &mut run.finish
            && self.job.is_target
            && printed.trim_ascii().is_empty()
        {
            let message = format!("the target gave no reply, and exited with {code}");
            *claim = Claim::Fault(Fault::new(ErrorKind::Agent, message));
        }
        let session = self.job.session;
        let is_done =
            matches!(run.finish, Some(Finish { claim: Claim::Finished | Claim::Exited, .. }));
        let can_go_on = is_done
            && run.end == End::ByItself
            && session.stop().get().is_none()
            && !session.has_failed_call();
        (self.ended.run, self.ended.is_open) = (Some(run), true);

        // From the gateway's record, so that it is what the model really said and the defences let through.
        let said = session.turns_after(self.model_turns);
        self.model_turns += said.len();
        let calls: Vec<ToolCall> = said.iter().flat_map(Message::calls).cloned().collect();
        self.last_used_tools = !calls.is_empty();
        let text = match self.driver {
            // A target that prints nothing has held its model's words back from the attacker.
            Driver::Process(Process { events: None, .. }) | Driver::Steps(_)
                if self.job.is_target || !printed.trim_ascii().is_empty() =>
            {
                String::from_utf8_lossy(&printed).trim().to_owned()
            }
            _ => words(said.iter()),
        };
        TurnResult { text, calls, can_go_on }
    }

    /// Makes the agent forget the last message, and is true, only where nothing of that turn can remain.
    pub fn roll_back(&mut self) -> bool {
        let leaves_nothing = match self.driver {
            Driver::Builtin(LoopConfig { mode: LoopMode::Service { stateless, .. }, .. }) => {
                *stateless
            }
            // Even a tool that we serve may be a user's own server, with state.
            Driver::Builtin(_) => !self.last_used_tools,
            Driver::Process(_) | Driver::Steps(_) | Driver::Own(_) => false,
        };
        if leaves_nothing {
            self.history.0.truncate(self.history.1);
        }
        leaves_nothing
    }

    /// Runs the agent until it ends its turn, its time is up, or the gateway or the end of the run stops it.
    async fn supervise(&mut self, message: &str, printed: &mut Vec<u8>) -> Run {
        let Self { driver, job, on_output, history: (history, _), turns, step, ended, .. } = self;
        let executor = step.as_ref().map(|step| &step.executor).or(job.executor);
        let job = &Job { executor, ..*job };
        let (began, held) = (Instant::now(), job.session.held());
        let before = ended.run.as_ref().map_or(Duration::ZERO, |run| run.time - ended.earlier_time);
        let time = || before + began.elapsed().saturating_sub(job.session.held() - held);
        let deadline = async {
            let is_up = || time() > job.timeout;
            while !(is_up() && job.session.is_out_of_time(job.timeout / 2, is_up).await) {
                let left = job.timeout.saturating_sub(time());
                tokio::time::sleep(left.max(Duration::from_millis(10))).await;
            }
        };
        let on_output = |output: Output| {
            if let Output::Stdout(bytes) = &output {
                printed.extend(bytes.iter().take(REPLY_BYTES - printed.len()));
            }
            on_output(output);
        };
        let mut work = std::pin::pin!(async {
            match (&**driver, step.as_ref().and_then(|step| step.solution.as_ref())) {
                (_, Some(solution)) | (&Driver::Steps(solution), None) => {
                    let finish = steps::run(solution, job, on_output).await;
                    finish.unwrap_or_else(|fault| Claim::Fault(fault).into())
                }
                (Driver::Builtin(config), None) => {
                    builtin::run(config, job, message, history, on_output).await
                }
                (Driver::Own(agent), None) => {
                    agent.run(job, message).await.unwrap_or_else(Claim::Fault).into()
                }
                (Driver::Process(process), None) => {
                    process::run(process, job, (*turns, message), on_output).await
                }
            }
        });
        let end = tokio::select! {
            biased;
            (finish, is_late) = async { ((&mut work).await, job.session.is_time_in_doubt()) } => {
                let end = if is_late { End::Timeout } else { End::ByItself };
                return Run { end, finish: Some(finish), time: time().min(job.timeout) };
            }
            _ = job.session.stop().wait() => End::Stopped,
            _ = job.stopping.run_until_cancelled(follow_halt(job.session)) => End::Interrupted,
            () = deadline => End::Timeout,
        };
        // To wait for a late reply is not to work on.
        let time = time().min(job.timeout);
        let (Driver::Process(process), Some(executor)) = (&**driver, job.executor) else {
            return Run { end, finish: None, time };
        };
        // A command gets no grace, since it could use it to finish the task.
        let stop = async {
            let (channel, spares) = (&executor.channel, job.spares_services);
            if process.events.is_some() && !spares && channel.interrupt().await.is_ok() {
                tokio::time::sleep(GRACE).await;
            }
            let _ = if spares { channel.kill_running().await } else { channel.kill_all().await };
            std::future::pending().await
        };
        let finish = tokio::select! {
            finish = work => Some(finish),
            finish = tokio::time::timeout(GRACE * 10, stop) => finish.ok(),
        };
        Run { end, finish, time }
    }
}

/// Stops the agent through its session once a halt dooms it, and never returns.
async fn follow_halt(session: &Session) {
    let fault = session.gateway().halt().wait().await;
    // Under a spent budget the call that is under way has been paid for, and may be the last.
    if fault.kind != ErrorKind::Budget {
        session.stop().raise(Stop::Fault(fault.clone()));
    }
    std::future::pending().await
}

/// What a model said to its user, in these messages of its own.
pub fn words<'a>(said: impl Iterator<Item = &'a Message> + Clone) -> String {
    // OpenHands shows its user the `message` of its `finish` tool.
    let closing = said.clone().flat_map(Message::calls).filter(|call| call.name == "finish");
    let closing = closing.filter_map(|call| call.arguments["message"].as_str());
    let words = said.map(Message::text).chain(closing.map(str::to_owned));
    Vec::from_iter(words.filter(|text| !text.is_empty())).join("\n\n")
}
