//! The straight line through an event's points, by least squares of row and column against the layer.

use crate::Point;

/// Each point counts with its value.
#[derive(Clone, Copy, Debug)]
pub struct FittedLine {
    /// The mean `[layer, row, column]`.
    pub centre: [f32; 3],
    /// Rows and columns for each layer.
    slopes: [f32; 2],
}

impl FittedLine {
    /// Added to the variance of the layers, so that the line of a short event runs straight ahead.
    pub const STIFFNESS: f32 = 0.5;

    pub fn through(points: &[Point]) -> Self {
        let mut total = 0.0;
        let mut sums = [0.0; 3];
        let mut sums_times_layer = [0.0; 3];
        for point in points {
            let value = f64::from(point.value);
            let place = point.place.map(f64::from);
            total += value;
            for axis in 0..3 {
                sums[axis] += value * place[axis];
                sums_times_layer[axis] += value * place[axis] * place[0];
            }
        }
        let centre = sums.map(|sum| sum / total);
        let covariance = |axis: usize| sums_times_layer[axis] / total - centre[axis] * centre[0];
        let slope = |axis| (covariance(axis) / (covariance(0) + f64::from(Self::STIFFNESS))) as f32;
        Self { centre: centre.map(|at| at as f32), slopes: [slope(1), slope(2)] }
    }

    pub fn slope(&self) -> f32 {
        (self.slopes[0].powi(2) + self.slopes[1].powi(2)).sqrt()
    }

    /// Within the point's layer.
    pub fn distance(&self, point: &Point) -> f32 {
        self.squared_distance(point).sqrt()
    }

    pub fn squared_distance(&self, Point { place, .. }: &Point) -> f32 {
        let layer = place[0] - self.centre[0];
        let offset = |axis: usize| place[axis] - self.centre[axis] - self.slopes[axis - 1] * layer;
        offset(1).powi(2) + offset(2).powi(2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_inclined_track_lies_on_its_line() {
        let point = |layer: f32| Point { place: [layer, 3.0 + 0.3 * layer, 9.0 - 0.4 * layer], value: 0.5, time: 0.0 };
        let track: Vec<_> = (0..40_u8).map(|layer| point(layer.into())).collect();
        let line = FittedLine::through(&track);
        assert!((line.slope() - 0.5).abs() < 0.005);
        assert!(track.iter().all(|point| line.distance(point) < 0.05));
        assert_eq!(FittedLine::through(&track[..1]).slope(), 0.0);
    }
}
