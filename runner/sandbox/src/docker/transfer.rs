//! Finds a pinned image again, and moves images out of one engine and into another.

use std::fs::File;
use std::io::{Seek, Write};
use std::pin::pin;

use bollard::BollardRequest;
use bollard::models::ContainerCreateBody;
use bollard::query_parameters::{DownloadFromContainerOptions, LogsOptions, TagImageOptions};
use futures::{Stream, StreamExt};
use runner_model::lock::Image;
use tokio_util::io::ReaderStream;

use super::Engine;
use super::lifecycle::{NEVER_STARTED, helper};
use crate::Error;
use crate::error::{Cause, Context};

/// Exported images have this name, so that loading them moves none of the user's tags.
const PINNED: &str = "runner-pinned";

impl Engine {
    /// The image with exactly the pinned content, wherever its tag points now.
    pub async fn find_pinned(&self, pinned: &Image) -> Result<Option<Image>, Error> {
        let exported = format!("{PINNED}:{}", pinned.content.short());
        for name in [&pinned.id, &exported, &pinned.tag].into_iter().chain(&pinned.repo_digest) {
            if let Some(image) =
                self.find(name).await?.filter(|image| image.content == pinned.content)
            {
                return Ok(Some(Image { id: image.id, ..pinned.clone() }));
            }
        }
        Ok(None)
    }

    /// Also pulls it by its digest, if it came from a registry. It is never built.
    pub async fn restore(&self, pinned: &Image) -> Result<Option<Image>, Error> {
        let found = self.find_pinned(pinned).await?;
        let Some(digest) = pinned.repo_digest.as_ref().filter(|_| found.is_none()) else {
            return Ok(found);
        };
        let pulled = self.pull(digest).await.inspect_err(|error| tracing::warn!("{error}")).ok();
        let pulled = pulled.filter(|image| image.content == pinned.content);
        Ok(pulled.map(|image| Image { id: image.id, ..pinned.clone() }))
    }

    /// Writes an archive from which [`Engine::import`] makes the images findable by their pins.
    pub async fn export(&self, images: &[Image], out: &mut impl Write) -> Result<(), Error> {
        let mut names = Vec::new();
        for image in images {
            let tag = image.content.short();
            let options =
                TagImageOptions { repo: Some(PINNED.to_owned()), tag: Some(tag.to_owned()) };
            let tagged = self.docker.tag_image(&image.id, Some(options)).await;
            tagged.context(format!("tag image {}", image.tag))?;
            names.push(format!("{PINNED}:{tag}"));
        }
        self.save(&Vec::from_iter(names.iter().map(String::as_str)), out).await
    }

    pub(super) async fn save(&self, names: &[&str], out: &mut impl Write) -> Result<(), Error> {
        write_all(self.docker.export_images(names), out).await.context("export images")
    }

    /// A tar archive of what `image` has at `path`.
    pub async fn copy_out(&self, image: &Image, path: &str) -> Result<File, Error> {
        let action = format!("copy {path} out of {}", image.tag);
        let body = helper(image, NEVER_STARTED);
        let id = self.docker.create_container(None, body).await.context(&action)?.id;
        let copied = async {
            let mut file = tempfile::tempfile()?;
            let options = DownloadFromContainerOptions { path: path.to_owned() };
            write_all(self.docker.download_from_container(&id, Some(options)), &mut file).await?;
            file.rewind()?;
            Ok::<_, Cause>(file)
        };
        let copied = copied.await.context(action);
        self.remove_container(&id).await.and(copied)
    }

    /// Runs `command` in `image` with no network, and fails with what it printed unless it succeeds.
    pub async fn try_command(&self, image: &Image, command: &[&str]) -> Result<(), Error> {
        let action = format!("run `{}` in {}", command.join(" "), image.tag);
        let body = ContainerCreateBody { network_disabled: Some(true), ..helper(image, command) };
        let id = self.docker.create_container(None, body).await.context(&action)?.id;
        let ran = async {
            self.docker.start_container(&id, None).await.context(&action)?;
            if let Some(Ok(_)) = self.docker.wait_container(&id, None).boxed().next().await {
                return Ok(());
            }
            let lines =
                self.docker.logs(&id, Some(LogsOptions { stderr: true, ..Default::default() }));
            let cause: String =
                lines.filter_map(async |line| Some(line.ok()?.to_string())).collect().await;
            Err(Error::engine(&action, runner_model::text::excerpt(&cause, 600)))
        };
        let ran = ran.await;
        self.remove_container(&id).await.and(ran)
    }

    pub async fn import(&self, archive: File) -> Result<(), Error> {
        let chunks = ReaderStream::with_capacity(tokio::fs::File::from_std(archive), 256 << 10);
        let request = BollardRequest::new(bollard::body_try_stream(chunks));
        self.follow("load images", "/images/load", &[("quiet", "true")], request).await
    }
}

async fn write_all(
    chunks: impl Stream<Item = Result<impl AsRef<[u8]>, bollard::errors::Error>>,
    out: &mut impl Write,
) -> Result<(), Cause> {
    let mut chunks = pin!(chunks);
    while let Some(chunk) = chunks.next().await {
        out.write_all(chunk?.as_ref())?;
    }
    Ok(())
}
