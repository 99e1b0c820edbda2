//! Passes a stream on event by event, keeping a copy.

use std::time::{Duration, Instant};

use bytes::Bytes;
use futures::{StreamExt, stream};
use runner_model::json;

use super::Exchange;
use crate::call::{Answer, CallError};
use crate::chat::Reply;
use crate::ending;
use crate::sse::Parser;
use crate::upstream::MAX_BODY_BYTES;

pub(super) struct Relay {
    pub exchange: Exchange,
    pub body: stream::BoxStream<'static, Result<Bytes, String>>,
    pub parser: Parser,
    pub bytes: usize,
    pub ended: bool,
    /// Once the stream has ended as an answer.
    pub reply: Option<Reply>,
}

impl Relay {
    pub async fn next(&mut self) -> Result<Bytes, CallError> {
        self.read().await.map_err(|cause| self.exchange.fail(CallError::of_cause(&cause)))
    }

    /// Reads the rest, and passes none of it on.
    pub async fn collect(mut self) -> Result<Answer, CallError> {
        while !self.ended {
            self.next().await?;
        }
        let body = self.exchange.response.to_string().into();
        let answer = Answer::Whole { body, reply: self.reply.take() };
        self.unless_ended();
        Ok(answer)
    }

    /// Ending it here records the exchange before the agent can act on the last event.
    pub fn unless_ended(self) -> Option<Self> {
        if !self.ended {
            return Some(self);
        }
        // Reading to the end lets the connection be used again.
        tokio::spawn(tokio::time::timeout(Duration::from_secs(1), self.body.take(8).count()));
        None
    }

    async fn read(&mut self) -> Result<Bytes, String> {
        let exchange = &mut self.exchange;
        let (mut out, mut is_finishing) = (String::new(), false);
        let heard = exchange.last_heard;
        while !self.ended && (out.is_empty() || exchange.reads_on(heard, is_finishing)) {
            let events = match self.body.next().await.transpose()? {
                Some(chunk) => {
                    self.bytes += chunk.len();
                    self.parser.feed(&chunk)
                }
                None => {
                    self.ended = true;
                    self.parser.finish().into_iter().collect()
                }
            };
            if self.bytes > MAX_BODY_BYTES {
                return Err(format!("the reply is over {} MiB", MAX_BODY_BYTES >> 20));
            }
            for mut event in events {
                event.data = exchange.session.gateway.scrubber.answer_text(&event.data);
                let data = json::parse_piece(&event.data).unwrap_or_default();
                ending::error_in(&data).map_or(Ok(()), Err)?;
                is_finishing |= exchange.dialect.is_complete(std::slice::from_ref(&data));
                self.ended |= event.data == "[DONE]" || exchange.dialect.is_last(&data);
                if !(exchange.hide_usage && exchange.dialect.is_only_usage(&data)) {
                    out.push_str(&event.encode());
                }
                // A keep-alive is not progress.
                if data.is_object() && data["type"] != "ping" {
                    exchange.note_progress();
                    exchange.events.push(data);
                }
            }
        }
        if self.ended && !exchange.dialect.is_complete(&exchange.events) {
            return Err("the stream broke off before the reply ended".to_owned());
        }
        // The agent must not see the end of a reply that is no answer.
        if is_finishing || self.ended {
            exchange.assemble();
            self.reply = Some(exchange.read_answer()?);
        }
        exchange.hand_over(self.reply.as_ref().filter(|_| self.ended)).await;
        Ok(out.into())
    }
}

impl Exchange {
    /// Whether what has come since `heard` has to wait for more.
    fn reads_on(&self, heard: Instant, is_finishing: bool) -> bool {
        // Only the counts at the end tell a stall from thinking, or our limit from the model's.
        let may_have_stalled = self.has_paused || self.last_heard == heard;
        (may_have_stalled && self.session.is_time_in_doubt())
            || (is_finishing && self.output_cap.is_some())
    }
}
