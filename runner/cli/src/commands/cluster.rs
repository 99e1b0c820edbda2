//! `runner push`, and `runner nightly`, which is one night of a CronJob.

use std::path::Path;

use runner_controller::push::default_lock;
use runner_controller::{Error, Run, RunOptions, nightly, references};
use runner_model::InputError;
use runner_model::cluster::BackendKind;
use runner_model::journal::Detail;
use runner_report::formats::{markdown, text};
use runner_report::versus::Versus;
use runner_store::remote::Extent;

use super::apply::drive;
use crate::args::{NightlyArgs, PushArgs};
use crate::exit::Exit;
use crate::output::{print, say};
use crate::stored::Stored;

const COMPARISON: &str = "comparison.md";

pub async fn push(args: PushArgs) -> Result<Exit, Error> {
    let (manifest, filters) = (&args.selection.manifest, args.selection.filters());
    let lock = args.lock.unwrap_or_else(|| default_lock(manifest));
    let count = runner_controller::push::push(manifest, &filters, &args.registry, &lock).await?;
    print(&format!("{} names {count} image(s) in {}\n", lock.display(), args.registry))?;
    Ok(Exit::Success)
}

pub async fn nightly(args: NightlyArgs) -> Result<Exit, Error> {
    let (study, lock) = nightly::unpack(Path::new(nightly::HOME), &args.choices.filters())?;
    let out = nightly::folder(&args.results, &args.job, args.simulate)?;
    let options = RunOptions {
        out: Some(out.clone()),
        backend: BackendKind::Kubernetes,
        lock: Some(lock),
        // A Job starts another pod after an error, which would otherwise have nothing to do.
        retry_errors: true,
        ..RunOptions::default()
    };
    let compare = |tonight: &Stored| {
        let own = Some((Some(out.as_path()), tonight.sources.run.lock.experiment.name.as_str()));
        let Some((before, _)) = references::latest_finished(&args.results, own, args.simulate)?
        else {
            return print("There is no earlier night to compare with.\n");
        };
        let before = Stored::open(&before, (Detail::Scores, Extent::Scores), None)?;
        let document = Versus::of(&before.sources, &tonight.sources)?.document();
        let path = tonight.dir.join(COMPARISON);
        std::fs::write(&path, markdown::render(&document))
            .map_err(|error| InputError::io("write", &path, error))?;
        print(&text::render(&document, false))
    };
    // The night's own results stand without it.
    let afterwards = |tonight: &Stored| {
        compare(tonight).unwrap_or_else(|error| {
            say(format_args!("warning: no comparison with the night before: {error}"))
        })
    };
    drive(Run::prepare(study, args.simulate, &options), &options, afterwards).await
}
