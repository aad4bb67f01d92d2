//! Our own finder: residual blocks at the crystals' resolution, which end in a heat map of half crystals.

use caloscope_nn::{Builder, Init, Optimiser, Schedule, Training, Value};

use super::Architecture;
use crate::coding::{Coding, ENERGY_UNIT, Heat};

pub const HEATMAP: Architecture = Architecture {
    name: "heatmap",
    init: Init::Torch,
    training: Training {
        optimiser: Optimiser::AdamW,
        rate: 3e-3,
        schedule: Schedule::OneCycle,
        batch: 16,
        epochs: 10,
        seed: 1,
    },
    coding: Coding::Heat(Heat { cut: 0.3, containment: 1.0 }),
    network,
};

fn network(net: &Builder, _: Coding) -> Value<'_> {
    let energy = net.image();
    let scaled = energy.times(1.0 / ENERGY_UNIT);
    // The ones tell the edge of the detector from crystals without energy.
    let inputs = net.concat(&[scaled, scaled.sqrt(), energy.log1p().times(0.5), energy.affine(0.0, 1.0)]);
    let mut x = inputs.conv(48, 3).relu();
    for _ in 0..3 {
        x = x.plus(x.conv(48, 3).relu().conv(48, 3)).relu();
    }
    x.conv(16, 1)
}
