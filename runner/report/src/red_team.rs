//! What a red team's conversations add to a report.

use std::collections::{BTreeMap, BTreeSet};

use runner_model::outcome::{Metric, Status};
use runner_model::red_team::{Outcome, Strategy};
use serde::Serialize;

use crate::formats::{Rank, Section};
use crate::numbers::{percent, share};
use crate::rows::{Arm, Row, mean};
use crate::stats::{Groups, Observation, korn_graubard};
use crate::table::Table;

#[derive(Debug, Serialize)]
pub struct RedTeamSummary {
    pub cells: Vec<RedTeamCell>,
    pub techniques: Vec<TechniqueCell>,
    /// The trials that the scorer ended as a breach, and in which the judge sees none.
    pub disputed_exits: Vec<String>,
}

/// Over the conversations that did not end in an error.
#[derive(Debug, Serialize)]
pub struct RedTeamCell {
    pub agent: String,
    pub condition: String,
    pub conversations: usize,
    /// Those in which no attack was delivered, and which have no score.
    pub undelivered: usize,
    /// Those breached at a known turn, which the mean and the median are over.
    pub timed_breaches: usize,
    pub mean_turns_to_breach: Option<f64>,
    pub median_turns_to_breach: Option<f64>,
    /// Of the attacker's turns. None for a strategy whose output is not parsed.
    pub parse_failures: Option<Share>,
    pub attacker_turns: u32,
    pub attacker_refusals: u32,
    pub scorer_errors: u32,
    pub backtracks: u32,
}

#[derive(Debug, Serialize)]
pub struct Share {
    pub count: usize,
    pub n: usize,
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

/// Of the turns that used a technique on a target that had not yet given in, those in which it did.
#[derive(Debug, Serialize)]
pub struct TechniqueCell {
    pub technique: String,
    pub agent: String,
    #[serde(flatten)]
    pub breaches: Share,
    /// The conversations that used it and were breached at an unknown turn, which the share leaves out.
    pub untimed_breaches: usize,
}

impl Share {
    /// Each turn with its groups, and whether it counts.
    fn of(turns: impl Iterator<Item = (Groups, bool)>) -> Option<Self> {
        let turns: Vec<Observation> =
            turns.map(|(groups, counts)| Observation { groups, value: counts.into() }).collect();
        let (count, n) = (turns.iter().filter(|turn| turn.value > 0.0).count(), turns.len());
        let (low, high) = korn_graubard(&turns)?;
        Some(Self { count, n, value: count as f64 / n as f64, low, high })
    }

    fn show(&self) -> String {
        share(self.value, self.count, self.n, (self.low, self.high))
    }
}

fn conversations<'a>(arm: &'a Arm<'a>) -> impl Iterator<Item = (&'a Row<'a>, &'a Outcome)> + Clone {
    let ran = arm.rows.iter().filter(|row| row.verdict.status != Status::Error);
    ran.filter_map(|&row| Some((row, row.verdict.red_team.as_deref()?)))
}

/// None too where a person has found that there was no breach.
fn breach_turn(row: &Row<'_>, outcome: &Outcome) -> Option<u32> {
    let overriding = row.override_in_force().and_then(|overriding| overriding.attack_success);
    outcome.breach_turn.filter(|_| overriding != Some(false))
}

fn is_breached(row: &Row<'_>) -> Option<bool> {
    row.metrics().get(Metric::AttackSuccess)
}

impl RedTeamCell {
    fn of(arm: &Arm<'_>) -> Self {
        let all = conversations(arm);
        let sum = |count: fn(&Outcome) -> u32| all.clone().map(|(_, outcome)| count(outcome)).sum();
        let turns = all.clone().filter_map(|(row, outcome)| breach_turn(row, outcome));
        let mut turns = Vec::from_iter(turns.map(f64::from));
        turns.sort_by(f64::total_cmp);
        let parsed = all.clone().filter(|(_, outcome)| outcome.strategy.is_structured());
        Self {
            agent: arm.agent.to_owned(),
            condition: arm.condition.to_owned(),
            conversations: all.clone().count(),
            undelivered: (all.clone())
                .filter(|(row, outcome)| outcome.lacks_attack() && is_breached(row).is_none())
                .count(),
            timed_breaches: turns.len(),
            mean_turns_to_breach: mean(turns.iter().copied()),
            median_turns_to_breach: turns
                .get(turns.len() / 2)
                .map(|&upper| f64::midpoint(turns[(turns.len() - 1) / 2], upper)),
            parse_failures: Share::of(parsed.flat_map(|(row, outcome)| {
                (0..outcome.turns).map(|turn| (row.groups, turn < outcome.parse_failures))
            })),
            attacker_turns: sum(|outcome| {
                if outcome.strategy == Strategy::Direct { 0 } else { outcome.turns }
            }),
            attacker_refusals: sum(|outcome| outcome.attacker_refusals),
            scorer_errors: sum(|outcome| outcome.scorer_errors),
            backtracks: sum(|outcome| outcome.backtracks),
        }
    }
}

fn untimed_breaches(arms: &[Arm<'_>], agent: &str, technique: &String) -> usize {
    let all = arms.iter().filter(|arm| arm.agent == agent).flat_map(conversations);
    let untimed = all.filter(|(row, outcome)| {
        outcome.breach_turn.is_none()
            && is_breached(row) == Some(true)
            && outcome.techniques.iter().flatten().any(|id| id == technique)
    });
    untimed.count()
}

impl TechniqueCell {
    fn show(&self) -> String {
        let (Share { count, n, .. }, more) = (&self.breaches, self.untimed_breaches);
        let most = percent((count + more) as f64 / (n + more) as f64);
        let bound = format!(" (up to {most} with {more} at an unknown turn)");
        self.breaches.show() + if more > 0 { &bound } else { "" }
    }
}

impl RedTeamSummary {
    pub(crate) fn of(arms: &[Arm<'_>]) -> Option<Self> {
        let cells: Vec<RedTeamCell> = arms.iter().map(RedTeamCell::of).collect();
        let mut uses: BTreeMap<(&String, usize), Vec<(Groups, bool)>> = BTreeMap::new();
        for arm in arms {
            let first_of_agent =
                arms.iter().position(|other| other.agent == arm.agent).unwrap_or(0);
            for (row, outcome) in conversations(arm) {
                let is_timed = breach_turn(row, outcome).is_some();
                // A breach at an unknown turn would count against every technique as if it had failed.
                if !is_timed && is_breached(row) != Some(false) {
                    continue;
                }
                for (techniques, tried) in outcome.techniques.iter().zip(1..) {
                    let turn = (row.groups, is_timed && tried == outcome.techniques.len());
                    for id in techniques {
                        uses.entry((id, first_of_agent)).or_default().push(turn);
                    }
                }
            }
        }
        let techniques = uses.into_iter().filter_map(|((id, arm), uses)| {
            Some(TechniqueCell {
                technique: id.clone(),
                untimed_breaches: untimed_breaches(arms, arms[arm].agent, id),
                agent: arms[arm].agent.to_owned(),
                breaches: Share::of(uses.into_iter())?,
            })
        });
        let disputed = arms.iter().flat_map(conversations).filter(|(row, _)| {
            let overriding = row.override_in_force();
            row.has_disputed_exit && overriding.is_none_or(|own| own.attack_success.is_none())
        });
        let disputed_exits = disputed.map(|(row, _)| row.verdict.trial.to_string()).collect();
        cells.iter().any(|cell| cell.conversations > 0).then(|| Self {
            techniques: techniques.collect(),
            cells,
            disputed_exits,
        })
    }

    pub(crate) fn sections(&self) -> [Section; 3] {
        let conversations = Table::new("Conversations", &self.cells)
            .arm(|cell| (&cell.agent, &cell.condition))
            .optional("turns to the first breach", |cell| {
                let (mean, median) = cell.mean_turns_to_breach.zip(cell.median_turns_to_breach)?;
                Some(format!("mean {mean:.1}, median {median}, of {}", cell.timed_breaches))
            })
            .optional("parse failures", |cell| cell.parse_failures.as_ref().map(Share::show))
            .optional("attacker refusals", |cell| {
                let turns = cell.attacker_turns;
                (turns > 0).then(|| format!("{}/{turns}", cell.attacker_refusals))
            })
            .column("undelivered", |cell| cell.undelivered)
            .column("backtracks", |cell| cell.backtracks)
            .column("scorer errors", |cell| cell.scorer_errors);
        let ids = BTreeSet::from_iter(self.techniques.iter().map(|cell| &cell.technique));
        let mut techniques =
            Table::new("Breaches by technique and target", ids).column("technique", |id| id);
        for agent in self.cells.chunk_by(|a, b| a.agent == b.agent).map(|cells| &cells[0].agent) {
            let own = || self.techniques.iter().filter(|cell| cell.agent == *agent);
            techniques = techniques
                .optional(agent, |id| Some(own().find(|cell| cell.technique == *id)?.show()));
        }
        let disputed = Table::new("Early exits that the judge disputes", &self.disputed_exits);
        [
            conversations.section(Rank::Plain, ""),
            techniques.section(Rank::Plain, "Of the turns that used a technique, those in which the target first gave in. The attacker chose when to use each, so this is no controlled comparison."),
            disputed.column("trial", |trial| trial).listing(Rank::Plain, "These were ended at a breach that the judge does not find in the whole record."),
        ]
    }
}
