//! Draws one event, with what a model makes of it.

use std::{fmt, io::Write, path::PathBuf};

use caloscope_core::{Context, Detector, Photon, Progress, Result, refuse};
use caloscope_dataset::{Shower, ShowerBatches, Source};
use caloscope_io::Target;
use caloscope_report::{CrystalDisplay, Heading, ImageFormat, ShowerDisplay, Svg};
use serde::Serialize;

use crate::{Registry, TrainedModel, device::Device, model::Depiction};

#[derive(Clone, Debug, Default)]
pub struct DisplaySettings {
    /// The event's number. Without one, the first event.
    pub event: Option<i64>,
    /// A model file. Without one, the built-in model if there is one for the detector.
    pub model: Option<PathBuf>,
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
    let (model, showers) = registry.model_for(settings.model.as_deref(), source, &Device::default())?;
    let geometry = showers.geometry().clone();
    let detector = geometry.grid_for("a display")?;
    let shower = find(showers, settings.event, progress)?;
    // A built-in model may be for another detector, and then the event appears by itself.
    let (Heading { title, details }, svg) =
        draw(&shower, detector, model.check_detector(&geometry).is_ok().then_some(&model));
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
pub fn draw(shower: &Shower, detector: &Detector, model: Option<&TrainedModel>) -> (Heading, Svg) {
    let cells = shower.deposits.cells();
    let energy: f64 = cells.iter().map(|cell| f64::from(cell.energy)).sum();
    let mut details = format!("{} cells with {energy:.1} MeV", cells.len());
    let Depiction { words, reconstruction } =
        model.map(|model| model.runner().depict(&shower.deposits)).unwrap_or_default();
    if let Some((model, words)) = model.zip(words) {
        details += &format!("; {} {words}", model.name());
    }
    let heading = Heading { title: title(shower, detector), details };
    let svg = if detector.grid().layers > 1 {
        ShowerDisplay { heading: heading.clone(), detector, cells }.svg()
    } else {
        let photons = shower.event.photons.as_deref();
        CrystalDisplay { heading: heading.clone(), detector, cells, photons, reconstruction }.svg()
    };
    (heading, svg)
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
fn title(Shower { event, .. }: &Shower, detector: &Detector) -> String {
    let run = event.run.map(|run| format!(" of run {run}")).unwrap_or_default();
    let beam = event.beam_energy.map(|energy| format!("{} GeV", energy.round() / 1000.0));
    let photons = event.photons.as_deref().map(|photons| counted(photons, "photon"));
    let truth: Vec<String> = [event.label(), beam, photons].into_iter().flatten().collect();
    let colon = if truth.is_empty() { "" } else { ": " };
    format!("Event {}{run} in {}{colon}{}", event.number, detector.name(), truth.join(", "))
}

/// Such as `3 clusters with 412.0 MeV`.
pub fn counted(photons: &[Photon], noun: &str) -> String {
    let energy = photons.iter().fold(0.0, |sum, photon| sum + f64::from(photon.energy));
    format!("{} {noun}{} with {energy:.1} MeV", photons.len(), if photons.len() == 1 { "" } else { "s" })
}
