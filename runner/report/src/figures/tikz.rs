//! A plot as a TikZ picture, for `\input` in a paper, whose own fonts it then has.

use super::marks::{Anchor, Figure, Mark, Point, Stroke, Type, WIDTH, colour};
use crate::formats::latex::escape;

/// Makes it about as wide as a page's text, and its type about as large as a footnote's.
const SCALE: f64 = 0.61;

pub fn render(figure: &Figure) -> String {
    let mut out = format!(
        "% Needs \\usepackage{{tikz}}.\n\\begin{{tikzpicture}}[x={SCALE}pt, y=-{SCALE}pt]\n"
    );
    out.extend(
        (0..8).map(|it| {
            format!("\\definecolor{{arm{it}}}{{HTML}}{{{}}}\n", colour(it).to_uppercase())
        }),
    );
    out += &format!("\\useasboundingbox (0,0) rectangle ({WIDTH},{});\n", figure.height);
    out.extend(figure.marks.iter().map(draw));
    out + "\\end{tikzpicture}\n"
}

fn path(points: &[Point]) -> String {
    Vec::from_iter(points.iter().map(|(x, y)| format!("({x:.1},{y:.1})"))).join(" -- ")
}

fn pen(&Stroke { colour, width, opacity, dashes }: &Stroke) -> String {
    let colour = colour.map_or("black".to_owned(), |it| format!("arm{}", it % 8));
    let dashes = dashes
        .map(|(on, off)| format!(", dash pattern=on {:.1}pt off {:.1}pt", on * SCALE, off * SCALE));
    format!(
        "{colour}, line width={:.2}pt, opacity={opacity}{}",
        width * SCALE,
        dashes.unwrap_or_default()
    )
}

fn draw(mark: &Mark) -> String {
    match mark {
        Mark::Line(points, _) if points.len() < 2 => String::new(),
        Mark::Line(points, stroke) => format!("\\draw[{}] {};\n", pen(stroke), path(points)),
        Mark::Outline(points, stroke) => {
            format!("\\draw[{}] {} -- cycle;\n", pen(stroke), path(points))
        }
        Mark::Area(points, colour, opacity) => {
            format!("\\fill[arm{}, opacity={opacity:.2}] {} -- cycle;\n", colour % 8, path(points))
        }
        Mark::Text(at, words, Type { anchor, size, is_bold, angle }) => {
            let anchor = match anchor {
                Anchor::Start => "base west",
                Anchor::Middle => "base",
                Anchor::End => "base east",
            };
            let (size, weight) = ((size * SCALE).round(), if *is_bold { "\\bfseries" } else { "" });
            let font = format!("\\fontsize{{{size}}}{{{size}}}\\selectfont{weight}");
            let style = format!("anchor={anchor}, inner sep=0, rotate={angle}, font={font}");
            format!("\\node[{style}] at {} {{{}}};\n", path(&[*at]), escape(words))
        }
        Mark::Group(_, _, marks) => marks.iter().map(draw).collect(),
    }
}
