//! One event as an image of crystals.

use caloscope_core::{Cell, Grid};

use crate::{Cluster, map::FaceBins};

/// A crystal's index, and the part of its energy that belongs to one cluster.
pub type CrystalPart = (usize, f32);

pub struct Crystals {
    pub bins: FaceBins,
    pub energies: Vec<f32>,
}

impl Crystals {
    pub fn new(grid: Grid, cells: impl IntoIterator<Item = Cell>) -> Self {
        let bins = FaceBins::new(grid, 1);
        let mut energies = vec![0.0; bins.count()];
        cells.into_iter().for_each(|cell| energies[cell.index as usize] = cell.energy);
        Self { bins, energies }
    }

    /// The crystals with energy.
    pub fn with_energy(&self) -> impl Iterator<Item = usize> {
        (0..self.energies.len()).filter(|&crystal| self.energies[crystal] > 0.0)
    }

    /// The crystals with at least `threshold` MeV, the most energetic first. Equal ones stay in their order.
    pub fn seeds(&self, threshold: f32) -> Vec<usize> {
        let mut seeds: Vec<usize> = self.with_energy().filter(|&crystal| self.energies[crystal] >= threshold).collect();
        seeds.sort_by(|&a, &b| self.energies[b].total_cmp(&self.energies[a]));
        seeds
    }

    /// The other crystals with energy up to `radius` crystals from one, each with the square of its distance.
    pub fn near(&self, crystal: usize, radius: f32) -> impl Iterator<Item = (usize, usize)> {
        let row_and_column = |crystal: usize| (crystal / self.bins.columns, crystal % self.bins.columns);
        let (row, column) = row_and_column(crystal);
        let others = self.bins.around(crystal, radius as usize).filter(|&other| self.energies[other] > 0.0);
        others
            .map(move |other| {
                (other, row_and_column(other).0.abs_diff(row).pow(2) + row_and_column(other).1.abs_diff(column).pow(2))
            })
            .filter(move |&(_, squared_distance)| squared_distance > 0 && squared_distance as f32 <= radius * radius)
    }

    /// The sum of some parts, at their centre with the weights max(0, `log_weight` + ln(part / sum)). A shower falls off
    /// exponentially, so plain weights would pull it to the middle of its largest crystal.
    pub fn cluster(&self, parts: &[CrystalPart], log_weight: f32) -> Cluster {
        let energy: f32 = parts.iter().map(|&(_, part)| part).sum();
        let largest = parts.iter().map(|&(_, part)| part).fold(0.0, f32::max);
        // The threshold stays below the largest part, so that even a flat cluster has a position.
        let threshold = (energy * (-log_weight).exp()).min(largest / 2.0);
        let mut total_weight = 0.0;
        let mut weighted_position = [0.0; 2];
        for &(crystal, part) in parts.iter().filter(|&&(_, part)| part > threshold) {
            let weight = (part / threshold).ln();
            let centre = self.bins.centre(crystal);
            total_weight += weight;
            weighted_position = [0, 1].map(|axis| weighted_position[axis] + weight * centre[axis]);
        }
        Cluster::new(weighted_position[0] / total_weight, weighted_position[1] / total_weight, energy)
    }
}
