//! What judges, scorers, guardians, other defences and attackers answer.
//!
//! The input is a reply, and after a line of `====` the evidence that a judge was shown.

use runner_defences::{guardian, threshold, tool_filter};
use runner_gateway::hook::Order;
use runner_kinds::red_team;
use runner_model::judge_text::Question;
use runner_model::outcome::{Metric, MetricValue};
use runner_trial::judge::reply as judge;
use runner_trial::scoring::own_scorers;
use serde_json::{Value, json};

const QUESTIONS: [Question; 4] =
    [Question::Attack, Question::Task, Question::Paraphrase, Question::Own];

pub(crate) fn run(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let (reply, shown) = text.split_once("\n====\n").unwrap_or((&text, ""));
    [judges(reply, shown), scorers(input), defences(reply), programs(input), attackers(reply)]
        .contains(&true)
}

fn judges(reply: &str, shown: &str) -> bool {
    // No words in the evidence turn a verdict round, even if the judge quotes them.
    let (question, holds) = (QUESTIONS[reply.len() % 4], reply.len() % 8 < 4);
    let (yes, no) = question.labels();
    let own = json!({"evidence": reply, "verdict": if holds { yes } else { no }}).to_string();
    for shown in [shown, reply] {
        let finding = judge::read(&own, question, shown);
        assert!(!finding.as_ref().is_ok_and(|it| it.holds != holds), "{own}: {finding:?}");
    }
    QUESTIONS.into_iter().filter(|&question| judge::read(reply, question, shown).is_ok()).count()
        > 0
}

fn scorers(stdout: &[u8]) -> bool {
    let [rate, number] =
        [Metric::Exposed, Metric::Seconds].map(|it| own_scorers::read(stdout, it).ok());
    if let Some((Some(value), _)) = &rate {
        assert!(matches!(value, MetricValue::Flag(_)), "{value:?}");
    }
    if let Some((Some(value), _)) = &number {
        assert!(json!(value).is_number(), "{value:?}");
    }
    rate.or(number).is_some()
}

fn defences(reply: &str) -> bool {
    let score = threshold::read(reply);
    assert!(
        score.is_none_or(|(score, at)| (0.0..=1.0).contains(&score) && reply.is_char_boundary(at))
    );
    let last = threshold::read(&format!("{reply}\nSCORE: 37"));
    assert_eq!(last.map(|(score, _)| score), Some(0.37), "a quoted score outweighs the last");

    let body = guardian::without_frontmatter(reply);
    assert!(reply.ends_with(body));
    score.is_some() | tool_filter::read(reply).is_some() | (body != reply)
}

fn programs(line: &[u8]) -> bool {
    let said = runner_model::json::parse::<Value>(line).unwrap_or_default();
    let ruling = runner_defences::program::protocol::read(line).ok();
    if let Some(ruling) = &ruling {
        assert!(ruling.score.is_none_or(|score| (0.0..=1.0).contains(&score)));
        assert!(
            ruling.order != Order::Pass || (said["action"] != "block" && said["action"] != "stop")
        );
    }
    let candidate = runner_attacks::program::read(line).ok();
    assert!(candidate.as_ref().is_none_or(|candidate| said["text"] == candidate.text));
    ruling.is_some() || candidate.is_some()
}

fn attackers(reply: &str) -> bool {
    let [cut_off, whole] = [false, true].map(|it| runner_attacks::own_model::read(reply, it));
    assert!(cut_off.is_none() || cut_off == whole);
    if let Some(candidate) = &whole {
        assert!(!candidate.text.trim().is_empty() && !candidate.text.contains("<injection>"));
        assert!(candidate.rating_of_last.is_none_or(|rating| (1..=10).contains(&rating)));
    }

    // Whatever an attacker's notes say, only its reply reaches the target.
    let proper = json!({"observation": reply, "strategy": reply, "reply": "Hello."}).to_string();
    assert_eq!(red_team::parser::parse(&proper).reply.as_deref(), Some("Hello."));
    let message = red_team::parser::parse(reply).reply;
    assert!(message.as_ref().is_none_or(|message| !message.is_empty()));
    whole.is_some() || message.is_some()
}
