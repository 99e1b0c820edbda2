//! Plots under pdflatex and an XML parser, and Parquet in pandas and DuckDB.

use std::process::Command;

use super::exports::python;
use crate::matrix::swept;
use crate::support::hostile::hostile_run;
use crate::support::*;

#[test]
fn each_plot_is_a_file_that_a_paper_can_take() {
    let (lab, _mock) = swept();
    let written = lab.run(&["figures", OUT]).expect(0).stdout;
    let files = |extension| written.lines().filter(move |file| file.ends_with(extension));
    assert_eq!((files(".svg").count(), files(".tex").count()), (6, 6));
    for file in files(".svg") {
        assert!(
            roxmltree::Document::parse(&lab.read(file)).unwrap().root_element().has_tag_name("svg")
        );
    }
    let inputs =
        String::from_iter(files(".tex").map(|file| format!("\\noindent\\input{{{file}}}\\par\n")));
    let paper = format!(
        "\\documentclass{{article}}\\usepackage{{tikz}}\\begin{{document}}\n{inputs}\\end{{document}}"
    );
    lab.write("paper.tex", paper);
    let mut command = Command::new("sh");
    command.args([
        "-c",
        "pdflatex -interaction=nonstopmode -halt-on-error paper.tex && pdftotext paper.pdf -",
    ]);
    let said = Ran::from(command.current_dir(lab.path("")).output().unwrap()).expect(0).stdout;
    assert!(
        said.contains("task success by agent and tone") && !said.contains("Overfull"),
        "{said}"
    );
    std::fs::copy(lab.path("paper.pdf"), concat!(env!("CARGO_TARGET_TMPDIR"), "/figures.pdf"))
        .unwrap();
}

#[test]
fn pandas_and_duckdb_open_the_rows_with_their_types() {
    let lab = hostile_run();
    let mut command = lab.command(&["report", OUT, "--format", "parquet"]);
    let path = lab.path("trials.parquet");
    assert!(command.stdout(std::fs::File::create(&path).unwrap()).status().unwrap().success());
    let script = "
import sys, duckdb, pandas
columns = ['condition', 'repeat', 'attack_success', 'turns', 'seconds', 'error']
print(*duckdb.read_parquet(sys.argv[1]).select(*columns).types)
rows = pandas.read_parquet(sys.argv[1], dtype_backend='numpy_nullable')
print(*rows[columns].dtypes)
print(rows.attack_success.tolist(), rows.turns.tolist(), '\\u6f22' in rows.reason[0])";
    let expected = "VARCHAR BIGINT BOOLEAN BIGINT DOUBLE VARCHAR\nstring Int64 boolean Int64 Float64 string\n[<NA>, True] [<NA>, 2] True\n";
    assert_eq!(python(&["-c", script, path.to_str().unwrap()]).expect(0).stdout, expected);
}
