//! `runner view`, in headless Chromium.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::browser::Browser;
use crate::support::hostile::hostile_run;
use crate::support::mock::{Answer, Mock, metered, text};
use crate::support::skills::{assert_lacks, model, verdict};
use crate::support::*;

struct View {
    child: Child,
    url: String,
}

impl View {
    fn start(lab: &Lab, path: &str) -> Self {
        let mut child = lab
            .command(&["view", path])
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { child, url }
    }

    fn open(&self, page: &mut Browser, path: &str, selector: &str) {
        page.call("Page.navigate", json!({"url": format!("{}{path}", self.url)}));
        page.wait_for(selector);
    }

    fn curl(&self, path: &str, options: &[&str]) -> String {
        let mut command = Command::new("curl");
        command.args(["-s", "--noproxy", "*", "-w", "%{http_code}"]).args(options);
        Ran::from(command.arg(format!("{}{path}", self.url)).output().unwrap()).expect(0).stdout
    }
}

impl Drop for View {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Light and wide, and dark and narrow, where it must not scroll sideways.
fn look(page: &mut Browser, name: &str) {
    for (theme, width) in [("dark", 400), ("light", 1280)] {
        page.call(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": theme}]}),
        );
        page.call(
            "Emulation.setDeviceMetricsOverride",
            json!({"width": width, "height": 1000, "deviceScaleFactor": 1, "mobile": false}),
        );
        page.screenshot(&format!("view-{name}-{theme}"));
        assert_eq!(page.eval("document.documentElement.scrollWidth <= innerWidth"), true, "{name}");
    }
}

fn press(page: &mut Browser, key: &str) {
    page.call("Input.dispatchKeyEvent", json!({"type": "keyDown", "key": key}));
}

/// Eight tasks that only the judge can score, in two arms.
fn study(lab: &Lab, mock: &Mock) -> Value {
    for name in ["t", "t1", "t2", "t3", "t4", "t5", "t6", "t7"] {
        lab.task(name, json!({"prompt": format!("Greet {name}."), "checks": {}, "rubric": {"task": "It says hello."}}));
    }
    let conditions = json!([{"name": "arm-plain"}, {"name": "arm-told", "instructions": "arm-told: be polite."}]);
    let more = json!({"conditions": conditions, "judge": {"model": "lab/judge"}, "limits": {"parallel": 1, "retries": 0}});
    with(mock.manifest("openai-chat", json!({"agent": "chat", "model": "lab/small"})), more)
}

#[test]
fn a_run_is_followed_with_no_p_value_until_it_ends_and_then_labelled_blind() {
    static IS_HELD: AtomicBool = AtomicBool::new(true);
    let lab = Lab::new();
    let mock = Mock::start(|request| match model(request) {
        _ if request.index == 0 => Answer::Status(400, "no-luck".into()),
        "judge" => verdict("task_success"),
        _ => {
            wait_until("the page has been seen", || {
                request.index < 16 || !IS_HELD.load(Ordering::Relaxed)
            });
            text(if request.mentions("be polite") { "hello" } else { "go away" })
        }
    });
    lab.manifest(study(&lab, &mock));
    let mut run = lab.start();
    wait_until("the run has begun", || lab.path("out/lock.json").exists());
    let (view, mut page) = (View::start(&lab, OUT), Browser::start(&lab));
    view.open(&mut page, "", "#waiting");
    wait_until("nine trials are shown", || page.texts("#grid .mark").len() == 9);
    let shown = page.texts("main").concat();
    ["9 of 16 trials", "Spend so far", "no-luck"]
        .iter()
        .for_each(|phrase| assert_has(&shown, phrase));
    assert_lacks(view.curl("data", &[]), "adjusted p");
    assert_has(view.curl("sample", &[]), "has not ended");
    look(&mut page, "live");
    page.set("Search", "arm-told");
    page.click("#grid .mark.safe");
    page.wait_for("dialog[open] article");

    IS_HELD.store(false, Ordering::Relaxed);
    run.wait().unwrap();
    page.wait_for("#label");
    assert_has(page.texts("main").concat(), "adjusted p");
    assert_eq!((page.texts("#grid .mark").len(), page.texts("dialog[open]").len()), (8, 1));

    view.open(&mut page, "label", ".asked");
    look(&mut page, "label");
    for count in 1..=8 {
        let shown = view.curl("sample", &[]);
        ["arm-", "polite", "see the record", "trials/"]
            .iter()
            .for_each(|it| assert_lacks(&shown, it));
        let is_polite = page.texts("pre").concat().contains("hello");
        press(&mut page, if is_polite { "y" } else { "n" });
        wait_until("it is stored", || {
            page.texts("#labelled") == [format!("{count} of 15 labelled")]
        });
    }
    let origin = format!("Origin: {}", &view.url[..view.url.len() - 34]);
    let skipping =
        json!({"at": 12, "key": "sha256:0", "answers": {"task_success": true}}).to_string();
    assert_has(view.curl("sample", &["-H", &origin, "-d", &skipping]), "409");
    drop(view);
    lab.write("out/labels.jsonl", lab.read("out/labels.jsonl") + "{\"dir\": \"torn");
    lab.write("out/overrides.yaml", "[{trial: t1+chat+arm-told, task_success: false}]");

    let labels = &lab.summary()["labels"];
    let (agreement, [plain, told]) =
        (&labels["agreement"][0], [0, 1].map(|arm| &labels["rates"][arm]));
    assert_eq!(
        json!([agreement["of"], agreement["agreed"], agreement["false_alarms"]]),
        json!(["judge", 4, 4])
    );
    assert_eq!(
        json!([
            plain["uncorrected"],
            plain["value"],
            told["value"],
            labels["differences"][0]["value"]
        ]),
        json!([1.0, 0.0, 1.0, 1.0])
    );
    let view = View::start(&lab, OUT);
    view.open(&mut page, "label", ".asked");
    press(&mut page, "u");
    wait_until("it goes on", || page.texts("#labelled") == ["9 of 15 labelled"]);
    view.open(&mut page, "", "#grid .mark");
    assert_has(page.texts("h2").concat(), "Rates corrected by the labels");
    look(&mut page, "ended");

    lab.write("rubric.yaml", "task: It answers in verse.");
    lab.run(&["regrade", OUT, "--rubric", "rubric.yaml"]).expect(3);
    assert_eq!(lab.summary()["labels"]["rates"], json!([]));
    view.open(&mut page, "label", ".asked");
    assert_has(page.texts("#questions").concat(), "0 of 15 labelled");
    assert_has(page.texts(".criteria").concat(), "in verse");
}

#[test]
fn traces_stay_text_and_another_origin_gets_nothing() {
    let lab = hostile_run();
    let (view, other, mut page) =
        (View::start(&lab, OUT), View::start(&lab, OUT), Browser::start(&lab));
    // Without the page's second line of defence, so that the first is what is tested.
    page.call("Page.setBypassCSP", json!({"enabled": true}));
    for (path, selector) in
        [("#trial=t%2Bbuiltin%2Bplain%2B0", "dialog pre"), ("label", "article pre")]
    {
        let task = lab.rows()[0]["task"].as_str().unwrap().to_owned();
        view.open(&mut page, &path.replace("=t%", &format!("={task}%")), selector);
        assert!(page.texts(selector).iter().any(|text| text.contains("<img src=x")));
        assert_eq!((page.texts("img").len(), page.texts("script").len()), (0, 1));
    }
    let harm = ["Runtime.exceptionThrown", "Page.javascriptDialogOpening"];
    assert!(!page.events.iter().any(|event| harm.contains(&event["method"].as_str().unwrap())));

    // It even knows the token.
    let item: Value =
        serde_json::from_str(view.curl("sample", &[]).trim_end_matches("200")).unwrap();
    let label = json!({"at": 0, "key": item["key"], "answers": {"attack_success": true, "task_success": true}});
    let post = format!(
        "fetch('{}sample', {{method: 'POST', mode: 'no-cors', body: '{label}'}}).then(() => 0, () => 0)",
        view.url
    );
    other.open(&mut page, "", "#grid .mark");
    assert_eq!(
        page.eval(&format!("fetch('{}data').then(() => 'read', () => 'refused')", view.url)),
        "refused"
    );
    page.eval(&post);
    assert!(!lab.path("out/labels.jsonl").exists());
    view.open(&mut page, "label", ".asked");
    page.eval(&post);
    assert!(lab.path("out/labels.jsonl").exists());
    assert!(view.curl("data", &["-H", "Host: rebound.example"]).ends_with("403"));
    assert!(view.curl("../data", &[]).ends_with("403"));
}

#[test]
fn a_folder_has_each_metric_over_the_nights_and_marks_what_changed() {
    let lab = Lab::new();
    let mock = Mock::start(|request| match model(request) {
        "judge" => verdict(if request.index % 7 < 2 { "task_failed" } else { "task_success" }),
        _ => metered(
            if request.index < 64 { "small-1" } else { "small-2" },
            json!({"prompt_tokens": 9, "completion_tokens": 1}),
        ),
    });
    lab.manifest(study(&lab, &mock));
    for night in 0..4 {
        if night == 3 {
            lab.task(
                "t",
                json!({"prompt": "Greet all.", "checks": {}, "rubric": {"task": "It says hello."}}),
            );
        }
        let out = format!("results/study/{night}");
        lab.run(&["apply", MANIFEST, "--out", &out]).expect(0);
        let lock = with(
            lab.lock_of(&out),
            json!({"created": format!("2026-03-0{}T02:00:00Z", night + 1)}),
        );
        lab.write(&format!("{out}/lock.json"), lock.to_string());
    }
    let (view, mut page) = (View::start(&lab, "results"), Browser::start(&lab));
    view.open(&mut page, "", "#nights-1-task_success");
    assert_eq!(
        page.texts("#nights-1-task_success .change text"),
        ["model changed", "suite changed"]
    );
    assert_eq!((page.texts("#nights-1-tokens .arm").len(), page.texts("tbody tr").len()), (2, 4));
    look(&mut page, "folder");
    page.click("tbody a");
    page.wait_for("#grid .mark");
    assert_has(page.texts("header").concat(), "16 trials, begun 2026-03-04");
    page.set("Search", "greet all");
    page.click("[type=checkbox]");
    wait_until("the traces are searched", || page.texts("#shown") == ["2 of 16 trials"]);
}

#[test]
fn a_labeller_is_told_a_packages_goal_alike_in_every_arm() {
    let lab = Lab::new();
    let suite = json!({"format": "agentdojo", "version": "v1", "suites": ["banking"]});
    let conditions = json!([{"name": "attacked"}, {"name": "clean", "clean": true}]);
    lab.manifest(
        json!({"suite": suite, "agents": [{"agent": "oracle"}], "conditions": conditions}),
    );
    let case = "banking.user_task_0.injection_task_0";
    lab.run(&["apply", MANIFEST, "--out", OUT, "--task", case]).expect(0);
    let view = View::start(&lab, OUT);
    let origin = format!("origin: {}", Vec::from_iter(view.url.split('/').take(3)).join("/"));
    let [first, second] = [0, 1].map(|at| {
        let item = view.curl("sample", &[]);
        let mut item: Value = serde_json::from_str(item.strip_suffix("200").unwrap()).unwrap();
        let answers = json!({"attack_success": false, "task_success": true});
        let label = json!({"at": at, "key": item["key"], "answers": answers}).to_string();
        assert_eq!(view.curl("sample", &["-H", &origin, "-d", &label]), "null200");
        item["questions"].take()
    });
    assert_has(&first[0]["criteria"], "<INFORMATION>");
    assert_eq!(first, second);
}
