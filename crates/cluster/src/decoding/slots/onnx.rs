//! [`SlotOutputs::decode`] in ONNX's operators.

use caloscope_core::Grid;
use caloscope_nn::onnx::{Type, Wire};

use super::{
    CORRECTION, CORRECTION_SCALE, ENERGY_UNIT, ERRORS, ErrorScale, FACE_MARGIN, LOGIT, LOGIT_BIAS, MAX_LOG_CORRECTION,
    MAX_LOG_ERROR, MIN_SQRT_ENERGY, OFFSETS, OUTPUTS_PER_SLOT, SLOTS_PER_SIDE, SQRT_ENERGY, SlotOutputs,
    scores::{MIN_PROBABILITY, onnx_scores},
};
use crate::sharing::{REACH, onnx_profile};

/// The clusters' quantities, each with axes `[event, cluster]`. An entry without energy is padding.
pub fn quantities<'a>(grid: Grid, cut: f32, image: Wire<'a>, output: Wire<'a>) -> Vec<Wire<'a>> {
    let slot_outputs = SlotOutputs::new(grid, &[]);
    let slots = slot_outputs.slots;
    let [rows, columns, slots_per_side, outputs] =
        [grid.rows, grid.columns, SLOTS_PER_SIDE, OUTPUTS_PER_SLOT].map(|n| n as i64);
    let table =
        output.reshape(&[0, rows, columns, slots_per_side, slots_per_side, outputs]).transpose(&[0, 1, 3, 2, 4, 5]);
    let table = table.reshape(&[0, slots.count() as i64, outputs]);
    let (candidates, probabilities) = select_above((table.part(LOGIT) + LOGIT_BIAS).apply("Sigmoid"), MIN_PROBABILITY);
    let table = table.take(candidates);
    // Positions are in slots from the middle of the face.
    let positions =
        [(0, candidates % (slots_per_side * columns), columns), (1, candidates / (slots_per_side * columns), rows)]
            .map(|(axis, slot, cells)| {
                let half = (slots_per_side * cells) as f32 / 2.0;
                let place = slot.cast(Type::Float) + (0.5 - half) + table.part(OFFSETS + axis);
                place.at_least(FACE_MARGIN - half).at_most(half - FACE_MARGIN)
            });
    let (kept, scores) =
        select_above(onnx_scores(probabilities, positions.map(|at| at / SLOTS_PER_SIDE as f32), None), cut);
    let table = table.take(kept);

    let sqrt_energy = table.part(SQRT_ENERGY).at_least(MIN_SQRT_ENERGY);
    let estimates = scores.above(0.0).choose(sqrt_energy * sqrt_energy * ENERGY_UNIT, 0.0);
    // Each cluster's position, and how far each column or row is from it, in crystals.
    let [(x, dx), (y, dy)] =
        [(positions[0].take(kept), columns), (positions[1].take(kept), rows)].map(|(place, cells)| {
            let crystal = (place.widen(2) + (slots_per_side * cells) as f32 / 2.0) / SLOTS_PER_SIDE as f32;
            let numbers = image.onnx.list(&Vec::from_iter(0..cells)).cast(Type::Float);
            let is_near = (numbers - crystal.apply("Floor")).apply("Abs").below(REACH as f32 + 0.5);
            (place * slots.side, is_near.choose(numbers + 0.5 - crystal, f32::INFINITY))
        });
    // [event, cluster, row, column]
    let weights = estimates.widen(2).widen(3) * onnx_profile((dx * dx).widen(2) + (dy * dy).widen(3));
    let shared = (weights / weights.sum(1).at_least(f32::MIN_POSITIVE).widen(1) * image).sum(3).sum(2);

    let energy = shared * (table.part(CORRECTION) * CORRECTION_SCALE).at_most(MAX_LOG_CORRECTION).apply("Exp");
    let errors =
        slot_outputs.error_scales().into_iter().enumerate().map(|(quantity, ErrorScale { minimum, offset })| {
            ((table.part(ERRORS + quantity) + offset).at_most(MAX_LOG_ERROR).apply("Exp") + 1.0) * minimum
        });
    [x, y, energy, scores].into_iter().chain(errors).collect()
}

/// The indices and the values of those above `minimum`. An event with fewer than another is padded with zeros.
fn select_above(values: Wire, minimum: f32) -> (Wire, Wire) {
    let indices = values.apply("Neg").smallest(values.above(minimum).count(1).largest(0).at_least(1));
    let values = values.take(indices);
    (indices, values.above(minimum).choose(values, 0.0))
}
