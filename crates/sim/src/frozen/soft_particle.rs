//! What a soft particle's shower depends on, in a stack that is the same at every x and y and in every layer.

use crate::geant4::Track;

const ELECTRON_MASS: f32 = 0.511;

#[derive(Clone, Copy, Debug)]
pub struct SoftParticle {
    pub pdg: i32,
    pub energy: f32,
    /// From the z axis.
    pub angle: f32,
    /// How far through its layer it is, from 0 to 1.
    pub depth: f32,
}

impl SoftParticle {
    /// Also gives the layer that the track is in.
    pub fn of(track: &Track, layer_spacing: f32) -> (Self, i32) {
        let [x, y, z] = track.direction;
        let layers = track.position[2] / layer_spacing;
        let particle = Self { pdg: track.pdg, energy: track.energy, angle: x.hypot(y).atan2(z), depth: layers.fract() };
        (particle, layers as i32)
    }

    /// On the axis in a layer, and leaning towards +x.
    pub fn track(self, layer: usize, layer_spacing: f32) -> Track {
        let (across, along) = self.angle.sin_cos();
        let position = [0.0, 0.0, (layer as f32 + self.depth) * layer_spacing];
        Track { pdg: self.pdg, energy: self.energy, position, direction: [across, 0.0, along] }
    }

    /// Its energy, angle and depth, scaled so that a step of 1 in any of them changes a shower about equally.
    pub fn coordinates(self) -> [f32; 3] {
        [self.energy.ln() / 0.15, self.angle / 0.2, self.depth / 0.25]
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
