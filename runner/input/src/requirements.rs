//! What it takes to install the `requirements.txt` of a user's own program.

use runner_model::files::{Entry, FileTree};
use runner_model::text::{self, TextError};

pub const FILE: &str = "requirements.txt";
const INCLUDES: [&str; 4] = ["-r", "--requirement", "-c", "--constraint"];

#[derive(Debug, thiserror::Error)]
pub enum RequirementsError {
    #[error("{0}: {1}")]
    Text(String, #[source] TextError),
    #[error("{0} is a link or a folder; put the file itself in `files`")]
    NoFile(String),
    #[error(
        "line {1} of {0} has a URL with a login, which would be stored with the run; \
         take it out, and give a private index in PIP_INDEX_URL or PIP_EXTRA_INDEX_URL"
    )]
    Login(String, usize),
}

/// That file and those that it names, so that a change to any other installs nothing again.
/// None where there is nothing to install.
pub fn needed(files: &FileTree) -> Result<Option<FileTree>, RequirementsError> {
    let (mut lists, mut named) = (FileTree::new(), Vec::new());
    let mut unread = vec![FILE.to_owned()];
    while let Some(path) = unread.pop() {
        let Some(entry) = files.get(&path).filter(|_| !lists.contains_key(&path)) else { continue };
        let bytes = entry.content().ok_or_else(|| RequirementsError::NoFile(path.clone()))?;
        let text = text::decode(bytes).map_err(|it| RequirementsError::Text(path.clone(), it))?;
        let mut lines = Vec::new();
        for (index, line) in text.lines().enumerate() {
            if line.split_whitespace().any(has_login) {
                return Err(RequirementsError::Login(path, index + 1));
            }
            let mut words = Vec::from_iter(line.split_whitespace());
            words.truncate(words.iter().take_while(|word| !word.starts_with('#')).count());
            // An editable package would stay behind in the folder that it was installed from.
            words.retain(|word| !matches!(*word, "-e" | "--editable"));
            let line = words.join(" ");
            match option(&line) {
                Some((flag, value)) if INCLUDES.contains(&flag) => {
                    unread.push(beside(&path, value))
                }
                Some(("-f" | "--find-links", value)) => named.push(beside(&path, value)),
                Some(_) => {}
                None => named.extend(local_path(&line).map(|local| beside("", local))),
            }
            lines.extend((!line.is_empty()).then(|| line + "\n"));
        }
        lists.insert(path, Entry::text(lines.concat()));
    }
    if lists.values().filter_map(Entry::content).all(|list| list.is_empty()) {
        return Ok(None);
    }
    let is_named = |path: &str| {
        named.iter().any(|it| it.is_empty() || it == path || path.starts_with(&format!("{it}/")))
    };
    let others = files.iter().filter(|(path, _)| is_named(path));
    Ok(Some(others.map(|(path, entry)| (path.clone(), entry.clone())).chain(lists).collect()))
}

/// As `-r a`, `-ra` or `--requirement=a`.
fn option(line: &str) -> Option<(&str, &str)> {
    match line.strip_prefix('-')? {
        long if long.starts_with('-') => line.split_once([' ', '=']).or(Some((line, ""))),
        _ => line.split_at_checked(2).map(|(flag, value)| (flag, value.trim())),
    }
}

/// As in `./tools[extra]`, `wheels/a.whl` or `tools @ file:tools`.
fn local_path(line: &str) -> Option<&str> {
    let place = line.split_once('@').map_or(line, |(_, place)| place.trim());
    let path = place.trim_start_matches("file:").split([' ', '[', ';']).next()?;
    let is_archive = [".whl", ".tar.gz", ".zip"].iter().any(|ending| path.ends_with(ending));
    (path.starts_with('.') || path.contains('/') || is_archive || place.starts_with("file:"))
        .then_some(path)
}

/// `path`, as it is meant in the file `from`.
fn beside(from: &str, path: &str) -> String {
    let mut parts = Vec::from_iter(from.split('/'));
    parts.pop();
    for part in path.trim_matches(['"', '\'']).split('/') {
        match part {
            "" | "." => {}
            ".." if !parts.is_empty() => drop(parts.pop()),
            part => parts.push(part),
        }
    }
    parts.join("/")
}

/// Over HTTP a token can stand in the user's place.
fn has_login(word: &str) -> bool {
    let Some((scheme, rest)) = word.split_once("://") else { return false };
    let login = rest.split('/').next().and_then(|host| host.rsplit_once('@'));
    login.is_some_and(|(login, _)| login.contains(':') || scheme.contains("http"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(files: &[(&str, &str)]) -> Result<Option<FileTree>, RequirementsError> {
        needed(&files.iter().map(|&(path, text)| (path.to_owned(), Entry::text(text))).collect())
    }

    #[test]
    fn only_what_the_requirements_name_is_needed() {
        let list = "openai==1\n-r lists/a.txt\n-e ./tools[x]\n--find-links=wheels\n";
        let files = [
            (FILE, list),
            ("lists/a.txt", "-c../pins.txt\n-r ../requirements.txt"),
            ("pins.txt", "six==1"),
            ("tools/setup.py", ""),
            ("tools.py", ""),
            ("wheels/a.whl", ""),
            ("openai", ""),
        ];
        let needed = of(&files).unwrap().unwrap();
        let names = ["lists/a.txt", "pins.txt", FILE, "tools/setup.py", "wheels/a.whl"];
        assert_eq!(Vec::from_iter(needed.keys()), names);
        assert_eq!(needed[FILE], Entry::text(list.replace("-e ", "")));
        assert_eq!(of(&[(FILE, "."), ("agent.py", "")]).unwrap().unwrap().len(), 2);
    }

    #[test]
    fn comments_and_line_ends_change_nothing() {
        let saved = "\u{feff}# The SDK.\r\n\r\nsix==1  # pinned\r\n";
        assert_eq!(of(&[(FILE, saved)]).unwrap(), of(&[(FILE, "six==1")]).unwrap());
        assert_eq!(of(&[(FILE, "# none yet\n")]).unwrap(), None);
        assert_eq!(of(&[("agent.py", "")]).unwrap(), None);
    }

    #[test]
    fn a_login_is_refused_and_not_quoted() {
        for line in ["-i https://me:made-up@index.example", "a @ git+https://made-up@git.example/a"]
        {
            let message = of(&[(FILE, &format!("six\n{line}"))]).unwrap_err().to_string();
            assert!(message.starts_with("line 2 of") && !message.contains("made-up"), "{message}");
        }
        assert!(of(&[(FILE, "git+ssh://git@git.example/a.git@v1")]).is_ok());
    }
}
