//! A run whose numbers have no scale yet, such as ADC counts.

use caloscope_core::{Cell, Detector, Progress, ReadoutKind, Result, Section, refuse};
use caloscope_dataset::{Calibration, EventBatches, Shower, Source, size_of_unit};
use caloscope_io::Quantity;
use rayon::prelude::*;

/// Fewer layers than this show no straight line.
pub const MIN_LAYERS: usize = 4;
/// Each channel takes memory, whether or not it is hit.
const MAX_CHANNELS: u32 = 1 << 22;

pub struct RawRun<'a> {
    source: Source,
    pub detector: Detector,
    /// The table that the user gave.
    pub earlier: Option<Calibration>,
    progress: &'a dyn Progress,
}

impl<'a> RawRun<'a> {
    pub fn open(source: &Source, progress: &'a dyn Progress) -> Result<Self> {
        let raw = Source { calibration: None, correct_saturation: false, is_raw: true, ..source.clone() };
        let Some(detector) = raw.showers(None)?.geometry().detector().cloned() else {
            refuse!("points have no channels to calibrate. Give a «detector» with cells");
        };
        let name = detector.name();
        if !detector.is_planar() || detector.layers() < MIN_LAYERS {
            refuse!(
                "tracks are sought through {MIN_LAYERS} or more flat layers, which {name} does not have. Give its constants \
                 as a «calibration» of your own"
            );
        }
        if detector.index_count() > MAX_CHANNELS {
            refuse!("{name} has over {MAX_CHANNELS} channels, which is the limit for a calibration");
        }
        let earlier = Calibration::for_detector(source, &detector)?;
        let run = Self { source: raw, detector, earlier, progress };
        if run.sections().next().is_none() || source.count_hits {
            refuse!("a calibration needs hits with amplitudes, and a «detector» with an analogue readout");
        }
        if let Some(section) = run.sections().find(|section| section.response.mip.is_none()) {
            refuse!("{} has no `mip` that says the energy of a MIP. Add that to the «detector»", section.name);
        }
        Ok(run)
    }

    /// Those that have amplitudes to calibrate.
    pub fn sections(&self) -> impl Iterator<Item = &Section> {
        self.detector.sections().iter().filter(|section| section.response.readout == ReadoutKind::Analogue)
    }

    /// Its files, for messages.
    pub fn name(&self) -> String {
        caloscope_io::listed(self.source.files.iter().map(|input| input.path.display()))
    }

    /// Whether an event was read without zero suppression, as a noise trigger is.
    pub fn reads_everything(detector: &Detector, readings: &[Cell]) -> bool {
        readings.len() > (detector.cell_count() / 4).max(4 * detector.layers())
    }

    /// Gives `analyse` each event's hits as channels with the file's numbers, negative ones too, sorted by channel. Its
    /// results go to `collect` in the order of the events.
    pub fn read<T: Send>(
        &self,
        stage: &str,
        analyse: impl Fn(Vec<Cell>) -> T + Sync,
        mut collect: impl FnMut(T),
    ) -> Result<()> {
        let batches = EventBatches::open(&self.source, None)?;
        let detector = &self.detector;
        let unit_sizes = batches.contents().iter().map(|contents| {
            let unit = contents.units.of(Quantity::HitEnergy);
            detector.sections().iter().map(|section| size_of_unit(unit, section)).collect()
        });
        let unit_sizes: Vec<Vec<f64>> = unit_sizes.collect();
        let readings = |shower: &Shower| {
            let reading = |hit| {
                let index = detector.cell_of(hit)?;
                let unit_size = unit_sizes[shower.file][detector.section_number(index)];
                Some(Cell { index, energy: (f64::from(hit.energy) / unit_size) as f32 })
            };
            let mut readings: Vec<Cell> = shower.event.hits.iter().filter_map(reading).collect();
            readings.sort_unstable_by(|a, b| a.index.cmp(&b.index).then(a.energy.total_cmp(&b.energy)));
            readings
        };
        self.progress.start(stage, batches.total());
        let mut events = 0;
        for showers in batches {
            let results: Vec<T> = showers?.par_iter().map(|shower| analyse(readings(shower))).collect();
            events += results.len() as u64;
            results.into_iter().for_each(&mut collect);
            self.progress.reach(events)?;
        }
        Ok(())
    }
}
