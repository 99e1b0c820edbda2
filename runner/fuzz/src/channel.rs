//! The guest's channel: its streams, messages and packets.
//!
//! The input is taken as bytes on the wire, and again as one message's header a line.

use std::io::Cursor;

use futures::FutureExt;
use runner_guest::mux::{self, Mode};
use runner_guest::protocol::{self, Request, Response, Tunnel};
use runner_model::actions::Actions;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::lines;

pub(crate) fn run(input: &[u8]) -> bool {
    let frame = |header: &[u8]| {
        let payload = &header[..header.len() % 7];
        let lengths = [header, payload].map(|part| (part.len() as u32).to_be_bytes());
        [lengths.as_flattened(), header, payload].concat()
    };
    let framed = Vec::from_iter(lines(input).flat_map(frame));
    let count =
        |wire| messages::<Request>(wire) + messages::<Response>(wire) + messages::<Tunnel>(wire);
    packets(input);
    // The guest sends its record as a payload.
    count(input) + count(&framed) + messages::<Actions>(&framed) + streams(input) > 0
}

fn now<T>(work: impl Future<Output = T>) -> T {
    work.now_or_never().expect("bytes in memory are always ready")
}

/// The messages up to the first error, each as it is sent on.
fn relay<T: Serialize + DeserializeOwned>(mut stream: impl AsyncRead + Unpin) -> Vec<Vec<u8>> {
    let relayed = std::iter::from_fn(|| {
        let (header, payload) = now(protocol::receive::<T>(&mut stream)).ok()?;
        let mut wire = Vec::new();
        now(protocol::send(&mut wire, &header, &payload)).expect("what was received can be sent");
        assert!(wire.ends_with(&payload));
        Some(wire)
    });
    relayed.collect()
}

fn messages<T: Serialize + DeserializeOwned>(wire: &[u8]) -> usize {
    let all = relay::<T>(wire);
    assert_eq!(relay::<T>(&all.concat()[..]), all, "a message changes on its way");
    let (start, rest) = wire.split_at(wire.len() / 2);
    assert_eq!(relay::<T>(start.chain(rest)), all, "chunks change the messages");
    assert!(all.starts_with(&relay::<T>(start)), "a torn message is taken for a whole one");
    all.len()
}

fn packets(wire: &[u8]) {
    let (mut rest, mut sent) = (wire, Vec::new());
    while let Ok(packet) = now(protocol::receive_packet(&mut rest)) {
        now(protocol::send_packet(&mut sent, &packet)).expect("what was received can be sent");
    }
    assert!(wire.starts_with(&sent));
}

/// Counts the tunnels that a guest opens by sending `wire`. Every stream must end when the channel does.
fn streams(wire: &[u8]) -> usize {
    let runtime =
        tokio::runtime::Builder::new_current_thread().build().expect("it needs no driver");
    runtime.block_on(async {
        let socket = tokio::io::join(Cursor::new(wire.to_vec()), tokio::io::sink());
        let (_opener, mut incoming) = mux::start(socket, Mode::Client);
        let mut tunnels = 0;
        while let Some(mut stream) = incoming.recv().await {
            tunnels += usize::from(protocol::receive::<Tunnel>(&mut stream).await.is_ok());
        }
        tunnels
    })
}
