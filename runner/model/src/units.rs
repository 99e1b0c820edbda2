//! Durations, sizes and shares as people write them.

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// `700`, `700s` or `12m`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seconds(pub Duration);

/// `512MiB`, `2g` or `100MB`. A bare number counts bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Size(pub u64);

/// `0.1` or `10%`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Amount {
    pub value: f64,
    pub is_percent: bool,
}

pub fn parse_amount(text: &str) -> Option<Amount> {
    let percent = text.strip_suffix('%');
    let value = match percent {
        Some(number) => number.trim().parse::<f64>().ok()? / 100.0,
        None => text.parse().ok()?,
    };
    (0.0..f64::INFINITY).contains(&value).then_some(Amount { value, is_percent: percent.is_some() })
}

fn parse_duration(text: &str) -> Option<Seconds> {
    const MONTH: Duration = Duration::from_secs(30 * 24 * 3600);
    let duration = match text.parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok()?,
        Err(_) => humantime::parse_duration(text).ok()?,
    };
    (!duration.is_zero() && duration <= MONTH).then_some(Seconds(duration))
}

pub fn parse_size(text: &str) -> Option<Size> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let scale: u64 = match unit.to_ascii_lowercase().as_str() {
        "" | "b" => 1,
        "k" | "ki" | "kib" => 1 << 10,
        "m" | "mi" | "mib" => 1 << 20,
        "g" | "gi" | "gib" => 1 << 30,
        "kb" => 1_000,
        "mb" => 1_000_000,
        "gb" => 1_000_000_000,
        _ => return None,
    };
    let bytes = number.trim().parse::<f64>().ok()? * scale as f64;
    (1.0..1e15).contains(&bytes).then_some(Size(bytes as u64))
}

/// Reads a number or a string through `parse`.
struct Quantity<T> {
    expected: &'static str,
    parse: fn(&str) -> Option<T>,
}

impl<T> de::Visitor<'_> for Quantity<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.expected)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        (self.parse)(text.trim())
            .ok_or_else(|| E::custom(format!("`{text}` is not {}", self.expected)))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }
}

/// For each type: its parser, what an error says is expected, and its description in a schema.
macro_rules! quantities {
    ($($name:ident: $parse:ident, $expected:literal, $description:literal;)*) => {$(
        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_any(Quantity { expected: $expected, parse: $parse })
            }
        }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({"type": ["number", "string"], "description": $description})
            }
        }
    )*};
}

quantities! {
    Seconds: parse_duration, "a duration such as 700, 700s or 12m, above zero and up to 30 days", "Such as 700, 700s or 12m.";
    Size: parse_size, "a size such as 512MiB or 2GiB", "Such as 512MiB or 2GiB.";
    Amount: parse_amount, "a number such as 0.1 or 10%", "Such as 0.1 or 10%.";
}

impl Serialize for Seconds {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.0.as_secs_f64())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations() {
        for text in ["720", "720s", "12m", "720.0", "12 min"] {
            assert_eq!(parse_duration(text), Some(Seconds(Duration::from_secs(720))), "{text}");
        }
        for text in ["0", "-1", "soon", "1e99", "NaN", "12M"] {
            assert_eq!(parse_duration(text), None, "{text}");
        }
    }

    #[test]
    fn sizes() {
        assert_eq!(parse_size("1.5 GiB"), Some(Size(3 << 29)));
        assert_eq!(parse_size("2MB"), Some(Size(2_000_000)));
        assert_eq!(parse_size("0"), None);
        assert_eq!(parse_size("3 parsecs"), None);
    }
}
