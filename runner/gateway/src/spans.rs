//! OpenTelemetry spans, with the GenAI attribute names. They hold no prompts, replies or arguments.

use std::collections::HashMap;
use std::time::SystemTime;

use opentelemetry::trace::{SpanBuilder, SpanKind, Status, TraceContextExt, Tracer};
pub use opentelemetry::{Array, KeyValue, StringValue, Value};
use opentelemetry::{Context, global};
use runner_model::conversation::{Message, Part};
use runner_model::provider::Api;
use runner_model::text::excerpt;

use crate::call::Call;
use crate::chat::Reply;

/// It records nothing unless an exporter has been set up. The default has no parent and records nothing.
#[derive(Clone, Default)]
pub struct Span(Context);

impl Span {
    pub fn child(
        &self,
        name: impl Into<String>,
        attributes: impl IntoIterator<Item = KeyValue>,
    ) -> Self {
        self.start(SpanBuilder::from_name(name.into()).with_attributes(attributes))
    }

    fn start(&self, builder: SpanBuilder) -> Self {
        Self(self.0.with_span(global::tracer("runner").build_with_context(builder, &self.0)))
    }

    pub fn is_recording(&self) -> bool {
        self.0.span().is_recording()
    }

    pub fn set(&self, attributes: impl IntoIterator<Item = KeyValue>) {
        self.0.span().set_attributes(attributes);
    }

    /// `cause` must hold no key.
    pub fn fail(&self, kind: impl Into<String>, cause: &str) {
        self.set([KeyValue::new("error.type", kind.into())]);
        self.0.span().set_status(Status::error(excerpt(cause, 500)));
    }

    pub fn end(&self) {
        self.0.span().end();
    }

    pub(crate) fn model_call(&self, call: &Call, sent: SystemTime, reply: Option<&Reply>) -> Self {
        let operation = if call.api == Api::Gemini { "generate_content" } else { "chat" };
        let provider = match call.model.provider.as_str() {
            "gemini" => "gcp.gemini",
            other => other,
        };
        let builder = SpanBuilder::from_name(format!("{operation} {}", call.model.id))
            .with_kind(SpanKind::Client);
        let span = self.start(builder.with_start_time(sent).with_attributes([
            KeyValue::new("gen_ai.operation.name", operation),
            KeyValue::new("gen_ai.provider.name", provider.to_owned()),
            KeyValue::new("gen_ai.request.model", call.model.id.clone()),
            KeyValue::new("runner.role", call.role.to_string()),
        ]));
        let Some(reply) = reply else { return span };
        span.set([KeyValue::new("gen_ai.response.model", excerpt(&reply.model, 200))]);
        let Some(usage) = reply.usage else { return span };
        for (name, count) in [
            // The convention counts cached tokens as input too.
            ("gen_ai.usage.input_tokens", usage.total() - usage.output_tokens),
            ("gen_ai.usage.output_tokens", usage.output_tokens),
            ("gen_ai.usage.cache_read.input_tokens", usage.cache_read_tokens),
            ("gen_ai.usage.cache_creation.input_tokens", usage.cache_write_tokens),
        ] {
            span.set([KeyValue::new(name, count.try_into().unwrap_or(i64::MAX))]);
        }
        span
    }
}

/// Whatever the agent, a tool call lasts from the reply that asks for it to the request that brings its result.
#[derive(Default)]
pub(crate) struct ToolSpans(HashMap<String, Span>);

impl ToolSpans {
    pub fn begin(&mut self, parent: &Span, reply: &Message) {
        for call in reply.calls().filter(|_| parent.is_recording()) {
            let name = excerpt(&call.name, 200);
            let attributes = [
                KeyValue::new("gen_ai.operation.name", "execute_tool"),
                KeyValue::new("gen_ai.tool.name", name.clone()),
                KeyValue::new("gen_ai.tool.call.id", excerpt(&call.id, 200)),
            ];
            self.0
                .insert(call.id.clone(), parent.child(format!("execute_tool {name}"), attributes));
        }
    }

    /// One that never gets a result ends when it is dropped.
    pub fn end(&mut self, request: &[Message]) {
        for part in request.iter().flat_map(|message| &message.parts).rev() {
            if let Part::ToolResult { id, is_error, .. } = part
                && let Some(span) = self.0.remove(id)
                && *is_error
            {
                span.fail("tool_error", "the tool reported an error");
            }
        }
    }
}
