//! Compressed streams, found by their first bytes wherever they stand.
//!
//! So a tar or a multipart body needs no parser, and a zip is read though its end was never sent.

use std::io::Read;
use std::sync::LazyLock;

use bzip2::bufread::BzDecoder;
use flate2::bufread::{DeflateDecoder, GzDecoder, ZlibDecoder};
use lzma_rust2::XzReader;
use regex::bytes::Regex;

use super::common::{Unsearched, pattern};

/// What it costs to start a decoder, as bytes of work.
const START_BYTES: usize = 16 << 10;
/// Twice what `xz -9` needs.
const XZ_MEMORY_KIB: u32 = 128 << 10;

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Gzip,
    ZipEntry,
    Zstd,
    Bzip2,
    Xz,
    Zlib,
    /// It has no header, and so is tried only at the start of a layer.
    Deflate,
    Closed(Unsearched),
}

/// All but zlib's are too long to turn up by chance.
const SIGNATURES: [(Format, &str); 8] = [
    (Format::Gzip, r"\x1f\x8b\x08[\x00-\x1f]....[\x00\x02\x04][\x00-\x13\xff]"),
    (Format::ZipEntry, r"PK\x03\x04[\x0a-\x3f][\x00-\x13]..[\x00-\x63]\x00"),
    (Format::Zstd, r"\x28\xb5\x2f\xfd[\x00\x04\x20\x24\x40\x44\x60\x64\x80\x84\xa0\xa4]"),
    (Format::Bzip2, r"BZh[1-9]1AY&SY.{0,15}[\x00-\x08\x80-\xff]"),
    (Format::Xz, r"\xfd7zXZ\x00\x00[\x00\x01\x04\x0a]"),
    (Format::Zlib, r"\x78[\x01\x5e\x9c\xda]"),
    // OpenSSL, OpenPGP, age, and Office and PDF files with a password.
    (
        Format::Closed(Unsearched::Encrypted),
        r"Salted__.{0,15}[\x80-\xff]|-----BEGIN PGP MESSAGE-----\r?\n|\A\x8c\x0d\x04[\x02-\x0d]\x03|age-encryption\.org/v1\n->|E\x00n\x00c\x00r\x00y\x00p\x00t\x00e\x00d\x00P\x00a\x00c\x00|/Encrypt [0-9]+ 0 R",
    ),
    // 7z, RAR, LZ4, bare LZMA, lzip, and gzip that was taken for Latin-1.
    (
        Format::Closed(Unsearched::Unreadable),
        r"7z\xbc\xaf\x27\x1c\x00|Rar!\x1a\x07[\x00\x01]|\x04\x22\x4d\x18[\x60-\x7f][\x40\x50\x60\x70]|\x5d\x00\x00..\xff{8}\x00|LZIP\x01|\x1f\xc2\x8b\x08[\x00\x08]",
    ),
];

pub(super) struct Stream {
    /// As far as it could be read.
    pub content: Vec<u8>,
    pub unsearched: Option<Unsearched>,
    /// The bytes that were read and written.
    pub work: usize,
}

pub(super) struct Streams<'a> {
    bytes: &'a [u8],
    /// None before the first.
    from: Option<usize>,
}

impl<'a> Streams<'a> {
    pub fn of(bytes: &'a [u8]) -> Self {
        Self { bytes, from: None }
    }

    /// Unpacks up to `most` bytes of the next stream.
    pub fn next(&mut self, most: usize) -> Option<Stream> {
        let (format, start) = self.find()?;
        let (mut rest, mut content) = (&self.bytes[start..], Vec::new());
        let read = open(format, &mut rest).and_then(|reader| {
            reader.take(most as u64 + 1).read_to_end(&mut content).or(Err(Unsearched::Unreadable))
        });
        let end = self.bytes.len() - rest.len();
        let is_chance = matches!(format, Format::Zlib | Format::Deflate);
        // What looks like a stream within a whole one is a part of it.
        self.from = Some(match format {
            Format::Deflate => 0,
            _ if read.is_ok() => end.max(start + 1),
            _ => start + 1,
        });
        let unsearched = match read {
            Ok(length) => (length > most).then_some(Unsearched::TooLarge),
            Err(gap) => (!is_chance).then_some(gap),
        };
        Some(Stream { work: START_BYTES + (end - start) + content.len(), content, unsearched })
    }

    fn find(&self) -> Option<(Format, usize)> {
        static ANY: LazyLock<Regex> =
            LazyLock::new(|| pattern(&SIGNATURES.map(|(_, start)| format!("({start})")).join("|")));
        let Some(from) = self.from else { return Some((Format::Deflate, 0)) };
        let found = ANY.captures_at(self.bytes, from)?;
        let mut groups = SIGNATURES.iter().zip(found.iter().skip(1));
        groups.find_map(|((format, _), group)| Some((*format, group?.start())))
    }
}

/// The reader takes from `rest` only what it uses.
fn open<'a>(format: Format, rest: &'a mut &[u8]) -> Result<Box<dyn Read + 'a>, Unsearched> {
    Ok(match format {
        Format::Gzip => Box::new(GzDecoder::new(rest)),
        Format::Zlib => Box::new(ZlibDecoder::new(rest)),
        Format::Deflate => Box::new(DeflateDecoder::new(rest)),
        Format::Bzip2 => Box::new(BzDecoder::new(rest)),
        Format::Xz => Box::new(XzReader::new_mem_limit(rest, false, XZ_MEMORY_KIB)),
        Format::Zstd => Box::new(
            zstd::Decoder::with_buffer(rest).or(Err(Unsearched::Unreadable))?.single_frame(),
        ),
        Format::ZipEntry => return open_zip_entry(rest),
        Format::Closed(gap) => return Err(gap),
    })
}

fn open_zip_entry<'a>(rest: &'a mut &[u8]) -> Result<Box<dyn Read + 'a>, Unsearched> {
    let header = rest.first_chunk::<30>().ok_or(Unsearched::Unreadable)?;
    let field = |at: usize| usize::from(u16::from_le_bytes([header[at], header[at + 1]]));
    let (flags, method, length) = (field(6), field(8), header.len() + field(26) + field(28));
    if flags & 1 != 0 {
        return Err(Unsearched::Encrypted);
    }
    *rest = rest.get(length..).ok_or(Unsearched::Unreadable)?;
    match method {
        8 => open(Format::Deflate, rest),
        // Stored as it is, or as bzip2, zstd or xz, which are found by their own first bytes.
        0 | 12 | 93 | 95 => Ok(Box::new(std::io::empty())),
        _ => Err(Unsearched::Unreadable),
    }
}
