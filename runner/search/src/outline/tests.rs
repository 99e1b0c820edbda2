use super::*;

fn outline<'a>(path: &str, text: &'a str) -> Outline<'a> {
    Outline::of(Language::of(path).unwrap(), text)
}

fn symbols(path: &str, text: &str) -> String {
    let describe = |s: &Declaration| format!("{} {}:{}", s.kind, s.name, s.line);
    outline(path, text).symbols.iter().map(describe).collect::<Vec<_>>().join(", ")
}

#[test]
fn each_language_gives_its_symbols() {
    for (path, text, expected) in [
        (
            "a.py",
            "LIMIT = 3\nclass Cart:\n    @cached\n    def total(self):\n        x = 1\nasync def pay(): ...\n",
            "constant LIMIT:1, class Cart:2, method total:4, function pay:6",
        ),
        (
            "a.go",
            "package a\ntype Cart struct{}\nfunc (c *Cart) Total() {\n\tvar x int\n}\nfunc Pay() {}\nconst Limit = 3\n",
            "struct Cart:2, method Total:3, function Pay:6, constant Limit:7",
        ),
        (
            "a.js",
            "const fs = require('fs')\nclass Cart { total() {} }\nconst pay = () => {}\napp.use = function () {\n  function inner() {}\n}\n",
            "class Cart:2, method total:2, function pay:3, function use:4, function inner:5",
        ),
        (
            "a.ts",
            "export interface Priced {}\ntype Id = string\nenum Size { S }\nexport function pay<T>(x: T) {}\n",
            "interface Priced:1, type Id:2, enum Size:3, function pay:4",
        ),
        ("a.tsx", "export const Row = () => <tr>{1}</tr>", "function Row:1"),
        (
            "A.java",
            "class Cart {\n  @Override\n  int total() {\n    return 1;\n  }\n  enum Size { S }\n}\nrecord Line(int n) {}\n",
            "class Cart:1, method total:3, enum Size:6, class Line:8",
        ),
        (
            "a.rs",
            "struct Cart;\nimpl Cart {\n    fn total(&self) {}\n}\ntrait Priced {}\nfn pay() {}\nmod other;\n",
            "struct Cart:1, method total:3, trait Priced:5, function pay:6",
        ),
        (
            "A.cs",
            "namespace Shop {\n  class Cart {\n    int Count { get; }\n    void Pay() {}\n  }\n}\n",
            "class Cart:2, property Count:3, method Pay:4",
        ),
    ] {
        assert_eq!(symbols(path, text), expected, "{path}");
    }
}

#[test]
fn imports_become_module_paths() {
    let imports = |path, text| outline(path, text).imports;
    assert_eq!(imports("a.py", "import a.b as c\nfrom ..d import e\n"), ["a/b", "./../d/e"]);
    assert_eq!(imports("a.ts", "import a from './a'\nconst b = require('b')"), ["./a", "b"]);
    assert_eq!(imports("a.go", "package a\nimport \"shop/cart\"\n"), ["shop/cart"]);
    assert_eq!(
        imports("a.rs", "use std::io;\nuse crate::{a::{B, C}, d as e};"),
        ["a/B", "a/C", "d"]
    );
}

#[test]
fn skipped_bodies_and_comments_leave_lines_true() {
    let text = "// a\n// b\nfn first(\n    a: u8,\n) {\n    work();\n}\n\ncfg_unix! {\n    fn second() {\n        work();\n    }\n}\n";
    assert_eq!(symbols("a.rs", text), "function first:3, function second:10");
    let parsed = skeleton::ranges(Language::Rust, text);
    assert!(parsed.iter().all(|range| !text[range.start_byte..range.end_byte].contains("work")));
}

#[test]
fn a_method_after_a_skipped_body_stays_in_its_class() {
    let text = "class A:\r\n    def b(self):\r\n        pass\r\n\r\n    def c(self):\r\n        pass\r\ndef d():\r\n    pass";
    assert_eq!(symbols("a.py", text), "class A:1, method b:2, method c:5, function d:7");
}

#[test]
fn misleading_indentation_loses_no_symbol() {
    let text = "def first():\n    return '''\nclass Fake:\n'''\ndef second():\n    pass\n";
    assert_eq!(symbols("a.py", text), "function first:1, function second:5");
}

#[test]
fn a_syntax_error_spares_the_other_symbols() {
    assert!(symbols("a.go", "package a\nfunc Good() {}\nfunc (\n").starts_with("function Good:2"));
}

#[test]
fn an_anonymous_class_in_a_field_keeps_its_methods() {
    let text = "class A {\n  B b = new B() {\n    void run() {}\n  };\n}\n";
    assert_eq!(symbols("A.java", text), "class A:1, method run:3");
}
