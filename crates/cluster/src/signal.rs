//! An energy at a place and a time, and how several make a cluster.

use caloscope_core::Hit;

/// A signal's number, and the part of its energy that belongs to one cluster.
pub type Part = (usize, f32);

/// A cell's pulse, a point, or a cluster of those. It is in mm, MeV and ns. Where there are no times, all are zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Signal {
    pub position: [f64; 3],
    pub energy: f32,
    pub time: f32,
}

impl Signal {
    pub fn of_point(hit: &Hit) -> Self {
        Self { position: hit.position(), energy: hit.energy, time: 0.0 }
    }

    /// The sum of some parts, at their centre with the weights max(0, `log_weight` + ln(part / sum)). A shower falls off
    /// exponentially, so plain weights would pull it to the middle of its largest cell.
    pub fn log_weighted(parts: impl Iterator<Item = Self> + Clone, log_weight: f32) -> Self {
        let energy: f32 = parts.clone().map(|part| part.energy).sum();
        let largest = parts.clone().map(|part| part.energy).fold(0.0, f32::max);
        // The threshold stays below the largest part, so that even a flat cluster has a position.
        let threshold = (f64::from(energy) * f64::from((-log_weight).exp())).min(f64::from(largest) / 2.0);
        Self::weighted(parts, |part| if part > threshold { ((part / threshold) as f32).ln().into() } else { 0.0 })
    }

    /// The sum of some parts, at their centre of energy.
    pub fn sum(parts: impl Iterator<Item = Self> + Clone) -> Self {
        Self::weighted(parts, |part| part)
    }

    fn weighted(parts: impl Iterator<Item = Self> + Clone, weight_of_energy: impl Fn(f64) -> f64) -> Self {
        let mut energy = 0.0;
        let mut total_weight = 0.0;
        let mut moments = [0.0; 3];
        for part in parts.clone() {
            let weight = weight_of_energy(part.energy.into());
            energy += part.energy;
            total_weight += weight;
            moments = [0, 1, 2].map(|axis| moments[axis] + weight * part.position[axis]);
        }
        let time = mean_time(parts.map(|part| (part.time, part.energy)));
        Self { position: moments.map(|moment| moment / total_weight), energy, time }
    }
}

/// The mean of some times, each with the square root of its energy as its weight. Small pulses then help to average out the
/// resolution, and yet one that another shower has shifted matters little.
pub fn mean_time(times_and_energies: impl Iterator<Item = (f32, f32)>) -> f32 {
    let (moment, total_weight) = times_and_energies.fold((0.0, 0.0), |(moment, total_weight), (time, energy)| {
        let weight = f64::from(energy.sqrt());
        (moment + weight * f64::from(time), total_weight + weight)
    });
    (moment / total_weight) as f32
}
