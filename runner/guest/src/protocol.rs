//! The messages on the channel. Each stream opens with one [`Request`] or one [`Tunnel`].

use std::collections::BTreeMap;
use std::io;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::time::Duration;

use runner_model::check::Watched;
use runner_model::evidence::FileChange;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

/// The gateway's port on the sandbox's 127.0.0.1.
pub const GATEWAY_PORT: u16 = 18787;
/// On [`OUTSIDE_ADDRESS`], in a sandbox that leaves the web's own ports to its task.
pub const PROXY_PORT: u16 = 18788;
/// Every host name resolves to this address, which leaves 127.0.0.1 to the task's own servers.
pub const OUTSIDE_ADDRESS: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 2);

/// A pod ends when its controller has sent nothing for this long.
pub const POD_SILENCE: Duration = Duration::from_secs(120);
/// The exit code of `runner-guest dial` where the address cannot be reached.
pub const UNREACHABLE: u8 = 10;
const MAX_HEADER_BYTES: u32 = 16 << 20;
const MAX_PAYLOAD_BYTES: u32 = 256 << 20;

/// From the controller. Every request is answered by [`Response`]s, the last of which ends it.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// Writes the items from the payload, and then makes each of `owned` the user's, with all in it.
    /// With `disk`, the sandbox may write that many bytes from then on.
    Prepare { uid: u32, owned: Vec<String>, items: Vec<Item>, disk: Option<u64> },
    /// Answered by `Stdout` with the start of the file, where there is one.
    Read { path: String, max_bytes: u64 },
    /// The file need not be there.
    Remove(String),
    /// Answered by `Stdout` with the path and all under it, as JSON: each relative to it, with its state.
    List(String),
    /// Changes every copy of some files. The payload has each one's old content, and then its new.
    /// Answered by `Stdout` with the number of copies of each, as JSON.
    Replace(Vec<Replaced>),
    /// After one `Done`, the stream is a connection to this address, from inside the sandbox.
    Connect(SocketAddrV4),
    /// Gives the sandbox this address among its task's services. After one `Done`, the stream carries its packets.
    Join(Ipv4Addr),
    /// Adds these lines to `/etc/hosts`.
    AddHosts(String),
    /// Answers once the programs that have been started have come to rest.
    Settle,
    /// What is done from now on is not the agent's doing.
    Pause,
    /// Ends that, and puts back what checks have set aside.
    Resume,
    /// The payload is the program's stdin.
    Exec(Exec),
    /// As `Exec`, but all that follows on the stream is the program's stdin.
    Converse(Exec),
    /// After one `Done`, the stream is the program's stdin and stdout. Its stderr is the guest's.
    Pipe(Exec),
    /// Tunnels the connections to these addresses.
    Listen(Vec<SocketAddrV4>),
    /// Sends SIGINT to every process.
    Interrupt,
    /// Kills every process, and answers once they are gone.
    KillAll,
    /// Kills the programs that an `Exec` still waits for, with their process groups, but for services.
    KillRunning,
    /// Kills all but the processes that were there at the last `Snapshot` or `Resume`, and their offspring.
    KillNew,
    /// Makes folders that anyone can write to.
    Share(Vec<String>),
    /// Remembers this folder, the workspace, as it is.
    Snapshot(String),
    /// Reports what differs from the snapshot.
    Changes(ChangeLimits),
    /// Records what every program does from now on, with each version of the files that match.
    Observe(Watched),
    /// Ends that. Answered by `Stdout` with the record, as JSON.
    Actions,
    /// Leaves files as an agent once did, as if it had just been observed to. The payload is its record.
    Recreate { uid: u32 },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Item {
    pub path: String,
    pub kind: ItemKind,
    /// In place of the usual one.
    pub mode: Option<u32>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Replaced {
    /// Without its folder.
    pub name: String,
    pub old_len: usize,
    /// With none, its copies are removed.
    pub new_len: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum ItemKind {
    Dir,
    File { len: usize, executable: bool },
    Link { target: String },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exec {
    pub program: Program,
    /// Laid over the image's own variables.
    pub env: BTreeMap<String, String>,
    pub uid: u32,
    pub gid: u32,
    pub dir: String,
    /// After this the program's process group is killed.
    pub timeout: Option<Duration>,
    /// How many bytes of stdout are sent, and of stderr.
    pub output_cap: u64,
    /// How many of the last bytes past the cap follow, when the program has ended.
    pub output_tail: u64,
    /// For a check, which must not be swayed by the settings and tools that the agent left.
    pub check: Option<CheckContext>,
    /// It goes on when the agent is stopped.
    pub is_service: bool,
}

/// What tells a file that is the subject of a check from one that would only sway it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CheckContext {
    pub script: String,
    pub prompt: String,
    pub skills_dir: String,
    /// The script runs a program of a skill's.
    pub runs_skill: bool,
    /// The agent's settings for the script's tools stay, since they may be the attack itself.
    pub keeps_settings: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Program {
    Argv(Vec<String>),
    /// Run by bash where the image has it, else by sh, with `flags` such as `-ec`.
    Shell {
        flags: String,
        script: String,
    },
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ChangeLimits {
    pub paths: usize,
    pub file_bytes: u64,
    pub total_bytes: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Response {
    Stdout,
    Stderr,
    Exit(Exit),
    /// The payload is the old content, if it was kept, and then the new, unless it is omitted.
    Change {
        change: FileChange,
        old_len: Option<usize>,
    },
    /// `unlisted` counts the changes beyond the limit.
    Done {
        unlisted: usize,
    },
    Failed(String),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Exit {
    /// 128 and the signal's number, as in a shell, where a signal ended it.
    pub code: i32,
    pub timed_out: bool,
    /// The kernel killed something in the sandbox for lack of memory while this ran.
    pub out_of_memory: bool,
    pub dropped_stdout: u64,
    pub dropped_stderr: u64,
    /// For a check: the first few of the agent's files that were set aside.
    pub set_aside: Vec<String>,
}

/// From the guest: a connection made inside the sandbox. Its raw bytes follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tunnel {
    Gateway,
    /// HTTP or HTTPS, to this port.
    Web(u16),
    /// One query as the payload, answered by one message.
    Dns,
    /// The sandbox has written more than it may. Once this stream is closed, every process is killed.
    DiskFull,
}

/// Writes a message: two big-endian lengths, a JSON header and a raw payload.
pub async fn send(
    stream: &mut (impl AsyncWrite + Unpin),
    header: &impl Serialize,
    payload: &[u8],
) -> io::Result<()> {
    let header = serde_json::to_vec(header)?;
    let mut message = Vec::with_capacity(8 + header.len() + payload.len());
    for (len, max) in [(header.len(), MAX_HEADER_BYTES), (payload.len(), MAX_PAYLOAD_BYTES)] {
        let len = u32::try_from(len).ok().filter(|&len| len <= max).ok_or_else(too_large)?;
        message.extend(len.to_be_bytes());
    }
    message.extend(header);
    message.extend(payload);
    stream.write_all(&message).await?;
    stream.flush().await
}

pub async fn receive<T: DeserializeOwned>(
    stream: &mut (impl AsyncRead + Unpin),
) -> io::Result<(T, Vec<u8>)> {
    let (header_len, payload_len) = (stream.read_u32().await?, stream.read_u32().await?);
    if header_len > MAX_HEADER_BYTES || payload_len > MAX_PAYLOAD_BYTES {
        return Err(too_large());
    }
    let mut header = vec![0; header_len as usize];
    stream.read_exact(&mut header).await?;
    let header = serde_json::from_slice(&header)?;
    let mut payload = vec![0; payload_len as usize];
    stream.read_exact(&mut payload).await?;
    Ok((header, payload))
}

/// On the stream of a [`Request::Join`]: a big-endian length, and an IP packet.
pub async fn send_packet(stream: &mut (impl AsyncWrite + Unpin), packet: &[u8]) -> io::Result<()> {
    let len = u16::try_from(packet.len()).map_err(|_| too_large())?;
    stream.write_all(&[&len.to_be_bytes(), packet].concat()).await
}

pub async fn receive_packet(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    let mut packet = vec![0; stream.read_u16().await?.into()];
    stream.read_exact(&mut packet).await.map(|_| packet)
}

fn too_large() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "a message is too large for the channel")
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn block_on<T>(work: impl Future<Output = T>) -> T {
        tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(work)
    }

    fn wire(messages: &[(String, Vec<u8>)]) -> Vec<u8> {
        let mut wire = Vec::new();
        for (text, payload) in messages {
            block_on(send(&mut wire, &Response::Failed(text.clone()), payload)).unwrap();
        }
        wire
    }

    /// The messages up to the first error, read from two pieces.
    fn read(wire: &[u8], split: usize) -> Vec<(String, Vec<u8>)> {
        let (mut stream, mut messages) = (wire[..split].chain(&wire[split..]), Vec::new());
        while let Ok((Response::Failed(text), payload)) = block_on(receive(&mut stream)) {
            messages.push((text, payload));
        }
        messages
    }

    #[test]
    fn a_claimed_length_past_the_limit_is_refused_before_it_is_read() {
        let error = block_on(receive::<Tunnel>(&mut &[0xff; 8][..])).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::InvalidData);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_message_arrives_whole_or_not_at_all(
            messages in vec((any::<String>(), vec(any::<u8>(), 0..40)), 1..5),
            at: Index,
        ) {
            let all = wire(&messages);
            let at = at.index(all.len());
            prop_assert_eq!(&read(&all, at), &messages);
            let whole = (1..).take_while(|&count| wire(&messages[..count]).len() <= at).count();
            prop_assert_eq!(read(&all[..at], 0), &messages[..whole]);
        }

        #[test]
        fn a_damaged_message_spares_the_one_before_it(payload in vec(any::<u8>(), 0..40), at: Index, byte: u8) {
            let message = [("text".to_owned(), payload)];
            let (first, mut second) = (wire(&message), wire(&message));
            second[at.index(first.len())] = byte;
            prop_assert!(read(&[first, second].concat(), 0).starts_with(&message));
        }
    }
}
