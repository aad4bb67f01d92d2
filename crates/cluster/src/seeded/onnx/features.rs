//! The network's input.

use caloscope_nn::onnx::{Operand, Wire};
use caloscope_sim::StatedReadout;

use super::{Census, Seeds, number, seeds::Maps};
use crate::seeded::{
    SeedFinder,
    features::{
        CROWDING_SCALE, DELAY_SCALE, DOUBTFUL_SIGMAS, HALO_SCALE, LOG_SCALE, MAX_LOWEST, MAX_RATIO, NOISE_SCALE,
        SIGMA_SPAN, SOFT_ENERGY, Times, of_readout,
    },
};

fn log(values: Wire) -> Wire {
    (values + 1.0).apply("Log") * LOG_SCALE
}

/// With axes `[event, seed, feature]`.
pub fn features<'a>(finder: &SeedFinder, readout: &StatedReadout, census: &Census<'a>, seeds: &Seeds<'a>) -> Wire<'a> {
    let Seeds { pulses, turns, crowding: [beyond, bright], halo: [count, wide, narrow, prompt], .. } = *seeds;
    let Maps { energy, delay_moment, out_of_time, missing, dead } = seeds.maps;
    let onnx = energy.onnx;
    let time_window = seeds.time_window.filter(|_| finder.coding.times == Times::Shown);
    let shows_times = f32::from(time_window.is_some());
    let maps = [
        log(energy / SOFT_ENERGY),
        (energy / pulses.energy.widen(2)).at_most(MAX_RATIO).apply("Sqrt"),
        missing + dead,
        dead,
        energy.above(0.0).choose(delay_moment / energy * (DELAY_SCALE * shows_times), 0.0),
        log(out_of_time / SOFT_ENERGY) * shows_times,
    ];
    let mut others = Vec::from(census.counts.map(log));
    others.extend([
        log(census.lowest.at_most(MAX_LOWEST) / SOFT_ENERGY),
        census.noise_limit * NOISE_SCALE,
        census.bulk_noise * NOISE_SCALE,
    ]);
    others.extend(of_readout(readout, time_window).map(|value| value.on(onnx)));
    others.extend(
        [census.noise_limit, census.bulk_noise].map(|noise| {
            (pulses.energy / noise - DOUBTFUL_SIGMAS).at_least(-SIGMA_SPAN).at_most(SIGMA_SPAN) / SIGMA_SPAN
        }),
    );
    others.extend([beyond, bright, count, wide, narrow * HALO_SCALE, prompt].map(log));
    others.push(bright.apply("Sqrt") * CROWDING_SCALE);
    let sides = [finder.wall.grid.columns, finder.wall.grid.rows];
    let place = [0, 1].map(|axis| (pulses.place[axis] * 2.0 + 1.0) / sides[axis] as f32 - 1.0);
    let [zero, one] = [0.0, 1.0].map(|value: f32| value.on(onnx));
    others
        .extend([place, [one, zero], [zero, one]].into_iter().flat_map(|vector| turns.exchange(turns.mirror(vector))));
    others.push(number(seeds.is_peak));
    let for_each_seed = others.into_iter().map(|values| values.with("Expand", pulses.energy.apply("Shape")).widen(2));
    onnx.concat(&Vec::from_iter(maps.into_iter().chain(for_each_seed)), 2)
}
