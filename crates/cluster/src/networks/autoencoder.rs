//! The clustering paper's Model 2. The paper gives its depth, dropout and upsampling; the filters are our choice.
//!
//! Its decoder's transposed convolutions have a stride of 1, which makes them ordinary ones with mirrored kernels.

use caloscope_nn::{Builder, Init, Optimiser, Schedule, Scope, Training, Value};

use super::Architecture;
use crate::coding::{Coding, ENERGY_UNIT, Energies};

/// Each layer's filters and kernel. The decoder mirrors them.
const ENCODER: [(usize, usize); 5] = [(48, 5), (32, 5), (24, 3), (16, 3), (12, 3)];

pub const MODEL_2: Architecture = Architecture {
    name: "autoencoder-2",
    // The labels are so sparse that with PyTorch's start or with SGD the network learns to answer zero.
    init: Init::Xavier,
    training: Training {
        optimiser: Optimiser::AdamW,
        rate: 2e-3,
        schedule: Schedule::OneCycle,
        batch: 8,
        epochs: 10,
        seed: 1,
    },
    coding: Coding::Energies(Energies { upsample: 4, cut: 10.0 }),
    network,
};

fn network(net: &Builder) -> Value<'_> {
    let mut x = net.image().times(1.0 / ENERGY_UNIT);
    for (filters, kernel) in ENCODER {
        x = x.conv(filters, kernel).relu();
    }
    for (layers_left, (filters, kernel)) in ENCODER.into_iter().enumerate().rev() {
        x = x.conv(filters, kernel).relu().dropout(0.2, Scope::Value);
        if layers_left < 2 {
            x = x.upsample(2);
        }
    }
    x.conv(1, 3)
}
