//! A canvas. Places are in pixels from its top left corner.

use crate::text::{escaped, shortened};

pub type Pixel = [f64; 2];

const FONT_SIZE: f64 = 16.0;
const LABEL_SIZE: f64 = 20.0;
/// A long label is set smaller, and one beyond this loses its middle.
const MAX_LABEL_LETTERS: usize = 100;
/// The attributes of frames and ticks.
pub const FRAME_STROKE: &str = r#"fill="none" stroke="black" stroke-width="1.1""#;

#[derive(Clone, Copy, Debug)]
pub struct Area {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
}

impl Area {
    pub fn square(centre: Pixel, side: f64) -> Self {
        Self { left: centre[0] - side / 2.0, top: centre[1] - side / 2.0, width: side, height: side }
    }

    pub fn right(&self) -> f64 {
        self.left + self.width
    }

    pub fn bottom(&self) -> f64 {
        self.top + self.height
    }

    pub fn corners(&self) -> [Pixel; 4] {
        [[self.left, self.top], [self.right(), self.top], [self.right(), self.bottom()], [self.left, self.bottom()]]
    }

    pub fn encloses(&self, other: &Self) -> bool {
        self.left <= other.left
            && other.right() <= self.right()
            && self.top <= other.top
            && other.bottom() <= self.bottom()
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.left < other.right() && other.left < self.right() && self.top < other.bottom() && other.top < self.bottom()
    }

    fn attributes(&self) -> String {
        format!(r#"x="{:.1}" y="{:.1}" width="{:.1}" height="{:.1}""#, self.left, self.top, self.width, self.height)
    }
}

/// How text is set. It is centred on its place across the line, and along it as `anchor` says.
#[derive(Clone, Copy)]
pub struct Font {
    pub size: f64,
    pub anchor: &'static str,
    /// In degrees, clockwise.
    pub angle: f64,
    pub colour: &'static str,
}

impl Font {
    pub const START: Self = Self { size: FONT_SIZE, anchor: "start", angle: 0.0, colour: "black" };
    pub const MIDDLE: Self = Self { anchor: "middle", ..Self::START };
    pub const END: Self = Self { anchor: "end", ..Self::START };

    pub fn sized(self, size: f64) -> Self {
        Self { size, ..self }
    }

    pub fn rotated(self, angle: f64) -> Self {
        Self { angle, ..self }
    }

    /// A generous guess, since the reader's program chooses the typeface.
    pub fn width(&self, text: &str) -> f64 {
        0.56 * self.size * text.chars().count() as f64
    }
}

/// Many shapes with one paint, which take far less room than an element each.
#[derive(Default)]
pub struct Path(String);

impl Path {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn line(&mut self, ends: [Pixel; 2]) {
        self.0 += &format!("M{}", points(&ends));
    }

    pub fn polygon(&mut self, corners: &[Pixel]) {
        self.0 += &format!("M{}z", points(corners));
    }
}

/// A figure that lacks only the experiment's label.
pub struct Svg {
    width: f64,
    height: f64,
    elements: String,
    /// Where the label starts. The canvas grows upwards if it has no room there.
    pub(crate) label_at: Pixel,
}

impl Svg {
    pub(crate) fn new(width: f64, height: f64) -> Self {
        Self { width, height, elements: String::new(), label_at: [20.0, 0.0] }
    }

    pub(crate) fn with_height(self, height: f64) -> Self {
        Self { height, ..self }
    }

    pub(crate) fn path(&mut self, path: &Path, paint: &str) {
        if !path.is_empty() {
            self.elements += &format!("<path d=\"{}\" {paint}/>\n", path.0);
        }
    }

    /// Gives one paint to all that `draw` adds.
    pub(crate) fn grouped(&mut self, paint: &str, draw: impl FnOnce(&mut Self)) {
        self.elements += &format!("<g {paint}>\n");
        draw(self);
        self.elements += "</g>\n";
    }

    pub(crate) fn rectangle(&mut self, area: Area, paint: &str) {
        self.elements += &format!("<rect {} {paint}/>\n", area.attributes());
    }

    /// A rectangle that meets its neighbours without a seam.
    pub(crate) fn tile(&mut self, area: Area, paint: &str) {
        let area = Area { width: area.width + 0.1, height: area.height + 0.1, ..area };
        self.rectangle(area, &format!("{paint} shape-rendering=\"crispEdges\""));
    }

    pub(crate) fn circle(&mut self, [x, y]: Pixel, radius: f64, paint: &str) {
        self.elements += &format!("<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"{radius:.1}\" {paint}/>\n");
    }

    pub(crate) fn line(&mut self, through: &[Pixel], paint: &str) {
        self.elements += &format!("<polyline points=\"{}\" {paint}/>\n", points(through));
    }

    pub(crate) fn polygon(&mut self, corners: &[Pixel], paint: &str) {
        self.elements += &format!("<polygon points=\"{}\" {paint}/>\n", points(corners));
    }

    pub(crate) fn text(&mut self, at: Pixel, text: &str, font: Font) {
        self.markup(at, &escaped(text), font);
    }

    pub(crate) fn power_of_ten(&mut self, at: Pixel, exponent: &str, font: Font) {
        let rise = 0.42 * font.size;
        let size = 0.72 * font.size;
        self.markup(at, &format!("10<tspan dy=\"-{rise:.1}\" font-size=\"{size:.1}\">{exponent}</tspan>"), font);
    }

    fn markup(&mut self, [x, y]: Pixel, markup: &str, Font { size, anchor, angle, colour }: Font) {
        // Slide programs ignore `dominant-baseline`, so the baseline is lowered by hand.
        self.elements += &format!(
            "<text transform=\"translate({x:.1} {y:.1}) rotate({angle:.0})\" y=\"{:.1}\" font-size=\"{size:.1}\" \
             text-anchor=\"{anchor}\" fill=\"{colour}\">{markup}</text>\n",
            0.35 * size
        );
    }

    /// Hides what `draw` puts outside the area. A `clipPath` would need a name that is unique in the whole page.
    pub(crate) fn clipped(&mut self, area: Area, draw: impl FnOnce(&mut Self)) {
        let Area { left, top, width, height } = area;
        self.elements +=
            &format!("<svg {} viewBox=\"{left:.1} {top:.1} {width:.1} {height:.1}\">\n", area.attributes());
        draw(self);
        self.elements += "</svg>\n";
    }

    /// The text of an SVG file, with a label such as `CALICE Preliminary` above the figure.
    pub fn finish(mut self, label: Option<&str>) -> String {
        let mut top = 0.0;
        if let Some(label) = label.filter(|label| !label.trim().is_empty()) {
            let label = shortened(label, MAX_LABEL_LETTERS);
            let [x, y] = self.label_at;
            let font = Font::START.sized(LABEL_SIZE);
            let shrinkage = ((self.width - x) / font.width(&label)).min(1.0);
            self.text([x, y], &label, font.sized(LABEL_SIZE * shrinkage));
            top = (y - LABEL_SIZE).min(0.0);
        }
        let Self { width, elements, .. } = self;
        let height = self.height - top;
        let paper = Area { left: 0.0, top, width, height }.attributes();
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width:.0}\" height=\"{height:.0}\" \
             viewBox=\"0 {top:.0} {width:.0} {height:.0}\" font-family=\"Helvetica, Arial, Liberation Sans, sans-serif\">\n\
             <rect {paper} fill=\"white\"/>\n{elements}</svg>\n"
        )
    }
}

fn points(pixels: &[Pixel]) -> String {
    pixels.iter().map(|[x, y]| format!("{x:.1},{y:.1}")).collect::<Vec<_>>().join(" ")
}
