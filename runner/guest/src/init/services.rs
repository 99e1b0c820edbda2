//! The interface through which a task's containers reach each other. The controller carries its packets.

use std::io;
use std::net::Ipv4Addr;
use std::path::Path;

use caps::{CapSet, Capability};
use nix::sys::stat::{Mode, SFlag, makedev, mknod};
use tokio_tun::Tun;

use super::error::context;
use crate::mux::Stream;
use crate::protocol::{Response, receive_packet, send, send_packet};

const DEVICE: &str = "/dev/net/tun";
/// Large, since each packet crosses two channels.
const MTU: u16 = 32_000;

pub(super) async fn join(address: Ipv4Addr, stream: &mut Stream) -> io::Result<()> {
    let tun =
        &open(address).map_err(context("cannot make the interface to the task's services"))?;
    // No program has run yet, and none may have these.
    for capability in [Capability::CAP_NET_ADMIN, Capability::CAP_MKNOD] {
        for set in [CapSet::Bounding, CapSet::Inheritable, CapSet::Effective, CapSet::Permitted] {
            caps::drop(None, set, capability).map_err(io::Error::other)?;
        }
    }
    send(stream, &Response::Done { unlisted: 0 }, &[]).await?;
    let (mut incoming, mut outgoing) = tokio::io::split(stream);
    let inwards = async {
        loop {
            // One that the kernel refuses is lost, as on any network.
            let _ = tun.send(&receive_packet(&mut incoming).await?).await;
        }
    };
    let outwards = async {
        let mut packet = vec![0; MTU.into()];
        loop {
            let len = tun.recv(&mut packet).await?;
            send_packet(&mut outgoing, &packet[..len]).await?;
        }
    };
    tokio::select! {
        ended = inwards => ended,
        ended = outwards => ended,
    }
}

fn open(address: Ipv4Addr) -> io::Result<Tun> {
    // A pod cannot be given a device.
    if !Path::new(DEVICE).exists() {
        std::fs::create_dir_all("/dev/net")?;
        mknod(DEVICE, SFlag::S_IFCHR, Mode::S_IRUSR | Mode::S_IWUSR, makedev(10, 200))?;
    }
    let builder = Tun::builder().name("services").mtu(MTU.into());
    let builder = builder.address(address).netmask(Ipv4Addr::new(255, 255, 255, 0)).up();
    builder.build().map_err(io::Error::other)?.pop().ok_or(io::ErrorKind::NotFound.into())
}
