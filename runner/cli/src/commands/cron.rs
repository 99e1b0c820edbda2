//! `runner cron`.

use std::path::Path;

use runner_controller::push::default_lock;
use runner_controller::{Error, nightly};
use runner_model::InputError;
use runner_model::cluster::{Isolation, is_label};
use runner_sandbox::kubernetes::{OWNER_NAME, OWNER_UID, deny_all};
use runner_store::remote;

use crate::args::CronArgs;
use crate::exit::Exit;
use crate::output::print;

const TEMPLATE: &str = include_str!("cron.yaml.j2");
const VOLUME: &str = "/results";
/// Kubernetes adds 11 characters to a CronJob's name for its Jobs', which may have 63.
const NAME_CHARS: usize = 52;

pub fn cron(args: CronArgs) -> Result<Exit, Error> {
    check(&args)?;
    let (manifest, filters) = (&args.selection.manifest, args.selection.filters());
    let lock = args.lock.unwrap_or_else(|| default_lock(manifest));
    let (experiment, image) = nightly::schedule(manifest, &filters, &lock)?;

    let name = experiment.name.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let name = format!("runner-{name}");
    let name = name[..name.len().min(NAME_CHARS)].trim_end_matches('-');
    let results = args.results.clone().unwrap_or_else(|| format!("{VOLUME}/{}", experiment.name));
    let mut words = vec![results];
    words.extend(args.simulate.then(|| "--simulate".to_owned()));
    words.extend(args.selection.choices.words());
    let mut command = Vec::from([nightly::PROGRAM, "nightly", "--job=$(JOB)"].map(str::to_owned));
    // Kubernetes would expand `$(NAME)` in them.
    command.extend(words.iter().map(|word| word.replace('$', "$$")));

    let cluster = &experiment.kubernetes;
    let policy = (cluster.isolation == Isolation::NetworkPolicy).then(deny_all);
    let claim = args.results.is_none().then(|| args.claim.as_deref().unwrap_or(name));
    let values = minijinja::context! {
        name, image, command, cluster, policy, claim,
        makes_claim => claim.is_some() && args.claim.is_none(),
        volume => VOLUME, schedule => args.schedule, secret => args.secret, owner => [OWNER_NAME, OWNER_UID],
    };
    let mut templates = minijinja::Environment::new();
    templates.set_trim_blocks(true);
    let text = templates
        .render_str(TEMPLATE, values)
        .map_err(|error| InputError::new(format!("cannot write the CronJob: {error}")))?;
    print(&format!("{text}\n"))?;
    Ok(Exit::Success)
}

fn check(args: &CronArgs) -> Result<(), InputError> {
    let fields = args.schedule.split_whitespace().count();
    if fields != 5 && !args.schedule.starts_with('@') {
        let message = format!(
            "`--schedule` has {fields} field(s), and needs five: minute, hour, day, month and weekday"
        );
        return Err(InputError::new(message).help("put it in quotes, as in \"0 2 * * *\""));
    }
    if let Some(results) = args.results.as_ref().filter(|url| !remote::is_remote(Path::new(url))) {
        return Err(InputError::new(format!("`--results {results}` is not s3://BUCKET/FOLDER"))
            .help("for a volume, leave it out or give --claim"));
    }
    match args.claim.iter().chain([&args.secret]).find(|name| !name.split('.').all(is_label)) {
        Some(name) => Err(InputError::new(format!("`{name}` is not a name that Kubernetes takes"))),
        None => Ok(()),
    }
}
