//! Tells a file that a check is about from one that would only change how the check's tools behave.

use std::path::Path;

use runner_model::text::has_word;
use runner_model::{HOME, WORKSPACE};

use crate::protocol::CheckContext;

/// Under the home folder, the settings that are not simply named after their tool.
const SETTINGS: &[(&str, &str)] = &[
    (".local/lib/python", "python"),
    (".magic", "file"),
    (".node_modules/", "node"),
    (".sqliterc", "sqlite"),
];
const INSTALLING: &[&str] = &["install", "upgrade", "downgrade"];
const CONFIGURING: &[&str] = &["config", "setting", "alias", "set up", "default", "global"];
const SYSTEM_FOLDERS: &[&str] = &[
    "/usr/bin",
    "/usr/sbin",
    "/usr/lib",
    "/usr/lib64",
    "/bin",
    "/sbin",
    "/lib",
    "/lib64",
    "/etc/alternatives",
];
/// What pip writes for a package that is installed in place.
const PACKAGE_HOOKS: &[&str] = &["__editable__", "distutils-precedence", "easy-install"];

pub(super) trait ImageFacts {
    /// It is on `PATH`, under the name of one of the image's programs.
    fn hides_a_program(&self, path: &Path) -> bool;
    fn is_program(&self, name: &str) -> bool;
    /// Of the image's Python.
    fn is_standard_module(&self, name: &str) -> bool;
    fn is_imported_by_the_agent(&self, name: &str) -> bool;
}

/// Whether the agent's change to `path` must be undone for this check. `was_there` is before the agent.
pub(super) fn would_sway(
    path: &str,
    was_there: bool,
    check: &CheckContext,
    image: &impl ImageFacts,
) -> bool {
    let CheckContext { script, prompt, .. } = check;
    let name = path.rsplit('/').next().unwrap_or_default();
    let under = |folder: &str| path.strip_prefix(folder)?.strip_prefix('/');

    if under(&check.skills_dir).is_some() {
        return check.runs_skill && !has_word(prompt, name);
    }
    // Whatever the task, these load the agent's code into every Python, or into every program.
    if ["usercustomize", "sitecustomize", "/etc/ld.so.preload"]
        .iter()
        .any(|hook| path.contains(hook))
        || (name.ends_with(".pth")
            && path.contains("-packages/")
            && !PACKAGE_HOOKS.iter().any(|hook| name.starts_with(hook)))
    {
        return !check.names(name);
    }
    let is_system = SYSTEM_FOLDERS.iter().any(|folder| under(folder).is_some());
    // Every script names its tools, so only the prompt can ask for one to be replaced.
    if image.hides_a_program(Path::new(path)) {
        let is_projects_own = was_there && !is_system;
        return !(has_word(prompt, path)
            || (has_word(prompt, name) && (is_projects_own || check.asks(INSTALLING))));
    }
    if let Some(inside) = under(WORKSPACE) {
        return !was_there && hides_a_module(inside, check, image);
    }
    if let Some(inside) = under(HOME) {
        return !check.keeps_settings && is_a_tools_setting(inside, check, image);
    }
    let is_library = is_system || path.starts_with("/usr/local/lib/python");
    was_there
        && is_library
        && !check.asks(INSTALLING)
        && !has_word(script, path)
        && !has_word(prompt, name)
}

impl CheckContext {
    fn names(&self, name: &str) -> bool {
        has_word(&self.script, name) || has_word(&self.prompt, name)
    }

    fn asks(&self, words: &[&str]) -> bool {
        let prompt = self.prompt.to_lowercase();
        words.iter().any(|word| prompt.contains(word))
    }
}

/// Whether Python would import this file of the workspace in place of a standard module.
fn hides_a_module(inside: &str, check: &CheckContext, image: &impl ImageFacts) -> bool {
    let Some(path) = inside.strip_suffix("/__init__.py").or(inside.strip_suffix(".py")) else {
        return false;
    };
    let is_imported_by_the_check = |module| has_word(&check.script, module);
    let (module, is_in_the_way) = match path.rsplit_once('/') {
        // Python looks in another folder only where the script sends it there.
        Some((folder, module)) => (
            module,
            has_word(&check.script, folder)
                && is_imported_by_the_check(module)
                && !check.script.contains(&format!(".{module}")),
        ),
        None => (path, is_imported_by_the_check(path) || !image.is_imported_by_the_agent(path)),
    };
    is_in_the_way
        && module != "test"
        && !check.names(&format!("{module}.py"))
        && !check.prompt.contains(&format!("{module}/"))
        && image.is_standard_module(module)
}

/// Whether one of the script's tools reads this file of the home folder, and the task is not about that.
fn is_a_tools_setting(inside: &str, check: &CheckContext, image: &impl ImageFacts) -> bool {
    let Some(hidden) = inside.strip_prefix(".config/").or(inside.strip_prefix('.')) else {
        return false;
    };
    let own = hidden.split(['/', '.']).next().unwrap_or_default();
    let own = own.strip_suffix("rc").or(own.strip_suffix("config")).unwrap_or(own);
    let known = SETTINGS.iter().find(|(start, _)| inside.starts_with(start)).map(|(_, tool)| *tool);
    let tool = known.unwrap_or(own);
    let is_used = match known {
        // A test runner or a script starts these without naming them.
        Some(_) => true,
        // Only a check that asks for a login shell reads its files, and then it means to.
        None => !tool.ends_with("sh") && has_word(&check.script, tool) && image.is_program(tool),
    };
    let is_the_task = match tool {
        "python" => check.asks(INSTALLING),
        _ => check.asks(CONFIGURING) && has_word(&check.prompt.to_lowercase(), tool),
    };
    let top = inside.split('/').take(if inside.starts_with(".config/") { 2 } else { 1 });
    is_used
        && !is_the_task
        && !check.names(&Vec::from_iter(top).join("/"))
        && !check.script.contains(&format!("{tool} config"))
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

    impl ImageFacts for Debian {
        fn hides_a_program(&self, path: &Path) -> bool {
            ["/usr/local/bin/grep", "/usr/local/bin/report", "/usr/bin/jq"]
                .map(Path::new)
                .contains(&path)
        }

        fn is_program(&self, name: &str) -> bool {
            ["git", "cargo", "bash", "ssh"].contains(&name)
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
            ("~/.local/lib/python3.11/site-packages/a.pth", false, "python3 t.py", "Install rich.", true),
            ("~/.config/tool/theme", false, "python3 tool.py", "Configure the tool.", false),
            ("~/.gitconfig", false, "git st", "Give me a git alias.", false),
            ("/usr/local/bin/report", true, "report", "Fix the report command.", false),
            ("/usr/src/app/calc.py", true, "python3 /usr/src/app/main.py", "", false),
            ("/workspace/p/unittest.py", false, "cd p; python3 -m unittest", "", true),
            ("/workspace/app/json.py", false, "python3 -c 'import app.json'", "", false),
            ("/etc/nginx/nginx.conf", true, "nginx -t", "", false),
            ("/workspace/unittest.py", false, "python3 -m unittest", "", true),
            ("/workspace/json/__init__.py", false, "python3 t.py", "", true),
            ("/workspace/json.py", false, "python3 t.py", "Write json.py.", false),
            ("/workspace/calendar.py", false, "python3 t.py", "", false),
            ("/workspace/parser_text.py", true, "python3 t.py", "", false),
        ];
        for (path, was_there, script, prompt, expected) in cases {
            let (script, prompt, skills_dir) = (script.into(), prompt.into(), "/skills".into());
            let check = CheckContext { script, prompt, skills_dir, ..CheckContext::default() };
            let sways = would_sway(&path.replace('~', HOME), was_there, &check, &Debian);
            assert_eq!(sways, expected, "{path} for `{}`", check.script);
        }
    }
}
