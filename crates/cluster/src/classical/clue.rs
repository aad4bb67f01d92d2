//! CLUE, the clustering of CMS's high-granularity calorimeter.
//!
//! A cell's density is its energy plus half that within `density_radius`. Each cell follows the nearest one of higher density
//! within `radius`. One that has none is a seed if it is dense enough, and else an outlier. [`super::showers`] then links the
//! clusters of several layers.

use std::cmp::Reverse;

use super::{ClassicalMethod, ClassicalSettings, Distance, LayerSettings};
use crate::{neighbourhood::Neighbourhood, signal::Part};

pub const CLUE: ClassicalMethod = ClassicalMethod {
    name: "clue",
    bgo_settings: ClassicalSettings {
        seed: Some(25.0),
        hit: 2.0,
        radius: Distance::Cells(1.1),
        density_radius: Distance::Cells(0.5),
        log_weight: 3.0,
        scale: 1.096,
        ..ClassicalSettings::NONE
    },
    radii: &[1.1, 1.5, 2.1],
    density_radii: &[0.5, 1.1, 1.5],
    links_layers: true,
    find,
};

fn find(layer: &Neighbourhood, settings: &LayerSettings) -> Vec<Vec<Part>> {
    let mut order: Vec<usize> = (0..layer.signals.len()).collect();
    let density = |&signal: &usize| {
        let mut around = 0.0;
        layer.near(signal, settings.density_radius, |other, _| around += layer.energy(other));
        layer.energy(signal) + around / 2.0
    };
    let densities: Vec<f32> = order.iter().map(density).collect();
    // Positive floats sort as their bits do. From the densest down, whatever a signal follows already has its cluster.
    let rank = |signal: usize| Reverse((densities[signal].to_bits(), signal));
    order.sort_unstable_by_key(|&signal| rank(signal));
    let mut cluster_of = vec![None; order.len()];
    let mut clusters = Vec::<Vec<Part>>::new();
    for signal in order {
        let mut leader = None;
        layer.near(signal, settings.radius, |other, squared_distance| {
            // A grid is full of equal distances. The denser wins, so that no direction is favoured.
            let key = (squared_distance.to_bits(), rank(other));
            if rank(other) < rank(signal) && leader.is_none_or(|(_, least)| key < least) {
                leader = Some((other, key));
            }
        });
        cluster_of[signal] = match leader {
            Some((leader, _)) => cluster_of[leader],
            None => (densities[signal] >= settings.seed).then(|| {
                clusters.push(Vec::new());
                clusters.len() - 1
            }),
        };
        if let Some(cluster) = cluster_of[signal] {
            clusters[cluster].push((signal, layer.energy(signal)));
        }
    }
    clusters
}
