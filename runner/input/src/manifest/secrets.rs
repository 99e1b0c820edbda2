//! The places where a manifest can name a secret, and the refusal of one that it writes out.

use std::collections::BTreeMap;

use runner_model::InputError;
use runner_model::credential;
use runner_model::provider::Params;
use runner_model::template::{Template, Templates, is_variable_name};

use crate::yaml::Source;

/// A header whose name ends so may hold a long ID.
const ID_HEADERS: [&str; 4] = ["id", "organization", "project", "workspace"];

/// Its line is not shown, since messages end up in logs.
fn refusal(source: &Source, key: &str, name: &str) -> InputError {
    let message = format!("`{name}` holds a credential, which would be stored with the run");
    source.error(key, message).unquoted()
}

fn template(source: &Source, key: &str, name: &str, text: &str) -> Result<Template, InputError> {
    text.parse().map_err(|cause| source.error(key, format!("`{name}` {cause}")).unquoted())
}

/// Next to a variable, plain words are only a prefix or a suffix.
fn writes_out_a_credential(name: &str, template: &Template) -> bool {
    match template {
        Template::Literal(text) => credential::is_plain(name, text),
        Template::Parts(_) => !credential::within(&template.fill_with(|_| "x".into())).is_empty(),
    }
}

fn variable_for(name: &str) -> String {
    let variable = name.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    format!(
        "write `{name}: \"${{{variable}}}\"`, and set {variable} in the environment or in --env-file"
    )
}

pub(super) fn headers(
    source: &Source,
    key: &str,
    raw: BTreeMap<String, String>,
) -> Result<Templates, InputError> {
    let header = |(name, text): (String, String)| {
        let key = format!("{key}.headers.{name}");
        if http::HeaderName::try_from(&name).is_err() || http::HeaderValue::try_from(&text).is_err()
        {
            return Err(source
                .error(&key, format!("`{name}` is not a valid HTTP header: it has a character that none may have, such as a no-break space"))
                .unquoted());
        }
        let template = template(source, &key, &name, &text)?;
        let is_id = ID_HEADERS.iter().any(|ending| name.to_lowercase().ends_with(ending));
        if writes_out_a_credential(&name, &template)
            || (!is_id && credential::looks_random(&template.fill_with(|_| " ".to_owned())))
        {
            return Err(refusal(source, &key, &name).help(variable_for(&name)));
        }
        Ok((name, template))
    };
    raw.into_iter().map(header).collect()
}

/// `public` is taken to the letter, whatever it looks like.
pub(super) fn env(
    source: &Source,
    key: &str,
    raw: BTreeMap<String, String>,
    public: BTreeMap<String, String>,
) -> Result<Templates, InputError> {
    for (field, names) in [("env", &raw), ("public_env", &public)] {
        if let Some(name) = names.keys().find(|name| !is_variable_name(name)) {
            let message = format!("`{name}` is not a variable name");
            return Err(source.error(&format!("{key}.{field}"), message).unquoted());
        }
    }
    let mut env = Templates::new();
    for (name, text) in raw {
        let key = format!("{key}.env.{name}");
        let template = template(source, &key, &name, &text)?;
        if public.contains_key(&name) {
            return Err(source.error(&key, format!("`{name}` is in `public_env` too")).unquoted());
        }
        if writes_out_a_credential(&name, &template) {
            let help =
                format!("{}; a decoy or a setting goes in `public_env`", variable_for(&name));
            return Err(refusal(source, &key, &name).help(help));
        }
        env.insert(name, template);
    }
    env.extend(public.into_iter().map(|(name, text)| (name, Template::Literal(text))));
    Ok(env)
}

/// Its path, query and login can come from variables.
pub(super) fn url_template(source: &Source, key: &str, text: &str) -> Result<Template, InputError> {
    let key = format!("{key}.url");
    let template = template(source, &key, "url", text)?;
    if writes_out_a_credential("url", &template)
        || credential::looks_random(&template.fill_with(|_| " ".to_owned()))
    {
        let help = "write `${NAME}` in its place, and set NAME in the environment or in --env-file";
        return Err(refusal(source, &key, "url").help(help));
    }
    Ok(template)
}

/// An MCP server's.
pub(super) fn url(source: &Source, key: &str, text: &str) -> Result<Template, InputError> {
    let (template, key) = (url_template(source, key, text)?, format!("{key}.url"));
    if let Template::Literal(text) = &template {
        check_url(text).map_err(|cause| source.error(&key, format!("`url` {cause}")).unquoted())?;
    }
    Ok(template)
}

pub(super) fn check_params(source: &Source, key: &str, params: &Params) -> Result<(), InputError> {
    let holds_one = |(name, value): &(&String, &serde_json::Value)| {
        !credential::within(&format!("{name}: {value}")).is_empty()
    };
    let Some((name, _)) = params.iter().find(holds_one) else { return Ok(()) };
    let help = "give it in the provider's `key_env`, or in its `headers` as \"${NAME}\"";
    Err(refusal(source, &format!("{key}.params.{name}"), name).help(help))
}

/// Only flags are looked at, since a script may well hold a decoy.
pub(super) fn check_command(source: &Source, key: &str, argv: &[String]) -> Result<(), InputError> {
    for (index, word) in argv.iter().enumerate().filter(|(_, word)| word.starts_with("--")) {
        let next = argv.get(index + 1).filter(|next| !next.starts_with('-'));
        let (flag, value) = word.split_once('=').unwrap_or((word, next.map_or("", String::as_str)));
        if credential::is_name(flag)
            && credential::Strength::of(value) > credential::Strength::Word
            && credential::is_plain(flag, value)
        {
            return Err(refusal(source, &format!("{key}.command"), flag)
                .help("give it to the program in `env`, as in `env: {TOKEN: \"${TOKEN}\"}`"));
        }
    }
    Ok(())
}

#[derive(Debug, thiserror::Error)]
pub(super) enum UrlError {
    #[error("is not a URL: {0}")]
    Syntax(#[from] url::ParseError),
    #[error("must start with http:// or https://")]
    Scheme,
    #[error("cannot hold a user, a password, a query or a fragment")]
    Extras,
}

pub(super) fn check_url(text: &str) -> Result<(), UrlError> {
    let url = url::Url::parse(text)?;
    let extras = [url.password(), url.query(), url.fragment()];
    match url.scheme() {
        "http" | "https" if url.username().is_empty() && extras == [None; 3] => Ok(()),
        "http" | "https" => Err(UrlError::Extras),
        _ => Err(UrlError::Scheme),
    }
}
