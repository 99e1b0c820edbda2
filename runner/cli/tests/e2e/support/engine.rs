//! The real engine behind a proxy that can spoil its answers.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::Arc;
use std::thread;

use super::{Lab, MANIFEST, OUT, Ran};

pub enum Meddling {
    None,
    /// The engine never sees the request.
    Answer(u16, &'static str),
    /// This goes ahead of the engine's own stream of progress.
    Prepend(&'static str),
}

pub struct Proxy(String);

impl Proxy {
    /// `meddle` is given each request's first line.
    pub fn start(lab: &Lab, meddle: impl Fn(&str) -> Meddling + Send + Sync + 'static) -> Self {
        let path = lab.path("engine.sock");
        let (listener, meddle) = (UnixListener::bind(&path).unwrap(), Arc::new(meddle));
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let meddle = Arc::clone(&meddle);
                thread::spawn(move || relay(client, &*meddle));
            }
        });
        Self(format!("unix://{}", path.display()))
    }

    pub fn apply(&self, lab: &Lab) -> Ran {
        lab.command(&["apply", MANIFEST, "--out", OUT])
            .env("DOCKER_HOST", &self.0)
            .output()
            .unwrap()
            .into()
    }
}

fn read_head(reader: &mut impl BufRead) -> String {
    reader
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .map(|line| line + "\r\n")
        .collect()
}

/// One request a connection, so that each is seen.
fn relay(mut client: UnixStream, meddle: &dyn Fn(&str) -> Meddling) -> io::Result<()> {
    let mut request = BufReader::new(client.try_clone()?);
    let head = read_head(&mut request);
    let meddling = meddle(head.lines().next().unwrap_or_default());
    if let Meddling::Answer(status, body) = meddling {
        let length =
            head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        io::copy(&mut request.take(length.unwrap_or(0)), &mut io::sink())?;
        return write!(
            client,
            "HTTP/1.1 {status} X\r\ncontent-type: application/json\r\nconnection: close\r\n\r\n{body}\n"
        );
    }
    let host =
        std::env::var("DOCKER_HOST").unwrap_or_else(|_| "unix:///var/run/docker.sock".to_owned());
    let mut engine =
        UnixStream::connect(host.strip_prefix("unix://").expect("this test needs a local engine"))?;
    let close = if head.contains("upgrade") { "" } else { "connection: close\r\n" };
    engine.write_all(format!("{head}{close}\r\n").as_bytes())?;
    let mut response = BufReader::new(engine.try_clone()?);
    thread::spawn(move || pass(&mut request, &engine));
    if let Meddling::Prepend(line) = meddling {
        write!(client, "{}\r\n{:x}\r\n{line}\n\r\n", read_head(&mut response), line.len() + 1)?;
    }
    pass(&mut response, &client)
}

fn pass(from: &mut impl BufRead, mut to: &UnixStream) -> io::Result<()> {
    while let Ok(bytes @ [_, ..]) = from.fill_buf() {
        let length = to.write(bytes)?;
        from.consume(length);
    }
    to.shutdown(Shutdown::Write)
}
