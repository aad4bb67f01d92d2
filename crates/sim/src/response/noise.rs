//! Gaussian noise in every cell. Of the empty cells, only those that it lifts over the threshold are drawn.

use std::{f64::consts::SQRT_2, ops::Range};

use caloscope_core::{Detector, Pulse, Response, Stream};
use rand::{Rng, distr::OpenClosed01, seq::index};
use rand_distr::{Binomial, StandardNormal};
use statrs::function::erf::{erfc, erfc_inv};

#[derive(Clone, Copy)]
pub struct Noise {
    sigma: f64,
    /// The probability that an empty cell passes the threshold.
    tail: f64,
    /// Pulses of noise alone come evenly from time 0 to this, in ns.
    duration: f32,
    /// One that is so near to a cell's signal, in ns, is part of that.
    merge: f32,
}

impl Noise {
    pub fn of(response: &Response, detector: &Detector) -> Option<Self> {
        let sigma = response.noise.0;
        let merge = detector.timing().and_then(|timing| timing.merge);
        (sigma > 0.0).then(|| Self {
            sigma,
            tail: erfc(response.threshold.0 / sigma / SQRT_2) / 2.0,
            duration: duration(detector),
            merge: merge.map_or(f32::INFINITY, |merge| merge.0 as f32),
        })
    }

    /// `pulses` are the sorted signals of the cells with these indices. Each cell gets one more chance of a pulse.
    pub fn add_to(self, pulses: &mut Vec<Pulse>, indices: Range<u32>, random: &mut Stream) {
        pulses
            .iter_mut()
            .for_each(|pulse| pulse.energy += (self.sigma * random.sample::<f64, _>(StandardNormal)) as f32);
        let signals = pulses.len();
        let passing = Binomial::new(indices.len() as u64, self.tail).map_or(0, |passing| random.sample(passing));
        for index in
            index::sample(random, indices.len(), passing as usize).into_iter().map(|at| indices.start + at as u32)
        {
            let time = random_time(self.duration, random);
            let first = pulses[..signals].partition_point(|pulse| pulse.index < index);
            let mut own = pulses[first..signals].iter().take_while(|pulse| pulse.index == index);
            if own.all(|pulse| (pulse.time - time).abs() > self.merge) {
                let sigmas = SQRT_2 * erfc_inv(2.0 * self.tail * random.sample::<f64, _>(OpenClosed01));
                pulses.push(Pulse { index, energy: (self.sigma * sigmas) as f32, time });
            }
        }
    }
}

/// For how long a detector with timing reads, in ns: its bunch, and the time window of the bunch's last particle.
pub fn duration(detector: &Detector) -> f32 {
    let window = detector.physics().time_window.unwrap_or_default();
    detector.timing().map_or(0.0, |timing| (timing.bunch.0 + window.0) as f32)
}

pub fn random_time(duration: f32, random: &mut Stream) -> f32 {
    if duration > 0.0 { duration * random.random::<f32>() } else { 0.0 }
}
