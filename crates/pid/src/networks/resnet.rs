//! The identification paper's ResNet: four stages of two bottleneck blocks, on raw cell energies.

use caloscope_nn::{Init, Reduce, Scope, Value, Window};

use super::{Architecture, published};

pub const RESNET: Architecture = Architecture {
    name: "resnet",
    init: Init::Torch,
    training: published(64, 1e-4),
    network: |net, blueprint| resnet(net.image(), blueprint.classes),
};

fn resnet(image: Value, classes: usize) -> Value {
    let x = image.pool(Reduce::Mean, Window::square(2, 2, 0)).conv_norm(64, Window::square(7, 2, 3)).relu();
    let mut x = x.pool(Reduce::Max, Window::square(3, 2, 1));
    for (width, stride) in [(64, 1), (128, 2), (256, 2), (512, 2)] {
        x = bottleneck(bottleneck(x, width, stride), width, 1);
    }
    x.pool_all(Reduce::Mean).dense(classes)
}

fn bottleneck(x: Value, width: usize, stride: usize) -> Value {
    let y = x.conv_norm(width, Window::POINT).dropout(0.2, Scope::Channel).relu();
    let y = y.conv_norm(width, Window::square(3, stride, 1)).dropout(0.2, Scope::Channel).relu();
    let y = y.conv_norm(4 * width, Window::POINT);
    let shortcut = if x.channels() == y.channels() { x } else { x.conv_norm(4 * width, Window::square(1, stride, 0)) };
    y.plus(shortcut).relu()
}
