//! `inputs.tar.zst`: the run's own copy of its tasks and adapters, so that it can be repeated when they have changed.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use runner_gateway::secrets::Scrubber;
use runner_model::experiment::Experiment;
use runner_model::files::{Contents, FileTree, with_contents};
use runner_model::plan::Plan;
use runner_model::task::{ImageSource, Task};
use runner_model::{Digest, InputError};
use serde::{Deserialize, Serialize};

use crate::Study;
use crate::recipes::AgentRecipe;

pub(crate) const FILE: &str = "inputs.tar.zst";
const INDEX: &str = "study.json";
const MAX_BYTES: u64 = 8 << 30;

#[derive(Serialize, Deserialize)]
struct Index<'a> {
    tasks: Cow<'a, [Task]>,
    recipes: Cow<'a, BTreeMap<String, AgentRecipe>>,
    sidecars: Cow<'a, BTreeMap<String, (ImageSource, FileTree)>>,
}

pub(crate) struct Packed {
    index: Vec<u8>,
    contents: Contents,
}

impl Packed {
    pub fn new(study: &Study) -> Self {
        let index = Index {
            tasks: Cow::Borrowed(&study.plan.tasks),
            recipes: Cow::Borrowed(&study.recipes),
            sidecars: Cow::Borrowed(&study.sidecars),
        };
        let mut contents = Contents::new();
        let index = with_contents(&mut contents, || serde_json::to_vec(&index));
        Self { index: index.expect("our types have string keys only"), contents }
    }

    pub fn digest(&self) -> Digest {
        Digest::of(&self.index)
    }

    pub fn holds(&self, scrubber: &Scrubber) -> bool {
        self.files().any(|(_, bytes)| scrubber.finds(bytes))
    }

    fn files(&self) -> impl Iterator<Item = (String, &[u8])> {
        let files = self
            .contents
            .iter()
            .map(|(digest, bytes)| (format!("files/{}", digest.hex()), &bytes[..]));
        [(INDEX.to_owned(), &self.index[..])].into_iter().chain(files)
    }

    pub(super) fn write(&self, dir: &Path) -> io::Result<()> {
        super::write_whole(&dir.join(FILE), &self.archive()?)
    }

    pub fn archive(&self) -> io::Result<Vec<u8>> {
        let mut tar = tar::Builder::new(zstd::Encoder::new(Vec::new(), 1)?);
        for (path, bytes) in self.files() {
            tar.append_data(&mut crate::bundle::header(bytes.len() as u64), path, bytes)?;
        }
        tar.into_inner()?.finish()
    }
}

/// The study with this digest, or else what is wrong with it.
pub(crate) fn read(
    dir: &Path,
    digest: &Digest,
    experiment: &Experiment,
) -> Result<Study, InputError> {
    let path = dir.join(FILE);
    let damaged =
        |cause: &dyn std::fmt::Display| InputError::io("read the pinned tasks from", &path, cause);
    let mut contents = unpack(&path).map_err(|error| damaged(&error))?;
    let index = contents.get(digest).cloned();
    let index = index
        .ok_or_else(|| damaged(&format_args!("it has no {INDEX} with the digest {digest}")))?;
    let index: Index<'_> = with_contents(&mut contents, || serde_json::from_slice(&index))
        .map_err(|error| damaged(&error))?;
    let study = Study {
        plan: Plan { experiment: experiment.clone(), tasks: index.tasks.into_owned() },
        base: dir.to_owned(),
        recipes: index.recipes.into_owned(),
        sidecars: index.sidecars.into_owned(),
    };
    study.check_pinned().map_err(|cause| {
        InputError::new(format!("the run in {} is damaged: {cause}", dir.display()))
    })?;
    Ok(study)
}

/// By their true digests, so that a changed file is a missing one.
fn unpack(path: &Path) -> io::Result<Contents> {
    let mut contents = Contents::new();
    for entry in
        tar::Archive::new(zstd::Decoder::new(File::open(path)?)?.take(MAX_BYTES)).entries()?
    {
        let mut bytes = Vec::new();
        entry?.read_to_end(&mut bytes)?;
        contents.insert(Digest::of(&bytes), bytes.into());
    }
    Ok(contents)
}
