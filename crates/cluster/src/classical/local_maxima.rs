//! Each cell that tops its neighbours is a photon, and photons share the cells between them by a shower profile.

use super::{ClassicalMethod, ClassicalSettings, Distance, LayerSettings};
use crate::{
    neighbourhood::Neighbourhood,
    sharing::{profile, split_by_weights},
    signal::Part,
};

pub const LOCAL_MAXIMA: ClassicalMethod = ClassicalMethod {
    name: "local-maxima",
    bgo_settings: ClassicalSettings {
        seed: Some(25.0),
        radius: Distance::Cells(1.1),
        log_weight: 2.5,
        scale: 1.046,
        ..ClassicalSettings::NONE
    },
    // The neighbours across the sides, or across the corners too.
    radii: &[1.1, 1.5],
    density_radii: &[],
    links_layers: false,
    find,
};

/// Sharing needs positions and energies, and those need the sharing, so the two take turns.
const ROUNDS: usize = 3;

fn find(layer: &Neighbourhood, settings: &LayerSettings) -> Vec<Vec<Part>> {
    // Of two equal cells, the first is the higher.
    let height = |signal: usize| (layer.energy(signal), std::cmp::Reverse(signal));
    let mut maxima = layer.seeds(settings.seed);
    maxima.retain(|&seed| {
        let mut is_highest = true;
        layer.near(seed, settings.radius, |other, _| is_highest &= height(other) < height(seed));
        is_highest
    });
    let energies: Vec<f32> = layer.signals.iter().map(|signal| signal.energy).collect();
    let mut clusters: Vec<Vec<Part>> = maxima.iter().map(|&maximum| vec![(maximum, energies[maximum])]).collect();
    for _ in 0..ROUNDS {
        for (parts, &maximum) in clusters.iter_mut().zip(&maxima).filter(|(parts, _)| !parts.is_empty()) {
            let cluster = layer.cluster(parts, settings.log_weight);
            parts.clear();
            layer.in_reach(&cluster, maximum, |signal| {
                parts.push((signal, cluster.energy * profile(layer.squared_distance(signal, cluster.position))));
            });
        }
        split_by_weights(&mut clusters, &energies);
    }
    clusters.retain(|parts| !parts.is_empty());
    clusters
}
