//! What the guest does in a pod besides being PID 1.
//!
//! The channel comes in over `exec`, to a relay in a second container, where the agent cannot signal it.
//! The two meet at an abstract socket, which the pod's containers share and which closes before any agent runs.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::os::fd::{AsFd, AsRawFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::symlink;
use std::os::unix::net::{self, UnixStream};
use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, thread};

use nix::net::if_::{InterfaceFlags, if_nameindex};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::socket::{
    AddressFamily, MsgFlags, SockFlag, SockProtocol, SockType, recv, send, socket,
};

use super::error::context;
use crate::protocol::POD_SILENCE;

const CHANNEL: &str = "runner-channel";
/// Connected for as long as the guest lives.
const LIFE: &str = "runner-life";
/// How long the sandbox's container may start after the relay's, as when its image has to be pulled again.
const PULL_TIME: Duration = Duration::from_secs(1800);
const DIAL_TIME: Duration = Duration::from_secs(3);

fn listen(name: &str) -> io::Result<tokio::net::UnixListener> {
    let listener = net::UnixListener::bind_addr(&net::SocketAddr::from_abstract_name(name)?)?;
    listener.set_nonblocking(true)?;
    tokio::net::UnixListener::from_std(listener)
}

fn connect(name: &str, patience: Duration) -> io::Result<UnixStream> {
    let (address, began) = (net::SocketAddr::from_abstract_name(name)?, Instant::now());
    loop {
        match UnixStream::connect_addr(&address) {
            Err(_) if began.elapsed() < patience => thread::sleep(Duration::from_millis(20)),
            connected => return connected.map_err(context("the guest is not there")),
        }
    }
}

pub(super) async fn accept() -> io::Result<tokio::net::UnixStream> {
    let (life, channel) = (listen(LIFE)?, listen(CHANNEL)?);
    let both = async {
        // Left open, to be closed by the end of this process.
        std::mem::forget(life.accept().await?);
        Ok(channel.accept().await?.0)
    };
    tokio::time::timeout(POD_SILENCE, both)
        .await
        .map_err(|_| io::Error::other("no controller came"))?
}

/// PID 1 of the relay's container. It ends when the guest does, and so the pod does.
pub(super) fn wait() -> io::Result<()> {
    connect(LIFE, PULL_TIME)?.read(&mut [0]).map(drop)
}

pub(super) fn relay() -> io::Result<()> {
    let mut guest = connect(CHANNEL, POD_SILENCE)?;
    let (mut from_guest, mut output) =
        (guest.try_clone()?, fs::File::from(io::stdout().as_fd().try_clone_to_owned()?));
    thread::spawn(move || {
        // Not `io::copy`, whose splice locks the pipe against its reader while it waits for more.
        let mut buffer = vec![0; 64 << 10];
        while let Ok(len @ 1..) = from_guest.read(&mut buffer)
            && output.write_all(&buffer[..len]).is_ok()
        {}
        std::process::exit(0)
    });
    // A controller whose machine has gone closes nothing, so silence has to end it too.
    let (input, mut buffer) = (io::stdin(), vec![0; 64 << 10]);
    let silence = PollTimeout::try_from(POD_SILENCE).map_err(io::Error::other)?;
    while poll(&mut [PollFd::new(input.as_fd(), PollFlags::POLLIN)], silence)? > 0 {
        match nix::unistd::read(&input, &mut buffer)? {
            0 => break,
            len => guest.write_all(&buffer[..len])?,
        }
    }
    Ok(())
}

/// Fills a volume, since neither the guest's image nor an agent's has a `cp`.
pub(super) fn copy(from: &str, to: &str) -> io::Result<()> {
    for entry in walkdir::WalkDir::new(from).min_depth(1) {
        let entry = entry?;
        let target = Path::new(to).join(entry.path().strip_prefix(from).map_err(io::Error::other)?);
        let copied = match entry.file_type() {
            kind if kind.is_dir() => fs::create_dir_all(&target),
            kind if kind.is_symlink() => symlink(fs::read_link(entry.path())?, &target),
            _ => fs::copy(entry.path(), &target).map(drop),
        };
        copied.map_err(context(target.display()))?;
    }
    Ok(())
}

pub(super) fn dial(address: &str) -> io::Result<bool> {
    let address: SocketAddr = address.parse().map_err(io::Error::other)?;
    Ok(TcpStream::connect_timeout(&address, DIAL_TIME).is_ok())
}

/// All but loopback. It needs NET_ADMIN, which the sandbox's own container lacks.
pub(super) fn take_interfaces_down() -> io::Result<()> {
    const SET_LINK: u16 = 19;
    const REQUEST_AND_ACK: u16 = 1 | 4;
    let route = socket(
        AddressFamily::Netlink,
        SockType::Raw,
        SockFlag::empty(),
        SockProtocol::NetlinkRoute,
    )?;
    for interface in if_nameindex()?.iter().filter(|interface| interface.name() != c"lo") {
        // A netlink header, and then the interface with no flags set under a mask of "up".
        let header = [
            &32_u32.to_ne_bytes()[..],
            &SET_LINK.to_ne_bytes(),
            &REQUEST_AND_ACK.to_ne_bytes(),
            &[0; 8],
        ]
        .concat();
        let link = [
            [0; 4],
            interface.index().to_ne_bytes(),
            [0; 4],
            InterfaceFlags::IFF_UP.bits().to_ne_bytes(),
        ]
        .concat();
        send(route.as_raw_fd(), &[header, link].concat(), MsgFlags::empty())?;
        let mut answer = [0; 1024];
        recv(route.as_raw_fd(), &mut answer, MsgFlags::empty())?;
        let code = i32::from_ne_bytes([answer[16], answer[17], answer[18], answer[19]]);
        if code != 0 {
            return Err(context(format!("cannot take {:?} down", interface.name()))(
                io::Error::from_raw_os_error(-code),
            ));
        }
    }
    Ok(())
}
