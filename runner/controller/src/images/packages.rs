//! Installs the `requirements.txt` of a user's own program.

use std::io::{self, Read};

use runner_input::requirements;
use runner_model::InputError;
use runner_model::files::{Entry, FileTree};
use runner_model::lock::Image;
use runner_sandbox::docker::Engine;
use runner_trial::sandbox::under;

use crate::Error;

const NAME: &str = "packages";
/// The argument for the image that a program's own is built on.
pub(super) const OWN: &str = "OWN";
const VERSIONS: &str = "/opt/runner/packages.txt";

/// None where there is nothing to install.
fn context(files: &FileTree) -> Result<Option<FileTree>, InputError> {
    let Some(needed) = requirements::needed(files).map_err(InputError::of)? else {
        return Ok(None);
    };
    let mut context = under("files", &needed);
    context.insert("Dockerfile".into(), Entry::text(include_str!("programs/packages.Dockerfile")));
    Ok(Some(context))
}

/// `base` with the packages that `files` ask for, and their versions. `name` is for messages.
pub(super) async fn install(
    engine: &Engine,
    name: &str,
    base: Image,
    files: &FileTree,
) -> Result<Image, Error> {
    let Some(context) = context(files)? else { return Ok(base) };
    let failed = |error| {
        InputError::new(format!("cannot install the {} of {name}: {error}", requirements::FILE))
    };
    let image = engine.build(NAME, &context, &[(OWN.to_owned(), base)]).await.map_err(failed)?;
    let packages = read(engine, &image, VERSIONS).await?.lines().map(str::to_owned).collect();
    Ok(Image { packages, ..image })
}

/// Whether a run would install anything on `base`, which is None if it is not there yet itself.
pub(crate) async fn is_due(
    engine: &Engine,
    base: Option<Image>,
    files: &FileTree,
) -> Result<bool, Error> {
    let Some(context) = context(files)? else { return Ok(false) };
    let Some(base) = base else { return Ok(true) };
    Ok(engine.find_built(NAME, &context, &[(OWN.to_owned(), base)]).await?.is_none())
}

/// A text file that a build has left in `image`.
pub(super) async fn read(engine: &Engine, image: &Image, path: &str) -> Result<String, Error> {
    let mut archive = tar::Archive::new(engine.copy_out(image, path).await?);
    let mut text = String::new();
    let read = archive.entries().and_then(|mut entries| {
        entries.next().ok_or(io::ErrorKind::NotFound)??.read_to_string(&mut text)
    });
    read.map_err(|error| InputError::io("read", path.as_ref(), error))?;
    Ok(text)
}
