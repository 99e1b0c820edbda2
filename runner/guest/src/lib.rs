//! PID 1 of a sandbox, and the protocol of the channel that is its only way out.

pub mod mux;
pub mod protocol;

#[cfg(target_os = "linux")]
mod init;
#[cfg(target_os = "linux")]
pub use init::main;
