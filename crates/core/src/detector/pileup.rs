//! A detector's own source, whose particles arrive evenly over its face.

use serde::Deserialize;

use super::{Multiplicity, Spectrum, keys::Keys, multiplicity::MAX_PARTICLES};
use crate::{Context, Energy, Error, Length, Particle, Result, StableHash, refuse};

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "PileupKeys")]
pub struct Pileup {
    pub particle: Particle,
    pub multiplicity: Multiplicity,
    /// The most particles of an event.
    pub max_photons: u32,
    /// Without it, energies are Gaussian, and are drawn again when not positive.
    pub spectrum: Option<Spectrum>,
    /// The mean and the standard deviation of the Gaussian or of the spectrum.
    pub mean_energy: Energy,
    pub energy_spread: Energy,
    /// They come from a point on the axis this far from the face, or else along the beam.
    pub target_distance: Option<Length>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PileupKeys {
    particle: Option<Particle>,
    multiplicity: Option<Multiplicity>,
    max_photons: Option<u32>,
    energy: Option<String>,
    mean_energy: Option<Energy>,
    energy_spread: Option<Energy>,
    target_distance: Option<Length>,
}

impl TryFrom<PileupKeys> for Pileup {
    type Error = Error;
    fn try_from(keys: PileupKeys) -> Result<Self> {
        let (multiplicity, max_photons) = match (keys.multiplicity, keys.max_photons) {
            (Some(multiplicity), None) => (multiplicity, multiplicity.most()),
            (None, Some(most)) => (Multiplicity::up_to(most), most),
            _ => refuse!("[pileup] needs exactly one of `max_photons` and `multiplicity`"),
        };
        let spectrum = keys.energy.map(|text| text.parse::<Spectrum>().at("`energy`")).transpose()?;
        let (mean_energy, energy_spread) = match (spectrum, keys.mean_energy, keys.energy_spread) {
            (Some(spectrum), None, None) => (spectrum.mean(), spectrum.standard_deviation()),
            (None, Some(mean), Some(spread)) => (mean, spread),
            _ => refuse!("[pileup] needs either `energy`, or both `mean_energy` and `energy_spread`"),
        };
        let particle = keys.particle.unwrap_or(Particle::PHOTON);
        let target_distance = keys.target_distance;
        Ok(Self { particle, multiplicity, max_photons, spectrum, mean_energy, energy_spread, target_distance })
    }
}

impl Pileup {
    pub(super) fn check(&self, keys: &Keys) -> Result<()> {
        keys.at("max_photons").require((1..=MAX_PARTICLES).contains(&self.max_photons), || {
            format!("`max_photons` must be from 1 to {MAX_PARTICLES}")
        })?;
        keys.require_positive("mean_energy", Some(self.mean_energy.0))?;
        keys.require_not_negative("energy_spread", Some(self.energy_spread.0))?;
        keys.require_positive("target_distance", self.target_distance.map(|distance| distance.0))
    }

    pub(super) fn add_to_hash(&self, hash: StableHash) -> StableHash {
        let Self { particle, multiplicity, max_photons, spectrum, mean_energy, energy_spread, target_distance } = *self;
        let hash = hash
            .integer("max_photons", max_photons.into())
            .number("mean_energy", mean_energy.0)
            .number("energy_spread", energy_spread.0)
            .optional_number("target_distance", target_distance.map(|distance| distance.0))
            .optional_number("pdg", (particle != Particle::PHOTON).then_some(particle.pdg.into()));
        let hash = spectrum.into_iter().fold(hash, |hash, spectrum| spectrum.add_to_hash(hash));
        let is_plain = multiplicity == Multiplicity::up_to(max_photons);
        if is_plain { hash } else { hash.text("multiplicity", &multiplicity.to_string()) }
    }
}
