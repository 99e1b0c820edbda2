//! Makes every image and volume that a plan needs, before the first trial starts.

mod agent;
mod build;
pub(crate) mod packages;
mod pinned;
mod pins;

pub(crate) use build::{
    Workspace, Workspaces, all, base, build, find_base, find_built, guest, linux_program,
};
pub(crate) use pinned::{restore_some, to_export};
pub(crate) use pins::{Pins, Unbuilt};
