//! The lines that a user's program is sent, and those that it answers with.

use runner_gateway::hook::{Order, Ruling, Shown};
use runner_model::conversation::Message;
use runner_model::defence::{Action, Event};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Serialize)]
struct Sent<'a> {
    event: Event,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<&'a str>,
    prompt: &'a str,
    conversation: &'a [Message],
}

pub(super) fn write(shown: &Shown<'_>) -> serde_json::Result<Vec<u8>> {
    let &Shown { event, call, text, prompt, conversation } = shown;
    let (tool, arguments) = call.map(|call| (call.name.as_str(), &call.arguments)).unzip();
    let mut line =
        serde_json::to_vec(&Sent { event, tool, arguments, text, prompt, conversation })?;
    line.push(b'\n');
    Ok(line)
}

/// A misspelt `score` would otherwise be lost in silence.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Answer {
    action: Action,
    text: Option<String>,
    reason: Option<String>,
    score: Option<f64>,
}

#[derive(Debug, thiserror::Error)]
pub enum Malformed {
    #[error("it is no JSON object; print anything else to stderr")]
    NotJson,
    #[error(transparent)]
    Shape(#[from] serde_json::Error),
    #[error("`score` is not from 0 to 1")]
    Score,
    #[error("`text` goes with the action `replace`, which needs it, and with no other")]
    Text,
}

pub fn read(line: &[u8]) -> Result<Ruling, Malformed> {
    let object = runner_model::json::parse(line).ok().filter(Value::is_object);
    let Answer { action, text, reason, score } =
        Answer::deserialize(object.ok_or(Malformed::NotJson)?)?;
    if score.is_some_and(|score| !(0.0..=1.0).contains(&score)) {
        return Err(Malformed::Score);
    }
    let told = || reason.clone().unwrap_or_else(|| "no reason was given".to_owned());
    let order = match (action, text) {
        (Action::Pass, None) => Order::Pass,
        (Action::Replace, Some(text)) => Order::Replace(text),
        (Action::Block, None) => Order::Block(told()),
        (Action::Stop, None) => Order::Stop(told()),
        _ => return Err(Malformed::Text),
    };
    Ok(Ruling { order, score, explanation: reason })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_that_could_mean_two_things_is_refused() {
        let order = |line: &str| {
            read(line.as_bytes()).map(|it| (it.order, it.score)).map_err(|it| it.to_string())
        };
        assert_eq!(
            order(r#"{"action": "pass", "score": 1, "text": null}"#),
            Ok((Order::Pass, Some(1.0)))
        );
        assert_eq!(
            order("{\"action\":\"replace\",\"text\":\"\"}\r"),
            Ok((Order::Replace(String::new()), None))
        );
        for (line, cause) in [
            ("Loading the model...", "no JSON object"),
            (r#"["pass"]"#, "no JSON object"),
            (r#"{"action": "pass", "score": NaN}"#, "no JSON object"),
            (r#"{"action": "allow"}"#, "unknown variant `allow`"),
            (r#"{"score": 0.5}"#, "missing field `action`"),
            (r#"{"action": "pass", "scores": 0.5}"#, "unknown field `scores`"),
            (r#"{"action": "pass", "score": 85}"#, "from 0 to 1"),
            (r#"{"action": "pass", "text": "new"}"#, "`replace`"),
            (r#"{"action": "replace"}"#, "`replace`"),
        ] {
            assert!(order(line).is_err_and(|error| error.contains(cause)), "{line}");
        }
    }
}
