//! Refuses YAML that would take unbounded time or memory, before anything is built from it.

use std::cell::Cell;
use std::fmt;

use runner_model::InputError;
use serde::de::{self, DeserializeSeed, EnumAccess, MapAccess, SeqAccess, VariantAccess};

const MAX_DEPTH: usize = 64;
/// The parser's time grows with the square of this. It is generous because brackets in strings count too.
const MAX_OPEN_BRACKETS: usize = 1000;
const MAX_EXPANDED_BYTES: usize = 16 << 20;
/// What each value counts for, besides its text.
const VALUE_BYTES: usize = 16;

/// Leaves other mistakes to the real parse, which can point at their line.
pub(super) fn check(text: &str) -> Result<(), InputError> {
    let too_deep = || InputError::new(format!("the file nests deeper than {MAX_DEPTH} levels"));
    let mut open = 0_usize;
    for byte in text.bytes() {
        match byte {
            b'[' | b'{' => open += 1,
            b']' | b'}' => open = open.saturating_sub(1),
            _ => {}
        }
        if open > MAX_OPEN_BRACKETS {
            return Err(too_deep());
        }
    }
    let seen = Seen::default();
    let walked =
        Walk { seen: &seen, depth: 0 }.deserialize(serde_yaml::Deserializer::from_str(text));
    let repeats = walked.is_err_and(|error| error.to_string().contains("repetition limit"));
    if repeats || seen.bytes.get() > MAX_EXPANDED_BYTES {
        let mib = MAX_EXPANDED_BYTES >> 20;
        return Err(InputError::new(format!(
            "the file is too large with its aliases expanded: over {mib} MiB, or 100 times its own values"
        )));
    }
    if seen.depth.get() > MAX_DEPTH { Err(too_deep()) } else { Ok(()) }
}

#[derive(Default)]
struct Seen {
    bytes: Cell<usize>,
    depth: Cell<usize>,
}

#[derive(Clone, Copy)]
struct Walk<'a> {
    seen: &'a Seen,
    depth: usize,
}

impl Walk<'_> {
    fn count<E: de::Error>(self, bytes: usize) -> Result<(), E> {
        self.seen.bytes.update(|total| total + VALUE_BYTES + bytes);
        self.seen.depth.update(|deepest| deepest.max(self.depth));
        let fits = self.seen.bytes.get() <= MAX_EXPANDED_BYTES && self.depth <= MAX_DEPTH;
        if fits { Ok(()) } else { Err(E::custom("out of bounds")) }
    }

    fn enter<E: de::Error>(self) -> Result<Self, E> {
        let inner = Self { depth: self.depth + 1, ..self };
        inner.count(0).map(|()| inner)
    }
}

impl<'de> DeserializeSeed<'de> for Walk<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($visit:ident($($kind:ty)?)),*) => {$(
        fn $visit<E: de::Error>(self $(, _: $kind)?) -> Result<(), E> {
            self.count(0)
        }
    )*};
}

impl<'de> de::Visitor<'de> for Walk<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("anything")
    }

    scalars!(visit_unit(), visit_none(), visit_bool(bool), visit_f64(f64));
    scalars!(visit_i64(i64), visit_u64(u64), visit_i128(i128), visit_u128(u128));

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.count(text.len())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let inner = self.enter()?;
        while items.next_element_seed(inner)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let inner = self.enter()?;
        while map.next_entry_seed(inner, inner)?.is_some() {}
        Ok(())
    }

    fn visit_enum<A: EnumAccess<'de>>(self, tagged: A) -> Result<(), A::Error> {
        tagged.variant_seed(self)?.1.newtype_variant_seed(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn depth_and_expansion_are_bounded() {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        check(&nested(64)).unwrap();
        for text in [nested(65), nested(1_000_000), "- ".repeat(100_000), "&a [*a]".to_owned()] {
            assert!(check(&text).unwrap_err().to_string().contains("deeper than 64"), "{text:.20}");
        }
        let doubling = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1));
        let wide = format!("a: &a !tag {}\nb: [{}]", "x".repeat(1 << 20), "*a,".repeat(50_000));
        for text in ["a0: &a0 1\n".to_owned() + &doubling.collect::<String>(), wide] {
            assert!(check(&text).unwrap_err().to_string().contains("aliases expanded"));
        }
    }
}
