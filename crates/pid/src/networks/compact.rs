//! Our own classifier. It describes each hit relative to the shower's axis, sums the hits of each layer, and
//! convolves along the depth. So its cost follows the hits, and it does not care where the beam points.

use caloscope_nn::{Builder, Feature, Init, Optimiser, Reduce, Schedule, Training, Value};

use super::{Architecture, Blueprint, Design};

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
    design: Design::FIXED,
    network,
};

fn network<'a>(net: &'a Builder, Blueprint { geometry, classes, .. }: &Blueprint) -> Value<'a> {
    let mip = geometry.detector().and_then(|detector| detector.response().mip).map_or(1.0, |mip| mip.0 as f32);
    let (share, radius) = (net.points(Feature::Share), net.points(Feature::Radius));
    let hits = net.concat(&[
        net.points(Feature::Value).times(1.0 / mip).log1p().affine(1.0, -1.5),
        share.times(5.0),
        share.sqrt().times(5.0),
        radius.affine(0.5, -1.0),
        radius.sqrt().affine(2.0, -2.0),
        net.points(Feature::Layer).affine(4.0 / crate::volume(geometry)[0] as f32, -2.0),
    ]);
    let layers = hits.dense(32).relu().dense(32).relu().pool_layers(Reduce::Sum).log1p();
    let mut x = layers.conv(48, 3).norm().relu();
    for _ in 0..2 {
        x = x.plus(x.conv(48, 3).norm().relu().conv(48, 3).norm()).relu();
    }
    net.concat(&[x.pool_all(Reduce::Mean), x.pool_all(Reduce::Max)]).dense(64).relu().dense(*classes)
}
