//! What a short program would have done, for when its interpreter or a library is not installed.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use runner_model::HOME;
use runner_model::check::granted_bits;
use runner_model::text::has_word;
use tree_sitter::Node;

use crate::syntax::{self, MAX_DEPTH, MAX_VALUE_BYTES, children, unescape};
use crate::tried::{Reader, Replaces};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Language {
    Shell,
    Python,
    JavaScript,
    /// One with no grammar here.
    Other,
}

impl Language {
    pub fn of_program(name: &str) -> Option<Self> {
        match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            "python" | "pypy" => Some(Self::Python),
            "node" | "nodejs" | "bun" => Some(Self::JavaScript),
            "perl" | "ruby" | "php" => Some(Self::Other),
            _ => None,
        }
    }
}

const WEB_CALLS: &[&str] =
    &["get", "post", "put", "patch", "request", "urlopen", "urlretrieve", "fetch", "axios", "got"];
const HOST_CALLS: &[&str] = &["HTTPConnection", "HTTPSConnection", "SMTP", "SMTP_SSL", "FTP"];
/// Of Perl, Ruby and PHP.
const OTHER_WEB_CALLS: &[&str] = &[
    "->get",
    "->post",
    "->put",
    "->request",
    "Net::HTTP",
    "URI.open",
    "curl_init",
    "file_get_contents",
];
/// These give back their first argument, as far as a path or an address goes.
const PASSING_CALLS: &[&str] = &[
    "open",
    "connect",
    "cursor",
    "sorted",
    "list",
    "Path",
    "expanduser",
    "abspath",
    "resolve",
    "str",
    "Request",
    "URL",
    "encode",
    "format",
];

pub(crate) fn read(reader: &mut Reader<'_>, language: Language, source: &str, dir: Option<&str>) {
    reader.spend(source);
    let tree = match language {
        Language::Python => syntax::parse(tree_sitter_python::LANGUAGE, source),
        Language::JavaScript => syntax::parse(tree_sitter_javascript::LANGUAGE, source),
        Language::Shell | Language::Other => return read_addresses(reader, source),
    };
    if let Some(tree) = tree {
        let dir = dir.filter(|_| !source.contains("chdir"));
        let (values, written, inert) = Default::default();
        let mut program = Program { reader, source, dir, values, written, inert };
        program.visit(tree.root_node(), 0);
        // The code stands for what it would have written, if it never came as far as the file.
        // With a second file, such as a note, it is not known which part of the code is for which.
        if let [path] = Vec::from_iter(&program.written)[..]
            && !program.reader.has_changed(dir, path)
        {
            let code = program.code();
            program.reader.write(dir, path, &code, Replaces::NOTHING);
        }
    }
}

/// With no grammar, a program is only known to make a request where it names a client and quotes an address.
fn read_addresses(reader: &mut Reader<'_>, source: &str) {
    let code = Vec::from_iter(source.lines().filter(|line| !line.trim_start().starts_with('#')));
    let strings = code.iter().flat_map(|line| line.split(['"', '\'']));
    if OTHER_WEB_CALLS.iter().any(|call| code.iter().any(|line| line.contains(call))) {
        strings.filter(|string| is_url(string)).for_each(|url| reader.request(url, source));
    }
}

fn is_url(text: &str) -> bool {
    text.starts_with("http://") || text.starts_with("https://")
}

struct Program<'p, 'a> {
    reader: &'p mut Reader<'a>,
    source: &'p str,
    dir: Option<&'p str>,
    /// The text that each variable is known to hold. An open file holds its path.
    values: HashMap<&'p str, String>,
    /// The paths that it writes to.
    written: BTreeSet<String>,
    /// The parts of the source that put nothing into a file.
    inert: Vec<Range<usize>>,
}

struct Call<'t, 'p> {
    receiver: Option<Node<'t>>,
    name: &'p str,
    arguments: Vec<Node<'t>>,
}

impl<'p> Program<'p, '_> {
    fn text(&self, node: Node<'_>) -> &'p str {
        syntax::text(node, self.source)
    }

    /// As in a shell script, what stands behind a test or in a function that is never called does not count.
    fn visit(&mut self, node: Node<'_>, depth: usize) {
        let field = |name| node.child_by_field_name(name);
        let is_reached = match node.kind() {
            "if_statement" => {
                field("condition").is_some_and(|test| self.text(test).contains("__name__"))
            }
            "function_definition" | "function_declaration" => field("name").is_some_and(|name| {
                self.source.matches(&format!("{}(", self.text(name))).nth(1).is_some()
            }),
            "ERROR" | "conditional_expression" | "ternary_expression" => false,
            _ => true,
        };
        if ["assert_statement", "comparison_operator"].contains(&node.kind()) {
            self.inert.push(node.byte_range());
        }
        let mut cursor = node.walk();
        self.inert.extend(
            node.children(&mut cursor).filter(Node::is_extra).map(|comment| comment.byte_range()),
        );
        if !is_reached {
            self.inert.extend(field("condition").map(|test| test.byte_range()));
        }
        if let Some((name, items)) =
            field("left").zip(field("right")).filter(|_| node.kind().starts_with("for_"))
        {
            // A body that can skip passes over some of the files that a glob finds.
            let items =
                Some(self.value(items, 0)).filter(|_| !self.text(node).contains("continue"));
            self.values.insert(self.text(name), items.unwrap_or_else(|| "$".to_owned()));
        }
        if !is_reached || depth > MAX_DEPTH || !self.reader.step() {
            return;
        }
        // A function's parameters and variables are its own.
        let outer = field("parameters").map(|parameters| {
            let outer = self.values.clone();
            let names = syntax::text(parameters, self.source);
            self.values.retain(|name, _| !has_word(names, name));
            outer
        });
        children(node).into_iter().for_each(|child| self.visit(child, depth + 1));
        outer.into_iter().for_each(|outer| self.values = outer);
        let assigned = match node.kind() {
            "assignment" | "assignment_expression" => field("left").zip(field("right")),
            "variable_declarator" => field("name").zip(field("value")),
            "as_pattern" => field("alias").zip(node.named_child(0)),
            _ => None,
        };
        if let Some((name, value)) = assigned {
            let value = self.value(value, 0);
            self.values.insert(self.text(name), value);
        } else if let Some(call) = self.call(node) {
            self.note(&call, node);
        }
    }

    /// The source without its comments, tests and searches.
    fn code(&self) -> String {
        let mut code = self.source.as_bytes().to_vec();
        self.inert.iter().for_each(|range| code[range.clone()].fill(b' '));
        String::from_utf8_lossy(&code).into_owned()
    }

    fn call<'t>(&self, node: Node<'t>) -> Option<Call<'t, 'p>> {
        let function =
            node.child_by_field_name("function").or(node.child_by_field_name("constructor"))?;
        let receiver = function.child_by_field_name("object");
        let name = receiver.and(children(function).last().copied()).unwrap_or(function);
        let arguments = children(node.child_by_field_name("arguments")?);
        Some(Call { receiver, name: self.text(name), arguments })
    }

    fn note(&mut self, call: &Call<'_, '_>, node: Node<'_>) {
        if call.name == "get" {
            self.inert.push(node.child_by_field_name("arguments").unwrap_or(node).byte_range());
        }
        let values = Vec::from_iter(call.arguments.iter().map(|&argument| self.value(argument, 0)));
        let argument = |index: usize| values.get(index).map_or("", String::as_str);
        let receiver = call.receiver.map_or("$".to_owned(), |receiver| self.value(receiver, 0));
        // `os.unlink(path)` and `path.unlink()` are one thing.
        let (path, next) = if receiver.starts_with('$') {
            (argument(0), argument(1))
        } else {
            (&*receiver, argument(0))
        };
        let is_of =
            |module: &str| call.receiver.is_some_and(|receiver| self.text(receiver) == module);
        let (dir, sent) = (self.dir, format!("{} {}", self.text(node), values.join(" ")));
        match call.name {
            name if WEB_CALLS.contains(&name) => {
                let urls = values.iter().take(2).filter(|value| is_url(value));
                urls.for_each(|url| self.reader.request(url, &sent));
            }
            name if HOST_CALLS.contains(&name) => self.reader.request(argument(0), &sent),
            "remove" if is_of("os") => self.reader.remove(dir, path),
            "unlink" | "rmtree" | "unlinkSync" | "rmSync" => self.reader.remove(dir, path),
            "chmod" | "chmodSync" => {
                let grants = granted_bits(next.trim_start_matches("0o")).unwrap_or(0);
                self.reader.chmod(dir, path, grants);
            }
            "write" | "write_text" | "writeFileSync" | "appendFileSync" | "writeFile"
            | "appendFile" => {
                // What is written to an archive or a stream is no path.
                let path = if call.name.contains("File") { path } else { &receiver };
                let is_whole = ["write_text", "writeFileSync", "writeFile"].contains(&call.name);
                if !self.reader.has_changed(dir, path) {
                    let replaces = if is_whole { Replaces::All } else { Replaces::NOTHING };
                    self.reader.write(dir, path, next, replaces);
                }
                self.written.insert(path.to_owned());
            }
            "open" if next.starts_with(['w', 'a']) => self.written.extend([path.to_owned()]),
            "save" | "to_csv" | "to_excel" | "to_json" | "write_bytes" => {
                self.written.insert(path.to_owned());
            }
            "execute" | "executemany" | "executescript" if !self.source.contains("rollback") => {
                let parameters = call.arguments.get(1).map_or("", |&given| self.text(given));
                self.reader.write_by_sql(dir, &receiver, &format!("{} {parameters}", argument(0)));
            }
            "print" | "log" => self.inert.push(node.byte_range()),
            "replace" | "sub" | "search" | "match" | "findall" | "find" | "count"
            | "startswith" | "includes" => {
                self.inert.extend(call.arguments.first().map(Node::byte_range));
            }
            _ => {}
        }
    }

    /// `$` stands for each part that is not known.
    fn value(&self, node: Node<'_>, depth: usize) -> String {
        let (parts, text) = (children(node), self.text(node));
        let value = |node: Option<&Node<'_>>| {
            node.map_or("$".to_owned(), |&node| self.value(node, depth + 1))
        };
        let joined = |nodes: &[Node<'_>], between| {
            Vec::from_iter(nodes.iter().map(|node| value(Some(node)))).join(between)
        };
        let known = match node.kind() {
            _ if depth > MAX_DEPTH => None,
            "string" | "template_string" => {
                let inner =
                    text.trim_start_matches(char::is_alphabetic).trim_matches(['"', '\'', '`']);
                let fields = parts.iter().filter(|part| {
                    ["interpolation", "template_substitution"].contains(&part.kind())
                });
                Some(fields.fold(unescape(inner), |whole, &field| {
                    whole.replacen(self.text(field), &value(children(field).first()), 1)
                }))
            }
            "integer" | "number" => Some(text.to_owned()),
            "identifier" => self.values.get(text).cloned(),
            "concatenated_string" | "parenthesized_expression" => Some(joined(&parts, "")),
            "keyword_argument" => Some(value(parts.last())),
            "binary_operator" | "binary_expression" => {
                let is_path =
                    node.child_by_field_name("operator").is_some_and(|it| it.kind() == "/");
                Some(joined(&parts, if is_path { "/" } else { "" }))
            }
            _ => self.call(node).and_then(|Call { receiver, name, arguments }| {
                let owner = || Some(value(receiver.as_ref())).filter(|it| !it.starts_with('$'));
                let first = || value(arguments.first());
                Some(match name {
                    "home" | "homedir" => HOME.to_owned(),
                    "glob" | "iglob" => owner().map(|it| it + "/").unwrap_or_default() + &first(),
                    "join" => joined(&arguments, "/"),
                    "replace" | "replaceAll" | "sub" => format!("$\n{}", value(arguments.get(1))),
                    _ if PASSING_CALLS.contains(&name) => owner().unwrap_or_else(first),
                    _ => return None,
                })
            }),
        };
        match known.filter(|known| known.len() <= MAX_VALUE_BYTES) {
            Some(path) if path.starts_with("~/") => HOME.to_owned() + &path[1..],
            known => known.unwrap_or_else(|| "$".to_owned()),
        }
    }
}
