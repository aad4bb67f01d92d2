//! Mirrors and turns the face in training. A large network otherwise learns its events by heart.

use caloscope_core::{Detector, Error, Geometry, Result, Seed};
use caloscope_nn::{Batch, Examples, Loss, Point};
use rand::Rng;

/// The symmetries of a grid of squares: two mirrors, and for a square face the exchange of x and y.
#[derive(Clone, Copy)]
pub struct FaceSymmetries {
    last_row: f32,
    last_column: f32,
}

impl FaceSymmetries {
    pub fn of(geometry: &Geometry) -> Result<Self> {
        let grid = geometry.detector().and_then(Detector::square_grid).ok_or_else(|| {
            let message = format!("«mirror» needs one grid of squares, and {} has none. Leave it out", geometry.name());
            Error::setting("mirror", message)
        })?;
        Ok(Self { last_row: (grid.rows - 1) as f32, last_column: (grid.columns - 1) as f32 })
    }

    /// The points come back sorted by place, as a batch needs them.
    fn apply(self, [flips_rows, flips_columns, exchanges]: [bool; 3], points: &[Point]) -> Vec<Point> {
        let moved = |point: &Point| {
            let [layer, row, column] = point.place;
            let row = if flips_rows { self.last_row - row } else { row };
            let column = if flips_columns { self.last_column - column } else { column };
            let exchanges = exchanges && self.last_row == self.last_column;
            Point { place: if exchanges { [layer, column, row] } else { [layer, row, column] }, ..*point }
        };
        let mut points: Vec<Point> = points.iter().map(moved).collect();
        points.sort_by_key(|point| point.place.map(|place| place as u32));
        points
    }
}

/// A sample whose events get another of the `symmetries` in each epoch, if there are any.
pub struct MirroredExamples<E> {
    pub sample: E,
    pub symmetries: Option<FaceSymmetries>,
    pub seed: Seed,
}

impl<E: Examples> Examples for MirroredExamples<E> {
    type Truth = E::Truth;

    fn count(&self) -> usize {
        self.sample.count()
    }

    fn batch(&self, numbers: &[usize], epoch: usize) -> (Batch, Self::Truth) {
        let (batch, truth) = self.sample.batch(numbers, epoch);
        let Some(symmetries) = self.symmetries else { return (batch, truth) };
        let mut mirrored = Batch::default();
        for (event, number) in numbers.iter().enumerate() {
            let choice = self.seed.stream("mirror", (epoch * self.count() + number) as u64).random();
            mirrored.push_points(symmetries.apply(choice, batch.event(event)));
        }
        (mirrored, truth)
    }

    fn loss(&self, outputs: &[f32], truth: &Self::Truth, gradient: &mut [f32]) -> Loss {
        self.sample.loss(outputs, truth, gradient)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_square_face_has_eight_images_and_an_oblong_one_four() {
        let points = [[0.0, 0.0, 1.0], [0.0, 2.0, 2.0]].map(|place| Point { place, value: 1.0, time: 0.0 });
        for (last_column, count) in [(4.0, 8), (6.0, 4)] {
            let symmetries = FaceSymmetries { last_row: 4.0, last_column };
            let mut images = Vec::new();
            for choice in 0..8 {
                let image = symmetries.apply([1, 2, 4].map(|bit| choice & bit > 0), &points);
                let is_inside = |point: &Point| point.place[1] <= 4.0 && point.place[2] <= last_column;
                assert!(image[0].place < image[1].place && image.iter().all(is_inside));
                images.extend((!images.contains(&image)).then_some(image));
            }
            assert_eq!(images.len(), count);
        }
    }
}
