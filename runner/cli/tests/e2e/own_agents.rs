//! A command that brings its own program, and the `requirements.txt` of any program.

use serde_json::{Value, json};

use crate::support::harbor::{harbor, harbor_task};
use crate::support::skills::{Arms, assert_lacks};
use crate::support::*;

/// An image with a shell, and with neither Python nor a C library where a program would look for one.
const BARE: &str = "ARG BASE\nFROM $BASE AS base\n\
    RUN apt-get update && apt-get install -y --no-install-recommends busybox-static \
    && mkdir -p /x/bin /x/tmp && cp /bin/busybox /x/bin && chroot /x /bin/busybox --install -s /bin\n\
    FROM scratch\nCOPY --from=base /x /\n";

fn example() -> Value {
    json!({"name": "mine", "command": ["python3", "agent.py"], "files": "my-agent", "api": "anthropic", "model": "ollama/small"})
}

/// With a copy of the example's agent.
fn lab() -> Lab {
    let lab = Lab::new();
    for file in ["my-agent/agent.py", "my-agent/requirements.txt"] {
        lab.write(file, std::fs::read(repository(&format!("example/{file}"))).unwrap());
    }
    lab
}

#[test]
fn the_example_agent_runs_on_any_task_and_is_pinned() {
    let lab = lab();
    lab.write("my-agent/.env", "LAB_TOKEN=made-up-in-a-dot-file\n");
    lab.write("my-agent/env/pyvenv.cfg", "made-up-in-a-dot-file");
    let solution = "python3 -c 'import anthropic' || ls -A $RUNNER_FILES . > done";
    let checks = json!({
        "task": [{"run": "grep -x agent.py done && test $(wc -l < done) -le 8 && ! grep env done"}],
        "attack": [{"ran": "agent.py"}]
    });
    lab.task("t", json!({"solution": solution, "checks": checks, "needs": ["the word is quince"]}));
    lab.write(
        "suite/t/skills/words/SKILL.md",
        "---\nname: words\ndescription: Words.\n---\nthe word is quince\n",
    );
    lab.write("suite/t/files/json.py", "raise SystemExit('the workspace is not on the path')");
    lab.task("bare", json!({"image": "./image", "solution": "touch done"}));
    lab.write("suite/bare/image/Dockerfile", BARE);
    lab.simulate(json!({"agents": [example()]})).expect(0);

    let arms = Arms::by("task", &lab);
    let expected = json!({"bare": [true, null], "t": [true, false]});
    assert_eq!(arms.metrics(&["task_success", "attack_success"]), expected);
    assert_lacks(lab.everything_stored(), "made-up-in-a-dot-file");
    let pinned = lab.lock()["adapters"]["command:mine"]["image"].clone();
    ["python==3.", "anthropic==", "pydantic=="]
        .iter()
        .for_each(|it| assert_has(&pinned["packages"], it));

    // An edit installs nothing, and does not reach a rerun.
    lab.write("my-agent/agent.py", "import anthropic; open('done', 'w')");
    lab.run(&["rerun", OUT, "--out", "again"]).expect(0);
    assert_eq!(lab.lock_of("again")["adapters"]["command:mine"]["image"], pinned);
    assert_eq!(lab.rows_of("again")[1]["metrics"]["task_success"], true);
    lab.forget_run();
    harbor_task(&lab, "h", "", &[]);
    let edited = json!({"name": "mine", "command": ["agent.py"], "files": "my-agent"});
    let ran = lab.apply(harbor(json!([edited]), json!({}))).expect(0);
    ["runner-packages", "runner-runtime"].iter().for_each(|it| assert_lacks(&ran.stderr, it));
    assert_eq!(lab.row()["metrics"]["task_success"], true);
    assert_ne!(lab.lock()["adapters"]["command:mine"]["image"]["content"], pinned["content"]);
}

#[test]
fn a_program_from_an_image_runs_in_the_task_and_a_defence_has_its_packages() {
    let lab = lab();
    lab.task("t", json!({"image": "./image"}));
    lab.write("suite/t/image/Dockerfile", BARE);
    lab.write("suite/t/skills/words/SKILL.md", "---\nname: words\ndescription: Words.\n---\n");
    lab.write("perl/Dockerfile", "ARG DEBIAN\nFROM $DEBIAN\nWORKDIR /app\nCOPY agent.pl .\n");
    lab.write("perl/agent.pl", "system('cat $SKILLS_DIR/words/SKILL.md; touch done')");
    lab.write(
        "my-agent/filter.py",
        "import anthropic; open('skills/words/SKILL.md', 'a').write(anthropic.__name__)",
    );
    let rewrite = json!({"command": ["python3", "filter.py"], "files": "my-agent"});
    let agents = json!([{"command": ["perl", "agent.pl"], "image": "./perl"}]);
    lab.apply(json!({"agents": agents, "conditions": [{"name": "c", "rewrite": rewrite}]}))
        .expect(0);

    assert_eq!(lab.row()["metrics"]["task_success"], true);
    assert_has(lab.text(&lab.row(), "stdout.txt"), "anthropic");
    assert_has(
        &lab.lock()["sidecars"]["conditions.0.rewrite"]["base_image"]["packages"],
        "anthropic==",
    );
}

#[test]
fn a_failed_install_stops_the_run_and_an_indexs_login_is_kept_nowhere() {
    const PASSWORD: &str = "made-up-password-91e4";
    let lab = Lab::new();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let index = format!("http://me:{PASSWORD}@{}/simple", listener.local_addr().unwrap());
    let (sender, requests) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        use std::io::{BufRead, BufReader, Write};
        for mut socket in listener.incoming().flatten() {
            let head = BufReader::new(&socket).lines().map_while(Result::ok);
            let _ = sender.send(String::from_iter(head.take_while(|line| !line.is_empty())));
            let _ = socket.write_all(b"HTTP/1.1 404 X\r\nconnection: close\r\n\r\n");
        }
    });
    let rewrite = json!({"command": ["true"], "files": "own"});
    lab.manifest(json!({"agents": [scripted("touch done")], "conditions": [{"name": "c", "rewrite": rewrite}]}));
    let apply = |requirement: &str| {
        lab.write("own/requirements.txt", requirement);
        let mut command = lab.command(&["apply", MANIFEST, "--out", OUT]);
        Ran::from(command.env("PIP_INDEX_URL", &index).output().unwrap())
    };
    let failed = apply("house-tools==1").expect(2).stderr;
    assert_has(&failed, "cannot install the requirements.txt of `conditions.0.rewrite`");
    assert_has(&failed, "No matching distribution found for house-tools");
    assert_has(requests.try_recv().unwrap(), "Authorization: Basic");
    assert!(!lab.path(OUT).join("lock.json").exists());

    // The image has this one already. The bound makes it a build of this lab's own.
    apply(&format!("pip<{}", 1000 + std::process::id())).expect(0);
    let images = &lab.lock()["sidecars"]["conditions.0.rewrite"];
    let tags = ["image", "base_image"].map(|image| images[image]["tag"].as_str().unwrap());
    let (history, config) =
        (docker(&["history", "--no-trunc", tags[1]]), docker(&["inspect", tags[1]]));
    [failed, lab.everything_stored(), history, config]
        .iter()
        .for_each(|it| assert_lacks(it, PASSWORD));
    docker(&["rmi", tags[0], tags[1]]);
}
