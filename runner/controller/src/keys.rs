//! What the providers are sent, read from the variables that the manifest names and from no others.

use std::path::Path;

use runner_gateway::Keys;
use runner_gateway::cloud::{AccessKey, Credential, Grant, read_google_credentials};
use runner_model::InputError;
use runner_model::cloud::Auth;
use runner_model::credential::{self, Strength};
use runner_model::experiment::Experiment;
use runner_model::provider::Provider;
use runner_model::template::Values;

/// Calls to providers go through these, and a proxy's error may quote its login.
const PROXY_VARIABLES: [&str; 3] = ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"];

/// The host's variables. A value in the file wins over the environment.
#[derive(Default)]
pub(crate) struct Environment(Values);

impl Environment {
    pub fn open(env_file: Option<&Path>) -> Result<Self, InputError> {
        Ok(Self(env_file.map(read_file).transpose()?.unwrap_or_default()))
    }

    pub fn get(&self, variable: &str) -> Option<String> {
        self.0.get(variable).cloned().or_else(|| std::env::var(variable).ok())
    }

    /// For a header or a URL. A file that a Secret was made from often ends in a line break.
    pub fn one_line(&self, variable: &str) -> Result<Option<String>, InputError> {
        let value = self.get(variable).map(|value| value.trim().to_owned());
        if value.as_ref().is_some_and(|value| value.contains(char::is_control)) {
            let what = "a line break or another character that no header or URL has";
            return Err(InputError::new(format!("{variable} holds {what}")));
        }
        Ok(value.filter(|value| !value.is_empty()))
    }
}

pub(crate) fn read(experiment: &Experiment, env_file: Option<&Path>) -> Result<Keys, InputError> {
    let (environment, mut keys) = (Environment::open(env_file)?, Keys::default());
    for (name, provider) in &experiment.providers {
        Reader { provider: name, environment: &environment }.add(provider, &mut keys)?;
    }
    let names = PROXY_VARIABLES.into_iter().flat_map(|name| [name.to_owned(), name.to_lowercase()]);
    for url in names.filter_map(|name| std::env::var(name).ok()) {
        // People leave the scheme out.
        keys.secrets.extend(credential::secrets_in(&format!("://{url}"), false));
    }
    Ok(keys)
}

/// Those of the experiment's keys that happen to be set.
pub(crate) fn at_hand(experiment: &Experiment, environment: &Environment) -> Keys {
    let mut keys = Keys::default();
    for (name, provider) in &experiment.providers {
        let _ = Reader { provider: name, environment }.add(provider, &mut keys);
    }
    keys
}

struct Reader<'a> {
    provider: &'a str,
    environment: &'a Environment,
}

impl Reader<'_> {
    fn add(&self, provider: &Provider, keys: &mut Keys) -> Result<(), InputError> {
        let credential = self.credential(provider)?;
        keys.credentials
            .extend(credential.map(|credential| (self.provider.to_owned(), credential)));
        for (header, template) in provider.templates() {
            let place =
                header.map_or("its `url`".to_owned(), |name| format!("its header `{name}`"));
            for variable in template.variables() {
                self.environment.one_line(variable)?;
                let value = self.needed(variable, &place)?;
                let is_secret = header.into_iter().chain([variable]).any(credential::is_name)
                    || Strength::of(&value) == Strength::Unguessable;
                keys.secrets.extend(credential::secrets_in(&value, is_secret));
                keys.values.insert(variable.to_owned(), value);
            }
        }
        let url = provider.http.as_ref().map(|http| (&http.url, http.url.fill(&keys.values)));
        if let Some((template, url)) = url {
            if !["http://", "https://"].iter().any(|it| url.to_lowercase().starts_with(it)) {
                let message = format!("`url: {template}` must start with http:// or https://");
                return Err(InputError::new(message));
            }
            keys.secrets.extend(credential::secrets_in(&url, false));
        }
        Ok(())
    }

    fn credential(&self, provider: &Provider) -> Result<Option<Credential>, InputError> {
        Ok(Some(match (provider.auth(), &provider.key_env) {
            (None, None) => return Ok(None),
            (None, Some(variable)) => Credential::Key(self.secret(variable, "an API key")?),
            (Some(Auth::Token { token_env }), _) => {
                Credential::Token(self.secret(token_env, "an access token")?)
            }
            (Some(Auth::Entra { token_url, scope, client_id, client_secret_env }), _) => {
                let secret = self.secret(client_secret_env, "a client secret")?;
                Credential::Grant(Grant::client_credentials(token_url, scope, client_id, secret))
            }
            (Some(Auth::AccessKey { access_key_env, secret_key_env, session_token_env }), _) => {
                let id = self.secret(access_key_env, "an access key's ID")?;
                Credential::AccessKey(AccessKey {
                    secret: self.secret(secret_key_env, "a secret access key")?,
                    session_token: self.session_token(&id, session_token_env.as_deref())?,
                    id,
                })
            }
            (Some(Auth::Google { credentials_env }), _) => {
                Credential::Grant(self.google_credentials(credentials_env)?)
            }
        }))
    }

    fn value(&self, variable: &str) -> Option<String> {
        let value = self.environment.get(variable)?;
        Some(value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    fn needed(&self, variable: &str, what: &str) -> Result<String, InputError> {
        let missing =
            format!("provider `{}` needs {what}, and {variable} is not set", self.provider);
        let help = "or pass --env-file; or rehearse with --simulate, which needs no key";
        let unset = || InputError::new(missing).help(format!("set {variable} {help}"));
        self.value(variable).ok_or_else(unset)
    }

    fn secret(&self, variable: &str, what: &str) -> Result<String, InputError> {
        let secret = self.needed(variable, what)?;
        if !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
            let message =
                format!("{variable} holds a space or another character that no API key has");
            return Err(InputError::new(message));
        }
        Ok(secret)
    }

    /// Only a temporary key needs one, so the same manifest serves both kinds.
    fn session_token(&self, id: &str, name: Option<&str>) -> Result<Option<String>, InputError> {
        let is_temporary = id.starts_with("ASIA");
        match name {
            Some(variable) if is_temporary || self.value(variable).is_some() => {
                self.secret(variable, "the session token of its temporary key").map(Some)
            }
            None if is_temporary => Err(InputError::new(format!(
                "provider `{}` has a temporary access key, and names no session token",
                self.provider
            ))
            .help("add `session_token_env: AWS_SESSION_TOKEN` to its `bedrock`")),
            _ => Ok(None),
        }
    }

    /// A cluster's Secret gives variables and no files, so the variable can also hold the file's text.
    fn google_credentials(&self, variable: &str) -> Result<Grant, InputError> {
        let value = self.needed(variable, "a Google credentials file")?;
        let value = value.trim_start_matches('\u{feff}');
        let text = match Path::new(value) {
            _ if value.starts_with('{') => value.to_owned(),
            path if path.exists() => runner_input::disk::text(path)?,
            // It is not quoted, since it may be the key in some other form.
            _ => {
                return Err(InputError::new(format!("{variable} names no file that exists"))
                    .help("it takes the path of a JSON credentials file, with no `~`, or that file's text"));
            }
        };
        read_google_credentials(&text)
            .map_err(|cause| InputError::new(format!("the file in {variable} {cause}")))
    }
}

fn read_file(path: &Path) -> Result<Values, InputError> {
    let text = runner_input::disk::text(path)?;
    crate::env_file::parse(&text).map_err(|line| {
        InputError::new(format!("line {line} is not of the form NAME=VALUE")).in_file(path)
    })
}
