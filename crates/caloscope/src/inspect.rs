//! Says what files hold, and what caloscope takes from them.

use std::{collections::BTreeMap, fmt, path::PathBuf};

use caloscope_core::{Detector, Event, Origin, Progress, Result};
use caloscope_io::{Contents, Rows};
use indicatif::HumanCount;
use serde::Serialize;

use crate::reading::{Events, Input, Shower, Source, check_energy_scale};

/// More beam energies than this are a spectrum, and more classes are not all shown.
const MAX_LISTED: usize = 16;

#[derive(Debug, Default, Serialize)]
pub struct Inspection {
    pub files: Vec<FileSummary>,
    /// The detector that the user or the files name.
    pub detector: Option<String>,
    /// Where none is named, the built-in detector on whose grid all hits lie.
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
}

#[derive(Debug, Serialize)]
pub struct FileSummary {
    pub path: PathBuf,
    pub format: &'static str,
    pub layout: String,
    /// Our name and the file's name of each column that is read.
    pub columns: Vec<(&'static str, String)>,
    pub unread_columns: Vec<String>,
    pub origin: Option<Origin>,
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
    let built_in = Detector::built_in_names().map(Detector::open).collect::<Result<Vec<_>>>()?;
    let (batches, mut candidates, named) = match Events::open(source, None) {
        Ok(batches) => match batches.geometry().map(|geometry| geometry.name().to_owned()) {
            None => (batches, built_in, None),
            named => (batches, Vec::new(), named),
        },
        // Images can be read only with a grid.
        Err(error) => {
            let open_with = |detector: Detector| {
                let batches =
                    Events::open(&Source { detector: Some(detector.clone().into()), ..source.clone() }, None).ok()?;
                let is_unnamed = batches.contents().iter().all(|contents| contents.header.detector.is_none());
                is_unnamed.then_some((batches, vec![detector], None))
            };
            built_in.into_iter().filter(|_| source.detector.is_none()).find_map(open_with).ok_or(error)?
        }
    };
    let files = source.files.iter().zip(batches.contents()).map(FileSummary::new).collect();
    let cells = named.is_some().then_some(0);
    let mut inspection = Inspection { files, detector: named, cells, ..Inspection::default() };
    let mut sample = Vec::new();
    progress.start("Reading", batches.total());
    for showers in batches {
        let showers = showers?;
        showers.iter().for_each(|shower| inspection.add(shower));
        candidates.retain(|detector| showers.iter().all(|shower| detector.cells(&shower.event.hits).is_ok()));
        if sample.is_empty() {
            sample = showers.into_iter().map(|shower| shower.event).collect::<Vec<Event>>();
        }
        progress.reach(inspection.events)?;
    }
    if let [detector] = &candidates[..] {
        inspection.fitting_detector = Some(detector.name().to_owned());
        inspection.warning =
            check_energy_scale(&sample, &detector.clone().into(), source.units).err().map(|error| error.to_string());
    }
    Ok(inspection)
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
        (!counts.is_empty()).then(|| list(listed().map(|(name, &count)| (name.as_str(), count)).chain(rest)))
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

impl FileSummary {
    fn new((input, contents): (&Input, &Contents)) -> Self {
        let is_unread = |name: &&String| !name.is_empty() && !contents.fields.values().any(|read| read == *name);
        Self {
            path: input.path.clone(),
            format: contents.format,
            layout: match contents.rows {
                Rows::Hits => "a row a hit".to_owned(),
                Rows::Events(_) => "a row an event".to_owned(),
                Rows::Images(_, axes) => format!("images read with the axes event,{axes}"),
            },
            columns: contents.fields.iter().map(|(field, name)| (field.name(), name.clone())).collect(),
            unread_columns: contents.columns.iter().filter(is_unread).cloned().collect(),
            origin: contents.header.origin.clone(),
        }
    }
}

fn list(counts: impl Iterator<Item = (impl fmt::Display, u64)>) -> String {
    counts.map(|(name, count)| format!("{name} ({})", HumanCount(count))).collect::<Vec<_>>().join(", ")
}

fn write_lines<const N: usize>(f: &mut fmt::Formatter<'_>, lines: [(&str, Option<String>); N]) -> fmt::Result {
    lines.into_iter().try_for_each(|(label, text)| text.map_or(Ok(()), |text| writeln!(f, "{label:<15}{text}")))
}

impl fmt::Display for FileSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let column = |(ours, theirs): &(&str, String)| {
            if ours == theirs { theirs.clone() } else { format!("{ours}={theirs}") }
        };
        let origin = self.origin.as_ref().map(|Origin { geant4, seed, library, request }| {
            let kind = if library.is_some() { "fast" } else { "full" };
            format!("{kind} simulation with Geant4 {geant4}, seed {}: {request}", seed.number)
        });
        let lines = [
            ("File", Some(self.path.display().to_string())),
            ("Format", Some(format!("{}, {}", self.format, self.layout))),
            ("Columns", Some(self.columns.iter().map(column).collect::<Vec<_>>().join(", "))),
            ("Not read", (!self.unread_columns.is_empty()).then(|| self.unread_columns.join(", "))),
            ("Origin", origin),
        ];
        write_lines(f, lines)
    }
}

impl fmt::Display for BeamEnergies {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gev = |energy: f32| format!("{} GeV", energy / 1000.0);
        match &self.points {
            Some(points) => f.write_str(&list(points.iter().map(|&(energy, count)| (gev(energy), count)))),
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
            (None, None) => "not named, and the hits single out no built-in one. Check --units".to_owned(),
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
            ("Warning", self.warning.clone()),
        ];
        write_lines(f, lines)
    }
}
