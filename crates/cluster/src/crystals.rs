//! One event as an image of crystals.

use caloscope_core::{Cell, Grid};

use crate::{Cluster, map::Bins};

/// Some or all of the energy of a crystal, after its index.
pub type Part = (usize, f32);

pub struct Crystals {
    pub bins: Bins,
    pub energies: Vec<f32>,
}

impl Crystals {
    pub fn new(grid: Grid, cells: impl IntoIterator<Item = Cell>) -> Self {
        let bins = Bins::new(grid, 1);
        let mut energies = vec![0.0; bins.count()];
        cells.into_iter().for_each(|cell| energies[cell.index as usize] = cell.energy);
        Self { bins, energies }
    }

    /// The crystals with energy.
    pub fn lit(&self) -> impl Iterator<Item = usize> {
        (0..self.energies.len()).filter(|&crystal| self.energies[crystal] > 0.0)
    }

    /// Those from `least` MeV, the most energetic first, and of equal ones the first.
    pub fn seeds(&self, least: f32) -> Vec<usize> {
        let mut seeds: Vec<usize> = self.lit().filter(|&crystal| self.energies[crystal] >= least).collect();
        seeds.sort_by(|&a, &b| self.energies[b].total_cmp(&self.energies[a]));
        seeds
    }

    /// The other lit crystals up to `radius` crystals from one, each with the square of its distance.
    pub fn near(&self, crystal: usize, radius: f32) -> impl Iterator<Item = (usize, usize)> {
        let place = |crystal: usize| (crystal / self.bins.columns, crystal % self.bins.columns);
        let (row, column) = place(crystal);
        let others = self.bins.around(crystal, radius as usize).filter(|&other| self.energies[other] > 0.0);
        others
            .map(move |other| (other, place(other).0.abs_diff(row).pow(2) + place(other).1.abs_diff(column).pow(2)))
            .filter(move |&(_, apart)| apart > 0 && apart as f32 <= radius * radius)
    }

    /// The sum of some parts, at their centre with the weights max(0, `log_weight` + ln(part / sum)). A shower falls off
    /// exponentially, so plain weights would pull it to the middle of its largest crystal.
    pub fn cluster(&self, parts: &[Part], log_weight: f32) -> Cluster {
        let energy: f32 = parts.iter().map(|&(_, part)| part).sum();
        let largest = parts.iter().map(|&(_, part)| part).fold(0.0, f32::max);
        // However flat a cluster is, its largest crystals count.
        let least = (energy * (-log_weight).exp()).min(largest / 2.0);
        let (mut total, mut sums) = (0.0, [0.0; 2]);
        for &(crystal, part) in parts.iter().filter(|&&(_, part)| part > least) {
            let (weight, centre) = ((part / least).ln(), self.bins.centre(crystal));
            total += weight;
            sums = [0, 1].map(|axis| sums[axis] + weight * centre[axis]);
        }
        Cluster::new(sums[0] / total, sums[1] / total, energy)
    }
}
