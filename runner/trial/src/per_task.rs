//! What is found out once for each task of a run, and shared by its trials.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use runner_model::outcome::Fault;
use tokio::sync::OnceCell;

use crate::Attempt;

pub struct PerTask<T>(Mutex<HashMap<String, Arc<OnceCell<T>>>>);

impl<T> Default for PerTask<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone + Send + Sync + 'static> PerTask<T> {
    /// The instances of one task share it too. Where `find` fails, the next trial tries again.
    pub async fn get(
        attempt: &Attempt<'_>,
        find: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Fault> {
        let all = attempt.run_state.cache::<Self>();
        let cell = Arc::clone(all.0.lock().entry(attempt.task.base.clone()).or_default());
        let found = attempt.stopping.run_until_cancelled(cell.get_or_try_init(|| Box::pin(find)));
        found.await.ok_or_else(Fault::interrupted)?.cloned()
    }
}
