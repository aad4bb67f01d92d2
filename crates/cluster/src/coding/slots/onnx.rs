//! [`Answer::read`] in ONNX's operators.

use caloscope_core::Grid;
use caloscope_nn::onnx::{Type, Wire};

use super::{
    Answer, CORRECTION, CORRECTION_SCALE, ENERGY_UNIT, ERRORS, FINE, LEAST_ROOT, LOGIT, OFFSETS, OUTPUTS, PRIOR, ROOT,
};
use crate::sharing::{CORE, REACH};

/// The clusters' quantities, each with axes `[event, cluster]`. Those without energy are none.
pub fn quantities<'a>(grid: Grid, cut: f32, image: Wire<'a>, output: Wire<'a>) -> Vec<Wire<'a>> {
    let answer = Answer::new(grid, &[]);
    let (slots, [rows, columns, fine, outputs]) =
        (answer.slots, [grid.rows, grid.columns, FINE, OUTPUTS].map(|n| n as i64));
    let table = output.reshape(&[0, rows, columns, fine, fine, outputs]).transpose(&[0, 1, 3, 2, 4, 5]);
    let table = table.reshape(&[0, slots.count() as i64, outputs]);
    let (logits, floor) = (table.part(LOGIT) + PRIOR, (cut / (1.0 - cut)).ln());
    let chosen = logits.apply("Neg").smallest(logits.above(floor).count(1).largest(0).at_least(1));
    let (table, logits) = (table.take(chosen), logits.take(chosen));

    let root = table.part(ROOT).at_least(LEAST_ROOT);
    let estimates = logits.above(floor).choose(root * root * ENERGY_UNIT, 0.0);
    // Each cluster's position, and how far each column or row is from it, in crystals.
    let [(x, dx), (y, dy)] =
        [(0, chosen % (fine * columns), columns), (1, chosen / (fine * columns), rows)].map(|(axis, slot, cells)| {
            let half = (fine * cells) as f32 / 2.0;
            let place = (slot.cast(Type::Float) + (0.5 - half) + table.part(OFFSETS + axis))
                .at_least(1e-3 - half)
                .at_most(half - 1e-3);
            let (crystal, numbers) =
                ((place + half).widen(2) / FINE as f32, image.onnx.list(&Vec::from_iter(0..cells)).cast(Type::Float));
            let is_near = (numbers - crystal.apply("Floor")).apply("Abs").below(REACH as f32 + 0.5);
            (place * slots.side, is_near.choose(numbers + 0.5 - crystal, f32::INFINITY))
        });
    // [event, cluster, row, column]
    let falloff = ((dx * dx).widen(2) + (dy * dy).widen(3)) / (CORE * CORE) + 1.0;
    let claims = estimates.widen(2).widen(3) / (falloff * falloff * falloff);
    let shared = (claims / claims.sum(1).at_least(f32::MIN_POSITIVE).widen(1) * image).sum(3).sum(2);

    let energy = shared * (table.part(CORRECTION) * CORRECTION_SCALE).at_most(3.0).apply("Exp");
    let errors = answer
        .error_scales()
        .into_iter()
        .enumerate()
        .map(|(at, (least, start))| ((table.part(ERRORS + at) + start).at_most(15.0).apply("Exp") + 1.0) * least);
    [x, y, energy, logits.apply("Sigmoid")].into_iter().chain(errors).collect()
}
