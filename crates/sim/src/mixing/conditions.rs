//! Events beyond a detector's own, so that a finder which learns from them holds on real data.

use caloscope_core::{Detector, Pulse, Stream, Time, Timing};
use rand::Rng;
use rand_distr::StandardNormal;

use crate::{response::noise, source::ParticleSource};

/// In MeV: the most noise that a finder must cope with under any threshold.
const MOST_NOISE: f64 = 5.0;
/// PADME's, which most of the events have that get times only here.
const USUAL_TIMING: Timing = Timing { resolution: Time(1.0), merge: Some(Time(10.0)), bunch: Time(250.0) };

/// What a detector's file tells a finder about how an event was read out.
#[derive(Clone, Debug, Default)]
pub struct StatedReadout {
    /// Sorted.
    pub dead: Vec<u32>,
    /// In MeV. It is zero where none is stated, and the hits may have passed a higher one.
    pub threshold: f32,
    pub timing: Option<Timing>,
}

impl StatedReadout {
    pub fn of(detector: &Detector) -> Self {
        let threshold = detector.sections()[0].response.threshold.0 as f32;
        Self { dead: detector.dead_cells().to_vec(), threshold, timing: detector.timing() }
    }
}

/// What one event is like.
#[derive(Default)]
pub struct EventConditions {
    pub photons: u32,
    /// The probability that a photon comes from the broad spectrum.
    pub broad_share: f64,
    /// The probability that a photon lands beside the one before it, as those of a π⁰ do.
    pub pair_share: f64,
    /// For a detector that has none.
    pub added_timing: Option<Timing>,
    /// In MeV.
    noise: f32,
    threshold: f32,
    stated_threshold: f32,
    dead_share: f64,
}

impl EventConditions {
    pub fn plain(source: &ParticleSource, random: &mut Stream) -> Self {
        Self { photons: source.multiplicity.draw(random), ..Self::default() }
    }

    /// Most events have a few photons of any energy, since those cost little. The others are the detector's own, the same
    /// with times, or up to twice as crowded.
    pub fn varied(source: &ParticleSource, random: &mut Stream) -> Self {
        let plain = Self::plain(source, random);
        let needs_timing = source.detector.timing().is_none();
        let (conditions, fault_share, timed_share) = match random.random_range(0..100) {
            0..27 => return plain,
            27..37 => (Self { threshold: 1.0, stated_threshold: 1.0, ..plain }, 0.25, 1.0),
            37..40 => {
                let photons = random.random_range(1..=2 * source.multiplicity.most().max(10));
                (Self { photons, broad_share: random.random::<f64>().powi(3), ..plain }, 0.75, 0.2)
            }
            _ => {
                let photons = [0, 1, 1, 1, 1, 2, 2, 3, 4, 6][random.random_range(0..10)];
                (Self { photons, broad_share: 0.85, pair_share: 0.04, ..plain }, 0.8, 0.1)
            }
        };
        let added_timing = (needs_timing && random.random_bool(timed_share)).then(|| any_timing(random));
        let conditions = Self { added_timing, ..conditions };
        if random.random_bool(fault_share) { conditions.with_faults(source, random) } else { conditions }
    }

    fn with_faults(self, source: &ParticleSource, random: &mut Stream) -> Self {
        let most = MOST_NOISE.min(source.energies.scale() / 40.0) as f32;
        let (noise, threshold) = match random.random_range(0..20) {
            0..3 => (0.0, 0.0),
            3..5 => (0.0, 2.0 * most * random.random::<f32>().powi(2)),
            // Under a low threshold the noise is plain to see, so a finder can learn somewhat more of it.
            5 => (most * random.random_range(1.0..1.4), most * random.random_range(-1.0..2.0_f32).max(0.0)),
            _ => {
                let noise = most * random.random_range(0.0..1.05);
                (noise, noise * random.random_range(-0.6..4.2_f32).max(0.0))
            }
        };
        let stated_threshold = match random.random_range(0..20) {
            0..8 => threshold,
            8 => threshold * random.random::<f32>(),
            _ => 0.0,
        };
        // Without noise the errors are narrowest, and what a dead crystal hid is furthest outside them.
        let has_dead = random.random_bool(if noise == 0.0 { 0.9 } else { 0.35 });
        let dead_share = if has_dead { 0.15 * random.random::<f64>().powi(2) } else { 0.0 };
        Self { noise, threshold, stated_threshold, dead_share, ..self }
    }

    /// Takes the pulses that the detector itself has read. Adds noise to the cells that exist, and drops what is dead or below
    /// the threshold.
    pub fn read(
        &self,
        mut pulses: Vec<Pulse>,
        detector: &Detector,
        random: &mut Stream,
    ) -> (Vec<Pulse>, StatedReadout) {
        let mut stated = StatedReadout::of(detector);
        stated.timing = stated.timing.or(self.added_timing);
        if self.noise > 0.0 {
            pulses = self.with_noise(&pulses, detector, stated.timing, random);
        }
        if self.dead_share > 0.0 {
            let dies = |&index: &u32| random.random_bool(self.dead_share) && detector.has_cell(index);
            stated.dead.extend((0..detector.index_count()).filter(dies));
            stated.dead.sort_unstable();
            stated.dead.dedup();
        }
        let threshold = self.threshold.max(stated.threshold);
        pulses.retain(|pulse| {
            pulse.energy > 0.0 && pulse.energy >= threshold && stated.dead.binary_search(&pulse.index).is_err()
        });
        stated.threshold = stated.threshold.max(self.stated_threshold);
        if let Some(Timing { resolution, .. }) = self.added_timing {
            let mut error = || resolution.0 as f32 * random.sample::<f32, _>(StandardNormal);
            pulses.iter_mut().for_each(|pulse| pulse.time += error());
        }
        if stated.timing.is_some() {
            pulses.sort_unstable_by(|a, b| a.index.cmp(&b.index).then(a.time.total_cmp(&b.time)));
        }
        (pulses, stated)
    }

    /// As in a detector's own response, each cell has one sample of noise alone, unless that is part of a signal.
    fn with_noise(
        &self,
        pulses: &[Pulse],
        detector: &Detector,
        timing: Option<Timing>,
        random: &mut Stream,
    ) -> Vec<Pulse> {
        let duration = self.added_timing.map_or(noise::duration(detector), |timing| timing.bunch.0 as f32);
        let merge = timing.and_then(|timing| timing.merge).map_or(f32::INFINITY, |merge| merge.0 as f32);
        let mut unread = pulses;
        let mut read = Vec::with_capacity(pulses.len() + detector.cell_count());
        for index in (0..detector.index_count()).filter(|&index| detector.has_cell(index)) {
            let (own, rest) = unread.split_at(unread.iter().take_while(|pulse| pulse.index <= index).count());
            unread = rest;
            let time = noise::random_time(duration, random);
            let is_alone = own.iter().all(|pulse| (pulse.time - time).abs() > merge);
            for pulse in own.iter().copied().chain(is_alone.then_some(Pulse { index, energy: 0.0, time })) {
                read.push(Pulse {
                    energy: pulse.energy + self.noise * random.sample::<f32, _>(StandardNormal),
                    ..pulse
                });
            }
        }
        read
    }
}

/// A finder counts times in resolutions, so one resolution stands for all.
fn any_timing(random: &mut Stream) -> Timing {
    if random.random_bool(0.6) {
        return USUAL_TIMING;
    }
    let merge = random.random_bool(0.8).then(|| Time(random.random_range(3.0..40.0)));
    Timing { merge, bunch: Time(1000_f64.powf(random.random())), ..USUAL_TIMING }
}
