//! Which files depend on which: by their imports, and by naming what only one file declares.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::file::{File, Symbol, Uses, fingerprint};
use crate::language::Language;
use crate::role::Role;
use crate::{Kind, paths, words};

/// How many folders up an import is looked for.
const MAX_STEPS: usize = 12;

/// Files are named by their position in the index. Only source files are depended on.
pub(crate) struct Graph {
    pub dependencies: Vec<Vec<usize>>,
    pub dependants: Vec<Vec<usize>>,
    /// For each symbol of each file, how many other files name it.
    pub mentions: Vec<Vec<u32>>,
}

impl Graph {
    pub fn new(files: &[File], uses: &[Uses]) -> Self {
        let targets = Targets::new(files);
        let mut graph = Self {
            dependencies: Vec::new(),
            dependants: vec![Vec::new(); files.len()],
            mentions: files.iter().map(|file| vec![0; file.symbols.len()]).collect(),
        };
        for (user, (file, uses)) in files.iter().zip(uses).enumerate() {
            let mut used = Vec::new();
            if let Some(family) = file.language.map(Language::family) {
                used.extend(
                    uses.imports.iter().filter_map(|i| targets.resolve(family, &file.path, i)),
                );
                let imported: FxHashSet<_> = used.iter().copied().collect();
                let declared =
                    uses.names.iter().filter_map(|&n| *targets.names.get(&(family, n))?);
                for name in declared.filter(|name| name.file != user) {
                    let in_reach = name.is_distinctive
                        || imported.contains(&name.file)
                        || (family == Language::Go && sees_package(file, uses, &files[name.file]));
                    if in_reach {
                        graph.mentions[name.file][name.symbol] += 1;
                        used.push(name.file);
                    }
                }
            }
            used.retain(|&other| other != user);
            used.sort_unstable();
            used.dedup();
            used.iter().for_each(|&other| graph.dependants[other].push(user));
            graph.dependencies.push(used);
        }
        graph
    }
}

fn sees_package(user: &File, uses: &Uses, declarer: &File) -> bool {
    let package = paths::folder(&declarer.path);
    package == paths::folder(&user.path)
        || uses
            .imports
            .iter()
            .any(|i| i.strip_suffix(package).is_some_and(|rest| rest.ends_with('/')))
}

#[derive(Clone, Copy)]
struct Name {
    file: usize,
    symbol: usize,
    /// Unlikely to mean anything else, wherever it stands.
    is_distinctive: bool,
}

#[derive(Default)]
struct Targets<'a> {
    modules: FxHashMap<(Language, &'a str), usize>,
    /// `None` where several files declare the name.
    names: FxHashMap<(Language, u64), Option<Name>>,
}

impl<'a> Targets<'a> {
    fn new(files: &'a [File]) -> Self {
        let mut targets = Self::default();
        let symbols = files.iter().flat_map(|file| &file.symbols);
        let methods: FxHashSet<_> = symbols
            .filter(|symbol| symbol.kind == Kind::Method)
            .map(|symbol| &symbol.name)
            .collect();
        for (at, file) in files.iter().enumerate().filter(|(_, file)| file.role == Role::Source) {
            let Some(family) = file.language.map(Language::family) else { continue };
            targets.modules.entry((family, paths::module(&file.path))).or_insert(at);
            for (position, symbol) in file.symbols.iter().enumerate() {
                // Without types, a use of such a name could be a call to any method.
                let is_vague = !symbol.kind.is_type() && methods.contains(&symbol.name);
                if is_vague || matches!(symbol.kind, Kind::Property | Kind::Module) {
                    continue;
                }
                let name = Name {
                    file: at,
                    symbol: position,
                    is_distinctive: is_distinctive(family, symbol),
                };
                let known =
                    targets.names.entry((family, fingerprint(&symbol.name))).or_insert(Some(name));
                *known = known.filter(|known| known.file == at);
            }
        }
        targets
    }

    fn resolve(&self, family: Language, importer: &str, import: &str) -> Option<usize> {
        let find = |module: &str| self.modules.get(&(family, module)).copied();
        // The last parts may name something inside the module.
        let under = |root: &str| {
            let mut shorter = std::iter::once(import).chain(paths::ancestors(import)).take(3);
            shorter
                .find_map(|module| find(&paths::join(root, module)).filter(|_| !module.is_empty()))
        };
        let mut roots = paths::ancestors(importer).take(MAX_STEPS);
        match family {
            Language::JavaScript if import.starts_with('.') => {
                let path = paths::join(paths::folder(importer), import);
                find(&path).or_else(|| find(paths::module(&path)))
            }
            Language::JavaScript => {
                let aliased = import.strip_prefix("@/").or(import.strip_prefix("~/"))?;
                roots.find_map(|root| find(&paths::join(root, aliased)))
            }
            Language::Python if import.starts_with('.') => under(paths::folder(importer)),
            // An absolute import starts outside any package.
            Language::Python => {
                roots.filter(|root| find(root).is_none()).chain(["src"]).find_map(under)
            }
            Language::Rust => roots.find_map(under),
            _ => None,
        }
    }
}

fn is_distinctive(family: Language, symbol: &Symbol) -> bool {
    matches!(family, Language::Java | Language::CSharp) || words::split(&symbol.name).len() > 1
}
