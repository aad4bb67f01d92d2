//! Says what files hold, and what caloscope takes from them.

mod channels;
mod files;
mod lines;
mod survey;

use std::{collections::BTreeMap, fmt};

use caloscope_core::{Detector, Event, Progress, Result};
pub use channels::Channels;
pub use files::{FileSummary, Listing, list};
use indicatif::HumanCount;
use lines::write_lines;
use serde::Serialize;
pub use survey::Peak;
use survey::Survey;

use crate::reading::{Events, Shower, Source, check_energy_scale};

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
    /// Why other commands would refuse that detector all the same.
    pub warning: Option<String>,
    pub events: u64,
    pub events_without_hits: u64,
    pub hits: u64,
    /// Of all hits, in MeV.
    pub energy: f64,
    /// How many are left when hits in one cell are added and the threshold applies.
    pub cells: Option<u64>,
    pub classes: BTreeMap<String, u64>,
    pub beam_energies: Option<BeamEnergies>,
    pub photons: Option<u64>,
    pub splits: BTreeMap<String, u64>,
    /// The sum of weights, where any event has one. Those without count as 1.
    pub weight: Option<f64>,
    pub peak: Option<Peak>,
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
    let (mut batches, candidates) = open(source)?;
    let named = batches.geometry().filter(|_| candidates.is_empty()).map(|geometry| geometry.name().to_owned());
    let mut surveys: Vec<Survey> = match batches.detector() {
        Some(detector) => vec![Survey::of_cells(detector.clone())],
        None => candidates.into_iter().map(Survey::of_hits).collect(),
    };
    let mut files = list(source)?.files;
    files.iter_mut().zip(batches.contents()).for_each(|(file, contents)| file.describe(contents));
    let (cells, units) = (named.is_some().then_some(0), batches.contents()[0].units);
    let mut inspection = Inspection { files, detector: named, cells, ..Inspection::default() };
    let mut sample = Vec::new();
    progress.start("Reading", batches.total());
    let mut batch = batches.next();
    while let Some(showers) = batch.transpose()? {
        let tally = || {
            showers.iter().for_each(|shower| inspection.add(shower));
            surveys.retain_mut(|survey| survey.add(&showers).is_ok());
        };
        (batch, ()) = rayon::join(|| batches.next(), tally);
        if sample.is_empty() {
            sample = showers.into_iter().map(|shower| shower.event).collect::<Vec<Event>>();
        }
        progress.reach(inspection.events)?;
    }
    if inspection.hits > 0
        && inspection.energy.abs() / (inspection.hits as f64) < MIN_HIT_ENERGY
        && units.energy.0 == 1.0
    {
        inspection.warning =
            Some("the mean hit has less than 10 keV. If the energies are in GeV, add --units GeV".into());
    }
    let Some(survey) = surveys.iter().find(|survey| survey.is_telling()) else { return Ok(inspection) };
    if inspection.detector.is_none() {
        let detector = survey.detector().clone();
        inspection.fitting_detector = Some(detector.name().to_owned());
        inspection.warning = check_energy_scale(&sample, &detector.into(), units).err().map(|error| error.to_string());
    }
    Ok(Inspection { peak: survey.peak(), channels: Some(survey.channels()), ..inspection })
}

/// The events, and where no detector is named, the built-in ones that they may be from.
fn open(source: &Source) -> Result<(Events, Vec<Detector>)> {
    let mut built_in: Vec<Detector> = Vec::new();
    for detector in Detector::built_in_names().map(Detector::open) {
        let detector = detector?;
        if built_in.iter().all(|earlier| earlier.geometry_id() != detector.geometry_id()) {
            built_in.push(detector);
        }
    }
    match Events::open(source, None) {
        Ok(batches) if batches.geometry().is_some() => Ok((batches, Vec::new())),
        Ok(batches) => Ok((batches, built_in)),
        // Images can be read only with a grid, hits without z only in one layer, and MIPs only with their size.
        Err(error) => {
            let open_with = |detector: Detector| {
                let source = Source { detector: Some(detector.clone().into()), ..source.clone() };
                let batches = Events::open(&source, None).ok()?;
                let is_unnamed = batches.contents().iter().all(|contents| contents.header.detector.is_none());
                is_unnamed.then_some((batches, vec![detector]))
            };
            built_in.into_iter().filter(|_| source.detector.is_none()).find_map(open_with).ok_or(error)
        }
    }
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

    fn counts(&self, counts: &BTreeMap<String, u64>) -> Option<String> {
        let listed = || counts.iter().take(MAX_LISTED);
        let rest = self.events - listed().map(|(_, count)| count).sum::<u64>();
        let rest = (rest > 0).then_some((if counts.len() > MAX_LISTED { "others" } else { "unknown" }, rest));
        (!counts.is_empty()).then(|| with_counts(listed().map(|(name, &count)| (name.as_str(), count)).chain(rest)))
    }
}

impl BeamEnergies {
    fn add(&mut self, energy: f32) {
        (self.lowest, self.highest) = (self.lowest.min(energy), self.highest.max(energy));
        if let Some(points) = &mut self.points {
            match points.binary_search_by(|(known, _)| known.total_cmp(&energy)) {
                Ok(at) => points[at].1 += 1,
                Err(at) => points.insert(at, (energy, 1)),
            }
        }
        self.points.take_if(|points| points.len() > MAX_LISTED);
    }
}

fn with_counts(counts: impl Iterator<Item = (impl fmt::Display, u64)>) -> String {
    counts.map(|(name, count)| format!("{name} ({})", HumanCount(count))).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for BeamEnergies {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gev = |energy: f32| format!("{} GeV", energy / 1000.0);
        match &self.points {
            Some(points) => f.write_str(&with_counts(points.iter().map(|&(energy, count)| (gev(energy), count)))),
            None => write!(f, "a spectrum from {} to {}", gev(self.lowest), gev(self.highest)),
        }
    }
}

impl fmt::Display for Inspection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.files.iter().try_for_each(|file| writeln!(f, "{file}"))?;
        let detector = match (&self.detector, &self.fitting_detector) {
            (Some(name), _) => name.clone(),
            (None, Some(name)) => format!("not named; the hits fit --detector {name}"),
            (None, None) => "not named, and the hits fit no built-in one".to_owned(),
        };
        let events = self.events as f64;
        let with_mean = |count: u64| format!("{} ({:.1} an event)", HumanCount(count), count as f64 / events);
        let empty = (self.events_without_hits > 0).then(|| format!(" ({} without hits)", self.events_without_hits));
        let lines = [
            ("Detector", Some(detector)),
            ("Events", Some(format!("{}{}", HumanCount(self.events), empty.unwrap_or_default()))),
            ("Hits", Some(with_mean(self.hits))),
            ("Cells", self.cells.filter(|&cells| cells != self.hits).map(with_mean)),
            ("Energy", Some(format!("{:.3} MeV ({:.3} an event)", self.energy, self.energy / events))),
            ("Classes", self.counts(&self.classes)),
            ("Beam energies", self.beam_energies.as_ref().map(ToString::to_string)),
            ("True photons", self.photons.map(with_mean)),
            ("Splits", self.counts(&self.splits)),
            ("Sum of weights", self.weight.map(|weight| format!("{weight:.3}"))),
            ("Hit spectrum", self.peak.as_ref().map(ToString::to_string)),
            ("Channels", self.channels.as_ref().map(Channels::summary)),
            ("Warning", self.warning.clone()),
        ];
        write_lines(f, lines)?;
        self.channels.iter().try_for_each(|channels| write!(f, "{channels}"))
    }
}
