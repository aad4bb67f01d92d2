//! The key to a plot's series.

use super::{Plot, Series, Shape, style::Style};
use crate::{
    svg::{Area, Font, Svg},
    text::shortened,
};

const ROW_HEIGHT: f64 = 22.0;
/// The sample of a line is long enough to show a dash pattern on both sides of a marker.
const SAMPLE_WIDTH: f64 = 46.0;
/// The legend stays this far from the frame, clear of its ticks.
const INSET: f64 = 16.0;

const MAX_NAME_LETTERS: usize = 44;

pub struct Legend<'a> {
    entries: Vec<Entry<'a>>,
}

/// One line of a legend. A curve and its markers share one.
struct Entry<'a> {
    text: String,
    series: &'a [Series],
}

impl<'a> Legend<'a> {
    pub fn of(plot: &'a Plot) -> Self {
        let entry = |series: &'a [Series]| {
            let name = shortened(&series[0].name, MAX_NAME_LETTERS);
            // Without the remark, a reader would look for it behind the others.
            let is_drawn = series.iter().any(|series| plot.shows(series));
            Entry { text: if is_drawn { name } else { format!("{name} (no entries)") }, series }
        };
        Self { entries: plot.series.chunk_by(|a, b| a.name == b.name && a.style == b.style).map(entry).collect() }
    }

    pub fn height(&self) -> f64 {
        ROW_HEIGHT * self.entries.len() as f64
    }

    /// The places where it could stand in a frame, the best first.
    pub fn corners(&self, frame: Area) -> [Area; 6] {
        let width =
            SAMPLE_WIDTH + 8.0 + self.entries.iter().map(|entry| Font::START.width(&entry.text)).fold(0.0, f64::max);
        let height = self.height();
        let left = frame.left + INSET;
        let right = frame.right() - INSET - width;
        let top = frame.top + INSET;
        let bottom = frame.bottom() - INSET - height;
        let middle = (left + right) / 2.0;
        [(right, top), (left, top), (middle, top), (left, bottom), (right, bottom), (middle, bottom)]
            .map(|(left, top)| Area { left, top, width, height })
    }

    pub fn draw(&self, svg: &mut Svg, Area { left, top, .. }: Area) {
        for (row, entry) in self.entries.iter().enumerate() {
            let y = top + (row as f64 + 0.5) * ROW_HEIGHT;
            for series in entry.series {
                match series.shape {
                    Shape::Markers => Style(series.style).marker(svg, [left + SAMPLE_WIDTH / 2.0, y]),
                    _ => svg.line(&[[left, y], [left + SAMPLE_WIDTH, y]], &Style(series.style).line()),
                }
            }
            svg.text([left + SAMPLE_WIDTH + 8.0, y], &entry.text, Font::START);
        }
    }
}
