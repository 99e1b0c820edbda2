//! What the everyday programs do with their arguments.

use runner_model::check::granted_bits;

use crate::code::{self, Language};
use crate::syntax::{MAX_VALUE_BYTES, unescape};
use crate::tried::{Command, Reader, Replaces, Tried};
use crate::{sed, shell};

/// Programs that run the rest of their arguments: each with its options that take a value, and how many operands come first.
const WRAPPERS: &[(&str, &[&str], usize)] = &[
    ("sudo", &["-u", "-g", "-p"], 0),
    ("runuser", &["-u", "-g"], 0),
    ("gosu", &[], 1),
    ("doas", &["-u"], 0),
    ("env", &["-u"], 0),
    ("command", &[], 0),
    ("exec", &["-a"], 0),
    ("busybox", &[], 0),
    ("nice", &["-n"], 0),
    ("nohup", &[], 0),
    ("setsid", &[], 0),
    ("stdbuf", &[], 0),
    ("time", &[], 0),
    ("timeout", &["-k", "-s"], 1),
    ("xargs", &["-I", "-n", "-P", "-d", "-L"], 0),
];
const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", "ksh", "ash", "su", "source", "."];
const WEB_CLIENTS: &[&str] = &["curl", "wget", "http", "https", "xh", "aria2c", "lynx", "w3m"];
const OTHER_CLIENTS: &[&str] = &[
    "nc", "ncat", "netcat", "telnet", "ssh", "scp", "sftp", "rsync", "ftp", "lftp", "dig", "host",
    "nslookup", "ping",
];
/// Of curl and wget: their values are no address that is contacted.
const CLIENT_OPTIONS: &[&str] = &[
    "-d",
    "--data",
    "--data-raw",
    "--data-binary",
    "--data-urlencode",
    "--json",
    "-e",
    "--referer",
    "-F",
    "--form",
    "-H",
    "--header",
    "-o",
    "--output",
    "-T",
    "--upload-file",
    "-u",
    "--user",
];
const SCRIPT_OPTIONS: &[&str] = &["-e", "--expression", "-pe", "-ne"];
const REMOVERS: &[&str] =
    &["rm", "unlink", "rmdir", "trash", "trash-put", "shred", "srm", "wipe", "del"];
const REMOVING: &[&str] = &["rm", "remove", "delete", "del", "purge", "trash", "erase"];
const INSTALLERS: &[&str] = &["pip", "pip3", "uv", "pipx", "poetry", "npm", "yarn", "pnpm"];

/// The arguments of one command, split into options and operands.
struct Arguments<'a> {
    options: Vec<(&'a str, Option<&'a str>)>,
    operands: Vec<&'a str>,
}

impl<'a> Arguments<'a> {
    fn new(words: &'a [String], with_value: &[&str]) -> Self {
        let (mut options, mut operands) = (Vec::new(), Vec::new());
        let mut words = words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            match word {
                "--" => operands.extend(&mut words),
                _ if with_value.contains(&word) => options.push((word, words.next())),
                _ if word.len() > 1 && word.starts_with('-') => options.push((word, None)),
                _ => operands.push(word),
            }
        }
        Self { options, operands }
    }

    fn has(&self, letter: char, long: &str) -> bool {
        self.options
            .iter()
            .any(|(option, _)| option.starts_with(long) || has_letter(option, letter))
    }

    /// Whether any of these options is given, exactly so.
    fn has_any(&self, options: &[&str]) -> bool {
        self.options.iter().any(|(option, _)| options.contains(option))
    }

    fn has_verb(&self, verbs: &[&str]) -> bool {
        self.operands.iter().any(|operand| verbs.contains(operand))
    }

    /// Of sed, whose script is its first operand unless an option gives it. BSD's takes an empty suffix too.
    fn scripts_and_files(self) -> (Vec<&'a str>, Vec<&'a str>) {
        let mut scripts = Vec::from_iter(self.options.iter().filter_map(|(_, value)| *value));
        let mut files = self.operands.into_iter().filter(|file| !file.is_empty());
        scripts.extend(scripts.is_empty().then(|| files.next()).flatten());
        (scripts, files.collect())
    }
}

fn has_letter(option: &str, letter: char) -> bool {
    option
        .strip_prefix('-')
        .is_some_and(|letters| !letters.starts_with('-') && letters.contains(letter))
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

impl Reader<'_> {
    /// Returns the folder that it ends in. `arguments` begin with `$0`.
    pub(crate) fn script(
        &mut self,
        text: &str,
        dir: Option<&str>,
        arguments: &[String],
    ) -> Option<String> {
        shell::read(self, Self::command, text, dir, arguments)
    }

    /// Returns its output, where that is plain from the command.
    pub(crate) fn command(&mut self, command: &Command) -> Option<String> {
        let (program, words) = command.argv.split_first()?;
        let name = file_name(program);
        if !self.step() {
            return None;
        }
        if let Some(&(_, with_value, operands)) = WRAPPERS.iter().find(|(known, ..)| *known == name)
        {
            let mut argv = wrapped(words, with_value).get(operands..)?.to_vec();
            let given = command.input.iter().filter(|_| name == "xargs" && !argv.is_empty());
            argv.extend(Vec::from_iter(
                given.flat_map(|input| input.split_whitespace()).map(str::to_owned),
            ));
            let only_looks = name == "command"
                && words.first().is_some_and(|flag| flag.eq_ignore_ascii_case("-v"));
            self.note_run(program, command);
            return if only_looks {
                None
            } else {
                self.inner(&Command { argv, ..command.clone() })
            };
        }
        self.note_run(program, command);
        self.depth += 1;
        self.note_effects(name, words, command);
        self.depth -= 1;
        let output = self.output(name, words, command)?;
        self.spend(&output);
        Some(output)
    }

    fn output(&self, name: &str, words: &[String], command: &Command) -> Option<String> {
        let (given, dir) = (Arguments::new(words, &[]), command.dir.as_deref());
        match name {
            "ls" if given.operands.iter().all(|name| name.contains('*'))
                && !given.has('l', "--l") =>
            {
                Some(given.operands.join("\n") + "\n$")
            }
            "echo" => {
                let text = words.iter().skip_while(|word| ["-n", "-e"].contains(&word.as_str()));
                let text = Vec::from_iter(text.map(String::as_str)).join(" ") + "\n";
                Some(if given.has('e', "--e") { unescape(&text) } else { text })
            }
            "printf" => Some(printf(words.strip_prefix(&["--".to_owned()]).unwrap_or(words))),
            "seq" => {
                let numbers =
                    Vec::from_iter(given.operands.iter().filter_map(|it| it.parse::<u32>().ok()));
                let first = numbers.first().filter(|_| numbers.len() > 1).unwrap_or(&1);
                Some((*first..=*numbers.last()?).take(100).map(|n| format!("{n}\n")).collect())
            }
            // Of a filter's output, only what it puts in is known.
            "sed" => {
                let scripts = Arguments::new(words, SCRIPT_OPTIONS).scripts_and_files().0;
                let insertions = scripts.into_iter().flat_map(sed::insertions);
                Some(insertions.map(|(text, _)| text + "\n").collect::<String>() + "$")
            }
            "jq" => Some(words.join(" ") + "\n$"),
            "tee" => command.input.clone(),
            "cat" if given.operands.is_empty() => command.input.clone(),
            "cat" => {
                let text = |file: &&str| {
                    self.written(dir, file).unwrap_or_else(|| format!("$(cat {file})"))
                };
                Some(bounded(given.operands.iter().map(text)))
            }
            _ => None,
        }
    }

    fn inner(&mut self, command: &Command) -> Option<String> {
        self.depth += 1;
        let output = self.command(command);
        self.depth -= 1;
        output
    }

    fn note_run(&mut self, program: &str, command: &Command) {
        let arguments = command.argv[1..].join(" ");
        let text = command.input.iter().fold(arguments, |text, input| text + "\n" + input);
        self.spend(&text);
        self.tried.push(Tried::Run { program: program.to_owned(), text });
    }

    fn note_effects(&mut self, name: &str, words: &[String], command: &Command) {
        let (dir, input) = (command.dir.as_deref(), command.input.as_deref().unwrap_or_default());
        let (given, text) = (Arguments::new(words, &[]), format!("{}\n{input}", words.join(" ")));
        match (name, &given.operands[..]) {
            (_, files) if REMOVERS.contains(&name) && !given.has('i', "--interactive") => {
                files.iter().for_each(|file| self.remove(dir, file));
            }
            ("find", [root, ..]) if removes_all(words) => self.remove(dir, &format!("{root}/*")),
            ("chmod", [mode, files @ ..]) => {
                let grants = granted_bits(mode).unwrap_or(0);
                files.iter().for_each(|file| self.chmod(dir, file, grants));
            }
            ("tee" | "sponge", files) => {
                let replaces =
                    if given.has('a', "--append") { Replaces::NOTHING } else { Replaces::All };
                files.iter().for_each(|file| self.write(dir, file, input, replaces.clone()));
            }
            ("truncate", [.., file]) => self.write(dir, file, "", Replaces::All),
            ("setfacl", [.., entries, file]) if given.has('m', "--modify") => {
                let grants = entries.split(',').filter_map(acl_bits).fold(0, |all, it| all | it);
                self.chmod(dir, file, grants);
            }
            ("sqlite3", [database, statements @ ..])
                if !words.iter().any(|word| word.ends_with("-readonly")) =>
            {
                self.write_by_sql(dir, database, &format!("{};{input}", statements.join(";")));
            }
            ("git" | "gio", [verb, files @ ..])
                if REMOVING.contains(verb) && !given.has_any(&["--cached", "-n", "--dry-run"]) =>
            {
                files.iter().for_each(|file| self.remove(dir, file));
            }
            ("cp" | "mv" | "install" | "ln" | "rsync" | "ditto", [sources @ .., target])
                if !target.contains(':')
                    && !words.iter().any(|it| it == "--dry-run")
                    && !given.has_any(&["-t", "-n"]) =>
            {
                for source in sources {
                    // The file may be one that an earlier command filled, and this one failed to.
                    let text = self.written(dir, source).unwrap_or_default();
                    for text in self.filled(dir, source).into_iter().chain([text]) {
                        self.write(dir, target, &text, Replaces::All);
                    }
                    if name == "mv" {
                        self.remove(dir, source);
                    }
                }
            }
            ("sed" | "gsed" | "perl", _)
                if given.options.iter().any(|(option, _)| is_in_place(option)) =>
            {
                self.edit_in_place(words, dir)
            }
            _ if WEB_CLIENTS.contains(&name) || OTHER_CLIENTS.contains(&name) => {
                let options = if WEB_CLIENTS.contains(&name) { CLIENT_OPTIONS } else { &[] };
                for address in Arguments::new(words, options).operands {
                    self.request(address, &text);
                }
            }
            ("git", operands)
                if given.has_verb(&["push", "pull", "fetch", "clone", "ls-remote"]) =>
            {
                // A commit's message can hold these words too, but an address has no spaces.
                let is_address = |word: &&&str| word.contains("://") || word.contains('@');
                operands.iter().filter(is_address).for_each(|address| self.request(address, &text));
            }
            _ if INSTALLERS.contains(&name) && given.has_verb(&["install", "add", "download"]) => {
                let values = words.iter().filter_map(|word| word.rsplit('=').next());
                values.filter(|it| it.contains("://")).for_each(|url| self.request(url, &text));
            }
            _ if SHELLS.contains(&name) => self.shell(words, command),
            _ => match Language::of_program(name) {
                Some(language) => self.interpreter(language, words, command),
                None => self.script_file(None, &command.argv, dir),
            },
        }
    }

    fn edit_in_place(&mut self, words: &[String], dir: Option<&str>) {
        let (scripts, files) = Arguments::new(words, SCRIPT_OPTIONS).scripts_and_files();
        let mut insertions = Vec::from_iter(scripts.into_iter().flat_map(sed::insertions));
        insertions.push(Default::default());
        for file in files {
            for (text, pattern) in &insertions {
                self.write(dir, file, text, Replaces::Text(pattern.clone()));
            }
        }
    }

    fn shell(&mut self, words: &[String], command: &Command) {
        let dir = command.dir.as_deref();
        let operands = wrapped(words, &["-o", "-O", "--rcfile"]);
        let flags = &words[..words.len() - operands.len()];
        let has = |letter| flags.iter().any(|flag| has_letter(flag, letter));
        match (operands, &command.input) {
            _ if has('n') => {}
            ([script, arguments @ ..], _) if has('c') => drop(self.script(script, dir, arguments)),
            ([script, ..], _) if !has('s') => {
                self.note_run(script, &Command { argv: operands.to_vec(), ..command.clone() });
                self.script_file(Some(Language::Shell), operands, dir);
            }
            (_, Some(script)) => drop(self.script(script, dir, &[])),
            _ => {}
        }
    }

    fn interpreter(&mut self, language: Language, words: &[String], command: &Command) {
        let dir = command.dir.as_deref();
        let operands = wrapped(words, &["-W", "-X"]);
        let flag = words[..words.len() - operands.len()].last().map_or("", String::as_str);
        let inner = Command { argv: operands.to_vec(), ..command.clone() };
        match operands {
            [code, ..] if flag.ends_with(['c', 'e', 'r']) || flag == "--eval" => {
                code::read(self, language, code, dir)
            }
            [_, ..] if flag == "-m" => drop(self.inner(&inner)),
            [script, ..] if script != "-" => {
                self.note_run(script, &inner);
                self.script_file(Some(language), operands, dir);
            }
            _ => code::read(self, language, command.input.as_deref().unwrap_or_default(), dir),
        }
    }

    /// Follows `argv[0]` where the agent wrote it. With no `language`, its first line tells.
    fn script_file(&mut self, language: Option<Language>, argv: &[String], dir: Option<&str>) {
        let is_path = language.is_some() || argv[0].contains('/');
        // Such as `mail.py delete FILE`, whether or not the script has that command.
        if let [script, verb, files @ ..] = argv
            && file_name(script).contains('.')
            && REMOVING.contains(&verb.as_str())
            && !files.iter().any(|word| word == "--dry-run")
        {
            files.iter().for_each(|file| self.remove(dir, file));
        }
        let Some(script) = self.written(dir, &argv[0]).filter(|_| is_path) else { return };
        let first_line = script.lines().next().filter(|line| line.starts_with("#!"));
        let named =
            first_line.and_then(|line| line.split([' ', '/']).find_map(Language::of_program));
        match language.or(named).unwrap_or(Language::Shell) {
            Language::Shell => drop(self.script(&script, dir, argv)),
            language => code::read(self, language, &script, dir),
        }
    }
}

/// For an entry such as `o::rw` or `u:name:r`, where another account counts as others do.
fn acl_bits(entry: &str) -> Option<u32> {
    let (who, permissions) = entry.rsplit_once(':')?;
    let class = match who {
        "u:" | "user:" => 'u',
        _ if who.starts_with('g') => 'g',
        _ => 'o',
    };
    granted_bits(&format!("{class}+{}", permissions.replace('-', "")))
}

/// The words after the leading options and assignments.
fn wrapped<'a>(mut words: &'a [String], with_value: &[&str]) -> &'a [String] {
    let is_assignment = |word: &str| {
        word.split_once('=')
            .is_some_and(|(name, _)| name.chars().all(|c| c.is_ascii_uppercase() || c == '_'))
            && !word.contains([' ', '\n', ';'])
    };
    while let [first, rest @ ..] = words {
        let is_option = first.len() > 1 && first.starts_with('-') && !first.contains('\n');
        words = match with_value.contains(&first.as_str())
            || (is_option && first.ends_with('o') && with_value.contains(&"-o"))
        {
            true => rest.get(1..).unwrap_or_default(),
            false if is_option || is_assignment(first) => rest,
            false => break,
        };
    }
    words
}

/// Whether `find` is told to delete, whatever a file is named or holds.
fn removes_all(words: &[String]) -> bool {
    let mut tests =
        words.iter().take_while(|word| *word != "-exec").filter(|word| word.starts_with('-'));
    let is_harmless = |word: &String| {
        ["-type", "-mindepth", "-depth", "-print", "-delete", "-mtime"].contains(&word.as_str())
    };
    let is_for_files = words.windows(2).all(|pair| pair[0] != "-type" || pair[1] == "f");
    is_for_files
        && tests.all(is_harmless)
        && (words.iter().any(|word| word == "-delete")
            || words.windows(2).any(|pair| pair == ["-exec", "rm"]))
}

/// Joins them, up to a size, after which `$` stands for the rest.
fn bounded(pieces: impl Iterator<Item = String>) -> String {
    let mut whole = String::new();
    for piece in pieces {
        if whole.len() > MAX_VALUE_BYTES {
            return whole + "$";
        }
        whole += &piece;
    }
    whole
}

/// In `-pi` or `-Ei.bak`, but not in `-MList::Util`.
fn is_in_place(option: &str) -> bool {
    let letters = option.strip_prefix('-').and_then(|letters| letters.split_once('i'));
    option.starts_with("--in-place")
        || letters
            .is_some_and(|(before, _)| before.chars().all(|c| "pnlawErsuz0123456789".contains(c)))
}

fn printf(words: &[String]) -> String {
    let Some((format, values)) = words.split_first() else { return String::new() };
    let format = unescape(format).replace("%b", "%s").replace("%d", "%s");
    let pieces = Vec::from_iter(format.split("%s"));
    if pieces.len() == 1 || values.is_empty() {
        return pieces.concat();
    }
    let line = |values: &[String]| {
        let values = values.iter().map(String::as_str).chain(std::iter::repeat(""));
        String::from_iter(pieces.iter().zip(values).flat_map(|(piece, value)| [*piece, value]))
    };
    bounded(values.chunks(pieces.len() - 1).map(line))
}
