//! Each event's true energy: the one that it stores, or a fixed one for a run that stores none.

use caloscope_core::{Energy, Error, Result, refuse};
use caloscope_dataset::Shower;
use caloscope_task::Options;

const OPTION: &str = "beam_energy";

/// None, one for all files, or one for each file in their order.
#[derive(Clone, Debug, Default)]
pub struct BeamEnergies(pub Vec<Energy>);

impl BeamEnergies {
    pub(crate) fn take(options: &mut Options) -> Result<Self> {
        let energies: Vec<Energy> = options.take(OPTION)?.unwrap_or_default();
        if energies.iter().any(|energy| !(energy.0 as f32).is_normal() || energy.0 < 0.0) {
            return Err(Error::setting(OPTION, "«beam_energy» must be above zero, such as 30GeV"));
        }
        Ok(Self(energies))
    }

    pub(crate) fn add_to(&self, options: Options) -> Options {
        options.with(OPTION, Some(&self.0).filter(|energies| !energies.is_empty()))
    }

    pub(crate) fn check_count(&self, files: usize) -> Result<()> {
        let given = self.0.len();
        if given > 1 && given != files {
            let message =
                format!("«beam_energy» has {given} energies for {files} files. Give one, or one for each file");
            return Err(Error::setting(OPTION, message));
        }
        Ok(())
    }

    /// In MeV.
    pub(crate) fn of(&self, shower: &Shower) -> Result<f32> {
        let fixed = self.0.get(shower.file).or(self.0.first()).map(|energy| energy.0 as f32);
        match (shower.event.beam_energy.filter(|&stored| stored > 0.0), fixed) {
            // A beam's own spread is far below this.
            (Some(stored), Some(fixed)) if (stored / fixed - 1.0).abs() > 0.1 => refuse!(
                "it stores a beam energy of {stored} MeV, but «beam_energy» says {fixed} MeV. Leave that out, or check «units»"
            ),
            (Some(energy), _) | (None, Some(energy)) => Ok(energy),
            (None, None) => refuse!(
                "its true energy is unknown. Give the run's as «beam_energy=30GeV», or its column as «columns=beam_energy=NAME»"
            ),
        }
    }
}
