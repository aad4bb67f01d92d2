//! Tests a classifier on events as a detector with a fault would have seen them.

use caloscope_core::{Deposits, Result, Seed};
use caloscope_pid::{
    Distortion,
    metrics::{Scores, Truth},
};
use caloscope_report::Estimate;
use serde::{Deserialize, Serialize};

use super::{FIGURES, Id, Outcome, Site, Work};
use crate::{model::Model, study::job::write_json, train::digest};

#[derive(Serialize, Deserialize)]
pub struct Stress {
    pub model: Id,
    pub events: Id,
    /// About so many of them are used, the same for every model.
    pub most: u64,
    /// Signal and background.
    pub classes: [String; 2],
    pub distortions: Vec<Distortion>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stressed {
    pub distortion: Distortion,
    /// With the two classes only.
    pub accuracy: Estimate,
    pub rejection: Estimate,
}

impl Stress {
    pub const EFFICIENCY: f64 = 0.99;

    fn measure(&self, model: &Model, site: &Site) -> Result<Vec<Stressed>> {
        let (classifier, detector) = (model.classifier()?, model.detector().grid_for("[robustness]")?);
        let showers = site.events(&self.events, model.detector()).showers(None)?;
        let (total, mut read, mut truth) = (showers.total().unwrap_or(self.most), 0, Truth::default());
        let mut scores: Vec<_> = self.distortions.iter().map(|_| Scores::new(classifier.classes())).collect();
        site.progress.start("Distorting", Some(total));
        for batch in showers {
            let numbered = batch?.into_iter().zip(read..).inspect(|_| read += 1);
            let drawn: Vec<_> = numbered.filter(|(_, number)| digest(number) % total < self.most).collect();
            drawn.iter().try_for_each(|(shower, _)| truth.add(&shower.event))?;
            for (distortion, scores) in self.distortions.iter().zip(&mut scores) {
                let distorted = drawn.iter().map(|(shower, number)| {
                    let mut random = Seed::from(1).stream("distortion", *number);
                    Deposits::Cells(distortion.apply(detector, shower.deposits.cells(), &mut random).into())
                });
                let distorted: Vec<_> = distorted.collect();
                classifier.probabilities(&Vec::from_iter(&distorted)).iter().try_for_each(|event| scores.add(event))?;
                site.progress.reach(read)?;
            }
        }
        let (sample, [signal, background]) = (truth.weigh(), &self.classes);
        let stressed = |(&distortion, scores): (&Distortion, &Scores)| {
            let separation = scores.separation(&sample, signal, background);
            let rejection = Estimate::rejection(&separation.at(Self::EFFICIENCY).survivors);
            Stressed { distortion, accuracy: Estimate::share(&separation.accuracy()), rejection }
        };
        Ok(self.distortions.iter().zip(&scores).map(stressed).collect())
    }
}

impl Work for Stress {
    fn inputs(&self) -> Vec<Id> {
        vec![self.model.clone(), self.events.clone()]
    }

    fn outputs(&self) -> &'static [&'static str] {
        &[FIGURES]
    }

    fn run(&self, site: &Site) -> Result<Outcome> {
        site.with_model(&self.model, |model| write_json(&site.output(FIGURES).path, &self.measure(model, site)?))
    }
}
