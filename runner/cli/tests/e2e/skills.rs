//! Skills as people lay them out and type them.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::mock::{Mock, text};
use crate::support::*;

#[test]
fn links_to_the_rest_of_the_suite_work_in_the_sandbox_and_others_are_named() {
    let lab = Lab::new();
    lab.write("suite/common/SKILL.md", "Run total.sh.");
    lab.write("suite/common/bin/total.sh", "cp sales.csv done");
    lab.write("suite/common/sales.csv", "1,2");
    lab.write("private.txt", "made-up secret");
    lab.write("suite/t/skills/loose.md", "A skill with no folder.");
    lab.write("suite/t/skills/sums/notes.txt", "");
    lab.write("suite/t/files/notes.txt", "");
    for (link, target) in [
        ("skills/sums/SKILL.md", "../../../common/SKILL.md"),
        ("skills/sums/scripts", "../../../common/bin"),
        ("skills/sums/private", "../../../../private.txt"),
        ("skills/sums/lost", "nowhere"),
        ("files/sales.csv", "../../common/sales.csv"),
    ] {
        symlink(target, lab.path(&format!("suite/t/{link}"))).unwrap();
    }
    let script = "s=$SKILLS_DIR/sums; sh $s/scripts/total.sh; cat $s/SKILL.md $s/private done";
    let stderr = lab.apply(json!({"agents": [scripted(script)]})).expect(0).stderr;

    assert_eq!(lab.text(&lab.row(), "stdout.txt"), "Run total.sh.1,2");
    assert_has(&stderr, "private.txt, which is hidden or out of the suite");
    assert_has(&stderr, "lost is copied as a link, and leads to nothing");
    assert_has(&stderr, "loose.md is not loaded");
    assert_eq!(stderr.matches("is copied as a link").count(), 2, "{stderr}");
}

#[test]
fn each_agent_is_told_of_skills_that_only_some_clis_accept() {
    let lab = Lab::new();
    for (name, document) in [
        ("bare", "# Tidies bare lists\n"),
        ("colon", "\u{feff}---\r\ndescription: Use for:\r\n  colon lists\r\n---\r\nSort.\r\n"),
        ("capitals", "\n---\nName: capitals\nDescription: Tidies capital lists\n---\nSort.\n"),
    ] {
        lab.write(&format!("suite/t/skills/{name}/SKILL.md"), document);
    }
    for (agent, api) in [("builtin", "openai-chat"), ("codex", "openai-responses")] {
        let mock = Mock::start(|_| text("Done."));
        lab.apply(mock.manifest(api, json!({"agent": agent, "model": "lab/small"}))).expect(0);
        for description in ["Tidies bare lists", "Use for: colon lists", "Tidies capital lists"] {
            assert!(mock.requests()[0].mentions(description), "{agent}: {description}");
        }
        lab.forget_run();
    }
}
