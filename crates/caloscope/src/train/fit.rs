//! What training is for every network: checkpoints, progress, and the model file at the end.

use std::ops::ControlFlow;

use caloscope_core::{Context, Geometry, Progress, Result, refuse};
use caloscope_io::Target;
use caloscope_nn::{Epoch, Error, Examples, Graph, Init, Op, Report, Trainer, Training, Weights};

use super::{MAX_BATCH, Settings, Trained, splits::Record};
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

impl Job<'_> {
    pub fn fit<E: Examples>(
        &self,
        network: Untrained,
        [training, validation]: [E; 2],
        record: Record,
    ) -> Result<Trained> {
        let Untrained { name, detector, graph, output, init, defaults, accept } = network;
        let (settings, checkpoint) = (self.settings.training(defaults), self.target.companion("checkpoint"));
        if settings.batch > MAX_BATCH {
            refuse!("--batch is {}, and the limit is {MAX_BATCH}", settings.batch);
        }
        if settings.batch == 1
            && graph.nodes().iter().any(|node| node.op == Op::BatchNorm && node.shape.map == Some([1, 1]))
        {
            refuse!(
                "{name} normalises over the events of a batch, so it learns nothing from one. Give --batch 2 or more"
            );
        }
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
        };
        let summary = self.store(description, trained.weights, record.seen)?;
        // A short training has written none.
        let _ = std::fs::remove_file(checkpoint);
        Ok(summary)
    }

    pub fn store(&self, description: Description, weights: Weights, seen: Vec<u64>) -> Result<Trained> {
        let summary = Trained {
            output: self.target.path.display().to_string(),
            model: description.name.clone(),
            parameters: description.body.parameters(),
            training_events: description.trained_on.training_events,
            validation_events: description.trained_on.validation_events,
            best_epoch: Epoch::best(&description.history) + 1,
            history: description.history.clone(),
            importance: description.body.importance(),
        };
        Stored { description, weights, seen }.write(self.target.file(&self.source.paths())?)?;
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
