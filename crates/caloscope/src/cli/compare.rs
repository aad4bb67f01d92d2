use std::{num::NonZeroUsize, path::PathBuf};

use crate::{CompareSettings, Model, Result, Samples, Selection, compare_samples};

use super::{Terminal, device, identify::percent, reading};

/// Hold the showers of a second file against those of a first, and write a report
///
/// It goes by particle and beam energy where both files have them.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  caloscope compare full.parquet fast.parquet -o comparison
  caloscope compare simulation.parquet run7.parquet --model compact -o comparison
  caloscope compare pions.parquet run7.root --reading-b raw.toml --keep pion --efficiency 99% -o comparison")]
pub struct Options {
    /// A classifier's network that tries to tell the files apart, beside the boosted trees; may be repeated
    #[arg(long, value_name = "NAME")]
    model: Vec<String>,
    /// The network's passes over its training events, in each of five folds [default: 10]
    #[arg(long, value_name = "N")]
    epochs: Option<NonZeroUsize>,
    /// A TOML file of reading options for the first file alone, which take precedence over those for both
    #[arg(long, value_name = "FILE")]
    reading_a: Option<PathBuf>,
    /// The same for the second file
    #[arg(long, value_name = "FILE")]
    reading_b: Option<PathBuf>,
    /// Compare only the events of either file that `identify` keeps as this class
    #[arg(long, value_name = "CLASS", requires = "efficiency")]
    keep: Option<String>,
    /// The share of that class to keep, such as 99%
    #[arg(long, value_name = "PERCENT", requires = "keep", value_parser = percent)]
    efficiency: Option<f64>,
    /// The classifier that selects them [default: the built-in one]
    #[arg(long, value_name = "MODEL_FILE", requires = "keep")]
    classifier: Option<PathBuf>,
    /// The folder to write the report in
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Your experiment's label for every plot, such as "CALICE Preliminary"
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
    #[command(flatten)]
    device: device::Options,
    #[command(flatten)]
    reading: reading::Options,
}

impl Options {
    pub fn run(self, terminal: &Terminal) -> Result<String> {
        let settings =
            CompareSettings { models: self.model, epochs: self.epochs, device: self.device.open()?, label: self.label };
        let mut samples = Samples::of(&self.reading.source(terminal)?)?;
        for (source, own) in samples.sources.iter_mut().zip([self.reading_a, self.reading_b]) {
            if let Some(own) = own {
                *source = self.reading.source_of(source.files[0].clone(), &own, terminal)?;
            }
        }
        let open = || Model::selecting(self.classifier.as_deref(), &samples, &settings.device);
        let model = self.keep.is_some().then(open).transpose()?;
        let cut = model.as_ref().zip(self.keep.zip(self.efficiency));
        samples.selection = cut.map(|(model, (class, efficiency))| Selection { model, class, efficiency });
        terminal.text(&compare_samples(&samples, &settings, Some(&terminal.target(self.output)), terminal.progress)?)
    }
}
