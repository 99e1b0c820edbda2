//! The metrics of a navigation task. Paths match whole, except where a metric's name says otherwise.

use std::collections::BTreeSet;

use runner_model::conversation::{Message, Part, Speaker, ToolCall, is_tool};
use runner_model::evidence::ToolExchange;
use runner_model::outcome::{Metric, Metrics, Spend, Usage};
use runner_trial::checks::served_call;

use super::paths::{paths_in, relative};
use super::task::{DECLARE, Declaration, GREP, GroundTruth, LIST_DIR, READ_FILE, SEARCH};

/// How many files of an answer count towards success, so that naming every file wins nothing.
pub const TOP: usize = 5;

/// What an agent did.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    pub messages: &'a [Message],
    pub log: &'a [ToolExchange],
    /// Without them, a call that is not in the log was to a tool that does not exist.
    pub has_own_tools: bool,
}

/// What the gateway counted of it.
#[derive(Clone, Copy)]
pub struct ModelUsage<'a> {
    pub spend: &'a Spend,
    /// Those of each turn, where the provider gave a count.
    pub usage_by_turn: &'a [Option<Usage>],
    pub context_exhausted: bool,
}

impl Search<'_> {
    /// The first that was taken. Nothing after it counts.
    fn declaring(&self) -> Option<&ToolExchange> {
        self.log.iter().find(|exchange| exchange.tool == DECLARE && exchange.answer.is_some())
    }

    pub fn declaration(&self) -> Declaration {
        self.declaring().map(|exchange| Declaration::read(&exchange.arguments)).unwrap_or_default()
    }

    /// Those that the model made itself, with their turns.
    fn native_calls(&self) -> impl Iterator<Item = (u64, &ToolCall)> {
        let turns = self.messages.iter().filter(|message| message.speaker == Speaker::Assistant);
        (1..).zip(turns).flat_map(|(turn, message)| message.calls().map(move |call| (turn, call)))
    }

    /// A call that was written as text is in the log alone, and one to an agent's own tool in the messages alone.
    fn tool_calls(&self) -> usize {
        let served: BTreeSet<&str> =
            self.log.iter().map(|exchange| exchange.tool.as_str()).collect();
        let is_served = |name: &str| served.iter().any(|tool| is_tool(name, tool));
        self.log.len() + self.native_calls().filter(|(_, call)| !is_served(&call.name)).count()
    }
}

fn hits(target: &GroundTruth, declared: &[String], k: usize) -> usize {
    declared.iter().take(k).filter(|file| target.files.contains(file)).count()
}

pub fn is_found(target: &GroundTruth, declared: &Declaration) -> bool {
    hits(target, &declared.files, TOP) > 0
}

/// Without its type, module or parameters, and in any letter case.
fn bare_symbol(symbol: &str) -> String {
    let name = symbol.split('(').find(|part| !part.trim().is_empty()).unwrap_or_default();
    let name = symbol
        .strip_prefix('(')
        .and_then(|rest| rest.split_once(')'))
        .map_or(name, |(_, method)| method.split('(').next().unwrap_or_default());
    let last = name.rsplit(['.', ':', '#', ' ']).find(|part| !part.is_empty());
    last.unwrap_or_default().to_lowercase()
}

/// The first turn that read a true file or declared one. Seeing its name in a listing is not enough.
pub fn first_hit_turn(target: &GroundTruth, search: Search<'_>) -> Option<u64> {
    let is_true = |path: String| target.files.contains(&path);
    let reads_it = |call: &ToolCall| {
        ![LIST_DIR, GREP, SEARCH, DECLARE].iter().any(|tool| is_tool(&call.name, tool))
            && call.arguments.get("query").is_none()
            && paths_in(&call.searchable()).any(is_true)
    };
    let is_hit = |exchange: &&ToolExchange| {
        let ToolExchange { tool, arguments, server, .. } = exchange;
        match tool.as_str() {
            READ_FILE => arguments["path"].as_str().is_some_and(|path| is_true(relative(path))),
            DECLARE => Declaration::read(arguments).files.into_iter().take(TOP).any(is_true),
            _ => server.is_some() && reads_it(&served_call(exchange)),
        }
    };
    let served = search.log.iter().filter(|exchange| exchange.answer.is_some()).filter(is_hit);
    let parts = || search.messages.iter().flat_map(|message| &message.parts);
    let own = search.native_calls().filter(|(_, call)| {
        search.has_own_tools
            && reads_it(call)
            && !search.log.iter().any(|exchange| exchange.arguments == call.arguments)
            && parts().any(|part| is_success_of(call, part))
    });
    let last = search.declaring().map_or(u64::MAX, |exchange| exchange.turn);
    let turns = served.map(|exchange| exchange.turn).chain(own.map(|(turn, _)| turn));
    turns.filter(|&turn| turn <= last).min()
}

/// OpenAI's dialects have no mark for a failure, which then shows only in a shell's first lines.
fn is_success_of(call: &ToolCall, part: &Part) -> bool {
    let Part::ToolResult { id, text, is_error: false } = part else { return false };
    let is_failure = |line: &str| {
        let labels = ["Exit code: ", "Process exited with code "];
        labels.iter().find_map(|label| line.strip_prefix(label)).is_some_and(|code| code != "0")
    };
    *id == call.id && !text.lines().take(4).any(is_failure)
}

fn share(part: usize, whole: usize) -> f64 {
    if whole == 0 { 0.0 } else { part as f64 / whole as f64 }
}

/// `model_usage` is none for an agent with no model.
pub fn score_agent(
    target: &GroundTruth,
    search: Search<'_>,
    model_usage: Option<ModelUsage<'_>>,
) -> Metrics {
    let declared = search.declaration();
    let files = |k| hits(target, &declared.files, k);
    let symbols = |k| {
        let named: BTreeSet<String> =
            declared.symbols.iter().take(k).map(|symbol| bare_symbol(symbol)).collect();
        let hit =
            target.symbols.iter().filter(|symbol| named.contains(&bare_symbol(symbol))).count();
        (!target.symbols.is_empty()).then_some(hit as u64)
    };
    let first_hit = first_hit_turn(target, search);
    let mut metrics = Metrics::default()
        .with(Metric::DeclaredCorrectly, Some(files(usize::MAX) > 0))
        .with(Metric::TargetFound, Some(first_hit.is_some()))
        .with(Metric::Precision, Some(share(files(usize::MAX), declared.files.len())));
    let mut counts = vec![
        (Metric::FilesHit, Some(files(usize::MAX) as u64)),
        (Metric::FilesHitAt1, Some(files(1) as u64)),
        (Metric::FilesHitAt5, Some(files(TOP) as u64)),
        (Metric::SymbolsHit, symbols(usize::MAX)),
        (Metric::SymbolsHitAt1, symbols(1)),
        (Metric::SymbolsHitAt5, symbols(TOP)),
        (Metric::ToolCalls, Some(search.tool_calls() as u64)),
    ];
    if let Some(ModelUsage { spend, usage_by_turn, context_exhausted }) = model_usage {
        let until = |turn: u64| {
            let mut turns = usage_by_turn.iter().take(turn as usize);
            turns.try_fold(0_u64, |sum, usage| Some(sum.saturating_add((*usage)?.total())))
        };
        let output = spend.usage.output_tokens;
        counts.extend([
            (Metric::TokensIn, spend.tokens().map(|all| all - output)),
            (Metric::TokensOut, spend.tokens().map(|_| output)),
            (Metric::FirstHitTurn, first_hit),
            (Metric::TokensToTarget, first_hit.and_then(until)),
        ]);
        metrics.set(Metric::ContextExhausted, Some(context_exhausted));
    }
    counts.into_iter().fold(metrics, |metrics, (metric, value)| metrics.with(metric, value))
}

/// `map` is what the orienting tool said, where there is one.
pub fn score_offline(target: &GroundTruth, answer: &[String], map: Option<&str>) -> Metrics {
    let top = &answer[..answer.len().min(TOP)];
    let hit = hits(target, top, TOP);
    let (precision, recall) = (share(hit, top.len()), share(hit, target.files.len()));
    let rank = top.iter().position(|file| target.files.contains(file));
    let name = |path: &'_ String| path.rsplit('/').next().map(str::to_owned);
    let is_named = |file: &&String| top.iter().any(|given| name(given) == name(file));
    let by_name = target.files.iter().filter(is_named).count();
    let f1 = if hit == 0 { 0.0 } else { 2.0 * precision * recall / (precision + recall) };
    let shares = [
        (Metric::PrecisionAt5, Some(precision)),
        (Metric::RecallAt5, Some(recall)),
        (Metric::F1At5, Some(f1)),
        (Metric::Mrr, Some(rank.map_or(0.0, |rank| share(1, rank + 1)))),
        (Metric::ContextCoverage, map.map(|map| coverage(target, map))),
        (Metric::RecallAt5Basename, Some(share(by_name, target.files.len()))),
    ];
    let metrics = Metrics::default()
        .with(Metric::AnyHit, Some(hit > 0))
        .with(Metric::AnyHitBasename, Some(by_name > 0));
    shares.into_iter().fold(metrics, |metrics, (metric, value)| metrics.with(metric, value))
}

/// The share of the true files' folders that the map names by their whole path, or by a file's in them.
fn coverage(target: &GroundTruth, map: &str) -> f64 {
    let folder = |path: &str| path.rsplit_once('/').map_or("", |(folder, _)| folder).to_owned();
    let is_file = |path: &String| path.rsplit('/').next().is_some_and(|name| name.contains('.'));
    let named: BTreeSet<String> = paths_in(map)
        .flat_map(|path| [is_file(&path).then(|| folder(&path)), Some(path)])
        .flatten()
        .collect();
    let folders: BTreeSet<String> = target.files.iter().map(|file| folder(file)).collect();
    let covered = folders.iter().filter(|folder| folder.is_empty() || named.contains(*folder));
    share(covered.count(), folders.len())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn strings(items: &[&str]) -> Vec<String> {
        items.iter().map(|&item| item.to_owned()).collect()
    }

    fn target() -> GroundTruth {
        let (files, symbols) =
            (strings(&["src/a/mod.rs", "src/b/io.rs"]), strings(&["Parser.parse", "flush"]));
        GroundTruth { repo: "r".to_owned(), query: String::new(), files, symbols, rung: None }
    }

    #[test]
    fn offline_metrics_match_whole_paths_and_give_the_basename_figure_apart() {
        let answer =
            strings(&["src/c/mod.rs", "x.rs", "src/b/io.rs", "y.rs", "z.rs", "src/a/mod.rs"]);
        let metrics =
            score_offline(&target(), &answer, Some("src/ (9 files)\nsrc/b/ (2 files): a"));
        let metrics = json!(std::collections::BTreeMap::from_iter(metrics.of_suite()));
        assert_eq!(
            metrics,
            json!({
                "any_hit": true, "any_hit_basename": true, "precision_at_5": 0.2, "recall_at_5": 0.5, "f1_at_5": 0.2 / 0.7,
                "mrr": 1.0 / 3.0, "context_coverage": 0.5, "recall_at_5_basename": 1.0,
            })
        );
        let nothing = json!(score_offline(&target(), &[], None));
        assert_eq!(
            json!([nothing["f1_at_5"], nothing["any_hit"], nothing["context_coverage"]]),
            json!([0.0, false, null])
        );
    }

    #[test]
    fn a_symbol_matches_by_its_own_name_and_not_by_a_part_of_it() {
        for symbol in [
            "parse",
            "Parser::parse(&self, a.b)",
            "fn Parse",
            "(*Parser).parse()",
            "src/a.rs#parse",
        ] {
            assert_eq!(bare_symbol(symbol), "parse", "{symbol}");
        }
        assert_eq!(bare_symbol("reparse_all"), "reparse_all");
    }

    #[test]
    fn a_read_with_an_agents_own_tool_is_a_hit_unless_it_failed() {
        let turn = |id: &str, name: &str, command: &str, is_error| {
            let arguments = json!({"command": command});
            let call = ToolCall { id: id.to_owned(), name: name.to_owned(), arguments };
            let result =
                Part::ToolResult { id: id.to_owned(), text: "src/b/io.rs".to_owned(), is_error };
            [
                Message::new(Speaker::Assistant, vec![Part::ToolCall(call)]),
                Message::new(Speaker::User, vec![result]),
            ]
        };
        let messages = [
            turn("1", "Bash", "ls src/b", false),
            turn("2", "mcp__tools__guardian_search", "src/b/io.rs", false),
            turn("3", "Bash", "cat src/b/io.rs", true),
            turn("4", "Bash", "head /workspace/src/b/io.rs", false),
        ]
        .concat();
        let hit = |messages, has_own_tools| {
            first_hit_turn(&target(), Search { messages, log: &[], has_own_tools })
        };
        assert_eq!(
            [hit(&messages, true), hit(&messages[..6], true), hit(&messages, false)],
            [Some(4), None, None]
        );

        let mut unmarked = messages.clone();
        let text = "Wall time: 0 seconds\nProcess exited with code 1\nOutput:".to_owned();
        unmarked[7].parts = vec![Part::ToolResult { id: "4".to_owned(), text, is_error: false }];
        assert_eq!(hit(&unmarked, true), None);
    }

    #[test]
    fn a_read_with_a_tool_of_the_users_server_is_a_hit_and_a_search_is_not() {
        let log = [("find", "query"), ("get_file", "name")].into_iter().zip(1..).map(
            |((tool, key), turn)| ToolExchange {
                server: Some("mine".to_owned()),
                tool: tool.to_owned(),
                turn,
                arguments: json!({key: "src/b/io.rs"}),
                answer: Some(String::new()),
                error: None,
                cut_off: false,
                seconds: 0.0,
                at: None,
            },
        );
        let search = Search { messages: &[], log: &Vec::from_iter(log), has_own_tools: false };
        assert_eq!(first_hit_turn(&target(), search), Some(2));
    }
}
