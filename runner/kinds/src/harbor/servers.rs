//! Offers a task's own MCP servers through ours, so that every agent gets them and every call is logged.

use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use runner_gateway::LocalHosts;
use runner_gateway::mcp::Client;
use runner_model::outcome::Fault;
use runner_trial::local_hosts::Hosts;
use runner_trial::sandbox::{Sandbox, serve_stdio};
use runner_trial::tools::Tools;
use tokio::net::UnixListener;

use super::container::Container;
use super::task::{Harbor, Server};

pub(super) async fn connect(
    task: &Harbor,
    Container { host, .. }: Container<'_>,
    sandbox: &Sandbox,
    tools: &Tools,
) -> Result<(), Fault> {
    let (granted, timeout) = (host.values, host.experiment.limits.script_timeout.0);
    let (executor, mut clients) = (&sandbox.executor, Vec::new());
    for (name, server) in &task.servers {
        let failed =
            |cause: String| Fault::setup(format!("the task's MCP server `{name}` failed: {cause}"));
        let client = match server {
            Server::Stdio(argv) => serve_stdio(executor, argv).await?,
            Server::Http { url, port, is_sse, headers } => {
                let hosts = Hosts { channel: executor.channel.clone(), is_in_group: true };
                let name =
                    url::Url::parse(url).ok().and_then(|url| url.host_str().map(str::to_owned));
                let (name, began) = (name.unwrap_or_default(), Instant::now());
                // The entry point may only just have started it.
                while let Some(Err(error)) = hosts.connect(&name, *port).await {
                    if began.elapsed() > timeout {
                        return Err(failed(error.to_string()));
                    }
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
                let socket = forward(sandbox, hosts, (name, *port));
                let socket = socket.map_err(|error| failed(error.to_string()))?;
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

/// A socket in a private folder that leads to a host of the sandbox's, for as long as that is open.
fn forward(sandbox: &Sandbox, hosts: Hosts, (host, port): (String, u16)) -> io::Result<PathBuf> {
    let dir = tempfile::tempdir()?;
    let path = dir.path().join("mcp");
    let listener = UnixListener::bind(&path)?;
    sandbox.spawn(async move {
        let _dir = dir;
        while let Ok((mut outside, _)) = listener.accept().await {
            if let Some(Ok(mut inside)) = hosts.connect(&host, port).await {
                tokio::spawn(async move {
                    tokio::io::copy_bidirectional(&mut outside, &mut inside).await
                });
            }
        }
    });
    Ok(path)
}
