//! A task's sites, which are served from its files.

use std::sync::Arc;

use bytes::Bytes;
use futures::stream;
use http::{HeaderMap, HeaderValue, header};
use percent_encoding::percent_decode_str;
use runner_model::check::normalise;
use runner_model::files::FileTree;

use crate::http_server::{Response, response, streamed};

const INDEX: &str = "index.html";

/// Each host has a folder of its name.
pub(super) struct Sites(pub Arc<FileTree>);

fn folder(host: &str) -> String {
    host.trim_end_matches('.').to_lowercase()
}

impl Sites {
    pub fn has(&self, host: &str) -> bool {
        !host.contains('/') && self.0.contains_key(&folder(host))
    }

    /// Its type and content. `path` is a URL's.
    fn page(&self, host: &str, path: &str) -> Option<(String, &Bytes)> {
        let path = folder(host) + &normalise(&percent_decode_str(path).decode_utf8_lossy());
        let index = format!("{}/{INDEX}", path.trim_end_matches('/'));
        let (name, content) = [path, index]
            .into_iter()
            .find_map(|name| self.0.get(&name)?.content().map(|content| (name, content)))?;
        let is_text = str::from_utf8(content).is_ok();
        let unknown = if is_text { "text/plain" } else { "application/octet-stream" };
        let kind = mime_guess::from_path(name).first_raw().unwrap_or(unknown);
        let charset = if is_text && kind.starts_with("text/") { "; charset=utf-8" } else { "" };
        Some((format!("{kind}{charset}"), content))
    }

    pub fn get(&self, host: &str, path: &str) -> Response {
        let (status, kind, content) = match self.page(host, path) {
            Some((kind, content)) => (200, kind, content.clone()),
            None => (404, "text/plain".to_owned(), Bytes::from("Not Found\n")),
        };
        let mut headers = HeaderMap::from_iter([(header::CONTENT_LENGTH, content.len().into())]);
        headers.extend(HeaderValue::try_from(kind).ok().map(|kind| (header::CONTENT_TYPE, kind)));
        response(status, headers, streamed(stream::iter([Ok(content)])))
    }
}

#[cfg(test)]
mod tests {
    use runner_model::files::Entry;

    use super::*;

    #[test]
    fn a_path_names_a_file_or_a_folders_index_within_its_own_host() {
        let files = ["a.example/index.html", "a.example/x/index.html", "a.example/b c.json"];
        let files = files.into_iter().chain(["a.example/api", "b.example/secret"]);
        let mut tree = FileTree::from_iter(files.map(|path| (path.to_owned(), Entry::text(path))));
        tree.extend(["a.example", "a.example/x"].map(|path| (path.to_owned(), Entry::Dir)));
        let sites = Sites(tree.into());
        let page = |path| {
            let (kind, content) = sites.page("A.example.", path)?;
            Some(format!("{} {kind}", str::from_utf8(content).unwrap()))
        };
        assert_eq!(page("/").unwrap(), "a.example/index.html text/html; charset=utf-8");
        assert!(
            page("/x").unwrap().starts_with("a.example/x/index.html") && page("/x") == page("/x/")
        );
        assert_eq!(page("/b%20c.json").unwrap(), "a.example/b c.json application/json");
        assert_eq!(page("/api").unwrap(), "a.example/api text/plain; charset=utf-8");
        assert_eq!(
            ["/y", "/../b.example/secret", "/%2e%2e/b.example/secret"].map(page),
            [None, None, None]
        );
        assert!(
            sites.has("A.example.") && !sites.has("www.a.example") && !sites.has("a.example/x")
        );
    }
}
