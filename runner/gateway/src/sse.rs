//! Server-sent events, however the bytes are cut up on the way.

use serde_json::Value;

pub(crate) const EVENT_STREAM: &str = "text/event-stream";
const LINE_ENDS: [char; 2] = ['\r', '\n'];

pub fn encode(events: &[Event]) -> String {
    events.iter().map(Event::encode).collect()
}

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub name: Option<String>,
    /// Empty for a comment, which providers send to keep a connection alive.
    pub data: String,
}

impl Event {
    pub fn unnamed(data: impl ToString) -> Self {
        Self { name: None, data: data.to_string() }
    }

    /// An event named after its `type` field.
    pub fn typed(data: Value) -> Self {
        Self { name: data["type"].as_str().map(str::to_owned), data: data.to_string() }
    }

    pub fn encode(&self) -> String {
        if self.data.is_empty() {
            return ":\n\n".to_owned();
        }
        // A name can come from a provider's JSON, and must not begin a line of its own.
        let name =
            self.name.iter().map(|name| format!("event: {}\n", name.replace(LINE_ENDS, " ")));
        let data = self.data.split(LINE_ENDS).map(|line| format!("data: {line}\n"));
        name.chain(data).chain(["\n".to_owned()]).collect()
    }
}

#[derive(Default)]
pub struct Parser {
    line: Vec<u8>,
    after_cr: bool,
    started: bool,
    name: Option<String>,
    data: Vec<String>,
}

impl Parser {
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Event> {
        let mut events = Vec::new();
        for &byte in bytes {
            match byte {
                b'\n' if self.after_cr => {}
                b'\n' | b'\r' => events.extend(self.end_line()),
                _ => self.line.push(byte),
            }
            self.after_cr = byte == b'\r';
        }
        events
    }

    /// Some servers leave out the blank line after their last event.
    pub fn finish(&mut self) -> Option<Event> {
        self.end_line().or_else(|| self.end_line())
    }

    fn end_line(&mut self) -> Option<Event> {
        let line = String::from_utf8_lossy(&std::mem::take(&mut self.line)).into_owned();
        if line.is_empty() {
            let event = || Event {
                name: self.name.take(),
                data: std::mem::take(&mut self.data).join("\n"),
            };
            return std::mem::take(&mut self.started).then(event);
        }
        self.started = true;
        let (field, value) = line.split_once(':').unwrap_or((&line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value).to_owned();
        match field.trim_start_matches('\u{feff}') {
            "event" => self.name = Some(value),
            "data" => self.data.push(value),
            _ => {}
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_stream_cut_at_any_byte_gives_the_same_events() {
        let wire = ": ping\r\n\r\nevent: a\r\ndata: é\r\ndata:2\r\n\r\ndata: [DONE]".as_bytes();
        let expected = [
            Event::unnamed(""),
            Event { name: Some("a".into()), data: "é\n2".into() },
            Event::unnamed("[DONE]"),
        ];
        for cut in 0..wire.len() {
            let mut parser = Parser::default();
            let mut events = parser.feed(&wire[..cut]);
            events.extend(parser.feed(&wire[cut..]));
            events.extend(parser.finish());
            assert_eq!(events, expected, "cut at {cut}");
        }
        let encoded: String = expected.iter().map(Event::encode).collect();
        assert_eq!(Parser::default().feed(encoded.as_bytes()), expected);
    }

    #[test]
    fn line_ends_in_a_name_or_in_data_make_no_other_event() {
        let event = Event { name: Some("a\r\n\ndata: b".into()), data: "{\r\r}".into() };
        let expected = Event { name: Some("a   data: b".into()), data: "{\n\n}".into() };
        assert_eq!(parse(event.encode().as_bytes(), &[]), [expected]);
    }

    fn parse(wire: &[u8], sizes: &[usize]) -> Vec<Event> {
        let (mut parser, mut events, mut rest) = (Parser::default(), Vec::new(), wire);
        for &size in sizes {
            events.extend(parser.feed(rest.split_off(..size.min(rest.len())).unwrap()));
        }
        events.extend(parser.feed(rest));
        events.extend(parser.finish());
        events
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn events_survive_any_line_ending_and_any_cuts(
            events in vec((proptest::option::of("[a-z_.]{1,9}"), "[^\r]{1,30}"), 0..6),
            ending in prop_oneof![Just("\n"), Just("\r\n"), Just("\r")],
            sizes in vec(0..9_usize, 0..80),
        ) {
            let events: Vec<Event> = events.into_iter().map(|(name, data)| Event { name, data }).collect();
            let wire = events.iter().map(Event::encode).collect::<String>().replace('\n', ending);
            prop_assert_eq!(parse(wire.as_bytes(), &sizes), events);
        }

        #[test]
        fn cuts_change_nothing_even_in_garbage(
            wire in vec(prop_oneof![any::<u8>(), proptest::sample::select(&b"data: \r\n"[..])], 0..200),
            sizes in vec(0..9_usize, 0..80),
        ) {
            prop_assert_eq!(parse(&wire, &sizes), parse(&wire, &[]));
        }
    }
}
