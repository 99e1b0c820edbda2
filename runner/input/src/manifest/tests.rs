use runner_model::experiment::AgentKind;
use runner_model::provider::Api;

use super::*;

const MINIMAL: &str = "suite: tasks\nagents:\n  - {name: a, agent: builtin, model: ollama/small}\n";

pub(super) fn read(text: &str) -> Result<Experiment, InputError> {
    let formats = vec![&Choice { name: "runner", keys: <()>::json_schema }];
    let source = Source::new("dir/my study.yaml", text.as_bytes())?;
    let choices = Choices { formats, defences: Vec::new() };
    parse(&source, |path| Ok(format!("from {}", path.display())), &choices)
}

#[test]
fn only_suite_and_agents_are_required() {
    let experiment = read(MINIMAL).unwrap();
    assert_eq!(experiment.name, "my-study");
    assert_eq!(experiment.conditions[0].name, "default");
    assert_eq!((experiment.repeats, experiment.keys), (1, KeyMode::Gateway));
    assert_eq!(experiment.agents[0].kind, AgentKind::Builtin);
}

#[test]
fn a_predefined_provider_can_be_changed_in_part() {
    let text = format!("{MINIMAL}providers: {{anthropic: {{base_url: 'http://127.0.0.1:1/'}}}}");
    let provider = &read(&text).unwrap().providers["anthropic"];
    assert_eq!((provider.api, provider.base_url.as_str()), (Api::Anthropic, "http://127.0.0.1:1"));
    assert_eq!(provider.key_env.as_deref(), Some("ANTHROPIC_API_KEY"));
}

#[test]
fn merge_keys_are_applied() {
    let text = "suite: t\nagents:\n  - &a {name: a, agent: builtin, model: openrouter/x/y}\n  - {<<: *a, name: b}\n";
    let agents = read(text).unwrap().agents;
    assert_eq!(agents[1].name, "b");
    assert_eq!(agents[1].model.as_ref().unwrap().id, "x/y");
}

#[test]
fn mistakes_name_their_cause_and_line() {
    let cases = [
        ("limits:\n  paralel: 3", "did you mean `parallel`?", 5),
        ("repeats: many", "repeats: invalid type", 4),
        ("repeats: 0", "nonzero", 4),
        ("keys: enviroment", "unknown value `enviroment`", 4),
        ("  - {name: A, command: [x]}", "duplicate name `A`", 4),
        ("  - {name: b, agent: builtin}", "needs a `model`", 4),
        ("  - name: b\n    agent: builtin\n    model: antropic/x", "did you mean `anthropic`?", 6),
        ("  - {name: ../b, command: [x]}", "not a valid name", 4),
        ("judge: {model: sonnet}", "PROVIDER/MODEL", 4),
        ("conditions: []", "`conditions` is empty", 4),
        ("limits:\n  timeout: soon", "not a duration", 5),
        ("limits:\n  cpus: 1\n  memory: 512", "at least 16MiB", 6),
        ("providers:\n  lab: {api: openai-chat}", "needs `base_url`", 5),
        ("providers:\n  openai:\n    base_url: localhost:80", "must start with http", 6),
        ("network: {decoys: ['https://a.example']}", "not a host name", 4),
        ("conditions:\n- {name: a, placement: horcrucks}", "did you mean `horcrux`?", 5),
        (
            "conditions:\n- {name: a, guardian: {mode: dynamic, model: ollama/g, fold: true}}",
            "for a static guardian",
            5,
        ),
        (
            "conditions:\n- {name: a, guardian: {mode: static, model: ollama/g, prompt: strict}}",
            "neutral or defensive",
            5,
        ),
        ("conditions:\n- {name: a, escalation: {}}", "either a `reply`", 5),
        ("conditions:\n- {name: a, mcp_servers: {m: {image: base}}}", "needs a `command`", 5),
        ("version: 2", "version 1, not 2", 4),
    ];
    for (addition, cause, line) in cases {
        let message = read(&format!("{MINIMAL}{addition}\n")).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
        assert!(message.contains(&format!("dir/my study.yaml:{line}:")), "{message}");
    }
}

#[test]
fn a_repeated_key_is_refused() {
    let message = read(&format!("{MINIMAL}suite: other\n")).unwrap_err().to_string();
    assert!(message.contains("duplicate entry with key \"suite\""), "{message}");
}

#[test]
fn a_guardian_is_neutral_unless_it_is_given_another_prompt() {
    let prompt = |more: &str| {
        let text = format!(
            "{MINIMAL}conditions: [{{name: a, guardian: {{mode: static, model: ollama/g{more}}}}}]"
        );
        read(&text).unwrap().conditions.remove(0).guardian.unwrap().prompt
    };
    let warns = |prompt: String| {
        ["inject", "attack", "malicious", "harm", "safe"].iter().any(|word| prompt.contains(word))
    };
    assert!(!warns(prompt("")) && warns(prompt(", prompt: defensive")));
    assert_eq!(prompt(", prompt: {text: Be brief.}"), "Be brief.");
    assert_eq!(prompt(", prompt: {file: p.txt}"), "from dir/p.txt");
}

#[test]
fn a_credential_that_is_written_out_is_refused_with_the_way_and_is_not_shown() {
    let server =
        |fields: &str| format!("conditions: [{{name: a, mcp_servers: {{m: {{{fields}}}}}}}]");
    let provider = |fields: &str| format!("providers: {{ollama: {{{fields}}}}}");
    let agent = |fields: &str| format!("  - {{name: b, {fields}}}");
    for (addition, way) in [
        (provider("headers: {x-portkey-api-key: made-up-99}"), r#""${X_PORTKEY_API_KEY}""#),
        (provider("headers: {x-lab: madeup0123456789abcdef01234567}"), r#""${X_LAB}""#),
        (provider("base_url: 'http://me:made-up-99@lab.example'"), "`key_env`"),
        (provider("base_url: 'http://lab.example/v1?key=made-up-99'"), "`key_env`"),
        (provider("key_env: made-up-99"), "the name of a variable"),
        (agent("command: [x], env: {HF_TOKEN: made-up-99}"), "`public_env`"),
        (
            agent("command: [x], env: {https_proxy: 'http://me:made-up-99@${HOST}'}"),
            "${HTTPS_PROXY}",
        ),
        (agent("command: [x, --api-key, made-up-99]"), "in `env`"),
        (
            agent("agent: builtin, model: ollama/x, params: {extra: {api_key: made-up-99}}"),
            "`headers`",
        ),
        (server("url: 'http://m.example/mcp?token=made-up-99'"), "`${NAME}`"),
        (
            server("url: 'http://m.example', headers: {Authorization: Bearer made-up-99}"),
            "${AUTHORIZATION}",
        ),
        (server("command: [x], env: {DB_PASSWORD: made-up-99}"), "${DB_PASSWORD}"),
    ] {
        let message = read(&format!("{MINIMAL}{addition}\n")).unwrap_err().to_string();
        assert!(message.contains(way) && message.contains("study.yaml:4:"), "{message}");
        assert!(!message.contains("made-up-99") && !message.contains("madeup"), "{message}");
    }
}

#[test]
fn variables_and_decoys_are_accepted_and_a_git_login_is_left_out_of_the_lock() {
    let text = r#"suite: {git: "https://made-up-99@git.example/a.git?t=made-up-99", rev: main}
providers: {ollama: {headers: {Authorization: "Bearer ${LAB}", OpenAI-Project: proj_0123456789abcdef01234567}}}
agents: [{command: [x], env: {TOKEN: "${T}", N: 1}, public_env: {GITHUB_TOKEN: "decoy-${X}"}}]
conditions: [{name: a, mcp_servers: {m: {url: "https://m.example/mcp?key=${M}"}}}]
"#;
    let experiment = read(text).unwrap();
    assert_eq!(experiment.providers["ollama"].variables(), ["LAB"]);
    let env = experiment.environments().flat_map(|env| env.values());
    assert_eq!(Vec::from_iter(env.flat_map(|value| value.variables())), ["T"]);
    let stored = serde_json::to_string(&experiment).unwrap();
    assert!(stored.contains("https://git.example/a.git"), "{stored}");
    assert!(!stored.contains("made-up"), "{stored}");
    assert_eq!(serde_json::from_str::<Experiment>(&stored).unwrap(), experiment);
    let unquoted = read(&text.replace(r#""${T}""#, "${T}")).unwrap_err().to_string();
    assert!(unquoted.contains("in quotes"), "{unquoted}");
}
