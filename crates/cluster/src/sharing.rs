//! Gives each crystal's energy to the clusters around it, so that clusters carry what was deposited.

use caloscope_nn::onnx::Wire;

use crate::{Cluster, crystals::Crystals, signal::Part};

/// How many crystals away a shower is still counted.
pub const REACH: usize = 3;
/// The profile's core, in crystals. Crystals are cut to about one Molière radius, so this holds for most of them.
const CORE: f32 = 0.5;
/// Outside its core, the profile falls as this power of the squared distance.
const FALLOFF_POWER: i32 = 3;

/// A shower's relative deposit in a crystal whose centre is at a squared distance of `r2` crystals².
pub fn profile(r2: f32) -> f32 {
    (1.0 + r2 / (CORE * CORE)).powi(-FALLOFF_POWER)
}

pub fn onnx_profile(r2: Wire) -> Wire {
    let falloff = r2 / (CORE * CORE) + 1.0;
    (1..FALLOFF_POWER).fold(falloff, |power, _| power * falloff).apply("Reciprocal")
}

/// Each cluster's parts of the crystals, which are in proportion to its estimated energy × the profile.
pub fn share(Crystals { bins, energies }: &Crystals, clusters: &[Cluster]) -> Vec<Vec<Part>> {
    let weights_of = |cluster: &Cluster| -> Vec<Part> {
        let near = bins.at(cluster.x, cluster.y).into_iter().flat_map(|seed| bins.around(seed, REACH));
        let weight = |crystal: usize| {
            let [x, y] = bins.centre(crystal);
            (crystal, cluster.energy * profile(((x - cluster.x).powi(2) + (y - cluster.y).powi(2)) / bins.side.powi(2)))
        };
        near.filter(|&crystal| energies[crystal] > 0.0).map(weight).collect()
    };
    let mut parts: Vec<_> = clusters.iter().map(weights_of).collect();
    split_by_weights(&mut parts, energies);
    parts
}

/// Turns each cluster's weights into its parts of these energies.
pub fn split_by_weights(clusters: &mut [Vec<Part>], energies: &[f32]) {
    clusters.iter_mut().for_each(|weights| weights.retain(|&(_, weight)| weight > 0.0));
    let mut total_weights = vec![0.0; energies.len()];
    clusters.iter().flatten().for_each(|&(signal, weight)| total_weights[signal] += weight);
    clusters.iter_mut().flatten().for_each(|(signal, part)| *part = *part / total_weights[*signal] * energies[*signal]);
}

pub fn total(parts: &[Part]) -> f32 {
    parts.iter().map(|&(_, part)| part).sum()
}

#[cfg(test)]
mod tests {
    use caloscope_core::{Cell, Detector};

    use super::*;

    #[test]
    fn energy_is_conserved_and_goes_to_the_nearer_cluster() {
        let grid = Detector::open("bgo").unwrap().square_grid().unwrap();
        let cells = [(13, 300.0), (14, 40.0), (15, 100.0)]
            .map(|(column, energy)| Cell { index: grid.index([0, 14, column]), energy });
        let parts = share(&Crystals::new(grid, cells), &[-20.0, 20.0].map(|x| Cluster::new(x, 0.0, 50.0)));
        assert!((total(&parts[0]) + total(&parts[1]) - 440.0).abs() < 1e-3);
        assert!((total(&parts[0]) - 320.0).abs() < 1.0, "{parts:?}");
    }
}
