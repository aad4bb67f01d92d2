//! One series of a plot, and the ways to draw it.

use caloscope_core::Histogram;

use super::style::{ARROW_LENGTH, Style};
use crate::{
    Estimate,
    frame::Frame,
    svg::{Area, Pixel, Svg},
};

#[derive(Clone, Debug)]
pub struct Series {
    pub name: String,
    /// Picks colour, dash and marker. Give a thing the same number in every plot.
    pub style: usize,
    pub shape: Shape,
    /// In order of x.
    pub points: Vec<Point>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// A line in the band of its intervals. It breaks off where there is only a limit.
    Curve,
    /// Markers with error bars. A lower limit has an arrow.
    Markers,
    /// A histogram's outline with error bars. Each point is the centre of a bin of this width, which on a
    /// log axis counts decades.
    Steps(f64),
}

#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub x: f64,
    pub y: Estimate,
}

impl Point {
    /// The values that the y axis should span. An interval counts only as far as a factor of three, since one that
    /// rests on a single event would squeeze all else into a corner of a log scale.
    pub(super) fn values_to_span(&self) -> Vec<f64> {
        match (self.y.value, self.y.low, self.y.high) {
            (Some(value), Some(low), Some(high)) if value > 0.0 => vec![low.max(value / 3.0), high.min(value * 3.0)],
            (None, Some(limit), _) => vec![limit / 1.5, limit * 3.0],
            (value, low, high) => [value, low, high].into_iter().flatten().collect(),
        }
    }

    /// The ends of the error bar.
    pub(super) fn error_bar(&self, frame: &Frame) -> Option<[Pixel; 2]> {
        Some([frame.pixel(self.x, self.y.low?), frame.pixel(self.x, self.y.high?)])
    }
}

impl Series {
    /// Filled black points, as is usual for measured data.
    pub const DATA_STYLE: usize = 0;
    /// A solid blue line, for simulation beside data.
    pub const SIMULATION_STYLE: usize = 10;

    /// The line on which a score from 0 to 1 equals a probability in percent.
    pub fn perfect_calibration() -> Self {
        let points = (0..=20).map(|step| f64::from(step) / 20.0).map(|x| Point { x, y: Estimate::exactly(100.0 * x) });
        Self { name: "calibrated".to_owned(), style: 0, shape: Shape::Curve, points: points.collect() }
    }

    /// The share of all entries that lies in each bin.
    pub fn histogram(name: &str, style: usize, histogram: &Histogram) -> Self {
        let total = histogram.counts.iter().sum::<f64>() + histogram.outside;
        let point = |bin: usize| Point {
            x: histogram.centre(bin),
            y: Estimate::with_error(histogram.counts[bin] / total, histogram.variances[bin].sqrt() / total),
        };
        let points = (0..histogram.counts.len()).map(point).collect();
        Self { name: name.to_owned(), style, shape: Shape::Steps(histogram.bin_width()), points }
    }

    /// Markers with their error bars, and a plain line through them.
    pub fn joined(name: &str, style: usize, points: Vec<Point>) -> [Self; 2] {
        let without_error =
            |point: &Point| Point { y: Estimate { value: point.y.value, ..Estimate::default() }, ..*point };
        [(Shape::Curve, points.iter().map(without_error).collect()), (Shape::Markers, points)]
            .map(|(shape, points)| Self { name: name.to_owned(), style, shape, points })
    }

    /// The pieces of the line, which breaks where a point has no value.
    fn lines(&self, frame: &Frame) -> Vec<Vec<Pixel>> {
        let offsets = match self.shape {
            Shape::Curve => vec![0.0],
            Shape::Steps(width) => vec![-width / 2.0, width / 2.0],
            Shape::Markers => return Vec::new(),
        };
        let pixels = |point: &Point| -> Vec<Pixel> {
            offsets
                .iter()
                .filter_map(|offset| Some(frame.pixel(frame.x.shifted(point.x, *offset), point.y.value?)))
                .collect()
        };
        let stretches = self.points.split(|point| point.y.value.is_none()).filter(|stretch| !stretch.is_empty());
        stretches.map(|stretch| stretch.iter().flat_map(pixels).collect()).collect()
    }

    pub(super) fn draw_all(all: &[Self], svg: &mut Svg, frame: &Frame) {
        svg.clipped(frame.area, |svg| {
            all.iter().for_each(|series| series.draw_band(svg, frame));
            all.iter().for_each(|series| series.draw(svg, frame));
        });
        // Markers are not clipped, so that one on the frame stays whole.
        all.iter().filter(|series| series.shape == Shape::Markers).for_each(|series| series.draw_markers(svg, frame));
    }

    fn draw_band(&self, svg: &mut Svg, frame: &Frame) {
        if self.shape != Shape::Curve {
            return;
        }
        for stretch in self.points.split(|point| point.error_bar(frame).is_none()).filter(|stretch| stretch.len() > 1) {
            let bars = stretch.iter().filter_map(|point| point.error_bar(frame));
            let outline: Vec<Pixel> =
                bars.clone().map(|[low, _]| low).chain(bars.rev().map(|[_, high]| high)).collect();
            svg.polygon(&outline, &Style(self.style).band());
        }
    }

    fn draw(&self, svg: &mut Svg, frame: &Frame) {
        let style = Style(self.style);
        self.lines(frame).iter().for_each(|line| svg.line(line, &style.line()));
        if self.shape != Shape::Curve {
            self.points.iter().filter_map(|point| point.error_bar(frame)).for_each(|bar| svg.line(&bar, &style.bar()));
        }
    }

    fn draw_markers(&self, svg: &mut Svg, frame: &Frame) {
        let style = Style(self.style);
        for point in &self.points {
            let Some(y) = point.y.value.or(point.y.low) else { continue };
            let is_empty_bin = y == 0.0 && point.y.high == Some(0.0);
            if is_empty_bin || !frame.contains(point.x, y) {
                continue;
            }
            match point.y.value {
                Some(_) => style.marker(svg, frame.pixel(point.x, y)),
                None => style.lower_limit(svg, frame.pixel(point.x, y)),
            }
        }
    }

    /// Whether the series draws anything in this area.
    pub(super) fn overlaps(&self, area: Area, frame: &Frame) -> bool {
        const CLEARANCE: f64 = 7.0;
        let crosses = |[x1, y1]: Pixel, [x2, y2]: Pixel| {
            x1.max(x2) + CLEARANCE > area.left
                && x1.min(x2) - CLEARANCE < area.right()
                && y1.max(y2) + CLEARANCE > area.top
                && y1.min(y2) - CLEARANCE < area.bottom()
        };
        let vertical_extent = |point: &Point| {
            let [x, y] = frame.pixel(point.x, point.y.value.or(point.y.low)?);
            let arrow = if point.y.value.is_none() { ARROW_LENGTH } else { 0.0 };
            Some(point.error_bar(frame).unwrap_or([[x, y], [x, y - arrow]]))
        };
        self.points.iter().filter_map(vertical_extent).any(|[low, high]| crosses(low, high))
            || self.lines(frame).iter().any(|line| line.windows(2).any(|ends| crosses(ends[0], ends[1])))
    }
}
