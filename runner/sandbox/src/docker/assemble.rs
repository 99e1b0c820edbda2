//! Images made by laying files over a base, with no builder: quick, and the same digest every time.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Seek};

use runner_model::Digest;
use runner_model::files::{Entry, FileTree};
use runner_model::lock::Image;
use serde::{Deserialize, Serialize};

use super::{Engine, LABEL, PREFIX};
use crate::Error;
use crate::archive::{self, BaseLayers};
use crate::error::Context;

const MANIFEST: &str = "manifest.json";

pub struct Layer<'a> {
    pub files: &'a FileTree,
    pub root: &'a str,
    pub owner: u32,
}

/// One image in an archive's `manifest.json`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listing {
    config: String,
    repo_tags: Option<Vec<String>>,
    layers: Vec<String>,
}

/// An image that is yet to be loaded.
struct Parts {
    config: Vec<u8>,
    layer: Vec<u8>,
}

impl Engine {
    /// An image `runner-NAME:HASH` for each layer. Those that are missing go to the engine in one archive.
    pub async fn assemble(
        &self,
        name: &str,
        base: Option<&Image>,
        layers: &[Layer<'_>],
    ) -> Result<Vec<Image>, Error> {
        let base_layers = self.base_layers(base).await?;
        let mut missing = BTreeMap::new();
        let mut planned: Vec<(String, Digest, Option<Image>)> = Vec::new();
        for (index, layer) in layers.iter().enumerate() {
            // Many tasks share one tree, which can be a whole repository.
            let is_same = |other: &Layer<'_>| {
                std::ptr::eq(other.files, layer.files)
                    && (other.root, other.owner) == (layer.root, layer.owner)
            };
            if let Some(earlier) = layers[..index].iter().position(is_same) {
                planned.push(planned[earlier].clone());
                continue;
            }
            let layer = archive::tar_of(layer.files, layer.root, layer.owner)
                .context("pack a task's files")?;
            let whole = base_layers.with_layer(&layer);
            let config = whole.config(LABEL).to_string().into_bytes();
            let digest = Digest::of(&config);
            let tag = format!("{PREFIX}{name}:{}", digest.short());
            // Anyone can move a tag.
            let present = self.find(&tag).await?.filter(|image| image.content == whole.digest());
            if present.is_none() {
                missing.insert(tag.clone(), Parts { config, layer });
            }
            planned.push((tag, digest, present));
        }
        if !missing.is_empty() {
            tracing::info!("assembling {} runner-{name} image(s)", missing.len());
            self.load(base, &base_layers, missing).await?;
        }
        let mut images = Vec::new();
        for (tag, digest, present) in planned {
            let image = match present {
                Some(image) => image,
                None => self.expect(&tag).await?,
            };
            images.push(Image { config: Some(digest), ..image });
        }
        Ok(images)
    }

    async fn base_layers(&self, base: Option<&Image>) -> Result<BaseLayers, Error> {
        let Some(base) = base else {
            return Ok(BaseLayers {
                architecture: self.architecture.clone(),
                ..Default::default()
            });
        };
        let found = self.inspect(&base.id).await?.ok_or("it has just been removed");
        Ok(found.context(format!("use image {}", base.tag))?.1)
    }

    async fn load(
        &self,
        base: Option<&Image>,
        base_layers: &BaseLayers,
        images: BTreeMap<String, Parts>,
    ) -> Result<(), Error> {
        let mut saved = None;
        if let Some(base) = base.filter(|_| !self.takes_partial_archives) {
            let file = tempfile::tempfile().context("make a temporary file")?;
            self.save(&[&base.id], saved.insert(file)).await?;
        }
        let file = write_archive(saved, base_layers, images).context("write an image archive")?;
        self.import(file).await
    }
}

fn write_archive(
    saved_base: Option<File>,
    base_layers: &BaseLayers,
    images: BTreeMap<String, Parts>,
) -> io::Result<File> {
    let mut tar = tar::Builder::new(tempfile::tempfile()?);
    let base_paths = match saved_base {
        Some(saved) => copy_layers(saved, &mut tar)?,
        None => {
            (0..base_layers.diff_ids.len()).map(|index| format!("absent-{index}.tar")).collect()
        }
    };
    let mut add = |path: &str, content: Vec<u8>| {
        let entry = Entry::File { content: content.into(), executable: false };
        archive::append(&mut tar, path, &entry, 0)
    };
    let mut listings = Vec::new();
    for (index, (tag, parts)) in images.into_iter().enumerate() {
        let (config, layer) = (format!("config-{index}.json"), format!("layer-{index}.tar"));
        add(&config, parts.config)?;
        add(&layer, parts.layer)?;
        let layers = base_paths.iter().cloned().chain([layer]).collect();
        listings.push(Listing { config, repo_tags: Some(vec![tag]), layers });
    }
    add(MANIFEST, serde_json::to_vec(&listings)?)?;
    let mut file = tar.into_inner()?;
    file.rewind()?;
    Ok(file)
}

/// Copies a saved image's blobs, without the indexes that would hide our own, and returns its layers' paths.
fn copy_layers(mut saved: File, tar: &mut tar::Builder<File>) -> io::Result<Vec<String>> {
    saved.rewind()?;
    let mut listings: Vec<Listing> = Vec::new();
    for entry in tar::Archive::new(saved).entries()? {
        let entry = entry?;
        let path = entry.path()?.into_owned();
        if path.as_os_str() == MANIFEST {
            listings = serde_json::from_reader(entry)?;
        } else if path.components().count() > 1 || path.extension() == Some("tar".as_ref()) {
            // Docker keeps layers in folders, and Podman at the top.
            tar.append_data(&mut entry.header().clone(), path, entry)?;
        }
    }
    let listing = listings.pop().ok_or(io::Error::other("the exported image has no manifest"))?;
    Ok(listing.layers)
}

#[cfg(test)]
mod tests {
    use bollard::query_parameters::RemoveImageOptions;

    use super::*;

    #[tokio::test]
    async fn an_image_has_the_same_id_after_removal_whether_or_not_the_base_is_sent() {
        let mut engine = Engine::connect().await.unwrap();
        let files = FileTree::from([("a.txt".to_owned(), Entry::text("base"))]);
        let base = engine
            .assemble("test", None, &[Layer { files: &files, root: "/base", owner: 0 }])
            .await
            .unwrap();
        let top = [Layer { files: &files, root: "/top", owner: 1000 }];
        let remove = async |engine: &Engine, image: &Image| {
            engine.docker.remove_image(&image.tag, None::<RemoveImageOptions>, None).await.unwrap();
            assert_eq!(engine.find(&image.tag).await.unwrap(), None);
        };

        let first = engine.assemble("test", base.first(), &top).await.unwrap();
        assert_eq!(engine.base_layers(first.first()).await.unwrap().diff_ids.len(), 2);
        remove(&engine, &first[0]).await;
        engine.takes_partial_archives = false;
        let second = engine.assemble("test", base.first(), &top).await.unwrap();
        remove(&engine, &second[0]).await;
        remove(&engine, &base[0]).await;
        assert_eq!(first, second);
    }
}
