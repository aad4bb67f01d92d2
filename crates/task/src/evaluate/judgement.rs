//! What a task has measured of some entries on one sample, in the terms that reports and studies share.

use std::any::Any;

use caloscope_core::Result;
use caloscope_report::{Axis, Estimate, Report, Table};
use serde::{Deserialize, Serialize};

/// Entries are counted in the order that [`HeldOutEvents`](super::HeldOutEvents) has them.
pub trait Judgement: Send + Sync {
    /// The task's own struct of all figures.
    fn figures(&self) -> &dyn Any;

    /// The same, as an object.
    fn to_json(&self) -> Result<serde_json::Value>;

    /// The main figures, with a column for each entry.
    fn table(&self) -> Table;

    /// How to read that table, and the headline figures.
    fn caption(&self) -> String;

    /// What a reader should know before the table, such as how events were weighted.
    fn remarks(&self) -> Vec<String>;

    /// The few figures of an entry that a study tabulates.
    fn headline(&self, entry: usize) -> Vec<Figure>;

    /// The one or two figures of an entry that a study plots against other things, the most telling first.
    fn key_figures(&self, entry: usize) -> Vec<Figure>;

    /// All that follows the main table in a report.
    fn add_details(&self, report: &mut Report) -> Result<()>;

    /// What follows the table of a study's check with this number.
    fn add_to_check(&self, _number: usize, _report: &mut Report) -> Result<()> {
        Ok(())
    }

    /// What follows the table of a study's section. `name` goes into the names of its files.
    fn add_to_section(&self, _name: &str, _report: &mut Report) -> Result<()> {
        Ok(())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Figure {
    /// Its name in JSON and in the names of files.
    pub key: String,
    /// Its name for people, with its unit.
    pub label: String,
    pub estimate: Estimate,
    pub kind: FigureKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FigureKind {
    /// From 0 to 1, and shown in percent.
    Share,
    /// Shown in percent too, but of any sign and size, as a bias is.
    Relative,
    /// Spans decades, as a rejection does.
    Factor,
    Plain,
}

impl Figure {
    pub fn new(key: &str, label: &str, estimate: Estimate, kind: FigureKind) -> Self {
        Self { key: key.to_owned(), label: label.to_owned(), estimate, kind }
    }

    /// In the unit of its label.
    pub fn shown(&self) -> Estimate {
        if matches!(self.kind, FigureKind::Share | FigureKind::Relative) {
            self.estimate.in_percent()
        } else {
            self.estimate
        }
    }

    pub fn axis(&self) -> Axis {
        match self.kind {
            FigureKind::Share => Axis::percent(&self.label),
            FigureKind::Factor => Axis::log(&self.label),
            FigureKind::Relative | FigureKind::Plain => Axis::linear(&self.label),
        }
    }
}

/// A table with a column for each model, from its name and its quantities. All models have the same quantities.
pub fn side_by_side<'a>(models: impl Iterator<Item = (&'a str, Vec<(String, Estimate)>)>) -> Table {
    let (names, quantities): (Vec<_>, Vec<_>) = models.unzip();
    let row = |at: usize| (quantities[0][at].0.clone(), quantities.iter().map(|model| model[at].1).collect());
    Table::new(["Quantity", "Model"], names, (0..quantities.first().map_or(0, Vec::len)).map(row))
}
