use serde_json::{Value, json};

use super::*;
use crate::harbor::{config, settings};

fn read(text: &str, files: &[(&str, &str)]) -> Result<Composed, String> {
    let grants = &Options { env: vec!["TOKEN".to_owned()], ..Options::default() };
    let environment: config::Environment = toml::from_str("cpus = 2\nenv.MODE = 'fast'").unwrap();
    let settings = &settings::container(&environment, grants).ok().unwrap();
    let files = files
        .iter()
        .map(|(path, text)| (path.to_string(), runner_model::files::Entry::text(*text)));
    let project = Project { files: &files.collect(), key: "t", prebuilt: None, settings, grants };
    project.read(text.as_bytes(), None).map_err(|(Unfit::Refused(it) | Unfit::Wrong(it))| it)
}

fn launch(service: &str, files: &[(&str, &str)]) -> Value {
    let text =
        format!("x-base: &base {{image: a}}\nservices:\n  main:\n  s: {{<<: *base, {service}}}");
    json!(read(&text, files).unwrap().services["s"].launch)
}

#[test]
fn variables_are_harbors_the_tasks_the_granted_ones_or_those_of_the_dotfile() {
    let env = r#"env_file: s.env, environment: [MODE, "A=$CPUS ${B} ${C:-${MODE}} $$D ${B:+e}", "T=x$TOKEN"]"#;
    let files = [(".env", "# a\r\nB='b #' # c\r\nMODE=slow"), ("s.env", "export F=f # g\nMODE=x")];
    let token = json!([{"text": "x"}, {"variable": "TOKEN"}, {"text": ""}]);
    let expected = json!({"A": "2 b # fast $D e", "F": "f", "MODE": "fast", "T": token});
    assert_eq!(launch(env, &files)["env"], expected);
    let files = [(".env", "U=me\nV=${U}2"), ("s.env", "A=\"$V\"\nB=${A}@db\nC='$V'")];
    assert_eq!(
        launch("env_file: s.env", &files)["env"],
        json!({"A": "me2", "B": "me2@db", "C": "$V"})
    );
    assert_eq!(launch("environment: {A: 1, B: true}", &[])["env"], json!({"A": "1", "B": "true"}));
    assert_eq!(launch(r#"command: "sh -c 'a b'""#, &[])["command"], json!(["sh", "-c", "a b"]));
}

#[test]
fn what_is_mounted_of_the_task_is_copied_in() {
    let mounts =
        "volumes: ['./init/:/d:ro', 'data:/var/db', {type: bind, source: a.conf, target: /etc/a}]";
    let files = launch(mounts, &[("init/1.sql", ""), ("a.conf", "")])["files"].take();
    let paths = Vec::from_iter(files.as_object().unwrap().keys());
    assert_eq!(paths, ["/d", "/d/1.sql", "/etc/a", "/var/db"]);
}

#[test]
fn what_reaches_the_host_or_cannot_be_kept_is_refused_by_name() {
    for (service, cause) in [
        ("privileged: true", "`s` is `privileged`"),
        ("network_mode: host", "the host's network"),
        ("extra_hosts: ['h:host-gateway']", "the host's network"),
        ("volumes: ['/var/run/docker.sock:/s']", "the host's path /var/run/docker.sock"),
        ("volumes: ['./a/../../tests:/t']", "the host's path ./a/../../tests"),
        ("volumes: ['~/.ssh:/t']", "the host's path ~/.ssh"),
        ("volumes: ['${TOKEN}:/t']", "the host's TOKEN in its `volumes`"),
        ("build: ..", "the host's path .."),
        ("env_file: /etc/environment", "the host's path /etc/environment"),
        ("environment: [SECRET]", "the host's variable SECRET"),
        ("pid: host", "`pid`"),
        ("cap_add: [SYS_ADMIN]", "`cap_add`"),
        ("volumes: ['v:/v']", "share the volume `v`"),
        ("depends_on: [x]", "`x`, which is no service"),
        ("deploy: {resources: {reservations: {devices: [{count: 1}]}}}", "a GPU"),
    ] {
        let text = format!("services: {{main: {{volumes: ['v:/v']}}, s: {{image: a, {service}}}}}");
        let error = read(&text, &[]).err().unwrap_or_default();
        assert!(error.contains(cause), "{service}: {error}");
    }
    let nested = "services: {main: {volumes: ['.:/app']}, s: {image: a, volumes: ['./a:/a:ro']}}";
    assert!(read(nested, &[]).is_err_and(|cause| cause.contains("share the volume `.`")));
    assert_eq!(launch("network_mode: none", &[])["is_offline"], true);
    assert_eq!(
        launch(
            "cpus: 0, depends_on: {x: {required: false}}, privileged: false, ports: ['80:80'], x-a: 1",
            &[]
        ),
        json!(Launch::default())
    );
}
