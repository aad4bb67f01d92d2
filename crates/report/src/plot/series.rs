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
    pub(super) fn reach(&self) -> Vec<f64> {
        match (self.y.value, self.y.low, self.y.high) {
            (Some(value), Some(low), Some(high)) if value > 0.0 => vec![low.max(value / 3.0), high.min(value * 3.0)],
            (None, Some(limit), _) => vec![limit / 1.5, limit * 3.0],
            (value, low, high) => [value, low, high].into_iter().flatten().collect(),
        }
    }

    /// The ends of the error bar.
    fn bar(&self, frame: &Frame) -> Option<[Pixel; 2]> {
        Some([frame.pixel(self.x, self.y.low?), frame.pixel(self.x, self.y.high?)])
    }
}

impl Series {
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
        let plain = |point: &Point| Point { y: Estimate { value: point.y.value, ..Estimate::default() }, ..*point };
        [(Shape::Curve, points.iter().map(plain).collect()), (Shape::Markers, points)].map(|(shape, points)| Self {
            name: name.to_owned(),
            style,
            shape,
            points,
        })
    }

    /// The stretches of the line.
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
    }

    fn draw_band(&self, svg: &mut Svg, frame: &Frame) {
        if self.shape != Shape::Curve {
            return;
        }
        for stretch in self.points.split(|point| point.bar(frame).is_none()).filter(|stretch| stretch.len() > 1) {
            let bars = stretch.iter().filter_map(|point| point.bar(frame));
            let outline: Vec<Pixel> =
                bars.clone().map(|[low, _]| low).chain(bars.rev().map(|[_, high]| high)).collect();
            svg.polygon(&outline, &Style(self.style).band());
        }
    }

    fn draw(&self, svg: &mut Svg, frame: &Frame) {
        let style = Style(self.style);
        self.lines(frame).iter().for_each(|line| svg.line(line, &style.line()));
        if self.shape != Shape::Curve {
            self.points.iter().filter_map(|point| point.bar(frame)).for_each(|bar| svg.line(&bar, &style.bar()));
        }
        if self.shape == Shape::Markers {
            for point in &self.points {
                match (point.y.value, point.y.low) {
                    (Some(value), _) => style.marker(svg, frame.pixel(point.x, value)),
                    (None, Some(limit)) => style.lower_limit(svg, frame.pixel(point.x, limit)),
                    (None, None) => {}
                }
            }
        }
    }

    /// Whether the series draws anything in this area.
    pub(super) fn enters(&self, area: Area, frame: &Frame) -> bool {
        const CLEARANCE: f64 = 7.0;
        let crosses = |[x1, y1]: Pixel, [x2, y2]: Pixel| {
            x1.max(x2) + CLEARANCE > area.left
                && x1.min(x2) - CLEARANCE < area.right()
                && y1.max(y2) + CLEARANCE > area.top
                && y1.min(y2) - CLEARANCE < area.bottom()
        };
        let upright = |point: &Point| {
            let [x, y] = frame.pixel(point.x, point.y.value.or(point.y.low)?);
            let arrow = if point.y.value.is_none() { ARROW_LENGTH } else { 0.0 };
            Some(point.bar(frame).unwrap_or([[x, y], [x, y - arrow]]))
        };
        self.points.iter().filter_map(upright).any(|[low, high]| crosses(low, high))
            || self.lines(frame).iter().any(|line| line.windows(2).any(|ends| crosses(ends[0], ends[1])))
    }
}
