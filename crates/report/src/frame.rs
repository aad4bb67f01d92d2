//! Two axes that close into a frame, with ticks that point inwards on all four sides.

use crate::{
    axis::Ruler,
    svg::{Area, Font, Pixel, RULE, Svg},
};

/// About how many pixels lie between two labels, at the least.
const LABEL_SPACING: Pixel = [58.0, 44.0];

pub struct Frame {
    pub area: Area,
    pub x: Ruler,
    pub y: Ruler,
}

impl Frame {
    pub fn pixel(&self, x: f64, y: f64) -> Pixel {
        let Area { left, width, height, .. } = self.area;
        [left + self.x.place(x) * width, self.area.bottom() - self.y.place(y) * height]
    }

    /// The area between two values of x and two of y.
    pub fn patch(&self, x: [f64; 2], y: [f64; 2]) -> Area {
        let ([left, bottom], [right, top]) = (self.pixel(x[0], y[0]), self.pixel(x[1], y[1]));
        Area { left, top, width: right - left, height: bottom - top }
    }

    /// Draws over the data, so it comes after them.
    pub fn draw(&self, svg: &mut Svg, title: &str) {
        let Area { left, top, width, height } = self.area;
        let (right, bottom) = (self.area.right(), self.area.bottom());
        let major = (height / 36.0).min(10.0);
        svg.rectangle(self.area, RULE);
        for tick in self.x.ticks((width / LABEL_SPACING[0]).max(4.0)) {
            let (x, length) = (left + tick.at * width, if tick.label.is_some() { major } else { major / 2.0 });
            svg.line(&[[x, bottom], [x, bottom - length]], RULE);
            svg.line(&[[x, top], [x, top + length]], RULE);
            let label = tick.label.filter(|_| !self.x.label.is_empty());
            label.inspect(|label| label.draw(svg, [x, bottom + 15.0], Font::MIDDLE));
        }
        for tick in self.y.ticks((height / LABEL_SPACING[1]).max(4.0)) {
            let (y, length) = (bottom - tick.at * height, if tick.label.is_some() { major } else { major / 2.0 });
            svg.line(&[[left, y], [left + length, y]], RULE);
            svg.line(&[[right, y], [right - length, y]], RULE);
            tick.label.inspect(|label| label.draw(svg, [left - 6.0, y], Font::END));
        }
        svg.text([right, bottom + 40.0], &self.x.label, Font::END.sized(18.0));
        svg.text([left - 60.0, top], &self.y.label, Font::END.sized(18.0).turned(-90.0));
        svg.text([left, top - 15.0], title, Font::START);
    }
}
