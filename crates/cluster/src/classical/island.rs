//! PADME's island: from the highest free crystal, a cluster grows over the four neighbours while the energy falls.

use super::{ClassicalMethod, ClassicalSettings};
use crate::{Cluster, crystals::Crystals};

pub const ISLAND: ClassicalMethod = ClassicalMethod {
    name: "island",
    bgo_settings: ClassicalSettings {
        seed: 25.0,
        hit: 2.0,
        radius: 0.0,
        density_radius: 0.0,
        log_weight: 3.0,
        scale: 1.094,
    },
    radii: &[],
    density_radii: &[],
    find,
};

fn find(crystals: &Crystals, settings: &ClassicalSettings) -> Vec<Cluster> {
    let mut taken = vec![false; crystals.energies.len()];
    let grow = |seed: usize| {
        if std::mem::replace(&mut taken[seed], true) {
            return None;
        }
        let mut parts = vec![(seed, crystals.energies[seed])];
        let mut next = 0;
        while let Some(&(crystal, energy)) = parts.get(next) {
            for (other, _) in crystals.near(crystal, 1.0) {
                if crystals.energies[other] <= energy && !std::mem::replace(&mut taken[other], true) {
                    parts.push((other, crystals.energies[other]));
                }
            }
            next += 1;
        }
        Some(crystals.cluster(&parts, settings.log_weight))
    };
    crystals.seeds(settings.seed).into_iter().filter_map(grow).collect()
}
