//! Our own finder: residual blocks at the crystals' resolution, which end in a map of slots for photons.

use caloscope_nn::{Builder, Init, Optimiser, Schedule, Training, Value, Window};

use super::Architecture;
use crate::coding::{Coding, ENERGY_UNIT, Slots};

const WIDTH: usize = 48;
const BLOCKS: usize = 4;

pub const HEATMAP: Architecture = Architecture {
    name: "heatmap",
    init: Init::Torch,
    training: Training {
        optimiser: Optimiser::AdamW,
        rate: 4e-3,
        schedule: Schedule::OneCycle,
        batch: 16,
        epochs: 10,
        seed: 1,
    },
    coding: Coding::Slots(Slots { cut: 0.65 }),
    network,
};

fn network(net: &Builder, _: Coding) -> Value<'_> {
    let energy = net.image();
    let scaled = energy.times(1.0 / ENERGY_UNIT);
    // The ones tell the edge of the grid from crystals without energy. The coordinates tell where a hole is, and from
    // which direction a target's photons come.
    let ones = energy.affine(0.0, 1.0);
    let inputs = net.concat(&[scaled.times(0.5), scaled.sqrt(), energy.log1p().times(0.5), ones, net.coordinates()]);
    let near = Window::square(3, 1, 1);
    let mut x = inputs.conv_norm(WIDTH, near).relu();
    for _ in 0..BLOCKS {
        x = x.plus(x.conv_norm(WIDTH, near).relu().conv_norm(WIDTH, near));
    }
    x.relu().conv(2 * WIDTH, 1).relu().conv(32, 1)
}
