//! Offers a task's own MCP servers through ours, so that every agent gets them and every call is logged.

use std::time::{Duration, Instant};

use runner_gateway::mcp::Client;
use runner_model::outcome::Fault;
use runner_trial::sandbox::{Sandbox, serve_stdio, with_deadline};
use runner_trial::tools::Tools;
use tokio::net::UnixListener;

use super::container::Container;
use super::task::Server;

pub(super) async fn connect(
    Container { attempt, task, .. }: Container<'_>,
    sandbox: &Sandbox,
    tools: &Tools,
) -> Result<(), Fault> {
    let (granted, timeout) = (&attempt.run_state.values, attempt.limits().script_timeout.0);
    let (executor, mut clients) = (&sandbox.executor, Vec::new());
    for (name, server) in &task.servers {
        let failed =
            |cause: String| Fault::setup(format!("the task's MCP server `{name}` failed: {cause}"));
        let client = match server {
            Server::Stdio(argv) => serve_stdio(executor, argv).await?,
            Server::Http { url, port, is_sse, headers } => {
                // The entry point may only just have started it.
                let began = Instant::now();
                while let Err(fault) = with_deadline(executor.channel.connect(*port)).await {
                    if began.elapsed() > timeout {
                        return Err(failed(fault.message));
                    }
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
                let socket = forward(sandbox, *port).map_err(|error| failed(error.to_string()))?;
                let headers = headers.iter().map(|(name, parts)| {
                    (name.clone(), parts.iter().map(|part| part.value(granted)).collect())
                });
                let client = Client::through(&socket, url, *is_sse, headers.collect());
                let client = tokio::time::timeout(timeout, client).await;
                let client = client.map_err(|error| failed(error.to_string()))?;
                client.map_err(|error| failed(error.to_string()))?
            }
        };
        clients.push((name.as_str(), client));
    }
    tools.add_later(clients, timeout).await.map_err(|fault| Fault::setup(fault.message))
}

/// A socket in a private folder that leads to `port` in the sandbox, for as long as that is open.
fn forward(sandbox: &Sandbox, port: u16) -> std::io::Result<std::path::PathBuf> {
    let (dir, channel) = (tempfile::tempdir()?, sandbox.executor.channel.clone());
    let path = dir.path().join("mcp");
    let listener = UnixListener::bind(&path)?;
    sandbox.spawn(async move {
        let _dir = dir;
        while let Ok((mut outside, _)) = listener.accept().await {
            if let Ok(mut inside) = channel.connect(port).await {
                tokio::spawn(async move {
                    tokio::io::copy_bidirectional(&mut outside, &mut inside).await
                });
            }
        }
    });
    Ok(path)
}
