//! The identification paper's DGRes: EdgeConvs turn the hits into an image of 40 × 18 × 18 for its ResNet, whatever
//! the detector looks like.

use caloscope_nn::{Builder, Init, Schedule, Value};
use caloscope_task::train::Cost;

use super::{
    Architecture, Blueprint, Design, EnergyScale, View, dgcnn::edge_convs, one_cycle, published, resnet::resnet,
};

pub const DGRES: Architecture = Architecture {
    name: "dgres",
    sees: View::Hits,
    init: Init::Torch,
    training: one_cycle(32, 1e-3, 10),
    published: published(32, 0.01, Schedule::Constant),
    cost: Cost { training: 4.5e-3, inference: 1.6e-3 },
    design: Design::Graph { hits: 256, neighbours: 10 },
    network,
};

fn network<'a>(net: &'a Builder, blueprint: &Blueprint, scale: EnergyScale) -> Value<'a> {
    let [.., x] = edge_convs(net, blueprint, scale);
    resnet(x.edge_image(40, blueprint.design.neighbours(), [18, 18]), blueprint)
}
