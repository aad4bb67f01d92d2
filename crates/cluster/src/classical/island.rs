//! PADME's island: from the highest free cell, a cluster grows across the cells' sides while the energy falls.

use super::{ClassicalMethod, ClassicalSettings, LayerSettings};
use crate::{neighbourhood::Neighbourhood, signal::Part};

pub const ISLAND: ClassicalMethod = ClassicalMethod {
    name: "island",
    bgo_settings: ClassicalSettings {
        seed: Some(25.0),
        hit: 2.0,
        log_weight: 3.0,
        scale: 1.094,
        ..ClassicalSettings::NONE
    },
    radii: &[],
    density_radii: &[],
    links_layers: false,
    find,
};

fn find(layer: &Neighbourhood, settings: &LayerSettings) -> Vec<Vec<Part>> {
    let mut taken = vec![false; layer.signals.len()];
    let grow = |seed: usize| {
        if std::mem::replace(&mut taken[seed], true) {
            return None;
        }
        let mut parts = vec![(seed, layer.energy(seed))];
        let mut next = 0;
        while let Some(&(signal, energy)) = parts.get(next) {
            layer.near(signal, 1.0, |other, _| {
                if layer.energy(other) <= energy && !std::mem::replace(&mut taken[other], true) {
                    parts.push((other, layer.energy(other)));
                }
            });
            next += 1;
        }
        Some(parts)
    };
    layer.seeds(settings.seed).into_iter().filter_map(grow).collect()
}
