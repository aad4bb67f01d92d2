//! Tests a classifier on events as a detector with a fault would have seen them.

use caloscope_core::{Deposits, Result, Seed, StableHash};
use caloscope_pid::{
    Distortion,
    metrics::{Scores, Truth},
};
use caloscope_report::Estimate;
use caloscope_workflow::{Job, JobId, Outcome, write_json};
use rand::Rng;
use serde::{Deserialize, Serialize};

use super::files::{FIGURES, JobContext, events_of, with_model};
use crate::{device::Device, model::Model};

/// The rejection is quoted at this efficiency for the signal.
const EFFICIENCY: f64 = 0.99;

#[derive(Serialize, Deserialize)]
pub struct Stress {
    pub model: JobId,
    pub events: JobId,
    /// About so many of the events are used, the same ones for every model.
    pub max_events: u64,
    pub signal: String,
    pub background: String,
    pub distortions: Vec<Distortion>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StressResult {
    pub distortion: Distortion,
    /// It counts only signal and background.
    pub accuracy: Estimate,
    pub rejection: Estimate,
}

impl Stress {
    fn measure(&self, model: &Model, context: &JobContext) -> Result<Vec<StressResult>> {
        let classifier = model.classifier()?;
        let detector = model.detector().grid_for("[robustness]")?;
        let showers = events_of(&self.events, model.detector(), context).showers(None)?;
        let total = showers.total().unwrap_or(self.max_events);
        let seed = Seed::from(1);
        let is_drawn = |number: u64| seed.stream("robustness", number).random_range(0..total) < self.max_events;

        let mut truth = Truth::default();
        let mut scores: Vec<_> = self.distortions.iter().map(|_| Scores::new(classifier.classes())).collect();
        let mut read = 0;
        context.progress.start("Distorting", Some(total));
        for batch in showers {
            let batch = batch?;
            let drawn: Vec<_> = batch.iter().zip(read..).filter(|&(_, number)| is_drawn(number)).collect();
            read += batch.len() as u64;
            drawn.iter().try_for_each(|(shower, _)| truth.add(&shower.event))?;
            for (distortion, scores) in self.distortions.iter().zip(&mut scores) {
                let distorted = drawn.iter().map(|(shower, number)| {
                    let mut random = seed.stream("distortion", *number);
                    Deposits::Cells(distortion.apply(detector, shower.deposits.cells(), &mut random).into())
                });
                let distorted: Vec<_> = distorted.collect();
                classifier.probabilities(&Vec::from_iter(&distorted)).iter().try_for_each(|event| scores.add(event))?;
                context.progress.reach(read)?;
            }
        }
        let sample = truth.weigh();
        let result = |(&distortion, scores): (&Distortion, &Scores)| {
            let separation = scores.separation(&sample, &self.signal, &self.background);
            let rejection = Estimate::rejection(&separation.at(EFFICIENCY).survivors);
            StressResult { distortion, accuracy: Estimate::share(&separation.accuracy()), rejection }
        };
        Ok(self.distortions.iter().zip(&scores).map(result).collect())
    }
}

impl Job for Stress {
    type Device = Device;
    const KIND: &str = "stress";
    const REVISION: u32 = 1;
    const OUTPUTS: &[&str] = &[FIGURES];

    fn inputs(&self) -> Vec<JobId> {
        vec![self.model.clone(), self.events.clone()]
    }

    fn hash_settings(&self, hash: StableHash) -> StableHash {
        let add_distortion = |hash: StableHash, &Distortion { energy_scale, dead_channels, shift }| {
            hash.number("energy_scale", energy_scale.into())
                .number("dead_channels", dead_channels.into())
                .number("shift", shift.into())
        };
        let hash = self.distortions.iter().fold(hash, add_distortion);
        hash.integer("events", self.max_events).text("signal", &self.signal).text("background", &self.background)
    }

    fn run(&self, context: &JobContext) -> Result<Outcome> {
        with_model(&self.model, context, |model| {
            write_json(&context.output(FIGURES).path, &self.measure(model, context)?)
        })
    }
}
