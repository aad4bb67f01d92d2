//! A run's beam energies, as its showers' sums tell them. The file need not state any, and may hold several.

use std::collections::BTreeMap;

use super::templates::{Slice, Templates, energy_of};

/// The width of a bin in the logarithm of the energy sum.
const SUM_STEP: f32 = 0.05;
const ROUNDS: usize = 100;
/// With fewer showers than this share of a run, they may all be muons that were taken for showers.
const LEAST_SHOWERS: f64 = 0.05;

/// How many events of each likeliest class have each energy sum.
#[derive(Default)]
pub struct EnergySums(BTreeMap<(usize, i32), u64>);

pub struct Spectrum {
    /// The share of the beam at each step of the templates. It is empty where those have no energies.
    pub shares: BTreeMap<i32, f64>,
    /// The geometric mean in MeV, where showers tell it.
    pub mean: Option<f64>,
}

impl EnergySums {
    pub fn add(&mut self, class: usize, energy_sum: f32) {
        *self.0.entry((class, (energy_sum.ln() / SUM_STEP).round() as i32)).or_default() += 1;
    }

    /// The likeliest mix of the templates' energies, by expectation maximisation.
    pub fn spectrum(&self, Templates(templates): &Templates) -> Spectrum {
        let is_shower = |&(&(class, _), _): &(&(usize, i32), &u64)| templates[class].tells_energy;
        let showers: u64 = self.0.iter().filter(is_shower).map(|(_, count)| count).sum();
        let has_showers = showers as f64 > LEAST_SHOWERS * self.0.values().sum::<u64>() as f64;
        let densities = |(&(class, bin), &count): (&(usize, i32), &u64)| {
            let density = |slice: &Slice| Some((slice.step?, density(slice, SUM_STEP * bin as f32)));
            (count as f64, templates[class].slices.iter().filter_map(density).collect::<Vec<_>>())
        };
        let bins: Vec<_> = self.0.iter().filter(|bin| !has_showers || is_shower(bin)).map(densities).collect();
        let mut shares: BTreeMap<i32, f64> =
            bins.iter().flat_map(|(_, densities)| densities).map(|&(step, _)| (step, 1.0)).collect();
        for _ in 0..ROUNDS {
            let mut events = BTreeMap::<i32, f64>::new();
            for (count, densities) in &bins {
                let total: f64 = densities.iter().map(|(step, density)| shares[step] * density).sum();
                for (step, density) in densities {
                    *events.entry(*step).or_default() += count * shares[step] * density / total.max(f64::MIN_POSITIVE);
                }
            }
            let total: f64 = events.values().sum();
            shares = events.into_iter().map(|(step, events)| (step, events / total)).collect();
        }
        let log_mean: f64 = shares.iter().map(|(&step, share)| share * energy_of(step).ln()).sum();
        Spectrum { mean: has_showers.then(|| log_mean.exp()), shares }
    }
}

/// Student's t with three degrees of freedom, since showers that leak make a long tail.
fn density(slice: &Slice, log_sum: f32) -> f64 {
    let [median, width] = slice.log_sum;
    f64::from((1.0 + ((log_sum - median) / width).powi(2) / 3.0).powi(-2) / width)
}
