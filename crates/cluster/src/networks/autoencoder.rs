//! The clustering paper's Models 1 and 2. It gives their depth, dropout and upsampling; the filters are our choice.
//!
//! The decoder's transposed convolutions have a stride of 1, which makes them ordinary ones with mirrored kernels.

use caloscope_nn::{Builder, Init, Optimiser, Schedule, Scope, Training, Value};
use caloscope_task::train::Cost;

use super::{Architecture, Design};
use crate::decoding::{ENERGY_UNIT, EnergyMapDecoder};

/// Each layer's filters and kernel. The decoder mirrors them.
const ENCODER: [(usize, usize); 5] = [(48, 5), (32, 5), (24, 3), (16, 3), (12, 3)];

pub const MODEL_1: Architecture = Architecture {
    name: "autoencoder-1",
    // The labels are so sparse that with PyTorch's start, SGD or a higher rate the network learns to answer zero.
    init: Init::Xavier,
    training: Training {
        optimiser: Optimiser::AdamW,
        rate: 1e-3,
        schedule: Schedule::OneCycle,
        batch: 8,
        epochs: 10,
        seed: 1,
        precision: None,
    },
    cost: Cost { training: 7e-3, inference: 1.5e-3 },
    design: Design::Autoencoder(EnergyMapDecoder { upsample: 4, cut: 10.0 }),
    network: |net, design| network(net, design, &ENCODER[..4], None),
};

pub const MODEL_2: Architecture =
    Architecture { name: "autoencoder-2", network: |net, design| network(net, design, &ENCODER, Some(0.2)), ..MODEL_1 };

fn network<'a>(net: &'a Builder, design: Design, encoder: &[(usize, usize)], dropout: Option<f32>) -> Value<'a> {
    let mut x = net.image().times(1.0 / ENERGY_UNIT);
    for &(filters, kernel) in encoder {
        x = x.conv(filters, kernel).relu();
    }
    for (layers_left, &(filters, kernel)) in encoder.iter().enumerate().rev() {
        x = x.conv(filters, kernel).relu();
        x = dropout.map_or(x, |rate| x.dropout(rate, Scope::Value));
        if matches!(design, Design::Autoencoder(EnergyMapDecoder { upsample, .. }) if 1 << layers_left < upsample) {
            x = x.upsample(2);
        }
    }
    x.conv(1, 3)
}
