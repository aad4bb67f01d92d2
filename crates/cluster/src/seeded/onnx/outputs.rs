//! From the network's answers to clusters.

use caloscope_nn::onnx::{Operand, Wire};

use super::{Census, Pulses, Seeds, is_within, number, pick, reshaped, select};
use crate::{
    decoding::{MIN_PROBABILITY, onnx_scores},
    metrics::MIN_CLUSTER_ENERGY,
    seeded::{
        SeedFinder,
        outputs::{
            CORRECTION, CORRECTION_SCALE, DELAY_WIDTH, ENERGY_ERROR, ERRORS, FACE_MARGIN, GATE_SCALE, GATED_ENERGY,
            GATES, LOG_RATIO, LOGIT, LOGIT_BIAS, MAX_EXPONENT, MIN_SUM, OFFSETS, OUTPUTS, OUTPUTS_PER_SLOT,
            POSITION_ERROR, SLOT_CENTRES, SLOT_SIDE, SLOTS, SURE_PULSE, SURE_SIGMAS, SURE_TOTAL,
        },
    },
    sharing::onnx_profile,
};

/// Some slots of each event. All have axes `[event, slot]`.
struct Slots<'a> {
    seeds: Wire<'a>,
    /// With one more axis, for a slot's outputs.
    outputs: Wire<'a>,
    /// In crystals from the middle of the face.
    seed_centres: [Wire<'a>; 2],
    positions: [Wire<'a>; 2],
}

fn bounded_exp(exponents: Wire) -> Wire {
    exponents.at_least(-MAX_EXPONENT).at_most(MAX_EXPONENT).apply("Exp")
}

impl<'a> Slots<'a> {
    /// `table` has the outputs of all slots.
    fn new(finder: &SeedFinder, all: &Seeds<'a>, table: Wire<'a>, numbers: Wire<'a>) -> Self {
        let seeds = numbers / SLOTS as i64;
        let outputs = table.take(numbers);
        let turned = [0, 1].map(|axis| {
            let centres = table.onnx.floats(&SLOT_CENTRES.map(|centre| centre[axis]), &[SLOTS]);
            centres.lookup(numbers % SLOTS as i64) + outputs.part(OFFSETS + axis) * SLOT_SIDE
        });
        let turns = all.turns.take(seeds);
        let offsets = turns.mirror(turns.exchange(turned));
        let halves = [finder.wall.grid.columns, finder.wall.grid.rows].map(|side| side as f32 / 2.0);
        let seed_centres = [0, 1].map(|axis| all.pulses.place[axis].take(seeds) + (0.5 - halves[axis]));
        let positions = [0, 1].map(|axis| {
            let limit = halves[axis] - FACE_MARGIN;
            (seed_centres[axis] + offsets[axis]).at_least(-limit).at_most(limit)
        });
        Self { seeds, outputs, seed_centres, positions }
    }
}

/// `values` are the network's outputs, with axes `[event, seed, output]`.
pub fn quantities<'a>(
    finder: &SeedFinder,
    pulses: Pulses<'a>,
    (census, seeds): (&Census<'a>, &Seeds<'a>),
    values: Wire<'a>,
) -> Vec<Wire<'a>> {
    let lengths = [values.length(0), values.length(1) * SLOTS as i64, (OUTPUTS_PER_SLOT as i64).on(values.onnx)];
    let table = reshaped(values.slice(2, 0..GATES), &lengths);
    let (kept, is_kept, scores) = above_cut(finder, (census, seeds), table);
    let Slots { seeds: own, outputs, seed_centres, positions } = Slots::new(finder, seeds, table, kept);

    // [event, cluster, pulse]
    let members = &seeds.members;
    let [x, y] = [0, 1].map(|axis| (seed_centres[axis] - positions[axis]).widen(2) + members.offset[axis].take(own));
    let delay = members.delay.take(own);
    let falloff = (delay / DELAY_WIDTH) * (delay / DELAY_WIDTH) + 1.0;
    let estimates = seeds.pulses.energy.take(own) * bounded_exp(outputs.part(LOG_RATIO));
    let claims = estimates.widen(2) * onnx_profile(x * x + y * y) / (falloff * falloff);
    let claims = (members.is_member.take(own) & is_kept.widen(2)).choose(claims, 0.0);
    let shares = claims / claims.sum(1).at_least(f32::MIN_POSITIVE).widen(1);
    let energies = pulses.energy.widen(1);
    let gates = pick(values.slice(2, GATES..OUTPUTS).take(own), members.bin.take(own));
    let sums = (shares * (energies + gates * GATE_SCALE * energies.at_most(GATED_ENERGY))).sum(2).at_least(MIN_SUM);

    let correction = outputs.part(CORRECTION);
    let energy = sums * bounded_exp(correction * CORRECTION_SCALE * (correction.apply("Abs") + 1.0));
    let pitch = finder.wall.grid.pitch.0 as f32;
    let errors = [0, 1].map(|axis| bounded_exp(outputs.part(ERRORS + axis)) * (POSITION_ERROR * pitch));
    let mut quantities = Vec::from(positions.map(|at| at * pitch));
    quantities.extend([energy.below(MIN_CLUSTER_ENERGY).choose(0.0, energy), scores]);
    quantities.extend(seeds.turns.take(own).exchange(errors));
    quantities.push(energy.apply("Sqrt") * ENERGY_ERROR * bounded_exp(outputs.part(ERRORS + 2)));
    quantities[2] = is_kept.choose(quantities[2], 0.0);
    if let Some(window) = seeds.time_window {
        let weights = number(is_within(delay, 1.0)) * (shares * energies).apply("Sqrt");
        let mean_delay = (weights * delay).sum(2) / weights.sum(2).at_least(f32::MIN_POSITIVE);
        quantities.push(seeds.pulses.time.take(own) + mean_delay * window);
    }
    quantities
}

/// The numbers of the slots that are kept, which of those are no padding, and their scores.
fn above_cut<'a>(
    finder: &SeedFinder,
    (census, seeds): (&Census<'a>, &Seeds<'a>),
    table: Wire<'a>,
) -> (Wire<'a>, Wire<'a>, Wire<'a>) {
    let numbers = table.length(1).range();
    let is_slot = seeds.is_seed.transpose(&[1, 0]).lookup(numbers / SLOTS as i64).transpose(&[1, 0]);
    let logits = is_slot.choose(table.part(LOGIT) + LOGIT_BIAS, f32::MIN);
    let is_doubtful =
        census.total.below(SURE_TOTAL) | census.highest.below((census.noise_limit * SURE_SIGMAS).at_most(SURE_PULSE));
    let is_likeliest = numbers.equals(logits.apply("Neg").smallest(1)) & is_slot & is_doubtful.apply("Not");
    let (candidates, is_candidate) =
        select(logits.above((MIN_PROBABILITY / (1.0 - MIN_PROBABILITY)).ln()) | is_likeliest);
    let slots = Slots::new(finder, seeds, table, candidates);
    let times = seeds.pulses.time.take(slots.seeds);
    let is_in_time = is_within(times.widen(1) - times.widen(2), seeds.time_window.unwrap_or(0.0));
    let probabilities = is_candidate.choose(logits.take(candidates).apply("Sigmoid"), 0.0);
    let scores = onnx_scores(probabilities, slots.positions, Some(is_in_time));
    let (kept, is_kept) =
        select(scores.above(finder.coding.cut_for(seeds.time_window)) | is_likeliest.take(candidates));
    (candidates.take(kept), is_kept, scores.take(kept))
}
