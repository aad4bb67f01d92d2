//! Says what files hold, and what caloscope takes from them.

mod cell_lines;
mod channels;
mod extent;
mod files;
mod hit_counts;
mod lines;
mod mip_peak;
mod occupancy;
mod sections;
mod text;

use std::collections::BTreeMap;

use caloscope_core::{Detector, Event, Geometry, Progress, ReadoutKind, Result, Section};
use caloscope_io::{Contents, Quantity, ReadEvent, Unit};
pub use channels::Channels;
pub use extent::Extent;
pub use files::{FileSummary, Listing, UnitSummary, list};
pub use mip_peak::MipPeak;
pub(crate) use mip_peak::TrackCells;
use occupancy::Occupancy;
pub use sections::SectionSummary;
use serde::Serialize;

use crate::{EventBatches, Shower, Source, checks::FirstEvents};

/// More beam energies than this are a spectrum, and more classes are not all shown.
const MAX_LISTED: usize = 16;
/// In MeV. Where no detector tells the scale, a smaller mean hints at a wrong unit.
const MIN_HIT_ENERGY: f64 = 0.01;

#[derive(Debug, Default, Serialize)]
pub struct Inspection {
    pub files: Vec<FileSummary>,
    /// The detector that the user or the files name.
    pub detector: Option<String>,
    /// Where none is named, the first built-in detector on whose grid all hits lie.
    pub fitting_detector: Option<String>,
    /// Why the energies seem to be on a wrong scale, or the layers reversed.
    pub warning: Option<String>,
    pub events: u64,
    pub events_without_hits: u64,
    pub hits: u64,
    /// The sum over all hits, in MeV.
    pub energy: f64,
    /// How many are left when hits in one cell are added and the threshold applies.
    pub cells: Option<u64>,
    /// How many pulses those cells have, where the detector and the hits have times.
    pub pulses: Option<u64>,
    pub extent: Extent,
    /// Those of the named detector, or else of the fitting one.
    pub sections: Vec<SectionSummary>,
    /// Whether that detector has more to it than one grid of squares that are read in full.
    #[serde(skip)]
    shows_sections: bool,
    pub classes: BTreeMap<String, u64>,
    pub beam_energies: Option<BeamEnergies>,
    pub photons: Option<u64>,
    pub splits: BTreeMap<String, u64>,
    /// The sum of weights, where any event has one. Those without count as 1.
    pub weight: Option<f64>,
    /// For a detector of one section.
    pub peak: Option<MipPeak>,
    pub channels: Option<Channels>,
}

/// In MeV.
#[derive(Debug, Serialize)]
pub struct BeamEnergies {
    pub lowest: f32,
    pub highest: f32,
    /// Each energy with its number of events; `None` for a spectrum.
    pub points: Option<Vec<(f32, u64)>>,
}

/// Reads every event, so it also finds whatever would stop another command.
pub fn inspect(source: &Source, progress: &dyn Progress) -> Result<Inspection> {
    let (mut batches, candidates) = open_with_candidates(source)?;
    let named = batches.geometry().filter(|_| candidates.is_empty()).map(|geometry| geometry.name().to_owned());
    let mut occupancies: Vec<Occupancy> = match batches.detector() {
        Some(detector) => vec![Occupancy::of_named(detector.clone())],
        None => candidates.into_iter().map(Occupancy::of_candidate).collect(),
    };
    let mut files = list(source)?.files;
    files.iter_mut().zip(batches.contents()).for_each(|(file, contents)| file.describe(contents, source));
    let mut inspection =
        Inspection { files, cells: named.is_some().then_some(0), detector: named, ..Inspection::default() };
    let mut first_batch = None;
    progress.start("Reading", batches.total());
    let mut batch = batches.next();
    while let Some(showers) = batch.transpose()? {
        let tally = || {
            showers.iter().for_each(|shower| inspection.add(shower));
            occupancies.retain_mut(|occupancy| occupancy.add(&showers).is_ok());
        };
        (batch, ()) = rayon::join(|| batches.next(), tally);
        first_batch.get_or_insert(showers);
        progress.reach(inspection.events)?;
    }
    let first_batch = first_batch.unwrap_or_default();
    let contents = &batches.contents()[first_batch.first().map_or(0, |shower| shower.file)];
    // A detector with a scale of its own has had its energies checked, and a pixel's are faint.
    let has_scale =
        |section: &Section| section.response.mip.is_some() || section.response.readout != ReadoutKind::Analogue;
    if !batches.detector().is_some_and(|detector| detector.sections().iter().any(has_scale)) {
        inspection.warning = inspection.faint_hits_warning(contents, source);
    }
    let Some(occupancy) = occupancies.iter().find(|occupancy| occupancy.is_convincing()) else { return Ok(inspection) };
    if inspection.detector.is_none() {
        let events = first_batch.into_iter().map(|shower| shower.event);
        inspection.fitting_detector = Some(occupancy.detector().name().to_owned());
        inspection.warning = warning_with_detector(events, occupancy.detector(), contents, source);
    }
    let sections = occupancy.sections();
    let detector = occupancy.detector();
    let shows_sections = detector.square_grid().is_none()
        || !matches!(detector.sections(), [only] if only.response.readout == ReadoutKind::Analogue);
    let peak = if let [only] = &sections[..] { only.peak.clone() } else { None };
    Ok(Inspection { peak, sections, shows_sections, channels: Some(occupancy.channels()), ..inspection })
}

/// The events, and where no detector is named, the built-in ones that they may be from.
fn open_with_candidates(source: &Source) -> Result<(EventBatches, Vec<Detector>)> {
    let mut built_in: Vec<Detector> = Vec::new();
    for detector in Detector::built_in_names().map(Detector::open) {
        let detector = detector?;
        if built_in.iter().all(|earlier| earlier.geometry_id() != detector.geometry_id()) {
            built_in.push(detector);
        }
    }
    match EventBatches::open(source, None) {
        Ok(batches) if batches.geometry().is_some() => Ok((batches, Vec::new())),
        Ok(batches) => Ok((batches, built_in)),
        // Images can be read only with a grid, hits without z only in one layer, and MIPs only with their size.
        Err(error) => {
            let open_with = |detector: Detector| {
                let source = Source { detector: Some(detector.clone().into()), ..source.clone() };
                let batches = EventBatches::open(&source, None).ok()?;
                let is_unnamed = batches.contents().iter().all(|contents| contents.header.detector.is_none());
                is_unnamed.then_some((batches, vec![detector]))
            };
            built_in.into_iter().filter(|_| source.detector.is_none()).find_map(open_with).ok_or(error)
        }
    }
}

/// What other commands would say of the energies and the direction, if they were given this detector.
fn warning_with_detector(
    events: impl Iterator<Item = Event>,
    detector: &Detector,
    contents: &Contents,
    source: &Source,
) -> Option<String> {
    let geometry = Geometry::from(detector.clone());
    let mut first_events = FirstEvents::new(source, contents, Some(&geometry));
    events.for_each(|event| first_events.add(ReadEvent { event, rows: 1, fault: None, branches: Vec::new() }));
    let checked = first_events.check_energy_scale().and_then(|()| first_events.check_mip_scale());
    checked.and_then(|()| first_events.check_direction()).err().map(|error| error.to_string())
}

impl Inspection {
    fn add(&mut self, Shower { event, deposits, .. }: &Shower) {
        if self.weight.is_some() || event.weight.is_some() {
            *self.weight.get_or_insert(self.events as f64) += f64::from(event.weight.unwrap_or(1.0));
        }
        self.events += 1;
        self.events_without_hits += u64::from(event.hits.is_empty());
        self.hits += event.hits.len() as u64;
        self.energy += event.hits.iter().map(|hit| f64::from(hit.energy)).sum::<f64>();
        self.cells = self.cells.map(|count| count + deposits.count() as u64);
        self.extent.add(&event.hits);
        if let Some(pulses) = deposits.pulses().filter(|pulses| !pulses.is_empty()) {
            *self.pulses.get_or_insert(0) += pulses.len() as u64;
        }
        if let Some(class) = event.label() {
            *self.classes.entry(class).or_default() += 1;
        }
        if let Some(split) = event.split {
            *self.splits.entry(split.to_string()).or_default() += 1;
        }
        if let Some(photons) = &event.photons {
            *self.photons.get_or_insert(0) += photons.len() as u64;
        }
        if let Some(energy) = event.beam_energy {
            let first = BeamEnergies { lowest: energy, highest: energy, points: Some(Vec::new()) };
            self.beam_energies.get_or_insert(first).add(energy);
        }
    }

    fn faint_hits_warning(&self, contents: &Contents, source: &Source) -> Option<String> {
        let is_faint = self.hits > 0 && self.energy.abs() / (self.hits as f64) < MIN_HIT_ENERGY;
        (is_faint && contents.units.of(Quantity::HitEnergy) == Unit::MEV).then(|| {
            let units = source.units.with_shared(Quantity::HitEnergy, Unit::GEV);
            format!("the mean hit has less than 10 keV. If the energies are in GeV, give «units={units}»")
        })
    }
}

impl BeamEnergies {
    fn add(&mut self, energy: f32) {
        self.lowest = self.lowest.min(energy);
        self.highest = self.highest.max(energy);
        if let Some(points) = &mut self.points {
            match points.binary_search_by(|(known, _)| known.total_cmp(&energy)) {
                Ok(at) => points[at].1 += 1,
                Err(at) => points.insert(at, (energy, 1)),
            }
        }
        self.points.take_if(|points| points.len() > MAX_LISTED);
    }
}
