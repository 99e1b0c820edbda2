//! `runner check`.

use runner_controller::Error;
use runner_controller::plan::select_tasks;
use runner_controller::prove::{Proof, prove};
use runner_model::InputError;
use runner_model::text::printable;

use crate::args::CheckArgs;
use crate::exit::Exit;
use crate::output::print;
use crate::progress::Progress;
use crate::signals;

pub async fn check(args: CheckArgs) -> Result<Exit, Error> {
    if args.suite.is_file() {
        let message =
            format!("{} is a file, and `check` takes a suite's folder", args.suite.display());
        return Err(InputError::new(message).into());
    }
    let tasks = select_tasks(runner_kinds::native::load(&args.suite)?, &args.tasks.filters(), 0)?;
    let interrupt = signals::interrupt()?;
    let mut progress = None;
    let mut proofs: Vec<Proof> = Vec::new();
    let mut failed = 0;
    let on_proof = |proof: Proof| {
        let is_failure = !proof.failures.is_empty();
        failed += usize::from(is_failure);
        let line =
            format!("{} {}", printable(&proof.task), if is_failure { "FAILED" } else { "ok" });
        // Made late, so that it is not drawn over the news of image builds.
        let progress = progress.get_or_insert_with(|| Progress::new(tasks.len(), 0));
        progress.advance(&line, is_failure, format!("{failed} failed"));
        proofs.push(proof);
    };
    prove(&tasks, args.parallel.get(), &interrupt, on_proof).await?;
    drop(progress);

    proofs.sort_by(|a, b| a.task.cmp(&b.task));
    let mut out = String::new();
    for Proof { task, failures, gaps, .. } in &proofs {
        let task = printable(task);
        out.extend(failures.iter().map(|cause| format!("FAILED {task}: {}\n", printable(cause))));
        out.extend(gaps.iter().map(|gap| format!("partly proved {task}: {gap}\n")));
    }
    let partly =
        proofs.iter().filter(|proof| proof.failures.is_empty() && !proof.gaps.is_empty()).count();
    let (proved, all) = (proofs.len() - partly - failed, tasks.len());
    print(&format!("{out}{proved} of {all} proved, {partly} partly proved, {failed} failed\n"))?;
    Ok(match failed {
        _ if proofs.len() < tasks.len() => Exit::Interrupted,
        0 => Exit::Success,
        _ => Exit::CheckFailed,
    })
}
