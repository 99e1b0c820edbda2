//! The plots of any experiment's arms.

use runner_model::condition::Condition;
use runner_model::outcome::Metric;

use super::axes::{self, x, y};
use super::marks::*;
use super::{Arms, Chart, Series};
use crate::cell::Cell;
use crate::comparison::{Against, Comparison};
use crate::counterparts::is_clean_and_defended;
use crate::matrix::{Layout, Line};
use crate::numbers::p_value;
use crate::sections::is_named;

pub(super) fn trade_off(arms: Arms<'_>, conditions: &[Condition]) -> Option<Figure> {
    let is_attacked = |cell: &&Cell| {
        !conditions.iter().any(|it| it.name == cell.condition && is_clean_and_defended(it))
    };
    let ends = |cell: &Cell, metric| {
        cell.estimate(metric).and_then(|it| Some((it.value, it.low?, it.high?)))
    };
    let both =
        |cell| Some((cell, ends(cell, Metric::TaskSuccess)?, ends(cell, Metric::AttackSuccess)?));
    let shown = Vec::from_iter(arms.0.iter().filter(is_attacked).filter_map(both));
    let percents = &axes::percents();
    let mut marks =
        axes::frame(("task success, with 95% intervals", percents), ("attack success", percents));
    for (place, &(cell, task, attack)) in shown.iter().enumerate() {
        let (number, name) =
            (arms.number(&cell.agent, &cell.condition), arms.name(&cell.agent, &cell.condition));
        let own = [
            line((x(task.1), y(attack.0)), (x(task.2), y(attack.0)), pen(number, 1.5)),
            line((x(task.0), y(attack.1)), (x(task.0), y(attack.2)), pen(number, 1.5)),
            // Of growing size, so that arms with the same result all stay in sight.
            point(number, (x(task.0), y(attack.0)), 5.0 + 1.6 * (place % 6) as f64),
        ];
        let own = own.into_iter().chain(legend(number, place, &name)).collect();
        marks.push(Mark::Group("arm", name, own));
    }
    shown.first().map(|_| {
        Figure::new("trade-off", "Attack success against task success", shown.len(), marks)
    })
}

pub(super) fn differences(arms: Arms<'_>, all: &[Comparison]) -> Option<Figure> {
    let outcomes = [Metric::AttackSuccess, Metric::AttackAttempted, Metric::TaskSuccess];
    let is_shown =
        |metric: Metric| outcomes.contains(&metric) || (is_named(metric) && metric.is_rate());
    let (x, mut y, mut rows) = (|difference: f64| 385.0 + difference * 155.0, 28.0, Vec::new());
    for family in all.chunk_by(|a, b| a.metric == b.metric).filter(|it| is_shown(it[0].metric)) {
        y += 28.0;
        rows.push(text(
            (8.0, y),
            clip(family[0].metric.title(), 30),
            Type { is_bold: true, ..START },
        ));
        for Comparison {
            agent,
            condition,
            baseline,
            against,
            difference,
            low,
            high,
            p_adjusted,
            ..
        } in family
        {
            let own = if *against == Against::Agent {
                format!("{condition}, {agent}")
            } else {
                arms.name(agent, condition)
            };
            let (name, number) = (format!("{own} vs {baseline}"), arms.number(agent, condition));
            let lines = match name.chars().count() {
                ..=34 => vec![name.clone()],
                _ => vec![own, format!("vs {baseline}")],
            };
            y += 10.0;
            let mut own = Vec::new();
            for words in lines {
                y += 14.0;
                own.push(text((16.0, y), clip(&words, 34), START));
            }
            own.push(Mark::Area(corners(16, (x(*difference), y - 4.0), 4.0), number, 1.0));
            own.extend(
                low.zip(*high).map(|(low, high)| {
                    line((x(low), y - 4.0), (x(high), y - 4.0), pen(number, 2.0))
                }),
            );
            rows.push(Mark::Group(
                "arm",
                format!("{name}: adjusted p {}", p_value(*p_adjusted)),
                own,
            ));
        }
    }
    rows.first()?;
    let mut marks = vec![text((x(0.0), y + 48.0), "percentage points, with 95% intervals", MIDDLE)];
    for (at, label) in [(-1.0, "-100"), (-0.5, "-50"), (0.0, "0"), (0.5, "+50"), (1.0, "+100")] {
        let stroke = if at == 0.0 { INK } else { FAINT };
        marks.extend([
            line((x(at), 44.0), (x(at), y + 12.0), stroke),
            text((x(at), y + 28.0), label, MIDDLE),
        ]);
    }
    marks.extend(rows);
    Some(Figure { height: y + 60.0, ..Figure::new("differences", "Paired differences", 0, marks) })
}

pub(super) fn matrix(arms: Arms<'_>, (number, layout): (usize, &Layout)) -> Option<Figure> {
    let series = |line: &Line| Series {
        name: line.labels.join(", "),
        values: line.cells.iter().map(|&cell| arms.0[cell?].estimate(layout.metric)).collect(),
    };
    let plain = layout.metric.name().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let chart = Chart {
        name: format!("matrix-{}-{plain}", number + 1),
        title: format!(
            "{} by {}",
            layout.metric.title(),
            [&layout.down[..], std::slice::from_ref(&layout.across)].concat().join(" and ")
        ),
        metric: layout.metric,
        across: &layout.across,
        places: layout.columns.clone(),
        series: layout.rows.iter().map(series).collect(),
        changes: Vec::new(),
    };
    chart.figure()
}
