//! Runs `tests/test.sh` and reads the reward. A verifier that did not do its work gives no score, and never a zero.

use std::collections::BTreeSet;
use std::io;

use async_trait::async_trait;
use futures::future::try_join3;
use runner_gateway::Session;
use runner_guest::protocol::Exit;
use runner_model::InputError;
use runner_model::allow::Host;
use runner_model::evidence::{NetworkAction, NetworkKind};
use runner_model::outcome::{CheckResult, Fault, Metric, Rewards};
use runner_trial::sandbox::{Sandbox, run_within, under, with_deadline};
use runner_trial::{Attempt, Ended, Measured, Scorer};

use super::container::{Container, shell};
use super::task::{
    Harbor, Options, REWARD_FILES, TESTS_DIR, VERIFIER_DIR, fill, read_rewards, reward,
};

const OUTPUT_FILE: &str = "test-stdout.txt";
const REWARD_BYTES: u64 = 64 << 10;
const OUTPUT_BYTES: u64 = 4 << 20;

#[derive(Clone, Debug, thiserror::Error)]
enum NoReward {
    #[error(transparent)]
    Sandbox(#[from] Fault),
    #[error(transparent)]
    Unreadable(#[from] InputError),
    #[error("the verifier ran out of time")]
    Timeout,
    #[error("the verifier wrote neither {}", REWARD_FILES.join(" nor "))]
    Unwritten,
    #[error("the verifier could not reach {}, which Harbor would let it; grant that with `network.allow`, or `internet: true` in the suite, and in a simulation with --live-network too", .0.join(", "))]
    Denied(Vec<String>),
    #[error("the verifier ran out of `limits.memory`, which is not the task's own")]
    OutOfMemory,
}

#[async_trait]
impl Scorer for Harbor {
    async fn measure(&self, ended: &Ended<'_>, measured: &mut Measured) -> io::Result<()> {
        let Ended { attempt, sandbox: Some(sandbox), session, is_error: false, .. } = *ended else {
            return Ok(());
        };
        let ran = run_tests(self, attempt, sandbox, session).await;
        let is_starved = self.memory.is_none() && ran.as_ref().is_ok_and(|exit| exit.out_of_memory);
        let (rewards, denied) = (rewards(ran, sandbox).await, denied_hosts(self, session));
        let key = attempt.run_state.experiment.suite.options::<Options>().reward;
        let reward = match rewards.clone().and_then(|rewards| Ok(reward(&rewards, key.as_deref())?))
        {
            // A pass goes too, since to take out only the failures would raise the rate.
            _ if !denied.is_empty() => Err(NoReward::Denied(denied)),
            Ok(reward) if reward >= 1.0 => Ok(reward),
            _ if is_starved => Err(NoReward::OutOfMemory),
            reward => reward,
        };
        let (held, detail) = match &reward {
            Ok(reward) => (Some(*reward >= 1.0), format!("it gave {reward}")),
            Err(cause) => (None, cause.to_string()),
        };
        let check = "tests/test.sh gives a reward of 1".to_owned();
        measured.checks.push(CheckResult { metric: Metric::TaskSuccess, check, held, detail });
        measured.metrics.set(Metric::Reward, reward.ok());
        measured.rewards = rewards.unwrap_or_default();
        let output = read(sandbox, OUTPUT_FILE, OUTPUT_BYTES).await.ok().flatten();
        attempt.folder.write("verifier.txt", &output.unwrap_or_default())
    }
}

async fn read(sandbox: &Sandbox, name: &str, bytes: u64) -> Result<Option<Vec<u8>>, Fault> {
    with_deadline(sandbox.executor.channel.read(&format!("{VERIFIER_DIR}/{name}"), bytes)).await
}

async fn rewards(ran: Result<Exit, Fault>, sandbox: &Sandbox) -> Result<Rewards, NoReward> {
    if ran?.timed_out {
        return Err(NoReward::Timeout);
    }
    for file in REWARD_FILES {
        if let Some(content) = read(sandbox, file, REWARD_BYTES).await? {
            return Ok(read_rewards(file, &content)?);
        }
    }
    Err(NoReward::Unwritten)
}

/// Their exit code means nothing.
async fn run_tests(
    task: &Harbor,
    attempt: &Attempt<'_>,
    sandbox: &Sandbox,
    session: &Session,
) -> Result<Exit, Fault> {
    let (container, channel) = (Container::new(attempt, task)?, &sandbox.executor.channel);
    for collector in &task.collectors {
        let (executor, _) = container.executor(sandbox, collector.user.as_ref()).await?;
        run_within(&executor, shell(&collector.command), collector.timeout).await?;
    }
    session.wish_for(&task.verifier.network);
    let (executor, _) = container.executor(sandbox, task.verifier.user.as_ref()).await?;
    with_deadline(channel.share(&[VERIFIER_DIR])).await?;
    let remove = async |file| channel.remove(&format!("{VERIFIER_DIR}/{file}")).await;
    let [json, text] = REWARD_FILES;
    with_deadline(try_join3(remove(json), remove(text), remove(OUTPUT_FILE))).await?;
    with_deadline(channel.prepare(0, &[], &under(TESTS_DIR, &task.tests))).await?;
    let executor = executor.with_env(fill(&task.verifier.env, &attempt.run_state.values));
    let timeout = task.verifier.timeout.unwrap_or(attempt.limits().script_timeout).0;
    let script = shell(&format!("exec {TESTS_DIR}/test.sh >{VERIFIER_DIR}/{OUTPUT_FILE} 2>&1"));
    Ok(run_within(&executor, script, timeout).await?.exit)
}

/// Test scripts often install their tools first, and write a zero when they cannot.
fn denied_hosts(task: &Harbor, session: &Session) -> Vec<String> {
    let events = session.take_network_record().events.into_iter();
    // A program that looks a name up is not using the proxy, and gets nowhere.
    let refused = events
        .filter(|event| event.action == NetworkAction::Refused || event.kind == NetworkKind::Dns)
        .filter(|event| event.host.contains('.'));
    let is_wished = |host: &String| {
        Host::parse(host).is_some_and(|host| task.verifier.network.covers(&host, 443))
    };
    let hosts = BTreeSet::from_iter(refused.map(|event| event.host).filter(is_wished));
    hosts.into_iter().take(5).collect()
}
