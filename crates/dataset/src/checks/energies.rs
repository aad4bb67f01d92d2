//! Tells when the energies of the hits or of the beam are in another unit than was said.
//!
//! Each limit lies well outside what real events give, so that only a wrong unit crosses it.

use caloscope_core::{Detector, Event, Geometry, Hit, HitScale, ReadoutKind, Result, refuse};
use caloscope_io::{Quantity, Unit};

use super::{FirstEvents, deposited_energy, median, quantile};

/// Fewer hits than this can have any energies by chance.
const MIN_HITS: usize = 10;

/// Hits cannot have more than this many times their beam's energy.
const MAX_SHARE_OF_BEAM: f64 = 3.0;
/// A beam's energy that is a larger number than this cannot be in GeV.
const LARGEST_NUMBER_IN_GEV: f64 = 1e4;
/// In MeV. Beams outside this range are rare, and are what a mix-up of MeV and GeV gives.
const LOWEST_USUAL_BEAM: f64 = 500.0;
const LARGEST_USUAL_BEAM: f64 = 1e6;
/// Hits with a smaller share of their beam's energy confirm such a mix-up.
const MIN_SHARE_OF_BEAM: f64 = 2e-3;

/// Energies that do not suit their detector.
struct WrongScale {
    /// What they would have to be multiplied by.
    factor: f64,
    evidence: String,
}

fn wrong_scale(events: &[Event], geometry: &Geometry) -> Option<WrongScale> {
    let energies =
        events.iter().flat_map(|event| &event.hits).map(|hit| f64::from(hit.energy)).filter(|&energy| energy > 0.0);
    if energies.clone().count() < MIN_HITS {
        return None;
    }
    let largest_of = |event: &Event| event.hits.iter().map(|hit| f64::from(hit.energy)).reduce(f64::max);
    let typical = median(energies.clone())?;
    let largest = median(events.iter().filter_map(largest_of).filter(|&energy| energy > 0.0))?;
    let name = geometry.name();
    let (too_small, too_large, evidence);
    if let Geometry::Points(Some(HitScale { energy: usual, .. })) = *geometry {
        too_small = typical < f64::from(usual) / 100.0;
        too_large = typical > 100.0 * f64::from(usual);
        evidence = format!("a typical hit has {typical:.2e} MeV, where the model's had {usual:.2e} MeV");
    } else if has_mip(geometry.detector()?) {
        return wrong_scale_by_mips(events, geometry.detector()?);
    } else if let Some(threshold) = lowest_digital_threshold(geometry.detector()?) {
        too_small = largest * 1.001 < threshold;
        too_large = false;
        evidence = format!("the largest hit of a typical event has {largest:.2e} MeV, below {name}'s {threshold} MeV");
    } else {
        // A photon leaves most of its energy in one crystal.
        let pileup = geometry.detector().and_then(Detector::pileup)?;
        let mean = pileup.mean_energy;
        too_small = largest < mean.0 / 100.0;
        too_large = largest > 100.0 * (mean.0 + pileup.energy_spread.0);
        evidence =
            format!("the largest energy of a typical event is {largest:.2e} MeV, where {name}'s photons have {mean}");
    }
    (too_small || too_large).then_some(WrongScale { factor: if too_small { 1e3 } else { 1e-3 }, evidence })
}

fn has_mip(detector: &Detector) -> bool {
    detector.sections().iter().any(|section| section.response.mip.is_some())
}

/// In MeV, for a detector whose cells all tell only which threshold they passed.
fn lowest_digital_threshold(detector: &Detector) -> Option<f64> {
    let responses = || detector.sections().iter().map(|section| &section.response);
    let is_digital = responses().all(|response| response.readout != ReadoutKind::Analogue);
    responses().map(|response| response.threshold.0).reduce(f64::min).filter(|_| is_digital)
}

/// Holds each hit against the MIP of its own section.
fn wrong_scale_by_mips(events: &[Event], detector: &Detector) -> Option<WrongScale> {
    let with_mip = |hit: &Hit| {
        let cell = if detector.sections().len() > 1 { detector.cell_of(hit)? } else { 0 };
        Some([hit.energy.into(), detector.section_of(cell).response.mip?.0]).filter(|_| hit.energy > 0.0)
    };
    let events: Vec<Vec<[f64; 2]>> =
        events.iter().map(|event| event.hits.iter().filter_map(with_mip).collect()).collect();
    let hits = || events.iter().flatten();
    if hits().count() < MIN_HITS {
        return None;
    }
    let in_mips = |&[energy, mip]: &[f64; 2]| energy / mip;
    // Most hits of any shower are within a few MIPs. Where noise or single Geant4 steps outnumber them, an event's
    // largest hit still shows the scale.
    let largest = median(events.iter().filter_map(|hits| hits.iter().map(in_mips).reduce(f64::max)))?;
    let too_small = median(hits().map(in_mips))? < 1.0 / 30.0 && largest < 2.0;
    let too_large = quantile(hits().map(in_mips), 0.25)? > 300.0;
    let typical = median(hits().map(|&[energy, _]| energy))?;
    let mip = median(hits().map(|&[_, mip]| mip))?;
    let name = detector.name();
    let evidence = format!("a typical hit has {typical:.2e} MeV, where a muon leaves {mip} MeV in a cell of {name}");
    (too_small || too_large).then_some(WrongScale { factor: if too_small { 1e3 } else { 1e-3 }, evidence })
}

/// For events in memory, whose energies are always in MeV.
pub fn check_energies_in_mev(events: &[Event], geometry: &Geometry) -> Result<()> {
    match wrong_scale(events, geometry) {
        Some(WrongScale { evidence, .. }) => refuse!("the energies seem not to be in MeV: {evidence}"),
        None => Ok(()),
    }
}

impl FirstEvents<'_> {
    pub fn check_energy_scale(&self) -> Result<()> {
        let geometry = self.geometry.filter(|_| self.has_energies() && !self.has_only_levels());
        let Some(WrongScale { factor, evidence }) = geometry.and_then(|geometry| wrong_scale(&self.events, geometry))
        else {
            return Ok(());
        };
        let unit = Unit::nearest_energy(self.unit_size(Quantity::HitEnergy) * factor);
        // Where the beam or the photons would then be off in turn, they have had the right unit all along.
        let units = if self.beam_misfit(factor).is_some() || self.true_energy_misfit().is_some() {
            self.source.units.with(Quantity::HitEnergy, unit)
        } else {
            self.source.units.with_shared(Quantity::HitEnergy, unit)
        };
        if self.source.calibration.is_some() {
            refuse!(
                "the «calibration» gives energies on a wrong scale: {evidence}. Check that it belongs to this file"
            );
        }
        if factor < 1.0 && self.hits().all(|hit| hit.energy.fract() == 0.0) {
            refuse!(
                "the energies seem to be ADC counts: they are whole numbers, and {evidence}. Give a «calibration» from \
                 `caloscope calibrate`. If they are in {unit}, give «units={units}»"
            );
        }
        refuse!("the energies seem to be in another unit: {evidence}. For {unit}, give «units={units}»")
    }

    /// A sentence for each unit that nothing states, and that no check could have found wrong.
    pub fn assumed_units(&self) -> impl Iterator<Item = &'static str> {
        let is_assumed = |quantity| {
            let is_stated = self.source.units.of(quantity).is_some() || self.contents.header.detector.is_some();
            !is_stated && self.contents.units.of(quantity) == Unit::MEV
        };
        let has_no_scale = |detector: &Detector| !has_mip(detector) && detector.pileup().is_none();
        let are_hits_unchecked = self.detector().is_some_and(has_no_scale) && self.has_true_sums();
        // A muon leaves so little that its beam could be in either unit.
        let beam = median(self.events.iter().filter_map(beam_energy));
        let is_beam_low = self.detector().is_none_or(|detector| detector.layers() > 1)
            && beam.is_some_and(|energy| energy < LOWEST_USUAL_BEAM);
        let notes = [
            (are_hits_unchecked && is_assumed(Quantity::HitEnergy)).then_some(
                "Energies are read in MeV, and the detector has no scale to check that by. «units» states theirs",
            ),
            (is_beam_low && is_assumed(Quantity::BeamEnergy))
                .then_some("The beam's energy is read in MeV. If it is in GeV, add beam_energy=GeV to «units»"),
        ];
        notes.into_iter().flatten()
    }

    /// Many files have their hits in MeV and their beam in GeV, or the other way round.
    pub(super) fn check_beam_energies(&self) -> Result<()> {
        let units = self.source.units;
        let is_stated = units.of(Quantity::BeamEnergy).is_some();
        // A file that names its detector is one of ours, and those are all in MeV.
        let is_known =
            !is_stated && (self.contents.header.detector.is_some() || self.unit_size(Quantity::BeamEnergy) > 1.0);
        if is_known || units.names(Quantity::BeamEnergy) || !self.has_true_sums() {
            return Ok(());
        }
        let Some(WrongScale { factor, evidence }) = self.beam_misfit(1.0) else { return Ok(()) };
        let current = self.contents.units.of(Quantity::BeamEnergy);
        if !is_stated && factor < 1.0 {
            return Ok(());
        }
        let unit = Unit::nearest_energy(current.size() * factor);
        refuse!(
            "the beam's energy seems to be in another unit than the hits': {evidence}. For a beam in {unit}, give «units=\
             {}». If the beam is in {current}, check the hits' unit, and confirm the beam's with «units={}»",
            units.with(Quantity::BeamEnergy, unit),
            units.with(Quantity::BeamEnergy, current)
        )
    }

    /// How the beam's energy would be off, if it and that of the hits were both multiplied by `common_factor`.
    fn beam_misfit(&self, common_factor: f64) -> Option<WrongScale> {
        let beam = common_factor * median(self.events.iter().filter_map(beam_energy))?;
        let share = median(self.events.iter().filter_map(|event| Some(deposited_energy(event) / beam_energy(event)?)))?;
        let too_small = share > MAX_SHARE_OF_BEAM && beam < LARGEST_NUMBER_IN_GEV;
        let too_large = share < MIN_SHARE_OF_BEAM && beam >= LARGEST_USUAL_BEAM;
        let evidence =
            format!("a typical event has a beam of {beam:.2e} MeV, and {:.2e} MeV in its hits", share * beam);
        (too_small || too_large).then_some(WrongScale { factor: if too_small { 1e3 } else { 1e-3 }, evidence })
    }
}

/// A trigger on noise may have a beam energy of zero, which says nothing.
fn beam_energy(event: &Event) -> Option<f64> {
    event.beam_energy.map(f64::from).filter(|&energy| energy > 0.0)
}
