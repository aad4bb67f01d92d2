//! Tells when true photons do not go with the hits. Events may hold other energy than that of their photons.

use caloscope_core::{Event, Photon, Result, refuse};
use caloscope_io::{Quantity, Unit};

use super::{FirstEvents, deposited_energy, median};

/// Fewer photons than this can miss their showers by chance.
const MIN_PHOTONS_FOR_POSITIONS: usize = 20;
const CHECKED_PHOTONS: usize = 1000;

/// A photon leaves most of its energy within this many crystals of where it hits, however crowded its event is.
const REACH: f32 = 1.5;

/// Hits with less than this share of their photons' energy are in another unit.
const MIN_DEPOSITED_SHARE: f64 = 1.0 / 300.0;
/// Hits with more than this many times their photons' energy are in another unit too.
const MAX_DEPOSITED_SHARE: f64 = 100.0;

impl FirstEvents<'_> {
    fn photons(&self) -> impl Iterator<Item = (&Event, Photon)> {
        let photons = self.events.iter().flat_map(|event| event.photons.iter().flatten().map(move |&own| (event, own)));
        photons.filter(|(_, photon)| photon.energy > 0.0).take(CHECKED_PHOTONS)
    }

    /// The energy that may be a photon's: that around it in a wall of crystals, and else that of its whole event.
    fn energy_near(&self, event: &Event, photon: Photon) -> f64 {
        let reach = self.wall().map_or(f32::INFINITY, |wall| REACH * wall.pitch() as f32);
        let near = event.hits.iter().filter(|hit| (hit.x - photon.x).abs().max((hit.y - photon.y).abs()) < reach);
        near.map(|hit| f64::from(hit.energy)).sum()
    }

    /// What the true energies would have to be multiplied by, if they are in another unit than the hits.
    pub(super) fn true_energy_misfit(&self) -> Option<f64> {
        let deposited_share =
            median(self.photons().map(|(event, _)| deposited_energy(event) / incident_energy(event)))?;
        let near_share =
            median(self.photons().map(|(event, own)| self.energy_near(event, own) / f64::from(own.energy)))?;
        if deposited_share > 0.0 && deposited_share < MIN_DEPOSITED_SHARE {
            Some(1e-3)
        } else {
            (deposited_share.min(near_share) > MAX_DEPOSITED_SHARE).then_some(1e3)
        }
    }

    pub fn check_true_energies(&self) -> Result<()> {
        let units = self.source.units;
        let is_in_doubt = !units.names(Quantity::TrueEnergy) && self.has_true_sums();
        let Some(factor) = self.true_energy_misfit().filter(|_| is_in_doubt) else { return Ok(()) };
        let current = units.of(Quantity::TrueEnergy).unwrap_or(Unit::MEV);
        let unit = Unit::nearest_energy(current.size() * factor);
        let deposited: f64 = self.events.iter().map(deposited_energy).sum();
        let incident: f64 = self.events.iter().map(incident_energy).sum();
        refuse!(
            "the hits have {deposited:.2e} MeV, but their true photons {incident:.2e} MeV, so their units seem to differ. \
             For photons in {unit}, give «units={}». If the photons are in {current}, check the hits' unit, and confirm \
             the photons' with «units={}»",
            units.with(Quantity::TrueEnergy, unit),
            units.with(Quantity::TrueEnergy, current)
        )
    }

    /// Refuses photons of which most have no shower where they hit a wall of crystals.
    pub fn check_true_positions(&self) -> Result<()> {
        let count = self.photons().count();
        if self.wall().is_none() || !self.has_true_sums() || count < MIN_PHOTONS_FOR_POSITIONS {
            return Ok(());
        }
        let seen = self.photons_with_showers(1.0);
        if 2 * seen >= count {
            return Ok(());
        }
        let current = self.source.units.of(Quantity::TruePosition).unwrap_or(Unit::MM);
        let fits = |unit: &Unit| 2 * self.photons_with_showers((unit.size() / current.size()) as f32) >= count;
        let fix = match [Unit::MM, Unit::CM, Unit::M].into_iter().find(fits) {
            Some(unit) => format!(
                "They do if their positions are in {unit}: give «units={}»",
                self.source.units.with(Quantity::TruePosition, unit)
            ),
            None => {
                "Give their x and y from the detector's axis, with the detector's axes and the hits' event numbers, \
                     and leave out those that miss it"
                    .to_owned()
            }
        };
        refuse!("only {seen} of the first {count} true photons have a shower where they hit. {fix}")
    }

    /// How many photons have half their energy around them, when their positions are multiplied by `factor`.
    fn photons_with_showers(&self, factor: f32) -> usize {
        let has_shower = |&(event, photon): &(&Event, Photon)| {
            // A detector may see less than the photons have. Whatever it sees beyond that is from other particles.
            let response = (deposited_energy(event) / incident_energy(event)).min(1.0);
            let moved = Photon { x: photon.x * factor, y: photon.y * factor, ..photon };
            self.energy_near(event, moved) > 0.5 * response * f64::from(photon.energy)
        };
        self.photons().filter(has_shower).count()
    }
}

fn incident_energy(event: &Event) -> f64 {
    event.photons.iter().flatten().map(|photon| f64::from(photon.energy)).sum()
}
