//! Mirrors and turns the face in training. A large network otherwise learns its events by heart.

use caloscope_core::{Detector, Error, Geometry, Grid, Result, Seed, Stream, Symmetry};
use caloscope_nn::{Batch, Examples, Loss, Point};
use rand::seq::IteratorRandom;

/// The symmetries of a grid of squares: two mirrors, and for a square face the exchange of x and y.
#[derive(Clone, Copy)]
pub struct FaceSymmetries(Grid);

impl FaceSymmetries {
    pub fn of(geometry: &Geometry) -> Result<Self> {
        let grid = geometry.detector().and_then(Detector::square_grid).ok_or_else(|| {
            let message = format!("«mirror» needs one grid of squares, and {} has none. Leave it out", geometry.name());
            Error::setting("mirror", message)
        })?;
        Ok(Self(grid))
    }

    /// The points come back sorted by place, as a batch needs them.
    fn apply_any(self, random: &mut Stream, points: &[Point]) -> Vec<Point> {
        let Self(grid) = self;
        let fitting = Symmetry::ALL.into_iter().filter(|symmetry| symmetry.fits(grid));
        let symmetry = fitting.choose(random).unwrap_or(Symmetry::ALL[0]);
        let last = [grid.columns, grid.rows].map(|cells| (cells - 1) as f32);
        let moved = |point: &Point| {
            let [layer, row, column] = point.place;
            let [column, row] = symmetry.place([column, row], last);
            Point { place: [layer, row, column], ..*point }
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
            let random = &mut self.seed.stream("mirror", (epoch * self.count() + number) as u64);
            mirrored.push_points(symmetries.apply_any(random, batch.event(event)));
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
        let grid = Detector::open("ahcal").unwrap().square_grid().unwrap();
        let random = &mut Seed::from(1).stream("test", 0);
        for (columns, count) in [(5, 8), (7, 4)] {
            let symmetries = FaceSymmetries(Grid { rows: 5, columns, ..grid });
            let mut images = Vec::new();
            for _ in 0..100 {
                let image = symmetries.apply_any(random, &points);
                let is_inside = |point: &Point| point.place[1] <= 4.0 && point.place[2] < columns as f32;
                assert!(image[0].place < image[1].place && image.iter().all(is_inside));
                images.extend((!images.contains(&image)).then_some(image));
            }
            assert_eq!(images.len(), count);
        }
    }
}
