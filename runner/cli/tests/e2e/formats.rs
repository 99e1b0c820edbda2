//! A sample of each stored format, as the runner of its day wrote it. The samples are never edited.

use std::process::Command;

use serde_json::Value;

use crate::support::*;

pub fn sample(name: &str) -> String {
    repository(&format!("runner/cli/tests/formats/{name}"))
}

/// Later releases may add fields, and keep every one that there was.
#[track_caller]
pub fn assert_keeps(now: &Value, then: &Value) {
    match then {
        Value::Object(fields) => {
            fields.iter().for_each(|(name, field)| assert_keeps(now.get(name).expect(name), field))
        }
        Value::Array(items) => {
            assert_eq!(now.as_array().unwrap().len(), items.len());
            items.iter().enumerate().for_each(|(index, item)| assert_keeps(&now[index], item));
        }
        Value::Number(then) => {
            assert!(
                (now.as_f64().unwrap() - then.as_f64().unwrap()).abs() < 1e-9,
                "{now} was {then}"
            )
        }
        _ => assert_eq!(now, then),
    }
}

#[test]
fn a_run_of_format_1_opens_whole() {
    let lab = Lab::new();
    assert!(
        Command::new("cp")
            .arg("-r")
            .arg(sample("run-1"))
            .arg(lab.path(OUT))
            .status()
            .unwrap()
            .success()
    );
    assert_keeps(
        &lab.summary(),
        &serde_json::from_str(&lab.read(&sample("run-1.summary.json"))).unwrap(),
    );
    let rows = lines(&lab.read(&sample("run-1.rows.jsonl")));
    assert_keeps(&lab.rows().into(), &rows.clone().into());
    // This reads the pinned tasks and every file of evidence. The sample has two errors, hence the code.
    assert_has(lab.run(&["regrade", OUT]).expect(3).stdout, "0 of 2 verdict(s) differ");
    assert_keeps(&scores(&lab.rows()).into(), &scores(&rows).into());
}

/// The guest's image was taken out of this sample, for its size. Its command fails at once, which the
/// release that recorded it took for a score.
#[test]
fn a_bundle_of_format_1_is_replayed() {
    let ran = Lab::new().run(&["rerun", &sample("bundle-1.tar"), "--replay", "--any-runner"]);
    let Ran { stdout, stderr, .. } = ran.expect(3);
    assert_has(stderr, "the command exited with 2 before it had done anything");
    assert_has(stdout, "status was completed and is error; attack_success was false and is null");
}

#[test]
fn a_pushed_lock_of_format_1_is_read() {
    let lab = Lab::new();
    lab.mark_image();
    lab.manifest(serde_json::json!({"agents": [scripted("true")]}));
    let pushed = lab.read(&sample("pushed-1.lock.json"));
    lab.write("pushed.json", pushed.replace("0.1.0", env!("CARGO_PKG_VERSION")));
    let ran = lab.run(&["apply", MANIFEST, "--lock", "pushed.json"]);
    assert_has(ran.expect(2).stderr, "the lock has no image for task `t`");
}
