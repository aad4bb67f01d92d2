//! What a soft particle's shower depends on, in sections that are the same at every x and y and in every layer.

use super::{bins::Point, layout::Layout};
use crate::geant4::Track;

const ELECTRON_MASS: f32 = 0.511;

#[derive(Clone, Copy, Debug)]
pub struct SoftParticle {
    pub pdg: i32,
    pub energy: f32,
    /// From the z axis.
    pub angle: f32,
    pub section: usize,
    /// Counted through all sections.
    pub layer: i32,
    /// How far through its layer it is, from 0 to 1.
    pub depth: f32,
}

impl SoftParticle {
    pub fn of(track: &Track, layout: &Layout) -> Self {
        let [x, y, z] = track.direction;
        let section = layout.sections[1..].partition_point(|section| section.front <= track.position[2]);
        let own = layout.sections[section];
        let layers = (track.position[2] - own.front) / own.spacing;
        let angle = x.hypot(y).atan2(z);
        Self {
            pdg: track.pdg,
            energy: track.energy,
            angle,
            section,
            layer: own.first + layers as i32,
            depth: layers.fract(),
        }
    }

    /// As the library has it. In a single section, all layers are alike.
    pub fn stored(self, layout: &Layout) -> Self {
        if layout.sections.len() == 1 { Self { layer: 0, ..self } } else { self }
    }

    /// On the axis of the library's stack, and leaning towards +x.
    pub fn track(self, layout: &Layout) -> Track {
        let own = layout.sections[self.section];
        let layer = self.layer - own.first + if self.section == 0 { layout.layers_before } else { 0 };
        let (across, along) = self.angle.sin_cos();
        let position = [0.0, 0.0, own.stored_front + (layer as f32 + self.depth) * own.spacing];
        Track { pdg: self.pdg, energy: self.energy, position, direction: [across, 0.0, along] }
    }

    /// Its layer, energy, angle and depth, scaled so that a step of 1 in any of them changes a shower about equally.
    ///
    /// The layer matters only for what gets into another section. So it counts most near a border, and more for the one
    /// that showers head for.
    pub fn coordinates(self, layout: &Layout) -> Point {
        let own = layout.sections[self.section];
        let distance = |layers: i32| (layers.max(0) as f32).ln_1p();
        let from_front = if self.section > 0 { distance(self.layer - own.first) / 0.5 } else { 0.0 };
        let from_back = if own.last < layout.last_layer() { distance(own.last - self.layer) / 0.15 } else { 0.0 };
        [from_front - from_back, self.energy.ln() / 0.15, self.angle / 0.2, self.depth / 0.25]
    }

    /// What the deposits of a stored shower are multiplied by to stand for this one's. An electromagnetic shower's go
    /// with its energy. A hadron's do not, and scaling them would move the MIP peak.
    pub fn scale_from(self, stored: Self) -> f32 {
        match self.pdg {
            11 | 22 => self.energy / stored.energy,
            -11 => (self.energy + 2.0 * ELECTRON_MASS) / (stored.energy + 2.0 * ELECTRON_MASS),
            _ => 1.0,
        }
    }
}
