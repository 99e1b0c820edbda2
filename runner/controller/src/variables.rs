//! The host's variables that sandboxes and MCP servers are given, and the secrets that a run must not store.

use std::collections::BTreeMap;
use std::path::Path;

use runner_gateway::cloud::Credential;
use runner_gateway::secrets::{Exposure, Scrubber, Secret};
use runner_gateway::{Keys, Mode, PLACEHOLDER_KEY};
use runner_model::condition::Condition;
use runner_model::credential::{self, Strength};
use runner_model::experiment::{Experiment, KeyMode};
use runner_model::template::Values;
use runner_model::{Digest, InputError};
use runner_store::inputs::Packed;

use crate::keys::{self, Environment};
use crate::{RunOptions, Study};

#[derive(Default)]
pub(crate) struct Variables {
    pub values: Values,
    pub secrets: Vec<Secret>,
    /// As the lock has them.
    pub checksums: BTreeMap<String, String>,
}

fn checksum(variable: &str, value: &str) -> (String, String) {
    (variable.to_owned(), Digest::of(value).short()[..4].to_owned())
}

/// A place where the manifest names a variable.
struct Use {
    variable: String,
    /// By its own name or that of its place. Any other may be a mere setting.
    is_credential: bool,
    exposure: Exposure,
    /// As in "... X, which is not set".
    user: String,
}

fn uses(experiment: &Experiment) -> Vec<Use> {
    let mut uses = Vec::new();
    let mut add = |variable: &str, place: &str, exposure, user| {
        let is_credential = credential::is_name(variable) || credential::is_name(place);
        uses.push(Use { variable: variable.to_owned(), is_credential, exposure, user });
    };
    for variable in experiment.suite.grants().env {
        add(&variable, &variable, Exposure::Given, "the suite's `env` grants".to_owned());
    }
    for (name, template) in experiment.environments().flatten() {
        for variable in template.variables() {
            add(variable, name, Exposure::Given, format!("`{name}` in an `env` takes"));
        }
    }
    for (name, server) in experiment.conditions.iter().flat_map(Condition::remote_servers) {
        let user = format!("the MCP server `{name}` at {} is sent", server.url);
        let headers = server.headers.iter().map(|(name, value)| (&**name, value));
        for (header, template) in headers.chain([("", &server.url)]) {
            template.variables().for_each(|it| add(it, header, Exposure::Kept, user.clone()));
        }
    }
    uses
}

impl Use {
    fn unset(&self) -> InputError {
        let Self { variable, user, .. } = self;
        InputError::new(format!("{user} {variable}, which is not set"))
            .help(format!("set {variable}, or pass --env-file"))
    }

    fn value(&self, environment: &Environment) -> Result<Option<String>, InputError> {
        match self.exposure {
            Exposure::Kept => environment.one_line(&self.variable),
            _ => Ok(environment.get(&self.variable)),
        }
    }

    /// A setting is no secret if it is a word, or if the experiment has it anyway.
    fn secrets(&self, value: &str, stored: &Stored<'_>) -> Result<Vec<Secret>, InputError> {
        let is_secret = self.is_credential
            || (value.len() >= 8
                && Strength::of(value) > Strength::Word
                && stored.place(&[value]).is_none());
        let secrets = credential::secrets_in(value, is_secret);
        stored.refuse(&format!("the value of {}", self.variable), &secrets)?;
        Ok(secrets.into_iter().map(|value| stored.secret(value, self.exposure)).collect())
    }
}

impl Variables {
    /// Fails if one that is needed is not set, or if a secret is among what a run stores as it is.
    pub fn read(
        study: &Study,
        inputs: &Packed,
        mode: &Mode,
        options: &RunOptions,
    ) -> Result<Self, InputError> {
        let environment = Environment::open(options.invocation.env_file.as_deref())?;
        let (experiment, stored) = (&study.plan.experiment, Stored::new(study, inputs));
        let mut variables = Self::default();
        match mode {
            Mode::Live(keys) => {
                stored.refuse_keys(keys)?;
                let settings = keys.values.iter().filter(|(name, _)| !credential::is_name(name));
                variables.checksums.extend(settings.map(|(name, value)| checksum(name, value)));
                for key in sandboxes_keys(experiment, keys) {
                    variables.secrets.push(stored.secret(key.clone(), Exposure::Given));
                }
            }
            _ => stored.refuse_keys(&keys::at_hand(experiment, &environment))?,
        }
        let is_closed = !matches!(mode, Mode::Live(_)) && !options.live_network;
        for wanted in uses(experiment) {
            let Use { variable, user, is_credential, exposure } = &wanted;
            let value = match wanted.value(&environment)? {
                Some(value) => {
                    // A lock from someone else chooses where they go.
                    tracing::info!("{user} {variable}");
                    variables
                        .checksums
                        .extend((!is_credential).then(|| checksum(variable, &value)));
                    value
                }
                // Nothing that could check it is reached.
                None if is_closed && (*is_credential || *exposure == Exposure::Kept) => {
                    PLACEHOLDER_KEY.to_owned()
                }
                None => return Err(wanted.unset()),
            };
            variables.secrets.extend(wanted.secrets(&value, &stored)?);
            variables.values.insert(variable.clone(), value);
        }
        Ok(variables)
    }

    /// For a regrade, whose `experiment` has no agent and no condition.
    pub fn granted(
        study: &Study,
        experiment: &Experiment,
        file: Option<&Path>,
    ) -> Result<Self, InputError> {
        let (environment, inputs, mut variables) =
            (Environment::open(file)?, study.pack(), Self::default());
        for wanted in uses(experiment) {
            let value = wanted.value(&environment)?.ok_or_else(|| wanted.unset())?;
            variables.secrets.extend(wanted.secrets(&value, &Stored::new(study, &inputs))?);
            variables.values.insert(wanted.variable, value);
        }
        Ok(variables)
    }
}

/// For `runner doctor`. Fails on the first that a live run would lack.
pub(crate) fn check_set(experiment: &Experiment, file: Option<&Path>) -> Result<(), InputError> {
    let environment = Environment::open(file)?;
    let check = |wanted: &Use| wanted.value(&environment)?.map(drop).ok_or_else(|| wanted.unset());
    uses(experiment).iter().try_for_each(check)
}

/// For `runner push`, which needs no secret, and so looks only for those that happen to be set.
pub(crate) fn refuse_stored_at_hand(study: &Study, inputs: &Packed) -> Result<(), InputError> {
    let (experiment, environment) = (&study.plan.experiment, Environment::default());
    let stored = Stored::new(study, inputs);
    stored.refuse_keys(&keys::at_hand(experiment, &environment))?;
    for wanted in uses(experiment) {
        wanted.secrets(&environment.get(&wanted.variable).unwrap_or_default(), &stored)?;
    }
    Ok(())
}

/// Those that `keys: env` hands out. A cloud's never is.
fn sandboxes_keys<'a>(
    experiment: &'a Experiment,
    keys: &'a Keys,
) -> impl Iterator<Item = &'a String> {
    let agents = experiment.agents.iter().filter(|agent| agent.kind.has_sandbox());
    let sidecars = experiment.sidecars().map(|sidecar| &sidecar.model);
    let models = agents.map(|agent| &agent.model).chain(sidecars);
    models.flatten().filter_map(|model| {
        let is_given = experiment.keys == KeyMode::Env
            && experiment.providers[&model.provider].cloud.is_none();
        match keys.credentials.get(&model.provider) {
            Some(Credential::Key(key)) if is_given => Some(key),
            _ => None,
        }
    })
}

/// What goes into images and into the run's folder as it is, and so cannot be scrubbed.
struct Stored<'a> {
    manifest: Vec<u8>,
    inputs: &'a Packed,
}

impl<'a> Stored<'a> {
    fn new(study: &Study, inputs: &'a Packed) -> Self {
        Self { manifest: serde_json::to_vec(&study.plan.experiment).unwrap_or_default(), inputs }
    }

    fn place_of(&self, scrubber: &Scrubber) -> Option<&'static str> {
        let in_manifest = scrubber.finds(&self.manifest).then_some("the manifest");
        in_manifest
            .or_else(|| self.inputs.holds(scrubber).then_some("a task, skill, adapter or program"))
    }

    /// Where one of `values` is. A word is passed over, since any text may have it.
    fn place(&self, values: &[impl AsRef<str>]) -> Option<&'static str> {
        let kept = |value: &str| Secret { value: value.to_owned(), exposure: Exposure::Kept };
        self.place_of(&Scrubber::new(values.iter().map(AsRef::as_ref).map(kept)))
    }

    fn secret(&self, value: String, exposure: Exposure) -> Secret {
        let secret = Secret { value, exposure };
        let is_common = exposure == Exposure::Given
            && Strength::of(&secret.value) == Strength::Word
            && self.place_of(&Scrubber::new([secret.clone()])).is_some();
        if is_common { Secret { exposure: Exposure::GivenCommonWord, ..secret } } else { secret }
    }

    fn refuse(&self, what: &str, values: &[impl AsRef<str>]) -> Result<(), InputError> {
        let Some(place) = self.place(values) else { return Ok(()) };
        Err(InputError::new(format!("{what} is in {place}, and would be stored with the run")).help(
            "take it out, and hand it over with `env: {NAME: \"${NAME}\"}`; if it is a dummy, use `none` for one",
        ))
    }

    fn refuse_keys(&self, keys: &Keys) -> Result<(), InputError> {
        for (provider, credential) in &keys.credentials {
            self.refuse(&format!("the key of provider `{provider}`"), &credential.secrets())?;
        }
        for (variable, value) in &keys.values {
            if credential::is_name(variable) || Strength::of(value) == Strength::Unguessable {
                self.refuse(&format!("the value of {variable}"), &[value])?;
            }
        }
        Ok(())
    }
}
