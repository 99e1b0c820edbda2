//! MCP's older HTTP transport: one stream of events down, whose first says where to post.

use std::collections::VecDeque;

use reqwest::{RequestBuilder, Response};
use runner_model::error::chain;
use serde_json::Value;

use crate::sse::{Event, Parser};
use crate::upstream::MAX_BODY_BYTES;

pub(super) struct EventLink {
    client: reqwest::Client,
    headers: Vec<(String, String)>,
    endpoint: reqwest::Url,
    stream: Response,
    parser: Parser,
    events: VecDeque<Event>,
}

async fn send(request: RequestBuilder, headers: &[(String, String)]) -> Result<Response, String> {
    let request =
        headers.iter().fold(request, |request, (name, value)| request.header(name, value));
    request.send().await.and_then(Response::error_for_status).map_err(|error| chain(&error))
}

impl EventLink {
    pub async fn open(
        client: reqwest::Client,
        url: &str,
        headers: Vec<(String, String)>,
    ) -> Result<Self, String> {
        let stream = send(client.get(url).header("accept", "text/event-stream"), &headers).await?;
        let endpoint = stream.url().clone();
        let mut link = Self {
            client,
            headers,
            endpoint,
            stream,
            parser: Parser::default(),
            events: VecDeque::new(),
        };
        while let Some(event) = link.next().await? {
            if event.name.as_deref() == Some("endpoint") {
                link.endpoint =
                    link.endpoint.join(event.data.trim()).map_err(|error| error.to_string())?;
                return Ok(link);
            }
        }
        Err("it named no endpoint".to_owned())
    }

    pub async fn send(&mut self, message: &Value) -> Result<(), String> {
        let request =
            self.client.post(self.endpoint.clone()).header("content-type", "application/json");
        send(request.body(message.to_string()), &self.headers).await.map(drop)
    }

    pub async fn next(&mut self) -> Result<Option<Event>, String> {
        let mut bytes = 0;
        while self.events.is_empty() && bytes < MAX_BODY_BYTES {
            let Some(chunk) = self.stream.chunk().await.map_err(|error| chain(&error))? else {
                break;
            };
            bytes += chunk.len();
            self.events.extend(self.parser.feed(&chunk));
        }
        Ok(self.events.pop_front())
    }
}
