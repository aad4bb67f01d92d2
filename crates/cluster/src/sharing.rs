//! Gives each crystal's energy to the clusters around it, so that clusters carry what was deposited.

use caloscope_core::{Cell, Grid};

use crate::{Cluster, map::Bins};

/// How many crystals away a shower is still counted.
const REACH: usize = 3;
/// The profile's core, in crystals. Crystals are cut to about one Molière radius, so this holds for most of them.
const CORE: f32 = 0.5;

/// A shower's relative deposit in a crystal whose centre is at a squared distance of `r2` crystals.
fn profile(r2: f32) -> f32 {
    (1.0 + r2 / (CORE * CORE)).powi(-3)
}

/// Replaces each cluster's estimated energy by its share of the cells, which is in proportion to estimate × profile.
pub fn share_energy(grid: Grid, cells: &[Cell], clusters: &mut [Cluster]) {
    let crystals = Bins::new(grid, 1);
    let claims = |cluster: Cluster| {
        crystals.at(cluster.x, cluster.y).into_iter().flat_map(move |seed| crystals.around(seed, REACH)).map(
            move |crystal| {
                let [x, y] = crystals.centre(crystal);
                (
                    crystal,
                    cluster.energy
                        * profile(((x - cluster.x).powi(2) + (y - cluster.y).powi(2)) / crystals.side.powi(2)),
                )
            },
        )
    };
    let (mut claimed, mut energies) = (vec![0.0; crystals.count()], vec![0.0; crystals.count()]);
    cells.iter().for_each(|cell| energies[cell.index as usize] = cell.energy);
    clusters.iter().flat_map(|&cluster| claims(cluster)).for_each(|(crystal, claim)| claimed[crystal] += claim);
    for cluster in clusters {
        cluster.energy = claims(*cluster).map(|(crystal, claim)| energies[crystal] * claim / claimed[crystal]).sum();
    }
}

#[cfg(test)]
mod tests {
    use caloscope_core::Detector;

    use super::*;

    #[test]
    fn energy_is_conserved_and_goes_to_the_nearer_cluster() {
        let grid = Detector::open("bgo").unwrap().grid();
        let cells = [(13, 300.0), (14, 40.0), (15, 100.0)]
            .map(|(column, energy)| Cell { index: grid.index([0, 14, column]), energy });
        let mut clusters = [-20.0, 20.0].map(|x| Cluster { x, y: 0.0, energy: 50.0, score: None });
        share_energy(grid, &cells, &mut clusters);
        assert!((clusters[0].energy + clusters[1].energy - 440.0).abs() < 1e-3);
        assert!((clusters[0].energy - 320.0).abs() < 1.0, "{clusters:?}");
    }
}
