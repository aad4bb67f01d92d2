//! What a network's output means. Model files store it.

mod energies;
mod heat;

use caloscope_core::{Cell, Grid, Photon};
pub use energies::Energies;
pub use heat::Heat;
use serde::{Deserialize, Serialize};

use crate::{Cluster, Map};

/// Networks take and give energies in units of this many MeV, so that they are of order 1.
pub const ENERGY_UNIT: f32 = 100.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Coding {
    Energies(Energies),
    Heat(Heat),
}

/// Each function is about one event.
pub(crate) trait Code {
    /// The output's rows, columns and channels.
    fn shape(&self, grid: Grid) -> [usize; 3];
    fn loss(&self, grid: Grid, photons: &[Photon], output: &[f32], gradient: &mut [f32]) -> f64;
    fn clusters(&self, grid: Grid, cells: &[Cell], output: &[f32]) -> Vec<Cluster>;
    fn picture(&self, grid: Grid, output: &[f32]) -> Map;
}

impl Coding {
    pub(crate) fn code(&self) -> &dyn Code {
        match self {
            Self::Energies(code) => code,
            Self::Heat(code) => code,
        }
    }

    /// The rows, columns and channels that a network must give.
    pub fn shape(&self, grid: Grid) -> [usize; 3] {
        self.code().shape(grid)
    }
}

#[cfg(test)]
mod tests {
    use caloscope_core::{Detector, Seed};
    use rand::Rng;

    use super::*;
    use crate::ARCHITECTURES;

    const PHOTONS: [Photon; 2] =
        [Photon { x: -287.0, y: 281.0, energy: 150.0 }, Photon { x: 33.0, y: -101.0, energy: 420.0 }];

    #[test]
    fn gradients_match_finite_differences() {
        let grid = Detector::open("bgo").unwrap().grid();
        for code in ARCHITECTURES.iter().map(|architecture| architecture.coding.code()) {
            let mut random = Seed::from(1).stream("outputs", 0);
            let output: Vec<f32> =
                (0..code.shape(grid).iter().product()).map(|_| random.random_range(-1.0..1.0)).collect();
            let (mut gradient, mut unused) = (output.clone(), output.clone());
            code.loss(grid, &PHOTONS, &output, &mut gradient);
            let mut steepest: Vec<usize> = (0..output.len()).collect();
            steepest.sort_by(|&a, &b| gradient[b].abs().total_cmp(&gradient[a].abs()));
            for &place in &steepest[..40] {
                let mut loss = |step: f32| {
                    let mut moved = output.clone();
                    moved[place] += step;
                    code.loss(grid, &PHOTONS, &moved, &mut unused)
                };
                assert!((((loss(0.005) - loss(-0.005)) / 0.01) as f32 - gradient[place]).abs() < 0.01);
            }
        }
    }

    #[test]
    fn the_output_of_least_loss_gives_the_true_photons() {
        let bgo = Detector::open("bgo").unwrap();
        let grid = bgo.grid();
        let cells = [(28, 0, 150.0), (9, 16, 420.0)]
            .map(|(row, column, energy)| Cell { index: grid.index([0, row, column]), energy });
        for code in ARCHITECTURES.iter().map(|architecture| architecture.coding.code()) {
            let mut output = vec![0.0; code.shape(grid).iter().product()];
            let mut gradient = output.clone();
            for _ in 0..300 {
                code.loss(grid, &PHOTONS, &output, &mut gradient);
                output.iter_mut().zip(&gradient).for_each(|(value, gradient)| *value -= 0.1 * gradient);
            }
            let mut clusters = code.clusters(grid, &cells, &output);
            clusters.sort_by(|a, b| a.x.total_cmp(&b.x));
            assert_eq!(clusters.len(), 2);
            for (found, photon) in clusters.iter().zip(PHOTONS) {
                assert!((found.x - photon.x).abs() <= 2.5 && (found.y - photon.y).abs() <= 2.5, "{found:?}");
            }
            assert!((clusters[1].energy - 420.0).abs() < 1.0, "{clusters:?}");
        }
    }
}
