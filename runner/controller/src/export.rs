//! `runner export`: a run and its images in one file.

use std::path::Path;

use runner_model::journal::Detail;
use runner_store::remote::{Extent, Place};
use runner_store::{bundle, run_dir};

use crate::{Error, Study, connect, images};

/// Returns how many images went in.
pub async fn export(run: &Path, file: &Path) -> Result<usize, Error> {
    let place = Place::of(run, Extent::Everything)?;
    let dir = run_dir::locate(place.path())?;
    let lock = run_dir::read(&dir, Detail::Scores)?.lock;
    Study::unpack(&dir, &lock.study, &lock.experiment)?;
    let mut images = Vec::new();
    let write_images = async |mut out: &mut dyn std::io::Write| {
        if lock.guest.is_some() {
            let engine = connect().await?;
            images = images::to_export(&engine, &lock).await?;
            engine.export(&images, &mut out).await?;
        }
        Ok::<_, Error>(())
    };
    bundle::write(&dir, file, write_images).await?;
    Ok(images.len())
}
