//! A panel below a plot, with each series over the first.

use super::{Plot, Point, Series, Shape, style::Style};
use crate::{
    Axis, Estimate,
    frame::Frame,
    svg::{Area, Svg},
};

const GAP: f64 = 14.0;
const HEIGHT: f64 = 120.0;
/// How far the panel may reach to either side of 1. It takes the first that is enough.
const HALF_RANGES: [f64; 4] = [0.07, 0.14, 0.29, 0.7];
const WIDEST_HALF_RANGE: f64 = 0.95;

impl Plot {
    /// The series must have their points in the same even bins. The first one's errors are a band around 1, and the
    /// others keep their own.
    pub(crate) fn svg_with_ratio(&self) -> Svg {
        let reference = &self.series[0];
        let ratios: Vec<Series> = self.series[1..].iter().map(|series| ratio(series, reference)).collect();
        let half_range = half_range(&ratios);

        let (mut svg, frame) = self.draw_contents(GAP + HEIGHT);
        let panel = Frame {
            area: Area { top: frame.area.bottom() + GAP, height: HEIGHT, ..frame.area },
            x: frame.x.clone(),
            y: Axis::linear("Ratio B / A").between(1.0 - half_range, 1.0 + half_range).resolved(),
        };
        Frame { x: frame.x.unlabelled(), ..frame }.draw(&mut svg, &self.short_title());
        draw_reference(&mut svg, &panel, &ratio(reference, reference));
        Series::draw_all(&ratios, &mut svg, &panel);
        panel.draw(&mut svg, "");
        svg
    }
}

fn ratio(series: &Series, reference: &Series) -> Series {
    let point = |(point, reference): (&Point, &Point)| {
        let divisor = reference.y.value.filter(|&value| value > 0.0);
        let [value, low, high] = [point.y.value, point.y.low, point.y.high].map(|y| Some(y? / divisor?));
        Point { x: point.x, y: Estimate { value, low, high, ..Estimate::default() } }
    };
    let points = series.points.iter().zip(&reference.points).map(point).collect();
    Series { shape: Shape::Markers, points, ..series.clone() }
}

/// The smallest range in which most error bars fit, and none lies wholly outside.
fn half_range(ratios: &[Series]) -> f64 {
    let points = ratios.iter().flat_map(|series| &series.points);
    let bars: Vec<[f64; 2]> = points.filter_map(|point| Some([1.0 - point.y.low?, point.y.high? - 1.0])).collect();
    let is_enough = |&half_range: &f64| {
        let fitting = bars.iter().filter(|[down, up]| down.max(*up) < half_range).count();
        4 * fitting >= 3 * bars.len() && bars.iter().all(|[down, up]| down.min(*up) > -0.8 * half_range)
    };
    HALF_RANGES.into_iter().find(is_enough).unwrap_or(WIDEST_HALF_RANGE)
}

/// Draws a line at 1, and around it a box in each bin for the reference's relative error.
fn draw_reference(svg: &mut Svg, panel: &Frame, reference: &Series) {
    let style = Style(reference.style);
    let width = panel.area.width / reference.points.len() as f64;
    svg.clipped(panel.area, |svg| {
        for [[x, bottom], [_, top]] in reference.points.iter().filter_map(|point| point.error_bar(panel)) {
            svg.rectangle(Area { left: x - width / 2.0, top, width, height: bottom - top }, &style.band());
        }
    });
    let middle = panel.area.top + panel.area.height / 2.0;
    svg.line(&[[panel.area.left, middle], [panel.area.right(), middle]], &style.bar());
}
