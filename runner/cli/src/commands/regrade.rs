//! `runner regrade`.

use std::io;

use runner_controller::regrade::{Regrade, RegradeOptions};
use runner_controller::{Error, Halt};
use runner_model::InputError;
use runner_store::remote::{self, Mirror};

use super::apply::{conclude, describe, present};
use crate::args::RegradeArgs;
use crate::exit::Exit;
use crate::output::{print, say};
use crate::progress::Progress;
use crate::signals;
use crate::stored::Stored;

pub async fn regrade(args: RegradeArgs) -> Result<Exit, Error> {
    let RegradeArgs { run, judge, rubric, manifest, invocation } = args;
    let mirror = match remote::is_remote(&run) {
        true => {
            let absent =
                || InputError::new(format!("{} is not a run: it has no lock.json", run.display()));
            Some(Mirror::open(&remote::folders(&run)?.pop().ok_or_else(absent)?).await?)
        }
        false => None,
    };
    let run = mirror.as_ref().map_or(run, |mirror| mirror.dir().to_owned());
    let options = RegradeOptions { invocation: invocation.into(), manifest, judge, rubric };
    let regrade = Regrade::prepare(&run, &options).await?;
    let (dir, total, grading) = (regrade.dir().to_owned(), regrade.pending(), regrade.grading());
    let address = mirror.as_ref().map_or(&*dir, Mirror::url);
    let judge = grading.judge.as_ref().map(|judge| judge.model.to_string());
    let (number, judge) = (grading.number, judge.as_deref().unwrap_or("the checks alone"));
    say(format_args!("grading {number}: {total} trial(s) by {judge}, in {}", address.display()));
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
    let upload = async {
        let Some(mirror) = &mirror else { return std::future::pending().await };
        Some(Halt::Storage(io::Error::other(mirror.follow().await)))
    };
    let mut halt = tokio::select! {
        halt = halt => halt,
        halt = upload => halt,
    };
    drop(progress);

    let summary = present(&Stored::after_invocation(dir.clone())?, address, halt.as_ref())?;
    if let Some(mirror) = &mirror
        && let Err(error) = mirror.sync().await
    {
        halt = Some(Halt::Storage(io::Error::other(error)));
    }
    print(&format!("{changed} of {done} verdict(s) differ from the first ones.\n"))?;
    if unjudged > 0 {
        say(format!(
            "the judge or a scorer failed on {unjudged} trial(s); the same command asks it again"
        ));
    }
    let is_complete = summary.complete && halt.is_none() && unjudged == 0;
    Ok(conclude(halt, is_complete, summary.passes_gates()))
}
