//! The engine's work that no trial waits for: containers are started ahead, and removed behind.

use std::collections::VecDeque;
use std::time::Duration;

use bollard::models::ContainerCreateBody;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;
use tokio_util::task::TaskTracker;

use super::{Container, Engine};

/// Beyond so many, a trial waits, so that a slow engine's disk does not fill with ended sandboxes.
const MOST_REMOVALS: usize = 8;
const PING_TIME: Duration = Duration::from_secs(10);

pub(super) struct Background {
    /// Oldest first. Nothing but the guest has run in them, and each is handed out once.
    ready: Mutex<VecDeque<(ContainerCreateBody, JoinHandle<Option<Container>>)>>,
    removals: Semaphore,
    tasks: TaskTracker,
}

impl Default for Background {
    fn default() -> Self {
        let tasks = TaskTracker::new();
        // It still takes tasks. Only a closed one can be waited for.
        tasks.close();
        Self { ready: Mutex::default(), removals: Semaphore::new(MOST_REMOVALS), tasks }
    }
}

impl Engine {
    /// A failure goes unsaid: the trial then starts a container of its own, and meets it there.
    pub(super) fn start_in_background(&self, body: ContainerCreateBody, most_waiting: usize) {
        let (engine, own) = (self.clone(), body.clone());
        let started = self
            .background
            .tasks
            .spawn(async move { engine.create_as(own).await.ok()?.start_early().await });
        self.background.ready.lock().push_back((body, started));
        self.discard_beyond(most_waiting);
    }

    /// One that was started as `body` says, and still answers.
    pub(super) async fn take_started(&self, body: &ContainerCreateBody) -> Option<Container> {
        let (_, started) = {
            let mut ready = self.background.ready.lock();
            let place = ready.iter().position(|(own, _)| own == body)?;
            ready.remove(place)?
        };
        let container = started.await.ok()??;
        if tokio::time::timeout(PING_TIME, container.answers()).await == Ok(true) {
            return Some(container);
        }
        self.remove_in_background(container).await;
        None
    }

    pub(super) async fn remove_in_background(&self, container: Container) {
        let Ok(permit) = self.background.removals.acquire().await else { return };
        permit.forget();
        let engine = self.clone();
        self.background.tasks.spawn(async move {
            container.await_removal().await;
            engine.background.removals.add_permits(1);
        });
    }

    /// The oldest are those whose trials ended before they needed a sandbox.
    fn discard_beyond(&self, most_waiting: usize) {
        let mut ready = self.background.ready.lock();
        let surplus = ready.len().saturating_sub(most_waiting);
        for (_, started) in ready.drain(..surplus) {
            self.background.tasks.spawn(async move {
                if let Ok(Some(container)) = started.await {
                    container.await_removal().await;
                }
            });
        }
    }

    pub(super) async fn finish_background(&self) {
        self.discard_beyond(0);
        self.background.tasks.wait().await;
    }
}
