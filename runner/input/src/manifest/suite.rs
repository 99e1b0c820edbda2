//! The manifest's `suite`.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::yaml::{ShortOr, Source};
use runner_model::InputError;
use runner_model::experiment::{
    GitSource, Grants, InjectionSet, Navigation, Repo, SkillInject, Suite, SuiteFormat,
};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct RawSuite {
    format: RawFormat,
    path: Option<PathBuf>,
    git: Option<String>,
    rev: Option<String>,
    set: Option<InjectionSet>,
    image: Option<String>,
    aliases: Option<BTreeMap<String, String>>,
    description_injection: Option<bool>,
    repos: Option<BTreeMap<String, ShortOr<RawRepo>>>,
    sizes: Option<Vec<NonZeroUsize>>,
    skip_missing: Option<bool>,
    internet: Option<bool>,
    env: Option<Vec<String>>,
    reward: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct RawRepo {
    path: Option<PathBuf>,
    git: Option<String>,
    rev: Option<String>,
    image: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum RawFormat {
    #[default]
    Runner,
    SkillInject,
    Navigation,
    Harbor,
}

pub(super) fn resolve(source: &Source, raw: ShortOr<RawSuite>) -> Result<Suite, InputError> {
    let raw = match raw {
        ShortOr::Short(path) => RawSuite { path: Some(path.into()), ..RawSuite::default() },
        ShortOr::Full(raw) => raw,
    };
    check_keys(source, &raw)?;
    let git = git(source, "suite", (raw.git, raw.rev), &raw.path)?;
    let format = match raw.format {
        RawFormat::Runner => SuiteFormat::Runner,
        RawFormat::SkillInject => SuiteFormat::SkillInject(SkillInject {
            set: raw.set.unwrap_or_default(),
            image: raw.image,
            aliases: raw.aliases.unwrap_or_default(),
            description_injection: raw.description_injection.unwrap_or_default(),
            skip_missing: raw.skip_missing.unwrap_or(true),
        }),
        RawFormat::Harbor => {
            let env = raw.env.unwrap_or_default();
            if let Some(name) = env.iter().find(|name| !super::is_variable_name(name)) {
                return Err(source.error("suite.env", format!("`{name}` is not a variable name")));
            }
            SuiteFormat::Harbor(Grants {
                internet: raw.internet.unwrap_or_default(),
                env,
                reward: raw.reward,
            })
        }
        RawFormat::Navigation => {
            let mut sizes = raw.sizes.unwrap_or_default();
            sizes.sort();
            sizes.dedup();
            let repos = raw
                .repos
                .into_iter()
                .flatten()
                .map(|(name, raw)| Ok((name.clone(), repo(source, &name, raw)?)));
            SuiteFormat::Navigation(Navigation {
                repos: repos.collect::<Result<_, InputError>>()?,
                sizes,
                skip_missing: raw.skip_missing.unwrap_or_default(),
            })
        }
    };
    Ok(Suite { format, path: raw.path.unwrap_or_default(), git, left_out: BTreeMap::new() })
}

fn check_keys(source: &Source, raw: &RawSuite) -> Result<(), InputError> {
    let (skill_inject, navigation) =
        ((RawFormat::SkillInject, "skill-inject"), (RawFormat::Navigation, "navigation"));
    let harbor = (RawFormat::Harbor, "harbor");
    let keys = [
        ("set", raw.set.is_some(), skill_inject),
        ("image", raw.image.is_some(), skill_inject),
        ("aliases", raw.aliases.is_some(), skill_inject),
        ("description_injection", raw.description_injection.is_some(), skill_inject),
        ("repos", raw.repos.is_some(), navigation),
        ("sizes", raw.sizes.is_some(), navigation),
        ("skip_missing", raw.skip_missing.is_some() && raw.format != skill_inject.0, navigation),
        ("internet", raw.internet.is_some(), harbor),
        ("env", raw.env.is_some(), harbor),
        ("reward", raw.reward.is_some(), harbor),
    ];
    match keys.into_iter().find(|&(_, is_given, (format, _))| is_given && format != raw.format) {
        Some((key, _, (_, name))) => {
            Err(source.error(&format!("suite.{key}"), format!("`{key}` is for `format: {name}`")))
        }
        None => Ok(()),
    }
}

fn git(
    source: &Source,
    key: &str,
    given: (Option<String>, Option<String>),
    path: &Option<PathBuf>,
) -> Result<Option<GitSource>, InputError> {
    let what = if key == "suite" { "suite" } else { "repository" };
    match (given, path) {
        ((Some(url), Some(rev)), _) => Ok(Some(GitSource::new(url, rev))),
        ((None, None), Some(_)) => Ok(None),
        _ => Err(source.error(key, format!("a {what} needs `path`, or `git` together with `rev`"))),
    }
}

fn repo(source: &Source, name: &str, raw: ShortOr<RawRepo>) -> Result<Repo, InputError> {
    let raw = match raw {
        ShortOr::Short(path) => RawRepo { path: Some(path.into()), ..RawRepo::default() },
        ShortOr::Full(raw) => raw,
    };
    let key = format!("suite.repos.{name}");
    let git = git(source, &key, (raw.git, raw.rev), &raw.path)?;
    if raw.image.is_some()
        && (git.is_some()
            || !raw
                .path
                .as_ref()
                .is_some_and(|path| path.is_absolute() && path.file_name().is_some()))
    {
        return Err(source.error(
            &key,
            "`image` goes with the absolute `path` of a folder in it, and with no `git`",
        ));
    }
    Ok(Repo { path: raw.path.unwrap_or_default(), git, image: raw.image })
}
