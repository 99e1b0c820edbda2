//! `runner regrade`.

use runner_controller::Error;
use runner_controller::regrade::{Regrade, RegradeOptions};
use runner_model::InputError;

use super::apply::{conclude, describe, present};
use crate::args::RegradeArgs;
use crate::exit::Exit;
use crate::output::{print, say};
use crate::progress::Progress;
use crate::signals;
use crate::stored::Stored;

pub async fn regrade(args: RegradeArgs) -> Result<Exit, Error> {
    let RegradeArgs { run, judge, rubric, manifest, invocation } = args;
    if runner_store::remote::is_remote(&run) {
        let help = "pack it with `runner export`, and regrade the `run` folder of that archive";
        return Err(InputError::new("a run in a bucket cannot be regraded there")
            .help(help)
            .into());
    }
    let options = RegradeOptions { invocation: invocation.into(), manifest, judge, rubric };
    let regrade = Regrade::prepare(&run, &options).await?;
    let (dir, total, grading) = (regrade.dir().to_owned(), regrade.pending(), regrade.grading());
    let judge = grading.judge.as_ref().map(|judge| judge.model.to_string());
    let (number, judge) = (grading.number, judge.as_deref().unwrap_or("the checks alone"));
    say(format_args!("grading {number}: {total} trial(s) by {judge}, in {}", dir.display()));
    let progress = Progress::new(total, 0);
    let (mut done, mut changed, mut unjudged) = (0, 0, 0);
    let interrupt = signals::interrupt()?;
    let halt = regrade.execute(&interrupt, |old, new| {
        done += 1;
        changed += usize::from(!old.differences(new).is_empty());
        unjudged += usize::from(!new.is_judged());
        let line = describe(new) + if new.simulated { " (simulated)" } else { "" };
        progress.advance(&line, !new.is_scored(), format!("{changed} changed"));
    });
    let halt = halt.await;
    drop(progress);

    let summary = present(&Stored::after_invocation(dir.clone())?, &dir, halt.as_ref())?;
    print(&format!("{changed} of {done} verdict(s) differ from the first ones.\n"))?;
    if unjudged > 0 {
        say(format!("the judge failed on {unjudged} trial(s); the same command asks it again"));
    }
    let is_complete = summary.complete && halt.is_none() && unjudged == 0;
    Ok(conclude(halt, is_complete, summary.passes_gates()))
}
