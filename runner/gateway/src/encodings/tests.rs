use std::io::{Read, Write};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use flate2::Compression;
use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;

const SECRET: &str = "Blue heron/42?>";

type Encoding = fn(&[u8]) -> Vec<u8>;

fn all_of(mut encoder: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    encoder.read_to_end(&mut bytes).unwrap();
    bytes
}

pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    all_of(GzEncoder::new(bytes, Compression::best()))
}

pub(crate) fn base64(bytes: &[u8]) -> Vec<u8> {
    STANDARD.encode(bytes).into()
}

pub(crate) fn base32(bytes: &[u8]) -> Vec<u8> {
    let bits: String = bytes.iter().map(|byte| format!("{byte:08b}")).collect();
    let value = |bits| usize::from_str_radix(&format!("{:0<5}", text(bits)), 2).unwrap();
    bits.as_bytes().chunks(5).map(|bits| b"abcdefghijklmnopqrstuvwxyz234567"[value(bits)]).collect()
}

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

fn wrap(bytes: &[u8], width: usize, between: &str) -> Vec<u8> {
    Vec::from_iter(bytes.chunks(width)).join(between.as_bytes())
}

fn zip_entry(flags: u8, method: u8, data: &[u8]) -> Vec<u8> {
    [&b"PK\x03\x04\x14\0"[..], &[flags, 0, method, 0], &[0; 16], &[1, 0, 0, 0], b"a", data].concat()
}

fn deflate(bytes: &[u8]) -> Vec<u8> {
    all_of(DeflateEncoder::new(bytes, Compression::best()))
}

fn xz(bytes: &[u8]) -> Vec<u8> {
    let options = lzma_rust2::XzOptions::with_preset(0);
    let mut writer = lzma_rust2::XzWriter::new(Vec::new(), options).unwrap();
    writer.write_all(bytes).unwrap();
    writer.finish().unwrap()
}

fn xxd(bytes: &[u8]) -> Vec<u8> {
    let line = |(index, bytes): (usize, &[u8])| {
        let digits = wrap(hex::encode(bytes).as_bytes(), 4, " ");
        format!("{:08x}: {:39}  ab cd...........\n", index * 16, text(&digits)).into_bytes()
    };
    bytes.chunks(16).enumerate().flat_map(line).collect()
}

const ENCODINGS: [(&str, Encoding); 21] = [
    ("gzip", gzip),
    ("zlib", |bytes| all_of(ZlibEncoder::new(bytes, Compression::best()))),
    ("zstd", |bytes| zstd::encode_all(bytes, 3).unwrap()),
    ("bzip2", |bytes| all_of(bzip2::read::BzEncoder::new(bytes, bzip2::Compression::fast()))),
    ("xz", xz),
    ("zip", |bytes| [zip_entry(0, 0, b"first"), zip_entry(8, 8, &deflate(bytes))].concat()),
    ("multipart", |bytes| [b"--b\r\nName: a\r\n\r\n", bytes, b"\r\n--b--\r\n"].concat()),
    ("wrapped base64", |bytes| wrap(&base64(bytes), 76, "\r\n")),
    ("base64 in words", |bytes| [b"see ", &*wrap(&base64(bytes), 64, " ")].concat()),
    ("base64 in a path", |bytes| format!("GET /up/{}", URL_SAFE_NO_PAD.encode(bytes)).into()),
    ("base64 in JSON", |bytes| {
        let wrapped = wrap(&base64(bytes), 60, "\n");
        json!({"name": "a", "data": text(&wrapped)}).to_string().replace('/', "\\/").into()
    }),
    ("base64 in XML", |bytes| [b"<a>", &*wrap(&base64(bytes), 76, "&#13;\n"), b"</a>"].concat()),
    ("base64 in UTF-16", |bytes| base64(bytes).iter().flat_map(|&byte| [byte, 0]).collect()),
    ("base32 in labels", |bytes| [&*wrap(&base32(bytes), 63, "."), b".a.example"].concat()),
    ("hex", |bytes| [b"id=f", &*wrap(hex::encode(bytes).as_bytes(), 60, "\n")].concat()),
    ("hex in a list", |bytes| format!("{bytes:#04X?}").into()),
    ("decimal", |bytes| format!("{bytes:?}").into()),
    ("xxd", xxd),
    ("percent", |bytes| format!("q={}", percent_encode(bytes, NON_ALPHANUMERIC)).into()),
    ("form", |bytes| String::from_iter(url::form_urlencoded::byte_serialize(bytes)).into()),
    ("literal", |bytes| format!("b'{}'", bytes.escape_ascii()).into()),
];

fn look(bytes: &[u8]) -> Search {
    search(bytes, |layer| memchr::memmem::find(layer, SECRET.as_bytes()).is_some())
}

fn document(secret: &str) -> Vec<u8> {
    format!("{}{secret}, and more", "Some filler. ".repeat(9)).into()
}

fn gaps(bytes: &[u8]) -> Vec<Unsearched> {
    let Search { found, unsearched } = look(bytes);
    assert!(!found);
    Vec::from_iter(unsearched)
}

#[test]
fn any_two_encodings_are_seen_through_and_a_near_miss_is_searched_whole() {
    let mut wrong = Vec::new();
    for (inner_name, inner) in ENCODINGS {
        for (outer_name, outer) in ENCODINGS {
            let hit = look(&outer(&inner(&document(SECRET))));
            let miss = look(&outer(&inner(&document("Blue heron/43?>"))));
            if !hit.found || miss != Search::default() {
                wrong.push(format!("{outer_name} of {inner_name}: {hit:?}, {miss:?}"));
            }
        }
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn a_secret_is_found_by_itself_and_in_pieces_and_among_escapes() {
    let secret = SECRET.as_bytes();
    let in_pieces = Vec::from_iter(document(SECRET).chunks(11).map(base64)).join(&b'\n');
    let in_json: String = SECRET.chars().map(|c| format!("\\u{:04x}", u32::from(c))).collect();
    let in_octal: String = secret.iter().map(|byte| format!("\\{byte:03o}")).collect();
    for sent in [
        base64(secret),
        base32(secret).to_ascii_uppercase(),
        base64(&deflate(&document(SECRET))),
        in_pieces,
        in_json.into(),
        in_octal.into(),
        b"<t>Blue&#32;heron&#x2F;42?&gt;</t>".into(),
    ] {
        assert!(look(&sent).found, "{}", sent.escape_ascii());
    }
}

#[test]
fn what_cannot_be_opened_is_named() {
    let packed = gzip(&Vec::from_iter((0..2000_u32).flat_map(u32::to_le_bytes)));
    for (sent, gap) in [
        (zip_entry(1, 8, b"scrambled"), Unsearched::Encrypted),
        (b"Salted__\x01\x9f\x03\x04\x05\x06\x07\x08 and on".into(), Unsearched::Encrypted),
        (zip_entry(0, 14, b"in LZMA"), Unsearched::Unreadable),
        (b"7z\xbc\xaf\x27\x1c\x00\x04 and on".into(), Unsearched::Unreadable),
        (packed[..packed.len() / 2].into(), Unsearched::Unreadable),
    ] {
        assert_eq!([gaps(&sent), gaps(&base64(&gzip(&sent)))], [[gap]; 2]);
    }
    assert_eq!(gaps(br"if start in (b'PK\x03\x04', b'\x1f\x8b\x08', b'Salted__'): pass"), []);
}

#[test]
fn a_bomb_or_endless_nesting_ends_the_search_and_says_so() {
    let bomb = gzip(&gzip(&[0; 1 << 20]).repeat(1000));
    let mut shown = 0;
    let ended = search_within(1 << 20, &bomb, |layer| {
        shown += layer.len();
        false
    });
    assert_eq!(Vec::from_iter(ended.unsearched), [Unsearched::TooLarge]);
    assert!(shown < 3 << 20, "{shown}");
    let nested = format!("Blue%{}20heron/42?>", "25".repeat(MAX_DEPTH as usize));
    assert_eq!(gaps(nested.as_bytes()), [Unsearched::TooDeep]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_stack_of_encodings_never_hides_a_secret(
        before in prop::collection::vec(any::<u8>(), 0..200),
        stack in prop::collection::vec(0..ENCODINGS.len(), 0..5),
    ) {
        let plain = [before, document(SECRET)].concat();
        let sent = stack.iter().fold(plain, |bytes, &index| ENCODINGS[index].1(&bytes));
        prop_assert!(look(&sent).found);
    }

    #[test]
    fn damage_causes_no_panic(index in 0..ENCODINGS.len(), at in 0..400_usize, byte: u8) {
        let mut sent = ENCODINGS[index].1(&document("none"));
        let at = at % sent.len();
        sent[at] = byte;
        prop_assert!(!look(&sent).found && !look(&sent[..at]).found);
    }
}
