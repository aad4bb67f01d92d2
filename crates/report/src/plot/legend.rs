//! The key to a plot's series.

use super::{Series, Shape, style::Style};
use crate::{
    svg::{Area, Font, Svg},
    text::shortened,
};

const ROW: f64 = 22.0;
/// Long enough to show a dash pattern on both sides of a marker.
const KEY: f64 = 46.0;
/// Clear of the frame's ticks.
const INSET: f64 = 16.0;

/// The series of each entry.
pub struct Legend<'a>(Vec<&'a [Series]>);

impl<'a> Legend<'a> {
    pub fn of(series: &'a [Series]) -> Self {
        Self(series.chunk_by(|a, b| a.name == b.name && a.style == b.style).collect())
    }

    pub fn height(&self) -> f64 {
        ROW * self.0.len() as f64
    }

    /// Where it could stand in a frame, best first.
    pub fn corners(&self, frame: Area) -> [Area; 6] {
        let width = KEY + 8.0 + self.0.iter().map(|entry| Font::START.width(&name(entry))).fold(0.0, f64::max);
        let height = self.height();
        let (left, right) = (frame.left + INSET, frame.right() - INSET - width);
        let (top, bottom) = (frame.top + INSET, frame.bottom() - INSET - height);
        let middle = (left + right) / 2.0;
        [(right, top), (left, top), (middle, top), (left, bottom), (right, bottom), (middle, bottom)]
            .map(|(left, top)| Area { left, top, width, height })
    }

    pub fn draw(&self, svg: &mut Svg, Area { left, top, .. }: Area) {
        for (row, entry) in self.0.iter().enumerate() {
            let y = top + (row as f64 + 0.5) * ROW;
            for series in *entry {
                match series.shape {
                    Shape::Markers => Style(series.style).marker(svg, [left + KEY / 2.0, y]),
                    _ => svg.line(&[[left, y], [left + KEY, y]], &Style(series.style).line()),
                }
            }
            svg.text([left + KEY + 8.0, y], &name(entry), Font::START);
        }
    }
}

fn name(entry: &[Series]) -> String {
    shortened(&entry[0].name, 44)
}
