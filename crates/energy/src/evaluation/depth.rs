//! Where a shower starts and how much of it reaches the back, which no model has a say in.

use caloscope_core::{Deposits, Geometry, Result};
use caloscope_shower::{Profile, VariableSet, variables_named};

/// Leakage is the share of the energy in this share of the layers, at the back.
const REAR_SHARE: f64 = 0.1;
const MAX_LEAKAGE: f64 = 0.02;
pub const CONTAINMENT_CUT: &str = "A contained shower has at most 2% of its energy in the last tenth of the layers.";

/// Each is `None` for an event without hits, and in a detector of one layer or on `points`.
#[derive(Clone, Copy, Default)]
pub struct ShowerDepth {
    /// The layer of the variable `shower_start`; `None` for an event without a shower too.
    pub start: Option<f64>,
    pub leakage: Option<f64>,
}

impl ShowerDepth {
    pub fn is_contained(self) -> bool {
        self.leakage.is_some_and(|leakage| leakage <= MAX_LEAKAGE)
    }
}

pub struct ShowerDepths {
    start: VariableSet,
    /// The weight of each layer in the detector's sum.
    layer_weights: Vec<f64>,
}

impl ShowerDepths {
    pub fn new(geometry: &Geometry) -> Result<Self> {
        let sections = geometry.detector().into_iter().flat_map(|detector| detector.sections());
        Ok(Self {
            start: VariableSet::new(geometry, &variables_named(&["shower_start".to_owned()])?),
            layer_weights: sections.flat_map(|section| section.layers().map(|_| section.weight)).collect(),
        })
    }

    pub fn of(&self, deposits: &Deposits) -> ShowerDepth {
        let layers = self.layer_weights.len();
        let depth = |profile: Profile| {
            let rear =
                profile.layers.iter().zip(&self.layer_weights).rev().take((REAR_SHARE * layers as f64).ceil() as usize);
            ShowerDepth {
                start: Some((self.start.variables()[0].compute)(&profile)).filter(|&start| start < layers as f64),
                leakage: Some(rear.map(|(layer, weight)| weight * layer.energy).sum::<f64>() / profile.energy),
            }
        };
        (layers > 1).then(|| self.start.profile(deposits)).flatten().map(depth).unwrap_or_default()
    }
}
