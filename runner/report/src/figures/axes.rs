//! The frame that most plots share.

use super::marks::*;

pub(super) const LEFT: f64 = 70.0;
pub(super) const RIGHT: f64 = 360.0;
pub(super) const TOP: f64 = 50.0;
pub(super) const BOTTOM: f64 = 330.0;

/// From a share of the frame's width.
pub(super) fn x(share: f64) -> f64 {
    LEFT + share * (RIGHT - LEFT)
}

pub(super) fn y(share: f64) -> f64 {
    BOTTOM - share * (BOTTOM - TOP)
}

pub(super) fn percents() -> Vec<(f64, String)> {
    Vec::from_iter((0..=4).map(|step| (f64::from(step) / 4.0, format!("{}%", step * 25))))
}

/// Each axis has its name, and its ticks as shares of its length.
pub(super) fn frame(across: (&str, &[(f64, String)]), up: (&str, &[(f64, String)])) -> Vec<Mark> {
    let mut marks = vec![
        text((x(0.5), BOTTOM + 46.0), across.0, MIDDLE),
        text((14.0, y(0.5)), up.0, Type { angle: 90.0, ..MIDDLE }),
    ];
    for (at, label) in across.1 {
        marks.extend([
            line((x(*at), TOP), (x(*at), BOTTOM), FAINT),
            text((x(*at), BOTTOM + 24.0), label, MIDDLE),
        ]);
    }
    for (at, label) in up.1 {
        marks.extend([
            line((LEFT, y(*at)), (RIGHT, y(*at)), FAINT),
            text((LEFT - 8.0, y(*at) + 4.0), label, END),
        ]);
    }
    marks
}

/// Round ends that hold `least` and `most`, and the ticks between them.
pub(super) fn span(least: f64, most: f64) -> (f64, f64, Vec<(f64, String)>) {
    let most = if most > least { most } else { least + 1.0 };
    let power = 10_f64.powf(((most - least) / 5.0).log10().floor());
    let step =
        [1.0, 2.0, 5.0].into_iter().find(|it| (most - least) / (it * power) <= 6.0).unwrap_or(10.0)
            * power;
    let (first, last) = ((least / step).floor(), (most / step).ceil());
    let decimals = (-step.log10().floor()).clamp(0.0, 9.0) as usize;
    let tick = |at: u32| {
        (
            f64::from(at) / (last - first),
            format!("{:.decimals$}", (first + f64::from(at)) * step + 0.0),
        )
    };
    (first * step, last * step, (0..=((last - first) as u32).min(12)).map(tick).collect())
}
