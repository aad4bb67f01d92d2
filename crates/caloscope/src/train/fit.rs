//! What training is for every network: checkpoints, progress, and the model file at the end.

use std::{cell::Cell, ops::ControlFlow};

use caloscope_core::{Context, Geometry, Progress, Result, refuse};
use caloscope_io::Target;
use caloscope_nn::{Epoch, Error, Examples, Graph, Init, Op, Report, Trainer, Training, Weights};

use super::{
    Settings, Trained,
    splits::Record,
    start::{RATE_SHARE, Start},
};
use crate::{
    device::Difference,
    model::{Body, Description, Meaning, Stored, from_network},
    reading::Source,
};

pub struct Job<'a> {
    pub source: &'a Source,
    pub settings: &'a Settings,
    pub target: &'a Target,
    pub progress: &'a dyn Progress,
    pub start: Option<Start>,
    pub has_diverged: Cell<bool>,
}

pub type Accept<'a> = &'a dyn Fn(&Graph, &Weights) -> Result<()>;

/// A network that waits for its weights.
pub struct Untrained<'a> {
    pub name: &'static str,
    pub detector: Geometry,
    pub graph: Graph,
    pub output: Meaning,
    pub init: Init,
    pub defaults: Training,
    /// Refuses trained weights that are of no use.
    pub accept: Accept<'a>,
}

pub fn check_batch(name: &str, graph: &Graph, batch: usize) -> Result<()> {
    if batch == 1 && graph.nodes().iter().any(|node| node.op == Op::BatchNorm && node.shape.map == Some([1, 1])) {
        refuse!("{name} normalises over the events of a batch, so it learns nothing from one. Give --batch 2 or more");
    }
    Ok(())
}

impl Job<'_> {
    pub fn fit<E: Examples>(&self, network: Untrained, samples: [E; 2], record: Record) -> Result<Trained> {
        self.store(self.learn(network, samples, record)?)
    }

    pub fn learn<E: Examples>(
        &self,
        network: Untrained,
        [training, validation]: [E; 2],
        mut record: Record,
    ) -> Result<Stored> {
        let Untrained { name, mut detector, mut graph, output, init, mut defaults, accept } = network;
        if let Some(start) = &self.start {
            start.check(&detector, &graph)?;
            start.bequeath(&mut record);
            (graph, defaults.rate) = (start.graph.clone(), RATE_SHARE * defaults.rate);
            // Without a grid, its graph standardises positions by its first events.
            detector = if detector.detector().is_none() { start.detector.clone() } else { detector };
        }
        record.id = super::digest((record.id, self.settings.vary));
        let (settings, checkpoint) = (self.settings.training(defaults), self.target.companion("checkpoint"));
        check_batch(name, &graph, settings.batch)?;
        if self.settings.device.cuts_long_sums() {
            Difference::checked(
                &self.settings.device,
                (name, &graph),
                &training,
                settings.batch.min(training.count()),
            )?;
        }
        let trainer = Trainer {
            device: &*self.settings.device,
            graph: &graph,
            init,
            start: self.start.as_ref().map(|start| &start.weights),
            settings,
            checkpoint: &checkpoint,
            events_id: record.id,
        };
        self.progress
            .start(&format!("Training {name}"), Some((training.count() as u64).saturating_mul(settings.epochs as u64)));
        let train = || trainer.train(&training, &validation, &mut |report| self.show(report, settings.epochs));
        let trained = match train() {
            Err(Error::OtherTraining | Error::File(_)) if self.target.force => {
                std::fs::remove_file(&checkpoint).at(checkpoint.display())?;
                train()
            }
            Err(error @ (Error::OtherTraining | Error::File(_))) => {
                refuse!("{}: {error}. Add --force to start anew, or give -o another name", checkpoint.display())
            }
            Err(error @ (Error::Stopped | Error::Diverged { .. })) if checkpoint.exists() => {
                let hint = "With --epochs 1, the same command writes the best of the finished epochs as the model";
                self.progress.note(&format!("The training so far is in {}. {hint}.", checkpoint.display()));
                Err(error)
            }
            outcome => outcome,
        };
        self.has_diverged.set(matches!(trained, Err(Error::Diverged { .. })));
        let trained = trained.map_err(from_network).at(self.target.path.display())?;
        if let Err(error) = accept(&graph, &trained.weights) {
            let _ = std::fs::remove_file(checkpoint);
            return Err(error);
        }
        let body = Body::Network { graph, training: settings };
        let description = Description {
            name: name.to_owned(),
            detector,
            body,
            output,
            trained_on: record.provenance,
            history: trained.history,
            working_points: Vec::new(),
        };
        Ok(Stored { description, weights: trained.weights, seen: record.seen })
    }

    pub fn store(&self, stored: Stored) -> Result<Trained> {
        let description = &stored.description;
        let summary = Trained {
            output: self.target.path.display().to_string(),
            model: description.name.clone(),
            parameters: description.body.parameters(),
            training_events: description.trained_on.training_events,
            validation_events: description.trained_on.validation_events,
            best_epoch: Epoch::best(&description.history) + 1,
            history: description.history.clone(),
            importance: description.body.importance(),
            settings: description.settings(),
        };
        stored.write(self.target.file(&self.source.paths())?)?;
        // A short training has written none.
        let _ = std::fs::remove_file(self.target.companion("checkpoint"));
        Ok(summary)
    }

    fn show(&self, report: Report, epochs: usize) -> ControlFlow<()> {
        match report {
            Report::Events(done) if self.progress.reach(done).is_err() => return ControlFlow::Break(()),
            Report::Resumed(epoch) => self.progress.note(&format!("Resuming in epoch {epoch} of {epochs}")),
            Report::Epochs(history @ [.., Epoch { training_loss, validation_loss, validation_error, .. }]) => {
                let error = validation_error.map(|error| format!(", {:.2}% of which are wrong", 100.0 * error));
                self.progress.note(&format!(
                    "Epoch {} of {epochs}: loss {training_loss:.4}, and {validation_loss:.4} on validation events{}",
                    history.len(),
                    error.unwrap_or_default()
                ));
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }
}
