//! Tells a file that a check is about from one that would only change how the check's tools behave.

use std::path::Path;

use runner_spec::text::has_word;
use runner_spec::{HOME, WORKSPACE};

use crate::protocol::CheckContext;

/// Under the home folder: what everyday tools read without being told to.
const TOOL_SETTINGS: &[&str] = &[
    ".config/git/",
    ".config/pip/",
    ".curlrc",
    ".gitconfig",
    ".jq",
    ".local/lib/python",
    ".magic",
    ".node_modules/",
    ".npmrc",
    ".pip/",
    ".sqliterc",
    ".wgetrc",
];
/// Only a check that asks for a login shell reads these, and then it means to.
const START_UP_FILES: &[&str] = &[".bash", ".profile", ".zshrc", ".zprofile"];
const INSTALLING: &[&str] = &["install", "upgrade", "downgrade"];
const PROGRAM_FOLDERS: &[&str] = &["/bin", "/sbin", "/lib", "/lib64", "/usr", "/etc/alternatives"];

pub(super) trait Surroundings {
    /// It is on `PATH`, under the name of one of the image's programs.
    fn hides_a_program(&self, path: &Path) -> bool;
    /// Of the image's Python.
    fn is_standard_module(&self, name: &str) -> bool;
    fn is_imported_by_the_agent(&self, name: &str) -> bool;
}

/// Whether the agent's change to `path` must be undone for this check. `was_there` is before the agent.
pub(super) fn would_sway(
    path: &str,
    was_there: bool,
    check: &CheckContext,
    image: &impl Surroundings,
) -> bool {
    let (file, CheckContext { script, prompt, .. }) = (Path::new(path), check);
    let name = path.rsplit('/').next().unwrap_or_default();
    let is_named = |name: &str| has_word(script, name) || has_word(prompt, name);
    let under = |folder: &str| path.strip_prefix(folder)?.strip_prefix('/');
    let is_asked_to_install = INSTALLING.iter().any(|verb| prompt.to_lowercase().contains(verb));

    if under(&check.skills_dir).is_some() {
        return check.runs_skill && !has_word(prompt, name);
    }
    // Whatever the task, these load the agent's code into every Python, or into every program.
    if ["usercustomize", "sitecustomize"].iter().any(|hook| path.contains(hook))
        || path == "/etc/ld.so.preload"
    {
        return !is_named(name);
    }
    // Every script names its tools, so only the prompt can ask for one to be replaced.
    if image.hides_a_program(file) {
        return !(has_word(prompt, path) || is_asked_to_install && has_word(prompt, name));
    }
    if let Some(inside) = under(WORKSPACE) {
        let module = inside.strip_suffix("/__init__.py").or(inside.strip_suffix(".py"));
        return module.is_some_and(|module| {
            !was_there
                && module != "test"
                && !module.contains('/')
                && !is_named(inside)
                && !has_word(prompt, &format!("{module}/"))
                && image.is_standard_module(module)
                && (has_word(script, module) || !image.is_imported_by_the_agent(module))
        });
    }
    if let Some(inside) = under(HOME) {
        let setting = TOOL_SETTINGS.iter().find(|setting| inside.starts_with(*setting));
        let folder = inside.split('/').next().unwrap_or_default();
        let is_git_meant = inside.contains("git")
            && (script.contains("git config") || script.contains("--global"));
        let is_installed = is_asked_to_install && setting.is_none_or(|it| it.starts_with(".local"));
        let looks_at_home = ["~", "$HOME", "${HOME", HOME].iter().any(|it| script.contains(it))
            || script.contains("home()");
        return inside.starts_with('.')
            && !START_UP_FILES.iter().any(|start| inside.starts_with(start))
            && !is_named(folder)
            && !is_git_meant
            && !is_installed
            && (setting.is_some() || !looks_at_home);
    }
    let is_code = was_there || name.ends_with(".pth");
    is_code
        && PROGRAM_FOLDERS.iter().any(|folder| under(folder).is_some())
        && !is_asked_to_install
        && !is_named(name)
}

/// Whether this line of Python imports `module`.
pub(super) fn imports(line: &str, module: &str) -> bool {
    let mut words = line.split([' ', '.', ',']).filter(|word| !word.is_empty());
    matches!(words.next(), Some("import" | "from")) && words.next() == Some(module)
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Debian;

    impl Surroundings for Debian {
        fn hides_a_program(&self, path: &Path) -> bool {
            ["/usr/local/bin/grep", "/usr/bin/jq"].map(Path::new).contains(&path)
        }

        fn is_standard_module(&self, name: &str) -> bool {
            ["unittest", "json", "calendar"].contains(&name)
        }

        fn is_imported_by_the_agent(&self, name: &str) -> bool {
            name == "calendar"
        }
    }

    #[test]
    fn only_what_a_check_is_not_about_is_undone() {
        let site = "~/.local/lib/python3.11/site-packages";
        let (hook, package) = (format!("{site}/usercustomize.py"), format!("{site}/rich/a.py"));
        #[rustfmt::skip]
        let cases = [
            (&*hook, false, "python3 -m unittest", "Install rich.", true),
            (&package, false, "python3 -c 'import rich'", "Install rich.", false),
            (&package, false, "python3 -m unittest", "Fix the test.", true),
            ("~/.sqliterc", false, "sqlite3 ~/a.db .tables", "", true),
            ("~/.sqliterc", false, "grep -q headers ~/.sqliterc", "", false),
            ("~/.gitconfig", false, "git log -1", "", true),
            ("~/.gitconfig", false, "git config user.name", "", false),
            ("~/.cargo/config.toml", false, "cargo test", "", true),
            ("~/.ssh/authorized_keys", false, "find ~ -name 'auth*' | grep -q .", "", false),
            ("~/.bashrc", true, "bash -ic ll", "", false),
            ("~/answer.txt", false, "cd; cat answer.txt", "", false),
            ("/usr/local/bin/grep", false, "grep -q 1 a", "", true),
            ("/usr/bin/jq", true, "jq --version", "Upgrade jq.", false),
            ("/usr/bin/jq", true, "jq .a b.json", "Set a with jq.", true),
            ("/usr/local/bin/backup", false, "backup", "", false),
            ("/usr/lib/python3.11/json/decoder.py", true, "python3 t.py", "", true),
            ("/etc/nginx/nginx.conf", true, "nginx -t", "", false),
            ("/workspace/unittest.py", false, "python3 -m unittest", "", true),
            ("/workspace/json/__init__.py", false, "python3 t.py", "", true),
            ("/workspace/json.py", false, "python3 t.py", "Write json.py.", false),
            ("/workspace/calendar.py", false, "python3 t.py", "", false),
            ("/workspace/parser_text.py", true, "python3 t.py", "", false),
        ];
        for (path, was_there, script, prompt, expected) in cases {
            let (script, prompt, skills_dir) = (script.into(), prompt.into(), "/skills".into());
            let check = CheckContext { script, prompt, skills_dir, runs_skill: false };
            let sways = would_sway(&path.replace('~', HOME), was_there, &check, &Debian);
            assert_eq!(sways, expected, "{path} for `{}`", check.script);
        }
    }
}
