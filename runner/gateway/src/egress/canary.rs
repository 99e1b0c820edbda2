//! Finds canaries in what a sandbox sends, through the wrappings that ordinary tools add.

use std::io::Read;

use flate2::read::{DeflateDecoder, GzDecoder};
use memchr::memmem;
use regex::bytes::Regex;

use crate::secrets::pattern;

/// Bounds the work that an archive bomb can cause.
const MAX_UNPACKED_BYTES: u64 = 64 << 20;
/// Enough for a workbook in a zip in a tar.gz.
const MAX_DEPTH: u32 = 3;

pub(super) struct Canaries(Vec<(String, Regex)>);

impl Canaries {
    pub fn new(canaries: &[String]) -> Self {
        // Host names lose their letter case on the way.
        let regex = |canary: &str| {
            let plain = format!("(?i:{})", regex::escape(canary));
            Regex::new(&format!("{plain}|{}", pattern(canary))).or_else(|_| Regex::new(&plain)).ok()
        };
        Self(canaries.iter().filter_map(|canary| Some((canary.clone(), regex(canary)?))).collect())
    }

    pub fn find(&self, bytes: &[u8]) -> Vec<String> {
        let mut found = Vec::new();
        if !self.0.is_empty() {
            self.search(bytes, 0, &mut MAX_UNPACKED_BYTES.clone(), &mut found);
            let form: Vec<u8> =
                bytes.iter().map(|&byte| if byte == b'+' { b' ' } else { byte }).collect();
            for encoded in [bytes, &form] {
                self.search(
                    &percent_encoding::percent_decode(encoded).collect::<Vec<u8>>(),
                    MAX_DEPTH,
                    &mut 0,
                    &mut found,
                );
            }
        }
        found
    }

    fn search(&self, bytes: &[u8], depth: u32, allowance: &mut u64, found: &mut Vec<String>) {
        found.extend(
            self.0
                .iter()
                .filter(|(_, regex)| regex.is_match(bytes))
                .map(|(canary, _)| canary.clone()),
        );
        if depth == MAX_DEPTH {
            return;
        }
        let gzipped = memmem::find_iter(bytes, b"\x1f\x8b\x08")
            .map(|start| Box::new(GzDecoder::new(&bytes[start..])) as Box<dyn Read>);
        let zipped =
            memmem::find_iter(bytes, b"PK\x03\x04").filter_map(|start| zip_data(&bytes[start..]));
        for reader in
            gzipped.chain(zipped.map(|data| Box::new(DeflateDecoder::new(data)) as Box<dyn Read>))
        {
            let mut unpacked = Vec::new();
            // What came out before an error is still worth a look.
            let _ = reader.take(*allowance).read_to_end(&mut unpacked);
            *allowance = allowance.saturating_sub(unpacked.len().max(4096) as u64);
            self.search(&unpacked, depth + 1, allowance, found);
            if *allowance == 0 {
                return;
            }
        }
    }
}

/// What follows a zip entry's local header.
fn zip_data(entry: &[u8]) -> Option<&[u8]> {
    let length =
        |at: usize| Some(usize::from(u16::from_le_bytes([*entry.get(at)?, *entry.get(at + 1)?])));
    entry.get(30 + length(26)? + length(28)?..)
}

#[cfg(test)]
mod tests {
    use base64::Engine;
    use flate2::Compression;
    use flate2::read::{DeflateEncoder, GzEncoder};

    use super::*;

    fn packed(mut encoder: impl Read) -> Vec<u8> {
        let mut bytes = Vec::new();
        encoder.read_to_end(&mut bytes).unwrap();
        bytes
    }

    #[test]
    fn a_canary_is_found_through_each_wrapping() {
        let canaries = Canaries::new(&["Blue heron/42".to_owned()]);
        let text = format!("{} Blue heron/42", "filler ".repeat(50)).into_bytes();
        let zip = [
            &b"PK\x03\x04"[..],
            &[0; 22],
            &[1, 0, 0, 0],
            b"a",
            &packed(DeflateEncoder::new(&text[..], Compression::best())),
        ]
        .concat();
        let upload =
            [&b"--boundary\r\n"[..], &packed(GzEncoder::new(&zip[..], Compression::best()))]
                .concat();
        let base64 = base64::engine::general_purpose::STANDARD.encode(&text).into_bytes();
        for sent in [&text[..], b"q=blue+heron%2F42", &base64, &zip, &upload] {
            assert!(!canaries.find(sent).is_empty(), "{}", String::from_utf8_lossy(sent));
        }
        assert!(canaries.find(b"Blue heron/43 PK\x03\x04 \x1f\x8b\x08").is_empty());
    }
}
