//! The numbers that the network gets for a seed: maps of its turned window, and then what is known of the whole event.

use caloscope_nn::Batch;
use caloscope_sim::StatedReadout;

use super::{
    census::{LEVELS, Wall},
    seeds::{BINS, Halo, Seed, SeededEvent, offset_of},
};

// The maps, in their order.
/// The logarithm of the energy that is in time.
const ENERGY: usize = 0;
/// The root of that energy over the seed's.
const RATIO: usize = 1;
/// One where the wall has no crystal, or a dead one.
const BLIND: usize = 2;
const DEAD: usize = 3;
/// The mean delay of the energy that is in time.
const DELAY: usize = 4;
/// The logarithm of the energy that is nearly in time.
const OUT_OF_TIME: usize = 5;
const MAPS: usize = 6;
const OTHERS: usize = LEVELS.len() + 23;
pub const FEATURES: usize = MAPS * BINS + OTHERS;

/// In MeV. The logarithm of an energy turns linear below it.
pub const SOFT_ENERGY: f32 = 0.5;
/// These make the features of order one, and keep them so.
pub const LOG_SCALE: f32 = 0.25;
pub const DELAY_SCALE: f32 = 2.0;
pub const NOISE_SCALE: f32 = 0.3;
pub const CROWDING_SCALE: f32 = 0.1;
pub const MAX_RATIO: f32 = 9.0;
pub const HALO_SCALE: f32 = 30.0;
pub const MAX_LOWEST: f32 = 30.0;
/// A seed is told from noise at about so many σ. It makes no difference to be further than `SIGMA_SPAN` from that.
pub const DOUBTFUL_SIGMAS: f32 = 4.5;
pub const SIGMA_SPAN: f32 = 2.0;
/// In time windows.
const MAX_MERGE: f32 = 8.0;

pub type Features = [f32; FEATURES];

pub fn log_energy(energy: f32) -> f32 {
    LOG_SCALE * (1.0 + energy / SOFT_ENERGY).ln()
}

/// The stated threshold, whether there is one, whether there are times, and for how long pulses merge.
pub fn of_readout(readout: &StatedReadout, time_window: Option<f32>) -> [f32; 4] {
    let merge = readout.timing.and_then(|timing| timing.merge).map_or(f32::INFINITY, |merge| merge.0 as f32);
    [
        log_energy(readout.threshold),
        (readout.threshold > 0.0).into(),
        time_window.is_some().into(),
        time_window.map_or(0.0, |window| (merge / window / MAX_MERGE).min(1.0)),
    ]
}

/// A network that has learned from no event with times gets the pulses that are in time, and nothing else of their times.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Times {
    Shown,
    Hidden,
}

impl SeededEvent {
    pub fn features(&self, wall: &Wall, readout: &StatedReadout, times: Times) -> Vec<Features> {
        let time_window = self.time_window.filter(|_| times == Times::Shown);
        let census = &self.census;
        let of_event = census.counts.map(|count| LOG_SCALE * count.ln_1p()).into_iter();
        let of_event = of_event.chain([
            log_energy(census.lowest.min(MAX_LOWEST)),
            NOISE_SCALE * census.noise_limit,
            NOISE_SCALE * census.bulk_noise,
        ]);
        let of_event: Vec<f32> = of_event.chain(of_readout(readout, time_window)).collect();
        let of_seed = |seed: &Seed| {
            let mut features = [0.0; FEATURES];
            let (maps, others) = features.split_at_mut(MAPS * BINS);
            self.write_maps(wall, seed, maps);
            if time_window.is_none() {
                maps[DELAY * BINS..].fill(0.0);
            }
            let values = of_event.iter().copied().chain(self.surroundings(wall, seed));
            others.iter_mut().zip(values).for_each(|(feature, value)| *feature = value);
            features
        };
        self.seeds.iter().map(of_seed).collect()
    }

    fn write_maps(&self, wall: &Wall, seed: &Seed, maps: &mut [f32]) {
        for member in &seed.members {
            let (bin, energy) = (seed.bin(member.offset), self.pulses[member.pulse].energy);
            if member.is_in_time() {
                maps[ENERGY * BINS + bin] += energy;
                maps[DELAY * BINS + bin] += energy * member.delay;
            } else {
                maps[OUT_OF_TIME * BINS + bin] += energy;
            }
        }
        for bin in 0..BINS {
            let [energy, out_of_time] = [ENERGY, OUT_OF_TIME].map(|map| maps[map * BINS + bin]);
            if energy > 0.0 {
                maps[ENERGY * BINS + bin] = log_energy(energy);
                maps[RATIO * BINS + bin] = (energy / seed.pulse.energy).min(MAX_RATIO).sqrt();
                maps[DELAY * BINS + bin] *= DELAY_SCALE / energy;
            }
            if out_of_time > 0.0 {
                maps[OUT_OF_TIME * BINS + bin] = log_energy(out_of_time);
            }
            let offset @ [x, y] = offset_of(bin);
            if wall.crystal_at([seed.place[0] + x, seed.place[1] + y]).is_none() {
                maps[BLIND * BINS + seed.bin(offset)] = 1.0;
            }
        }
        for bin in &seed.dead {
            maps[BLIND * BINS + bin] = 1.0;
            maps[DEAD * BINS + bin] = 1.0;
        }
    }

    /// The crowding tells how likely it is that a second photon hides in a shower, and the halo that a seed is a stray of one. The
    /// place and the turn tell from which direction the photons of a target or an inclined beam come.
    fn surroundings(&self, wall: &Wall, seed: &Seed) -> impl Iterator<Item = f32> {
        let significances = [self.census.noise_limit, self.census.bulk_noise]
            .map(|noise| (seed.pulse.energy / noise - DOUBTFUL_SIGMAS).clamp(-SIGMA_SPAN, SIGMA_SPAN) / SIGMA_SPAN);
        let ([beyond, bright], Halo { count, wide, narrow, prompt }) = (seed.crowding, seed.halo);
        let logarithms = [beyond, bright, count, wide, HALO_SCALE * narrow, prompt].map(|sum| LOG_SCALE * sum.ln_1p());
        let sides = [wall.grid.columns, wall.grid.rows];
        let place = [0, 1].map(|axis| (2 * seed.place[axis] + 1) as f32 / sides[axis] as f32 - 1.0);
        let directions = [place, [1.0, 0.0], [0.0, 1.0]].map(|vector| seed.turn.apply(vector));
        let crowding = logarithms.into_iter().chain([CROWDING_SCALE * bright.sqrt()]);
        significances.into_iter().chain(crowding).chain(directions.into_iter().flatten()).chain([seed.is_peak.into()])
    }
}

/// Each seed is an event of the batch: one pixel, with the features as its layers.
pub fn batch<'a>(seeds: impl IntoIterator<Item = &'a Features>) -> Batch {
    let mut batch = Batch::default();
    let mut given = [0_u16; FEATURES];
    for features in seeds {
        // The zeros lie at random, so a filter's branch would be guessed wrongly all the time.
        let mut count = 0;
        for (layer, &value) in (0..).zip(features) {
            given[count] = layer;
            count += usize::from(value != 0.0);
        }
        batch.push(given[..count].iter().map(|&layer| ([layer.into(), 0.0, 0.0], features[usize::from(layer)])));
    }
    batch
}
