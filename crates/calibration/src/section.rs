//! The constants of one section's channels.

use caloscope_core::{Result, Section, refuse};
use caloscope_dataset::median;

use crate::{
    fit::{ChannelSignals, Mip, fit_section},
    landau::LandauGauss,
    pedestals::{Pedestal, Pedestals},
    tally::{Fault, Tally},
};

/// A fit with a larger relative error is no better than the section's median.
const MAX_ERROR: f64 = 0.2;
/// A channel with this many times the typical noise is hot.
const MAX_NOISE_FACTOR: f64 = 4.0;
/// In MIPs. A spectrum may stand on a pedestal if it begins later than this, and by a margin later than the threshold.
const LATEST_START: f64 = 0.62;
const START_MARGIN: f64 = 0.15;
/// Landau's width is above this share of the MIP in any thin cell.
const MIN_LANDAU_WIDTH: f64 = 0.055;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Fitted,
    FewTracks,
    PoorFit,
    Dead,
    Hot,
}

impl Status {
    /// As the table has it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fitted => "fitted",
            Self::FewTracks => "few tracks",
            Self::PoorFit => "poor fit",
            Self::Dead => "dead",
            Self::Hot => "hot",
        }
    }
}

pub struct ChannelConstants<'a> {
    pub index: u32,
    pub status: Status,
    /// Unless it is fitted, the section's median with the spread of its channels as the error.
    pub mip: Mip,
    pub pedestal: Option<Pedestal>,
    pub tracks: u32,
    pub signals: ChannelSignals<'a>,
}

pub struct SectionConstants<'a> {
    pub section: &'a Section,
    pub spectrum: LandauGauss,
    /// The median of the fitted MIPs, and their standard deviation.
    pub typical: Mip,
    pub channels: Vec<ChannelConstants<'a>>,
}

impl<'a> SectionConstants<'a> {
    pub fn fit(section: &'a Section, tally: &'a Tally, pedestals: &Pedestals, min_tracks: usize) -> Result<Self> {
        let indices = section.indices.clone().filter(|&index| section.has_cell(section.place(index)));
        let typical_noise =
            median(indices.clone().filter_map(|index| pedestals.of(index).noise)).filter(|&noise| noise > 0.0);
        let unfitted = |index: u32| {
            let own = &tally.channels[index as usize];
            let pedestal = pedestals.of(index);
            let is_noisy =
                pedestal.noise.zip(typical_noise).is_some_and(|(own, typical)| own > MAX_NOISE_FACTOR * typical);
            let status = match own.fault {
                _ if is_noisy => Status::Hot,
                Some(Fault::Dead) => Status::Dead,
                Some(Fault::Hot) => Status::Hot,
                None if (own.tracks as usize) < min_tracks => Status::FewTracks,
                None => Status::PoorFit,
            };
            ChannelConstants {
                index,
                status,
                mip: Mip { value: f64::NAN, error: f64::NAN },
                pedestal: pedestals.are_known.then_some(pedestal),
                tracks: own.tracks,
                signals: ChannelSignals { signals: &own.signals, threshold: own.lowest.unwrap_or(0.0).into() },
            }
        };
        let mut channels: Vec<ChannelConstants> = indices.map(unfitted).collect();
        let candidates: Vec<&mut ChannelConstants> =
            channels.iter_mut().filter(|own| own.status == Status::PoorFit).collect();
        let (spectrum, mips) = fit_section(&Vec::from_iter(candidates.iter().map(|own| own.signals)));
        for (channel, mip) in candidates.into_iter().zip(mips) {
            if let Some(Mip { value, error }) = mip.filter(|mip| mip.error < MAX_ERROR * mip.value) {
                channel.mip = Mip { value, error: error.hypot(channel.pedestal.map_or(0.0, |own| own.error)) };
                channel.status = Status::Fitted;
            }
        }

        let fitted: Vec<Mip> = channels.iter().filter(|own| own.status == Status::Fitted).map(|own| own.mip).collect();
        let Some(value) = median(fitted.iter().map(|mip| mip.value)) else {
            let most = channels.iter().map(|own| own.tracks).max().unwrap_or(0);
            refuse!(
                "{} of {} events have a track through the detector, and no channel of {} could be fitted: the fullest has \
                 {most} tracks. Give more muons, or lower «min_tracks» from {min_tracks}",
                tally.tracks,
                tally.events,
                section.name
            )
        };
        let variance = fitted.iter().map(|mip| (mip.value - value).powi(2)).sum::<f64>() / fitted.len() as f64;
        let typical =
            Mip { value, error: variance.sqrt().max(median(fitted.iter().map(|mip| mip.error)).unwrap_or(0.0)) };
        channels.iter_mut().filter(|own| own.status != Status::Fitted).for_each(|own| own.mip = typical);
        let constants = Self { section, spectrum, typical, channels };
        if !pedestals.are_known {
            constants.check_for_pedestal()?;
        }
        Ok(constants)
    }

    pub fn fitted(&self) -> impl Iterator<Item = &ChannelConstants<'a>> + Clone {
        self.channels.iter().filter(|channel| channel.status == Status::Fitted)
    }

    fn check_for_pedestal(&self) -> Result<()> {
        let start = median(self.fitted().map(|channel| channel.signals.threshold / channel.mip.value)).unwrap_or(0.0);
        let response = &self.section.response;
        let threshold = response.mip.map_or(0.0, |mip| response.threshold.0 / mip.0);
        // A cell without noise begins late too, but its energies are no whole counts.
        let are_counts = self.fitted().all(|channel| channel.signals.threshold.fract() == 0.0);
        let is_narrow = self.spectrum.widths.landau < MIN_LANDAU_WIDTH;
        if start > LATEST_START.max(threshold + START_MARGIN) && (are_counts || is_narrow) {
            refuse!(
                "the signals seem to stand on a pedestal: they begin at {:.0}% of their peak. \
                 Add a file of noise triggers that read every channel, or a «calibration» with a column \"pedestal\". \
                 If there is none to subtract, that column may hold 0",
                100.0 * start
            );
        }
        Ok(())
    }
}
