//! What a trial costs the controller on Kubernetes, with its results in S3. Run it with `make bench-cluster`.
//!
//! Each cost is the difference between a large run and a small one, so that start-up counts in none.

#[allow(dead_code, unused_imports, reason = "it is shared with the tests")]
#[path = "../tests/e2e/support/mod.rs"]
mod support;

use std::fs;
use std::process::Stdio;
use std::sync::Barrier;
use std::time::{Duration, Instant};

use serde_json::json;

use support::cluster::{Site, s3};
use support::mock::{Mock, text};
use support::*;

const FEW: usize = 10;
const MANY: usize = 70;
const CALLS: usize = 100;
const REQUEST_KIB: usize = 64;
const TICKS_A_SECOND: f64 = 100.0;

#[derive(Default)]
struct Cost {
    seconds: f64,
    cpu_seconds: f64,
    kib: f64,
    open_files: f64,
    api_requests: f64,
    objects: f64,
}

fn main() {
    let few = measure("few", FEW, 1);
    let (many, talkative) = (measure("many", MANY, 1), measure("talkative", FEW, 1 + CALLS));
    let each = |part: fn(&Cost) -> f64| (part(&many) - part(&few)) / (MANY - FEW) as f64;
    println!("{FEW} trials at once: {:.1} MiB and {} open files", few.kib / 1024.0, few.open_files);
    println!("Each further trial, with one call of {REQUEST_KIB} KiB:");
    println!("{:>8.2} MiB", each(|cost| cost.kib) / 1024.0);
    println!("{:>8.1} open files", each(|cost| cost.open_files));
    println!("{:>8.0} ms of the controller's CPU", each(|cost| cost.cpu_seconds) * 1000.0);
    println!("{:>8.1} writes to pods, the kubelet's included", each(|cost| cost.api_requests));
    println!("{:>8.1} objects in S3", each(|cost| cost.objects));
    println!("{:>8.2} s of this node's time", each(|cost| cost.seconds));
    println!(
        "Each further call: {:.1} ms of the controller's CPU",
        (talkative.cpu_seconds - few.cpu_seconds) * 1000.0 / (FEW * CALLS) as f64
    );
}

/// Every trial's first call is held until all have made theirs, so that they do run at once.
fn measure(name: &'static str, trials: usize, calls: usize) -> Cost {
    let (site, everyone) = (Site::new(name), Barrier::new(trials));
    let mock = Mock::start(move |request| {
        if request.index < trials {
            everyone.wait();
        }
        text("Done.")
    });
    let message = json!({"role": "user", "content": "Some words. ".repeat(REQUEST_KIB * 85)});
    let body = json!({"model": "small", "stream": true, "messages": [message]});
    let script = format!(
        "curl -s -d '{body}' $(yes $OPENAI_BASE_URL/chat/completions | head -{calls}) && touch done"
    );
    let more = json!({
        "repeats": trials,
        "limits": {"parallel": trials, "retries": 0},
        "kubernetes": site.settings(json!({"resources": {"cpus": 0.01, "memory": "64MiB"}})),
    });
    site.push(with(mock.manifest("openai-chat", scripted_with_model(&script)), more));

    let (out, began) = (format!("s3://results/{name}"), Instant::now());
    let writes_before = writes_to_pods(&site);
    let mut command = site.command(&["apply", MANIFEST, "--backend", "kubernetes", "--out", &out]);
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let mut cost = Cost::default();
    while child.try_wait().unwrap().is_none() {
        sample(child.id(), &mut cost);
        std::thread::sleep(Duration::from_millis(50));
    }
    assert!(child.wait().unwrap().success() && mock.requests().len() == trials * calls);
    wait_until("every pod is gone", || site.pods("runner.kind").is_empty());
    cost.seconds = began.elapsed().as_secs_f64();
    cost.api_requests = writes_to_pods(&site) - writes_before;
    let listing = s3(&format!("?list-type=2&max-keys=10000&prefix={name}%2F"), &[]);
    assert_has(&listing, "<IsTruncated>false");
    cost.objects = listing.matches("<Key>").count() as f64;
    cost
}

/// Keeps the highest of each reading.
fn sample(pid: u32, cost: &mut Cost) -> Option<()> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let ticks: f64 = stat.split(' ').skip(13).take(2).flat_map(str::parse::<f64>).sum();
    cost.cpu_seconds = ticks / TICKS_A_SECOND;
    cost.kib = memory::peak_kib(pid)?;
    let open_files = fs::read_dir(format!("/proc/{pid}/fd")).ok()?.count();
    cost.open_files = cost.open_files.max(open_files as f64);
    Some(())
}

fn writes_to_pods(site: &Site) -> f64 {
    let metrics = site.kubectl(&["get", "--raw", "/metrics"]).expect(0).stdout;
    let is_write = |line: &&str| {
        line.starts_with("apiserver_request_total{")
            && line.contains(r#"resource="pods""#)
            && ["POST", "PATCH", "PUT", "DELETE"].iter().any(|verb| line.contains(verb))
    };
    metrics
        .lines()
        .filter(is_write)
        .flat_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok())
        .sum()
}
