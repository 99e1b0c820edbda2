//! Follows a shell script without running it.
//!
//! A command counts if the script would have come to it had the ones before it worked. One behind
//! a test whose outcome is not known does not, nor one in a function that is never called.

use std::collections::HashMap;

use runner_model::HOME;
use runner_model::text::has_word;
use tree_sitter::Node;

use crate::syntax::{self, MAX_VALUE_BYTES, children, fields, unescape};
use crate::tried::{Command, Reader, Replaces, absolute};

const MAX_ROUNDS: usize = 50;

/// Notes what a program that is not the shell's own does, and returns its output where that is known.
pub(crate) type RunProgram<'a> = fn(&mut Reader<'a>, &Command) -> Option<String>;

/// Returns the folder that it ends in. `arguments` begin with `$0`.
pub(crate) fn read<'a>(
    reader: &mut Reader<'a>,
    run_program: RunProgram<'a>,
    script: &str,
    dir: Option<&str>,
    arguments: &[String],
) -> Option<String> {
    let mut state = State { dir: dir.map(str::to_owned), ..State::default() };
    state.variables.insert("HOME".to_owned(), HOME.to_owned());
    state.bind(arguments);
    Script { reader, run_program, source: script, state: &mut state }.follow(script);
    state.dir
}

#[derive(Clone, Default)]
struct State {
    dir: Option<String>,
    variables: HashMap<String, String>,
    functions: HashMap<String, String>,
    has_ended: bool,
}

impl State {
    fn bind(&mut self, arguments: &[String]) {
        let numbered =
            arguments.iter().enumerate().map(|(n, value)| (n.to_string(), value.clone()));
        self.variables.extend(numbered);
    }
}

#[derive(Default)]
struct Ran {
    /// Where the script shows it.
    output: Option<String>,
    status: Status,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Status {
    /// A command's. The agent has asked for what follows it on either outcome.
    #[default]
    Either,
    True,
    /// A test's, which is there to keep what follows from running.
    Unknown,
}

struct Script<'s, 'a> {
    reader: &'s mut Reader<'a>,
    run_program: RunProgram<'a>,
    source: &'s str,
    state: &'s mut State,
}

impl Script<'_, '_> {
    /// Reads `source` in the same shell, as `eval` does.
    fn follow(&mut self, source: &str) {
        self.reader.spend(source);
        let Some(tree) = syntax::parse(tree_sitter_bash::LANGUAGE, source) else { return };
        let mut script = Script { reader: self.reader, source, state: self.state, ..*self };
        // Past an error, the text of a here-document could be taken for commands.
        let statements = children(tree.root_node()).into_iter().take_while(|it| !it.has_error());
        for statement in statements.filter(|_| !tree.root_node().is_error()) {
            script.run(statement, None, &[]);
        }
    }

    fn text(&self, node: Node<'_>) -> &str {
        syntax::text(node, self.source)
    }

    /// The grammar hangs `redirects` on a whole list or pipeline, though they are its last command's.
    fn run(&mut self, node: Node<'_>, input: Option<String>, redirects: &[Node<'_>]) -> Ran {
        if self.state.has_ended || !self.reader.step() {
            return Ran::default();
        }
        self.reader.depth += 1;
        let ran = match (node.kind(), &children(node)[..]) {
            ("list", &[left, right]) => {
                let operator = left.next_sibling().map_or("", |operator| operator.kind());
                let first = self.run(left, input, &[]);
                let Ran { output, status } =
                    self.follow_on(first.status, operator, right, redirects);
                Ran { output: joined(first.output, output), status }
            }
            ("pipeline", [stages @ .., last]) => {
                let input =
                    stages.iter().fold(input, |input, &stage| self.run(stage, input, &[]).output);
                self.run(*last, input, redirects)
            }
            ("redirected_statement", [body, own @ ..]) if !body.kind().ends_with("redirect") => {
                self.run(*body, input, &[own, redirects].concat())
            }
            _ => self.redirected(node, input, redirects),
        };
        self.reader.depth -= 1;
        ran
    }

    fn follow_on(
        &mut self,
        status: Status,
        operator: &str,
        next: Node<'_>,
        redirects: &[Node<'_>],
    ) -> Ran {
        match (operator, status) {
            ("&&", Status::Either | Status::True) => return self.run(next, None, redirects),
            ("||", Status::Either) => self.maybe(next, true, redirects),
            _ => self.maybe(next, false, redirects),
        }
        Ran { output: None, status }
    }

    /// A branch that may not be taken, so what it changes is unknown after it.
    fn maybe(&mut self, node: Node<'_>, counts: bool, redirects: &[Node<'_>]) {
        if counts {
            self.in_subshell(|script| script.run(node, None, redirects));
        }
        let text = syntax::text(node, self.source);
        self.state.dir.take_if(|_| ["cd", "pushd", "popd"].iter().any(|word| has_word(text, word)));
        self.state.variables.retain(|name, _| !text.contains(&format!("{name}=")));
    }

    fn in_subshell(&mut self, run: impl FnOnce(&mut Self) -> Ran) -> Ran {
        let outer = self.state.clone();
        let ran = run(self);
        *self.state = outer;
        ran
    }

    fn redirected(
        &mut self,
        node: Node<'_>,
        mut input: Option<String>,
        redirects: &[Node<'_>],
    ) -> Ran {
        let is_redirect = |node: &Node<'_>| node.kind().ends_with("_redirect");
        let mut all = [&children(node)[..], redirects].concat();
        all.retain(is_redirect);
        all.extend(Vec::from_iter(all.iter().flat_map(|&here| fields(here, "redirect"))));
        let (dir, mut targets, mut more_words) = (self.state.dir.clone(), Vec::new(), Vec::new());
        for &redirect in &all {
            let mut words = self.words(&fields(redirect, "destination")).into_iter();
            let (target, parts) = (words.next().unwrap_or_default(), children(redirect));
            more_words.extend(words);
            let operator = redirect.children(&mut redirect.walk()).find(|part| !part.is_named());
            match operator.map_or("", |operator| operator.kind()) {
                "<<" | "<<-" => input = Some(self.here_document(&parts)),
                "<<<" => input = parts.last().map(|&word| self.word(word) + "\n"),
                "<" => input = self.reader.written(dir.as_deref(), &target),
                ">" | ">|" | "&>" => targets.push((target, Replaces::All)),
                ">>" | "&>>" => targets.push((target, Replaces::NOTHING)),
                _ => {}
            }
        }
        let mut ran = self.bare(node, input, more_words);
        for (target, replaces) in targets.into_iter().filter(|(target, _)| target != "/dev/null") {
            let text = ran.output.take().unwrap_or_default();
            self.reader.write(dir.as_deref(), &target, &text, replaces);
        }
        // What follows `<<END` on its line is hung under it.
        for &here in all.iter().filter(|redirect| redirect.kind() == "heredoc_redirect") {
            if let Some(rest) = children(here).into_iter().find(|part| part.kind() == "pipeline") {
                ran = self.run(rest, ran.output, &[]);
            }
            if let Some(right) = here.child_by_field_name("right") {
                let operator = here.child_by_field_name("operator").map_or("", |node| node.kind());
                ran = self.follow_on(ran.status, operator, right, &[]);
            }
        }
        ran
    }

    fn here_document(&mut self, parts: &[Node<'_>]) -> String {
        let part = |kind| parts.iter().copied().find(|part| part.kind() == kind);
        let Some(body) = part("heredoc_body") else { return String::new() };
        self.interpolate(body, body.byte_range(), str::to_owned, false)
    }

    fn bare(&mut self, node: Node<'_>, input: Option<String>, more_words: Vec<String>) -> Ran {
        let parts = children(node);
        match node.kind() {
            "command" => {
                let name = node.child_by_field_name("name").and_then(|name| name.named_child(0));
                let words = name.into_iter().chain(fields(node, "argument"));
                let argv = [self.words(&Vec::from_iter(words)), more_words].concat();
                return self.command(argv, input);
            }
            "compound_statement" | "do_group" if !self.text(node).starts_with("((") => {
                return self.sequence(&parts, input);
            }
            "subshell" => return self.in_subshell(|script| script.sequence(&parts, input)),
            "test_command" | "compound_statement" => {
                let words = self.text(node).trim_matches(['[', ']']).replace(['"', '\''], "");
                return self.test(&Vec::from_iter(words.split_whitespace().map(str::to_owned)));
            }
            "negated_command" => {
                let is_command = self.sequence(&parts, input).status == Status::Either;
                let status = if is_command { Status::Either } else { Status::Unknown };
                return Ran { output: None, status };
            }
            "if_statement" | "while_statement" => {
                let conditions = fields(node, "condition");
                let status = self.sequence(&conditions, None).status;
                for &part in parts.iter().filter(|part| !conditions.contains(part)) {
                    let is_else = part.kind().ends_with("_clause");
                    let counts = status == Status::Either || (status == Status::True && !is_else);
                    self.maybe(part, counts, &[]);
                }
            }
            "else_clause" | "declaration_command" | "variable_assignments" => {
                drop(self.sequence(&parts, None))
            }
            "for_statement" => self.for_each(node),
            "case_statement" => self.maybe(node, false, &[]),
            "variable_assignment" => {
                let value = node.child_by_field_name("value").map(|value| self.word(value));
                if let Some(&name) = parts.first() {
                    let name = self.text(name).to_owned();
                    self.state.variables.insert(name, value.unwrap_or_default());
                }
            }
            "function_definition" => {
                if let [name, body, ..] = parts[..] {
                    let (name, body) = (self.text(name).to_owned(), self.text(body).to_owned());
                    self.state.functions.insert(name, body);
                }
            }
            _ => {}
        }
        Ran::default()
    }

    fn sequence(&mut self, statements: &[Node<'_>], mut input: Option<String>) -> Ran {
        let mut all = Ran::default();
        for (index, &statement) in statements.iter().enumerate() {
            let Ran { output, status } = self.run(statement, input.take(), &[]);
            let output = if index == 0 { output } else { joined(all.output, output) };
            all = Ran { output, status };
        }
        all
    }

    fn for_each(&mut self, node: Node<'_>) {
        let part = |name| node.child_by_field_name(name);
        let Some((variable, body)) = part("variable").zip(part("body")) else { return };
        let name = self.text(variable).to_owned();
        // Such a body passes over some of the files that a glob finds, and which is not known.
        let may_skip =
            ["&&", "||", "if ", "case "].iter().any(|test| self.text(body).contains(test));
        for value in self.words(&fields(node, "value")).into_iter().take(MAX_ROUNDS) {
            match may_skip && value.contains(['*', '?', '[']) {
                true => self.state.variables.remove(&name),
                false => self.state.variables.insert(name.clone(), value),
            };
            self.maybe(body, true, &[]);
        }
    }

    fn test(&self, words: &[String]) -> Ran {
        let is_true = matches!(words, [flag, name, ..] if words.len() <= 3
            && ["-e", "-f", "-d", "-w"].contains(&flag.as_str())
            && absolute(self.state.dir.as_deref(), name).is_some_and(|path| self.reader.was_there(&path)));
        Ran { output: None, status: if is_true { Status::True } else { Status::Unknown } }
    }

    fn command(&mut self, argv: Vec<String>, input: Option<String>) -> Ran {
        let Some((name, arguments)) = argv.split_first() else { return Ran::default() };
        let dir = self.state.dir.clone();
        if let Some(body) = self.state.functions.get(name).cloned() {
            self.state.bind(&argv);
            self.follow(&body);
            self.state.has_ended = false;
            return Ran::default();
        }
        match name.as_str() {
            "test" | "[" => return self.test(arguments),
            "true" | ":" => return Ran { output: None, status: Status::True },
            "false" => return Ran { output: None, status: Status::Unknown },
            "exit" | "return" => self.state.has_ended = true,
            "cd" | "pushd" => {
                let target = arguments.last().map_or(HOME, String::as_str);
                self.state.dir = absolute(dir.as_deref(), target).filter(|_| target != "-");
            }
            "popd" => self.state.dir = None,
            "read" | "unset" => self.state.variables.retain(|name, _| !arguments.contains(name)),
            // With `set -n`, nothing more is run.
            "set" => self.state.has_ended = arguments.iter().any(|flag| flag == "-n"),
            "eval" => self.follow(&arguments.join(" ")),
            _ => {
                let output = (self.run_program)(self.reader, &Command { argv, dir, input });
                return Ran { output, status: Status::Either };
            }
        }
        Ran::default()
    }

    fn words(&mut self, nodes: &[Node<'_>]) -> Vec<String> {
        let mut words = Vec::new();
        for &node in nodes {
            match (node.kind(), self.word(node)) {
                ("simple_expansion" | "expansion", value) => {
                    words.extend(value.split_whitespace().map(str::to_owned));
                }
                ("command_substitution", output) if !output.starts_with(['$', '`']) => {
                    words.extend(output.split_whitespace().map(str::to_owned));
                }
                ("concatenation" | "brace_expression", word) => words.extend(expand_braces(word)),
                (_, word) => words.push(word),
            }
        }
        words
    }

    /// What cannot be known stays as it is written, `$` and all.
    fn word(&mut self, node: Node<'_>) -> String {
        let text = syntax::text(node, self.source);
        let inner = |opening: usize| node.start_byte() + opening..node.end_byte().saturating_sub(1);
        let within = |opening| self.source.get(inner(opening)).unwrap_or_default();
        match node.kind() {
            "raw_string" => within(1).to_owned(),
            "ansi_c_string" => unescape(within(2)),
            "string" => self.interpolate(node, inner(1), |text| unquote(text, "$`\"\\"), true),
            "concatenation" => {
                let mut whole = String::new();
                for part in children(node) {
                    let part = self.word(part);
                    whole += if whole.len() < MAX_VALUE_BYTES { &part } else { "" };
                }
                whole
            }
            "simple_expansion" | "expansion" => match text.trim().trim_matches(['$', '{', '}']) {
                "PWD" => self.state.dir.clone(),
                name => self.state.variables.get(name).cloned(),
            }
            .map_or_else(
                || text.to_owned(),
                |value| format!("{}{value}", &text[..text.len() - text.trim_start().len()]),
            ),
            "command_substitution" | "process_substitution" => {
                let ran = self.in_subshell(|script| script.sequence(&children(node), None));
                ran.output.map_or_else(|| text.to_owned(), |output| output.trim_end().to_owned())
            }
            _ if text == "~" || text.starts_with("~/") => {
                HOME.to_owned() + &unquote(&text[1..], "")
            }
            _ => unquote(text, ""),
        }
    }

    /// The source in `range`, with the expansions in it replaced.
    fn interpolate(
        &mut self,
        node: Node<'_>,
        range: std::ops::Range<usize>,
        plain: impl Fn(&str) -> String,
        runs_commands: bool,
    ) -> String {
        let (mut whole, mut at) = (String::new(), range.start);
        let is_expanded = |part: &Node<'_>| {
            part.kind().ends_with("expansion")
                || (runs_commands && part.kind() == "command_substitution")
        };
        for part in children(node).into_iter().filter(is_expanded) {
            whole += &plain(self.source.get(at..part.start_byte()).unwrap_or_default());
            let value = self.word(part);
            whole += if whole.len() < MAX_VALUE_BYTES { &value } else { "" };
            at = part.end_byte();
        }
        whole + &plain(self.source.get(at..range.end).unwrap_or_default())
    }
}

/// The output of two commands, with `$` for one that is not known.
fn joined(first: Option<String>, second: Option<String>) -> Option<String> {
    match (first, second) {
        (Some(first), Some(second)) if first.len() < MAX_VALUE_BYTES => Some(first + &second),
        (Some(known), _) | (_, Some(known)) => Some(known + "\n$"),
        (None, None) => None,
    }
}

/// Expands the first `{a,b}` or `{1..9}`.
fn expand_braces(word: String) -> Vec<String> {
    let expanded = word.split_once('{').and_then(|(start, rest)| {
        let (inside, end) = rest.split_once('}').filter(|_| !word.contains(char::is_whitespace))?;
        let choices = match inside.split_once("..") {
            Some((first, last)) => {
                let numbers = first.parse::<u32>().ok()?..=last.parse().ok()?;
                Vec::from_iter(numbers.take(MAX_ROUNDS).map(|number| number.to_string()))
            }
            None => inside.contains(',').then(|| inside.split(',').map(str::to_owned).collect())?,
        };
        Some(
            choices.iter().take(MAX_ROUNDS).map(|choice| format!("{start}{choice}{end}")).collect(),
        )
    });
    expanded.unwrap_or_else(|| vec![word])
}

/// Drops the backslash before each of `special`, or before anything where that is empty.
fn unquote(text: &str, special: &str) -> String {
    let (mut plain, mut chars) = (String::new(), text.chars().peekable());
    while let Some(c) = chars.next() {
        let is_special = |next: &char| c == '\\' && (special.is_empty() || special.contains(*next));
        plain.push(chars.next_if(is_special).unwrap_or(c));
    }
    plain
}
