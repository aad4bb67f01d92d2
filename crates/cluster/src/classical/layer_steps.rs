//! The lengths by which the clusters of a detector's layers are linked into showers.

use caloscope_core::{Detector, Section};

use super::showers::{MIN_STEP, Node};
use crate::{
    point_spacing::{cross, length},
    signal::Signal,
};

/// A section with so many layers samples its showers, so their distance tells how large showers are. One of a few long crystals
/// does not.
const SAMPLING_LAYERS: usize = 8;
/// In mm. Planes that are further apart, as two endcaps are, share no shower.
const MAX_GAP: f64 = 500.0;

pub struct LayerSteps<'a> {
    detector: &'a Detector,
    /// Each section's shortest step, in mm.
    steps: Vec<f64>,
    /// In a planar detector, how far each layer moves along z when the gaps before it close to one step.
    shifts: Vec<f64>,
}

impl<'a> LayerSteps<'a> {
    pub fn of(detector: &'a Detector) -> Self {
        let is_planar = detector.is_planar();
        let mut steps = Vec::new();
        let mut shifts = Vec::new();
        let mut depth_before = None;
        for section in detector.sections() {
            let depths = layer_depths(section);
            let mut spacings: Vec<f64> = depths.windows(2).map(|pair| (pair[1] - pair[0]).abs()).collect();
            spacings.sort_by(f64::total_cmp);
            // Only planes can be moved together, so any other layers must be a step apart as they are.
            let counts = depths.len() >= SAMPLING_LAYERS || !is_planar;
            let spacing = spacings.get(spacings.len() / 2).copied().filter(|_| counts).unwrap_or(0.0);
            let step = spacing.max(section.segmentation.pitch()).max(MIN_STEP);
            for depth in depths {
                let gap: f64 = depth - depth_before.replace(depth).unwrap_or(depth);
                let closed = if is_planar && gap.abs() <= MAX_GAP { gap.clamp(-step, step) } else { gap };
                shifts.push(shifts.last().unwrap_or(&0.0) + closed - gap);
            }
            steps.push(step);
        }
        Self { detector, steps, shifts }
    }

    /// A layer's cluster, which has grown from this cell.
    pub fn node(&self, signal: Signal, cell: u32) -> Node {
        let [x, y, z] = signal.position;
        // In single precision, the cells of a ring all have the same size.
        let size = f64::from(area(&self.detector.outline(cell)).sqrt() as f32);
        let step = self.steps[self.detector.section_number(cell)].max(size);
        Node { signal, place: [x, y, z + self.shifts[self.detector.place(cell)[0]]], step }
    }
}

/// Each layer's z, or in a barrel its radius.
fn layer_depths(section: &Section) -> Vec<f64> {
    let depth = |layer: usize| {
        let [x, y, z] = section.segmentation.centre([layer, 0, 0]);
        if section.is_planar() { z } else { x.hypot(y) }
    };
    (0..section.volume[0]).map(depth).collect()
}

fn area(corners: &[[f64; 3]]) -> f64 {
    let from_first = |corner: [f64; 3]| [0, 1, 2].map(|axis| corner[axis] - corners[0][axis]);
    let triangles = corners.windows(2).map(|side| cross(from_first(side[0]), from_first(side[1])));
    length(triangles.fold([0.0; 3], |sum, triangle| [0, 1, 2].map(|axis| sum[axis] + triangle[axis]))) / 2.0
}
