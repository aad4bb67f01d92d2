//! Our own output. Each quarter of a crystal says how near a photon is (its heat), and the way to that photon and its
//! energy. Peaks of the heat are clusters.

use caloscope_core::{Cell, Grid, Photon};
use serde::{Deserialize, Serialize};

use super::{Code, ENERGY_UNIT};
use crate::{Cluster, Map, map::Bins, sharing::share_energy};

/// Bins along a crystal's side.
const FINE: usize = 2;
/// A bin's outputs: the heat's logit, the offsets in x and y in bins, and the energy's root.
const OUTPUTS: usize = 4;
/// The Gaussian σ of a photon's heat, in bins, and how many bins away it is still counted.
const WIDTH: f32 = 0.65;
const REACH: usize = 2;
/// Added to the logit, so that an untrained network already expects most bins to be cold.
const PRIOR: f32 = -4.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Heat {
    /// The least heat of a cluster.
    pub cut: f32,
    /// The share of a photon's energy that the crystals see.
    pub containment: f32,
}

/// Where a bin's outputs start: a crystal's channels hold its bins, row by row.
fn start(bins: Bins, bin: usize) -> usize {
    let (row, column) = (bin / bins.columns, bin % bins.columns);
    ((row / FINE * (bins.columns / FINE) + column / FINE) * FINE * FINE + row % FINE * FINE + column % FINE) * OUTPUTS
}

fn logits(bins: Bins, output: &[f32]) -> Vec<f32> {
    (0..bins.count()).map(|bin| output[start(bins, bin)] + PRIOR).collect()
}

fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + (-logit).exp())
}

/// The smooth L1 loss and its slope.
fn huber(residual: f32) -> (f32, f32) {
    const KNEE: f32 = 0.5;
    let slope = (residual / KNEE).clamp(-1.0, 1.0);
    (slope * (residual - 0.5 * KNEE * slope), slope)
}

impl Code for Heat {
    fn shape(&self, grid: Grid) -> [usize; 3] {
        [grid.rows, grid.columns, FINE * FINE * OUTPUTS]
    }

    /// The heat's cross-entropy, plus the other outputs' smooth L1 loss where it is hot.
    fn loss(&self, grid: Grid, photons: &[Photon], output: &[f32], gradient: &mut [f32]) -> f64 {
        let bins = Bins::new(grid, FINE);
        let mut labels = vec![[0.0; OUTPUTS]; bins.count()];
        for photon in photons {
            for bin in bins.at(photon.x, photon.y).into_iter().flat_map(|bin| bins.around(bin, REACH)) {
                let [x, y] = bins.centre(bin);
                let (dx, dy) = ((photon.x - x) / bins.side, (photon.y - y) / bins.side);
                let heat = (-(dx * dx + dy * dy) / (2.0 * WIDTH * WIDTH)).exp();
                let label = &mut labels[start(bins, bin) / OUTPUTS];
                if heat > label[0] {
                    *label = [heat, dx, dy, (photon.energy.max(0.0) / ENERGY_UNIT).sqrt()];
                }
            }
        }
        let mut sum = 0.0;
        for ((label, output), gradient) in labels.iter().zip(output.chunks(OUTPUTS)).zip(gradient.chunks_mut(OUTPUTS)) {
            let (heat, logit) = (label[0], output[0] + PRIOR);
            sum += f64::from(logit.max(0.0) - heat * logit + (-logit.abs()).exp().ln_1p());
            gradient[0] = sigmoid(logit) - heat;
            for quantity in 1..OUTPUTS {
                let (loss, slope) = huber(output[quantity] - label[quantity]);
                sum += f64::from(heat * loss);
                gradient[quantity] = heat * slope;
            }
        }
        sum
    }

    fn clusters(&self, grid: Grid, cells: &[Cell], output: &[f32]) -> Vec<Cluster> {
        let bins = Bins::new(grid, FINE);
        let logits = logits(bins, output);
        let [half_width, half_height] = grid.half_size().map(|half| half as f32);
        let cluster = |peak: usize| {
            let ([x, y], output) = (bins.centre(peak), &output[start(bins, peak)..]);
            Cluster {
                x: (x + output[1] * bins.side).clamp(-half_width, half_width),
                y: (y + output[2] * bins.side).clamp(-half_height, half_height),
                energy: output[3].max(0.1).powi(2) * ENERGY_UNIT,
                score: Some(sigmoid(logits[peak])),
            }
        };
        let floor = (self.cut / (1.0 - self.cut)).ln();
        let mut clusters: Vec<Cluster> = bins.peaks(&logits, floor, 1).into_iter().map(cluster).collect();
        share_energy(grid, cells, &mut clusters);
        clusters.iter_mut().for_each(|cluster| cluster.energy /= self.containment);
        clusters.retain(|cluster| cluster.energy > 0.0);
        clusters
    }

    fn picture(&self, grid: Grid, output: &[f32]) -> Map {
        let bins = Bins::new(grid, FINE);
        bins.map(logits(bins, output).into_iter().map(sigmoid).collect(), "Heat")
    }
}
