//! One task in ever larger parts of its repository.

use std::num::NonZeroUsize;
use std::sync::Arc;

use runner_model::Digest;
use runner_model::navigation::Rung;
use runner_model::task::Task;

/// Each rung has the true files, and all that the rung below has. With no sizes, the task is left as it is.
pub(super) fn rungs(task: Task, sizes: &[NonZeroUsize]) -> Result<Vec<Task>, String> {
    let (Some(target), Some(smallest), Some(largest)) =
        (&task.navigation, sizes.first(), sizes.last())
    else {
        return Ok(vec![task]);
    };
    let mut files = Vec::from_iter(task.files.iter());
    // There are none where the repository is not installed, and then nothing runs.
    if !files.is_empty() && files.len() < largest.get() {
        return Err(format!(
            "a rung has {largest} files, and {} has only {}",
            target.repo,
            files.len()
        ));
    }
    if target.files.len() > smallest.get() {
        return Err(format!(
            "a rung has {smallest} file(s), and task `{}` has more true ones",
            task.id
        ));
    }
    files.sort_by_cached_key(|(path, _)| (!target.files.contains(path), Digest::of(path)));
    let rung = |size: &NonZeroUsize| {
        let mut rung = Task { id: format!("{}@{size}", task.id), ..task.clone() };
        rung.files = Arc::new(
            files
                .iter()
                .take(size.get())
                .map(|&(path, entry)| (path.clone(), entry.clone()))
                .collect(),
        );
        rung.navigation.iter_mut().for_each(|target| {
            target.rung = Some(Rung { task: task.id.clone(), size: size.get() })
        });
        if size != smallest {
            rung.warnings.clear();
        }
        rung
    };
    Ok(sizes.iter().map(rung).collect())
}
