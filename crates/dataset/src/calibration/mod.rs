//! Turns what each channel reads into MeV: its pedestal, its gain, and the saturation of its SiPM, in that order.

mod table;

use std::collections::HashMap;

use caloscope_core::{Detector, Hit, ReadoutKind, Result, Section, refuse};
use caloscope_io::{Layout, Unit};
pub use table::Channel;

use crate::Source;

/// A SiPM with more of its pixels fired says nothing more of its light.
const MAX_FIRED_SHARE: f64 = 0.99;

pub struct Calibration {
    detector: Detector,
    channels: HashMap<u32, Channel>,
    /// For each section, what stands in for a channel that the table lacks.
    typical: Vec<Channel>,
    corrects_saturation: bool,
}

impl Calibration {
    /// The one that a source's events would get in this detector; `None` if the source asks for none.
    pub fn for_detector(source: &Source, detector: &Detector) -> Result<Option<Self>> {
        Self::of(source, &Layout { receiver: Some(detector.clone()), ..source.layout() })
    }

    pub(crate) fn of(source: &Source, layout: &Layout) -> Result<Option<Self>> {
        if source.calibration.is_none() && !source.correct_saturation {
            return Ok(None);
        }
        let Some(detector) = layout.receiver.clone() else {
            let option = if source.calibration.is_some() { "«calibration»" } else { "«correct_saturation»" };
            refuse!("{option} needs the channels of a detector. Add «detector» with a built-in one or a .toml file");
        };
        if source.correct_saturation && detector.sections().iter().all(|section| saturated_energy(section).is_none()) {
            refuse!(
                "«correct_saturation» needs a «detector» with `sipm_pixels` and `photoelectrons_per_mip`, and {} has none",
                detector.name()
            );
        }
        let (channels, typical) = match &source.calibration {
            Some(path) => table::read(path, layout, &detector, &source.skip_log)?,
            None => (HashMap::new(), vec![Channel::default(); detector.sections().len()]),
        };
        Ok(Some(Self { detector, channels, typical, corrects_saturation: source.correct_saturation }))
    }

    pub fn channel(&self, index: u32) -> Channel {
        *self.channels.get(&index).unwrap_or(&self.typical[self.detector.section_number(index)])
    }

    /// The hits were read as if their numbers were in this `unit`. One in a masked channel stays, without energy, so
    /// that the hits still match the lists in the user's own branches.
    pub fn apply(&self, hits: &mut [Hit], unit: Unit) {
        let unit_sizes: Vec<f64> = self.detector.sections().iter().map(|section| size_of_unit(unit, section)).collect();
        for hit in hits {
            // A hit in no cell is refused later, with the cause.
            let Some(index) = self.detector.cell_of(hit) else { continue };
            let section = self.detector.section_of(index);
            let channel = self.channel(index);
            if channel.is_masked {
                hit.energy = 0.0;
            } else if section.response.readout == ReadoutKind::Analogue {
                let unit_size = unit_sizes[self.detector.section_number(index)];
                let signal = f64::from(hit.energy) / unit_size - channel.pedestal.unwrap_or(0.0);
                let energy = match channel.mip.zip(section.response.mip) {
                    Some((own, in_mev)) => signal / own * in_mev.0,
                    None => signal * channel.factor.unwrap_or(1.0) * unit_size,
                };
                let limit = saturated_energy(section).filter(|_| self.corrects_saturation);
                hit.energy = limit.map_or(energy, |limit| unsaturated(energy, limit)) as f32;
            }
        }
    }
}

/// The MeV that the number 1 of a file becomes in a section, when it is read in this unit.
pub fn size_of_unit(unit: Unit, section: &Section) -> f64 {
    section.response.mip.filter(|_| unit == Unit::MIP).map_or_else(|| unit.size(), |mip| mip.0)
}

/// What a section's SiPM reads when all its pixels fire, in MeV.
fn saturated_energy(section: &Section) -> Option<f64> {
    Some(f64::from(section.response.sipm_pixels?) / section.response.light_yield()?)
}

/// Light for the energy E fires the share 1 − exp(−E / limit) of the pixels. This is the inverse.
fn unsaturated(energy: f64, limit: f64) -> f64 {
    (-limit * (-(energy / limit).min(MAX_FIRED_SHARE)).ln_1p()).max(energy)
}
