//! Links `runner-guest` statically, so that it starts in any image, under a plain `cargo install` too.
//!
//! Cargo has no per-binary `+crt-static`. So the shared libraries that std asks for are shadowed,
//! for that binary alone, by linker scripts that name the static ones.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    // `runner init` has these compiled in, and cargo cannot see that by itself.
    for path in ["build.rs", "../../example", "../../images", "../../manifests", "../../tasks"] {
        println!("cargo::rerun-if-changed={path}");
    }
    let is = |name: &str, value: &str| env::var(name).is_ok_and(|set| set == value);
    if !is("CARGO_CFG_TARGET_OS", "linux") || !is("CARGO_CFG_TARGET_ENV", "gnu") {
        return Ok(());
    }
    let dir = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    for library in ["c", "gcc_s", "util", "rt", "pthread", "dl"] {
        fs::write(
            dir.join(format!("lib{library}.so")),
            "GROUP(-l:libc.a -l:libgcc_eh.a -l:libgcc.a)\n",
        )?;
    }
    fs::write(dir.join("libm.so"), "GROUP(-l:libm.a)\n")?;
    println!("cargo::rustc-link-arg-bin=runner-guest=-L{}", dir.display());
    println!("cargo::rustc-link-arg-bin=runner-guest=-static-pie");
    Ok(())
}
