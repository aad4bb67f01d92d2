//! Our own network. It describes each hit relative to the shower's own axis, sums the hits of each layer, and
//! convolves along the depth. So its cost follows the hits, and it does not care where the beam points.

use caloscope_nn::{Builder, Init, Reduce, Value, Window};
use caloscope_task::train::{Cost, NetworkSize};

use super::{Architecture, Blueprint, Design, HitFeatures, View, one_cycle};

/// The channels along the depth of the detector, and the residual blocks there.
const SIZE: NetworkSize = NetworkSize { width: 48, depth: 2 };

pub const COMPACT: Architecture = Architecture {
    name: "compact",
    sees: View::Hits,
    init: Init::Torch,
    training: one_cycle(64, 3e-3, 20),
    published: None,
    cost: Cost { training: 3e-4, inference: 7e-5 },
    design: Design::Sized(SIZE),
    network: |net, blueprint, _| network(net, blueprint),
};

fn network<'a>(net: &'a Builder, blueprint: &Blueprint) -> Value<'a> {
    let NetworkSize { width, depth } = if let Design::Sized(size) = blueprint.design { size } else { SIZE };
    let features = HitFeatures::new(net, blueprint);
    let mut of_hits = features.all();
    of_hits.extend(features.of_direction());
    of_hits.extend(features.is_at_side());
    let hits = net.concat(&of_hits);
    let hit_width = 2 * width / 3;
    let layers = hits.dense(hit_width).relu().dense(hit_width).relu().pool_layers(Reduce::Sum).log1p();
    // At half the depth, the blocks cost half as much and see twice as far.
    let mut x = layers.conv(width, 3).norm().relu().pool(Reduce::Max, Window::square(3, 2, 1));
    for _ in 0..depth {
        x = x.plus(x.conv(width, 3).norm().relu().conv(width, 3).norm()).relu();
    }
    net.concat(&[x.pool_all(Reduce::Mean), x.pool_all(Reduce::Max)])
        .dense(4 * width / 3)
        .relu()
        .dense(blueprint.outputs)
}
