//! One task in ever larger parts of its repository.

use std::num::NonZeroUsize;
use std::sync::Arc;

use runner_model::Digest;
use runner_model::InputError;
use runner_model::task::Task;
use runner_trial::Instance;

use super::task::{GroundTruth, Rung};

/// Each rung has the true files, and all that the rung below has. With no sizes, the task is left as it is.
pub(super) fn rungs(
    task: Task,
    target: GroundTruth,
    sizes: &[NonZeroUsize],
) -> Result<Vec<Instance>, InputError> {
    let (Some(smallest), Some(largest)) = (sizes.first(), sizes.last()) else {
        return Ok(vec![Instance::new(task, target)]);
    };
    let mut files = Vec::from_iter(task.files.iter());
    // There are none where the repository is not installed, and then nothing runs.
    if !files.is_empty() && files.len() < largest.get() {
        let (repo, count) = (&target.repo, files.len());
        let message = format!("a rung has {largest} files, and {repo} has only {count}");
        return Err(InputError::new(message));
    }
    if target.files.len() > smallest.get() {
        let id = &task.id;
        let message = format!("a rung has {smallest} file(s), and task `{id}` has more true ones");
        return Err(InputError::new(message));
    }
    files.sort_by_cached_key(|(path, _)| (!target.files.contains(path), Digest::of(path)));
    let rung = |size: &NonZeroUsize| {
        let mut rung = Task { id: format!("{}@{size}", task.id), ..task.clone() };
        let kept = files.iter().take(size.get());
        rung.files = Arc::new(kept.map(|&(path, entry)| (path.clone(), entry.clone())).collect());
        if size != smallest {
            rung.warnings.clear();
        }
        let place = Some(Rung { task: task.id.clone(), size: size.get() });
        Instance::new(rung, GroundTruth { rung: place, ..target.clone() })
    };
    Ok(sizes.iter().map(rung).collect())
}
