//! YAML that users write: manifests with their matrices, checks, solutions, and a skill's frontmatter.
//!
//! The input is one file, which is read as each of these.

use std::collections::BTreeMap;

use runner_input::checks::{self, RawCheck};
use runner_input::frontmatter;
use runner_input::manifest::{self, Choices};
use runner_input::steps::RawSteps;
use runner_input::yaml::Source;
use runner_kinds::Loader;
use runner_model::InputError;
use runner_model::experiment::Experiment;
use runner_model::skill::Skill;
use serde::Deserialize;

const FILE: &str = "experiment.yaml";

pub(crate) fn run(input: &[u8]) -> bool {
    let Ok(source) = Source::new(FILE, input) else { return false };
    let is_skill = input.starts_with(b"---") && skill(input);
    let is_task = input.starts_with(b"checks") && task(&source);
    match experiment(source) {
        Ok(experiment) => {
            // A run's lock stores it, and a resume reads it back.
            let stored = serde_json::to_string(&experiment).expect("it can be stored");
            let read: Experiment = serde_json::from_str(&stored).expect("it can be read back");
            assert_eq!(serde_json::to_string(&read).ok(), Some(stored));
            true
        }
        Err(error) => {
            assert!(error.to_string().contains(FILE), "the file is not named: {error}");
            is_skill || is_task
        }
    }
}

/// Reads no file that the manifest names.
fn experiment(source: Source) -> Result<Experiment, InputError> {
    let source = manifest::expand(source)?;
    let choices =
        Choices { formats: runner_kinds::formats(), defences: runner_defences::choices() };
    let mut experiment = manifest::parse(&source, |_| Ok("Some text.".to_owned()), &choices)?;
    runner_defences::resolve(&source, &mut experiment.conditions)?;
    Loader::new(&source, &mut experiment)?;
    Ok(experiment)
}

fn task(source: &Source) -> bool {
    #[derive(Deserialize)]
    struct Task {
        checks: BTreeMap<String, Vec<RawCheck>>,
        solution: Option<RawSteps>,
    }
    let Ok(Task { checks, solution }) = source.parse() else { return false };
    let verbatim = |text: &str| Ok(text.to_owned());
    let resolve = || {
        let mut lists = checks.iter();
        lists.all(|(key, raw)| {
            checks::resolve(source, &format!("checks.{key}"), raw, verbatim).is_ok()
        }) && solution.is_none_or(|steps| steps.resolve(source, "solution", true, verbatim).is_ok())
    };
    // Compiled patterns are kept until their thread ends, and would add up over many inputs.
    std::thread::scope(|scope| {
        scope.spawn(resolve).join().expect("the checks resolve or are refused")
    })
}

/// Returns whether it has frontmatter.
fn skill(document: &[u8]) -> bool {
    let document = String::from_utf8_lossy(document).into_owned();
    let written = Skill { name: "a".to_owned(), document, files: Default::default() };
    let mut mended = written.clone();
    frontmatter::mend(&mut mended);
    assert!(mended.document.ends_with(written.split().1), "mending loses the body");
    // Brackets count towards the bound on nesting, even within a text.
    if mended.document.matches(['[', '{']).count() < 1000 {
        let mut twice = mended.clone();
        frontmatter::mend(&mut twice);
        assert_eq!(twice.document, mended.document, "what is mended needs mending");
    }
    !written.split().0.is_empty()
}
