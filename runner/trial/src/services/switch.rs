//! Gives each container of a group its address and its peers' names, and carries their packets.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use runner_guest::mux::Stream;
use runner_guest::protocol::{receive_packet, send_packet};
use runner_model::outcome::Fault;
use runner_model::service::Launch;
use tokio::sync::mpsc;

use crate::local_hosts::SUBNET;
use crate::sandbox::{Sandbox, with_deadline};

const QUEUED_PACKETS: usize = 64;

type Peers = BTreeMap<Ipv4Addr, mpsc::Sender<Vec<u8>>>;

/// `launches` has one for `main`, and one for each of its services.
pub(super) async fn connect(
    main: &Sandbox,
    launches: &BTreeMap<&str, &Launch>,
) -> Result<(), Fault> {
    let [a, b, c] = SUBNET;
    let members = Vec::from_iter((2..=u8::MAX).map(|d| Ipv4Addr::new(a, b, c, d)).zip(launches));
    let (senders, receivers): (Vec<_>, Vec<_>) =
        members.iter().map(|_| mpsc::channel(QUEUED_PACKETS)).unzip();
    for (&(address, (name, launch)), queue) in members.iter().zip(receivers) {
        let channel = &main.services.get(*name).unwrap_or(main).executor.channel;
        let lines = launch.hosts.iter().map(|(address, name)| format!("{address} {name}\n"));
        let (mut hosts, mut peers) = (String::from_iter(lines), Peers::new());
        if members.len() > 1 {
            for ((theirs, (name, other)), sender) in members.iter().zip(&senders) {
                if *theirs == address || launch.reaches(other) {
                    let aliases =
                        String::from_iter(other.aliases.iter().map(|it| format!(" {it}")));
                    hosts += &format!("{theirs} {name}{aliases}\n");
                    peers.insert(*theirs, sender.clone());
                }
            }
            main.spawn(carry(with_deadline(channel.join(address)).await?, peers, queue));
        }
        if !hosts.is_empty() {
            with_deadline(channel.add_hosts(hosts)).await?;
        }
    }
    Ok(())
}

/// A packet for any other address goes nowhere.
async fn carry(stream: Stream, peers: Peers, mut queue: mpsc::Receiver<Vec<u8>>) {
    let (mut from, mut to) = tokio::io::split(stream);
    let outwards = async {
        while let Ok(packet) = receive_packet(&mut from).await {
            if let Some(peer) = destination(&packet).and_then(|address| peers.get(&address)) {
                let _ = peer.send(packet).await;
            }
        }
    };
    let inwards = async {
        while let Some(packet) = queue.recv().await
            && send_packet(&mut to, &packet).await.is_ok()
        {}
    };
    tokio::select! {
        () = outwards => {}
        () = inwards => {}
    }
}

fn destination(packet: &[u8]) -> Option<Ipv4Addr> {
    let is_v4 = packet.first()? >> 4 == 4;
    <[u8; 4]>::try_from(packet.get(16..20)?).ok().filter(|_| is_v4).map(Ipv4Addr::from)
}
