//! The models that come with caloscope, and which of them suits some events.

use std::path::Path;

use caloscope_core::{Context, Geometry, Result, refuse};
use caloscope_io::Field;

use super::{Job, Model, Stored};
use crate::{
    device::Device,
    reading::{Events, Showers, Source},
    train::model_names,
};

const BUILT_IN: [(&str, &[u8]); 3] = [
    ("compact", include_bytes!("../../assets/compact.safetensors")),
    ("heatmap", include_bytes!("../../assets/heatmap.safetensors")),
    ("heatmap-padme", include_bytes!("../../assets/heatmap-padme.safetensors")),
];

impl Stored {
    /// As [`Model::open`], and with its name for messages.
    pub fn open(path: &Path) -> Result<(Self, String)> {
        let place = path.display().to_string();
        if let Some((_, bytes)) = BUILT_IN.iter().find(|(name, _)| name.eq_ignore_ascii_case(&place)) {
            return Ok((Self::parse(bytes)?, format!("the built-in {place}")));
        }
        if caloscope_cluster::METHODS.iter().any(|method| method.name == place) {
            refuse!("{place} needs no model. Give it as --method {place}");
        }
        if model_names().any(|known| known == place) {
            refuse!("{place} is not built in. Give the file that `caloscope train --model {place}` writes");
        }
        Ok((Self::parse(&std::fs::read(path).at(&place)?).at(&place)?, place))
    }
}

impl Job {
    /// The name of the model that [`Model::built_in`] opens.
    pub(crate) fn built_in(self, source: &Source) -> &'static str {
        // Events that do not open without a detector may yet open with the model's.
        let geometry = || source.detector.clone().or_else(|| Some(source.showers(None).ok()?.geometry().clone()));
        let is_padme = |own: Geometry| "padme".parse().is_ok_and(|padme| own.matches(&padme));
        match self {
            Self::Identify => "compact",
            Self::Cluster if geometry().is_some_and(is_padme) => "heatmap-padme",
            Self::Cluster => "heatmap",
        }
    }
}

impl Model {
    /// The classifier for `ahcal`. Or the finder for `padme` if the events are from there, and else that for `bgo`.
    pub fn built_in(job: Job, source: &Source, device: &Device) -> Result<Self> {
        Self::open(Path::new(job.built_in(source)), device)
    }

    /// The model in a file, or else the built-in one for the job that the events' detector does; and the events.
    pub(crate) fn for_source(path: Option<&Path>, source: &Source, device: &Device) -> Result<(Self, Showers)> {
        if let Some(path) = path {
            let model = Self::open(path, device)?;
            let showers = source.showers(Some(model.detector()))?;
            return Ok((model, showers));
        }
        let events = Events::open(source, None)?;
        let is_flat = events
            .detector()
            .map_or(events.fields().contains(&Field::TrueEnergy) || source.truth.is_some(), |detector| {
                detector.grid().layers == 1
            });
        let model = Self::built_in(if is_flat { Job::Cluster } else { Job::Identify }, source, device)?;
        let showers = source.showers(events.geometry().is_none().then(|| model.detector()))?;
        Ok((model, showers))
    }
}
