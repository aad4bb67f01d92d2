//! The options of every subcommand that reads events.

use std::path::{Path, PathBuf};

use caloscope_core::{Result, refuse};
use caloscope_dataset::{
    Axes, CellIdEncoding, ClassNames, ColumnNames, Condition, Coordinates, FirstIndex, Input, PointCloudOrder, Source,
    StatedUnits,
};

use super::Terminal;

const HEADING: &str = "Reading events";

#[derive(clap::Args)]
#[group(id = "reading")]
pub struct Options {
    /// Hits or images in .root, .h5, .parquet, .csv, .tsv, .npz or .npy
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A further file, whose events are all of one class, such as pion=run7.parquet; may be repeated
    #[arg(long = "class", value_name = "CLASS=FILE", value_parser = labelled, help_heading = HEADING)]
    classes: Vec<Input>,
    #[command(flatten)]
    layout: Layout,
    /// A table of the true photons, with the columns event, x, y, energy and perhaps time
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    truth: Option<PathBuf>,
    /// A table with a row an event, and its class, pdg, weight, beam_energy or split
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    labels: Option<PathBuf>,
}

// How the events of any file are to be read.
#[derive(clap::Args)]
pub struct Layout {
    /// A built-in detector, a .toml file, CaloChallenge's .xml, or points for no grid [default: the file's, else the model's]
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    detector: Option<String>,
    /// The ROOT tree or HDF5 group to read [default: the only one with hits]
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    tree: Option<String>,
    /// An EDM4hep collection of calorimeter hits; may be repeated [default: the only one]
    #[arg(long = "collection", value_name = "NAME", help_heading = HEADING)]
    collections: Vec<String>,
    /// The file's own names for columns, such as x=posX,energy=Edep,class=label; may be repeated
    #[arg(long, value_name = "OURS=THEIRS,...", help_heading = HEADING)]
    columns: Vec<ColumnNames>,
    /// The file's units, such as GeV,cm,ps, MIP, level or MeV,beam_energy=GeV; may be repeated [default: MeV,mm,ns; GeV in EDM4hep]
    #[arg(long, help_heading = HEADING)]
    units: Vec<StatedUnits>,
    /// The axes of an image array after the event, such as x,y,layer [default: layer,y,x or y,x; none for flat images]
    #[arg(long, help_heading = HEADING)]
    axes: Option<Axes>,
    /// Read the hits from one array with these quantities, such as x,y,z,energy; _ passes over one
    #[arg(long, value_name = "QUANTITIES", help_heading = HEADING)]
    point_cloud: Option<PointCloudOrder>,
    /// Place the hits by cell IDs with these bit fields, such as system:8,layer:8,x:32:-16,y:-16
    #[arg(long, value_name = "BIT_FIELDS", help_heading = HEADING)]
    cell_id: Option<CellIdEncoding>,
    /// The index of the first column, row and layer, such as 1 or layer=1 [default: 0]
    #[arg(long, value_name = "N", allow_negative_numbers = true, help_heading = HEADING)]
    first_index: Option<FirstIndex>,
    /// The detector's x, y and z in terms of the file's, such as x=y,y=z+100mm,z=x-1250mm
    #[arg(long, value_name = "OURS=THEIRS,...", help_heading = HEADING)]
    coordinates: Option<Coordinates>,
    /// Give every hit the energy 1, so that the file needs none
    #[arg(long, help_heading = HEADING)]
    count_hits: bool,
    /// Read a bad event as one without hits, and count it, instead of stopping
    #[arg(long, help_heading = HEADING)]
    skip_bad_events: bool,
    /// A table of each channel's mip and pedestal, as `calibrate` writes it. With it, the file may hold ADC counts
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    calibration: Option<PathBuf>,
    /// Undo the saturation of the SiPMs, by the detector's sipm_pixels
    #[arg(long, help_heading = HEADING)]
    correct_saturation: bool,
    /// Read only the events whose own branches pass a cut, such as "Cherenkov == 1 && trigger & 4"; may be repeated
    #[arg(long = "where", value_name = "CUT", allow_hyphen_values = true, help_heading = HEADING)]
    conditions: Vec<Condition>,
    /// The classes that the file's labels stand for, such as 1=electron,0=pion; it goes with --columns class=NAME
    #[arg(long, value_name = "LABEL=CLASS,...", allow_hyphen_values = true, help_heading = HEADING)]
    class_names: Option<ClassNames>,
    /// The file's own branches that convert and --keep carry along, or none [default: all]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = HEADING)]
    branches: Option<Vec<String>>,
    /// The tree or group with the true photons: in the file of --truth, or else in each file of events
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    truth_tree: Option<String>,
    /// The tree or group with the labels: in the file of --labels, or else in each file of events
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    labels_tree: Option<String>,
    /// A TOML file with any of the options from --detector to --labels-tree; those given here take precedence
    #[arg(id = "reading-file", long = "reading", value_name = "FILE", help_heading = HEADING)]
    shared: Option<PathBuf>,
}

impl Options {
    pub fn source(&self, terminal: &Terminal) -> Result<Source> {
        let files = [Source::of(&self.files).files, self.classes.clone()].concat();
        Ok(Source { truth: self.truth.clone(), labels: self.labels.clone(), ..self.layout.source(files, terminal)? })
    }

    /// A source of one of the files, whose `own` reading file takes precedence over these options.
    pub fn source_of(&self, file: Input, own: &Path, terminal: &Terminal) -> Result<Source> {
        let options = caloscope_dataset::Options::read(own)?.or(self.layout.options()?);
        Ok(Source {
            files: vec![file],
            labels: self.labels.clone(),
            skip_log: terminal.skip_log.clone(),
            ..options.source()?
        })
    }
}

impl Layout {
    pub fn source(&self, files: Vec<Input>, terminal: &Terminal) -> Result<Source> {
        Ok(Source { files, skip_log: terminal.skip_log.clone(), ..self.options()?.source()? })
    }

    fn options(&self) -> Result<caloscope_dataset::Options> {
        let mut columns = ColumnNames::default();
        columns.extend(self.columns.iter().cloned().flatten());
        let typed = caloscope_dataset::Options {
            detector: self.detector.clone(),
            tree: self.tree.clone(),
            collections: self.collections.clone(),
            columns,
            units: self.units.iter().fold(StatedUnits::default(), |earlier, later| later.or(earlier)),
            axes: self.axes,
            point_cloud: self.point_cloud.clone(),
            cell_id: self.cell_id.clone(),
            first_index: self.first_index,
            coordinates: self.coordinates,
            count_hits: self.count_hits,
            skip_bad_events: self.skip_bad_events,
            calibration: self.calibration.clone(),
            correct_saturation: self.correct_saturation,
            conditions: self.conditions.clone(),
            class_names: self.class_names.clone(),
            branches: self.branches.clone(),
            truth_tree: self.truth_tree.clone(),
            labels_tree: self.labels_tree.clone(),
        };
        let shared = self.shared.as_deref().map(caloscope_dataset::Options::read).transpose()?;
        Ok(typed.or(shared.unwrap_or_default()))
    }
}

fn labelled(text: &str) -> Result<Input> {
    match text.split_once('=') {
        Some((class, path)) if !class.trim().is_empty() && !path.is_empty() => {
            Ok(Input { class: Some(class.trim().to_owned()), ..Input::file(path) })
        }
        _ => refuse!("give a class and its file, such as pion=run7.parquet. For a column, use --columns class=NAME"),
    }
}
