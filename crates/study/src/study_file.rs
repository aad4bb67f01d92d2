//! The keys of a study's file.

use std::{
    collections::BTreeMap,
    num::{NonZeroU64, NonZeroUsize},
};

use caloscope_core::{Geometry, Length, Reach, Result, Section, choices, invalid, lower_case_keys, parse_toml, refuse};
use caloscope_task::{Distortion, Options, Registry, Task, frame::ShowerFrame};
use serde::Deserialize;

use crate::{models::ModelEntry, samples::SampleEntry};

#[derive(Deserialize)]
pub struct StudyFile {
    kind: Option<String>,
    pub title: Option<String>,
    pub label: Option<String>,
    pub detector: String,
    pub split: Option<String>,
    pub seeds: Option<NonZeroU64>,
    #[serde(default)]
    pub published: bool,
    pub sample: Vec<SampleEntry>,
    pub model: Vec<ModelEntry>,
    pub robustness: Option<Robustness>,
    pub timing: Option<Timing>,
    pub scan: Option<toml::Table>,
    /// Those that only the study's task knows.
    #[serde(flatten)]
    task_keys: BTreeMap<String, serde_json::Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Robustness {
    pub events: Option<NonZeroU64>,
    #[serde(default)]
    energy_scales: Vec<f32>,
    #[serde(default)]
    dead_channels: Vec<f32>,
    #[serde(default)]
    beam_offsets: Vec<Length>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Timing {
    #[serde(default)]
    pub batches: Vec<NonZeroUsize>,
}

impl StudyFile {
    pub fn parse(text: &str) -> Result<Self> {
        parse_toml(&lower_case_keys(text))
    }

    pub fn task(&self, registry: &Registry) -> Result<&'static dyn Task> {
        let Some(kind) = &self.kind else { return Ok(registry.tasks[0]) };
        let kinds = registry.tasks.iter().map(|task| task.study_rules().kind());
        let task = registry.tasks.iter().find(|task| task.study_rules().kind().eq_ignore_ascii_case(kind));
        task.copied().ok_or_else(|| invalid!("unknown kind of study {kind:?}. {}", choices(kind, kinds)))
    }

    pub fn task_options(&self) -> Options {
        let options = Options::suggesting(&[
            "kind",
            "title",
            "label",
            "split",
            "seeds",
            "published",
            "robustness",
            "timing",
            "scan",
        ]);
        self.task_keys.iter().fold(options, |options, (key, value)| options.with(key, value))
    }
}

impl Robustness {
    /// The first leaves the events as they are.
    pub fn distortions(&self, detector: &Geometry) -> Result<Vec<Distortion>> {
        let frame = ShowerFrame::new(detector);
        let half_width = frame.face().map_or(f64::MAX, |[_, columns]| f64::from(columns) * frame.cell_size() / 2.0);
        let has_rings = |section: &Section| {
            matches!(section.segmentation.reach(), Some(Reach::FromAxis(_)))
                && section.segmentation.half_size(0).is_none()
        };
        if !self.beam_offsets.is_empty() && detector.detector().is_some_and(|own| own.sections().iter().any(has_rings))
        {
            refuse!("polar bins lie around the beam, so it cannot be moved in them. Leave out `beam_offsets`");
        }
        let fits = self.energy_scales.iter().all(|scale| (0.1..=10.0).contains(scale))
            && self.dead_channels.iter().all(|share| (0.0..1.0).contains(share))
            && self.beam_offsets.iter().all(|offset| offset.0.abs() <= half_width);
        if !fits {
            refuse!(
                "[robustness] takes `energy_scales` from 0.1 to 10, `dead_channels` as shares below 1, \
                 and `beam_offsets` within the detector's face"
            );
        }
        let none = Distortion::NONE;
        let scales = self.energy_scales.iter().map(|&energy_scale| Distortion { energy_scale, ..none });
        let dead = self.dead_channels.iter().map(|&dead_channels| Distortion { dead_channels, ..none });
        let offsets = self
            .beam_offsets
            .iter()
            .map(|offset| Distortion { shift: (offset.0 / frame.cell_size()).round() as i32, ..none });
        Ok([none].into_iter().chain(scales.chain(dead).chain(offsets).filter(|other| *other != none)).collect())
    }
}
