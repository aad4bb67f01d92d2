//! The identification paper's ResNet: four stages of two bottleneck blocks.

use caloscope_nn::{Init, Reduce, Schedule, Scope, Value, Window};
use caloscope_task::train::Cost;

use super::{Architecture, Blueprint, Design, View, image, one_cycle, published};

pub const RESNET: Architecture = Architecture {
    name: "resnet",
    sees: View::Image,
    init: Init::Torch,
    training: one_cycle(64, 1e-3, 24),
    published: published(64, 1e-4, Schedule::Constant),
    cost: Cost { training: 1.2e-3, inference: 3e-4 },
    design: Design::Residual { shortcuts: true },
    network: |net, blueprint, scale| resnet(image(net, blueprint, scale), blueprint),
};

pub fn resnet<'a>(image: Value<'a>, blueprint: &Blueprint) -> Value<'a> {
    let x = image.pool(Reduce::Mean, Window::square(2, 2, 0)).conv_norm(64, Window::square(7, 2, 3)).relu();
    let mut x = x.pool(Reduce::Max, Window::square(3, 2, 1));
    for (width, stride) in [(64, 1), (64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), (512, 1)] {
        // A bottleneck block narrows the channels, convolves, and widens them fourfold.
        let branch = x.conv_norm(width, Window::POINT).dropout(0.2, Scope::Channel).relu();
        let branch = branch.conv_norm(width, Window::square(3, stride, 1)).dropout(0.2, Scope::Channel).relu();
        let branch = branch.conv_norm(4 * width, Window::POINT);
        x = match blueprint.design {
            Design::Residual { shortcuts: false } => branch.relu(),
            _ if x.channels() == branch.channels() => branch.plus(x).relu(),
            _ => branch.plus(x.conv_norm(4 * width, Window::square(1, stride, 0))).relu(),
        };
    }
    x.pool_all(Reduce::Mean).dense(blueprint.outputs)
}
