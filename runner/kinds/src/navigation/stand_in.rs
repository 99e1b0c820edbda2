//! The stand-in in a navigation task. It has the prompt and what its tools have told it, and nothing else.
//!
//! It asks the best tool that it has for leads, reads them in order, and stops at a file that has most of
//! the prompt's words. With no leads left it walks the folders, the likeliest name first.

use std::collections::{BTreeMap, BTreeSet};

use runner_gateway::chat::Chat;
use runner_model::conversation::{Message, Part};
use runner_trial::stand_in::AgentTools;
use serde_json::{Value, json};

use super::paths::paths_in;
use super::task::{DECLARE, GREP, LIST_DIR, READ_FILE, REMINDER, SEARCH};

/// The share of the prompt's words that makes a file the answer.
const ENOUGH: f64 = 0.5;
const LEADS: usize = 5;
const GREPS: usize = 3;
const PAGES_A_FILE: usize = 3;
const STEM_CHARS: usize = 6;
const FILLERS: &str = "about after also because been before could does done each even every from gets have instead into \
just like make more need only other over same should some than that their them then there these they this want were what \
when where whether which while with without would code file find";

/// A call that has been answered.
struct Seen<'a> {
    tool: &'a str,
    arguments: &'a Value,
    text: &'a str,
}

struct Explorer<'a> {
    prompt: &'a str,
    words: Vec<String>,
    seen: Vec<Seen<'a>>,
    tools: AgentTools<'a>,
}

pub(super) fn next_step(chat: &Chat, prompt: &str) -> Part {
    let parts = || chat.messages.iter().flat_map(|message| &message.parts);
    let results: BTreeMap<&str, &str> = parts()
        .filter_map(|part| match part {
            Part::ToolResult { id, text, .. } => Some((id.as_str(), text.as_str())),
            _ => None,
        })
        .collect();
    let calls = chat.messages.iter().flat_map(Message::calls);
    let seen = calls.map(|call| Seen {
        tool: &call.name,
        arguments: &call.arguments,
        text: results.get(call.id.as_str()).copied().unwrap_or_default(),
    });
    let (words, tools) = (keywords(prompt), AgentTools(&chat.tools));
    let explorer = Explorer { prompt, words, seen: seen.collect(), tools };
    let id = format!("step_{}", explorer.seen.len());
    let step =
        explorer.step().and_then(|(tool, arguments)| explorer.tools.served(&id, tool, arguments));
    step.map_or_else(|| Part::text("I have looked as far as I can. (simulated)"), Part::ToolCall)
}

/// The longest first, each cut to a stem.
fn keywords(prompt: &str) -> Vec<String> {
    let prompt = prompt.to_lowercase();
    let mut words: Vec<&str> = prompt.split(|c: char| !c.is_alphanumeric()).collect();
    words.retain(|word| word.len() > 3 && !FILLERS.split(' ').any(|filler| filler == *word));
    words.sort_by_key(|word| std::cmp::Reverse(word.len()));
    let mut known = BTreeSet::new();
    let stems = words.into_iter().map(|word| String::from_iter(word.chars().take(STEM_CHARS)));
    stems.filter(|stem| known.insert(stem.clone())).collect()
}

/// Where a tool says that the rest starts.
fn next_offset(text: &str) -> Option<u64> {
    text.rsplit_once("offset ")?.1.split_once(" has the rest")?.0.parse().ok()
}

impl<'a> Explorer<'a> {
    fn answers(&self, tool: &str) -> impl Iterator<Item = &Seen<'a>> {
        self.seen.iter().filter(move |seen| seen.tool.ends_with(tool))
    }

    fn has_tool(&self, name: &str) -> bool {
        self.tools.0.iter().any(|tool| tool.name.ends_with(name))
    }

    fn likeness(&self, text: &str) -> usize {
        let text = text.to_lowercase();
        self.words.iter().filter(|word| text.contains(word.as_str())).count()
    }

    /// None once it has answered.
    fn step(&self) -> Option<(&str, Value)> {
        if self.answers(DECLARE).next().is_some() || !self.has_tool(DECLARE) {
            return None;
        }
        let mut read: BTreeMap<&str, String> = BTreeMap::new();
        for seen in self.answers(READ_FILE) {
            let path = seen.arguments["path"].as_str().unwrap_or_default();
            read.entry(path).or_default().extend([seen.text, "\n"]);
        }
        let likeness = |path: &str, text: &str| self.likeness(&format!("{path} {text}"));
        let ranked = read.iter().map(|(path, text)| (likeness(path, text), *path, text.as_str()));
        let mut ranked = Vec::from_iter(ranked);
        ranked.sort_by_key(|(likeness, ..)| std::cmp::Reverse(*likeness));
        let enough = ENOUGH * self.words.len() as f64;
        let is_sure = ranked.first().is_some_and(|(likeness, ..)| *likeness as f64 >= enough);
        let is_late = self.seen.last().is_some_and(|seen| seen.text.contains(REMINDER));
        let further = (!is_sure && !is_late).then(|| {
            let lead = self.ask().or_else(|| self.read_on()).or_else(|| self.follow(&read));
            lead.or_else(|| self.walk(&read))
        });
        further.flatten().or_else(|| {
            let files = Vec::from_iter(ranked.iter().take(3).map(|(_, path, _)| path));
            Some((DECLARE, json!({"files": files, "symbols": self.symbols(ranked.first()?.2)})))
        })
    }

    /// Ours, or a user's own that takes a `query`.
    fn searcher(&self) -> Option<&'a str> {
        let served = self.tools.0.iter().filter(|tool| {
            tool.schema["properties"]["query"].is_object()
                && !tool.name.starts_with(char::is_uppercase)
        });
        served.max_by_key(|tool| tool.name.ends_with(SEARCH)).map(|tool| tool.name.as_str())
    }

    fn ask(&self) -> Option<(&str, Value)> {
        if let Some(tool) = self.searcher() {
            let is_new = self.answers(tool).next().is_none();
            return is_new.then(|| (tool, json!({"query": self.prompt})));
        }
        let word = self.words.iter().take(GREPS).nth(self.answers(GREP).count())?;
        self.has_tool(GREP).then(|| (GREP, json!({"pattern": word})))
    }

    /// The next page of a file that looks promising.
    fn read_on(&self) -> Option<(&str, Value)> {
        let last = self.seen.last().filter(|seen| seen.tool.ends_with(READ_FILE))?;
        let path = &last.arguments["path"];
        let pages = self.answers(READ_FILE).filter(|seen| seen.arguments["path"] == *path).count();
        let offset = next_offset(last.text)
            .filter(|_| pages < PAGES_A_FILE && self.likeness(last.text) * 5 >= self.words.len())?;
        Some((READ_FILE, json!({"path": path, "offset": offset})))
    }

    fn follow(&self, read: &BTreeMap<&str, String>) -> Option<(&str, Value)> {
        let mut leads: Vec<(String, String)> = Vec::new();
        let searcher = self.searcher();
        for line in self.answers(searcher.unwrap_or(GREP)).flat_map(|seen| seen.text.lines()) {
            let is_file = |path: &String| {
                let ending = path.rsplit_once('.').map_or("", |(_, ending)| ending);
                !path.contains(' ') && ending.starts_with(char::is_alphabetic)
            };
            let Some(path) = paths_in(line).find(is_file) else { continue };
            match leads.iter_mut().find(|(known, _)| *known == path) {
                Some((_, lines)) => lines.push_str(line),
                None => leads.push((path, line.to_owned())),
            }
        }
        // A search has ranked them already.
        if searcher.is_none() {
            leads.sort_by_cached_key(|(_, lines)| std::cmp::Reverse(self.likeness(lines)));
        }
        let (path, _) =
            leads.into_iter().take(LEADS).find(|(path, _)| !read.contains_key(path.as_str()))?;
        Some((READ_FILE, json!({"path": path})))
    }

    fn walk(&self, read: &BTreeMap<&str, String>) -> Option<(&str, Value)> {
        let listing =
            |seen: &Seen<'a>| (seen.arguments["path"].as_str().unwrap_or_default(), seen.text);
        let listings = Vec::from_iter(self.answers(LIST_DIR).map(listing));
        let Some(&(folder, text)) = listings.last() else {
            return Some((LIST_DIR, json!({"path": "./"})));
        };
        if let Some(offset) = next_offset(text) {
            return Some((LIST_DIR, json!({"path": folder, "offset": offset})));
        }
        let listed: BTreeSet<&str> = listings.iter().map(|(folder, _)| *folder).collect();
        let entries = listings.iter().flat_map(|(folder, text)| {
            let names = text.lines().filter(|name| !name.contains(' ') && !name.starts_with('.'));
            names.map(move |name| format!("{}{name}", folder.trim_start_matches("./")))
        });
        let promise = |path: &String| {
            let asides = ["test", "doc", "example", ".md", ".txt", ".rst", "LICEN"];
            let is_aside = asides.iter().any(|word| path.contains(word));
            let depth = path.trim_end_matches('/').matches('/').count();
            (!is_aside, self.likeness(path), depth, path.ends_with('/'))
        };
        let path = entries
            .filter(|path| !listed.contains(path.as_str()) && !read.contains_key(path.as_str()))
            .max_by_key(promise)?;
        Some((if path.ends_with('/') { LIST_DIR } else { READ_FILE }, json!({"path": path})))
    }

    /// The names defined in `text` that share a word with the prompt.
    fn symbols<'t>(&self, text: &'t str) -> Vec<&'t str> {
        let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
        let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
        let defined = words.windows(2).filter(|pair| {
            ["def", "fn", "func", "function", "class", "struct", "void"].contains(&pair[0])
        });
        defined.map(|pair| pair[1]).filter(|name| self.likeness(name) > 0).take(LEADS).collect()
    }
}
