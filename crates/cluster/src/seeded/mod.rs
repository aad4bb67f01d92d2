//! The finder `heatmap`: a network that runs only on seeds, so that its cost follows the showers and not the wall.
//!
//! | Module | Content |
//! |---|---|
//! | `census` | what the whole event tells about its noise and threshold |
//! | `seeds`, `features` | the pulses that may be a photon's highest, and what the network sees of each |
//! | `outputs` | from its answers to clusters |
//! | `loss`, `examples` | its training |
//! | `range` | which events it has learned |
//! | `onnx` | all the steps around the network, for an export |

mod census;
mod examples;
mod features;
mod loss;
mod onnx;
mod outputs;
mod range;
mod seeds;

use caloscope_core::Deposits;
use caloscope_nn::Predictor;
use caloscope_sim::StatedReadout;
pub use census::Wall;
pub use examples::SeedExamples;
use features::{FEATURES, Times};
pub use outputs::OUTPUTS;
use outputs::{FoundCluster, SeedOutputs};
use range::SeedRange;
use rayon::prelude::*;
use seeds::SeededEvent;
use serde::{Deserialize, Serialize};

use crate::{Cluster, CrystalShare, FaceMap, map::FaceBins, metrics::MIN_CLUSTER_ENERGY};

/// The layers, rows and columns of the network's input, for any wall.
pub const VOLUME: [usize; 3] = [FEATURES, 1, 1];
/// The features of so many events are held at once.
const EVENTS_AT_ONCE: usize = 256;

/// What a model file holds beside the network.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SeedCoding {
    /// The least score of a cluster, in an event without times and in one with them.
    cut: f32,
    timed_cut: f32,
    range: SeedRange,
    times: Times,
}

impl SeedCoding {
    fn cut_for(&self, time_window: Option<f32>) -> f32 {
        if time_window.is_some() { self.timed_cut } else { self.cut }
    }
}

pub struct SeedFinder {
    pub wall: Wall,
    pub coding: SeedCoding,
    pub predictor: Box<dyn Predictor>,
}

impl SeedFinder {
    /// Runs the network, and gives `read` its outputs for each event.
    pub fn map_events<T: Send>(
        &self,
        readout: &StatedReadout,
        events: &[&Deposits],
        read: impl Fn(&SeedOutputs) -> T + Sync,
    ) -> Vec<T> {
        let prepare = |deposits: &&Deposits| {
            let event = SeededEvent::new(&self.wall, readout, deposits);
            (event.features(&self.wall, readout, self.coding.times), event)
        };
        let mut results = Vec::with_capacity(events.len());
        for events in events.chunks(EVENTS_AT_ONCE) {
            let (features, events): (Vec<_>, Vec<_>) = events.par_iter().map(prepare).unzip();
            let batch = features::batch(features.iter().flatten());
            let values = if batch.events() > 0 { self.predictor.predict(&batch) } else { Vec::new() };
            let mut unread = &values[..];
            let outputs = events.iter().map(|event| {
                let values = unread.split_off(..OUTPUTS * event.seeds.len()).unwrap_or_default();
                SeedOutputs { grid: self.wall.grid, event, values }
            });
            results.par_extend(Vec::from_iter(outputs).par_iter().map(&read));
        }
        results
    }

    pub fn cut(&self, outputs: &SeedOutputs) -> f32 {
        self.coding.cut_for(outputs.event.time_window)
    }

    pub fn is_out_of_range(&self, outputs: &SeedOutputs, clusters: usize) -> bool {
        self.coding.range.is_exceeded_by(SeedRange::of(outputs.event, clusters as f32 * self.wall.per_thousand))
    }
}

impl SeedOutputs<'_> {
    fn written(&self, cut: f32) -> impl Iterator<Item = FoundCluster> {
        // An energy that is not a number is kept, so that the event is refused.
        let is_soft = |found: &FoundCluster| found.cluster.energy < MIN_CLUSTER_ENERGY;
        self.decode(cut).into_iter().filter(move |found| !is_soft(found))
    }

    pub fn clusters(&self, cut: f32) -> Vec<Cluster> {
        self.written(cut).map(|found| found.cluster).collect()
    }

    pub fn clusters_with_crystals(&self, cut: f32) -> Vec<(Cluster, Vec<CrystalShare>)> {
        let with_crystals = |FoundCluster { slot, cluster, shares, .. }| {
            let crystals = self.seed(slot).members.iter().zip(shares).map(|(member, share)| {
                let pulse = self.event.pulses[member.pulse];
                CrystalShare { cell: pulse.index, energy: pulse.energy, share }
            });
            (cluster, crystals.collect())
        };
        self.written(cut).map(with_crystals).collect()
    }

    /// The probability of a photon in each quarter of a crystal. Of several slots that point to one, it has the highest.
    pub fn probabilities(&self) -> FaceMap {
        let bins = FaceBins::new(self.grid, 2);
        let mut values = vec![0.0_f32; bins.count()];
        for Cluster { x, y, score, .. } in self.slots().map(|slot| self.estimate(slot)) {
            if let Some((bin, probability)) = bins.at(x, y).zip(score) {
                values[bin] = values[bin].max(probability);
            }
        }
        bins.map(values, "Probability")
    }
}
