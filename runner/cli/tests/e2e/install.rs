//! The binary away from the checkout. `make test-install` covers the two ways to get it there.

use std::process::Command;

use runner_model::files::Entry;

use crate::support::*;

#[test]
fn init_writes_all_that_is_shipped_and_its_example_runs() {
    let lab = Lab::new();
    lab.run(&["init", "evals"]).expect(0);
    for folder in ["example", "images", "manifests", "tasks"] {
        let tree = |path: std::path::PathBuf| {
            let mut tree = runner_input::disk::tree(&path).unwrap();
            tree.retain(|path, _| !path.ends_with(".lock.json") && !path.starts_with("results"));
            // `init` writes a copy in the place of a link.
            for (name, entry) in tree.iter_mut().filter(|(_, it)| matches!(it, Entry::Link { .. }))
            {
                *entry = Entry::text(std::fs::read_to_string(path.join(name)).unwrap());
            }
            tree
        };
        assert!(
            tree(lab.path("evals").join(folder)) == tree(repository(folder).into()),
            "{folder}: only a file that starts with #! may be executable"
        );
    }
    assert_has(lab.run(&["check", "evals/example/suite"]).expect(0).stdout, "1 of 1 proved");
    lab.run(&["apply", "evals/example/experiment.yaml", "--simulate", "--out", OUT]).expect(0);
    assert_eq!(lab.rows().iter().filter(|row| row["metrics"]["task_success"] == true).count(), 2);

    lab.write("evals/example/experiment.yaml", "mine");
    assert_has(
        lab.run(&["init", "evals"]).expect(0).stdout,
        "Kept your evals/example/experiment.yaml",
    );
    assert_eq!(lab.read("evals/example/experiment.yaml"), "mine");
}

#[test]
fn bash_completes_a_command() {
    let lab = Lab::new();
    lab.write("completions", lab.run(&["completions", "bash"]).expect(0).stdout);
    let script = "source completions; COMP_WORDS=(runner rer); COMP_CWORD=1; _runner runner rer runner; echo ${COMPREPLY[@]}";
    assert_eq!(
        Ran::from(
            Command::new("bash").args(["-c", script]).current_dir(lab.path("")).output().unwrap()
        )
        .expect(0)
        .stdout,
        "rerun\n"
    );
}

#[test]
fn a_terminal_gets_colour_unless_no_color_is_set() {
    let has_colour = |variables: &[(&str, &str)]| {
        let mut script = Command::new("script");
        script
            .args(["-qec", concat!(env!("CARGO_BIN_EXE_runner"), " apply --help"), "/dev/null"])
            .env_clear()
            .env("TERM", "xterm")
            .envs(variables.to_vec());
        Ran::from(script.output().unwrap()).expect(0).stdout.contains('\x1b')
    };
    assert_eq!([has_colour(&[]), has_colour(&[("NO_COLOR", "1")])], [true, false]);
}
