//! Our own classifier. It describes each hit relative to the shower's axis, sums the hits of each layer, and
//! convolves along the depth. So its cost follows the hits, and it does not care where the beam points.

use caloscope_nn::{Builder, Feature, Init, Optimiser, Reduce, Schedule, Training, Value};
use caloscope_task::train::{Cost, NetworkSize};

use super::{Architecture, Blueprint, Design};

/// The channels along the depth of the detector, and the residual blocks there.
const SIZE: NetworkSize = NetworkSize { width: 48, depth: 2 };

pub const COMPACT: Architecture = Architecture {
    name: "compact",
    init: Init::Torch,
    training: Training {
        optimiser: Optimiser::AdamW,
        rate: 3e-3,
        schedule: Schedule::OneCycle,
        batch: 64,
        epochs: 20,
        seed: 1,
    },
    cost: Cost { training: 3e-4, inference: 7e-5 },
    design: Design::Sized(SIZE),
    network,
};

fn network<'a>(net: &'a Builder, Blueprint { geometry, classes, design, .. }: &Blueprint) -> Value<'a> {
    let NetworkSize { width, depth } = if let Design::Sized(size) = *design { size } else { SIZE };
    let mip = geometry.detector().and_then(|detector| detector.response().mip).map_or(1.0, |mip| mip.0 as f32);
    let share = net.points(Feature::Share);
    let radius = net.points(Feature::Radius);
    let hits = net.concat(&[
        net.points(Feature::Value).times(1.0 / mip).log1p().affine(1.0, -1.5),
        share.times(5.0),
        share.sqrt().times(5.0),
        radius.affine(0.5, -1.0),
        radius.sqrt().affine(2.0, -2.0),
        net.points(Feature::Layer).affine(4.0 / geometry.volume()[0] as f32, -2.0),
    ]);
    let hit_width = 2 * width / 3;
    let layers = hits.dense(hit_width).relu().dense(hit_width).relu().pool_layers(Reduce::Sum).log1p();
    let mut x = layers.conv(width, 3).norm().relu();
    for _ in 0..depth {
        x = x.plus(x.conv(width, 3).norm().relu().conv(width, 3).norm()).relu();
    }
    net.concat(&[x.pool_all(Reduce::Mean), x.pool_all(Reduce::Max)]).dense(4 * width / 3).relu().dense(*classes)
}
