//! The numbers that describe an event in a comparison.

use caloscope_core::{Geometry, ReadoutKind, Section};
use caloscope_shower::{ShowerFrame, VARIABLES, Variable, VariableSet};
use caloscope_task::frame::FramedHit;

use super::ComparedEvent;
use crate::BinScale;

/// The variables that mean something without depth.
const VARIABLES_WITHOUT_DEPTH: [&str; 5] = ["shower_density", "hits", "shower_radius", "fd_1", "fd_6"];

/// The shower variables and the total energy. A wall of crystals has no variables of depth, and its highest cell instead.
pub struct EventQuantities {
    pub(super) geometry: Geometry,
    pub(super) frame: ShowerFrame,
    pub(super) has_depth: bool,
    variables: VariableSet,
    /// Without a threshold most cells near a shower are hit, so only their energies show its shape.
    weighs_by_energy: bool,
}

impl EventQuantities {
    pub fn of(geometry: &Geometry) -> Self {
        let detector = geometry.detector();
        let has_depth = detector.is_none_or(|detector| detector.layers() > 1);
        let applies = |variable: &Variable| has_depth || VARIABLES_WITHOUT_DEPTH.contains(&variable.name);
        let reads_everything = |section: &Section| {
            section.response.readout == ReadoutKind::Analogue && section.response.threshold.0 == 0.0
        };
        Self {
            geometry: geometry.clone(),
            frame: ShowerFrame::new(geometry),
            has_depth,
            variables: VariableSet::new(geometry, &Vec::from_iter(VARIABLES.iter().copied().filter(applies))),
            weighs_by_energy: has_depth
                && detector.is_none_or(|detector| detector.sections().iter().all(reads_everything)),
        }
    }

    pub fn geometry(&self) -> &Geometry {
        &self.geometry
    }

    /// Each one's name and scale.
    pub(super) fn names(&self) -> Vec<(&'static str, BinScale)> {
        let mut names = vec!["energy"];
        names.extend(self.has_highest_cell().then_some("highest_cell"));
        names.extend(self.weighs_by_energy.then_some(["mean_depth", "mean_radius"]).into_iter().flatten());
        let variables = self.variables.variables().iter().map(|variable| (variable.name, BinScale::of(variable)));
        variables.chain(names.into_iter().map(|name| (name, BinScale::Linear))).collect()
    }

    pub(super) fn measure(&self, event: &ComparedEvent) -> Vec<f32> {
        let mut values = self.variables.measure(&event.deposits);
        values.push(event.energy as f32);
        values.extend(self.has_highest_cell().then(|| event.deposits.energies().fold(0.0, f32::max)));
        if self.weighs_by_energy {
            let hits = self.frame.place(&event.deposits).hits;
            let centre = self.centre(&hits);
            values.push(mean(&hits, |hit| hit.depth) as f32);
            values.push(mean(&hits, |hit| radius(hit, centre)) as f32);
        }
        values
    }

    /// The event's centre of gravity. A wall of crystals sees many showers at once, so there it is the highest cell.
    pub(super) fn centre(&self, hits: &[FramedHit]) -> [f64; 2] {
        match hits.iter().max_by(|a, b| a.energy.total_cmp(&b.energy)) {
            Some(highest) if !self.has_depth => highest.across,
            _ => [0, 1].map(|axis| mean(hits, |hit| hit.across[axis])),
        }
    }

    fn has_highest_cell(&self) -> bool {
        !self.has_depth || self.weighs_by_energy
    }
}

pub(super) fn radius(hit: &FramedHit, [x, y]: [f64; 2]) -> f64 {
    (hit.across[0] - x).hypot(hit.across[1] - y)
}

/// Weighted by energy.
fn mean(hits: &[FramedHit], of: impl Fn(&FramedHit) -> f64) -> f64 {
    let total: f64 = hits.iter().map(|hit| f64::from(hit.energy)).sum();
    hits.iter().map(|hit| f64::from(hit.energy) * of(hit)).sum::<f64>() / total
}
