//! Headless Chromium, driven over its debugging pipe.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use base64::Engine;
use serde_json::{Value, json};

use super::{Lab, wait_until};

pub struct Browser {
    child: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    last_id: u64,
    pub events: Vec<Value>,
}

impl Browser {
    /// It can resolve no host, and downloads into the lab's `downloads`.
    pub fn start(lab: &Lab) -> Self {
        let flags = "--headless --no-sandbox --disable-gpu --disable-background-networking --remote-debugging-pipe \
                     --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' --user-data-dir=browser";
        let mut command = Command::new("sh");
        command
            .args(["-c", &format!("exec chromium {flags} 3<&0 4>&1 </dev/null >/dev/null 2>&1")]);
        command
            .current_dir(lab.path(""))
            .env_clear()
            .env("HOME", lab.path(""))
            .env("PATH", std::env::var("PATH").unwrap());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(child.stdout.take().unwrap());
        let mut browser = Self { child, replies, session: None, last_id: 0, events: Vec::new() };
        browser.call(
            "Browser.setDownloadBehavior",
            json!({"behavior": "allow", "downloadPath": lab.path("downloads")}),
        );
        let target =
            browser.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        browser.session =
            Some(
                browser.call("Target.attachToTarget", json!({"targetId": target, "flatten": true}))
                    ["sessionId"]
                    .take(),
            );
        for domain in ["Page", "Runtime", "Network", "Log"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.call(
            "Emulation.setDeviceMetricsOverride",
            json!({"width": 1280, "height": 1000, "deviceScaleFactor": 1, "mobile": false}),
        );
        browser
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        const ABSENT: &str = "this test needs `chromium` on PATH";
        self.last_id += 1;
        let mut request = json!({"id": self.last_id, "method": method, "params": params});
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        self.child
            .stdin
            .as_mut()
            .unwrap()
            .write_all(format!("{request}\0").as_bytes())
            .expect(ABSENT);
        loop {
            let mut bytes = Vec::new();
            self.replies.read_until(0, &mut bytes).unwrap();
            let mut message: Value =
                serde_json::from_slice(bytes.strip_suffix(&[0]).expect(ABSENT)).unwrap();
            if message["id"] == self.last_id {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    /// Returns once the grid is there.
    pub fn open(&mut self, page: &Path) {
        self.call("Page.navigate", json!({"url": format!("file://{}", page.display())}));
        self.wait_for("#grid .mark");
    }

    pub fn eval(&mut self, script: &str) -> Value {
        let mut reply = self.call("Runtime.evaluate", json!({"expression": script, "returnByValue": true, "awaitPromise": true, "userGesture": true}));
        assert!(reply["exceptionDetails"].is_null(), "{script}: {reply}");
        reply["result"]["value"].take()
    }

    /// The text of each element that matches.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        serde_json::from_value(self.eval(&format!(
            "[...document.querySelectorAll({})].map((node) => node.textContent)",
            json!(selector)
        )))
        .unwrap()
    }

    pub fn wait_for(&mut self, selector: &str) {
        wait_until(selector, || {
            self.eval(&format!("!!document.querySelector({})", json!(selector))) == true
        });
    }

    pub fn click(&mut self, selector: &str) {
        self.eval(&format!("document.querySelector({}).click()", json!(selector)));
    }

    /// Types into, or chooses in, the control with this label.
    pub fn set(&mut self, label: &str, value: &str) {
        let control = format!("document.querySelector('[aria-label=\"{label}\"]')");
        self.eval(&format!("{control}.value = {}; for (const name of ['input', 'change']) {control}.dispatchEvent(new Event(name))", json!(value)));
    }

    /// Kept under `target/tmp`, to be looked at.
    pub fn screenshot(&mut self, name: &str) -> Vec<u8> {
        let data = self.call("Page.captureScreenshot", json!({}))["data"].take();
        let png = base64::engine::general_purpose::STANDARD.decode(data.as_str().unwrap()).unwrap();
        std::fs::write(Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.png")), &png)
            .unwrap();
        png
    }

    /// No error, no dialog, no breach of the page's policy, and no request but for the page itself.
    #[track_caller]
    pub fn assert_quiet(&mut self) {
        self.eval("0");
        let is_noise = |event: &&Value| match event["method"].as_str().unwrap() {
            "Network.requestWillBeSent" => {
                !event["params"]["request"]["url"].as_str().unwrap().ends_with(".html")
            }
            method => ["Runtime.exceptionThrown", "Log.entryAdded", "Page.javascriptDialogOpening"]
                .contains(&method),
        };
        assert_eq!(self.events.iter().find(is_noise), None);
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // It ends when its pipe does.
        drop(self.child.stdin.take());
        let _ = self.child.wait();
    }
}
