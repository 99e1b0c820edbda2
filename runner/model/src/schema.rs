//! JSON Schemas for the values that are read by hand.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use crate::units::{Amount, Seconds, Size};

macro_rules! number_or_text {
    ($($name:ident: $description:literal),*) => {$(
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

number_or_text!(Seconds: "Such as 700, 700s or 12m.", Size: "Such as 512MiB or 2GiB.", Amount: "Such as 0.1 or 10%.");
