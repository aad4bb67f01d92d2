//! The identification paper's LeNet: four convolutions without padding, and four dense layers.

use caloscope_nn::{Builder, Init, Reduce, Schedule, Value, Window};
use caloscope_task::train::Cost;

use super::{Architecture, Blueprint, Design, EnergyScale, View, image, one_cycle, published};

pub const LENET: Architecture = Architecture {
    name: "lenet",
    sees: View::Image,
    init: Init::Torch,
    training: one_cycle(32, 1e-3, 10),
    published: published(256, 1e-5, Schedule::Constant),
    cost: Cost { training: 2e-3, inference: 5e-4 },
    design: Design::Fixed,
    network,
};

fn network<'a>(net: &'a Builder, blueprint: &Blueprint, scale: EnergyScale) -> Value<'a> {
    let conv = |x: Value<'a>, channels| x.conv_with(channels, Window::square(3, 1, 0)).norm().relu();
    let x = conv(conv(image(net, blueprint, scale), 80), 160).pool(Reduce::Max, Window::square(2, 2, 0));
    let x = conv(conv(x, 320), 480).at_most(3, Reduce::Max);
    x.dense(960).norm().relu().dense(480).norm().relu().dense(120).relu().dense(blueprint.outputs)
}
