//! What a fine-tuned classifier keeps of the one that it started from.

use caloscope_core::{Moments, Result};
use caloscope_nn::{Graph, Weights};
use caloscope_task::{
    model::{Body, ModelFile, from_network_error},
    train::TrainingRun,
};

use super::cuts::scored;
use crate::{
    LabelledShower,
    blend::Blend,
    classifier::{BLEND, TRAINING_RANGE, WORKING_POINTS},
    tagging::Tagging,
    training_range::TrainingRange,
    validation::ScoredEvent,
};

/// The tuned network's shares in a blend that are tried.
const SHARES: [f32; 4] = [0.25, 0.5, 0.75, 1.0];
/// Imperfect labels cannot show small losses, so a tuning on them must gain so many standard errors to be kept.
const LEAST_SIGNIFICANCE: f64 = 2.0;

pub struct FineTuning<'a> {
    pub run: &'a TrainingRun<'a>,
    pub start: &'a ModelFile,
    pub tagging: &'a Tagging,
    pub validation: &'a [LabelledShower],
}

/// The original and the tuned network of a blend, each as a model of its own. Any other model is both.
pub fn networks_of(file: &ModelFile) -> [ModelFile; 2] {
    let is_blend = file.header.task_keys.contains_key(BLEND);
    let Some(graph) = file.header.graph().filter(|_| is_blend).and_then(Graph::half) else {
        return [file.clone(), file.clone()];
    };
    let (original, tuned) = file.weights.0.split_at(graph.tensors().len());
    [original, tuned].map(|weights| {
        let mut half = with_network(file, graph.clone(), Weights(weights.to_vec()));
        half.header.task_keys.remove(BLEND);
        half
    })
}

fn with_network(file: &ModelFile, network: Graph, weights: Weights) -> ModelFile {
    let mut file = ModelFile { weights, ..file.clone() };
    if let Body::Network { graph, .. } = &mut file.header.body {
        *graph = network;
    }
    file
}

impl FineTuning<'_> {
    /// The model to deliver, from the `tuned` network and the `range` of its events.
    pub fn finish(&self, tuned: ModelFile, mut range: TrainingRange) -> Result<ModelFile> {
        let earlier_range = self.start.header.task_key(TRAINING_RANGE).unwrap_or_default();
        let mut file = match self.improvement(&tuned)? {
            Some(mut file) => {
                range.extend(&earlier_range, |class| !self.tagging.is_label(class));
                let cuts = self.start.header.task_keys.get(WORKING_POINTS);
                file.header.task_keys.extend(cuts.map(|cuts| (WORKING_POINTS.to_owned(), cuts.clone())));
                file
            }
            None => {
                self.run.progress.note(&format!(
                    "The tuned network is no better on the validation events, so the model keeps the network of {}. \
                     Its working points are set anew.",
                    self.start.place
                ));
                range.extend(&earlier_range, |_| true);
                let graph = self.start.header.graph().cloned().ok_or_else(|| self.start.misfit())?;
                let mut file = with_network(&tuned, graph, self.start.weights.clone());
                file.header.task_keys = self.start.header.task_keys.clone();
                file
            }
        };
        file.header.set_task_key(TRAINING_RANGE, &range)?;
        Ok(file)
    }

    /// The best use of the tuned network, unless the start is as good.
    fn improvement(&self, tuned: &ModelFile) -> Result<Option<ModelFile>> {
        if self.tagging.is_exact() && self.tagging.has_all_classes() {
            return Ok(Some(tuned.clone()));
        }
        let device = &self.run.settings.device;
        let before = scored(self.start, self.validation, device)?;
        let mut best: Option<(Moments, ModelFile)> = None;
        for share in SHARES {
            let blended = self.blended(tuned, share)?;
            let gain = self.gain(&before, &scored(&blended, self.validation, device)?);
            if best.as_ref().is_none_or(|(most, _)| gain.mean() > most.mean()) {
                best = Some((gain, blended));
            }
        }
        let significance = if self.tagging.is_exact() { 0.0 } else { LEAST_SIGNIFICANCE };
        Ok(best.filter(|(gain, _)| gain.mean() > significance * gain.mean_error()).map(|(_, file)| file))
    }

    fn gain(&self, before: &[ScoredEvent], after: &[ScoredEvent]) -> Moments {
        let mut gain = Moments::default();
        for (before, after) in before.iter().zip(after) {
            gain.add(before.weight * (self.tagging.loss(before) - self.tagging.loss(after)));
        }
        gain
    }

    fn blended(&self, tuned: &ModelFile, share: f32) -> Result<ModelFile> {
        if share == 1.0 && self.tagging.has_all_classes() {
            return Ok(tuned.clone());
        }
        let [original, _] = networks_of(self.start);
        let graph = tuned.header.graph().ok_or_else(|| tuned.misfit())?;
        let weights = Weights([&original.weights.0[..], &tuned.weights.0].concat());
        let mut file = with_network(tuned, graph.doubled().map_err(from_network_error)?, weights);
        let is_tuned = (0..graph.output()[2]).map(|class| self.tagging.is_label(class)).collect();
        file.header.set_task_key(BLEND, &Blend { is_tuned, share })?;
        Ok(file)
    }
}
