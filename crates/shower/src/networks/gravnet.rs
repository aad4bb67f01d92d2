//! GravNet for classification. The paper gives its size and not its layers, so these are our reading: four blocks, and
//! a head that takes 48 features of each of the q hits side by side.

use caloscope_nn::{Builder, Init, Reduce, Schedule, Value};
use caloscope_task::train::Cost;

use super::{Architecture, Blueprint, Design, EnergyScale, View, hits, one_cycle, published};

const WIDTH: usize = 64;
const COORDINATES: usize = 4;

pub const GRAVNET: Architecture = Architecture {
    name: "gravnet",
    sees: View::Hits,
    init: Init::Torch,
    training: one_cycle(32, 1e-3, 12),
    published: published(32, 1e-3, Schedule::Cosine),
    cost: Cost { training: 3e-3, inference: 7e-4 },
    design: Design::Graph { hits: 256, neighbours: 10 },
    network,
};

fn network<'a>(net: &'a Builder, blueprint: &Blueprint, scale: EnergyScale) -> Value<'a> {
    let mut x = hits(net, blueprint, scale).norm();
    let blocks = [(); 4].map(|()| {
        let with_event_mean = net.concat(&[x, x.pool_all(Reduce::Mean).spread()]);
        let features = with_event_mean.dense(WIDTH).relu().dense(WIDTH).relu();
        // Only differences of coordinates count, so a bias would never learn.
        let from_neighbours =
            features.linear(COORDINATES).gravity(features.dense(WIDTH), blueprint.design.neighbours());
        x = net.concat(&[features, from_neighbours]).dense(WIDTH).relu().norm();
        x
    });
    let x = net.concat(&blocks).dense(48).relu().in_slots(blueprint.design.hits().unwrap_or(0));
    x.dense(256).relu().dense(256).relu().dense(128).relu().dense(blueprint.outputs)
}
