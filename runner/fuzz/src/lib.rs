//! Fuzz targets for runner's own parsers. Each group is one file, and `run.sh` runs them under libFuzzer.

mod channel;
mod journal;
mod manifests;
pub mod mutate;
mod replies;
mod streams;
mod translation;

/// Panics where a property does not hold. Returns whether any parser accepted the input.
pub type Target = fn(&[u8]) -> bool;

/// Each has a folder of its name in `seeds/`.
pub const GROUPS: [(&str, Target); 6] = [
    ("streams", streams::run),
    ("translation", translation::run),
    ("channel", channel::run),
    ("journal", journal::run),
    ("replies", replies::run),
    ("manifests", manifests::run),
];

fn lines(input: &[u8]) -> impl Iterator<Item = &[u8]> {
    input.split(|&byte| byte == b'\n')
}

/// Pieces of 1 to 16 bytes. The input chooses their sizes, so a finding can be replayed.
fn chunks(mut input: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let size = 1 + (usize::from(*input.first()?) + input.len()) % 16;
        input.split_off(..size.min(input.len()))
    })
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::*;

    #[test]
    fn every_seed_is_accepted_and_has_its_groups_properties() {
        for (group, target) in GROUPS {
            let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("seeds").join(group);
            let seeds = Vec::from_iter(fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()));
            assert!(!seeds.is_empty(), "{group}");
            for seed in seeds {
                assert!(target(&fs::read(&seed).unwrap()), "{}", seed.display());
            }
            assert!(!target(b"?\n"), "{group}");
        }
    }
}
