//! A run's folder, its journal, its bucket and its bundle.

pub mod actions;
pub mod bundle;
pub mod durable;
pub mod evidence;
pub mod files;
pub mod folder;
pub mod inputs;
pub mod recording;
pub mod remote;
pub mod run_dir;
