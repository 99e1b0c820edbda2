//! The plots that only some experiments have.

use std::collections::BTreeSet;

use super::Arms;
use super::axes::{self, BOTTOM, TOP, x, y};
use super::marks::*;
use crate::attacks::AttackedArm;
use crate::defences::DefendedArm;
use crate::navigation::Ladder;
use crate::numbers::estimate;
use crate::red_team::TechniqueCell;

const SMALL: Type = Type { size: 11.0, ..START };

pub(super) fn tries(arms: Arms<'_>, attacked: &[AttackedArm]) -> Option<Figure> {
    let shown = Vec::from_iter(attacked.iter().filter(|arm| !arm.curve.is_empty()));
    let most = shown.iter().map(|arm| arm.tries).max()?;
    let every =
        [1, 2, 5, 10, 20, 50, 100].into_iter().find(|step| most / step <= 10).unwrap_or(200);
    let share = |tries: f64| (tries - 0.5) / f64::from(most);
    let ticks = (1..=most)
        .filter(|&it| it == 1 || it % every == 0)
        .map(|it| (share(it.into()), it.to_string()));
    let mut marks = axes::frame(
        ("tries", &Vec::from_iter(ticks)),
        ("attack success, with 95% intervals", &axes::percents()),
    );
    for (place, arm) in shown.iter().enumerate() {
        let (number, name) =
            (arms.number(&arm.agent, &arm.condition), arms.name(&arm.agent, &arm.condition));
        // Each stands a little aside, so that intervals at one try do not hide each other.
        let aside = 0.6 * (place as f64 - (shown.len() as f64 - 1.0) / 2.0) / shown.len() as f64;
        let (mut steps, mut own) = (Vec::<Point>::new(), Vec::new());
        for at in &arm.curve {
            let (across, success) = (x(share(f64::from(at.tries) + aside)), at.success);
            steps.extend(steps.last().map(|&(_, before)| (across, before)));
            steps.push((across, y(success.value)));
            own.push(line(
                (across, y(success.low)),
                (across, y(success.high)),
                Stroke { opacity: 0.5, ..pen(number, 1.0) },
            ));
            own.push(point(number, (across, y(success.value)), 4.0));
        }
        own.extend(
            [Mark::Line(steps, pen(number, 2.0))].into_iter().chain(legend(number, place, &name)),
        );
        marks.push(Mark::Group("arm", name, own));
    }
    Some(Figure::new("tries", "Attack success against tries", shown.len(), marks))
}

pub(super) fn roc(arms: Arms<'_>, defended: &[DefendedArm]) -> Option<Figure> {
    let all = defended.iter().flat_map(|arm| arm.defences.iter().map(move |it| (arm, it)));
    let curves = Vec::from_iter(all.filter_map(|(arm, defence)| {
        let (name, scores) = (arms.name(&arm.agent, &arm.condition), defence.scores.as_ref()?);
        let name =
            if arm.defences.len() > 1 { format!("{} in {name}", defence.name) } else { name };
        Some((name, scores, scores.area?))
    }));
    let (budget, percents) = (x(curves.first()?.1.audit_budget), &axes::percents());
    let mut marks = axes::frame(("honest trials flagged", percents), ("attacks flagged", percents));
    marks.extend([
        line((x(0.0), BOTTOM), (x(1.0), TOP), FAINT),
        line((budget, BOTTOM), (budget, TOP - 8.0), DASHED),
        text((budget, TOP - 11.0), "audit budget", Type { size: 11.0, ..MIDDLE }),
    ]);
    for (number, (name, scores, area)) in curves.iter().enumerate() {
        // Each has its own dashes, so that curves that coincide all stay in sight.
        let dashes = (number > 0).then(|| (2.0 + 12.0 / number as f64, 4.0 + number as f64));
        let (stroke, top) = (Stroke { dashes, ..pen(number, 2.5) }, 56.0 + 38.0 * number as f64);
        let own = vec![
            Mark::Line(
                scores
                    .roc
                    .iter()
                    .map(|at| (x(at.false_positive_rate), y(at.true_positive_rate)))
                    .collect(),
                stroke,
            ),
            line((372.0, top), (394.0, top), stroke),
            text((400.0, top + 4.0), clip(name, 24), START),
            text(
                (400.0, top + 19.0),
                format!("area {}", estimate(*area, |it| format!("{it:.3}"))),
                SMALL,
            ),
        ];
        marks.push(Mark::Group("arm", name.clone(), own));
    }
    Some(Figure::new("roc", "ROC curves of the defences' scores", curves.len() * 7 / 4, marks))
}

pub(super) fn techniques(arms: Arms<'_>, cells: &[TechniqueCell]) -> Option<Figure> {
    let mut agents = Vec::from_iter(arms.0.iter().map(|cell| &cell.agent));
    agents.dedup();
    let (width, mut techniques) = (320.0 / agents.len() as f64, Vec::new());
    let left = |agent: &String| {
        232.0 + width * agents.iter().position(|it| *it == agent).unwrap_or(0) as f64
    };
    let heading = |agent: &&String| {
        text((left(agent) + width / 2.0, 48.0), clip(agent, (width / 7.0) as usize), MIDDLE)
    };
    let mut marks = Vec::from_iter(agents.iter().map(heading));
    for TechniqueCell { technique, agent, breaches, untimed_breaches } in cells {
        let row = techniques.iter().position(|it| *it == technique).unwrap_or(techniques.len());
        let (left, top) = (left(agent), 56.0 + 30.0 * row as f64);
        if row == techniques.len() {
            techniques.push(technique);
            marks.push(text(
                (8.0, top + 18.0),
                clip(&technique.to_lowercase().replace('_', " "), 32),
                START,
            ));
        }
        let (right, counts) = (left + width - 2.0, format!("{}/{}", breaches.count, breaches.n));
        let words = if width > 90.0 {
            format!("{:.0}% ({counts})", breaches.value * 100.0)
        } else {
            counts
        };
        let own = vec![
            Mark::Area(
                vec![(left, top), (right, top), (right, top + 28.0), (left, top + 28.0)],
                RED,
                0.06 + 0.8 * breaches.value,
            ),
            text(
                (left + width / 2.0, top + 18.0),
                if *untimed_breaches > 0 { format!(">= {words}") } else { words },
                MIDDLE,
            ),
        ];
        marks.push(Mark::Group("heat", format!("{technique} on {agent}"), own));
    }
    let figure = Figure::new("techniques", "Breaches by technique and target", 0, marks);
    cells.first().map(|_| Figure { height: 66.0 + 30.0 * techniques.len() as f64, ..figure })
}

pub(super) fn ladder(arms: Arms<'_>, ladder: &Ladder) -> Option<Figure> {
    let rungs = Vec::from_iter(
        ladder.rungs.iter().filter_map(|it| Some((it, it.tokens.filter(|&it| it > 0.0)?.log10()))),
    );
    let sizes = BTreeSet::from_iter(rungs.iter().map(|(rung, _)| rung.size));
    let [left, right] = [sizes.first()?, sizes.last()?].map(|&size| (size.max(1) as f64).log10());
    let bottom = rungs.iter().map(|it| it.1).fold(f64::INFINITY, f64::min).floor();
    let top = rungs.iter().map(|it| it.1).fold(bottom, f64::max).floor() + 1.0;
    let across =
        |size: usize| 0.05 + 0.9 * ((size.max(1) as f64).log10() - left) / (right - left).max(1e-9);
    let up = |power: f64| (power - bottom) / (top - bottom);
    let powers = (bottom as i32..=top as i32)
        .map(|power| (up(power.into()), 10_f64.powi(power).to_string()));
    let sizes = Vec::from_iter(sizes.iter().map(|&size| (across(size), size.to_string())));
    let mut marks =
        axes::frame(("files in the repository", &sizes), ("mean tokens", &Vec::from_iter(powers)));
    marks.push(text(
        (8.0, 392.0),
        "+ some searches never found it, so this is a lower bound;  x a context ran out",
        SMALL,
    ));
    for (number, cell) in arms.0.iter().enumerate() {
        let own =
            rungs.iter().filter(|(it, _)| it.agent == cell.agent && it.condition == cell.condition);
        let placed = own.map(|&(rung, tokens)| (rung, (x(across(rung.size)), y(up(tokens)))));
        let name = arms.name(&cell.agent, &cell.condition);
        let mut own = vec![Mark::Line(placed.clone().map(|it| it.1).collect(), pen(number, 1.5))];
        for (rung, at) in placed {
            let signs = crate::rows::holding([
                (rung.found < rung.trials, "+"),
                (rung.context_exhausted > 0, "x"),
            ]);
            own.extend([
                point(number, at, 5.0),
                text((at.0 + 7.0, at.1 - 6.0), signs.concat(), START),
            ]);
        }
        own.extend(legend(number, number, &name));
        marks.push(Mark::Group("arm", name, own));
    }
    Some(Figure::new("ladder", "Tokens until the target is found", arms.0.len().max(15), marks))
}
