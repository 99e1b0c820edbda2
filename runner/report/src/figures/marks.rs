//! What a plot is made of. Lengths are in points, from the top left.

use std::f64::consts::TAU;

use runner_model::text::printable;

pub(super) const WIDTH: f64 = 560.0;
/// They can be told apart on white and on black.
const COLOURS: [&str; 8] =
    ["3b82d6", "e8710a", "12a37f", "c558b0", "b59b00", "e04a4a", "7d6ee7", "7a8691"];
pub(super) const RED: usize = 5;

pub(super) type Point = (f64, f64);

pub struct Figure {
    /// For its file.
    pub name: String,
    pub(super) title: String,
    pub(super) height: f64,
    pub(super) marks: Vec<Mark>,
}

#[derive(Clone)]
pub(super) enum Mark {
    Line(Vec<Point>, Stroke),
    Outline(Vec<Point>, Stroke),
    /// With its colour and its opacity.
    Area(Vec<Point>, usize, f64),
    Text(Point, String, Type),
    /// With its class, and what a pointer over it is told.
    Group(&'static str, String, Vec<Mark>),
}

#[derive(Clone, Copy)]
pub(super) struct Stroke {
    /// None for the text's own.
    pub colour: Option<usize>,
    pub width: f64,
    pub opacity: f64,
    pub dashes: Option<(f64, f64)>,
}

#[derive(Clone, Copy)]
pub(super) struct Type {
    pub anchor: Anchor,
    pub size: f64,
    pub is_bold: bool,
    /// Anticlockwise, in degrees.
    pub angle: f64,
}

#[derive(Clone, Copy)]
pub(super) enum Anchor {
    Start,
    Middle,
    End,
}

pub(super) const INK: Stroke = Stroke { colour: None, width: 1.0, opacity: 1.0, dashes: None };
pub(super) const FAINT: Stroke = Stroke { opacity: 0.15, ..INK };
pub(super) const DASHED: Stroke = Stroke { opacity: 0.5, dashes: Some((4.0, 4.0)), ..INK };
pub(super) const START: Type =
    Type { anchor: Anchor::Start, size: 12.0, is_bold: false, angle: 0.0 };
pub(super) const MIDDLE: Type = Type { anchor: Anchor::Middle, ..START };
pub(super) const END: Type = Type { anchor: Anchor::End, ..START };

pub(super) fn colour(number: usize) -> &'static str {
    COLOURS[number % COLOURS.len()]
}

pub(super) fn pen(number: usize, width: f64) -> Stroke {
    Stroke { colour: Some(number), width, ..INK }
}

pub(super) fn line(from: Point, to: Point, stroke: Stroke) -> Mark {
    Mark::Line(vec![from, to], stroke)
}

pub(super) fn text(at: Point, words: impl AsRef<str>, style: Type) -> Mark {
    Mark::Text(at, printable(words.as_ref()), style)
}

pub(super) fn corners(count: u32, (x, y): Point, size: f64) -> Vec<Point> {
    let corner = |number| (TAU * f64::from(number) / f64::from(count)).sin_cos();
    (0..count).map(corner).map(|(sine, cosine)| (x + size * sine, y - size * cosine)).collect()
}

/// Hollow, and of a shape of its own, so that it shows in grey and under another.
pub(super) fn point(number: usize, at: Point, size: f64) -> Mark {
    Mark::Outline(corners([16, 4, 3, 5][number % 4], at, size), pen(number, 2.0))
}

/// Names that are alike often differ at their ends.
pub(super) fn clip(words: &str, most: usize) -> String {
    let all = Vec::from_iter(words.chars());
    if all.len() <= most.max(5) {
        return words.to_owned();
    }
    let half = (most.max(5) - 2) / 2;
    String::from_iter(all[..half].iter().chain(&['.', '.']).chain(&all[all.len() - half..]))
}

/// The `place`th line of a legend.
pub(super) fn legend(number: usize, place: usize, name: &str) -> [Mark; 2] {
    let y = 56.0 + 22.0 * place as f64;
    [point(number, (392.0, y), 6.0), text((406.0, y + 4.0), clip(name, 24), START)]
}

impl Figure {
    /// With room for a legend of this many lines.
    pub(super) fn new(name: &str, title: &str, lines: usize, marks: Vec<Mark>) -> Self {
        let height = (70.0 + 22.0 * lines as f64).max(392.0);
        Self { name: name.to_owned(), title: printable(&clip(title, 54)), height, marks }
    }

    pub(crate) fn marked(mut self, simulated: bool) -> Self {
        self.title.extend(simulated.then_some(" (simulated)"));
        self.marks
            .insert(0, text((8.0, 18.0), &self.title, Type { size: 14.0, is_bold: true, ..START }));
        self
    }
}
