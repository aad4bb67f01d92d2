//! The slots of `heatmap` from the image of the whole wall, by residual blocks at the crystals' resolution.

use caloscope_nn::{Builder, Init, Optimiser, Reduce, Schedule, Training, Value, Window};
use caloscope_task::train::{Cost, NetworkSize};

use super::{Architecture, Design};
use crate::{
    decoding::{ENERGY_UNIT, SLOT_CHANNELS, SlotDecoder},
    metrics::MIN_CLUSTER_ENERGY,
};

const SIZE: NetworkSize = NetworkSize { width: 64, depth: 4 };
/// The crowding around a crystal is averaged over this many crystals to each side.
const CROWDING_REACH: usize = 12;

pub const HEATMAP_IMAGE: Architecture = Architecture {
    name: "heatmap-image",
    init: Init::Torch,
    training: Training {
        optimiser: Optimiser::AdamW,
        rate: 4e-3,
        schedule: Schedule::OneCycle,
        batch: 16,
        epochs: 10,
        seed: 1,
        precision: None,
    },
    cost: Cost { training: 9e-3, inference: 2e-3 },
    design: Design::Slots(SlotDecoder { cut: 0.57, min_energy: MIN_CLUSTER_ENERGY }, SIZE),
    network,
};

fn network(net: &Builder, design: Design) -> Value<'_> {
    let NetworkSize { width, depth } = if let Design::Slots(_, size) = design { size } else { SIZE };
    let energy = net.image();
    let scaled = energy.times(1.0 / ENERGY_UNIT);
    // The ones tell the edge of the grid from crystals without energy. The coordinates tell where a hole is, and from
    // which direction a target's photons come.
    let ones = energy.affine(0.0, 1.0);
    // How busy the surroundings are tells how likely it is that a second photon hides in a shower.
    let log_energy = energy.log1p().times(0.5);
    let side = 2 * CROWDING_REACH + 1;
    let along_rows = log_energy.pool(Reduce::Mean, Window { size: [1, side], stride: 1, padding: [0, CROWDING_REACH] });
    let crowding = along_rows.pool(Reduce::Mean, Window { size: [side, 1], stride: 1, padding: [CROWDING_REACH, 0] });
    let inputs = net.concat(&[
        scaled.times(0.5),
        scaled.sqrt(),
        log_energy,
        crowding.sqrt().times(3.0),
        ones,
        net.coordinates(),
    ]);
    let window_3x3 = Window::square(3, 1, 1);
    let mut x = inputs.conv_norm(width, window_3x3).relu();
    for _ in 0..depth {
        x = x.plus(x.conv_norm(width, window_3x3).relu().conv_norm(width, window_3x3));
    }
    x.relu().conv(2 * width, 1).relu().conv(SLOT_CHANNELS, 1)
}
