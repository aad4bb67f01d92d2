//! What each channel reads without a particle, from the events that read every channel.
//!
//! Triggers with zero suppression will not do: they hold only the noise's tail above the threshold.

use caloscope_core::{Cell, Moments, Result};
use caloscope_dataset::median;
use rayon::prelude::*;

use crate::raw::RawRun;

/// So many triggers give a pedestal to 3% of the noise.
const ENOUGH_TRIGGERS: usize = 1000;
const MAX_HELD_READINGS: usize = 1 << 26;
const MIN_TRIGGERS: usize = 10;
/// A channel that is in a smaller share of the triggers has lost part of its noise.
const MIN_PRESENCE: f64 = 0.6;
/// Readings that lie more sigmas than this from the pedestal are particles.
const CLIP: f64 = 3.5;
/// A Gaussian's sigma, in its median deviations.
const SIGMAS_PER_DEVIATION: f64 = 1.4826;
/// Without zero suppression, a hit is so many sigmas of noise above its pedestal.
const MIN_SIGNIFICANCE: f64 = 3.5;

#[derive(Clone, Copy, Default)]
pub struct Pedestal {
    pub level: f64,
    /// The standard deviation of the readings; `None` where they were not seen.
    pub noise: Option<f64>,
    /// Of the level.
    pub error: f64,
}

pub struct Pedestals {
    /// By the channel's index.
    channels: Vec<Pedestal>,
    /// How many events they were measured on.
    pub triggers: usize,
    /// Whether the triggers or the user's table gave any. Otherwise all are zero.
    pub are_known: bool,
}

impl Pedestals {
    pub fn measure(run: &RawRun) -> Result<Self> {
        let mut readings = vec![Vec::<f32>::new(); run.detector.index_count() as usize];
        let wanted = ENOUGH_TRIGGERS.min(MAX_HELD_READINGS / readings.len());
        let mut triggers = 0;
        let collect = |event: Vec<Cell>| {
            if triggers < wanted && RawRun::reads_everything(&run.detector, &event) {
                triggers += 1;
                event.iter().for_each(|cell| readings[cell.index as usize].push(cell.energy));
            }
        };
        run.read("Seeking noise triggers", |event| event, collect)?;
        let is_seen = |own: &[f32]| own.len() >= MIN_TRIGGERS && own.len() as f64 >= MIN_PRESENCE * triggers as f64;
        let measured: Vec<Option<Pedestal>> =
            readings.par_iter().map(|own| Pedestal::of(own).filter(|_| is_seen(own))).collect();

        let mut pedestals = Self { channels: vec![Pedestal::default(); measured.len()], triggers: 0, are_known: false };
        for section in run.sections() {
            let own = &measured[section.indices.start as usize..section.indices.end as usize];
            let typical = median(own.iter().flatten().map(|pedestal| pedestal.level));
            for (index, &found) in section.indices.clone().zip(own) {
                let earlier = run.earlier.as_ref().and_then(|table| table.channel(index).pedestal);
                let stand_in = earlier.or(typical).map(|level| Pedestal { level, ..Pedestal::default() });
                pedestals.are_known |= found.or(stand_in).is_some();
                pedestals.channels[index as usize] = found.or(stand_in).unwrap_or_default();
            }
            if typical.is_some() {
                pedestals.triggers = triggers;
            }
        }
        Ok(pedestals)
    }

    pub fn of(&self, index: u32) -> Pedestal {
        self.channels[index as usize]
    }

    /// The signals above the pedestals, one for each channel.
    pub fn subtract(&self, readings: &[Cell]) -> Vec<Cell> {
        let signal = |same: &[Cell]| {
            let level = self.of(same[0].index).level as f32;
            Cell { energy: same.iter().map(|reading| reading.energy - level).sum(), ..same[0] }
        };
        readings.chunk_by(|a, b| a.index == b.index).map(signal).filter(|signal| signal.energy > 0.0).collect()
    }

    pub fn exceeds_noise(&self, signal: Cell) -> bool {
        f64::from(signal.energy) > MIN_SIGNIFICANCE * self.of(signal.index).noise.unwrap_or(0.0)
    }
}

impl Pedestal {
    /// The mean and the width of the readings around their median.
    fn of(readings: &[f32]) -> Option<Self> {
        let readings = || readings.iter().map(|&reading| f64::from(reading));
        let mut level = median(readings())?;
        let deviations = || readings().map(move |reading| (reading - level).abs());
        // Where the noise is below one count, most readings are the same.
        let step = deviations().filter(|&deviation| deviation > 0.0).reduce(f64::min).unwrap_or(0.0);
        let mut noise = (SIGMAS_PER_DEVIATION * median(deviations())?).max(step / 2.0);
        let mut count = 0;
        for _ in 0..3 {
            let mut moments = Moments::default();
            let near: Vec<f64> = readings().filter(|reading| (reading - level).abs() <= CLIP * noise).collect();
            near.iter().for_each(|&reading| moments.add(reading));
            (level, noise, count) = (moments.mean(), moments.sigma(), near.len());
        }
        let error = noise / (count as f64).sqrt();
        error.is_finite().then_some(Self { level, noise: Some(noise), error })
    }
}
