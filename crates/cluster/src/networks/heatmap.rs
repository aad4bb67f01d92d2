//! Our own finder: residual blocks of dense layers, on the window around each seed. [`crate::seeded`] has the rest of it.

use caloscope_nn::{Builder, Init, Optimiser, Schedule, Training, Value};
use caloscope_task::train::{Cost, NetworkSize};

use super::{Architecture, Design};
use crate::seeded::OUTPUTS;

const SIZE: NetworkSize = NetworkSize { width: 192, depth: 4 };

pub const HEATMAP: Architecture = Architecture {
    name: "heatmap",
    init: Init::Torch,
    training: Training {
        optimiser: Optimiser::AdamW,
        rate: 3e-3,
        schedule: Schedule::OneCycle,
        batch: 64,
        epochs: 10,
        seed: 1,
        precision: None,
    },
    cost: Cost { training: 6e-4, inference: 3e-4 },
    design: Design::Seeds(SIZE),
    network,
};

fn network(net: &Builder, design: Design) -> Value<'_> {
    let NetworkSize { width, depth } = if let Design::Seeds(size) = design { size } else { SIZE };
    let mut x = net.image().dense(width);
    for _ in 0..depth {
        x = x.plus(x.relu().dense(width).relu().dense(width));
    }
    x.relu().dense(OUTPUTS)
}
