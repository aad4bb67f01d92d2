//! The seeds, and their windows.

use std::cmp::Ordering;

use caloscope_core::Symmetry;
use caloscope_nn::onnx::{Attribute, Operand, Type, Wire};
use caloscope_sim::StatedReadout;

use super::{Census, Pulses, is_within, number, pick, select};
use crate::{
    seeded::{
        census::Wall,
        seeds::{
            BINS, BRIGHT_PULSE, HALO_DELAY, HALO_REACH, MAX_DELAY, REACH, SEED_LIMITS, SEED_SIGMAS, SIDE, TIME_WINDOW,
            bin_of, least_share, offset_of, ring,
        },
    },
    time_groups::time_window,
};

/// With axes `[event, seed]`, unless it says otherwise.
pub struct Seeds<'a> {
    pub is_seed: Wire<'a>,
    pub pulses: Pulses<'a>,
    pub time_window: Option<f32>,
    pub turns: Turns<'a>,
    pub is_peak: Wire<'a>,
    pub crowding: [Wire<'a>; 2],
    /// In the order of [`Halo`](crate::seeded::seeds::Halo)'s fields.
    pub halo: [Wire<'a>; 4],
    pub members: Members<'a>,
    pub maps: Maps<'a>,
}

/// With axes `[event, seed, pulse]`.
pub struct Members<'a> {
    pub is_member: Wire<'a>,
    pub offset: [Wire<'a>; 2],
    /// In the turned window.
    pub bin: Wire<'a>,
    pub delay: Wire<'a>,
}

/// With axes `[event, seed, bin]`, in the turned window.
pub struct Maps<'a> {
    pub energy: Wire<'a>,
    /// The energy times its delay.
    pub delay_moment: Wire<'a>,
    pub out_of_time: Wire<'a>,
    pub missing: Wire<'a>,
    pub dead: Wire<'a>,
}

#[derive(Clone, Copy)]
pub struct Turns<'a> {
    pub signs: [Wire<'a>; 2],
    pub is_transposed: Wire<'a>,
}

impl<'a> Turns<'a> {
    fn of(energies: Wire<'a>) -> Self {
        let sides = [[1, 0], [0, 1]].map(|[x, y]| [energies.part(bin_of([x, y])), energies.part(bin_of([-x, -y]))]);
        let [along_x, along_y] = sides.map(|[after, before]| after.at_least(before));
        Self {
            signs: sides.map(|[after, before]| after.below(before).choose(-1.0, 1.0)),
            is_transposed: along_x.below(along_y),
        }
    }

    pub fn take(self, seeds: Wire<'a>) -> Self {
        Self { signs: self.signs.map(|signs| signs.take(seeds)), is_transposed: self.is_transposed.take(seeds) }
    }

    pub fn exchange(self, [x, y]: [Wire<'a>; 2]) -> [Wire<'a>; 2] {
        [self.is_transposed.choose(y, x), self.is_transposed.choose(x, y)]
    }

    pub fn mirror(self, [x, y]: [Wire<'a>; 2]) -> [Wire<'a>; 2] {
        [x * self.signs[0], y * self.signs[1]]
    }

    /// For each seed: the turned bin of each bin in the wall, and the other way round.
    fn permutations(self) -> [Wire<'a>; 2] {
        let [x, y] = self.signs.map(|signs| number(signs.below(0.0)));
        let numbers = (x + y * 2.0 + number(self.is_transposed) * 4.0).cast(Type::Integer);
        let [mut forth, mut back] = [[0; 8 * BINS]; 2];
        for (number, bin) in (0..8).flat_map(|number| (0..BINS).map(move |bin| (number, bin))) {
            let turned = bin_of(Symmetry::ALL[number].apply(offset_of(bin)));
            forth[number * BINS + bin] = turned as i64;
            back[number * BINS + turned] = bin as i64;
        }
        [forth, back].map(|table| numbers.onnx.integers(&table, &[8, BINS]).lookup(numbers))
    }
}

impl<'a> Seeds<'a> {
    pub fn new(wall: &Wall, readout: &StatedReadout, all: Pulses<'a>, census: &Census<'a>) -> Self {
        let onnx = all.energy.onnx;
        let least = (census.noise_limit * SEED_SIGMAS).at_least(SEED_LIMITS[0]).at_most(SEED_LIMITS[1]);
        let (chosen, is_high) = select(all.energy.below(least).apply("Not"));
        let pulses = Pulses {
            place: all.place.map(|at| at.take(chosen)),
            // Padding gets an energy that it can be divided by.
            energy: is_high.choose(all.energy.take(chosen), 1.0),
            time: all.time.take(chosen),
        };
        let time_window = readout.timing.map(|timing| time_window(timing, TIME_WINDOW));
        let energies = all.energy.widen(1);
        let offset @ [x, y] = [0, 1].map(|axis| all.place[axis].widen(1) - pulses.place[axis].widen(2));
        let delay = (all.time.widen(1) - pulses.time.widen(2)) / time_window.unwrap_or(1.0);
        let is_in_time = is_within(delay, 1.0);
        let rings = x.apply("Abs").at_least(y.apply("Abs"));
        let is_member = is_within(rings, REACH as f32) & is_within(delay, MAX_DELAY) & energies.above(0.0);
        let is_halo =
            rings.above(REACH as f32) & is_within(rings, HALO_REACH as f32) & is_in_time & energies.above(BRIGHT_PULSE);
        let squared_distances = (x * x + y * y).at_least(1.0);
        let wide = is_halo.choose(energies / squared_distances, 0.0);
        let halo = [number(is_halo), wide, wide / squared_distances, is_within(delay, HALO_DELAY).choose(wide, 0.0)];
        let bin = is_member.choose(y * SIDE as f32 + x + bin_of([0, 0]) as f32, 0.0).cast(Type::Integer);
        let zeros = pulses.energy.widen(2) * by_bin(energies, |_| 0.0);
        let sum_by_bin = |is_summed: Wire<'a>, values: Wire<'a>| {
            let attributes = [("axis", Attribute::Int(2)), ("reduction", Attribute::Text("add"))];
            zeros.op("ScatterElements", &[bin, (is_member & is_summed).choose(values, 0.0)], &attributes)
        };
        let energy = sum_by_bin(is_in_time, energies);
        let is_lost = (energy * by_bin(energies, least_share)).largest(2).above(pulses.energy);
        let turns = Turns::of(energy);
        let [forth, back] = turns.permutations();

        // The wall with a rim as wide as a window's reach, so that every window lies in it.
        let [columns, rows] = [wall.grid.columns, wall.grid.rows].map(|side| side as i32 + 2 * REACH);
        let corner = (pulses.place[1] * columns as f32).cast(Type::Integer) + pulses.place[0].cast(Type::Integer);
        let steps = Vec::from_iter((0..SIDE * SIDE).map(|bin| i64::from(bin / SIDE * columns + bin % SIDE)));
        let places = corner.widen(2) + onnx.list(&steps).lookup(back);
        let of_crystals = |is_marked: &dyn Fn(Option<u32>) -> bool| {
            let crystals = (0..rows * columns).map(|at| wall.crystal_at([at % columns - REACH, at / columns - REACH]));
            let marks: Vec<f32> = crystals.map(|crystal| is_marked(crystal).into()).collect();
            onnx.floats(&marks, &[marks.len()]).lookup(places)
        };
        let maps = Maps {
            energy: pick(energy, back),
            delay_moment: pick(sum_by_bin(is_in_time, energies * delay), back),
            out_of_time: pick(sum_by_bin(is_in_time.apply("Not"), energies), back),
            missing: of_crystals(&|crystal| crystal.is_none()),
            dead: of_crystals(&|crystal| crystal.is_some_and(|index| readout.dead.binary_search(&index).is_ok())),
        };
        Self {
            is_seed: is_high & is_lost.apply("Not"),
            pulses,
            time_window,
            turns,
            is_peak: is_peak(energy),
            crowding: [energies.above(0.0) & rings.above(REACH as f32), energies.above(BRIGHT_PULSE)]
                .map(|is_counted| number(is_in_time & is_counted).sum(2) * wall.per_thousand.on(onnx)),
            halo: halo.map(|terms| terms.sum(2)),
            members: Members { is_member, offset, bin: pick(forth, bin), delay },
            maps,
        }
    }

    pub fn dead_neighbours(&self) -> Wire<'a> {
        (self.maps.dead * by_bin(self.is_seed, |offset| (ring(offset) <= 1).into())).sum(2)
    }
}

fn is_peak(energies: Wire<'_>) -> Wire<'_> {
    let own = bin_of([0, 0]);
    let [before, after] = [Ordering::Less, Ordering::Greater].map(|side| {
        let is_on_side = |offset| f32::from(ring(offset) == 1 && bin_of(offset).cmp(&own) == side);
        (energies * by_bin(energies, is_on_side)).largest(2)
    });
    energies.part(own).above(before) & energies.part(own).below(after).apply("Not")
}

/// A constant for each bin of a window, in the same file as a wire.
fn by_bin(beside: Wire<'_>, value: impl Fn([i32; 2]) -> f32) -> Wire<'_> {
    beside.onnx.floats(&Vec::from_iter((0..BINS).map(offset_of).map(value)), &[BINS])
}
