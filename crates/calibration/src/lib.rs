//! Finds each channel's pedestal and MIP, and the channels that are dead or hot. `dataset` applies the table.
//!
//! | Module | Job |
//! |---|---|
//! | `raw` | what each channel reads, in the file's own numbers |
//! | `pedestals` | their level and noise without a particle |
//! | `tracks` | the straight line of a muon through an event |
//! | `tally` | what the tracks leave in each channel, and which channels are dead or hot |
//! | `landau`, `fit` | the Landau-Gauss spectrum, and its fit to each channel |
//! | `section`, `output`, `page` | a section's constants; their table and summary; the report |

mod fit;
mod landau;
mod output;
mod page;
mod pedestals;
mod raw;
mod section;
mod tally;
mod tracks;

use caloscope_core::{Context, Progress, Result, refuse};
use caloscope_dataset::Source;
use caloscope_io::Target;
pub use output::{Calibrated, SectionSummary};
use pedestals::Pedestals;
use raw::RawRun;
use section::SectionConstants;
use tally::Tally;

#[derive(Clone, Debug)]
pub struct CalibrationSettings {
    /// A channel with fewer tracks takes the median MIP of its section.
    pub min_tracks: usize,
    /// The folder for the report.
    pub report: Option<Target>,
    /// The experiment's label for every figure, such as `CALICE Preliminary`.
    pub label: Option<String>,
}

impl CalibrationSettings {
    /// So many tracks give a MIP to about 5%.
    pub const MIN_TRACKS: usize = 50;
}

impl Default for CalibrationSettings {
    fn default() -> Self {
        Self { min_tracks: Self::MIN_TRACKS, report: None, label: None }
    }
}

/// Writes a row for each channel. The source's files hold muons, and perhaps noise triggers that read every channel.
/// Of the source's own calibration, only the pedestals and the masked channels are used.
pub fn calibrate(
    source: &Source,
    settings: &CalibrationSettings,
    target: &Target,
    progress: &dyn Progress,
) -> Result<Calibrated> {
    if settings.min_tracks < fit::MIN_SIGNALS {
        refuse!("«min_tracks» is {}, but a fit needs at least {}", settings.min_tracks, fit::MIN_SIGNALS);
    }
    let table = output::open_table(target, &source.paths())?;
    let folder = settings.report.as_ref().map(|report| report.folder(&source.paths())).transpose()?;
    let run = RawRun::open(source, progress)?;
    let pedestals = Pedestals::measure(&run)?;
    let tally = Tally::of(&run, &pedestals)?;
    let sections =
        run.sections().map(|section| SectionConstants::fit(section, &tally, &pedestals, settings.min_tracks));
    let sections: Vec<SectionConstants> = sections.collect::<Result<_>>().at(run.name())?;

    let mut calibrated = Calibrated::new(&run, &tally, &pedestals, &sections);
    calibrated.output = target.path.display().to_string();
    calibrated.report = settings.report.as_ref().map(|report| report.path.join("index.html").display().to_string());
    let report = page::report(&calibrated, &sections, settings.label.as_deref())?;
    calibrated.page = report.html();
    output::write_table(table, &run.detector, &sections)?;
    if let Some(folder) = folder {
        report.write(folder.path())?;
        folder.finish()?;
    }
    Ok(calibrated)
}
