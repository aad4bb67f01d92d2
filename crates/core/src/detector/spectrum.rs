//! The kinetic energies of a source's particles.

use std::{fmt, ops::RangeInclusive, str::FromStr};

use rand::Rng;
use serde::{Deserialize, Serialize};

use crate::{Energy, Error, Result, StableHash, Stream, refuse};

/// The energies that can be simulated, in MeV.
const ENERGIES: RangeInclusive<f64> = 1e-3..=1e7;

/// One energy, typed as `5GeV`; a log-uniform range, typed as `2GeV..130GeV`; or an even one, as `flat:2GeV..130GeV`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spectrum {
    low: f64,
    high: f64,
    is_flat: bool,
}

impl Spectrum {
    /// The lowest and the highest energy, in MeV.
    pub fn limits(self) -> [f64; 2] {
        [self.low, self.high]
    }

    /// Whether it is a range that is even in the energy, and not in its logarithm.
    pub fn is_flat(self) -> bool {
        self.is_flat
    }

    pub fn draw(self, random: &mut Stream) -> f32 {
        let Self { low, high, is_flat } = self;
        let share: f64 = random.random();
        (if is_flat { low + share * (high - low) } else { low * (high / low).powf(share) }) as f32
    }

    pub fn mean(self) -> Energy {
        let Self { low, high, is_flat } = self;
        Energy(if is_flat || low == high { (low + high) / 2.0 } else { (high - low) / (high / low).ln() })
    }

    pub fn standard_deviation(self) -> Energy {
        let Self { low, high, is_flat } = self;
        let mean = self.mean().0;
        let variance = if is_flat { (high - low).powi(2) / 12.0 } else { mean * ((low + high) / 2.0 - mean) };
        Energy(variance.max(0.0).sqrt())
    }

    pub fn add_to_hash(self, hash: StableHash) -> StableHash {
        hash.number("low", self.low).number("high", self.high).optional_number("flat", self.is_flat.then_some(1.0))
    }

    /// Refuses an energy that Geant4 should not be given.
    pub fn check_energy(energy: Energy) -> Result<f64> {
        if !ENERGIES.contains(&energy.0) {
            refuse!("{energy} cannot be simulated. Give an energy from 1 keV to 10 TeV");
        }
        Ok(energy.0)
    }
}

impl FromStr for Spectrum {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let (shape, range) = text.split_once(':').unwrap_or(("log", text));
        let is_flat = match shape.trim().to_lowercase().as_str() {
            "flat" => true,
            "log" => false,
            _ => refuse!("unknown spectrum {shape:?}. Give flat:2GeV..130GeV, or 2GeV..130GeV for a log-uniform one"),
        };
        // Rounded to the precision of a file, so that one energy in two units is one spectrum.
        let energy = |text: &str| Self::check_energy(text.parse()?).map(|energy| f64::from(energy as f32));
        let (low, high) = range.split_once("..").unwrap_or((range, range));
        let low = energy(low)?;
        let high = energy(high)?;
        if low > high {
            refuse!("{text:?} runs backwards. Give the lower energy first, as in 2GeV..130GeV");
        }
        Ok(Self { low, high, is_flat: is_flat && low < high })
    }
}

impl fmt::Display for Spectrum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [low, high] = [self.low, self.high].map(|energy| (energy / 1e3) as f32);
        let shape = if self.is_flat { "flat:" } else { "" };
        if self.low == self.high { write!(f, "{low}GeV") } else { write!(f, "{shape}{low}GeV..{high}GeV") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Moments, Seed};

    #[test]
    fn a_range_fills_each_decade_equally() {
        let spectrum: Spectrum = "1MeV..1GeV".parse().unwrap();
        let mut random = Seed::from(1).stream("test", 0);
        let mut decades = [0_i32; 3];
        (0..9000).for_each(|_| decades[spectrum.draw(&mut random).log10() as usize] += 1);
        assert!(decades.iter().all(|count| (count - 3000).abs() < 180), "{decades:?}");
    }

    #[test]
    fn both_shapes_have_the_moments_that_they_state() {
        let mut random = Seed::from(1).stream("test", 0);
        for (text, mean) in [("Flat: 100MeV..1GeV", 550.0), ("100MeV..1GeV", 390.9)] {
            let spectrum: Spectrum = text.parse().unwrap();
            let mut found = Moments::default();
            (0..40_000).for_each(|_| found.add(spectrum.draw(&mut random).into()));
            assert!((spectrum.mean().0 - mean).abs() < 0.1 && (found.mean() - mean).abs() < 5.0, "{found:?}");
            assert!((found.sigma() - spectrum.standard_deviation().0).abs() < 4.0, "{found:?}");
        }
    }

    #[test]
    fn one_energy_is_exact_in_any_unit() {
        let spectrum: Spectrum = "1.001 GeV".parse().unwrap();
        assert_eq!(spectrum, "1001MeV".parse().unwrap());
        assert_eq!(spectrum.draw(&mut Seed::from(1).stream("test", 0)), 1001.0);
    }
}
