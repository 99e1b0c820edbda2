//! Sends spans over OTLP/HTTP, where the standard variables name an endpoint.

use std::sync::atomic::{AtomicBool, Ordering};

use opentelemetry_otlp::{Protocol, WithExportConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{
    BatchConfigBuilder, BatchSpanProcessor, SdkTracerProvider, SpanData, SpanExporter,
};
use runner_model::InputError;
use runner_model::text::excerpt;

use crate::output::say;

/// Room for a burst while the collector is slow. Past it, spans are dropped and the run goes on.
const QUEUE: usize = 16_384;

/// Sends what is left when it is dropped.
pub struct Telemetry(SdkTracerProvider);

impl Telemetry {
    /// Must be called outside the async runtime, since the exporter blocks.
    pub fn from_environment() -> Result<Option<Self>, InputError> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
        let endpoint = variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
            .or_else(|| variable("OTEL_EXPORTER_OTLP_ENDPOINT"));
        if endpoint.is_none()
            || variable("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true"))
        {
            return Ok(None);
        }
        let refused = |cause: String| {
            InputError::new(format!("cannot export spans: {cause}"))
                .help("OTEL_EXPORTER_OTLP_ENDPOINT takes an OTLP/HTTP address, usually on port 4318; unset it to send none")
        };
        let protocol = variable("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL")
            .or_else(|| variable("OTEL_EXPORTER_OTLP_PROTOCOL"));
        let protocol = match protocol.as_deref() {
            None | Some("http/protobuf") => Protocol::HttpBinary,
            Some("http/json") => Protocol::HttpJson,
            Some(other) => {
                let cause = format!("the protocol `{other}` is not http/protobuf or http/json");
                return Err(refused(cause));
            }
        };
        runner_gateway::install_tls();
        let inner = opentelemetry_otlp::SpanExporter::builder().with_http().with_protocol(protocol);
        let inner = inner.build().map_err(|error| refused(error.to_string()))?;
        let exporter = Warning { inner, has_warned: false.into() };
        let batches = BatchConfigBuilder::default().with_max_queue_size(QUEUE).build();
        let mut resource = Resource::builder();
        if variable("OTEL_SERVICE_NAME").is_none() {
            resource = resource.with_service_name("runner");
        }
        let processor = BatchSpanProcessor::builder(exporter).with_batch_config(batches).build();
        let provider = SdkTracerProvider::builder().with_span_processor(processor);
        let provider = provider.with_resource(resource.build()).build();
        opentelemetry::global::set_tracer_provider(provider.clone());
        Ok(Some(Self(provider)))
    }
}

impl Drop for Telemetry {
    fn drop(&mut self) {
        if let Err(error) = self.0.shutdown() {
            let cause = excerpt(&error.to_string(), 300);
            say(format_args!("warning: the last spans were not sent: {cause}"));
        }
    }
}

/// Says so, once, when the collector cannot be reached. The library would stay silent.
#[derive(Debug)]
struct Warning {
    inner: opentelemetry_otlp::SpanExporter,
    has_warned: AtomicBool,
}

impl SpanExporter for Warning {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        if let Err(error) = self.inner.export(batch).await
            && !self.has_warned.swap(true, Ordering::Relaxed)
        {
            say(format_args!("warning: spans were not sent: {}", excerpt(&error.to_string(), 300)));
        }
        Ok(())
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.inner.set_resource(resource);
    }
}
