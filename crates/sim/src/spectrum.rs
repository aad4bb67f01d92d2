//! The kinetic energy of a beam.

use std::{fmt, ops::RangeInclusive, str::FromStr};

use caloscope_core::{Energy, Error, Result, Stream, refuse};
use rand::Rng;
use serde::{Deserialize, Serialize};

/// The energies that can be simulated, in MeV.
const ENERGIES: RangeInclusive<f64> = 1e-3..=1e7;

/// One energy, typed as `5GeV`, or a log-uniform range, typed as `2GeV..130GeV`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spectrum {
    low: f64,
    high: f64,
}

impl Spectrum {
    /// The lowest and the highest energy, in MeV.
    pub fn limits(self) -> [f64; 2] {
        [self.low, self.high]
    }

    pub(crate) fn draw(self, random: &mut Stream) -> f32 {
        (self.low * (self.high / self.low).powf(random.random())) as f32
    }
}

/// Refuses an energy that Geant4 should not be given.
pub fn check_energy(energy: Energy) -> Result<f64> {
    if !ENERGIES.contains(&energy.0) {
        refuse!("{energy} cannot be simulated. Give an energy from 1 keV to 10 TeV");
    }
    Ok(energy.0)
}

impl FromStr for Spectrum {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        // Rounded to the precision of a file, so that one energy in two units is one spectrum.
        let energy = |text: &str| check_energy(text.parse()?).map(|energy| f64::from(energy as f32));
        let (low, high) = text.split_once("..").unwrap_or((text, text));
        let low = energy(low)?;
        let high = energy(high)?;
        if low > high {
            refuse!("{text:?} runs backwards. Give the lower energy first, as in 2GeV..130GeV");
        }
        Ok(Self { low, high })
    }
}

impl fmt::Display for Spectrum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [low, high] = [self.low, self.high].map(|energy| (energy / 1e3) as f32);
        if self.low == self.high { write!(f, "{low}GeV") } else { write!(f, "{low}GeV..{high}GeV") }
    }
}

#[cfg(test)]
mod tests {
    use caloscope_core::Seed;

    use super::*;

    #[test]
    fn a_range_fills_each_decade_equally() {
        let spectrum: Spectrum = "1MeV..1GeV".parse().unwrap();
        let mut random = Seed::from(1).stream("test", 0);
        let mut decades = [0_i32; 3];
        (0..9000).for_each(|_| decades[spectrum.draw(&mut random).log10() as usize] += 1);
        assert!(decades.iter().all(|count| (count - 3000).abs() < 180), "{decades:?}");
    }

    #[test]
    fn one_energy_is_exact_in_any_unit() {
        let spectrum: Spectrum = "1.001 GeV".parse().unwrap();
        assert_eq!(spectrum, "1001MeV".parse().unwrap());
        assert_eq!(spectrum.draw(&mut Seed::from(1).stream("test", 0)), 1001.0);
    }
}
