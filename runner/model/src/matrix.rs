//! Where an arm stands in the `matrix` that it was made from.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a `matrix` on the entry itself, and not in one that it merges"
)]
pub struct Position {
    /// The entry's name as it is written.
    pub of: String,
    /// Each axis with its label, in the manifest's order.
    pub at: Vec<(String, String)>,
}
