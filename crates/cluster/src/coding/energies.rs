//! The clustering paper's output: each photon's energy in the bin that it hit, and zero elsewhere.

use caloscope_core::{Cell, Grid, Photon};
use serde::{Deserialize, Serialize};

use super::{Code, ENERGY_UNIT};
use crate::{Cluster, Map, map::Bins};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Energies {
    /// Bins along a crystal's side.
    pub upsample: usize,
    /// The least energy of a cluster, in MeV.
    pub cut: f32,
}

impl Code for Energies {
    fn shape(&self, grid: Grid) -> [usize; 3] {
        [grid.rows.saturating_mul(self.upsample), grid.columns.saturating_mul(self.upsample), 1]
    }

    /// χ² = Σ (output − label)²
    fn loss(&self, grid: Grid, photons: &[Photon], output: &[f32], gradient: &mut [f32]) -> f64 {
        gradient.copy_from_slice(output);
        for photon in photons {
            if let Some(bin) = Bins::new(grid, self.upsample).at(photon.x, photon.y) {
                gradient[bin] -= photon.energy / ENERGY_UNIT;
            }
        }
        let loss = gradient.iter().map(|&residual| f64::from(residual * residual)).sum();
        gradient.iter_mut().for_each(|residual| *residual *= 2.0);
        loss
    }

    /// From the highest maximum down, each takes what is left in its window. Its score is its own bin's share.
    fn clusters(&self, grid: Grid, _: &[Cell], output: &[f32]) -> Vec<Cluster> {
        let (bins, mut left) = (Bins::new(grid, self.upsample), output.to_vec());
        // The paper merges 5 × 5 of its quarter crystals. So many whole crystals would swallow the neighbours.
        let reach = self.upsample.div_ceil(2);
        // No lower peak can fill its window up to the cut.
        let floor = self.cut / ENERGY_UNIT / (2 * reach + 1).pow(2) as f32;
        let merge = |peak: usize| {
            let sum: f32 = bins.around(peak, reach).map(|bin| std::mem::take(&mut left[bin])).sum();
            let [x, y] = bins.centre(peak);
            Cluster { x, y, energy: sum * ENERGY_UNIT, score: Some((output[peak] / sum).min(1.0)) }
        };
        bins.peaks(output, floor, reach).into_iter().map(merge).filter(|cluster| cluster.energy >= self.cut).collect()
    }

    fn picture(&self, grid: Grid, output: &[f32]) -> Map {
        Bins::new(grid, self.upsample).map(output.iter().map(|energy| energy * ENERGY_UNIT).collect(), "Energy [MeV]")
    }
}
