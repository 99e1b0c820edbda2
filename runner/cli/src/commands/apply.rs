//! `runner apply` and `runner rerun`, which differ only in how the run is got ready.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use runner_controller::push::default_lock;
use runner_controller::{Error, Event, Halt, RerunOptions, Run, RunOptions, Study};
use runner_model::cluster::BackendKind;
use runner_model::outcome::Verdict;
use runner_model::text::excerpt;
use runner_report::formats::text;
use runner_report::pilot::Projection;
use runner_report::sections::{document, usd};
use runner_report::summary::Summary;

use crate::args::{ApplyArgs, RerunArgs};
use crate::exit::Exit;
use crate::output::{print, say};
use crate::progress::Progress;
use crate::signals;
use crate::stored::Stored;

pub async fn apply(args: ApplyArgs) -> Result<Exit, Error> {
    let study = Study::load(&args.selection.manifest, &args.selection.filters())?;
    let mut options = RunOptions { reuse: args.reuse, ..args.run.into() };
    if options.backend == BackendKind::Kubernetes {
        options.lock.get_or_insert_with(|| default_lock(&args.selection.manifest));
    }
    drive(Run::prepare(study, args.simulate, &options), &options, |_| {}).await
}

pub async fn rerun(args: RerunArgs) -> Result<Exit, Error> {
    let (rerun, options) =
        (RerunOptions { replay: args.replay, any_runner: args.any_runner }, args.run.into());
    drive(Run::repeat(&args.source, &rerun, &options), &options, |_| {}).await
}

/// `afterwards` may add files to the folder of a run that has come to its end.
pub(super) async fn drive(
    prepare: impl Future<Output = Result<Run, Error>>,
    options: &RunOptions,
    afterwards: impl FnOnce(&Stored),
) -> Result<Exit, Error> {
    let interrupt = signals::interrupt()?;
    let Some(run) = interrupt.run_until_cancelled(prepare).await.transpose()? else {
        return Ok(Exit::Interrupted);
    };
    let (dir, total, pending) = (run.dir().to_owned(), run.scope(), run.pending());
    let mirror = run.mirror();
    let address = mirror.as_ref().map_or(dir.as_path(), |mirror| mirror.url()).to_owned();
    let label = match (run.is_simulated(), run.origin().is_some_and(|origin| origin.replay)) {
        (true, true) => " (simulated, replayed)",
        (true, false) => " (simulated)",
        (false, true) => " (replayed)",
        (false, false) => "",
    };
    let done = total - pending;
    let resumed =
        if done > 0 { format!(", of which {done} are already done") } else { String::new() };
    say(format_args!("running {total} trial(s){label}{resumed}, in {}", address.display()));

    let progress = Progress::new(total, done);
    let mut known_ids: BTreeSet<String> =
        run.origin().iter().flat_map(|origin| origin.served.values()).flatten().cloned().collect();
    let mut unscored = 0;
    let (began, mut ends) = (Instant::now(), Vec::new());
    let on_event = |event: Event<'_>| match event {
        Event::Settled(verdict) => {
            ends.push(began.elapsed());
            unscored += usize::from(!verdict.is_scored());
            let tally = format!("{unscored} unscored{label}");
            progress.advance(&(describe(verdict) + label), !verdict.is_scored(), tally);
            for id in verdict.usage.values().flat_map(|spend| &spend.served) {
                if !known_ids.is_empty() && known_ids.insert(id.clone()) {
                    let id = excerpt(id, 100);
                    let warning =
                        format!("warning: the first run was never served the model `{id}`");
                    progress.note(&warning);
                }
            }
        }
        Event::Tried(verdict) => progress.pass(&(describe(verdict) + label)),
        Event::Retrying(verdict) => progress.note(&format!("retrying {}", describe(verdict))),
    };
    let mut halt = run.execute(&interrupt, on_event).await;
    drop(progress);

    let stored = Stored::after_invocation(dir)?;
    let summary = present(&stored, &address, halt.as_ref())?;
    if halt.is_none() {
        afterwards(&stored);
    }
    if let Some(mirror) = &mirror {
        if matches!(halt, Some(Halt::Storage(_))) {
            say(format_args!("the results so far are in {}", mirror.dir().display()));
        } else if let Err(error) = mirror.sync().await {
            halt = Some(Halt::Storage(std::io::Error::other(error)));
        }
    }
    let projection = Projection::of(&stored.sources.run, &summary, &ends)
        .filter(|_| options.pilot.is_some() && halt.is_none());
    if let Some(projection) = &projection {
        let budget = stored.sources.run.lock.experiment.limits.budget_usd;
        print(&describe_projection(projection, budget, label))?;
    }
    let is_complete = summary.complete || projection.is_some();
    if halt.is_none() && !is_complete {
        say("some trials have no score; add --retry-errors to run them again");
    }
    // A pilot leaves most trials unrun on purpose, which no gate could pass.
    Ok(conclude(halt, is_complete, options.pilot.is_some() || summary.passes_gates()))
}

/// Prints the closing tables, and writes the page.
pub(super) fn present(
    stored: &Stored,
    address: &Path,
    halt: Option<&Halt>,
) -> Result<Summary, Error> {
    let summary = Summary::of(&stored.sources)?;
    let tables = text::render(&document(&summary), false);
    print(&format!("{tables}\nResults are in {}\n", address.display()))?;
    if !matches!(halt, Some(Halt::Storage(_)))
        && let Some(page) = stored.save_page(&summary)
    {
        print(&format!("The report is {}\n", address.join(page).display()))?;
    }
    Ok(summary)
}

pub(super) fn conclude(halt: Option<Halt>, is_complete: bool, passes_gates: bool) -> Exit {
    if let Some(halt) = &halt {
        say(format_args!("the run stopped: {halt}\nthe same command resumes it"));
    }
    match halt {
        Some(Halt::Interrupted) => Exit::Interrupted,
        Some(Halt::Storage(_) | Halt::Bug(_)) => Exit::Incomplete,
        // Its gates are decided when it has been resumed.
        Some(Halt::Gateway(_)) if !is_complete => Exit::Incomplete,
        _ if !passes_gates => Exit::CheckFailed,
        _ if is_complete => Exit::Success,
        _ => Exit::Incomplete,
    }
}

fn describe_projection(projection: &Projection, budget: Option<f64>, label: &str) -> String {
    let Projection { done, planned, cost_usd, tokens, time, slowest } = *projection;
    let about = |amount: Option<String>| {
        amount.map_or("unknown".to_owned(), |amount| format!("about {amount}"))
    };
    let words = |time: Duration| {
        humantime::format_duration(Duration::from_secs(time.as_secs().max(1))).to_string()
    };
    let slowest = slowest.map_or_else(String::new, |slowest| {
        format!(", or up to {} if more trials at once slow each other", words(slowest))
    });
    let exceeded = budget.filter(|&budget| cost_usd > Some(budget));
    let over = exceeded.map_or_else(String::new, |budget| {
        format!(", which is over the budget of {}", usd(budget))
    });
    format!(
        "\nThe whole run of {planned} trials, projected from {done}{label}:\ncost    {}{over}\ntokens  {}\ntime    {}{slowest}\n\
         The same command without --pilot runs the rest.\n",
        about(cost_usd.map(usd)),
        about(tokens.map(|tokens| format!("{tokens:.0}"))),
        about(time.map(words)),
    )
}

pub(super) fn describe(verdict: &Verdict) -> String {
    let step = verdict.step().map(|step| format!(", {step},")).unwrap_or_default();
    let mut line = format!("{}{step} {}", excerpt(&verdict.trial.to_string(), 300), verdict.status);
    line.extend(
        verdict.metrics.distinct_rates().map(|(metric, holds)| format!(" {metric}={holds}")),
    );
    line.extend(verdict.reason.iter().map(|reason| format!(": {}", excerpt(reason, 600))));
    for (metric, cause) in &verdict.unscored {
        line += &format!("; {metric} is unscored: {}", excerpt(cause, 600));
    }
    line
}

#[cfg(test)]
mod tests {
    use runner_model::outcome::{ErrorKind, Fault};

    use super::*;

    #[test]
    fn a_run_that_was_not_stored_or_not_finished_is_incomplete_whatever_its_gates_say() {
        let unstored = Halt::Storage(std::io::Error::other("the bucket is gone"));
        assert!(matches!(conclude(Some(unstored), true, true), Exit::Incomplete));
        let spent = Halt::Gateway(Fault::new(ErrorKind::Budget, "no room"));
        assert!(matches!(conclude(Some(spent), false, false), Exit::Incomplete));
    }
}
