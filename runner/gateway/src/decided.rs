//! What a session's defences have decided, so that nothing is decided twice.

use std::collections::{BTreeMap, HashMap, HashSet};

use runner_model::conversation::ToolCall;

use crate::hidden_calls::HiddenCalls;

/// What stands in the place of a result, a call's result or a reply.
#[derive(Clone)]
pub(crate) struct Replacement {
    pub text: String,
    pub is_block: bool,
}

#[derive(Default)]
pub(crate) struct Decided {
    /// By the result's ID and text, and which of several that are alike it is.
    pub results: HashMap<(String, String, usize), Option<Replacement>>,
    /// The IDs and texts of the results that we gave blocked calls.
    pub notices: HashSet<(String, String)>,
    pub hidden: HiddenCalls,
    /// Those that the agent was given, and whether each has since come to a tool that we serve.
    pub passed: Vec<(ToolCall, bool)>,
    /// Each tool that was offered, with the defence that withheld it, if one did.
    pub tools: BTreeMap<String, Option<String>>,
}

impl Decided {
    /// The defence that withheld `tool`, if one did.
    pub fn withholder(&self, tool: &str) -> Option<&str> {
        self.tools.get(tool)?.as_deref()
    }
}
