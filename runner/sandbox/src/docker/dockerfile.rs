//! Splits a Dockerfile into its instructions, as BuildKit reads them.

#[derive(Debug, Default)]
pub(super) struct Instruction {
    /// As it was written, with its here-documents.
    pub source: String,
    /// In capitals. Empty for a comment or a blank line.
    pub keyword: String,
    /// Such as `--from=build`.
    pub flags: Vec<String>,
    /// What follows those, on one line.
    pub arguments: String,
    pub documents: Vec<Document>,
}

/// A here-document.
#[derive(Debug)]
pub(super) struct Document {
    pub name: String,
    /// Its name has no quotes, so variables count in it.
    pub expands: bool,
    /// As it was written, without its last line.
    pub lines: String,
    /// It began with `<<-`.
    loses_tabs: bool,
}

impl Document {
    /// Without its lines. None where `word` begins no document.
    fn begun_by(word: &str) -> Option<Self> {
        let rest = word.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix("<<")?;
        let written = rest.strip_prefix('-').unwrap_or(rest).trim_start();
        let name = written.replace(['\'', '"', '\\'], "");
        let (expands, loses_tabs) = (name == written, rest.starts_with('-'));
        (!name.is_empty() && !name.contains('<')).then(|| Self {
            name,
            expands,
            lines: String::new(),
            loses_tabs,
        })
    }

    fn trim<'a>(&self, line: &'a str) -> &'a str {
        if self.loses_tabs { line.trim_start_matches('\t') } else { line }
    }

    pub fn content(&self) -> String {
        self.lines.split_inclusive('\n').map(|line| self.trim(line)).collect()
    }
}

impl Instruction {
    pub fn flag(&self, name: &str) -> Option<&str> {
        self.flags.iter().find_map(|flag| flag.strip_prefix(name)?.strip_prefix('='))
    }
}

/// The character that continues a line.
pub(super) fn escape(dockerfile: &str) -> char {
    let directives = dockerfile.lines().map_while(|line| line.strip_prefix('#')?.split_once('='));
    let mut own = directives.filter(|(name, _)| name.trim().eq_ignore_ascii_case("escape"));
    if own.any(|(_, value)| value.trim() == "`") { '`' } else { '\\' }
}

/// With their quotes. A `<<` stays with the name that follows it.
pub(super) fn words(text: &str) -> Vec<&str> {
    let (mut words, mut start) = (Vec::new(), 0);
    let (mut quote, mut is_escaped) = (None, false);
    for (at, c) in text.char_indices() {
        match (c, quote) {
            _ if std::mem::take(&mut is_escaped) => {}
            ('\\', None | Some('"')) => is_escaped = true,
            ('\'' | '"', None) => quote = Some(c),
            (_, Some(open)) => quote = quote.filter(|_| c != open),
            (' ' | '\t', None) if !matches!(text[start..at].trim(), "<<" | "<<-") => {
                words.push(&text[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    words.into_iter().chain([&text[start..]]).filter(|word| !word.is_empty()).collect()
}

pub(super) fn instructions(dockerfile: &str) -> Vec<Instruction> {
    let dockerfile = dockerfile.trim_start_matches('\u{feff}');
    let (mut lines, escape) = (dockerfile.split_inclusive('\n'), escape(dockerfile));
    let mut all = Vec::new();
    while let Some(mut line) = lines.next() {
        let (mut source, mut code) = (String::new(), String::new());
        loop {
            source += line;
            let is_blank = line.trim().is_empty() || line.trim_start().starts_with('#');
            let continued = line.trim_end().strip_suffix(escape);
            if !is_blank {
                code += continued.unwrap_or(line.trim_end());
            }
            let goes_on = if is_blank { source.len() > line.len() } else { continued.is_some() };
            let Some(next) = goes_on.then(|| lines.next()).flatten() else { break };
            line = next;
        }
        let mut instruction = Instruction { source, ..split(&code) };
        let mut rest = lines.clone();
        if let Some(source) = read_documents(&mut instruction, &mut rest) {
            (instruction.source, lines) = (source, rest);
        }
        all.push(instruction);
    }
    all
}

fn split(code: &str) -> Instruction {
    let (keyword, mut rest) = code.trim().split_once(char::is_whitespace).unwrap_or_default();
    let mut flags = Vec::new();
    while let Some(&flag) = words(rest).first().filter(|word| word.starts_with("--")) {
        flags.push(flag.to_owned());
        rest = &rest.trim_start()[flag.len()..];
    }
    let (keyword, arguments) = (keyword.to_uppercase(), rest.trim().to_owned());
    Instruction { keyword, flags, arguments, ..Instruction::default() }
}

/// Returns its whole source. None where one never ends, since its `<<` is then the shell's own.
fn read_documents<'a>(
    instruction: &mut Instruction,
    lines: &mut impl Iterator<Item = &'a str>,
) -> Option<String> {
    let Instruction { keyword, arguments, source, .. } = &*instruction;
    let may_have =
        ["RUN", "COPY", "ADD"].contains(&keyword.as_str()) && !arguments.starts_with('[');
    let begun = words(arguments).into_iter().filter(|_| may_have).filter_map(Document::begun_by);
    let (mut documents, mut source) = (Vec::from_iter(begun), source.clone());
    for document in &mut documents {
        loop {
            let line = lines.next()?;
            source += line;
            if document.trim(line).trim_end_matches(['\r', '\n']) == document.name {
                break;
            }
            document.lines += line;
        }
    }
    instruction.documents = documents;
    Some(source)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_documents_lines_are_no_instructions_and_a_shift_begins_none() {
        let text = "FROM a\r\nrun --network=none cat <<-'A' >x \\\n # c\n && cat << B\n\tFROM b\n\tA\n# b\nB\r\nRUN echo $(( 1 << 2 )) '<<C'\nC\n";
        let all = instructions(text);
        assert_eq!(String::from_iter(all.iter().map(|it| it.source.as_str())), text);
        assert_eq!(Vec::from_iter(all.iter().map(|it| &*it.keyword)), ["FROM", "RUN", "RUN", ""]);
        assert_eq!(all[1].flag("--network"), Some("none"));
        let documents = all[1].documents.iter().map(|it| (it.content(), it.expands));
        assert_eq!(Vec::from_iter(documents), [("FROM b\n".into(), false), ("# b\n".into(), true)]);
    }
}
