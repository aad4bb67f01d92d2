//! Series of estimates in a frame, with a legend that hides none of them.

mod legend;
mod ratio;
mod series;
mod style;

use legend::Legend;
pub use series::{Point, Series, Shape};

use crate::{
    Axis, estimate,
    frame::Frame,
    svg::{Area, Svg},
    text::shortened,
};

const FRAME: Area = Area { left: 80.0, top: 36.0, width: 496.0, height: 360.0 };

#[derive(Clone, Debug)]
pub struct Plot {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    /// Neighbours with the same name and style share an entry in the legend.
    pub series: Vec<Series>,
}

impl Plot {
    pub fn svg(&self) -> Svg {
        let (mut svg, frame) = self.draw_contents(0.0);
        frame.draw(&mut svg, &self.short_title());
        svg
    }

    /// Whether it would be empty axes.
    pub fn is_empty(&self) -> bool {
        !self.series.iter().any(|series| self.shows(series))
    }

    /// Whether any point of a series can be drawn. Only markers show limits, and a log axis shows no zero.
    fn shows(&self, series: &Series) -> bool {
        series.points.iter().any(|point| {
            let limit = point.y.low.filter(|_| series.shape == Shape::Markers);
            self.x.can_show(point.x) && point.y.value.or(limit).is_some_and(|y| self.y.can_show(y))
        })
    }

    /// The values that the y axis must span.
    fn y_values(&self) -> Vec<f64> {
        let mut values: Vec<f64> =
            self.series.iter().flat_map(|series| &series.points).flat_map(Point::values_to_span).collect();
        // A histogram stands on zero, or on a log axis has at least two decades.
        if self.series.iter().any(|series| matches!(series.shape, Shape::Steps(_))) {
            values.push(if self.y.is_log() { values.iter().copied().fold(0.0, f64::max) / 100.0 } else { 0.0 });
        }
        values
    }

    /// Draws the series and their legend, with `room` pixels to spare below. The caller draws the frame over them.
    fn draw_contents(&self, room: f64) -> (Svg, Frame) {
        let legend = Legend::of(self);
        let (frame, corner) = self.lay_out(&legend);
        let mut svg = Svg::new(frame.area.right() + 24.0, frame.area.bottom() + room + 58.0);
        // The label takes the title's line where that is free.
        svg.label_at = [frame.area.left, if self.title.is_empty() { frame.area.top - 16.0 } else { -2.0 }];
        Series::draw_all(&self.series, &mut svg, &frame);
        legend.draw(&mut svg, corner);
        (svg, frame)
    }

    fn short_title(&self) -> String {
        shortened(&self.title, 60)
    }

    /// The frame, and a corner of it that is free for the legend. The y axis grows until there is one.
    fn lay_out(&self, legend: &Legend) -> (Frame, Area) {
        let area = Area { height: FRAME.height.max(2.5 * legend.height()), ..FRAME };
        let x = self.x.fitted_to(self.series.iter().flat_map(|series| &series.points).map(|point| point.x));
        let x = if self.x.has_given_ends() { x } else { x.clear_of_zero() };
        let y = self.y.fitted_to(self.y_values().into_iter());
        let mut headroom = 0.0;
        loop {
            let frame = Frame { area, x: x.clone(), y: y.clone().with_headroom(headroom) };
            let corners = legend.corners(area);
            let free =
                corners.iter().find(|&&corner| !self.series.iter().any(|series| series.overlaps(corner, &frame)));
            if free.is_some() || headroom > 0.6 {
                return (frame, *free.unwrap_or(&corners[0]));
            }
            headroom += 0.02;
        }
    }

    pub(crate) fn csv(&self) -> std::io::Result<Vec<u8>> {
        let mut rows: Vec<(&str, f64, _)> = Vec::new();
        for series in &self.series {
            // Markers on a curve repeat its points, and may add their errors.
            rows.retain(|&(name, x, _)| name != series.name || series.points.iter().all(|point| point.x != x));
            rows.extend(series.points.iter().map(|point| (series.name.as_str(), point.x, point.y)));
        }
        estimate::csv(["series", &self.x.label], rows.into_iter())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Estimate;

    fn plot_of(y: Axis, shape: Shape, estimates: &[Estimate]) -> Plot {
        let series = |(style, &y): (usize, &Estimate)| Series {
            name: format!("model {style}"),
            style,
            shape,
            points: vec![Point { x: 1.0, y }],
        };
        Plot {
            title: String::new(),
            x: Axis::linear("x"),
            y,
            series: estimates.iter().enumerate().map(series).collect(),
        }
    }

    #[test]
    fn a_plot_is_empty_if_nothing_of_it_would_be_drawn() {
        assert!(plot_of(Axis::linear("y"), Shape::Markers, &[Estimate::default()]).is_empty());
        assert!(plot_of(Axis::log("y"), Shape::Markers, &[Estimate::exactly(0.0)]).is_empty());
        assert!(plot_of(Axis::log("y"), Shape::Curve, &[Estimate::at_least(5.0)]).is_empty());
        assert!(!plot_of(Axis::log("y"), Shape::Markers, &[Estimate::at_least(5.0)]).is_empty());
    }

    #[test]
    fn the_legend_covers_no_point() {
        let curves: [fn(f64) -> f64; 4] = [|x| x, |x| 1.0 - x, |_| 1.0, |x| (40.0 * x).sin().abs()];
        for count in 1..=12 {
            let series = (0..count).map(|style| {
                let point = |x: f64| Point { x, y: Estimate::with_error(curves[style % 4](x), 0.05) };
                let points = (0..=50).map(|step| point(f64::from(step) / 50.0)).collect();
                Series { name: format!("model {style}"), style, shape: Shape::Curve, points }
            });
            let plot =
                Plot { title: String::new(), x: Axis::linear("x"), y: Axis::linear("y"), series: series.collect() };
            let (frame, corner) = plot.lay_out(&Legend::of(&plot));
            for point in plot.series.iter().flat_map(|series| &series.points) {
                let [x, y] = frame.pixel(point.x, point.y.value.unwrap());
                assert!(!(corner.left..corner.right()).contains(&x) || !(corner.top..corner.bottom()).contains(&y));
            }
        }
    }
}
