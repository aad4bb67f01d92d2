//! Tells when hits are far from the scale of their detector's MIP, by less than a wrong unit would make them.

use caloscope_core::{Hit, ReadoutKind, Result, refuse};
use caloscope_io::Quantity;

use super::{FirstEvents, quantile};
use crate::inspect::TrackCells;

/// Tracks may peak this many times above or below a MIP. A slow proton leaves two.
const MAX_PEAK_FACTOR: f64 = 3.3;
/// In any shower, this share of the hits is within a few MIPs, or a few times the threshold.
const FAINT_SHARE: f64 = 0.05;
const MAX_FAINT_MIPS: f64 = 5.0;
const MIN_HITS: usize = 100;

impl FirstEvents<'_> {
    pub fn check_mip_scale(&self) -> Result<()> {
        let units = self.source.units;
        let is_in_doubt = self.has_energies() && !units.names(Quantity::HitEnergy);
        let Some(detector) = self.detector().filter(|_| is_in_doubt) else { return Ok(()) };
        let in_mips = |hit: &Hit| {
            let response = &detector.section_of(detector.cell_of(hit)?).response;
            let is_measured = hit.energy > 0.0 && response.readout == ReadoutKind::Analogue;
            Some(f64::from(hit.energy) / response.mip?.0.max(response.threshold.0)).filter(|_| is_measured)
        };
        if detector.sections().iter().all(|section| section.response.mip.is_none()) {
            return Ok(());
        }
        let energies: Vec<f64> = self.hits().filter_map(in_mips).collect();
        let is_sample = energies.len() >= MIN_HITS;
        let faint = quantile(energies, FAINT_SHARE).filter(|&faint| is_sample && faint > MAX_FAINT_MIPS);
        let mut tracks = TrackCells::new(detector);
        self.events.iter().for_each(|event| tracks.add(&event.hits, detector));
        let peak = tracks.peaks(detector).flatten().find(|peak| peak.mips.max(peak.mips.recip()) > MAX_PEAK_FACTOR);
        let evidence = match (peak, faint) {
            (Some(peak), _) => format!("its tracks leave {:.2} MIP in a cell", peak.mips),
            (None, Some(faint)) => format!("{:.0}% of its hits are above {faint:.1} MIP", 100.0 * (1.0 - FAINT_SHARE)),
            (None, None) => return Ok(()),
        };
        let fix = match self.source.calibration {
            Some(_) => "Check that the «calibration» belongs to this file, and was not applied before",
            None => "If they are ADC counts or uncalibrated, give a «calibration» from `caloscope calibrate`",
        };
        refuse!(
            "the energies are far from the scale of {}: {evidence}. {fix}. If they are right, confirm that with «units={}»",
            detector.name(),
            units.with(Quantity::HitEnergy, self.contents.units.of(Quantity::HitEnergy))
        )
    }
}
