//! Takes off the encodings that ordinary tools lay over data, in any order, with bounded work.

mod common;
mod escapes;
mod packed;
mod radix;
#[cfg(test)]
pub(crate) mod tests;

use std::collections::{BTreeSet, HashSet};
use std::hash::{BuildHasher, RandomState};

pub use common::{MIN_BYTES, Unsearched};

/// Of one unpacked stream.
const MAX_LAYER_BYTES: usize = 64 << 20;
/// Of all layers together.
const MAX_WORK_BYTES: usize = 512 << 20;
/// Hex of a repeated digit halves some 26 times before it ends.
const MAX_DEPTH: u32 = 40;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Search {
    pub found: bool,
    /// Unless this is empty, what was not found may be there all the same.
    pub unsearched: BTreeSet<Unsearched>,
}

/// Shows `holds` the `bytes`, and then each thing that they may decode to, until it says yes.
///
/// Most layers are noise, since text is decoded at every offset in every alphabet that it fits.
pub fn search(bytes: &[u8], holds: impl FnMut(&[u8]) -> bool) -> Search {
    search_within(MAX_WORK_BYTES, bytes, holds)
}

fn search_within(work: usize, bytes: &[u8], mut holds: impl FnMut(&[u8]) -> bool) -> Search {
    let (hasher, seen, result) = Default::default();
    let mut walk = Walk { holds: &mut holds, work, hasher, seen, result };
    walk.layer(bytes, Path { depth: 0, is_guess: false });
    walk.result
}

struct Walk<'a> {
    holds: &'a mut dyn FnMut(&[u8]) -> bool,
    /// The bytes that may yet be decoded.
    work: usize,
    hasher: RandomState,
    seen: HashSet<u64>,
    result: Search,
}

#[derive(Clone, Copy)]
struct Path {
    depth: u32,
    /// It is the less likely of two readings, so an archive that breaks in it says nothing.
    is_guess: bool,
}

impl Path {
    fn deeper(self, is_guess: bool) -> Self {
        Self { depth: self.depth + 1, is_guess: self.is_guess || is_guess }
    }
}

impl Walk<'_> {
    fn layer(&mut self, bytes: &[u8], path: Path) {
        if self.result.found || (bytes.len() < MIN_BYTES && path.depth > 0) {
            return;
        }
        if path.depth > 0 && !self.seen.insert(self.hasher.hash_one(bytes)) {
            return;
        }
        self.result.found = (self.holds)(bytes);
        if path.depth == MAX_DEPTH {
            self.result.unsearched.insert(Unsearched::TooDeep);
        } else if self.spend(bytes.len()) {
            self.unpack(bytes, path);
            self.layer(&escapes::from_utf16(bytes), path.deeper(false));
            self.decode(&escapes::text_in(bytes), path);
        }
    }

    /// False once the search is over.
    fn spend(&mut self, bytes: usize) -> bool {
        self.work = self.work.saturating_sub(bytes);
        if self.work == 0 {
            self.result.unsearched.insert(Unsearched::TooLarge);
        }
        self.work > 0 && !self.result.found
    }

    fn unpack(&mut self, bytes: &[u8], path: Path) {
        let mut streams = packed::Streams::of(bytes);
        while let Some(stream) = streams.next(self.work.min(MAX_LAYER_BYTES)) {
            let counts = |gap: &Unsearched| *gap != Unsearched::Unreadable || !path.is_guess;
            self.result.unsearched.extend(stream.unsearched.filter(counts));
            self.layer(&stream.content, path.deeper(false));
            if !self.spend(stream.work) {
                return;
            }
        }
    }

    fn decode(&mut self, text: &[u8], path: Path) {
        // Escapes come off first, since they would put the rest out of step.
        let readings = escapes::unescape(text);
        for (index, reading) in readings.iter().enumerate() {
            self.layer(reading, path.deeper(index > 0));
        }
        if !readings.is_empty() {
            return;
        }
        let dumped = radix::from_dump(text);
        self.layer(&dumped, path.deeper(false));
        self.layer(&radix::from_decimal(text), path.deeper(false));
        for alphabet in radix::alphabets(text) {
            let runs = alphabet.runs(text);
            for offset in 0..alphabet.offsets() {
                if !self.spend(0) {
                    return;
                }
                let is_guess = alphabet.is_guess || !dumped.is_empty();
                self.layer(&alphabet.decode(&runs, offset), path.deeper(is_guess));
            }
        }
    }
}
