//! The user's proxies, as build arguments.
//!
//! The engine gives these arguments to each `RUN`, and keeps them out of its cache and of the image,
//! unless the Dockerfile names them in another instruction.

use std::collections::BTreeMap;
use std::net::IpAddr;

use runner_model::text::is_within;

use super::dockerfile::{Instruction, instructions};
use super::settings::Settings;

const VARIABLES: [&str; 5] = ["http_proxy", "https_proxy", "ftp_proxy", "all_proxy", "no_proxy"];

/// It has no `Debug`, since a URL may hold a password.
#[derive(Clone, Default)]
pub(super) struct Proxies {
    /// Each under its name in both cases, since programs differ in which they read.
    pub values: BTreeMap<String, String>,
    /// Why some are left out.
    pub warnings: Vec<String>,
}

impl Proxies {
    /// Those of `config.json` for the engine at `host`, or else those of the environment.
    pub fn find(settings: &Settings, host: &str, shares_loopback: bool) -> Self {
        let entries = settings.config.proxies.as_ref();
        let entry = entries.and_then(|entries| entries.get(host).or(entries.get("default")));
        let value = |name: &str, other_case: &str| match entry {
            Some(entry) => {
                let key = name.replace('_', "");
                let (_, value) =
                    entry.iter().find(|(known, _)| known.eq_ignore_ascii_case(&key))?;
                value.as_deref().filter(|value| !value.is_empty())
            }
            None => settings.variable(name).or(settings.variable(other_case)),
        };
        let mut proxies = Self::default();
        for lower in VARIABLES {
            let upper = &*lower.to_uppercase();
            for (name, other_case) in [(lower, upper), (upper, lower)] {
                proxies.values.extend(value(name, other_case).map(|url| (name.into(), url.into())));
            }
        }
        // It would break a build that works without it.
        if entry.is_none() && !shares_loopback {
            proxies.leave_out(
                |name, url| !name.eq_ignore_ascii_case("no_proxy") && is_loopback(url),
                "this engine's builds cannot reach your loopback; put an address that they can \
                 reach under `proxies` in Docker's config.json",
            );
        }
        proxies
    }

    /// The proxies that `dockerfile` can have with none stored in its image, and the text to build.
    pub fn for_dockerfile(&self, dockerfile: &str) -> (Self, String) {
        let (mut text, mut stored) = (String::new(), String::new());
        for Instruction { source, keyword, flags, arguments, .. } in instructions(dockerfile) {
            match keyword.as_str() {
                "RUN" | "CMD" | "ENTRYPOINT" | "HEALTHCHECK" => text += &source,
                keyword => {
                    let rest = [flags, vec![arguments]].concat().join(" ");
                    let rest = rest.trim();
                    let kept = self.without_forwarding(keyword, rest);
                    match kept.trim() {
                        kept if kept == rest => text += &source,
                        "" => {}
                        kept => text += &format!("{keyword} {kept}\n"),
                    }
                    stored += &format!("{kept}\n");
                    if keyword == "ARG" {
                        // The value of a declared argument goes into the image's history.
                        stored.extend(kept.split_whitespace().map(|name| format!("${name}\n")));
                    }
                }
            }
        }
        let names = Vec::from_iter(stored.split('$').skip(1).filter_map(|text| {
            text.trim_start_matches('{').split(|c: char| !c.is_alphanumeric() && c != '_').next()
        }));
        let mut rest = self.clone();
        rest.leave_out(
            |name, _| names.contains(&name),
            "the Dockerfile would store the value in the image; use it in RUN only",
        );
        // The lines of one that is left out stay as they were written.
        if rest.values == self.values { (rest, text) } else { rest.for_dockerfile(dockerfile) }
    }

    /// Without `ARG http_proxy` and `ENV http_proxy=$http_proxy`, which a `RUN` does not need.
    fn without_forwarding(&self, keyword: &str, arguments: &str) -> String {
        let forwards = |name: &str, value: &str| {
            let value = value.trim_matches('"');
            let source = value.strip_prefix('$').unwrap_or_default().trim_matches(['{', '}']);
            let is_copy = source.eq_ignore_ascii_case(name) && matches!(keyword, "ARG" | "ENV");
            self.values.contains_key(name) && (is_copy || (keyword == "ARG" && value.is_empty()))
        };
        match Vec::from_iter(arguments.split_whitespace())[..] {
            [name, value] if keyword == "ENV" && forwards(name, value) => String::new(),
            _ => (arguments.split_inclusive(char::is_whitespace))
                .filter(|word| {
                    let (name, value) = word.trim().split_once('=').unwrap_or((word.trim(), ""));
                    !forwards(name, value)
                })
                .collect(),
        }
    }

    fn leave_out(&mut self, is_unfit: impl Fn(&str, &str) -> bool, cause: &str) {
        let unfit = self.values.extract_if(.., |name, url| is_unfit(name, url));
        let names = Vec::from_iter(unfit.map(|(name, _)| name));
        if !names.is_empty() {
            self.warnings.push(format!("the build does not get {}: {cause}", names.join(", ")));
        }
    }

    /// A failing step may print its proxy's URL.
    pub fn redact(&self, text: &str) -> String {
        let logins = self.values.values().filter_map(|url| split_login(url).0);
        logins.fold(text.to_owned(), |text, login| text.replace(&format!("{login}@"), "***@"))
    }
}

/// The user and password, and what follows them. People leave the scheme out.
fn split_login(url: &str) -> (Option<&str>, &str) {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    rest.rsplit_once('@').map_or((None, rest), |(login, host)| (Some(login), host))
}

fn is_loopback(url: &str) -> bool {
    let url = url::Url::parse(&format!("http://{}", split_login(url).1)).ok();
    let host = url.as_ref().and_then(url::Url::host_str).unwrap_or_default();
    is_within(host, "localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const HOST: &str = "tcp://engine.example:2376";

    fn find(variables: &[(&str, &str)], proxies: Value, shares_loopback: bool) -> Proxies {
        Proxies::find(&Settings::of(variables, json!({"proxies": proxies})), HOST, shares_loopback)
    }

    #[test]
    fn the_engines_own_entry_comes_first_then_the_default_and_then_the_environment() {
        let found = |proxies| json!(find(&[("HTTP_PROXY", "c")], proxies, true).values);
        let default = json!({"httpsProxy": "b", "noProxy": ""});
        assert_eq!(
            found(json!({HOST: {"allProxy": "a"}, "default": default})),
            json!({"ALL_PROXY": "a", "all_proxy": "a"})
        );
        assert_eq!(
            found(json!({"default": default})),
            json!({"HTTPS_PROXY": "b", "https_proxy": "b"})
        );
        assert_eq!(found(json!(null)), json!({"HTTP_PROXY": "c", "http_proxy": "c"}));
        assert_eq!(found(json!({"default": {}})), json!({}));
    }

    #[test]
    fn a_proxy_on_loopback_is_for_an_engine_that_shares_it() {
        for url in ["http://me:p@ss@127.0.0.1:3128", "localhost:3128", "socks5://[::1]:1080/"] {
            let variables =
                [("http_proxy", url), ("ftp_proxy", "p.example"), ("no_proxy", "localhost")];
            assert_eq!(find(&variables, json!({}), true).values.len(), 6);
            let apart = find(&variables, json!({}), false);
            assert!(apart.values.keys().eq(["FTP_PROXY", "NO_PROXY", "ftp_proxy", "no_proxy"]));
            assert!(apart.warnings[0].contains("HTTP_PROXY, http_proxy"));
            assert_eq!(find(&[], json!({"default": {"httpProxy": url}}), false).values.len(), 2);
        }
    }

    #[test]
    fn no_instruction_gets_to_store_a_proxy() {
        let proxies = find(&[("http_proxy", "p.example")], json!({}), true);
        let plain = "# a \\\nFROM a\r\nARG http_proxy_port\nRUN b \\\n # c\n env http_proxy=$http_proxy\nENV d \\\n e";
        let own = "ARG http_proxy=own.example\nENV http_proxy=$http_proxy\n";
        for (dockerfile, built, left) in [
            (plain, plain, 2),
            ("arg http_proxy\nARG HTTP_PROXY=\"\"\r\nENV http_proxy $http_proxy\n", "", 2),
            ("ENV A=\"b  c\" \\\n  HTTP_PROXY=\"${http_proxy}\"\n", "ENV A=\"b  c\"\n", 2),
            ("ENV npm_proxy=${http_proxy:-}\n", "ENV npm_proxy=${http_proxy:-}\n", 1),
            (own, own, 1),
        ] {
            let (given, text) = proxies.for_dockerfile(dockerfile);
            assert_eq!((text.as_str(), given.values.len()), (built, left));
            assert_eq!(given.warnings.len(), 2 - left);
        }
    }
}
