//! An OTLP/HTTP receiver on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::any_value::Value as Any;
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;
use serde_json::{Value, json};

pub struct Collector {
    pub url: String,
    spans: Arc<Mutex<Vec<Span>>>,
}

impl Collector {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let collector = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            spans: Arc::default(),
        };
        let spans = Arc::clone(&collector.spans);
        std::thread::spawn(move || {
            for mut socket in listener.incoming().flatten() {
                let mut reader = BufReader::new(&socket);
                let head: Vec<String> = (&mut reader)
                    .lines()
                    .map_while(Result::ok)
                    .take_while(|line| !line.is_empty())
                    .collect();
                assert!(head[0].starts_with("POST /v1/traces "));
                let mut body = vec![
                    0;
                    head.iter()
                        .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok())
                        .unwrap()
                ];
                reader.read_exact(&mut body).unwrap();
                let request = match head.iter().any(|line| line.ends_with("application/json")) {
                    true => serde_json::from_slice(&body).unwrap(),
                    false => ExportTraceServiceRequest::decode(&body[..]).unwrap(),
                };
                let scopes =
                    request.resource_spans.into_iter().flat_map(|resource| resource.scope_spans);
                spans.lock().unwrap().extend(scopes.flat_map(|scope| scope.spans));
                socket
                    .write_all(b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 0\r\n\r\n")
                    .unwrap();
            }
        });
        collector
    }

    /// In the order that they began, each as its attributes with its `name` and its `parent`'s.
    pub fn take(&self) -> Vec<Value> {
        let mut spans = std::mem::take(&mut *self.spans.lock().unwrap());
        spans.sort_by_key(|span| span.start_time_unix_nano);
        let flatten = |span: &Span| {
            let parent = spans.iter().find(|other| {
                other.span_id == span.parent_span_id && other.trace_id == span.trace_id
            });
            let attributes = span
                .attributes
                .iter()
                .map(|pair| (&pair.key, plain(pair.value.clone().and_then(|any| any.value))));
            let status = span.status.as_ref().map(|status| &status.message);
            super::with(
                attributes.collect(),
                json!({"name": span.name, "parent": parent.map(|parent| &parent.name), "status": status}),
            )
        };
        spans.iter().map(flatten).collect()
    }
}

fn plain(value: Option<Any>) -> Value {
    match value {
        Some(Any::StringValue(text)) => text.into(),
        Some(Any::BoolValue(holds)) => holds.into(),
        Some(Any::IntValue(number)) => number.into(),
        Some(Any::DoubleValue(number)) => number.into(),
        Some(Any::ArrayValue(items)) => {
            items.values.into_iter().map(|item| plain(item.value)).collect()
        }
        _ => Value::Null,
    }
}
