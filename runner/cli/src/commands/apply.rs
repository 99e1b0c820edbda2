//! `runner apply`.

use runner_controller::{ApplyOptions, Error, Event, Halt, Run, Study, run_dir};
use runner_report::summary::Summary;
use runner_report::table;
use runner_spec::outcome::{Metric, Verdict};
use runner_spec::text::excerpt;

use crate::args::ApplyArgs;
use crate::progress::Progress;
use crate::{Exit, print, say, signals};

pub async fn apply(args: ApplyArgs) -> Result<Exit, Error> {
    let mut study = Study::load(&args.selection.manifest, &args.selection.filters())?;
    let limits = &mut study.plan.experiment.limits;
    limits.parallel = args.parallel.unwrap_or(limits.parallel);
    let options = ApplyOptions {
        out: args.out,
        simulate: args.simulate,
        env_file: args.env_file,
        retry_errors: args.retry_errors,
    };
    let interrupt = signals::interrupt()?;
    let Some(run) =
        interrupt.run_until_cancelled(Run::prepare(study, &options)).await.transpose()?
    else {
        return Ok(Exit::Interrupted);
    };

    let (dir, total) = (run.dir().to_owned(), run.plan().trial_count());
    let done = total - run.pending();
    let label = if args.simulate { " (simulated)" } else { "" };
    let resumed =
        if done > 0 { format!(", of which {done} are already done") } else { String::new() };
    say(format_args!("running {total} trial(s){label}{resumed}, in {}", dir.display()));

    let progress = Progress::new(total, done);
    let mut unscored = 0;
    let on_event = |event: Event<'_>| match event {
        Event::Settled(verdict) => {
            unscored += usize::from(!verdict.is_scored());
            progress.advance(
                &(describe(verdict) + label),
                !verdict.is_scored(),
                format!("{unscored} unscored{label}"),
            );
        }
        Event::Retrying(verdict) => progress.note(&format!("retrying {}", describe(verdict))),
    };
    let halt = run.execute(&interrupt, on_event).await;
    drop(progress);

    let summary = Summary::of(&run_dir::read(&dir)?.1);
    print(&format!("{}\nResults are in {}\n", table::render(&summary), dir.display()))?;
    if let Some(halt) = &halt {
        say(format_args!("the run stopped: {halt}\nthe same command resumes it"));
    } else if !summary.complete {
        say("some trials have no score; add --retry-errors to run them again");
    }
    Ok(match halt {
        Some(Halt::Interrupted) => Exit::Interrupted,
        _ if summary.complete => Exit::Success,
        _ => Exit::Incomplete,
    })
}

fn describe(verdict: &Verdict) -> String {
    let mut line = format!("{} {}", excerpt(&verdict.trial.to_string(), 300), verdict.status);
    line.extend(
        Metric::ALL
            .into_iter()
            .filter_map(|metric| Some(format!(" {metric}={}", verdict.metrics.get(metric)?))),
    );
    line.extend(verdict.reason.iter().map(|reason| format!(": {}", excerpt(reason, 600))));
    line.extend(
        verdict
            .unscored
            .iter()
            .map(|(metric, cause)| format!("; {metric} is unscored: {}", excerpt(cause, 600))),
    );
    line
}
