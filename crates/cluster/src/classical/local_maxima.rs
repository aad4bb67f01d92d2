//! Each crystal that tops its neighbours is a photon, and photons share the crystals between them by a shower profile.

use super::{ClassicalMethod, Settings};
use crate::{Cluster, crystals::Crystals, sharing::share};

pub const LOCAL_MAXIMA: ClassicalMethod = ClassicalMethod {
    name: "local-maxima",
    bgo_settings: Settings { seed: 25.0, hit: 0.0, radius: 1.1, density_radius: 0.0, log_weight: 2.5, scale: 1.046 },
    // The four neighbours, or all eight.
    radii: &[1.1, 1.5],
    density_radii: &[],
    find,
};

/// Sharing needs positions and energies, and those need the sharing.
const ROUNDS: usize = 3;

fn find(crystals: &Crystals, settings: &Settings) -> Vec<Cluster> {
    // Of two equal crystals, the first is the higher.
    let height = |crystal: usize| (crystals.energies[crystal], std::cmp::Reverse(crystal));
    let is_top = |&seed: &usize| crystals.near(seed, settings.radius).all(|(other, _)| height(other) < height(seed));
    let tops = crystals.seeds(settings.seed).into_iter().filter(is_top);
    let mut clusters: Vec<_> = tops.map(|top| crystals.cluster(&[(top, crystals.energies[top])], 0.0)).collect();
    for _ in 0..ROUNDS {
        let shares = share(crystals, &clusters).into_iter().filter(|parts| !parts.is_empty());
        clusters = shares.map(|parts| crystals.cluster(&parts, settings.log_weight)).collect();
    }
    clusters
}
