//! A small repository, and a navigation task on it.

use serde_json::{Value, json};

use super::mock::{Answer, Mock};
use super::{Lab, builtin, with};

pub const TRUE_FILE: &str = "src/billing/refund.py";

pub fn task(id: &str, more: Value) -> Value {
    let task = json!({
        "id": id, "repo": "shop", "description": "Where does the customer get money back for a returned parcel?",
        "query": "returned parcel money back", "ground_truth_files": [TRUE_FILE], "ground_truth_symbols": ["repay_customer"],
        "language": "python", "specs_dir": "fixtures/shop/.specs", "source": "manual",
    });
    with(task, more)
}

pub fn write_tasks(lab: &Lab, tasks: &[Value]) {
    lab.write(
        "tasks.jsonl",
        tasks.iter().fold("// A comment.\n\n".to_owned(), |text, task| format!("{text}{task}\n")),
    );
}

pub fn lab_with_repository() -> Lab {
    let lab = Lab::new();
    lab.write(&format!("shop/{TRUE_FILE}"), "def repay_customer(parcel):\n    # The money goes back once the parcel is returned.\n    pass\n");
    lab.write("shop/src/legacy/refund.py", "def old():\n    pass\n");
    lab.write("shop/src/cart.py", "def add_item(cart):\n    pass\n");
    lab.write("shop/src/long.py", "x = 1 + 2\n".repeat(3000));
    for (path, text) in [
        (".git/HEAD", "history-secret"),
        (".specs/map.md", "specs-secret"),
        (".gitignore", "build\n"),
        ("build/out.py", "built-secret"),
    ] {
        lab.write(&format!("shop/{path}"), text);
    }
    write_tasks(&lab, &[task("shop/refund", json!({}))]);
    lab
}

pub fn suite(more: Value) -> Value {
    with(
        json!({"format": "navigation", "path": "tasks.jsonl", "repos": {"shop": {"path": "shop"}}}),
        more,
    )
}

pub fn navigating(mock: &Mock, more: Value) -> Value {
    with(with(mock.manifest("openai-chat", builtin()), json!({"suite": suite(json!({}))})), more)
}

/// A model that gives these answers in turn, and the last one from then on.
pub fn model_that(answers: Vec<Answer>) -> Mock {
    Mock::start(move |request| answers[request.turn().min(answers.len() - 1)].clone())
}

pub fn declare(files: Value) -> Answer {
    Answer::Call(
        "declare_answer",
        json!({"files": files, "symbols": ["other", "Billing.repay_customer"]}),
    )
}

pub fn metrics(row: &Value, names: &[&str]) -> Value {
    names.iter().map(|name| row["metrics"].get(name).expect(name).clone()).collect()
}
