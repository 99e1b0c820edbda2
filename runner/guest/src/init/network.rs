//! The sandbox's only network: loopback listeners whose traffic goes to the controller.

use std::io;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream, UdpSocket};
use tokio::sync::Semaphore;

use super::error::context;
use crate::mux::{MAX_STREAMS, Opener, Stream};
use crate::protocol::{GATEWAY_PORT, Response, Tunnel, receive, send};

pub(super) const RESOLVER: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 53);
/// For each kind of tunnel, so that a flood of one leaves the others and the controller their streams.
const MAX_TUNNELS: usize = MAX_STREAMS / 8;

pub(super) struct Network {
    opener: Opener,
    web_slots: Arc<Semaphore>,
}

impl Network {
    pub async fn listen(&self, addresses: Vec<SocketAddrV4>) -> io::Result<()> {
        for address in addresses {
            self.forward(address, Tunnel::Web(address.port()), &self.web_slots).await?;
        }
        Ok(())
    }

    async fn forward(
        &self,
        address: SocketAddrV4,
        tunnel: Tunnel,
        slots: &Arc<Semaphore>,
    ) -> io::Result<()> {
        let listener = TcpListener::bind(address)
            .await
            .map_err(context(format!("cannot listen on {address}")))?;
        tokio::spawn(forward_connections(listener, tunnel, self.opener.clone(), Arc::clone(slots)));
        Ok(())
    }
}

pub(super) async fn start(opener: Opener) -> io::Result<Network> {
    let hostname = std::fs::read_to_string("/proc/sys/kernel/hostname")?;
    let hosts = format!("127.0.0.1 localhost {}\n::1 localhost\n", hostname.trim());
    for (path, text) in
        [("/etc/hosts", hosts), ("/etc/resolv.conf", format!("nameserver {RESOLVER}\n"))]
    {
        std::fs::write(path, text).map_err(context(path))?;
    }
    let network = Network { opener, web_slots: Arc::new(Semaphore::new(2 * MAX_TUNNELS)) };
    let gateway = SocketAddrV4::new(Ipv4Addr::LOCALHOST, GATEWAY_PORT);
    network.forward(gateway, Tunnel::Gateway, &Arc::new(Semaphore::new(MAX_TUNNELS))).await?;

    let socket =
        UdpSocket::bind((RESOLVER, 53)).await.map_err(context("cannot listen on port 53"))?;
    tokio::spawn(forward_queries(Arc::new(socket), network.opener.clone()));
    Ok(network)
}

pub(super) fn add_hosts(lines: &str) -> io::Result<()> {
    std::fs::write("/etc/hosts", std::fs::read_to_string("/etc/hosts")? + lines)
}

pub(super) async fn connect(address: SocketAddrV4, stream: &mut Stream) -> io::Result<()> {
    let mut socket = TcpStream::connect(address).await.map_err(context(address))?;
    send(stream, &Response::Done { unlisted: 0 }, &[]).await?;
    tokio::io::copy_bidirectional(&mut socket, stream).await.map(drop)
}

async fn forward_connections(
    listener: TcpListener,
    tunnel: Tunnel,
    opener: Opener,
    slots: Arc<Semaphore>,
) {
    loop {
        let Ok((mut socket, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(10)).await;
            continue;
        };
        let slot = Arc::clone(&slots).acquire_owned().await;
        let opener = opener.clone();
        tokio::spawn(async move {
            let _slot = slot;
            socket.set_nodelay(true)?;
            let mut stream = opener.open().await?;
            send(&mut stream, &tunnel, &[]).await?;
            tokio::io::copy_bidirectional_with_sizes(&mut socket, &mut stream, 32 << 10, 32 << 10)
                .await
        });
    }
}

async fn forward_queries(socket: Arc<UdpSocket>, opener: Opener) {
    let slots = Arc::new(Semaphore::new(MAX_TUNNELS));
    while let Ok(slot) = Arc::clone(&slots).acquire_owned().await {
        let mut query = vec![0; 1500];
        let Ok((len, client)) = socket.recv_from(&mut query).await else { continue };
        let (socket, opener) = (Arc::clone(&socket), opener.clone());
        tokio::spawn(async move {
            let _slot = slot;
            let mut stream = opener.open().await?;
            send(&mut stream, &Tunnel::Dns, &query[..len]).await?;
            let (_, answer) = receive::<Tunnel>(&mut stream).await?;
            socket.send_to(&answer, client).await
        });
    }
}
