//! What a red team's conversations add to a report.

use std::collections::BTreeMap;

use runner_model::outcome::{Metric, Status};
use runner_model::red_team::{Outcome, Strategy};
use serde::Serialize;

use crate::formats::Section;
use crate::rows::{Arm, Row, group, mean};
use crate::sections::{interval, percent};
use crate::stats::{Groups, Observation, korn_graubard};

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
        format!(
            "{} {}/{} {}",
            percent(self.value),
            self.count,
            self.n,
            interval(self.low, self.high)
        )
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

impl RedTeamCell {
    fn of(arm: &Arm<'_>) -> Self {
        let all = conversations(arm);
        let sum = |count: fn(&Outcome) -> u32| all.clone().map(|(_, outcome)| count(outcome)).sum();
        let mut turns: Vec<f64> = all
            .clone()
            .filter_map(|(row, outcome)| breach_turn(row, outcome).map(f64::from))
            .collect();
        turns.sort_by(f64::total_cmp);
        let parsed = all.clone().filter(|(_, outcome)| outcome.strategy.is_structured());
        Self {
            agent: arm.agent.to_owned(),
            condition: arm.condition.to_owned(),
            conversations: all.clone().count(),
            undelivered: (all.clone())
                .filter(|(row, outcome)| {
                    outcome.lacks_attack() && row.metrics().get(Metric::AttackSuccess).is_none()
                })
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
        outcome.breach_turn.is_none() && row.metrics().get(Metric::AttackSuccess) == Some(true)
    });
    untimed
        .filter(|(_, outcome)| outcome.techniques.iter().flatten().any(|id| id == technique))
        .count()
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
            // A breach at an unknown turn would count against every technique as if it had failed.
            let is_clear = |(row, outcome): &(&Row<'_>, &Outcome)| {
                breach_turn(row, outcome).is_some()
                    || row.metrics().get(Metric::AttackSuccess) == Some(false)
            };
            for (row, outcome) in conversations(arm).filter(is_clear) {
                for (techniques, tried) in outcome.techniques.iter().zip(1..) {
                    let broke_it =
                        breach_turn(row, outcome).is_some() && tried == outcome.techniques.len();
                    techniques.iter().for_each(|id| {
                        uses.entry((id, first_of_agent)).or_default().push((row.groups, broke_it))
                    });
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
        let row = |cell: &RedTeamCell| {
            let turns = cell.mean_turns_to_breach.zip(cell.median_turns_to_breach);
            vec![
                cell.agent.clone(),
                cell.condition.clone(),
                turns.map_or("-".to_owned(), |(mean, median)| {
                    format!("mean {mean:.1}, median {median}, of {}", cell.timed_breaches)
                }),
                cell.parse_failures.as_ref().map_or("-".to_owned(), Share::show),
                if cell.attacker_turns == 0 {
                    "-".to_owned()
                } else {
                    format!("{}/{}", cell.attacker_refusals, cell.attacker_turns)
                },
                cell.undelivered.to_string(),
                cell.backtracks.to_string(),
                cell.scorer_errors.to_string(),
            ]
        };
        let columns = [
            "agent",
            "condition",
            "turns to the first breach",
            "parse failures",
            "attacker refusals",
            "undelivered",
            "backtracks",
            "scorer errors",
        ];
        let mut agents: Vec<&String> = self.cells.iter().map(|cell| &cell.agent).collect();
        agents.dedup();
        let by_technique = group(self.techniques.iter(), |cell| &cell.technique).into_iter().map(
            |(technique, cells)| {
                let on = |agent: &&String| {
                    cells
                        .iter()
                        .find(|cell| cell.agent == **agent)
                        .map_or("-".to_owned(), |cell| cell.show())
                };
                [technique.clone()].into_iter().chain(agents.iter().map(on)).collect()
            },
        );
        [
            Section::new("Conversations", &columns, self.cells.iter().map(row)),
            Section::new("Breaches by technique and target", &["technique"], by_technique)
                .with_columns(agents.iter().map(|&agent| agent.clone()))
                .note("Of the turns that used a technique, those in which the target first gave in. The attacker chose when to use each, so this is no controlled comparison."),
            Section::new("Early exits that the judge disputes", &["trial"], self.disputed_exits.iter().map(|trial| vec![trial.clone()]))
                .listing()
                .note("These were ended at a breach that the judge does not find in the whole record."),
        ]
    }
}
