//! Judges models on events whose truth is known, and writes a report.

pub(crate) mod clustering;
pub(crate) mod events;
pub(crate) mod identification;
pub(crate) mod models;

use std::{fmt, path::PathBuf};

use caloscope_core::{Progress, Result, refuse};
use caloscope_io::Target;
pub use caloscope_report::Estimate;
use caloscope_report::{Report, Table};
pub use clustering::{Clustering, FinderResult, Matching, Spread};
use events::Unseen;
pub use events::{Events, File};
pub use identification::{Against, AtEnergy, ClassifierResult, Identification, Paired, WorkingPoint};
use serde::Serialize;

use crate::{
    device::Device,
    model::{Method, Model},
    reading::Source,
};

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Model files to set side by side. Without any, the built-in model that suits the events.
    pub models: Vec<PathBuf>,
    /// Classical cluster finders to set beside them, each as [`Model::classical`] takes it.
    pub methods: Vec<String>,
    /// The class whose efficiency is held fixed. Without one, `pion`, or else the last in the alphabet.
    pub signal: Option<String>,
    pub device: Device,
}

#[derive(Clone, Debug, Serialize)]
pub struct Evaluation {
    /// The report's page.
    pub report: String,
    pub events: Events,
    #[serde(flatten)]
    pub results: Results,
}

/// Shares are from 0 to 1, and intervals cover 68.3%.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Results {
    Identification(Identification),
    Clustering(Clustering),
}

/// Writes the report into a folder, and gives its figures.
///
/// ```
/// # let _folder = include!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/example_folder.in"));
/// use caloscope::{Silent, Target, evaluate::{Results, Settings, evaluate}, reading::Source};
///
/// let settings = Settings { models: vec!["heatmap".into()], methods: vec!["clue".into()], ..Settings::default() };
/// let evaluation = evaluate(&Source::of(["crystals.parquet"]), &settings, &Target::new("report"), &Silent)?;
/// let Results::Clustering(results) = evaluation.results else { panic!("crystals are clustered") };
/// assert!(results.models[0].fake_fraction.value < results.models[1].fake_fraction.value);
/// # Ok::<(), caloscope::Error>(())
/// ```
pub fn evaluate(source: &Source, settings: &Settings, target: &Target, progress: &dyn Progress) -> Result<Evaluation> {
    let folder = target.folder(&[source.paths(), settings.models.clone()].concat())?;
    let (models, showers) = models::open(settings, source)?;
    let mut unseen = Unseen::new(source, showers, &models, progress);
    let (results, mut report) = match models[0].1.method() {
        Method::Classifier(_) => {
            let classifiers = models::methods(&models, Model::classifier)?;
            let (results, report) = identification::judge(&classifiers, &mut unseen, settings.signal.as_deref())?;
            (Results::Identification(results), report)
        }
        Method::Finder(_) if settings.signal.is_some() => refuse!("a cluster finder has no classes. Drop --signal"),
        Method::Finder(_) => {
            unseen.showers.note_noise(progress);
            let judged = clustering::judge(&models::methods(&models, Model::finder)?, &mut unseen)?;
            let mut report = new_report("Photon clustering", &unseen.events);
            clustering::describe(&judged, unseen.geometry(), &mut report)?;
            (Results::Clustering(Clustering::of(&judged)), report)
        }
    };
    models::describe(&models, &mut report)?;
    report.write(folder.path())?;
    folder.finish()?;
    Ok(Evaluation { report: target.path.join("index.html").display().to_string(), events: unseen.events, results })
}

impl Results {
    pub(crate) fn table(&self) -> Table {
        match self {
            Self::Identification(results) => results.table(),
            Self::Clustering(results) => results.table(),
        }
    }
}

impl fmt::Display for Evaluation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.events)?;
        if let Results::Identification(results) = &self.results {
            writeln!(f, "{}", results.weighting)?;
        }
        writeln!(f, "\n{}", self.results.table())?;
        write!(f, "The report is {}", self.report)
    }
}

/// A table of each model's name and its quantities. All models have the same quantities.
fn side_by_side<'a>(models: impl Iterator<Item = (&'a str, Vec<(String, Estimate)>)>) -> Table {
    let (columns, quantities): (Vec<_>, Vec<_>) =
        models.map(|(name, quantities)| (name.to_owned(), quantities)).unzip();
    let row = |at: usize| (quantities[0][at].0.clone(), quantities.iter().map(|model| model[at].1).collect());
    let rows = (0..quantities.first().map_or(0, Vec::len)).map(row).collect();
    Table { row_heading: "Quantity".to_owned(), column_heading: "Model".to_owned(), columns, rows }
}

/// A report that opens with what the events are.
fn new_report(subject: &str, events: &Events) -> Report {
    let mut report = Report::new(&format!("{subject} in {}", events.detector));
    report.facts(&events.facts());
    report.heading("Results");
    report
}
