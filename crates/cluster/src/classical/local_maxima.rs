//! Each crystal that tops its neighbours is a photon, and photons share the crystals between them by a shower profile.

use super::{ClassicalMethod, ClassicalSettings};
use crate::{Cluster, crystals::Crystals, sharing::share};

pub const LOCAL_MAXIMA: ClassicalMethod = ClassicalMethod {
    name: "local-maxima",
    bgo_settings: ClassicalSettings {
        seed: 25.0,
        hit: 0.0,
        radius: 1.1,
        density_radius: 0.0,
        log_weight: 2.5,
        scale: 1.046,
    },
    // The four neighbours, or all eight.
    radii: &[1.1, 1.5],
    density_radii: &[],
    find,
};

/// Sharing needs positions and energies, and those need the sharing, so the two take turns.
const ROUNDS: usize = 3;

fn find(crystals: &Crystals, settings: &ClassicalSettings) -> Vec<Cluster> {
    // Of two equal crystals, the first is the higher.
    let height = |crystal: usize| (crystals.energies[crystal], std::cmp::Reverse(crystal));
    let is_maximum =
        |&seed: &usize| crystals.near(seed, settings.radius).all(|(other, _)| height(other) < height(seed));
    let maxima = crystals.seeds(settings.seed).into_iter().filter(is_maximum);
    let mut clusters: Vec<_> =
        maxima.map(|maximum| crystals.cluster(&[(maximum, crystals.energies[maximum])], 0.0)).collect();
    for _ in 0..ROUNDS {
        let shares = share(crystals, &clusters).into_iter().filter(|parts| !parts.is_empty());
        clusters = shares.map(|parts| crystals.cluster(&parts, settings.log_weight)).collect();
    }
    clusters
}
