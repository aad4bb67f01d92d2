//! The pulses that may be a photon's highest, each with the window of crystals around it.

use caloscope_core::{Deposits, Pulse, Symmetry};
use caloscope_sim::StatedReadout;

use super::census::{Census, Wall};
use crate::time_groups::time_window;

/// In crystals to each side of a seed.
pub const REACH: i32 = 3;
pub const SIDE: i32 = 2 * REACH + 1;
/// A window's crystals, row by row.
pub const BINS: usize = (SIDE * SIDE) as usize;
/// In time resolutions. Pulses that are so near to a seed are in time with it.
pub const TIME_WINDOW: f64 = 5.0;
/// In those windows. A pulse that is further from its seed cannot even be a blend of the seed's shower and another.
pub const MAX_DELAY: f32 = 3.0;
/// A seed has so many times the noise, but within these limits in MeV.
pub const SEED_SIGMAS: f32 = 2.5;
pub const SEED_LIMITS: [f32; 2] = [4.0, 10.0];
/// In MeV. The pulses above it tell how crowded an event is.
pub const BRIGHT_PULSE: f32 = 27.0;
/// In crystals along x and y. A bright pulse that is so near may be the shower that a seed has strayed from.
pub const HALO_REACH: i32 = 12;
/// In time windows. Most strays are so near to their shower.
pub const HALO_DELAY: f32 = 0.5;

/// An event, as far as the network sees it.
pub struct SeededEvent {
    /// Sorted by cell and time. Without times, all are at zero.
    pub pulses: Vec<Pulse>,
    /// In ns; `None` without times.
    pub time_window: Option<f32>,
    pub census: Census,
    pub seeds: Vec<Seed>,
}

pub struct Seed {
    pub pulse: Pulse,
    /// `[column, row]`
    pub place: [i32; 2],
    /// Takes an offset in the wall into its window.
    pub turn: Symmetry,
    /// Whether it tops the eight crystals around it. Of two equal ones, the first does.
    pub is_peak: bool,
    pub members: Vec<Member>,
    /// The turned bins of the crystals that are listed as dead.
    pub dead: Vec<usize>,
    /// For a thousand crystals, of the pulses that are in time with it: those beyond its window, which tell of noise in an event
    /// of few photons, and all bright ones.
    pub crowding: [f32; 2],
    pub halo: Halo,
}

/// Sums over the bright pulses beyond a seed's window that are in time with it. Distances are in crystals.
#[derive(Clone, Copy, Default)]
pub struct Halo {
    pub count: f32,
    /// Of the energy over the square and the fourth power of the distance.
    pub wide: f32,
    pub narrow: f32,
    /// As `wide`, within [`HALO_DELAY`].
    pub prompt: f32,
}

/// A pulse in a seed's window.
#[derive(Clone, Copy)]
pub struct Member {
    /// Its number in the event.
    pub pulse: usize,
    /// Along x and y, in crystals from the seed.
    pub offset: [i32; 2],
    /// After the seed, in time windows.
    pub delay: f32,
}

/// What all seeds of an event look up.
struct Surroundings<'a> {
    wall: &'a Wall,
    dead: &'a [u32],
    /// The sorted ones of all pulses, and of the bright.
    times: [Vec<f32>; 2],
    /// Each after its place.
    bright: Vec<([i32; 2], Pulse)>,
}

/// `[column, row]`
fn place_of(wall: &Wall, pulse: &Pulse) -> [i32; 2] {
    let [_, row, column] = wall.grid.place(pulse.index);
    [column as i32, row as i32]
}

pub fn bin_of([x, y]: [i32; 2]) -> usize {
    ((y + REACH) * SIDE + x + REACH) as usize
}

pub fn offset_of(bin: usize) -> [i32; 2] {
    [bin as i32 % SIDE - REACH, bin as i32 / SIDE - REACH]
}

/// How many crystals away an offset leads, along x or y.
pub fn ring([x, y]: [i32; 2]) -> i32 {
    x.abs().max(y.abs())
}

/// A pulse with less than this share of a crystal at such an offset is lost in that shower, and is no seed.
pub fn least_share(offset: [i32; 2]) -> f32 {
    match ring(offset) {
        0 => 0.0,
        1 if offset.contains(&0) => 0.12,
        1 => 0.04,
        2 => 0.015,
        _ => 0.004,
    }
}

fn is_peak(energies: &[f32; BINS]) -> bool {
    let own = bin_of([0, 0]);
    let tops = |bin: usize| if bin < own { energies[own] > energies[bin] } else { energies[own] >= energies[bin] };
    (0..BINS).filter(|&bin| ring(offset_of(bin)) == 1).all(tops)
}

impl Member {
    pub fn is_in_time(&self) -> bool {
        self.delay.abs() <= 1.0
    }
}

/// Puts the seed's highest neighbour to the right, and the higher of the two across above. The network then has to learn only
/// one of a shower's eight images.
fn turn_of(energies: &[f32; BINS]) -> Symmetry {
    let sides = [[1, 0], [0, 1]].map(|[x, y]| [energies[bin_of([x, y])], energies[bin_of([-x, -y])]]);
    let [along_x, along_y] = sides.map(|[after, before]| after.max(before));
    Symmetry { mirrors: sides.map(|[after, before]| after < before), is_transposed: along_x < along_y }
}

impl Seed {
    /// The bin of its turned window that an offset in the wall goes to.
    pub fn bin(&self, offset: [i32; 2]) -> usize {
        bin_of(self.turn.apply(offset))
    }

    /// The dead crystals that touch it.
    pub fn dead_neighbours(&self) -> usize {
        self.dead.iter().filter(|&&bin| ring(offset_of(bin)) <= 1).count()
    }
}

impl SeededEvent {
    pub fn new(wall: &Wall, readout: &StatedReadout, deposits: &Deposits) -> Self {
        let timed = deposits.pulses().zip(readout.timing);
        let timeless = deposits.cells().iter().map(|cell| Pulse { index: cell.index, energy: cell.energy, time: 0.0 });
        let pulses: Vec<Pulse> = timed.map_or_else(|| timeless.collect(), |(pulses, _)| pulses.to_vec());
        let census = Census::new(wall, &pulses, readout.threshold);
        let least = (SEED_SIGMAS * census.noise_limit).clamp(SEED_LIMITS[0], SEED_LIMITS[1]);
        let time_window = timed.map(|(_, timing)| time_window(timing, TIME_WINDOW));
        let event = Self { pulses, time_window, census, seeds: Vec::new() };
        let bright: Vec<Pulse> = event.pulses.iter().copied().filter(|pulse| pulse.energy > BRIGHT_PULSE).collect();
        let times = [&event.pulses, &bright].map(|pulses| {
            let mut times: Vec<f32> = pulses.iter().map(|pulse| pulse.time).collect();
            times.sort_unstable_by(f32::total_cmp);
            times
        });
        let bright = bright.into_iter().map(|pulse| (place_of(wall, &pulse), pulse)).collect();
        let surroundings = Surroundings { wall, dead: &readout.dead, times, bright };
        let high = event.pulses.iter().filter(|pulse| pulse.energy >= least);
        Self { seeds: high.filter_map(|&pulse| event.seed(&surroundings, pulse)).collect(), ..event }
    }

    /// How long after a seed's pulse a time is, in time windows.
    pub fn delay(&self, seed: &Pulse, time: f32) -> f32 {
        self.time_window.map_or(0.0, |window| (time - seed.time) / window)
    }

    fn halo(&self, bright: &[([i32; 2], Pulse)], [column, row]: [i32; 2], seed: &Pulse) -> Halo {
        let from_row = &bright[bright.partition_point(|([_, other], _)| *other < row - HALO_REACH)..];
        let mut halo = Halo::default();
        for (place, pulse) in from_row.iter().take_while(|([_, other], _)| *other <= row + HALO_REACH) {
            let (offset @ [x, y], delay) = ([place[0] - column, place[1] - row], self.delay(seed, pulse.time).abs());
            if (REACH + 1..=HALO_REACH).contains(&ring(offset)) && delay <= 1.0 {
                let squared_distance = (x * x + y * y) as f32;
                let wide = pulse.energy / squared_distance;
                halo.count += 1.0;
                halo.wide += wide;
                halo.narrow += wide / squared_distance;
                halo.prompt += if delay <= HALO_DELAY { wide } else { 0.0 };
            }
        }
        halo
    }

    fn seed(&self, &Surroundings { wall, dead, ref times, ref bright }: &Surroundings, pulse: Pulse) -> Option<Seed> {
        let [column, row] = place_of(wall, &pulse);
        let mut members = Vec::with_capacity(BINS);
        let mut energies = [0.0; BINS];
        in_window(
            wall,
            [column, row],
            &self.pulses,
            |other| other.index,
            |number, offset| {
                let other = &self.pulses[number];
                let member = Member { pulse: number, offset, delay: self.delay(&pulse, other.time) };
                members.extend((member.delay.abs() <= MAX_DELAY).then_some(member));
                energies[bin_of(offset)] += if member.is_in_time() { other.energy } else { 0.0 };
            },
        );
        if members.iter().any(|member| energies[bin_of(member.offset)] * least_share(member.offset) > pulse.energy) {
            return None;
        }
        let turn = turn_of(&energies);
        let mut dead_bins = Vec::new();
        in_window(wall, [column, row], dead, |&index| index, |_, offset| dead_bins.push(bin_of(turn.apply(offset))));
        let in_time = |times: &Vec<f32>| {
            let early = times.partition_point(|&time| self.delay(&pulse, time) < -1.0);
            times.partition_point(|&time| self.delay(&pulse, time) <= 1.0) - early
        };
        let [all, bright_in_time] = times.each_ref().map(in_time);
        let beyond = all.saturating_sub(members.iter().filter(|member| member.is_in_time()).count());
        Some(Seed {
            pulse,
            place: [column, row],
            turn,
            is_peak: is_peak(&energies),
            members,
            dead: dead_bins,
            crowding: [beyond, bright_in_time].map(|pulses| pulses as f32 * wall.per_thousand),
            halo: self.halo(bright, [column, row], &pulse),
        })
    }
}

/// Visits the number and the offset of each item in the window around a place. The items are sorted by their cell.
fn in_window<T>(
    wall: &Wall,
    [column, row]: [i32; 2],
    items: &[T],
    cell: impl Fn(&T) -> u32,
    mut visit: impl FnMut(usize, [i32; 2]),
) {
    let columns = wall.grid.columns as i32;
    let mut next = 0;
    for other_row in (row - REACH).max(0)..=(row + REACH).min(wall.grid.rows as i32 - 1) {
        let [first, last] = [(column - REACH).max(0), (column + REACH).min(columns - 1)]
            .map(|other_column| (other_row * columns + other_column) as u32);
        next += items[next..].partition_point(|item| cell(item) < first);
        while let Some(index) = items.get(next).map(&cell).filter(|&index| index <= last) {
            visit(next, [index as i32 - other_row * columns - column, other_row - row]);
            next += 1;
        }
    }
}
