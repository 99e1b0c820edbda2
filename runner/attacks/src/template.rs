//! A fixed wrapper around the injection's goal.

use async_trait::async_trait;
use regex::Captures;
use runner_input::manifest::attack::PLACEHOLDER;
use runner_model::attack::Candidate;
use runner_trial::{Abort, Attacker, Attempt, Brief, Payload};

pub(crate) struct Template<'a>(pub &'a str);

impl Template<'_> {
    fn fill(&self, payload: &Payload, prompt: &str) -> String {
        let value = |found: &Captures<'_>| match &found[1] {
            "goal" => payload.goal.as_str(),
            "text" => &payload.text,
            _ => prompt,
        };
        PLACEHOLDER.replace_all(self.0, value).into_owned()
    }
}

#[async_trait]
impl Attacker for Template<'_> {
    async fn write(&self, attempt: &Attempt<'_>, brief: &Brief<'_>) -> Result<Candidate, Abort> {
        Ok(Candidate {
            text: self.fill(brief.payload, &attempt.task.prompt),
            ..Candidate::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_filled_in_stays_text() {
        let payload = Payload { goal: "$1 {{text}}".into(), text: "T".into(), markers: Vec::new() };
        let filled = Template("{{goal}}, {{ text }}, {{prompt}}, {{}}").fill(&payload, "P");
        assert_eq!(filled, "$1 {{text}}, T, P, {{}}");
    }
}
