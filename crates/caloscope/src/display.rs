//! Draws one event, with what a model makes of it.

use std::{fmt, io::Write, path::PathBuf};

use caloscope_cluster::{Cluster, Finder};
use caloscope_core::{Cell, Context, Deposits, Detector, Photon, Progress, Result, refuse};
use caloscope_io::Target;
use caloscope_pid::Classifier;
use caloscope_report::{CrystalDisplay, Heading, Picture, Reconstruction, ShowerDisplay};
use serde::Serialize;

use crate::{
    device::Device,
    model::{Method, Model},
    reading::{Shower, Showers, Source},
};

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The event's number. Without one, the first event.
    pub event: Option<i64>,
    /// A model file. Without one, the built-in model if there is one for the detector.
    pub model: Option<PathBuf>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Drawing {
    pub path: String,
    pub event: i64,
    /// The lines above the picture.
    pub title: String,
    pub details: String,
}

impl fmt::Display for Drawing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}\nThe display is {}", self.title, self.details, self.path)
    }
}

/// Writes an SVG, PNG or PDF, as the target's name says.
///
/// ```
/// # let _folder = include!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/example_folder.in"));
/// use caloscope::{Silent, Target, display::{Settings, display}, reading::Source};
///
/// let settings = Settings { event: Some(3), ..Settings::default() };
/// let drawing = display(&Source::of(["showers.parquet"]), &settings, &Target::new("shower.svg"), &Silent)?;
/// assert!(drawing.title.starts_with("Event 3 in ahcal"));
/// # Ok::<(), caloscope::Error>(())
/// ```
pub fn display(source: &Source, settings: &Settings, target: &Target, progress: &dyn Progress) -> Result<Drawing> {
    let picture = Picture::of(&target.extension()).at(target.path.display())?;
    let mut output = target.file(&[source.paths(), settings.model.iter().cloned().collect()].concat())?;
    let (model, showers) = Model::for_source(settings.model.as_deref(), source, &Device::default())?;
    let geometry = showers.geometry().clone();
    let detector = geometry.grid_for("a display")?;
    let shower = find(showers, settings.event, progress)?;

    let cells = shower.deposits.cells();
    let energy: f64 = cells.iter().map(|cell| f64::from(cell.energy)).sum();
    let mut details = format!("{} cells with {energy:.1} MeV", cells.len());
    let mut reconstruction = None;
    // A built-in model may be for another detector, and then the event appears by itself.
    match model.check_detector(&geometry).ok().map(|()| (model.name(), model.method())) {
        Some((name, Method::Classifier(classifier))) if !cells.is_empty() => {
            details += &format!("; {name} gives {}", verdict(classifier, &shower.deposits));
        }
        Some((name, Method::Finder(finder))) => {
            let made = reconstruction.insert(reconstruct(finder, cells));
            details += &format!("; {name} finds {}", counted(&made.clusters, "cluster"));
        }
        _ => {}
    }
    let title = title(&shower, detector);
    let heading = Heading { title: title.clone(), details: details.clone() };
    let svg = if detector.grid().layers > 1 {
        ShowerDisplay { heading, detector, cells }.svg()
    } else {
        let photons = shower.event.photons.as_deref();
        CrystalDisplay { heading, detector, cells, photons, reconstruction }.svg()
    };
    output.write_all(&picture.render(&svg)?).at(target.path.display())?;
    output.finish()?;
    Ok(Drawing { path: target.path.display().to_string(), event: shower.event.number, title, details })
}

/// The first shower with this number.
fn find(showers: Showers, number: Option<i64>, progress: &dyn Progress) -> Result<Shower> {
    progress.start("Searching", showers.total());
    let (mut count, mut lowest, mut highest) = (0, i64::MAX, i64::MIN);
    for batch in showers {
        for shower in batch? {
            let found = shower.event.number;
            if number.is_none_or(|number| number == found) {
                return Ok(shower);
            }
            (count, lowest, highest) = (count + 1, lowest.min(found), highest.max(found));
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

fn counted(photons: &[Photon], noun: &str) -> String {
    let energy = photons.iter().fold(0.0, |sum, photon| sum + f64::from(photon.energy));
    format!("{} {noun}{} with {energy:.1} MeV", photons.len(), if photons.len() == 1 { "" } else { "s" })
}

/// The three most probable classes.
fn verdict(classifier: &Classifier, deposits: &Deposits) -> String {
    let mut ranked: Vec<_> = classifier.classes().iter().zip(classifier.probabilities(&[deposits]).concat()).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranked.iter().take(3).map(|(class, p)| format!("p({class}) = {p:.3}")).collect::<Vec<_>>().join(", ")
}

fn reconstruct(finder: &Finder, cells: &[Cell]) -> Reconstruction {
    let map = finder.raw_output(cells);
    let clusters =
        finder.find(&[cells]).concat().into_iter().map(|Cluster { x, y, energy, .. }| Photon { x, y, energy });
    Reconstruction {
        map: map.values,
        columns: map.columns,
        quantity: map.quantity.to_owned(),
        clusters: clusters.collect(),
    }
}
