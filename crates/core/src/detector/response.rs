//! How a section's deposits become signals.

use serde::Deserialize;

use super::{Place, keys::Keys};
use crate::{Energy, Percentage, Result};

/// In photoelectrons. It is far above any real detector's, and small enough for the simulation's random draws.
const MAX_LIGHT_YIELD: f64 = 1e6;
const MAX_THRESHOLDS: usize = 255;
/// A signal that was stored at a threshold must still pass it after a change of units has rounded it.
const ROUNDING: f32 = 1.0 + 1e-5;

/// `threshold` and `readout` apply to every event that is read, the rest only in simulation.
#[derive(Clone, Debug, Default)]
pub struct Response {
    /// The most probable deposit of a muon in a cell.
    pub mip: Option<Energy>,
    /// Cells with less energy are dropped.
    pub threshold: Energy,
    pub readout: ReadoutKind,
    pub photoelectrons_per_mip: Option<f64>,
    pub photoelectrons_per_mev: Option<f64>,
    pub sipm_pixels: Option<u32>,
    /// The Gaussian noise of each cell.
    pub noise: Energy,
    /// How far each cell's gain is from its calibration, the same in every event.
    pub gain_spread: Percentage,
    /// The percentage of cells that are dead, picked at random.
    pub dead_fraction: Percentage,
    /// Picks the gains, and the cells of `dead_fraction`.
    pub seed: u64,
}

/// What a cell tells of its energy.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum ReadoutKind {
    #[default]
    Analogue,
    /// Only the highest of these rising thresholds that it passed, which then stands for its energy.
    Thresholds(Vec<Energy>),
    /// Only that it was hit.
    Binary,
}

impl Response {
    /// Photoelectrons per MeV.
    pub fn light_yield(&self) -> Option<f64> {
        self.photoelectrons_per_mev.or_else(|| Some(self.photoelectrons_per_mip? / self.mip?.0))
    }

    /// What a cell with this energy reads, in MeV; `None` below the threshold. A signal reads as itself.
    #[inline]
    pub fn signal(&self, energy: f32) -> Option<f32> {
        let passes = |threshold: &Energy| energy > 0.0 && energy * ROUNDING >= threshold.0 as f32;
        match &self.readout {
            ReadoutKind::Analogue => (energy >= self.threshold.0 as f32 && energy > 0.0).then_some(energy),
            ReadoutKind::Thresholds(thresholds) => self.signal_of_level(thresholds.partition_point(passes)),
            ReadoutKind::Binary => self.signal_of_level(passes(&self.threshold).into()),
        }
    }

    /// The signal of a cell that passed so many thresholds. `None` for none or too many, and for analogue readout.
    ///
    /// A binary hit counts as one MIP, or else as its threshold, or else as 1 MeV.
    pub fn signal_of_level(&self, level: usize) -> Option<f32> {
        let signal = match &self.readout {
            ReadoutKind::Thresholds(thresholds) => thresholds.get(level.checked_sub(1)?)?.0,
            ReadoutKind::Binary if level == 1 => {
                let signal = self.mip.unwrap_or_default().0.max(self.threshold.0);
                if signal > 0.0 { signal } else { 1.0 }
            }
            _ => return None,
        };
        Some(signal as f32)
    }
}

/// A `[response]` as it is written. What a section leaves out, it takes from the detector's.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ResponseKeys {
    mip: Option<Energy>,
    threshold: Option<Energy>,
    thresholds: Option<Vec<Energy>>,
    readout: Option<String>,
    photoelectrons_per_mip: Option<f64>,
    photoelectrons_per_mev: Option<f64>,
    sipm_pixels: Option<u32>,
    noise: Option<Energy>,
    gain_spread: Option<Percentage>,
    #[serde(default)]
    pub dead: Vec<Place>,
    dead_fraction: Option<Percentage>,
    seed: Option<u64>,
}

impl ResponseKeys {
    /// The rules that each key obeys by itself.
    pub fn check(&self, keys: &Keys) -> Result<()> {
        keys.require_positive("mip", self.mip.map(|mip| mip.0))?;
        keys.require_not_negative("threshold", self.threshold.map(|threshold| threshold.0))?;
        keys.require_not_negative("noise", self.noise.map(|noise| noise.0))?;
        keys.require_positive("sipm_pixels", self.sipm_pixels.map(f64::from))?;
        for (key, light_yield) in [
            ("photoelectrons_per_mip", self.photoelectrons_per_mip),
            ("photoelectrons_per_mev", self.photoelectrons_per_mev),
        ] {
            keys.at(key).require(light_yield.is_none_or(|value| value > 0.0 && value <= MAX_LIGHT_YIELD), || {
                format!("`{key}` must be above zero and at most {MAX_LIGHT_YIELD}")
            })?;
        }
        for (key, share) in [("gain_spread", self.gain_spread), ("dead_fraction", self.dead_fraction)] {
            let share = share.unwrap_or_default();
            keys.at(key).require((0.0..100.0).contains(&share.0), || {
                format!("`{key}` is {share}, but must be from 0 to less than 100 %")
            })?;
        }
        self.readout(keys).map(drop)
    }

    /// `None` where the keys do not say.
    fn readout(&self, keys: &Keys) -> Result<Option<ReadoutKind>> {
        if let Some(thresholds) = &self.thresholds {
            let keys = keys.at("thresholds");
            let is_rising =
                thresholds.first().is_some_and(|first| first.0 > 0.0) && thresholds.is_sorted_by(|a, b| a < b);
            keys.require(is_rising && thresholds.len() <= MAX_THRESHOLDS, || {
                format!("`thresholds` must be from 1 to {MAX_THRESHOLDS} rising energies above zero")
            })?;
            keys.require(self.threshold.is_none() && self.readout.is_none(), || {
                "`thresholds` takes the place of `threshold` and `readout`. Leave those out".into()
            })?;
            return Ok(Some(ReadoutKind::Thresholds(thresholds.clone())));
        }
        match self.readout.as_deref().map(str::to_lowercase).as_deref() {
            None => Ok(None),
            Some("analogue" | "analog") => Ok(Some(ReadoutKind::Analogue)),
            Some("binary") => Ok(Some(ReadoutKind::Binary)),
            Some(other) => Err(keys.at("readout").fault(&format!(
                "`readout` is {other:?}, but must be \"analogue\" or \"binary\". For a few thresholds, list them as `thresholds`"
            ))),
        }
    }

    /// The response of a section with these keys, in a detector with the `common` ones. Both have been checked.
    pub fn response(&self, common: &Self, keys: &Keys) -> Result<Response> {
        // A section's own threshold takes the place of the detector's list of them.
        let common_readout = common.readout(keys)?.filter(|_| self.threshold.is_none() || common.thresholds.is_none());
        let readout = self.readout(keys)?.or(common_readout).unwrap_or_default();
        let has_own_light = self.photoelectrons_per_mip.or(self.photoelectrons_per_mev).is_some();
        let light = if has_own_light { self } else { common };
        let response = Response {
            mip: self.mip.or(common.mip),
            threshold: match &readout {
                ReadoutKind::Thresholds(thresholds) => thresholds[0],
                _ => self.threshold.or(common.threshold).unwrap_or_default(),
            },
            readout,
            photoelectrons_per_mip: light.photoelectrons_per_mip,
            photoelectrons_per_mev: light.photoelectrons_per_mev,
            sipm_pixels: self.sipm_pixels.or(common.sipm_pixels),
            noise: self.noise.or(common.noise).unwrap_or_default(),
            gain_spread: self.gain_spread.or(common.gain_spread).unwrap_or_default(),
            dead_fraction: self.dead_fraction.or(common.dead_fraction).unwrap_or_default(),
            seed: self.seed.or(common.seed).unwrap_or_default(),
        };
        let has_one_light_yield = response.mip.is_some() && response.photoelectrons_per_mev.is_none();
        keys.at("photoelectrons_per_mip")
            .require(response.photoelectrons_per_mip.is_none() || has_one_light_yield, || {
                "`photoelectrons_per_mip` needs `mip`, and takes the place of `photoelectrons_per_mev`".into()
            })?;
        keys.at("sipm_pixels").require(response.sipm_pixels.is_none() || response.light_yield().is_some(), || {
            "`sipm_pixels` needs `photoelectrons_per_mip` or `photoelectrons_per_mev`".into()
        })?;
        Ok(response)
    }
}
