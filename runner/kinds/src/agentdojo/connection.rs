//! One of the server's processes, which is sent a line and answers with one.

use std::fmt::Display;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use runner_guest::mux::Stream;
use runner_model::outcome::{ErrorKind, Fault};
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::sync::Mutex;

use super::protocol::{Reply, Request};

/// The process ends when this is dropped.
pub(super) struct Connection {
    /// None once an answer is missing, since a later one could be taken for it.
    stream: Arc<Mutex<Option<BufReader<Stream>>>>,
    timeout: Duration,
}

pub(super) fn fault(kind: ErrorKind, cause: impl Display) -> Fault {
    Fault::new(kind, format!("AgentDojo's server failed: {cause}"))
}

impl Connection {
    pub fn new(stream: Stream, timeout: Duration) -> Self {
        Self { stream: Arc::new(Mutex::new(Some(BufReader::new(stream)))), timeout }
    }

    pub async fn ask<T: DeserializeOwned>(&self, request: &Request<'_>) -> Result<T, Fault> {
        let (line, timeout) = (format!("{}\n", json!(request)), self.timeout);
        let mut held = Arc::clone(&self.stream).lock_owned().await;
        // An agent that is stopped during a call must leave the connection fit for the checks.
        let exchange = tokio::spawn(async move {
            let mut stream = held.take().ok_or(io::ErrorKind::NotConnected)?;
            let answer = tokio::time::timeout(timeout, exchange(&mut stream, &line)).await??;
            *held = Some(stream);
            Ok(answer)
        });
        let answer = exchange.await.unwrap_or_else(|panic| Err(io::Error::other(panic)));
        match runner_model::json::parse(answer.map_err(|it| fault(ErrorKind::Sandbox, it))?) {
            Ok(Reply::Done(done)) => Ok(done),
            Ok(Reply::Failed(cause)) => Err(fault(ErrorKind::Setup, cause)),
            Err(cause) => Err(fault(ErrorKind::Setup, cause)),
        }
    }
}

async fn exchange(stream: &mut BufReader<Stream>, line: &str) -> io::Result<String> {
    stream.write_all(line.as_bytes()).await?;
    stream.flush().await?;
    let mut answer = String::new();
    stream.read_line(&mut answer).await?;
    answer.ends_with('\n').then_some(answer).ok_or(io::Error::other("it ended without an answer"))
}
