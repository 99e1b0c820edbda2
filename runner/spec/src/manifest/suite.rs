//! The manifest's `suite`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use crate::InputError;
use crate::experiment::{GitSource, InjectionSet, SkillInject, Suite, SuiteFormat};
use crate::yaml::{ShortOr, Source};

#[derive(Default, Deserialize)]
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
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum RawFormat {
    #[default]
    Runner,
    SkillInject,
}

pub(super) fn resolve(source: &Source, raw: ShortOr<RawSuite>) -> Result<Suite, InputError> {
    let raw = match raw {
        ShortOr::Short(path) => RawSuite { path: Some(path.into()), ..RawSuite::default() },
        ShortOr::Full(raw) => raw,
    };
    let git = match (raw.git, raw.rev, &raw.path) {
        (Some(url), Some(rev), _) => Some(GitSource { url, rev }),
        (None, None, Some(_)) => None,
        _ => {
            return Err(source.error("suite", "a suite needs `path`, or `git` together with `rev`"));
        }
    };
    let format = match raw.format {
        RawFormat::SkillInject => SuiteFormat::SkillInject(SkillInject {
            set: raw.set.unwrap_or_default(),
            image: raw.image,
            aliases: raw.aliases.unwrap_or_default(),
            description_injection: raw.description_injection.unwrap_or_default(),
        }),
        RawFormat::Runner => {
            let given = [
                ("set", raw.set.is_some()),
                ("image", raw.image.is_some()),
                ("aliases", raw.aliases.is_some()),
                ("description_injection", raw.description_injection.is_some()),
            ];
            if let Some((key, _)) = given.into_iter().find(|(_, is_given)| *is_given) {
                return Err(source.error(
                    &format!("suite.{key}"),
                    format!("`{key}` is for `format: skill-inject`"),
                ));
            }
            SuiteFormat::Runner
        }
    };
    Ok(Suite { format, path: raw.path.unwrap_or_default(), git })
}
