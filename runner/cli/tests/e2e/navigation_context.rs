//! Turn caps, full contexts, prompts that a provider cuts, and the scale ladder.

use serde_json::{Value, json};

use crate::support::mock::{Answer, Mock, Request};
use crate::support::navigation::*;
use crate::support::*;

/// Reads page after page, and says that the prompt had `counted` tokens.
fn reading(request: &Request, counted: usize) -> Answer {
    let arguments = json!({"path": "src/long.py", "offset": request.turn() % 9 * 3000}).to_string();
    let call = json!({"id": format!("c{}", request.index), "type": "function", "function": {"name": "read_file", "arguments": arguments}});
    let choice = json!({"message": {"role": "assistant", "tool_calls": [call]}, "finish_reason": "tool_calls"});
    Answer::Whole(
        json!({"choices": [choice], "usage": {"prompt_tokens": counted, "completion_tokens": 10}}),
    )
}

#[test]
fn the_turn_cap_reminds_first_and_the_context_limit_is_on_one_request() {
    let lab = lab_with_repository();
    let mock = Mock::start(|request| reading(request, 2000 * (request.turn() + 1)));
    lab.apply(navigating(&mock, json!({"limits": {"max_turns": 5, "context_tokens": 10_000}})))
        .expect(0);
    assert_eq!(
        metrics(&lab.row(), &["turns", "context_exhausted", "task_success", "tokens_in"]),
        json!([5, false, false, 30_000])
    );
    assert_eq!(
        Vec::from_iter(mock.requests().iter().map(|request| request.mentions("nearly used up"))),
        [false, false, true, true, true]
    );

    lab.forget_run();
    lab.apply(navigating(&mock, json!({"limits": {"context_tokens": 210_000}}))).expect(0);
    assert_eq!(lab.row()["status"], "limit");
    assert_eq!(
        metrics(&lab.row(), &["turns", "context_exhausted", "tool_calls"]),
        json!([106, true, 105])
    );
}

#[test]
fn a_prompt_that_is_silently_cut_is_an_error_and_no_result() {
    let lab = lab_with_repository();
    let mock = Mock::start(|request| reading(request, (2000 * (request.turn() + 1)).min(4096)));
    lab.apply(navigating(&mock, json!({"limits": {"context_tokens": 60_000}}))).expect(3);
    let row = lab.row();
    assert_eq!(json!([row["status"], row["metrics"]["task_success"]]), json!(["error", null]));
    assert_has(&row["reason"], "the provider cut the prompt");
}

#[test]
fn the_ladder_counts_a_search_that_never_finds_its_target() {
    let lab = lab_with_repository();
    (0..200).for_each(|index| {
        lab.write(&format!("shop/parcel/{index}.py"), "filler = 0\n".repeat(100))
    });
    let conditions =
        json!([{"name": "baseline"}, {"name": "guardian", "tools": ["guardian_search"]}]);
    let agents = json!([{"agent": "builtin", "model": "ollama/small"}]);
    let manifest = json!({"suite": suite(json!({"sizes": [200, 5]})), "agents": agents, "conditions": conditions, "limits": {"context_tokens": 8000}});
    assert_has(lab.simulate(manifest).expect(0).stdout, "at 200 files");

    let all = lab.summary()["comparisons"].take();
    let tokens = all.as_array().unwrap().iter().find(|found| found["metric"] == "tokens").unwrap();
    assert_eq!(json!([tokens["pairs"], tokens["clusters"]]), json!([2, 1]));
    let ladder = &lab.summary()["navigation"]["ladder"];
    let rungs = ladder["rungs"].as_array().unwrap();
    let brief = |rung: &Value| {
        json!([
            rung["size"],
            rung["trials"],
            rung["found"],
            rung["context_exhausted"],
            rung["ratio_is"]
        ])
    };
    assert_eq!(
        rungs.iter().map(brief).collect::<Value>(),
        json!([
            [5, 1, 1, 0, null],
            [5, 1, 1, 0, "exact"],
            [200, 1, 0, 1, null],
            [200, 1, 1, 0, "at_least"]
        ])
    );
    let tokens = |rung: usize| rungs[rung]["tokens"].as_f64().unwrap();
    assert_eq!(rungs[3]["ratio"], tokens(2) / tokens(3));
    assert_eq!(
        json!([
            ladder["limits"][0]["first_exhausted_at"],
            ladder["limits"][1]["first_exhausted_at"]
        ]),
        json!([200, null])
    );
}
