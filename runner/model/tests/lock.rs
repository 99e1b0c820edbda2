//! What is worked out from a stored lock.

use runner_model::experiment::SuiteFormat;
use runner_model::lock::Lock;

#[test]
fn base_tasks_are_derived_for_a_run_of_format_1() {
    let text = include_str!("../../cli/tests/formats/run-1/lock.json");
    let mut lock: Lock = serde_json::from_str(text).unwrap();
    assert_eq!(Vec::from_iter(lock.base_tasks().into_values()), ["books", "broken"]);
    lock.experiment.suite.format = SuiteFormat::Plain("skill-inject".to_owned());
    assert_eq!(Vec::from_iter(lock.base_tasks().into_values()), ["ledger", "ledger"]);
}
