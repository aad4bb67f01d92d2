//! The options of every subcommand that reads events.

use std::path::PathBuf;

use caloscope::reading::{Axes, ColumnNames, Input, Source};
use caloscope_core::{Result, Units, refuse};

const HEADING: &str = "Reading events";

#[derive(clap::Args)]
#[group(id = "reading")]
pub struct Options {
    /// Events in .parquet, .csv or .tsv, or images in .npz or .npy
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A further file, whose events are all of one class, such as pion=run7.parquet; may be repeated
    #[arg(long = "class", value_name = "CLASS=FILE", value_parser = labelled, help_heading = HEADING)]
    classes: Vec<Input>,
    /// ahcal, bgo, a .toml file, or points for no grid [default: the file's, else the model's]
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    detector: Option<String>,
    /// The file's own names for columns, such as x=posX,energy=Edep,class=label
    #[arg(long, value_name = "OURS=THEIRS,...", help_heading = HEADING)]
    columns: Option<ColumnNames>,
    /// The file's units, such as GeV,cm [default: MeV,mm]
    #[arg(long, help_heading = HEADING)]
    units: Option<Units>,
    /// The axes of an image array after the event, such as x,y,layer [default: layer,y,x or y,x]
    #[arg(long, help_heading = HEADING)]
    axes: Option<Axes>,
    /// A table of the true photons, with the columns event, x, y and energy
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    truth: Option<PathBuf>,
}

impl Options {
    pub fn source(&self) -> Result<Source> {
        Ok(Source {
            files: [Source::of(&self.files).files, self.classes.clone()].concat(),
            detector: self.detector.as_deref().map(str::parse).transpose()?,
            columns: self.columns.clone().unwrap_or_default(),
            units: self.units.unwrap_or_default(),
            axes: self.axes,
            truth: self.truth.clone(),
        })
    }
}

fn labelled(text: &str) -> Result<Input> {
    match text.split_once('=') {
        Some((class, path)) if !class.trim().is_empty() && !path.is_empty() => {
            Ok(Input { path: path.into(), class: Some(class.trim().to_owned()) })
        }
        _ => refuse!("give a class and its file, such as pion=run7.parquet. For a column, use --columns class=NAME"),
    }
}
