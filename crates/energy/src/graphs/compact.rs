//! `compact`, as it measures energies. Each hit is summed twice in its layer: as features, which count hits of each kind,
//! and as its energy times learned weights, which is software compensation. Convolutions along the depth then see where the
//! shower starts, and what leaks out.

use caloscope_core::Result;
use caloscope_nn::{Builder, Feature, Graph, Reduce, Value};
use caloscope_shower::{Blueprint, HitFeatures, NetworkInput};
use caloscope_task::train::NetworkSize;

use super::{added, answer, energies_by_section, log};

/// How many weights each hit's energy gets.
const ENERGY_WEIGHTS: usize = 16;
/// An event's sum is about e to this power times its usual hit's energy.
const USUAL_LOG_SUM: f32 = 6.0;

pub fn compact(blueprint: &Blueprint, NetworkSize { width, depth }: NetworkSize, log_scale: f32) -> Result<Graph> {
    let net = &Builder::new(NetworkInput::volume(blueprint.geometry));
    let features = HitFeatures::new(net, blueprint);
    let sum = added(&energies_by_section(net, &features)).pool_all(Reduce::Sum);
    let log_sum = log(sum).affine(0.5, -0.5 * (features.usual_energy().ln() + USUAL_LOG_SUM));
    let mut of_hits = features.all();
    of_hits.push(log_sum.spread());
    of_hits.extend(features.frame.face().map(|face| nearness_to_edge(net, face)));

    let hit_width = 2 * width / 3;
    let hits = net.concat(&of_hits).dense(hit_width).relu().dense(hit_width).relu();
    let weighted =
        hits.dense(ENERGY_WEIGHTS).weighted_by(net.points(Feature::Share).times(4.0)).pool_layers(Reduce::Sum);
    // Batch norms would add the noise of each batch to an answer that must be good to a per cent.
    let mut x = net.concat(&[hits.pool_layers(Reduce::Sum).log1p(), weighted]).conv(width, 3).relu();
    for _ in 0..depth {
        x = x.plus(x.conv(width, 3).relu().conv(width, 3)).relu();
    }
    let compensated = weighted.pool_all(Reduce::Sum);
    let event = net.concat(&[x.pool_all(Reduce::Mean), x.pool_all(Reduce::Max), compensated, log_sum]);
    let event = event.dense(2 * width).relu().dense(4 * width / 3).relu();
    answer(net, net.concat(&[event, compensated]), sum, log_scale)
}

/// From −1 on the detector's axis to 1 at the nearest edge of a face of so many rows and columns.
fn nearness_to_edge(net: &Builder, [rows, columns]: [f32; 2]) -> Value<'_> {
    let [y, x] = [(Feature::Row, rows), (Feature::Column, columns)].map(|(feature, cells)| {
        let from_middle = net.points(feature).affine(2.0 / cells, 1.0 / cells - 1.0);
        from_middle.leaky_relu(-1.0)
    });
    let larger = x.plus(y.plus(x.times(-1.0)).relu());
    larger.affine(2.0, -1.0)
}
