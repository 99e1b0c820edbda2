//! PID 1 of every sandbox. `runner` looks for it beside itself.

use std::process::ExitCode;

#[cfg(target_os = "linux")]
fn main() -> ExitCode {
    runner_guest::main()
}

#[cfg(not(target_os = "linux"))]
fn main() -> ExitCode {
    eprintln!("the guest runs only on Linux; set RUNNER_GUEST to a Linux build of it");
    ExitCode::from(2)
}
