//! PADME's radius: the highest free cell takes every free one within a radius.

use super::{ClassicalMethod, ClassicalSettings, Distance, LayerSettings};
use crate::{neighbourhood::Neighbourhood, signal::Part};

pub const RADIUS: ClassicalMethod = ClassicalMethod {
    name: "radius",
    bgo_settings: ClassicalSettings {
        seed: Some(18.0),
        radius: Distance::Cells(1.5),
        log_weight: 2.5,
        scale: 1.102,
        ..ClassicalSettings::NONE
    },
    radii: &[1.1, 1.5, 2.1, 2.33, 3.1],
    density_radii: &[],
    links_layers: false,
    find,
};

fn find(layer: &Neighbourhood, settings: &LayerSettings) -> Vec<Vec<Part>> {
    let mut taken = vec![false; layer.signals.len()];
    let gather = |seed: usize| {
        if std::mem::replace(&mut taken[seed], true) {
            return None;
        }
        let mut parts = Vec::new();
        layer.near(seed, settings.radius, |other, _| {
            if !std::mem::replace(&mut taken[other], true) {
                parts.push((other, layer.energy(other)));
            }
        });
        parts.push((seed, layer.energy(seed)));
        Some(parts)
    };
    layer.seeds(settings.seed).into_iter().filter_map(gather).collect()
}
