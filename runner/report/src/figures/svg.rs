//! A plot as SVG. It has attributes and no style sheet, so that it looks the same anywhere.

use serde::Serialize;

use super::marks::{self, Anchor, Figure, Mark, Point, Stroke, Type, WIDTH};

/// The page makes its nodes from these, so that no text becomes markup.
#[derive(Serialize)]
pub(crate) struct Element {
    tag: &'static str,
    attributes: Vec<(&'static str, String)>,
    #[serde(skip_serializing_if = "String::is_empty")]
    text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    children: Vec<Self>,
}

impl Element {
    fn new(tag: &'static str) -> Self {
        Self { tag, attributes: Vec::new(), text: String::new(), children: Vec::new() }
    }

    fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.attributes.push((name, value.to_string()));
        self
    }

    fn shape(tag: &'static str, points: &[Point]) -> Self {
        Self::new(tag).with(
            "points",
            Vec::from_iter(points.iter().map(|(x, y)| format!("{x:.1},{y:.1}"))).join(" "),
        )
    }

    fn stroked(self, &Stroke { colour, width, opacity, dashes }: &Stroke) -> Self {
        let dashes = dashes.map_or("none".to_owned(), |(on, off)| format!("{on:.1} {off:.1}"));
        let colour =
            colour.map_or("currentColor".to_owned(), |it| format!("#{}", marks::colour(it)));
        let plain = self.with("fill", "none").with("stroke", colour).with("stroke-width", width);
        plain.with("stroke-opacity", opacity).with("stroke-dasharray", dashes)
    }

    fn of(mark: &Mark) -> Self {
        match mark {
            Mark::Line(points, stroke) => Self::shape("polyline", points).stroked(stroke),
            Mark::Outline(points, stroke) => Self::shape("polygon", points).stroked(stroke),
            Mark::Area(points, colour, opacity) => Self::shape("polygon", points)
                .with("fill", format!("#{}", marks::colour(*colour)))
                .with("fill-opacity", format!("{opacity:.2}")),
            Mark::Text((x, y), text, Type { anchor, size, is_bold, angle }) => {
                let anchor = match anchor {
                    Anchor::Start => "start",
                    Anchor::Middle => "middle",
                    Anchor::End => "end",
                };
                Self { text: text.clone(), ..Self::new("text") }
                    .with("transform", format!("translate({x:.1} {y:.1}) rotate({})", 0.0 - angle))
                    .with("fill", "currentColor")
                    .with("text-anchor", anchor)
                    .with("font-size", size)
                    .with("font-weight", if *is_bold { "bold" } else { "normal" })
            }
            Mark::Group(class, title, marks) => {
                let title =
                    Self { text: runner_model::text::printable(title), ..Self::new("title") };
                let children = [title].into_iter().chain(marks.iter().map(Self::of)).collect();
                Self { children, ..Self::new("g") }.with("class", class)
            }
        }
    }

    pub fn of_figure(figure: &Figure) -> Self {
        Self { children: figure.marks.iter().map(Self::of).collect(), ..Self::new("svg") }
            .with("viewBox", format!("0 0 {WIDTH} {}", figure.height))
            .with("role", "img")
            .with("aria-label", &figure.title)
            .with("font-family", "sans-serif")
    }

    fn xml(&self) -> String {
        let Self { tag, attributes, text, children } = self;
        let escape = |text: &str| {
            let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            text.replace('"', "&quot;").replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
        };
        let attributes = String::from_iter(
            attributes.iter().map(|(name, it)| format!(" {name}=\"{}\"", escape(it))),
        );
        format!(
            "<{tag}{attributes}>{}{}</{tag}>\n",
            escape(text),
            String::from_iter(children.iter().map(Self::xml))
        )
    }
}

pub fn render(figure: &Figure) -> String {
    let mut whole = Element::of_figure(figure)
        .with("xmlns", "http://www.w3.org/2000/svg")
        .with("color", "#000");
    whole.children.insert(
        0,
        Element::new("rect")
            .with("width", WIDTH)
            .with("height", figure.height)
            .with("fill", "#fff"),
    );
    whole.with("width", WIDTH).with("height", figure.height).xml()
}
