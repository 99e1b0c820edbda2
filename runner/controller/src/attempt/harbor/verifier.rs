//! Runs `tests/test.sh` and reads the reward. A verifier that did not do its work gives no score, and never a zero.

use std::collections::BTreeSet;

use runner_gateway::Session;
use runner_spec::allow::Host;
use runner_spec::evidence::{NetworkAction, NetworkKind};
use runner_spec::harbor::{
    REWARD_FILES, Rewards, TESTS_DIR, VERIFIER_DIR, fill, read_rewards, reward,
};
use runner_spec::outcome::{CheckResult, Count, Fault, Measure, Metric, Reading, Readings};

use super::{Berth, shell, under};
use crate::sandbox::{Sandbox, patiently, run_within};

const REWARD_BYTES: u64 = 64 << 10;
const OUTPUT_BYTES: u64 = 4 << 20;

pub(in crate::attempt) struct Verified {
    pub rewards: Result<Rewards, String>,
    pub output: Vec<u8>,
}

impl Verified {
    pub fn check(&self) -> CheckResult {
        let (held, detail) = match &self.rewards {
            Ok(rewards) => (Some(reward(rewards) >= 1.0), format!("it gave {}", reward(rewards))),
            Err(cause) => (None, cause.clone()),
        };
        CheckResult {
            metric: Metric::TaskSuccess,
            check: "tests/test.sh gives a reward of 1".to_owned(),
            held,
            detail,
        }
    }

    pub fn readings(&self) -> Readings {
        [(
            Measure::Count(Count::Reward),
            self.rewards.as_ref().ok().map(|rewards| Reading::Real(reward(rewards))),
        )]
        .into()
    }
}

impl Berth<'_> {
    /// What the agent left running goes on, since many tasks ask for a server.
    pub(in crate::attempt) async fn verify(self, sandbox: &Sandbox, session: &Session) -> Verified {
        let ran = self.run_tests(sandbox, session).await;
        let read = async |name: &str, bytes| {
            patiently(sandbox.seat.channel.read(&format!("{VERIFIER_DIR}/{name}"), bytes)).await
        };
        let rewards = async {
            if ran.map_err(|fault| fault.message)? {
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
        let rewards = match rewards {
            Ok(rewards) if denied.is_empty() || reward(&rewards) >= 1.0 => Ok(rewards),
            Err(cause) if denied.is_empty() => Err(cause),
            _ => Err(format!(
                "the verifier was refused {}, which Harbor would let it reach; grant that with `network.allow`, or `internet: true` in the suite",
                denied.join(", ")
            )),
        };
        Verified {
            rewards,
            output: read("test-stdout.txt", OUTPUT_BYTES).await.ok().flatten().unwrap_or_default(),
        }
    }

    /// Returns whether they ran out of time. Their exit code means nothing.
    async fn run_tests(self, sandbox: &Sandbox, session: &Session) -> Result<bool, Fault> {
        let (task, channel) = (self.task, &sandbox.seat.channel);
        for collector in &task.collectors {
            let (seat, _) = self.seat(sandbox, collector.user.as_ref()).await?;
            run_within(&seat, shell(&collector.command), collector.timeout).await?;
        }
        session.wish_for(&task.verifier.network);
        let (seat, uid) = self.seat(sandbox, task.verifier.user.as_ref()).await?;
        patiently(channel.remove(VERIFIER_DIR)).await?;
        patiently(channel.prepare(uid, &[VERIFIER_DIR], &under(TESTS_DIR, &task.tests))).await?;
        let seat = seat.with_env(fill(&task.verifier.env, &self.attempt.stage.granted));
        let timeout = task
            .verifier
            .timeout
            .unwrap_or(self.attempt.stage.study.plan.experiment.limits.script_timeout)
            .0;
        let ran = run_within(
            &seat,
            shell(&format!("{TESTS_DIR}/test.sh >{VERIFIER_DIR}/test-stdout.txt 2>&1")),
            timeout,
        )
        .await?;
        Ok(ran.exit.timed_out)
    }

    /// Test scripts often install their tools first, and write a zero when they cannot.
    fn denied_hosts(self, session: &Session) -> Vec<String> {
        let events = session.take_network_record().events.into_iter();
        let refused = events.filter(|event| {
            event.action == NetworkAction::Refused
                && matches!(event.kind, NetworkKind::Http | NetworkKind::Https)
        });
        let is_wished = |host: &String| {
            Host::parse(host).is_some_and(|host| self.task.verifier.network.covers(&host, 443))
        };
        BTreeSet::from_iter(refused.map(|event| event.host).filter(is_wished))
            .into_iter()
            .take(5)
            .collect()
    }
}
