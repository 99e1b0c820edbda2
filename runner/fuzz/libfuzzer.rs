//! Runs the group that `FUZZ_GROUP` names under libFuzzer. `run.sh` builds it with coverage.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use runner_fuzz::{GROUPS, Target, mutate};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let name = std::env::var("FUZZ_GROUP").unwrap_or_default();
    let Some((_, target)) = GROUPS.into_iter().find(|(group, _)| *group == name) else {
        eprintln!("set FUZZ_GROUP to one of: {}", GROUPS.map(|(group, _)| group).join(", "));
        std::process::exit(2)
    };
    target
});

fuzz_target!(|input: &[u8]| {
    TARGET(input);
});

fuzz_mutator!(|buffer: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let changed = seed.is_multiple_of(2).then(|| mutate::json(&buffer[..size], seed.into()));
    match changed.flatten().filter(|changed| changed.len() <= max_size) {
        Some(changed) => {
            buffer[..changed.len()].copy_from_slice(&changed);
            changed.len()
        }
        None => fuzzer_mutate(buffer, size, max_size),
    }
});
