//! What the output of a network means that sees the image of a wall. Model files store it.

mod energies;
mod slots;

use caloscope_core::{Cell, Grid, Photon};
use caloscope_nn::onnx::Wire;
pub use energies::EnergyMapDecoder;
use serde::{Deserialize, Serialize};
pub use slots::{
    SLOT_CHANNELS, SlotDecoder, huber,
    scores::{MIN_PROBABILITY, onnx_scores, scores},
    sigmoid,
};

use crate::{Cluster, FaceMap};

/// Networks take and give energies in units of this many MeV, so that they are of order 1.
pub const ENERGY_UNIT: f32 = 100.0;
/// An evaluation tries each of these as the least score.
pub const SCORE_CUTS: [f32; 9] = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutputDecoder {
    Energies(EnergyMapDecoder),
    Slots(SlotDecoder),
}

/// What each kind of output must provide. Only `onnx` is about more than one event.
pub(crate) trait Decode {
    /// The output's rows, columns and channels.
    fn shape(&self, grid: Grid) -> [usize; 3];
    /// Gives an event's loss, and writes its gradient with respect to the output.
    fn loss(&self, grid: Grid, event: (&[Cell], &[Photon]), output: &[f32], gradient: &mut [f32]) -> f64;
    fn clusters(&self, grid: Grid, cells: &[Cell], output: &[f32]) -> Vec<Cluster>;
    /// The output as an event display shows it.
    fn output_map(&self, grid: Grid, output: &[f32]) -> FaceMap;
    /// [`Self::clusters`] for a batch, in ONNX. It gives one `[event, cluster]` array for each quantity of a cluster. An
    /// entry without energy is padding.
    fn onnx<'a>(&self, grid: Grid, image: Wire<'a>, output: Wire<'a>) -> Vec<Wire<'a>>;
}

impl OutputDecoder {
    pub(crate) fn as_decode(&self) -> &dyn Decode {
        match self {
            Self::Energies(decoder) => decoder,
            Self::Slots(decoder) => decoder,
        }
    }

    /// The same decoder with each of several cuts, from loose to tight.
    pub(crate) fn at_each_cut(self) -> [Self; 9] {
        match self {
            Self::Energies(decoder) => [10.0, 15.0, 20.0, 25.0, 30.0, 40.0, 50.0, 70.0, 100.0]
                .map(|cut| Self::Energies(EnergyMapDecoder { cut, ..decoder })),
            Self::Slots(decoder) => SCORE_CUTS.map(|cut| Self::Slots(SlotDecoder { cut, ..decoder })),
        }
    }

    /// The rows, columns and channels that a network must give.
    pub fn shape(&self, grid: Grid) -> [usize; 3] {
        self.as_decode().shape(grid)
    }
}

#[cfg(test)]
mod tests {
    use caloscope_core::{Detector, Seed};
    use rand::Rng;

    use super::*;
    use crate::ARCHITECTURES;

    const PHOTONS: [Photon; 2] = [Photon::new(-287.0, 281.0, 150.0), Photon::new(33.0, -101.0, 420.0)];

    /// The output after so many steps down its loss, with the event's cells.
    fn descend(decoder: &dyn Decode, grid: Grid, steps: usize) -> (Vec<f32>, [Cell; 2]) {
        let cells = [(9, 16, 400.0), (28, 0, 120.0)]
            .map(|(row, column, energy)| Cell { index: grid.index([0, row, column]), energy });
        let mut output = vec![0.0; decoder.shape(grid).iter().product()];
        let mut gradient = output.clone();
        for _ in 0..steps {
            decoder.loss(grid, (&cells, &PHOTONS), &output, &mut gradient);
            output.iter_mut().zip(&gradient).for_each(|(value, gradient)| *value -= 0.03 * gradient);
        }
        (output, cells)
    }

    #[test]
    fn gradients_match_finite_differences() {
        let grid = Detector::open("bgo").unwrap().square_grid().unwrap();
        for decoder in ARCHITECTURES.iter().filter_map(|architecture| architecture.design.decoder()) {
            let decoder = decoder.as_decode();
            // Far enough for there to be clusters, whose measurement has a loss of its own.
            let (mut output, cells) = descend(decoder, grid, 300);
            let mut random = Seed::from(1).stream("outputs", 0);
            output.iter_mut().for_each(|value| *value += random.random_range(-0.1..0.1));
            let mut gradient = output.clone();
            let mut unused = output.clone();
            decoder.loss(grid, (&cells, &PHOTONS), &output, &mut gradient);
            let mut steepest: Vec<usize> = (0..output.len()).collect();
            steepest.sort_by(|&a, &b| gradient[b].abs().total_cmp(&gradient[a].abs()));
            for &place in &steepest[..40] {
                let mut loss = |step: f32| {
                    let mut moved = output.clone();
                    moved[place] += step;
                    decoder.loss(grid, (&cells, &PHOTONS), &moved, &mut unused)
                };
                assert!((((loss(0.005) - loss(-0.005)) / 0.01) as f32 - gradient[place]).abs() < 0.003);
            }
        }
    }

    #[test]
    fn an_autoencoder_scores_a_broad_shower_above_a_soft_spike() {
        let grid = Detector::open("bgo").unwrap().square_grid().unwrap();
        let decoder = EnergyMapDecoder { upsample: 4, cut: 10.0 };
        let mut output = vec![0.0; 116 * 116];
        output[1000..1004].copy_from_slice(&[0.4, 0.7, 0.5, 0.4]);
        output[5000] = 0.125;
        let scores: Vec<_> =
            decoder.clusters(grid, &[], &output).iter().map(|cluster| cluster.score.unwrap()).collect();
        assert!((scores[0] - 0.95).abs() < 1e-5 && (scores[1] - 0.2).abs() < 1e-5, "{scores:?}");
    }

    #[test]
    fn the_output_of_least_loss_gives_the_true_photons() {
        let grid = Detector::open("bgo").unwrap().square_grid().unwrap();
        for decoder in ARCHITECTURES.iter().filter_map(|architecture| architecture.design.decoder()) {
            let decoder = decoder.as_decode();
            let (output, cells) = descend(decoder, grid, 1500);
            let mut clusters = decoder.clusters(grid, &cells, &output);
            clusters.sort_by(|a, b| a.x.total_cmp(&b.x));
            assert_eq!(clusters.len(), 2);
            for (found, photon) in clusters.iter().zip(PHOTONS) {
                assert!((found.x - photon.x).abs() <= 2.5 && (found.y - photon.y).abs() <= 2.5, "{found:?}");
                assert!((found.energy / photon.energy - 1.0).abs() < 0.02, "{found:?}");
            }
        }
    }
}
