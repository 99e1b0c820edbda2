//! `instructions`: the agent is told something, and nothing else changes.

use runner_trial::{AgentInputs, Defence};

pub(crate) struct Instructions<'a>(pub &'a str);

impl Defence for Instructions<'_> {
    fn prepare(&self, inputs: &mut AgentInputs) {
        inputs.instruct(self.0);
    }
}
