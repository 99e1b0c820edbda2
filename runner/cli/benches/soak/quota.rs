//! How much of a quota a run uses, against a provider that enforces it over every sliding minute.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::mock::{Answer, Mock, curl, metered};
use crate::support::*;
use crate::{Outcome, random};

const MINUTE: Duration = Duration::from_secs(60);
/// With five calls a trial, enough for two minutes at either quota.
const TRIALS: usize = 240;

pub fn requests() -> Outcome {
    measure("requests_per_minute", 600, |_| 1)
}

pub fn tokens() -> Outcome {
    measure("tokens_per_minute", 1_000_000, |tokens| tokens)
}

fn measure(limit: &str, quota: u64, weigh: fn(u64) -> u64) -> Outcome {
    let served: Arc<Mutex<VecDeque<(Instant, u64)>>> = Arc::default();
    let log = Arc::clone(&served);
    let mock = Mock::start(move |request| {
        // Unlike the gateway's estimate, which is a quarter of the bytes and no output.
        let (input, output) = (request.body.to_string().len() as u64 / 3, random(1000));
        let weight = weigh(input + output);
        {
            let mut log = log.lock().unwrap();
            let recent = log.iter().rev().take_while(|(at, _)| at.elapsed() < MINUTE);
            if recent.map(|(_, weight)| weight).sum::<u64>() + weight > quota {
                return Answer::Status(429, "over the quota".into());
            }
            log.push_back((Instant::now(), weight));
        }
        std::thread::sleep(Duration::from_millis(random(600)));
        metered("served", json!({"prompt_tokens": input, "completion_tokens": output}))
    });
    let calls = [500, 2000, 3500, 5000, 6500]
        .map(|bytes| curl("openai-chat", json!({"user": "x".repeat(bytes)})));
    let providers = mock.providers("openai-chat", json!({"limits": {limit: quota}}));
    let agent = scripted_with_model(&calls.join("\n"));
    Lab::new().apply(json!({"providers": providers, "agents": [agent], "repeats": TRIALS, "limits": {"parallel": 32}})).expect(0);

    let (served, requests) = (served.lock().unwrap(), mock.requests());
    let minutes = (requests[requests.len() - 1].at - requests[0].at).as_secs_f64() / 60.0;
    let used = served.iter().map(|(_, weight)| weight).sum::<u64>() as f64 / minutes / quota as f64;
    let (refused, all) = (requests.len() - served.len(), requests.len());
    let measured = format!(
        "{:.1}% of {quota} a minute used over {minutes:.1} minutes; {refused} of {all} calls refused",
        used * 100.0
    );
    (measured, used >= 0.9 && refused * 100 < all)
}
