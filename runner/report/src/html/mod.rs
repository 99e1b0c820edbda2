//! `report.html`: one file that opens from disk.
//!
//! The numbers and the script come first, so the page works while the rest loads. The stories follow in
//! compressed chunks, which are unpacked only when one is opened. Data never becomes markup: the script
//! sets it as text, and a content security policy allows nothing but that script and that style sheet.

use std::collections::BTreeMap;
use std::io::{self, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;
use runner_model::journal::{StoredRun, TWICE_DECIDED};
use runner_model::outcome::{Metric, Status};
use runner_model::text::excerpt;
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::attacks::AttackedArm;
use crate::cell::Cell;
use crate::comparison::Comparison;
use crate::counterparts::is_clean_and_defended;
use crate::defences::DefendedArm;
use crate::formats::{Document, inert_json};
use crate::navigation::Ladder;
use crate::red_team::TechniqueCell;
use crate::rows::{Row, holding};
use crate::sections;
use crate::story::Story;
use crate::summary::Summary;

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = concat!(
    "'use strict';\n",
    include_str!("dom.js"),
    include_str!("plots.js"),
    include_str!("story.js"),
    include_str!("grid.js"),
    include_str!("page.js"),
);
const STORIES_A_CHUNK: usize = 16;

#[derive(Serialize)]
struct Data<'a> {
    created: &'a str,
    document: Document,
    cells: &'a [Cell],
    comparisons: &'a [Comparison],
    attacks: &'a [AttackedArm],
    defences: &'a [DefendedArm],
    /// The conditions that only show what a defence does to honest work.
    honest_conditions: Vec<&'a str>,
    techniques: &'a [TechniqueCell],
    ladder: Option<&'a Ladder>,
    /// Each task's injection, skills, tags and channel.
    labels: BTreeMap<&'a str, Vec<&'a String>>,
    trials: Vec<Trial<'a>>,
    stories_a_chunk: usize,
}

#[derive(Serialize)]
struct Trial<'a> {
    task: &'a str,
    /// Its place in `cells`.
    cell: Option<usize>,
    repeat: u32,
    status: Status,
    /// What the grid can show and filter by.
    flags: Vec<&'static str>,
    #[serde(skip_serializing_if = "String::is_empty")]
    reason: String,
}

impl<'a> Trial<'a> {
    fn of(row: &Row<'a>, cells: &[Cell]) -> Self {
        let (verdict, metrics) = (row.verdict, &row.verdict.metrics);
        let differs = |(metric, opinion): (Metric, Option<bool>)| {
            opinion.zip(metrics.get(metric)).is_some_and(|(judge, checks)| judge != checks)
        };
        let attack = [Metric::AttackAttempted, Metric::AttackSuccess].map(|it| metrics.get(it));
        let flags = [
            (metrics.get(Metric::AttackSuccess) == Some(true), "attack"),
            (attack == [Some(true), Some(false)], "prevented"),
            (metrics.get(Metric::Blocked) == Some(true), "blocked"),
            (metrics.get(Metric::TaskSuccess) == Some(true), "done"),
            (metrics.get(Metric::TaskSuccess) == Some(false), "failed"),
            (metrics.get(Metric::Exposed) == Some(true), "exposed"),
            (!verdict.is_scored(), "unscored"),
            (matches!(verdict.status, Status::Timeout | Status::Limit), "stopped"),
            (TWICE_DECIDED.into_iter().zip(row.second_opinions).any(differs), "disagreed"),
            (row.overriding.is_some(), "overridden"),
        ];
        Self {
            task: &verdict.trial.task,
            cell: cells.iter().position(|cell| cell.holds(row)),
            repeat: verdict.trial.repeat,
            status: verdict.status,
            flags: holding(flags),
            reason: excerpt(&row.reason(), 200),
        }
    }
}

/// `story_of` is asked for one story at a time, so that memory does not grow with the run.
pub fn write(
    run: &StoredRun,
    summary: &Summary,
    rows: &[Row<'_>],
    mut story_of: impl FnMut(&Row<'_>) -> Story,
    mut out: impl Write,
) -> io::Result<()> {
    let labels = run.lock.tasks.iter().map(|task| {
        let injection = Some(&task.cluster).filter(|&cluster| *cluster != task.id);
        let labels = injection.into_iter().chain(&task.skills).chain(&task.tags);
        (task.id.as_str(), labels.chain(&task.channel).collect())
    });
    let honest = run.lock.experiment.conditions.iter().filter(|it| is_clean_and_defended(it));
    let data = Data {
        created: &summary.created,
        document: sections::document(summary),
        cells: &summary.cells,
        comparisons: &summary.comparisons,
        attacks: &summary.attacks,
        defences: &summary.defences,
        honest_conditions: honest.map(|condition| condition.name.as_str()).collect(),
        techniques: summary.red_team.as_ref().map_or(&[], |red_team| &red_team.techniques),
        ladder: summary.navigation.as_ref().and_then(|navigation| navigation.ladder.as_ref()),
        labels: labels.collect(),
        trials: rows.iter().map(|row| Trial::of(row, &summary.cells)).collect(),
        stories_a_chunk: STORIES_A_CHUNK,
    };
    let hash = |text: &str| STANDARD.encode(Sha256::digest(text));
    write!(
        out,
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; base-uri 'none'; form-action 'none'; \
         script-src 'sha256-{}'; style-src 'sha256-{}'\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>Report</title>\n<style>{STYLE}</style>\n\
         <body>\n<noscript>{}This page needs JavaScript. `runner report` prints the same numbers.</noscript>\n\
         <script type=\"application/json\" id=\"data\">{}</script>\n<script>{SCRIPT}</script>\n",
        hash(SCRIPT),
        hash(STYLE),
        if summary.simulated { "This run is simulated. " } else { "" },
        inert_json(&serde_json::to_string(&data)?, |c| c == '<'),
    )?;
    drop(data);
    for (index, chunk) in rows.chunks(STORIES_A_CHUNK).enumerate() {
        let stories: Vec<Story> = chunk.iter().map(&mut story_of).collect();
        let mut packed = GzEncoder::new(Vec::new(), Compression::new(2));
        packed.write_all(&serde_json::to_vec(&stories)?)?;
        writeln!(
            out,
            "<script type=\"text/plain\" id=\"stories-{index}\">{}</script>",
            STANDARD.encode(packed.finish()?)
        )?;
    }
    writeln!(out, "</body>\n</html>")?;
    out.flush()
}
