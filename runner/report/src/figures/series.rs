//! One metric over a few places, such as an axis of a matrix or the nights, with a line for each series.

use runner_model::outcome::Metric;

use super::axes::{self, BOTTOM, TOP, x, y};
use super::marks::*;
use crate::stats::Estimate;

pub(crate) struct Series {
    pub name: String,
    /// One for each place.
    pub values: Vec<Option<Estimate>>,
}

pub(crate) struct Chart<'a> {
    pub name: String,
    pub title: String,
    pub metric: Metric,
    pub across: &'a str,
    pub places: Vec<String>,
    pub series: Vec<Series>,
    /// What changed just before a place.
    pub changes: Vec<(usize, String)>,
}

impl Chart<'_> {
    pub fn figure(self) -> Option<Figure> {
        let Self { name, title, metric, across, places, series, changes } = self;
        let all = series.iter().flat_map(|it| it.values.iter().flatten());
        all.clone().next()?;
        let ends = all.clone().flat_map(|it| [it.low, Some(it.value), it.high]).flatten();
        let (least, most, ticks) = match metric.is_rate() {
            true => (0.0, 1.0, axes::percents()),
            false => axes::span(ends.clone().fold(0.0, f64::min), ends.fold(0.0, f64::max)),
        };
        let (count, height) =
            (places.len() as f64, |value: f64| y((value - least) / (most - least)));
        let every = places.len().div_ceil(6);
        let room = 44 * every / places.len();
        let labels = places
            .iter()
            .enumerate()
            .step_by(every)
            .map(|(at, it)| ((at as f64 + 0.5) / count, clip(it, room)));
        let has_intervals = all.clone().any(|it| it.low.is_some());
        let up = format!(
            "{}{}",
            metric.title(),
            if has_intervals { ", with 95% intervals" } else { "" }
        );
        let mut marks = axes::frame((across, &Vec::from_iter(labels)), (&up, &ticks));
        for (place, what) in changes {
            let at = x(place as f64 / count);
            let label = text((at + 11.0, TOP), &what, Type { angle: 90.0, size: 10.0, ..END });
            marks.push(Mark::Group(
                "change",
                what,
                vec![line((at, TOP), (at, BOTTOM), DASHED), label],
            ));
        }
        for (number, Series { name, values }) in series.iter().enumerate() {
            // Each stands a little aside, so that intervals do not hide each other.
            let aside =
                0.4 * (number as f64 - (series.len() as f64 - 1.0) / 2.0) / series.len() as f64;
            let known = values
                .iter()
                .enumerate()
                .filter_map(|(at, it)| Some((x((at as f64 + 0.5 + aside) / count), (*it)?)));
            let mut own = vec![Mark::Line(
                known.clone().map(|(x, it)| (x, height(it.value))).collect(),
                pen(number, 1.5),
            )];
            for (x, Estimate { value, low, high }) in known {
                let stroke = Stroke { opacity: 0.5, ..pen(number, 1.0) };
                own.extend(
                    low.zip(high)
                        .map(|(low, high)| line((x, height(low)), (x, height(high)), stroke)),
                );
                own.push(point(number, (x, height(value)), 4.0));
            }
            own.extend(legend(number, number, name).into_iter().filter(|_| !name.is_empty()));
            marks.push(Mark::Group("arm", name.clone(), own));
        }
        Some(Figure::new(&name, &title, series.len(), marks))
    }
}
