//! API keys and granted values, read from the variables that the manifest names and from no others.

use std::collections::BTreeMap;
use std::path::Path;

use runner_gateway::secrets::Scrubber;
use runner_spec::InputError;
use runner_spec::experiment::Experiment;
use runner_spec::plan::Plan;

use crate::Study;
use crate::run_dir::inputs::Packed;

/// Each provider's key, by the provider's name. A value in `env_file` wins over the environment.
pub fn read(
    experiment: &Experiment,
    env_file: Option<&Path>,
) -> Result<BTreeMap<String, String>, InputError> {
    let file = env_file.map(read_file).transpose()?.unwrap_or_default();
    let mut keys = BTreeMap::new();
    for (name, provider) in &experiment.providers {
        let Some(variable) = &provider.key_env else { continue };
        let value = file
            .get(variable)
            .cloned()
            .or_else(|| std::env::var(variable).ok())
            .unwrap_or_default();
        let key = value.trim();
        if key.is_empty() {
            let help = format!(
                "set {variable} or pass --env-file; or rehearse with --simulate, which needs no key"
            );
            return Err(InputError::new(format!(
                "provider `{name}` needs an API key, and {variable} is not set"
            ))
            .help(help));
        }
        if !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(InputError::new(format!(
                "{variable} holds a space or another character that no API key has"
            )));
        }
        keys.insert(name.clone(), key.to_owned());
    }
    Ok(keys)
}

/// Inputs go into images and into the run's folder as they are, so they cannot be scrubbed.
pub(crate) fn refuse_stored(
    study: &Study,
    inputs: &Packed,
    keys: &BTreeMap<String, String>,
) -> Result<(), InputError> {
    let manifest = serde_json::to_vec(&study.plan.experiment).unwrap_or_default();
    for (provider, key) in keys {
        let Ok(scrubber) = Scrubber::new([key.as_str()].into_iter()) else { continue };
        let places = [
            ("the manifest", scrubber.finds(&manifest)),
            ("a task, skill or adapter", inputs.holds_a_key(&scrubber)),
        ];
        if let Some((place, _)) = places.into_iter().find(|(_, is_there)| *is_there) {
            let message = format!(
                "the key of provider `{provider}` is in {place}, and would be stored with the run"
            );
            return Err(InputError::new(message)
                .help("take it out; `keys: env` gives an agent the real key"));
        }
    }
    Ok(())
}

/// Those of the experiment's keys that happen to be set.
pub(crate) fn at_hand(experiment: &Experiment) -> BTreeMap<String, String> {
    let key =
        |variable: &Option<String>| Some(std::env::var(variable.as_ref()?).ok()?.trim().to_owned());
    experiment
        .providers
        .iter()
        .filter_map(|(name, provider)| Some((name.clone(), key(&provider.key_env)?)))
        .collect()
}

/// The variables that the suite grants its tasks.
pub fn granted(
    experiment: &Experiment,
    env_file: Option<&Path>,
) -> Result<BTreeMap<String, String>, InputError> {
    let value = |name: &String| {
        tracing::info!("the suite's tasks may be given {name}");
        let value = env_file
            .map(read_file)
            .transpose()?
            .and_then(|mut file| file.remove(name))
            .or_else(|| std::env::var(name).ok());
        Ok((
            name.clone(),
            value.ok_or_else(|| {
                InputError::new(format!("the suite's `env` grants {name}, which is not set"))
            })?,
        ))
    };
    experiment.suite.grants().iter().flat_map(|grants| &grants.env).map(value).collect()
}

/// A value that is a part of a trial's name is no secret, and to scrub it would lose the trial.
pub(crate) fn secrets_among(
    granted: &BTreeMap<String, String>,
    plan: &Plan,
) -> BTreeMap<String, String> {
    let mut secrets = granted.clone();
    secrets.retain(|_, value| {
        !plan.trials().any(|trial| {
            plan.id(trial).folder().contains(value.as_str())
                || plan.tasks[trial.task].id.contains(value.as_str())
        })
    });
    secrets
}

fn read_file(path: &Path) -> Result<BTreeMap<String, String>, InputError> {
    let text = runner_suites::disk::text(path)?;
    crate::env_file::parse(&text).map_err(|line| {
        InputError::new(format!("line {line} is not of the form NAME=VALUE")).in_file(path)
    })
}
