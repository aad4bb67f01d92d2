//! CLUE, the clustering of CMS's high-granularity calorimeter.
//!
//! A crystal's density is its energy plus half that within `density_radius`. Each crystal follows the nearest one of
//! higher density within `radius`. One that has none is a seed if it is dense enough, and else an outlier.

use std::cmp::Reverse;

use super::{ClassicalMethod, ClassicalSettings};
use crate::{
    Cluster,
    crystals::{CrystalPart, Crystals},
};

pub const CLUE: ClassicalMethod = ClassicalMethod {
    name: "clue",
    bgo_settings: ClassicalSettings {
        seed: 25.0,
        hit: 2.0,
        radius: 1.1,
        density_radius: 0.5,
        log_weight: 3.0,
        scale: 1.096,
    },
    radii: &[1.1, 1.5, 2.1],
    density_radii: &[0.5, 1.1, 1.5],
    find,
};

fn find(crystals: &Crystals, settings: &ClassicalSettings) -> Vec<Cluster> {
    let energies = &crystals.energies;
    let mut order: Vec<usize> = crystals.with_energy().collect();
    let mut densities = energies.clone();
    for &crystal in &order {
        let around: f32 = crystals.near(crystal, settings.density_radius).map(|(other, _)| energies[other]).sum();
        densities[crystal] += around / 2.0;
    }
    // Positive floats sort as their bits do. From the densest down, whatever a crystal follows already has its cluster.
    let rank = |crystal: usize| Reverse((densities[crystal].to_bits(), crystal));
    order.sort_unstable_by_key(|&crystal| rank(crystal));
    let mut cluster_of = vec![None; energies.len()];
    let mut clusters = Vec::<Vec<CrystalPart>>::new();
    for crystal in order {
        let higher = crystals.near(crystal, settings.radius).filter(|&(other, _)| rank(other) < rank(crystal));
        // A grid is full of equal distances. The denser wins, so that no direction is favoured.
        cluster_of[crystal] = match higher.min_by_key(|&(other, squared_distance)| (squared_distance, rank(other))) {
            Some((leader, _)) => cluster_of[leader],
            None => (densities[crystal] >= settings.seed).then(|| {
                clusters.push(Vec::new());
                clusters.len() - 1
            }),
        };
        if let Some(cluster) = cluster_of[crystal] {
            clusters[cluster].push((crystal, energies[crystal]));
        }
    }
    clusters.iter().map(|parts| crystals.cluster(parts, settings.log_weight)).collect()
}
