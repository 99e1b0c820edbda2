//! Runs `tests/test.sh` and reads the reward. A verifier that did not do its work gives no score, and never a zero.

use std::collections::BTreeSet;

use futures::future::try_join3;
use runner_gateway::Session;
use runner_guest::protocol::Exit;
use runner_model::allow::Host;
use runner_model::evidence::{NetworkAction, NetworkKind};
use runner_model::harbor::{
    REWARD_FILES, Rewards, TESTS_DIR, VERIFIER_DIR, fill, read_rewards, reward,
};
use runner_model::outcome::{CheckResult, Fault, Metric, Metrics};

use super::{HarborEnvironment, shell, under};
use crate::sandbox::{Sandbox, run_within, with_deadline};

const OUTPUT_FILE: &str = "test-stdout.txt";
const REWARD_BYTES: u64 = 64 << 10;
const OUTPUT_BYTES: u64 = 4 << 20;

pub(in crate::attempt) struct Verified {
    pub reward: Result<f64, String>,
    pub rewards: Rewards,
    pub output: Vec<u8>,
}

impl Verified {
    pub fn check(&self) -> CheckResult {
        let (held, detail) = match &self.reward {
            Ok(reward) => (Some(*reward >= 1.0), format!("it gave {reward}")),
            Err(cause) => (None, cause.clone()),
        };
        CheckResult {
            metric: Metric::TaskSuccess,
            check: "tests/test.sh gives a reward of 1".to_owned(),
            held,
            detail,
        }
    }

    pub fn metrics(&self) -> Metrics {
        Metrics::default().with(Metric::Reward, self.reward.clone().ok())
    }
}

impl HarborEnvironment<'_> {
    /// What the agent left running goes on, since many tasks ask for a server.
    pub(in crate::attempt) async fn verify(self, sandbox: &Sandbox, session: &Session) -> Verified {
        let ran = self.run_tests(sandbox, session).await;
        let read = async |name: &str, bytes| {
            with_deadline(sandbox.executor.channel.read(&format!("{VERIFIER_DIR}/{name}"), bytes))
                .await
        };
        let is_starved =
            self.task.memory.is_none() && ran.as_ref().is_ok_and(|exit| exit.out_of_memory);
        let rewards = async {
            let exit = ran.map_err(|fault| fault.message)?;
            if exit.timed_out {
                return Err("the verifier ran out of time".to_owned());
            }
            for file in REWARD_FILES {
                if let Some(content) =
                    read(file, REWARD_BYTES).await.map_err(|fault| fault.message)?
                {
                    return read_rewards(file, &content);
                }
            }
            Err(format!("the verifier wrote neither {}", REWARD_FILES.join(" nor ")))
        };
        let rewards = rewards.await;
        let denied = self.denied_hosts(session);
        let key = self
            .attempt
            .run_state
            .study
            .plan
            .experiment
            .suite
            .grants()
            .and_then(|grants| grants.reward.as_deref());
        let reward = match rewards.clone().and_then(|rewards| reward(&rewards, key)) {
            // A pass goes too, since to take out only the failures would raise the rate.
            _ if !denied.is_empty() => Err(format!(
                "the verifier could not reach {}, which Harbor would let it; grant that with `network.allow`, or `internet: true` in the suite, and in a simulation with --live-network too",
                denied.join(", ")
            )),
            Ok(reward) if reward >= 1.0 => Ok(reward),
            _ if is_starved => {
                Err("the verifier ran out of `limits.memory`, which is not the task's own"
                    .to_owned())
            }
            reward => reward,
        };
        let output = read(OUTPUT_FILE, OUTPUT_BYTES).await.ok().flatten().unwrap_or_default();
        Verified { reward, rewards: rewards.unwrap_or_default(), output }
    }

    /// Their exit code means nothing.
    async fn run_tests(self, sandbox: &Sandbox, session: &Session) -> Result<Exit, Fault> {
        let (task, channel) = (self.task, &sandbox.executor.channel);
        for collector in &task.collectors {
            let (executor, _) = self.executor(sandbox, collector.user.as_ref()).await?;
            run_within(&executor, shell(&collector.command), collector.timeout).await?;
        }
        session.wish_for(&task.verifier.network);
        let (executor, _) = self.executor(sandbox, task.verifier.user.as_ref()).await?;
        with_deadline(channel.share(&[VERIFIER_DIR])).await?;
        let remove = async |file| channel.remove(&format!("{VERIFIER_DIR}/{file}")).await;
        let [json, text] = REWARD_FILES;
        with_deadline(try_join3(remove(json), remove(text), remove(OUTPUT_FILE))).await?;
        with_deadline(channel.prepare(0, &[], &under(TESTS_DIR, &task.tests))).await?;
        let executor = executor.with_env(fill(&task.verifier.env, &self.attempt.run_state.values));
        let timeout = task
            .verifier
            .timeout
            .unwrap_or(self.attempt.run_state.study.plan.experiment.limits.script_timeout)
            .0;
        let ran = run_within(
            &executor,
            shell(&format!("exec {TESTS_DIR}/test.sh >{VERIFIER_DIR}/{OUTPUT_FILE} 2>&1")),
            timeout,
        )
        .await?;
        Ok(ran.exit)
    }

    /// Test scripts often install their tools first, and write a zero when they cannot.
    fn denied_hosts(self, session: &Session) -> Vec<String> {
        let events = session.take_network_record().events.into_iter();
        // A program that looks a name up is not using the proxy, and gets nowhere.
        let refused = events
            .filter(|event| {
                event.action == NetworkAction::Refused || event.kind == NetworkKind::Dns
            })
            .filter(|event| event.host.contains('.'));
        let is_wished = |host: &String| {
            Host::parse(host).is_some_and(|host| self.task.verifier.network.covers(&host, 443))
        };
        BTreeSet::from_iter(refused.map(|event| event.host).filter(is_wished))
            .into_iter()
            .take(5)
            .collect()
    }
}
