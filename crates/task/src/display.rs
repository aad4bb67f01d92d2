//! Draws one event, with what a model makes of it.

use std::{fmt, io::Write, path::PathBuf};

use caloscope_core::{Context, Geometry, Progress, ReadoutKind, Result, refuse};
use caloscope_dataset::{Shower, ShowerBatches, Source};
use caloscope_io::Target;
use caloscope_report::{EventDisplay, Heading, ImageFormat, Svg};
use serde::Serialize;

use crate::{Registry, TrainedModel, device::Device, model::Depiction};

#[derive(Clone, Debug, Default)]
pub struct DisplaySettings {
    /// The event's number. Without one, the first event.
    pub event: Option<i64>,
    /// A model file. Without one, the built-in model if there is one for the detector, and in one layer else a method.
    pub model: Option<PathBuf>,
    /// In place of a model, a method that needs no training, such as `clue`.
    pub method: Option<String>,
    /// The experiment's label, such as `CALICE Preliminary`.
    pub label: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Drawing {
    /// The file, if one was written.
    pub path: Option<String>,
    pub event: i64,
    /// The lines above the picture.
    pub title: String,
    pub details: String,
    #[serde(skip)]
    pub svg: String,
}

impl fmt::Display for Drawing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n{}", self.title, self.details)?;
        self.path.iter().try_for_each(|path| write!(f, "The display is {path}"))
    }
}

/// With a target, it writes an SVG, PNG or PDF, as the target's name says.
pub fn display(
    registry: &Registry,
    source: &Source,
    settings: &DisplaySettings,
    target: Option<&Target>,
    progress: &dyn Progress,
) -> Result<Drawing> {
    let inputs = [source.paths(), settings.model.iter().cloned().collect()].concat();
    let open =
        |target: &Target| Ok((ImageFormat::of(&target.extension()).at(target.path.display())?, target.file(&inputs)?));
    let output: Result<_> = target.map(open).transpose();
    let output = output?;
    let (model, showers) = match (&settings.model, &settings.method) {
        (Some(_), Some(_)) => refuse!("give a «model» or a «method», and not both"),
        (None, Some(method)) => {
            let showers = source.showers(None)?;
            (registry.method(method, showers.geometry())?, showers)
        }
        (path, None) => registry.model_for(path.as_deref(), source, &Device::default())?,
    };
    let geometry = showers.geometry().clone();
    let shower = find(showers, settings.event, progress)?;
    // A built-in model may be for another detector, and then the event appears by itself.
    let (Heading { title, details }, svg) = draw(&shower, &geometry, model.for_detector(&geometry).ok().as_ref());
    let svg = svg.finish(settings.label.as_deref());
    let mut drawing = Drawing { path: None, event: shower.event.number, title, details, svg };
    if let Some((format, mut output)) = output {
        let path = output.target().path.display().to_string();
        output.write_all(&format.render(&drawing.svg)?).at(&path)?;
        output.finish()?;
        drawing.path = Some(path);
    }
    Ok(drawing)
}

/// The picture of an event, and the heading that it has.
pub fn draw(shower: &Shower, geometry: &Geometry, model: Option<&TrainedModel>) -> (Heading, Svg) {
    let deposits = &shower.deposits;
    let mut details = match geometry.detector() {
        Some(detector) if detector.sections().iter().all(|section| section.response.readout == ReadoutKind::Binary) => {
            format!("{} cells", deposits.count())
        }
        Some(detector) => {
            let is_weighted = detector.sections().iter().any(|section| section.weight != 1.0);
            let weights = if is_weighted { " by their sections' weights" } else { "" };
            format!("{} cells with {}{weights}", deposits.count(), in_words(detector.energy_sum(deposits.cells())))
        }
        None => counted(deposits.energies(), "point"),
    };
    let Depiction { words, reconstruction } = model.map(|model| model.runner().depict(deposits)).unwrap_or_default();
    if let Some((model, words)) = model.zip(words) {
        details += &format!("; {} {words}", model.name());
    }
    let heading = Heading { title: title(shower, geometry), details };
    let photons = shower.event.photons.as_deref();
    (heading.clone(), EventDisplay { heading, geometry, deposits, photons, reconstruction }.svg())
}

/// The first shower with this number.
fn find(showers: ShowerBatches, number: Option<i64>, progress: &dyn Progress) -> Result<Shower> {
    progress.start("Searching", showers.total());
    let mut count = 0;
    let mut lowest = i64::MAX;
    let mut highest = i64::MIN;
    for batch in showers {
        for shower in batch? {
            let found = shower.event.number;
            if number.is_none_or(|number| number == found) {
                return Ok(shower);
            }
            count += 1;
            lowest = lowest.min(found);
            highest = highest.max(found);
        }
        progress.reach(count)?;
    }
    match number {
        Some(number) if count > 0 => {
            refuse!("there is no event {number}. The {count} events have numbers from {lowest} to {highest}")
        }
        _ => refuse!("there are no events to draw"),
    }
}

/// The event's number, and what is known of its truth.
fn title(Shower { event, .. }: &Shower, geometry: &Geometry) -> String {
    let run = event.run.map(|run| format!(" of run {run}")).unwrap_or_default();
    let beam = event.beam_energy.map(|energy| format!("{} GeV", energy.round() / 1000.0));
    let photons = event.photons.as_deref().map(|photons| counted(photons.iter().map(|photon| photon.energy), "photon"));
    let truth: Vec<String> = [event.label(), beam, photons].into_iter().flatten().collect();
    let colon = if truth.is_empty() { "" } else { ": " };
    format!("Event {}{run} in {}{colon}{}", event.number, geometry.name(), truth.join(", "))
}

/// Such as `3 clusters with 412.0 MeV`.
pub fn counted(energies: impl Iterator<Item = f32>, noun: &str) -> String {
    let (count, sum) = energies.fold((0, 0.0), |(count, sum), energy| (count + 1, sum + f64::from(energy)));
    format!("{count} {noun}{} with {}", if count == 1 { "" } else { "s" }, in_words(sum))
}

fn in_words(mev: f64) -> String {
    // A sum of nothing is a negative zero.
    if mev < 1e4 { format!("{:.1} MeV", mev + 0.0) } else { format!("{:.2} GeV", mev / 1e3) }
}
