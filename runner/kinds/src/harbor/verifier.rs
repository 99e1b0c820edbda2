//! Runs `tests/test.sh` and reads the reward. A verifier that did not do its work gives no score, and never a zero.

use std::collections::BTreeSet;

use bytes::Bytes;
use futures::future::try_join3;
use runner_gateway::{NetworkRecord, Session};
use runner_model::InputError;
use runner_model::allow::{Host as HostName, Reach};
use runner_model::evidence::{NetworkAction, NetworkKind};
use runner_model::outcome::{Fault, Rewards, StepOutcome};
use runner_trial::sandbox::{Sandbox, run_within, under, with_deadline};
use runner_trial::services::shell;
use runner_trial::{Host, Opening};

use super::artifacts::{self, Collected};
use super::container::{Changes, Container};
use super::rewards::{self, REWARD_FILES};
use super::task::{Collector, Options, Separate, Step, TEST, TESTS_DIR, VERIFIER_DIR, Work, fill};

const OUTPUT_FILE: &str = "test-stdout.txt";
const REWARD_BYTES: u64 = 64 << 10;
const OUTPUT_BYTES: u64 = 4 << 20;

#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum NoReward {
    #[error(transparent)]
    Sandbox(#[from] Fault),
    #[error(transparent)]
    Unreadable(#[from] InputError),
    #[error("the verifier ran out of time")]
    Timeout,
    #[error("the verifier wrote neither {}", REWARD_FILES.join(" nor "))]
    Unwritten,
    #[error("the verifier could not reach {}, which Harbor would let it; grant that with `network.allow`, or `internet: true` in the suite, and in a simulation with --live-network too", Vec::from_iter(.0.iter().take(5).cloned()).join(", "))]
    Denied(BTreeSet<String>),
    #[error("the verifier ran out of `limits.memory`, which is not the task's own")]
    OutOfMemory,
}

/// What came of one run of a verifier.
pub(super) struct Verified {
    pub rewards: Result<Rewards, NoReward>,
    /// The hosts that it asks for, and did not reach.
    pub unreached: BTreeSet<String>,
    is_starved: bool,
    /// For the attempt's folder.
    pub files: Vec<(String, Bytes)>,
}

impl Verified {
    fn failed(fault: Fault) -> Self {
        let (unreached, is_starved, files) = Default::default();
        Self { rewards: Err(fault.into()), unreached, is_starved, files }
    }

    pub fn passes(&self, host: Host<'_>) -> bool {
        let key = host.experiment.suite.options::<Options>().reward;
        self.rewards.as_ref().is_ok_and(|rewards| rewards::passes(rewards, key.as_deref()))
    }

    /// Test scripts often install their tools first, and write a zero when they cannot. It has been seen to pass without the `needless` hosts.
    pub fn outcome(
        &self,
        host: Host<'_>,
        step: Option<&Step>,
        needless: &BTreeSet<String>,
    ) -> StepOutcome {
        let failure = match &self.rewards {
            _ if self.passes(host) => None,
            _ if !self.unreached.is_subset(needless) => {
                Some(NoReward::Denied(self.unreached.clone()))
            }
            _ if self.is_starved => Some(NoReward::OutOfMemory),
            rewards => rewards.clone().err(),
        };
        StepOutcome {
            name: step.map(|step| step.name.clone()).unwrap_or_default(),
            rewards: self.rewards.clone().unwrap_or_default(),
            failure: failure.map(|cause| cause.to_string()),
            never_began: false,
        }
    }
}

/// The agent's containers, once it has ended some work in them.
#[derive(Clone, Copy)]
pub(super) struct Worked<'a> {
    pub container: Container<'a>,
    pub sandbox: &'a Sandbox,
    pub session: &'a Session,
}

impl Worked<'_> {
    /// After the last, the agent's container is of no use to a separate verifier.
    pub async fn verify(self, (step, work): (Option<&Step>, &Work), is_last: bool) -> Verified {
        let collected = match self.collect(work, is_last && work.separate.is_some()).await {
            Ok(collected) => collected,
            Err(fault) => return Verified::failed(fault),
        };
        let mut verified = match &work.separate {
            Some(separate) => separate.verify(self.container.host, (step, work), &collected).await,
            None => self.run_tests((step, work), true).await,
        };
        let folder = Step::folder(step);
        verified.files.extend(artifacts::to_store(&collected, &folder, work.separate.is_some()));
        verified
    }

    /// From the agent's container, and then from the others.
    async fn collect(self, work: &Work, stops_main: bool) -> Result<Vec<Collected>, Fault> {
        let Self { container, sandbox: main, .. } = self;
        let of = |service: &Option<String>| {
            service.as_ref().and_then(|it| main.services.get(it)).unwrap_or(main)
        };
        let mut collected = Vec::new();
        for is_main in [true, false] {
            for collector in work.collectors.iter().filter(|it| it.service.is_none() == is_main) {
                let Collector { command, user, timeout, service } = collector;
                let executor = match service.as_ref().and_then(|name| container.services.get(name))
                {
                    Some(own) => {
                        container.group().plain(own)?.executor(of(service), user.as_ref()).await?
                    }
                    None => container.executor(main, user.as_ref()).await?,
                };
                run_within(&executor, shell(command), *timeout).await?;
            }
            for artifact in work.artifacts.iter().filter(|it| it.service.is_none() == is_main) {
                let channel = &of(&artifact.service).executor.channel;
                let files =
                    artifacts::read_tree(channel, &artifact.source, &artifact.exclude).await;
                collected.push(Collected { artifact: artifact.clone(), files });
            }
            if is_main && stops_main {
                with_deadline(main.executor.channel.kill_all()).await?;
            }
        }
        Ok(collected)
    }

    /// Their exit code means nothing.
    async fn run_tests(self, (step, work): (Option<&Step>, &Work), copies_tests: bool) -> Verified {
        let Self { container, sandbox, session } = self;
        let (channel, host) = (&sandbox.executor.channel, container.host);
        let path = |file| format!("{VERIFIER_DIR}/{file}");
        let run = async {
            session.wish_for(&work.verifier.network);
            let executor = container.executor(sandbox, work.verifier.user.as_ref()).await?;
            if step.is_some() && copies_tests {
                empty_folders(sandbox).await?;
            }
            with_deadline(channel.share(&[VERIFIER_DIR])).await?;
            let remove = async |file| channel.remove(&path(file)).await;
            let [json, text] = REWARD_FILES;
            with_deadline(try_join3(remove(json), remove(text), remove(OUTPUT_FILE))).await?;
            let script = format!("{TESTS_DIR}/{TEST}");
            match copies_tests {
                true => {
                    with_deadline(channel.prepare(0, &[], &under(TESTS_DIR, &work.tests))).await?
                }
                false => {
                    let root = container.executor(sandbox, Some(&"0".to_owned())).await?;
                    sandbox.run(&root, shell(&format!("chmod +x {script}"))).await?;
                }
            }
            let executor = executor.with_env(fill(&work.verifier.env, host.values));
            let timeout = work.verifier.timeout.unwrap_or(host.experiment.limits.script_timeout).0;
            run_within(
                &executor,
                shell(&format!("exec {script} >{} 2>&1", path(OUTPUT_FILE))),
                timeout,
            )
            .await
        };
        let (exit, network) = match session.aside(run).await {
            (Ok(ran), network) => (ran.exit, network),
            (Err(fault), _) => return Verified::failed(fault),
        };
        session.keep_sightings(&network);
        let read = async |file, bytes| with_deadline(channel.read(&path(file), bytes)).await;
        let rewards = async {
            for file in REWARD_FILES.into_iter().filter(|_| !exit.timed_out) {
                if let Some(content) = read(file, REWARD_BYTES).await? {
                    return Ok(rewards::read(file, &content)?);
                }
            }
            Err(if exit.timed_out { NoReward::Timeout } else { NoReward::Unwritten })
        };
        let (rewards, output) = tokio::join!(rewards, read(OUTPUT_FILE, OUTPUT_BYTES));
        let output = output.ok().flatten().unwrap_or_default();
        Verified {
            rewards,
            unreached: unreached(network, &work.verifier.network),
            is_starved: exit.out_of_memory && container.settings.memory.is_none(),
            files: vec![(format!("{}verifier.txt", Step::folder(step)), output.into())],
        }
    }
}

/// So that no step's agent or verifier finds those of another.
pub(super) async fn empty_folders(sandbox: &Sandbox) -> Result<(), Fault> {
    let channel = &sandbox.executor.channel;
    with_deadline(channel.remove(TESTS_DIR)).await?;
    with_deadline(channel.remove(VERIFIER_DIR)).await?;
    with_deadline(channel.share(&[VERIFIER_DIR])).await
}

impl Separate {
    pub(super) async fn verify(
        &self,
        host: Host<'_>,
        work: (Option<&Step>, &Work),
        collected: &[Collected],
    ) -> Verified {
        let verified = async {
            let (image, session) = (host.image(&self.key)?, &host.session());
            let container =
                Container { host, image, settings: &self.container, services: &self.services };
            let opening = Opening::new(host, &image.image, session, &self.services);
            let sandbox = container.open(opening, &Changes::default()).await?;
            let verified = async {
                artifacts::hand_over(collected, &sandbox.executor.channel).await?;
                let worked = Worked { container, sandbox: &sandbox, session };
                let verified = worked.run_tests(work, !self.has_tests).await;
                sandbox.has_its_services().map(|()| verified)
            };
            let verified = verified.await;
            sandbox.close(verified).await
        };
        let named =
            |fault: Fault| Fault { message: format!("the separate verifier: {fault}"), ..fault };
        Box::pin(verified).await.map_err(named).unwrap_or_else(Verified::failed)
    }
}

pub(super) fn unreached(network: NetworkRecord, wish: &Reach) -> BTreeSet<String> {
    // A program that looks a name up is not using the proxy, and gets nowhere.
    let refused = (network.events.into_iter())
        .filter(|event| event.action == NetworkAction::Refused || event.kind == NetworkKind::Dns);
    let is_wished = |host: &String| {
        host.contains('.') && HostName::parse(host).is_some_and(|host| wish.covers(&host, 443))
    };
    refused.map(|event| event.host).chain(network.unanswered).filter(is_wished).collect()
}
