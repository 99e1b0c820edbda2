//! `runner check`.

use runner_controller::Error;
use runner_controller::prove::{Proof, load, prove};
use runner_model::text::printable;

use crate::args::CheckArgs;
use crate::exit::Exit;
use crate::output::print;
use crate::progress::Progress;
use crate::signals;

pub async fn check(args: CheckArgs) -> Result<Exit, Error> {
    let plan = load(&args.suite, &args.tasks.filters())?;
    let all = plan.tasks.len();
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
        let progress = progress.get_or_insert_with(|| Progress::new(all, 0));
        progress.advance(&line, is_failure, format!("{failed} failed"));
        proofs.push(proof);
    };
    prove(plan, args.parallel, &interrupt, on_proof).await?;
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
    let proved = proofs.len() - partly - failed;
    print(&format!("{out}{proved} of {all} proved, {partly} partly proved, {failed} failed\n"))?;
    Ok(match failed {
        _ if proofs.len() < all => Exit::Interrupted,
        0 => Exit::Success,
        _ => Exit::CheckFailed,
    })
}
