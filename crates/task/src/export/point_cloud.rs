//! The input of `points`: hits with positions of their own.

use caloscope_nn::onnx::{
    Length::{Fixed, Free},
    Onnx, Points, Type,
};

use super::{
    frame,
    input::{PaddedLists, PreparedInput},
};
use crate::{NetworkInput, network_input::Placement};

pub fn prepare<'a>(onnx: &'a Onnx, input: &NetworkInput) -> PreparedInput<'a> {
    let hits = onnx.input("hits", Type::Float, &[Free("event"), Free("hit"), Fixed(4)]);
    let lists = PaddedLists::new(onnx.input("mask", Type::Boolean, &[Free("event"), Free("hit")]));
    let mask = lists.mask;
    let [x, y, z, energies] = [0, 1, 2, 3].map(|part| lists.floats(hits.part(part)));
    // Each hit along axis 1, against each other along axis 2.
    let [x_is, y_is, z_is] = [x, y, z].map(|at| (at.widen(1).equals(at.widen(2)), at.widen(1).below(at.widen(2))));
    let (is_same, comes_before) =
        (x_is.0 & y_is.0 & z_is.0 & mask.widen(1), z_is.1 | z_is.0 & (y_is.1 | y_is.0 & x_is.1));
    let numbers = mask.length(1).range();
    let is_first = (is_same & numbers.below(numbers.widen(1))).count(2).equals(0);
    let sums = is_same.choose(energies.widen(1), 0.0).sum(2);
    let kept = mask & is_first & sums.above(0.0);
    let ranks = comes_before.count(2);
    let ([layer, row, column], keys) = if input.placement() == Placement::Coordinates {
        ([z, y, x], ranks)
    } else {
        let place @ [slice, ..] = frame::place_points([x, y, z], kept.choose(sums, 0.0));
        (place, slice.cast(Type::Integer) * mask.length(1) + ranks)
    };
    let words = "hits [event, hit, 4], with x, y, z in mm and the energy in MeV, in any order; mask [event, hit], false for \
                 padding.";
    lists.finish(Points::select([layer, row, column, sums, sums * 0.0], kept, keys), words.to_owned())
}
