//! Which language a file is in, going by its name.

use crate::paths;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Language {
    Python,
    Go,
    JavaScript,
    TypeScript,
    Tsx,
    Java,
    Rust,
    CSharp,
    /// Code that has no grammar here, and is searched as plain text.
    Unparsed(&'static str),
}

impl Language {
    /// `None` for anything but code.
    pub fn of(path: &str) -> Option<Self> {
        Some(match paths::extension(path) {
            "py" | "pyi" => Self::Python,
            "go" => Self::Go,
            "js" | "jsx" | "mjs" | "cjs" => Self::JavaScript,
            "ts" | "mts" | "cts" => Self::TypeScript,
            "tsx" => Self::Tsx,
            "java" => Self::Java,
            "rs" => Self::Rust,
            "cs" => Self::CSharp,
            "c" | "h" => Self::Unparsed("C"),
            "cc" | "cpp" | "cxx" | "hh" | "hpp" => Self::Unparsed("C++"),
            "dart" => Self::Unparsed("Dart"),
            "ex" | "exs" => Self::Unparsed("Elixir"),
            "hs" => Self::Unparsed("Haskell"),
            "kt" => Self::Unparsed("Kotlin"),
            "lua" => Self::Unparsed("Lua"),
            "m" | "mm" => Self::Unparsed("Objective-C"),
            "php" => Self::Unparsed("PHP"),
            "rb" => Self::Unparsed("Ruby"),
            "scala" => Self::Unparsed("Scala"),
            "sh" | "bash" => Self::Unparsed("Shell"),
            "svelte" => Self::Unparsed("Svelte"),
            "swift" => Self::Unparsed("Swift"),
            "vue" => Self::Unparsed("Vue"),
            "zig" => Self::Unparsed("Zig"),
            _ => return None,
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Python => "Python",
            Self::Go => "Go",
            Self::JavaScript => "JavaScript",
            Self::TypeScript | Self::Tsx => "TypeScript",
            Self::Java => "Java",
            Self::Rust => "Rust",
            Self::CSharp => "C#",
            Self::Unparsed(name) => name,
        }
    }

    /// Languages of one family can import each other.
    pub fn family(self) -> Self {
        match self {
            Self::TypeScript | Self::Tsx => Self::JavaScript,
            other => other,
        }
    }

    pub fn grammar(self) -> Option<tree_sitter::Language> {
        let grammar = match self {
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::Go => tree_sitter_go::LANGUAGE,
            Self::JavaScript => tree_sitter_javascript::LANGUAGE,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            Self::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
            Self::Java => tree_sitter_java::LANGUAGE,
            Self::Rust => tree_sitter_rust::LANGUAGE,
            Self::CSharp => tree_sitter_c_sharp::LANGUAGE,
            Self::Unparsed(_) => return None,
        };
        Some(grammar.into())
    }
}
