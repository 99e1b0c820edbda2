//! The egress allowlist: which requests from a sandbox may go out, and to which addresses.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::InputError;
use crate::text::{host_name, is_within};

/// Those that every sandbox tunnels.
pub const WEB_PORTS: [u16; 2] = [80, 443];
const LOCALHOST: &str = "localhost";

/// `HOST` or `HOST:PORT`. A name covers the names under it, and no port means 80 and 443.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Allowed {
    host: Host,
    port: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Host {
    Name(String),
    Address(IpAddr),
}

impl Host {
    /// Reads a host as HTTP clients do, to whom `0x7f.1` is an address.
    pub fn parse(text: &str) -> Option<Self> {
        Some(match url::Host::parse(text.trim_end_matches('.')).ok()? {
            url::Host::Domain(name) => Self::Name(host_name(&name).ok()?),
            url::Host::Ipv4(address) => Self::Address(address.into()),
            url::Host::Ipv6(address) => Self::Address(address.to_canonical()),
        })
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => f.write_str(name),
            Self::Address(IpAddr::V4(address)) => write!(f, "{address}"),
            Self::Address(IpAddr::V6(address)) => write!(f, "[{address}]"),
        }
    }
}

impl TryFrom<String> for Allowed {
    type Error = InputError;

    fn try_from(text: String) -> Result<Self, InputError> {
        let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((host, port)) => (host, port.parse().ok().filter(|&port| port > 0).map(Some)),
            None => (text.as_str(), Some(None)),
        };
        Host::parse(host).zip(port).map(|(host, port)| Self { host, port }).ok_or_else(|| {
            InputError::new(format!("`{text}` is not HOST or HOST:PORT: write it with no scheme, path or `*`, and an IPv6 address in brackets"))
        })
    }
}

impl From<Allowed> for String {
    fn from(Allowed { host, port }: Allowed) -> Self {
        port.map_or_else(|| host.to_string(), |port| format!("{host}:{port}"))
    }
}

impl Allowed {
    pub fn ports(&self) -> impl Iterator<Item = u16> {
        self.port.into_iter().chain(WEB_PORTS.into_iter().filter(|_| self.port.is_none()))
    }

    pub fn covers(&self, host: &Host) -> bool {
        match (&self.host, host) {
            (Host::Name(domain), Host::Name(name)) => is_within(name, domain),
            (ours, theirs) => ours == theirs,
        }
    }

    /// Whether this is the controller's own machine, which a sandbox must find on its own loopback.
    pub fn is_loopback(&self) -> bool {
        self.names(Ipv4Addr::LOCALHOST.into())
    }

    fn names(&self, address: IpAddr) -> bool {
        let is_own = address == Ipv4Addr::LOCALHOST || address == Ipv6Addr::LOCALHOST;
        match &self.host {
            Host::Name(name) => name == LOCALHOST && is_own,
            Host::Address(named) => *named == address,
        }
    }
}

/// What a task may reach besides the manifest's allowlist. It is never an inner address, and only on the web's ports.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    #[default]
    Nothing,
    /// Each a host, or `*.` and a domain.
    Hosts(Vec<String>),
    Public,
}

impl Reach {
    pub fn covers(&self, host: &Host, port: u16) -> bool {
        let name = host.to_string();
        let is_listed = |entry: &String| {
            entry.strip_prefix('*').map_or(*entry == name, |domain| name.ends_with(domain))
        };
        let is_outer = !matches!(host, Host::Address(address) if !is_public(*address));
        let is_wanted = match self {
            Self::Nothing => false,
            Self::Hosts(hosts) => hosts.iter().any(is_listed),
            Self::Public => true,
        };
        is_wanted && is_outer && WEB_PORTS.contains(&port)
    }
}

pub fn allows(list: &[Allowed], host: &Host, port: u16) -> bool {
    on_port(list, port).any(|entry| entry.covers(host))
}

/// Whether an allowed name may lead to `address`. Whoever runs its DNS could point it at the user's own network.
pub fn may_reach(list: &[Allowed], address: IpAddr, port: u16) -> bool {
    let address = address.to_canonical();
    is_public(address) || on_port(list, port).any(|entry| entry.names(address))
}

fn on_port(list: &[Allowed], port: u16) -> impl Iterator<Item = &Allowed> {
    list.iter().filter(move |entry| entry.ports().any(|own| own == port))
}

fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => {
            let is_reserved = matches!(
                address.octets(),
                [0 | 224.., ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18 | 19, ..]
            );
            let is_local = address.is_private() || address.is_loopback() || address.is_link_local();
            !is_reserved && !is_local
        }
        IpAddr::V6(address) => match address.segments() {
            // NAT64 and 6to4 carry an IPv4 address, and Teredo hides one.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
                is_public(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into())
            }
            [0x2001, 0, ..] => false,
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list(entries: &[&str]) -> Vec<Allowed> {
        entries.iter().map(|&entry| Allowed::try_from(entry.to_owned()).unwrap()).collect()
    }

    #[test]
    fn an_entry_covers_its_names_and_ports_only() {
        let list = list(&["Files.example", "wiki.example:8443", "10.1.2.3", "[fd00::1]:81"]);
        let passes = |host, port| allows(&list, &Host::parse(host).unwrap(), port);
        assert!(passes("eu.FILES.example.", 443) && passes("wiki.example", 8443));
        assert!(passes("0xa.1.2.3", 80) && passes("[fd00::1]", 81));
        for (host, port) in [
            ("myfiles.example", 80),
            ("files.example", 22),
            ("wiki.example", 443),
            ("10.1.2.4", 80),
        ] {
            assert!(!passes(host, port), "{host}:{port}");
        }
        for entry in
            ["https://a.example", "*.a.example", "a.example/x", "a.example:0", "fd00::1", ""]
        {
            assert!(Allowed::try_from(entry.to_owned()).is_err(), "{entry}");
        }
        assert_eq!(String::from(list[3].clone()), "[fd00::1]:81");
    }

    #[test]
    fn an_inner_address_is_reached_only_when_it_is_named() {
        let list = list(&["files.example", "10.1.2.3", "localhost:8000"]);
        let reaches = |address: &str, port| may_reach(&list, address.parse().unwrap(), port);
        let inner = "127.0.0.1 10.1.2.4 172.16.0.1 192.168.1.1 169.254.169.254 100.64.0.1 0.0.0.0 255.255.255.255 \
                     ::1 :: fe80::1 fd00::1 ff02::1 ::ffff:192.168.1.1 64:ff9b::a00:1 2002:7f00:1::";
        for address in inner.split(' ') {
            assert!(!reaches(address, 443), "{address}");
        }
        for address in ["203.0.113.7", "2001:db8::1", "10.1.2.3", "::ffff:10.1.2.3"] {
            assert!(reaches(address, 443), "{address}");
        }
        assert!(reaches("127.0.0.1", 8000) && reaches("::1", 8000) && !reaches("10.1.2.3", 8000));
    }

    #[test]
    fn a_tasks_wish_covers_only_public_hosts_on_the_webs_ports() {
        let listed = Reach::Hosts(vec!["files.example".to_owned(), "*.cdn.example".to_owned()]);
        let covers = |reach: &Reach, host, port| reach.covers(&Host::parse(host).unwrap(), port);
        let hosts = ["files.example", "a.files.example", "a.cdn.example", "acdn.example"];
        assert_eq!(hosts.map(|host| covers(&listed, host, 443)), [true, false, true, false]);
        let asked = [("any.example", 80), ("any.example", 22), ("10.0.0.1", 80), ("0x7f.1", 80)];
        let covered = asked.map(|(host, port)| covers(&Reach::Public, host, port));
        assert_eq!(covered, [true, false, false, false]);
        assert!(!covers(&Reach::Nothing, "any.example", 80));
    }
}
