//! Requests that the engine answers with lines of progress: a build, a pull and a load.

use std::collections::VecDeque;
use std::io;

use bollard::BollardRequest;
use futures::TryStreamExt;
use parking_lot::Mutex;
use runner_model::error::chain;
use runner_model::text::printable;
use serde_json::Value;
use tokio::io::AsyncBufReadExt;
use tokio_util::io::StreamReader;

use super::Engine;
use crate::Error;

const LOG_LINES: usize = 15;

impl Engine {
    /// Fails on an error line, which comes within a reply whose status is 200.
    ///
    /// bollard's own calls hang up at a line whose shape they do not know, and the engine then cancels
    /// the work. So this borrows a call that yields raw bytes, and sends `request` in its place.
    pub(super) async fn follow(
        &self,
        action: &str,
        path: &str,
        query: &[(&str, &str)],
        request: BollardRequest,
    ) -> Result<(), Error> {
        let query =
            url::form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
        let (target, request) = (format!("{path}?{query}"), Mutex::new(Some(request)));
        let docker = self.docker.clone().with_request_modifier(move |borrowed| {
            let uri = borrowed.uri().to_string();
            let uri = uri
                .rsplit_once("/images/")
                .and_then(|(root, _)| format!("{root}{target}").parse().ok());
            let Some((uri, mut request)) = uri.zip(request.lock().take()) else {
                return borrowed;
            };
            (*request.uri_mut(), *request.method_mut()) = (uri, http::Method::POST);
            request.headers_mut().insert(
                http::header::CONTENT_TYPE,
                http::HeaderValue::from_static("application/x-tar"),
            );
            request
        });
        let bytes = docker.export_image("borrowed").map_err(io::Error::other);
        let mut lines = StreamReader::new(Box::pin(bytes)).split(b'\n');
        let mut log = VecDeque::new();
        let cause = loop {
            let line: Value = match lines.next_segment().await {
                Ok(Some(line)) => serde_json::from_slice(&line).unwrap_or_default(),
                Ok(None) => return Ok(()),
                Err(error) => break chain(&error),
            };
            if let Some(error) = line["errorDetail"]["message"].as_str().or(line["error"].as_str())
            {
                break printable(error);
            }
            let text = console::strip_ansi_codes(line["stream"].as_str().unwrap_or_default());
            log.extend(text.lines().filter(|line| !line.trim().is_empty()).map(printable));
            log.drain(..log.len().saturating_sub(LOG_LINES));
        };
        log.push_front(cause);
        // Only the text is kept, since a source would show what is redacted.
        Err(Error::engine(action, self.proxies.redact(&Vec::from(log).join("\n    "))))
    }
}
