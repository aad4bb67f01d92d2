//! A canvas. Places are in pixels from its top left corner.

use crate::text::escaped;

pub type Pixel = [f64; 2];

pub const FONT_SIZE: f64 = 16.0;
/// The attributes of frames and ticks.
pub const RULE: &str = r#"fill="none" stroke="black" stroke-width="1.1""#;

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

    pub fn turned(self, angle: f64) -> Self {
        Self { angle, ..self }
    }

    /// A generous guess, since the reader's program chooses the typeface.
    pub fn width(&self, text: &str) -> f64 {
        0.56 * self.size * text.chars().count() as f64
    }
}

pub struct Svg(String);

impl Svg {
    pub fn new(width: f64, height: f64) -> Self {
        let mut svg = Self(format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width:.0}\" height=\"{height:.0}\" \
             viewBox=\"0 0 {width:.0} {height:.0}\" font-family=\"Helvetica, Arial, Liberation Sans, sans-serif\">\n"
        ));
        svg.rectangle(Area { left: 0.0, top: 0.0, width, height }, r#"fill="white""#);
        svg
    }

    pub fn rectangle(&mut self, area: Area, paint: &str) {
        self.0 += &format!("<rect {} {paint}/>\n", area.attributes());
    }

    /// A rectangle that meets its neighbours without a seam.
    pub fn tile(&mut self, area: Area, paint: &str) {
        let area = Area { width: area.width + 0.1, height: area.height + 0.1, ..area };
        self.rectangle(area, &format!("{paint} shape-rendering=\"crispEdges\""));
    }

    pub fn circle(&mut self, [x, y]: Pixel, radius: f64, paint: &str) {
        self.0 += &format!("<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"{radius:.1}\" {paint}/>\n");
    }

    pub fn line(&mut self, through: &[Pixel], paint: &str) {
        self.0 += &format!("<polyline points=\"{}\" {paint}/>\n", points(through));
    }

    pub fn polygon(&mut self, corners: &[Pixel], paint: &str) {
        self.0 += &format!("<polygon points=\"{}\" {paint}/>\n", points(corners));
    }

    pub fn text(&mut self, at: Pixel, text: &str, font: Font) {
        self.markup(at, &escaped(text), font);
    }

    pub fn power_of_ten(&mut self, at: Pixel, exponent: &str, font: Font) {
        let (rise, size) = (0.42 * font.size, 0.72 * font.size);
        self.markup(at, &format!("10<tspan dy=\"-{rise:.1}\" font-size=\"{size:.1}\">{exponent}</tspan>"), font);
    }

    fn markup(&mut self, [x, y]: Pixel, markup: &str, Font { size, anchor, angle, colour }: Font) {
        // Slide programs ignore `dominant-baseline`, so the baseline is lowered by hand.
        self.0 += &format!(
            "<text transform=\"translate({x:.1} {y:.1}) rotate({angle:.0})\" y=\"{:.1}\" font-size=\"{size:.1}\" \
             text-anchor=\"{anchor}\" fill=\"{colour}\">{markup}</text>\n",
            0.35 * size
        );
    }

    /// Hides what `draw` puts outside the area. A `clipPath` would need a name that is unique in the whole page.
    pub fn clipped(&mut self, area: Area, draw: impl FnOnce(&mut Self)) {
        let Area { left, top, width, height } = area;
        self.0 += &format!("<svg {} viewBox=\"{left:.1} {top:.1} {width:.1} {height:.1}\">\n", area.attributes());
        draw(self);
        self.0 += "</svg>\n";
    }

    pub fn finish(self) -> String {
        self.0 + "</svg>\n"
    }
}

fn points(pixels: &[Pixel]) -> String {
    pixels.iter().map(|[x, y]| format!("{x:.1},{y:.1}")).collect::<Vec<_>>().join(" ")
}
