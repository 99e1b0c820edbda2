//! `traffic.jsonl.zst`: every exchange with a model.

use std::borrow::Cow;
use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;

use runner_spec::outcome::Role;
use runner_spec::provider::Api;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::dialect::Endpoint;
use crate::secrets::Scrubber;

/// A streamed reply is stored as the whole that it adds up to.
#[derive(Serialize, Deserialize)]
pub(crate) struct Line<'a> {
    pub at: f64,
    pub seconds: f64,
    pub role: Role,
    pub model: String,
    pub api: Api,
    pub endpoint: Endpoint,
    pub stream: bool,
    pub request: Cow<'a, Value>,
    pub status: Option<u16>,
    pub response: Cow<'a, Value>,
    pub error: Option<String>,
    /// The caller left before the reply ended.
    pub abandoned: bool,
}

/// Each line is a zstd frame of its own, so the file is whole after every exchange.
pub(crate) fn append(path: &Path, line: &Line<'_>, scrubber: &Scrubber) -> io::Result<()> {
    let mut json = serde_json::to_vec(line)?;
    json.push(b'\n');
    let frame = zstd::bulk::compress(&scrubber.json(&json), 1)?;
    OpenOptions::new().create(true).append(true).open(path)?.write_all(&frame)
}

pub(crate) fn read(path: &Path, mut on_line: impl FnMut(Line<'static>)) -> io::Result<()> {
    for line in BufReader::new(zstd::Decoder::new(File::open(path)?)?).lines() {
        on_line(serde_json::from_str(&line?)?);
    }
    Ok(())
}
