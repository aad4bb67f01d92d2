//! A display's canvas, which is filled row by row, and ends with the legend of the marks that were used.

use std::collections::BTreeSet;

use super::{Heading, marks::Mark};
use crate::{
    Axis,
    frame::Frame,
    svg::{Area, Font, Svg},
    text::shortened,
};

const WIDTH: f64 = 1150.0;
pub const AXES: [&str; 3] = ["x [mm]", "y [mm]", "z [mm]"];
const HEADING_HEIGHT: f64 = 76.0;
/// The room that a frame's title and labels need around it, and that a colour bar needs to its right.
const ABOVE: f64 = 32.0;
const BELOW: f64 = 61.0;
const LEFT: f64 = 84.0;
pub const COLOUR_BAR: f64 = 100.0;
const RIGHT: f64 = 28.0;
/// A narrower frame has no room for its labels, so it shows more than was asked for.
const MIN_SIDE: f64 = 165.0;

pub struct Page {
    pub svg: Svg,
    pub legend: BTreeSet<Mark>,
    /// A remark beside the legend.
    pub note: String,
    /// Where the next row starts.
    bottom: f64,
}

/// What a view shows along one of its axes.
#[derive(Clone, Copy)]
pub struct Span {
    pub label: &'static str,
    pub ends: [f64; 2],
    /// How long one of its units is.
    pub mm_per_unit: f64,
}

impl Span {
    /// Along x, y or z, which are 0, 1 and 2.
    pub fn along(axis: usize, ends: [f64; 2]) -> Self {
        Self { label: AXES[axis], ends, mm_per_unit: 1.0 }
    }

    fn mm(self) -> f64 {
        (self.ends[1] - self.ends[0]) * self.mm_per_unit
    }
}

/// The largest frame with true proportions in the top left of an area.
pub fn fitted(area: Area, [x, y]: [Span; 2]) -> Frame {
    at_scale([area.left, area.top], [x, y], (area.width / x.mm()).min(area.height / y.mm()))
}

fn at_scale([left, top]: [f64; 2], spans: [Span; 2], pixels_per_mm: f64) -> Frame {
    let [(x, width), (y, height)] = spans.map(|span| {
        let side = (span.mm() * pixels_per_mm).max(MIN_SIDE);
        let half = side / pixels_per_mm / span.mm_per_unit / 2.0;
        let middle = span.ends[0].midpoint(span.ends[1]);
        (Axis::linear(span.label).between(middle - half, middle + half).resolved(), side)
    });
    Frame { area: Area { left, top, width, height }, x, y }
}

impl Page {
    pub fn new(heading: &Heading) -> Self {
        let mut svg = Svg::new(WIDTH, HEADING_HEIGHT);
        svg.text([20.0, 28.0], &shortened(&heading.title, 90), Font::START.sized(22.0));
        svg.text([20.0, 55.0], &shortened(&heading.details, 130), Font { colour: "#444444", ..Font::START });
        Self { svg, legend: BTreeSet::new(), note: String::new(), bottom: HEADING_HEIGHT }
    }

    /// Room for so many frames, in rows of `columns`, each with `beside` pixels to its right.
    pub fn areas(&mut self, count: usize, columns: usize, height: f64, beside: f64) -> Vec<Area> {
        let column_width = (WIDTH - if beside > 0.0 { 0.0 } else { RIGHT }) / columns as f64;
        let row_height = ABOVE + height + BELOW;
        let area = |number: usize| Area {
            left: LEFT + (number % columns) as f64 * column_width,
            top: self.bottom + ABOVE + (number / columns) as f64 * row_height,
            width: column_width - LEFT - beside,
            height,
        };
        let areas = (0..count).map(area).collect();
        self.bottom += count.div_ceil(columns) as f64 * row_height;
        areas
    }

    /// A row of frames at one scale, with `beside` pixels to the right of the last.
    pub fn row(&mut self, views: &[[Span; 2]], max_height: f64, beside: f64) -> Vec<Frame> {
        let room = WIDTH - beside.max(RIGHT) - LEFT * views.len() as f64;
        let tallest = views.iter().map(|[_, y]| y.mm()).fold(0.0, f64::max);
        let mut scale = (room / views.iter().map(|[x, _]| x.mm()).sum::<f64>()).min(max_height / tallest);
        let width = |scale: f64| views.iter().map(|[x, _]| (x.mm() * scale).max(MIN_SIDE)).sum::<f64>();
        // Frames that were widened take their room from the others.
        while width(scale) > room + 1.0 {
            scale *= 0.98;
        }
        let mut left = (room - width(scale)) / 2.0;
        let frame = |&spans: &[Span; 2]| {
            let frame = at_scale([left + LEFT, self.bottom + ABOVE], spans, scale);
            left = frame.area.right();
            frame
        };
        let frames: Vec<Frame> = views.iter().map(frame).collect();
        self.bottom += ABOVE + (tallest * scale).max(MIN_SIDE) + BELOW;
        frames
    }

    pub fn finish(mut self) -> Svg {
        let font = Font::START.sized(15.0);
        let mut left = 32.0;
        let y = self.bottom + 10.0;
        for mark in &self.legend {
            mark.draw(&mut self.svg, &[[left, y]]);
            self.svg.text([left + 15.0, y], mark.name(), font);
            left += font.width(mark.name()) + 50.0;
        }
        if !self.note.is_empty() {
            self.svg.text([WIDTH - RIGHT, y], &self.note, Font { anchor: "end", ..font });
        }
        let has_legend = !self.legend.is_empty() || !self.note.is_empty();
        self.svg.with_height(self.bottom + if has_legend { 30.0 } else { 0.0 })
    }
}
