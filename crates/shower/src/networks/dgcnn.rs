//! DGCNN, as the identification paper uses it: four EdgeConvs, whose outputs are pooled over the hits.

use caloscope_nn::{Builder, Init, Reduce, Schedule, Scope, Value};
use caloscope_task::train::Cost;

use super::{Architecture, Blueprint, Design, EnergyScale, View, hits, one_cycle, published};

const LEAK: f32 = 0.2;

pub const DGCNN: Architecture = Architecture {
    name: "dgcnn",
    sees: View::Hits,
    init: Init::Torch,
    training: one_cycle(32, 1e-3, 8),
    published: published(128, 0.1, Schedule::Cosine),
    cost: Cost { training: 5e-3, inference: 1.2e-3 },
    design: Design::Graph { hits: 128, neighbours: 20 },
    network,
};

/// The output of each EdgeConv. Each finds its own neighbours, by the features that it is given.
pub fn edge_convs<'a>(net: &'a Builder, blueprint: &Blueprint, scale: EnergyScale) -> [Value<'a>; 4] {
    let mut x = hits(net, blueprint, scale);
    [64, 64, 128, 256].map(|channels| {
        x = x.edge_conv(channels, blueprint.design.neighbours(), LEAK);
        x
    })
}

fn network<'a>(net: &'a Builder, blueprint: &Blueprint, scale: EnergyScale) -> Value<'a> {
    let x = net.concat(&edge_convs(net, blueprint, scale)).linear(1024).norm().leaky_relu(LEAK);
    let x = net.concat(&[x.pool_all(Reduce::Max), x.pool_all(Reduce::Mean)]);
    let x = x.linear(512).norm().leaky_relu(LEAK).dropout(0.5, Scope::Value);
    x.dense(256).norm().leaky_relu(LEAK).dropout(0.5, Scope::Value).dense(blueprint.outputs)
}
