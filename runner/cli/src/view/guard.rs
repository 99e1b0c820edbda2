//! Lets in nothing but the page itself. Any site that the user has open can send requests to loopback.

use hyper::Method;
use hyper::http::request::Parts;
use runner_model::Digest;

/// Returns the path after the token. The port is free, so that it can be forwarded.
pub(super) fn admit<'a>(request: &'a Parts, token: &str) -> Result<&'a str, &'static str> {
    let header = |name| request.headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let host = header("host").unwrap_or_default();
    let name = host
        .rsplit_once(':')
        .filter(|(_, port)| port.parse::<u16>().is_ok())
        .map_or(host, |it| it.0);
    // Another name that leads here is someone else's.
    if !["127.0.0.1", "localhost", "[::1]"].contains(&name) {
        return Err("this server answers only to 127.0.0.1 and localhost");
    }
    let is_ours = match (&request.method, header("origin")) {
        (&Method::GET | &Method::POST, Some(origin)) => {
            origin.strip_prefix("http://") == Some(host)
        }
        (&Method::GET, None) => {
            header("sec-fetch-site").is_none_or(|site| site == "same-origin")
                || header("sec-fetch-dest") == Some("document")
        }
        _ => false,
    };
    if !is_ours {
        return Err("only this server's own page may use it");
    }
    let (given, path) =
        request.uri.path().trim_start_matches('/').split_once('/').unwrap_or_default();
    // Digests, so that the time it takes tells nothing of the token.
    (Digest::of(given) == Digest::of(token))
        .then_some(path)
        .ok_or("open the whole address that `runner view` printed")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_needs_the_token_our_host_and_our_origin() {
        let is_admitted = |method: &str, path: &str, headers: &[(&str, &str)]| {
            let mut request = hyper::Request::builder().method(method).uri(path).body(()).unwrap();
            for (name, value) in [("host", "127.0.0.1:80")].iter().chain(headers) {
                request.headers_mut().insert(
                    name.parse::<hyper::header::HeaderName>().unwrap(),
                    value.parse().unwrap(),
                );
            }
            admit(&request.into_parts().0, "secret").is_ok()
        };
        assert!(is_admitted("GET", "/secret/data", &[("host", "localhost:9000")]));
        assert!(is_admitted("POST", "/secret/sample", &[("origin", "http://127.0.0.1:80")]));
        for (method, path, header) in [
            ("GET", "/secre/", ("accept", "*/*")),
            ("GET", "/", ("accept", "*/*")),
            ("GET", "/secret/", ("host", "rebound.example:80")),
            ("GET", "/secret/", ("host", "localhost.example")),
            ("GET", "/secret/data", ("origin", "http://127.0.0.1:81")),
            ("GET", "/secret/data", ("origin", "null")),
            ("GET", "/secret/data", ("sec-fetch-site", "same-site")),
            ("POST", "/secret/sample", ("accept", "*/*")),
            ("PUT", "/secret/sample", ("origin", "http://127.0.0.1:80")),
        ] {
            assert!(!is_admitted(method, path, &[header]), "{method} {path} {header:?}");
        }
    }
}
