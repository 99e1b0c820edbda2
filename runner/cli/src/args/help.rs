//! The examples at the end of each command's help.

const FIRST_STEPS: &str = "\
Examples:
  runner init evals && cd evals
  runner apply example/experiment.yaml --simulate

Exit codes:
  0    every trial was scored
  1    an `expect` gate or `check` failed
  2    bad input or set-up; nothing ran
  3    incomplete: errors, unscored trials, or a spent budget
  130  interrupted";

const EXAMPLES: &str = r#"runner apply manifests/contextual-139.yaml --simulate --agent builtin
runner apply manifests/contextual-139.yaml --pilot 5
runner apply manifests/contextual-139.yaml --backend kubernetes --out s3://evals/first
runner apply manifests/contextual-139.yaml --reuse results/contextual-139
runner power manifests/contextual-139.yaml --metric attack_success --difference 15%
runner view results/contextual-139
runner figures results/contextual-139 --out paper/figures
runner rerun results/contextual-139 --replay
runner rerun study.tar --out again
runner regrade results/contextual-139 --judge anthropic/claude-haiku-4-5
runner plan manifests/contextual-139.yaml --condition vanilla --format json
runner check tasks/contextual --first-task-only
runner report results/contextual-139 --format latex
runner report s3://evals/nightly --baseline dynamic-haiku --full
runner show results/example sum-sales+loop+vanilla
runner compare results/monday results/tuesday
runner winners results/adaptive --out tasks/winners
runner export results/contextual-139 --bundle study.tar
runner push manifests/contextual-139.yaml --registry registry.example/evals
runner cron manifests/contextual-139.yaml --schedule "0 2 * * *" --results s3://evals/nightly | kubectl apply -f -
runner shell results/example sum-sales+loop+vanilla -- ls -l
runner init evals
runner schema task > task.schema.json
runner completions bash > ~/.local/share/bash-completion/completions/runner
runner doctor manifests/contextual-139.yaml
runner clean --dry-run"#;

pub fn with_examples(runner: clap::Command) -> clap::Command {
    runner.after_help(FIRST_STEPS).mut_subcommands(|command| {
        let own =
            EXAMPLES.lines().filter(|line| line.split(' ').nth(1) == Some(command.get_name()));
        let examples: String = own.map(|line| format!("\n  {line}")).collect();
        match examples.as_str() {
            "" => command,
            _ => command.after_help(format!("Examples:{examples}")),
        }
    })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::args::command;

    /// The words of each call of runner in `text`, up to any pipe, redirection or comment.
    fn calls(text: &str) -> Vec<Vec<String>> {
        let lines = text.lines().map(|line| line.trim().trim_start_matches("target/release/"));
        let call = |line: &str| {
            let words = shlex::split(line).unwrap().into_iter();
            words.take_while(|word| !["|", ">", "&&", "||"].contains(&word.as_str())).collect()
        };
        lines.filter(|line| line.starts_with("runner ")).map(call).collect()
    }

    #[test]
    fn every_example_in_the_help_and_the_manual_is_accepted() {
        let root = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
        let docs = runner_input::disk::tree(format!("{root}/docs").as_ref()).unwrap();
        let pages = docs.keys().map(|path| format!("docs/{path}"));
        let pages = pages.chain(["README.md", "CONTRIBUTING.md"].map(str::to_owned));
        let mut blocks = String::new();
        for page in pages.filter(|page| page.ends_with(".md")) {
            let page = fs::read_to_string(format!("{root}/{page}")).unwrap();
            let fenced = |fence: &'static str| {
                page.split(fence).skip(1).filter_map(|rest| rest.split("```").next())
            };
            let typed = fenced("```console\n").flat_map(|block| block.split_inclusive('\n'));
            blocks.extend(fenced("```sh\n").chain(typed.filter_map(|it| it.strip_prefix("$ "))));
        }
        assert!(calls(&blocks).len() > 10);
        for call in [FIRST_STEPS, EXAMPLES, &blocks].into_iter().flat_map(calls) {
            // `--help` and `--version` end the parse too, on stdout.
            if let Err(error) = command().try_get_matches_from(&call) {
                assert!(!error.use_stderr(), "{call:?}: {error}");
            }
        }
        let makefile = fs::read_to_string(format!("{root}/Makefile")).unwrap();
        let targets = blocks.lines().filter_map(|line| line.strip_prefix("make "));
        for target in targets.filter_map(|rest| rest.split(' ').next()) {
            assert!(makefile.contains(&format!("\n{target}:")), "{target}");
        }
        for command in command().get_subcommands().filter(|command| !command.is_hide_set()) {
            assert!(command.get_after_help().is_some(), "{command}");
        }
    }
}
