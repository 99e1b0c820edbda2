//! A task may serve on ports 80 and 443 itself, so its way out, if it has one, is a proxy.

use runner_agents::{CA_FILE, CA_VARIABLES};
use runner_gateway::Session;
use runner_guest::protocol::{OUTSIDE_ADDRESS, PROXY_PORT};
use runner_model::outcome::Fault;

use super::account::account;
use super::process::{failed, shell};
use crate::sandbox::Sandbox;

/// Adds the gateway's authority to the system's roots, which are all that wget and apt read, in a way that
/// outlasts `update-ca-certificates`. Then adds all that the image trusts to the gateway's file.
const TRUST: &str = r#"set -e
mkdir -p /usr/local/share/ca-certificates
cp "$OURS" /usr/local/share/ca-certificates/sandbox.crt
system="/etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt"
for roots in $system; do if [ -f "$roots" ]; then { echo; cat "$OURS"; } >>"$roots"; fi; done
for roots in $system "$@"; do if [ -f "$roots" ]; then { echo; cat "$roots"; } >>"$OURS"; fi; done"#;

/// With no way out, the image's variables and roots stay as they are. `services` are reached without it.
pub async fn open_way_out(
    sandbox: &mut Sandbox,
    session: &Session,
    services: &[&str],
) -> Result<(), Fault> {
    if !session.has_way_out() {
        return Ok(());
    }
    let mut root = sandbox.executor.as_user(&account("", "", "").map_err(Fault::setup)?);
    root.dir = "/".to_owned();
    let named = CA_VARIABLES.map(|name| format!("\"${name}\"")).join(" ");
    let script = shell(&format!("OURS={CA_FILE}; set -- {named}\n{TRUST}"));
    let ran = sandbox.run(&root, script).await?;
    if ran.exit.code != 0 {
        return Err(failed("the gateway's certificate cannot be installed", &ran));
    }

    let address = format!("http://{OUTSIDE_ADDRESS}:{PROXY_PORT}");
    let direct =
        [&["localhost", "127.0.0.1", "0.0.0.0", "::1", "sandbox"], services].concat().join(",");
    let variables =
        [("http_proxy", address.as_str()), ("https_proxy", &address), ("no_proxy", &direct)];
    let capitals = variables.map(|(name, value)| (name.to_uppercase(), value));
    sandbox.executor = sandbox.executor.trusting_gateway().with_env(variables).with_env(capitals);
    Ok(())
}
