//! The names and addresses that lead into a sandbox itself, or to its task's services.

use std::io;
use std::net::Ipv4Addr;

use async_trait::async_trait;
use runner_gateway::{Connection, LocalHosts};
use runner_guest::protocol::OUTSIDE_ADDRESS;
use runner_sandbox::Channel;

const HOSTS_BYTES: u64 = 16 << 20;
/// The first three bytes of each service's address. Programs that trust Docker's own range trust it too.
pub(crate) const SUBNET: [u8; 3] = [172, 30, 0];

#[derive(Clone)]
pub struct Hosts {
    pub channel: Channel,
    pub is_in_group: bool,
}

impl Hosts {
    /// Each time anew, since a task or its agent may add to it.
    pub(crate) async fn read(&self) -> String {
        let hosts = self.channel.read("/etc/hosts", HOSTS_BYTES).await.ok().flatten();
        String::from_utf8_lossy(&hosts.unwrap_or_default()).into_owned()
    }
}

#[async_trait]
impl LocalHosts for Hosts {
    async fn connect(&self, host: &str, port: u16) -> Option<io::Result<Box<dyn Connection>>> {
        let address = match host.parse::<Ipv4Addr>() {
            Ok(address) => Some(address).filter(|address| {
                let is_service = self.is_in_group && address.octets().starts_with(&SUBNET);
                is_service || address.is_loopback() || address.is_unspecified()
            }),
            Err(_) => find(&self.read().await, host),
        };
        let address = address.filter(|&address| address != OUTSIDE_ADDRESS)?;
        let stream = self.channel.connect(address, port).await;
        Some(stream.map(|stream| Box::new(stream) as _).map_err(io::Error::other))
    }
}

/// The first address that the text of an `/etc/hosts` has for `name`.
pub(crate) fn find(hosts: &str, name: &str) -> Option<Ipv4Addr> {
    let name = name.trim_end_matches('.');
    hosts.lines().find_map(|line| {
        let mut words = line.split('#').next()?.split_whitespace();
        let address = words.next()?.parse().ok()?;
        words.any(|word| word.eq_ignore_ascii_case(name)).then_some(address)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_local_only_as_a_whole() {
        let hosts = "::1 a.example\n10.0.0.1 b A.example # c\n10.0.0.2\ta.example\n";
        assert_eq!(find(hosts, "a.example."), Some(Ipv4Addr::new(10, 0, 0, 1)));
        assert_eq!(["c", "www.a.example", "example"].map(|name| find(hosts, name)), [None; 3]);
    }
}
