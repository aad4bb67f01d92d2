//! The identification paper's AlexNet. Its head is made for a map of 6 × 6, and is given 36 copies of one pixel.

use caloscope_nn::{Builder, Init, Reduce, Schedule, Scope, Value, Window};
use caloscope_task::train::Cost;

use super::{Architecture, Blueprint, Design, EnergyScale, View, image, one_cycle, published};

pub const ALEXNET: Architecture = Architecture {
    name: "alexnet",
    sees: View::Image,
    init: Init::Torch,
    training: one_cycle(32, 2e-4, 6),
    published: published(32, 1e-3, Schedule::Constant),
    cost: Cost { training: 8e-3, inference: 7e-4 },
    design: Design::Fixed,
    network,
};

fn network<'a>(net: &'a Builder, blueprint: &Blueprint, scale: EnergyScale) -> Value<'a> {
    let conv =
        |x: Value<'a>, channels, kernel, padding| x.conv_with(channels, Window::square(kernel, 1, padding)).relu();
    let pool = |x: Value<'a>| x.pool(Reduce::Max, Window::square(3, 2, 0));
    let x = pool(conv(pool(conv(image(net, blueprint, scale), 64, 3, 2)), 192, 5, 2));
    let x = pool(conv(conv(conv(x, 384, 3, 1), 256, 3, 1), 256, 3, 1)).at_most(1, Reduce::Mean).upsample(6);
    let x = x.dropout(0.5, Scope::Value).dense(4096).relu();
    x.dropout(0.5, Scope::Value).dense(4096).relu().dense(blueprint.outputs)
}
