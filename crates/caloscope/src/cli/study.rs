use std::path::PathBuf;

use crate::{
    REGISTRY, Result, StudySettings,
    studies::{Extent, Place},
    study,
};

use super::{Terminal, device, farm};

/// Simulate, train and test all that a study asks for, and write one report
///
/// Nothing is done twice: after a kill or a change to the study, the same command runs only what is missing.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  caloscope study identification-quick -o quick
  caloscope study mine.toml -o mine --dry-run
  caloscope study identification-paper -o paper --on slurm --partition long --cpus 4 --time 2d")]
pub struct Options {
    #[arg(value_name = "NAME|STUDY.toml", help = format!("A study file, or one of {}", REGISTRY.study_names().collect::<Vec<_>>().join(", ")))]
    study: String,
    /// The folder for the report and for each job's files
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Your experiment's label for every plot, such as "CALICE Preliminary" [default: the study's `label`]
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
    /// List the jobs with an estimate of their time, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Write each job's folder for `caloscope job`, and run none
    #[arg(long, conflicts_with = "dry_run")]
    prepare: bool,
    #[command(flatten)]
    device: device::Options,
    #[command(flatten)]
    farm: farm::Options,
}

impl Options {
    pub fn run(self, terminal: &Terminal) -> Result<String> {
        let extent = match (self.dry_run, self.prepare) {
            (true, _) => Extent::List,
            (_, true) => Extent::Prepare,
            _ => Extent::Run,
        };
        let device = self.device.device.to_lowercase();
        let place = match self.farm.farm(&device, terminal)? {
            Some(farm) => Place::Farm { farm: Box::new(farm), device },
            None => Place::Here(self.device.open()?),
        };
        let settings = StudySettings { study: self.study, extent, place, label: self.label };
        terminal.text(&study(&settings, &terminal.target(self.output), terminal.progress)?)
    }
}
