//! A panel below a plot, with each series over the first.

use super::{Plot, Point, Series, Shape};
use crate::{
    Axis, Estimate,
    frame::Frame,
    svg::{Area, Svg},
};

const GAP: f64 = 14.0;
const HEIGHT: f64 = 120.0;
/// How far the panel may reach to either side of 1.
const REACHES: [f64; 4] = [0.07, 0.14, 0.29, 0.7];

impl Plot {
    /// The series must have their points at the same places. The first one's errors are a band around 1, and the
    /// others keep their own.
    pub(crate) fn svg_with_ratio(&self) -> Svg {
        let over_first = |(number, series): (usize, &Series)| {
            let point = |(point, first): (&Point, &Point)| {
                let base = first.y.value.filter(|&base| base > 0.0);
                let [value, low, high] = [point.y.value, point.y.low, point.y.high].map(|y| Some(y? / base?));
                Point { x: point.x, y: Estimate { value, low, high, ..Estimate::default() } }
            };
            let points = series.points.iter().zip(&self.series[0].points).map(point).collect();
            Series { shape: if number == 0 { Shape::Curve } else { Shape::Markers }, points, ..series.clone() }
        };
        let ratios: Vec<Series> = self.series.iter().enumerate().map(over_first).collect();
        let points = ratios.iter().skip(1).flat_map(|series| &series.points);
        let bars: Vec<[f64; 2]> = points.filter_map(|point| Some([1.0 - point.y.low?, point.y.high? - 1.0])).collect();
        // Most error bars fit, and none lies wholly outside.
        let is_enough = |&reach: &f64| {
            4 * bars.iter().filter(|[down, up]| down.max(*up) < reach).count() >= 3 * bars.len()
                && bars.iter().all(|[down, up]| down.min(*up) > -0.8 * reach)
        };
        let reach = REACHES.into_iter().find(is_enough).unwrap_or(0.95);

        let (mut svg, frame) = self.canvas(GAP + HEIGHT);
        let area = Area { top: frame.area.bottom() + GAP, height: HEIGHT, ..frame.area };
        let panel =
            Frame { area, x: frame.x.clone(), y: Axis::linear("Ratio").between(1.0 - reach, 1.0 + reach).ruler() };
        Frame { x: frame.x.unlabelled(), ..frame }.draw(&mut svg, &self.short_title());
        Series::draw_all(&ratios, &mut svg, &panel);
        panel.draw(&mut svg, "");
        svg
    }
}
