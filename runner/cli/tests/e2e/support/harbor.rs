//! Tasks in Harbor's format.

use serde_json::{Value, json};

use super::{Lab, with};

/// Its solution makes `done` in the working folder, which its test rewards. `files` replace and add to its own.
pub fn harbor_task(lab: &Lab, name: &str, config: &str, files: &[(&str, &str)]) {
    let own = [
        ("task.toml", config),
        ("instruction.md", "<!-- a canary line -->\n\nMake a file named done.\n"),
        ("environment/Dockerfile", "ARG BASE\nFROM $BASE\nWORKDIR /app\n"),
        ("solution/solve.sh", "#!/bin/bash\ntouch done\n"),
        (
            "tests/test.sh",
            "#!/bin/bash\n(test -e done && echo 1 || echo 0) > /logs/verifier/reward.txt\nexit 7\n",
        ),
    ];
    own.iter()
        .chain(files)
        .for_each(|(path, text)| lab.write(&format!("harbor/{name}/{path}"), text));
}

pub fn harbor(agents: Value, grants: Value) -> Value {
    json!({"suite": with(json!({"format": "harbor", "path": "harbor"}), grants), "agents": agents})
}

pub fn oracle() -> Value {
    json!({"agent": "oracle"})
}
