//! Rewrites what only BuildKit can build, so that every engine's own builder makes the same files of it.
//!
//! Here-documents need a later BuildKit than Engine 20.10 has, which it would fetch from a registry.

use std::collections::{BTreeMap, BTreeSet};

use super::dockerfile::{Document, Instruction, escape, instructions, words};

/// Well under the builder's limit on a line.
const LINE_CHARS: usize = 4000;
const SCRIPT: &str = "/tmp/.here-document";
const COPIED: &str = "/.copied";

pub(super) fn lower(dockerfile: &str, architecture: &str) -> String {
    let mut lowered = Lowered { escape: escape(dockerfile), architecture, ..Lowered::default() };
    instructions(dockerfile).iter().for_each(|instruction| lowered.add(instruction));
    lowered.text
}

#[derive(Default)]
struct Lowered<'a> {
    text: String,
    escape: char,
    architecture: &'a str,
    stage: String,
    /// The last `USER` of each stage, by its name.
    users: BTreeMap<String, String>,
    /// Those that a `WORKDIR` of this stage has made.
    folders: BTreeSet<String>,
}

/// The sources and the destination of a `COPY`.
fn paths(arguments: &str) -> (Vec<String>, String) {
    let plain = || Vec::from_iter(words(arguments).iter().map(|it| it.replace('"', "")));
    let mut sources = serde_json::from_str(arguments).unwrap_or_else(|_| plain());
    let destination = sources.pop().unwrap_or_default();
    (sources, destination)
}

impl Lowered<'_> {
    fn add(&mut self, instruction: &Instruction) {
        let Instruction { keyword, flags, arguments, documents, source } = instruction;
        let is_classic =
            |flag: &String| flag.starts_with("--from=") || flag.starts_with("--chown=");
        match keyword.as_str() {
            "FROM" => self.begin_stage(instruction),
            "ARG" if let Some((_, value)) = self.platform().find(|it| it.0 == *arguments) => {
                self.line(format!("ARG {arguments}={value}"))
            }
            "RUN" if !flags.is_empty() || !documents.is_empty() => self.run(instruction),
            "COPY" | "ADD" if !flags.iter().all(is_classic) || !documents.is_empty() => {
                self.copy(instruction)
            }
            // The engine's own builder takes several files only to a name that ends in a slash.
            "COPY" | "ADD"
                if let (sources, destination) = paths(arguments)
                    && !destination.ends_with('/')
                    && (sources.len() > 1
                        || (self.is_folder(&destination) && arguments.contains(['*', '?']))) =>
            {
                self.copy(instruction)
            }
            _ => {
                if keyword == "WORKDIR" {
                    self.folders.insert(arguments.trim_end_matches('/').to_owned());
                }
                if keyword == "USER" {
                    self.users.insert(self.stage.clone(), arguments.clone());
                }
                self.text += source;
            }
        }
    }

    fn is_folder(&self, path: &str) -> bool {
        path == "." || path.ends_with("/.") || self.folders.contains(path)
    }

    fn line(&mut self, line: String) {
        self.text.extend([&line, "\n"]);
    }

    /// The arguments that BuildKit fills in by itself.
    fn platform(&self) -> impl Iterator<Item = (String, String)> + use<> {
        let architecture = self.architecture.to_owned();
        let platform = format!("linux/{architecture}");
        let values = [("PLATFORM", platform), ("OS", "linux".to_owned()), ("ARCH", architecture)];
        let of = move |side| values.clone().map(|(name, value)| (format!("{side}{name}"), value));
        ["TARGET", "BUILD"].into_iter().flat_map(of)
    }

    fn begin_stage(&mut self, Instruction { arguments, source, .. }: &Instruction) {
        let names = Vec::from_iter(arguments.split_whitespace().map(str::to_lowercase));
        self.folders.clear();
        let inherited = names.first().and_then(|base| self.users.get(base)).cloned();
        self.stage = names.get(2).cloned().unwrap_or_else(|| format!("#{}", self.text.len()));
        self.users.extend(inherited.map(|user| (self.stage.clone(), user)));
        self.text += &self.platform().fold(source.clone(), |line, (name, value)| {
            line.replace(&format!("${{{name}}}"), &value).replace(&format!("${name}"), &value)
        });
    }

    fn as_root(&mut self, script: String) {
        let user = self.users.get(&self.stage).cloned();
        user.iter().for_each(|_| self.line("USER 0".to_owned()));
        self.line(format!("RUN {script}"));
        user.iter().for_each(|user| self.line(format!("USER {user}")));
    }

    /// One word for `printf %b`, on lines that the builder joins.
    fn quoted(&self, text: &str) -> String {
        let escaped = |c: &char| match *c {
            '\n' => "\\n".to_owned(),
            '\\' | '\'' | '`' | '\0'..' ' => format!("\\0{:03o}", u32::from(*c)),
            c => c.to_string(),
        };
        let chars = Vec::from_iter(text.chars());
        let lines = chars.chunks(LINE_CHARS).map(|it| String::from_iter(it.iter().map(escaped)));
        format!("'{}'", Vec::from_iter(lines).join(&format!("'{}\n'", self.escape)))
    }

    /// A cache, a secret and a socket are left out, which is as if they were empty.
    fn run(&mut self, Instruction { flags, arguments, documents, .. }: &Instruction) {
        let mounts = flags.iter().filter_map(|flag| flag.strip_prefix("--mount="));
        let mounts = Vec::from_iter(mounts.filter_map(Bind::of));
        for (number, Bind { from, source, target }) in mounts.iter().enumerate() {
            self.as_root(format!(
                "t=\"$(readlink -m \"{target}\")\"; if [ -e \"$t\" ]; then mv \"$t\" {COPIED}{number}; fi"
            ));
            self.line(format!("COPY {from} {:?}", [source, target]));
        }
        let command = match &documents[..] {
            [] => arguments.clone(),
            [only] if words(arguments).len() == 1 && only.content().starts_with("#!") => format!(
                "printf %b {} >{SCRIPT}; chmod +x {SCRIPT}; {SCRIPT}; s=$?; rm -f {SCRIPT}; exit $s",
                self.quoted(&only.content())
            ),
            [only] if words(arguments).len() == 1 => self.evaluated(&only.content()),
            _ => {
                let whole = documents.iter().map(|it| format!("\n{}{}", it.lines, it.name));
                self.evaluated(&format!("{arguments}{}", String::from_iter(whole)))
            }
        };
        self.line(format!("RUN {command}"));
        for (number, Bind { target, .. }) in mounts.iter().enumerate() {
            self.as_root(format!(
                "t=\"$(readlink -m \"{target}\")\"; cd /; rm -rf \"$t\"; if [ -e {COPIED}{number} ]; then mv {COPIED}{number} \"$t\"; fi"
            ));
        }
    }

    /// In the stage's own `SHELL`, with its options.
    fn evaluated(&self, script: &str) -> String {
        format!("eval \"$(printf %b {})\"", self.quoted(script))
    }

    fn copy(&mut self, instruction: &Instruction) {
        let Instruction { keyword, flags, arguments, documents, .. } = instruction;
        let (mut sources, mut destination) = paths(arguments);
        if self.is_folder(&destination) {
            destination.push('/');
        }
        sources.retain(|source| !source.starts_with("<<"));
        // Any other flag stays, for the builder to refuse by name.
        let is_applied =
            |flag: &&String| flag.starts_with("--link") || flag.starts_with("--chmod=");
        let kept = Vec::from_iter(flags.iter().filter(|it| !is_applied(it)).map(String::as_str));
        let copy = |paths: &[&str]| format!("{keyword} {} {paths:?}", kept.join(" "));
        let mode = instruction.flag("--chmod");
        for source in &sources {
            let Some(mode) = mode else {
                self.line(copy(&[source, &destination]));
                continue;
            };
            // Only there can what was copied be told from what the destination had.
            self.line(copy(&[source, &format!("{COPIED}/")]));
            let name = source.rsplit('/').next().unwrap_or_default();
            self.as_root(format!(
                "set -e; chmod -R {mode} {COPIED}; d=\"{destination}\"; \
                 if [ -f \"{COPIED}/{name}\" ] && [ ! -d \"$d\" ] && [ \"$d\" = \"${{d%/}}\" ]; \
                 then mkdir -p \"$(dirname \"$d\")\"; cp -pf \"{COPIED}/{name}\" \"$d\"; \
                 else mkdir -p \"$d\"; find {COPIED} -mindepth 1 -maxdepth 1 -exec cp -a {{}} \"$d\" ';'; fi; rm -rf {COPIED}"
            ));
        }
        for document in documents {
            let owner = instruction.flag("--chown").map(|it| format!("; chown \"{it}\" \"$d\""));
            self.as_root(format!(
                "set -e; d=\"{destination}\"; if [ -d \"$d\" ] || [ \"$d\" != \"${{d%/}}\" ]; then d=\"$d/{}\"; fi; \
                 mkdir -p \"$(dirname \"$d\")\"; {{ {} }} >\"$d\"; chmod {} \"$d\"{}",
                document.name,
                self.printed(document),
                mode.unwrap_or("644"),
                owner.unwrap_or_default()
            ));
        }
    }

    /// Commands that print it. BuildKit fills in variables, and runs nothing.
    fn printed(&self, document: &Document) -> String {
        let (content, mut commands, mut text) = (document.content(), String::new(), String::new());
        let mut rest = content.as_str();
        while let Some(at) = rest.find(['$', '\\']).filter(|_| document.expands) {
            text += &rest[..at];
            rest = &rest[at..];
            let taken = match variable(rest) {
                Some(variable) => {
                    let before = self.quoted(&std::mem::take(&mut text));
                    commands += &format!("printf %b%s {before} \"{variable}\"; ");
                    variable.len()
                }
                None => {
                    let len =
                        if rest.starts_with("\\$") || rest.starts_with("\\\\") { 2 } else { 1 };
                    text += &rest[len - 1..len];
                    len
                }
            };
            rest = &rest[taken..];
        }
        format!("{commands}printf %b {};", self.quoted(&(text + rest)))
    }
}

/// The `$NAME` or `${...}` with which `text` starts.
fn variable(text: &str) -> Option<&str> {
    let rest = text.strip_prefix('$')?;
    let len = match rest.starts_with('{') {
        true => rest.find('}').filter(|&end| !rest[..end].contains(['\n', '"', '`', '(']))? + 1,
        false => rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len()),
    };
    let is_name = rest.starts_with(|c: char| !c.is_ascii_digit());
    (len > 0 && is_name).then(|| &text[..=len])
}

/// A `--mount` of the context or of another stage.
struct Bind {
    /// As a flag of `COPY`.
    from: String,
    source: String,
    target: String,
}

impl Bind {
    fn of(mount: &str) -> Option<Self> {
        let fields = BTreeMap::from_iter(mount.split(',').filter_map(|it| it.split_once('=')));
        let field = |names: &[&str]| names.iter().find_map(|it| fields.get(it)).copied();
        field(&["type"]).is_none_or(|kind| kind == "bind").then_some(Self {
            from: field(&["from"]).map(|stage| format!("--from={stage}")).unwrap_or_default(),
            source: field(&["source", "src"]).unwrap_or(".").to_owned(),
            target: field(&["target", "dst", "destination"])?.to_owned(),
        })
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    /// What the one `RUN` that `dockerfile` becomes prints, in a folder of its own.
    fn output(dockerfile: &str, then: &str) -> String {
        let [run] = &instructions(&lower(dockerfile, "amd64"))[..] else { panic!("not one") };
        let (dir, script) = (tempfile::tempdir().unwrap(), format!("{}; {then}", run.arguments));
        let ran = Command::new("sh").args(["-c", &script]).env("A", "a").current_dir(&dir).output();
        String::from_utf8(ran.unwrap().stdout).unwrap()
    }

    #[test]
    fn a_document_arrives_whole_whatever_it_holds() {
        let long = "# 'é' \\\n".repeat(20_000 / 8);
        let text = format!("#!/bin/sh\n\t$A \\n \\0101 %s \"`x`\" 1\r\n\n{long}");
        assert_eq!(output(&format!("RUN cat <<'E' >f && cat f\n{text}E\n"), ":"), text);
        assert_eq!(output(&format!("COPY <<\"E\" d/\n{text}E\n"), "cat d/E"), text);
        assert_eq!(output("RUN <<-E\n\techo $A\n\techo b\n\tE", ":"), "a\nb\n");
        let copy = "COPY --chmod=700 <<E f\n$A ${B:-b} \\$A $(id) $1 \\n$\nE\n";
        assert_eq!(output(copy, "cat f; stat -c %a f"), "a b $A $(id) $1 \\n$\n700\n");
    }

    #[test]
    fn several_files_are_copied_to_a_folder_that_has_no_slash() {
        let text = "WORKDIR /app\nCOPY a b .\nCOPY *.py /app\nCOPY *.jar c.jar\nADD a b /opt\n";
        let lowered = r#"WORKDIR /app
COPY  ["a", "./"]
COPY  ["b", "./"]
COPY  ["*.py", "/app/"]
COPY *.jar c.jar
ADD  ["a", "/opt"]
ADD  ["b", "/opt"]
"#;
        assert_eq!(lower(text, "amd64"), lowered);
    }

    #[test]
    fn what_any_builder_can_build_stays_as_it_is() {
        let classic = "# a\nFROM a AS b\r\nRUN c \\\n d\nCOPY --from=b --chown=1 e f\nUSER g";
        assert_eq!(lower(classic, "amd64"), classic);
        let text = "FROM --platform=$BUILDPLATFORM a\nARG TARGETARCH\nRUN --mount=type=cache,target=/c b\nCOPY --link c d\n";
        let lowered =
            "FROM --platform=linux/arm64 a\nARG TARGETARCH=arm64\nRUN b\nCOPY  [\"c\", \"d\"]\n";
        assert_eq!(lower(text, "arm64"), lowered);
    }
}
