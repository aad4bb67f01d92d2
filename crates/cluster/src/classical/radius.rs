//! PADME's radius: the highest free crystal takes every free one within a radius.

use super::{ClassicalMethod, ClassicalSettings};
use crate::{Cluster, crystals::Crystals};

pub const RADIUS: ClassicalMethod = ClassicalMethod {
    name: "radius",
    bgo_settings: ClassicalSettings {
        seed: 18.0,
        hit: 0.0,
        radius: 1.5,
        density_radius: 0.0,
        log_weight: 2.5,
        scale: 1.102,
    },
    radii: &[1.1, 1.5, 2.1, 2.33, 3.1],
    density_radii: &[],
    find,
};

fn find(crystals: &Crystals, settings: &ClassicalSettings) -> Vec<Cluster> {
    let mut unclaimed = crystals.energies.clone();
    let gather = |seed: usize| {
        (unclaimed[seed] > 0.0).then(|| {
            let members = crystals.near(seed, settings.radius).map(|(other, _)| other).chain([seed]);
            let parts: Vec<_> = members.map(|crystal| (crystal, std::mem::take(&mut unclaimed[crystal]))).collect();
            crystals.cluster(&parts, settings.log_weight)
        })
    };
    crystals.seeds(settings.seed).into_iter().filter_map(gather).collect()
}
