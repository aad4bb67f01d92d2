//! Two axes that close into a frame, with ticks that point inwards on all four sides.

use crate::{
    axis::ResolvedAxis,
    svg::{Area, FRAME_STROKE, Font, Pixel, Svg},
};

/// About how many pixels lie between two labels, at the least.
const LABEL_SPACING: Pixel = [58.0, 44.0];
/// Where labels have fewer pixels each, every second is left out.
const MIN_LABEL_WIDTH: f64 = 40.0;

pub struct Frame {
    pub area: Area,
    pub x: ResolvedAxis,
    pub y: ResolvedAxis,
}

impl Frame {
    pub fn pixel(&self, x: f64, y: f64) -> Pixel {
        let Area { left, width, height, .. } = self.area;
        [left + self.x.position(x) * width, self.area.bottom() - self.y.position(y) * height]
    }

    /// Whether a point lies inside the frame or on it.
    pub fn contains(&self, x: f64, y: f64) -> bool {
        [self.x.position(x), self.y.position(y)].iter().all(|position| (-1e-6..=1.0 + 1e-6).contains(position))
    }

    /// The area between two values of x and two of y.
    pub fn patch(&self, x: [f64; 2], y: [f64; 2]) -> Area {
        let [left, bottom] = self.pixel(x[0], y[0]);
        let [right, top] = self.pixel(x[1], y[1]);
        Area { left, top, width: right - left, height: bottom - top }
    }

    /// Call it after drawing the data, so that they do not cover the ticks.
    pub fn draw(&self, svg: &mut Svg, title: &str) {
        let Area { left, top, width, height } = self.area;
        let right = self.area.right();
        let bottom = self.area.bottom();
        let major = (height / 36.0).min(10.0);
        svg.rectangle(self.area, FRAME_STROKE);
        let ticks = self.x.ticks((width / LABEL_SPACING[0]).max(4.0));
        let labels = ticks.iter().filter(|tick| tick.label.is_some()).count();
        let mut is_shown = [true, width / labels as f64 >= MIN_LABEL_WIDTH].into_iter().cycle();
        for tick in ticks {
            let x = left + tick.position * width;
            let length = if tick.label.is_some() { major } else { major / 2.0 };
            svg.line(&[[x, bottom], [x, bottom - length]], FRAME_STROKE);
            svg.line(&[[x, top], [x, top + length]], FRAME_STROKE);
            let label = tick.label.filter(|_| is_shown.next() == Some(true) && !self.x.label.is_empty());
            label.inspect(|label| label.draw(svg, [x, bottom + 15.0], Font::MIDDLE));
        }
        for tick in self.y.ticks((height / LABEL_SPACING[1]).max(4.0)) {
            let y = bottom - tick.position * height;
            let length = if tick.label.is_some() { major } else { major / 2.0 };
            svg.line(&[[left, y], [left + length, y]], FRAME_STROKE);
            svg.line(&[[right, y], [right - length, y]], FRAME_STROKE);
            tick.label.inspect(|label| label.draw(svg, [left - 6.0, y], Font::END));
        }
        svg.text([right, bottom + 40.0], &self.x.label, Font::END.sized(18.0));
        svg.text([left - 60.0, top], &self.y.label, Font::END.sized(18.0).rotated(-90.0));
        svg.text([left, top - 15.0], title, Font::START);
    }
}
