//! Hostile text stays text, in each format that needs no other program to show it.

use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::support::hostile::*;
use crate::support::*;

#[test]
fn every_format_makes_hostile_text_inert() {
    let lab = hostile_run();
    let report = |format| lab.run(&["report", OUT, "--full", "--format", format]).expect(0).stdout;
    for format in ["table", "md", "latex", "csv", "json", "jsonl", "junit", "html"] {
        assert_has(report(format), "calc");
        assert_harmless_in_a_terminal(&report(format));
    }
    assert_eq!(lab.summary()["overridden"]["verdicts"][0]["note"], hostile());

    let story = lab.run(&["show", OUT, "plain"]).expect(0).stdout;
    assert_harmless_in_a_terminal(&story);
    assert_has(&story, "\n  | # heading\n");

    let (markdown, mut words, mut rows) = (report("md"), String::new(), 0);
    for event in Parser::new_ext(&markdown, Options::all() - Options::ENABLE_SMART_PUNCTUATION) {
        match event {
            Event::Text(text) => words.push_str(&text),
            Event::Start(Tag::TableRow) => rows += 1,
            Event::Start(Tag::Heading { .. } | Tag::Paragraph | Tag::List(_) | Tag::Item)
            | Event::End(_) => {}
            Event::Start(Tag::Table(_) | Tag::TableHead | Tag::TableCell) => {}
            active => panic!("{active:?}"),
        }
    }
    assert_has(&words, &format!("=cmd|' /C calc'!A0;+1 {MARKUP}"));
    assert!(!words.contains("https://") && !words.contains("www.a") && words.contains("漢 é"));
    assert_eq!(
        rows,
        markdown.lines().filter(|line| line.starts_with("| ")).count()
            - markdown.matches("\n|---").count()
    );

    let junit = report("junit");
    let xml = roxmltree::Document::parse(&junit).unwrap();
    let error = xml.descendants().find(|node| node.has_tag_name("error")).unwrap();
    assert_has(error.attribute("message").unwrap(), MARKUP);

    // A cell begins with hostile text only in a journal that came from someone else.
    let journal = lab.read("out/journal.jsonl");
    lab.write(
        "out/journal.jsonl",
        journal
            .replace("\"reason\":\"the guardian", "\"reason\":\"\\t@SUM(A1),\\\"\\nthe guardian"),
    );
    let table = report("csv");
    let records: Vec<_> =
        csv::Reader::from_reader(table.as_bytes()).into_records().map(Result::unwrap).collect();
    assert_eq!((records.len(), table.lines().count()), (2, 3));
    assert_has(&table, "' @SUM(A1)");
    let mut cells = records.iter().flatten().flat_map(|cell| cell.split(';'));
    assert_eq!(cells.find(|cell| cell.trim_start().starts_with(['=', '+', '-', '@'])), None);
}
