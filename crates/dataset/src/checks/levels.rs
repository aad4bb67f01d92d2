//! Tells when a file holds the levels of a digital readout where energies were expected.

use caloscope_core::{Detector, Hit, ReadoutKind, Response, Result, refuse};
use caloscope_io::{Quantity, Unit};

use super::FirstEvents;

/// The response of a hit's cell, if that only tells which threshold it passed.
fn digital_response<'a>(hit: &Hit, detector: &'a Detector) -> Option<&'a Response> {
    Some(&detector.section_of(detector.cell_of(hit)?).response).filter(|own| own.readout != ReadoutKind::Analogue)
}

fn signal_as_level(hit: &Hit, response: &Response) -> Option<f32> {
    response.signal_of_level(hit.energy as usize).filter(|_| hit.energy.fract() == 0.0)
}

impl FirstEvents<'_> {
    /// The detector, if some of its cells only tell which threshold they passed.
    pub(super) fn digital_detector(&self) -> Option<&Detector> {
        let is_digital = |detector: &&Detector| {
            detector.sections().iter().any(|section| section.response.readout != ReadoutKind::Analogue)
        };
        self.detector().filter(is_digital)
    }

    fn digital_hits(&self) -> impl Iterator<Item = (&Hit, &Response)> {
        self.digital_detector().into_iter().flat_map(|detector| {
            self.hits().filter(|hit| hit.energy > 0.0).filter_map(|hit| Some((hit, digital_response(hit, detector)?)))
        })
    }

    /// Whether the numbers in digital cells are all levels.
    pub(super) fn has_only_levels(&self) -> bool {
        let mut hits = self.digital_hits().peekable();
        hits.peek().is_some() && hits.all(|(hit, response)| signal_as_level(hit, response).is_some())
    }

    pub(super) fn check_levels(&self) -> Result<()> {
        let units = self.source.units;
        let is_assumed = units.of(Quantity::HitEnergy).is_none()
            && self.contents.units.of(Quantity::HitEnergy) == Unit::MEV
            && self.contents.header.detector.is_none();
        let differs =
            |(hit, response): (&Hit, &Response)| signal_as_level(hit, response) != response.signal(hit.energy);
        if is_assumed && self.has_only_levels() && self.digital_hits().any(differs) {
            refuse!(
                "its energies are all small whole numbers, as if they counted the thresholds that a cell passed. For such \
                 levels, give «units={}». If they are in MeV, confirm that with «units={}»",
                units.with_shared(Quantity::HitEnergy, Unit::LEVEL),
                units.with(Quantity::HitEnergy, Unit::MEV)
            );
        }
        Ok(())
    }
}
