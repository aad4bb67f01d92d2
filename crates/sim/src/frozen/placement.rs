//! Puts stored showers in the place of soft particles: tilted to their angle, turned to their azimuth, and moved.
//!
//! In the library's wide stack, some energy leaves what will be the detector and scatters back. Each spot knows how
//! far its energy strayed, and counts only if that lies within the detector.

use std::f32::consts::FRAC_PI_2;

use caloscope_core::{Detector, Pulse, Section, Stream};
use rand::Rng;

use super::{FrozenShowers, layout::Layout, library::FrozenShower, soft_particle::SoftParticle};
use crate::{
    geant4::{Record, SoftTime, Spot, Track},
    sums::CellSums,
};

/// In mm/ns.
const SPEED_OF_LIGHT: f32 = 299.792;
/// In pitches. A position on the border between two cells belongs to the upper one.
const NUDGE: f64 = 1e-9;

pub struct ShowerPlacer<'a> {
    library: &'a FrozenShowers,
    faces: Vec<Face<'a>>,
    sums: CellSums,
}

/// A section as seen along z. Positions on it are in its pitches, from its corner.
struct Face<'a> {
    section: &'a Section,
    pitch: f64,
    /// Where the axis is.
    axis: [f32; 2],
    /// In mm, for the even layers and for the odd ones.
    half_sizes: [[f64; 2]; 2],
}

impl<'a> ShowerPlacer<'a> {
    pub fn new(library: &'a FrozenShowers, detector: &'a Detector) -> Self {
        Self { library, faces: detector.sections().iter().map(Face::of).collect(), sums: CellSums::new(detector) }
    }

    /// The deposits of a shot and of its soft particles together, sorted by cell.
    pub fn deposits(&mut self, record: &Record, random: &mut Stream) -> Vec<Pulse> {
        record.pulses().for_each(|deposit| self.sums.add(deposit));
        let timeless = SoftTime { time: 0.0, left: f32::INFINITY };
        let times = record.times.soft.iter().copied().chain(std::iter::repeat(timeless));
        let library = self.library;
        // All showers are drawn before any is placed, so that the CPU waits for several at once.
        let particles: Vec<_> = record.soft.iter().map(|track| SoftParticle::of(track, &library.layout)).collect();
        let showers = library.draw_similar(&particles, random);
        for (((track, particle), shower), stopped) in record.soft.iter().zip(particles).zip(showers).zip(times) {
            if let Some(shower) = shower.filter(|shower| !shower.spots.is_empty()) {
                self.place(shower, track, particle, stopped, random);
            }
        }
        self.sums.take()
    }

    fn place(
        &mut self,
        shower: FrozenShower,
        track: &Track,
        particle: SoftParticle,
        stopped: SoftTime,
        random: &mut Stream,
    ) {
        let layout = &self.library.layout;
        let stored = shower.particle;
        let own = layout.sections[particle.section];
        let face = &self.faces[particle.section];

        // Lengths across are in the pitches of the particle's section from here on.
        let pitch = face.pitch as f32;
        let origin = [0, 1].map(|axis| track.position[axis] / pitch + face.axis[axis]);
        let azimuth = track.direction[1].atan2(track.direction[0]);
        let (sin_tilt, cos_tilt) = (particle.angle - stored.angle).sin_cos();
        let (sin, cos) = azimuth.sin_cos();
        let mirror: i32 = if random.random() { 1 } else { -1 };
        // Strays are known in four directions only, so they turn by the nearest right angle.
        let quarters = (azimuth / FRAC_PI_2).round() as i32;
        let stray_towards = [0, 1, 2, 3].map(|side: i32| (mirror * (side - quarters)).rem_euclid(4) as usize);
        let scale = particle.scale_from(stored);

        for (number, spot @ &Spot { x, y, strays, energy, .. }) in shower.spots.iter().enumerate() {
            let Some(SpotLayers { section, stored_in, placed_in }) = SpotLayers::of(spot, [stored, particle], layout)
            else {
                continue;
            };
            let target = layout.sections[section];
            let along = if section == particle.section {
                ((stored_in - stored.layer) as f32 + own.sensitive_depth - stored.depth) * (own.spacing / pitch)
            } else {
                (target.z(stored_in, target.sensitive_depth) - own.z(stored.layer, stored.depth)) / pitch
            };
            // u points along the azimuth, and v across it.
            let lattice = target.lattice / pitch;
            let u = f32::from(x) * lattice * cos_tilt + along * sin_tilt;
            let v = (mirror * i32::from(y)) as f32 * lattice;
            let at = [origin[0] + u * cos - v * sin, origin[1] + u * sin + v * cos];

            let target_face = &self.faces[section];
            let wider = if target_face.half_sizes[0] > face.half_sizes[0] { target_face } else { face };
            let strays = stray_towards.map(|side| f32::from(strays[side]) * (layout.stray_unit / pitch));
            if strays != [0.0; 4]
                && !furthest_points([origin, at], strays).all(|point| wider.has_slabs(0, face.in_mm(point)))
            {
                continue;
            }
            let point = face.in_mm(at);
            for layer in placed_in.into_iter().flatten() {
                let delay = shower.times.map_or(0.0, |times| {
                    // At a border the spot moves less far than its particle, and light takes time for the difference.
                    let flight =
                        (target.z(layer, target.sensitive_depth) - own.z(particle.layer, particle.depth)).abs();
                    (times[number] + (flight - along.abs() * pitch) / SPEED_OF_LIGHT).max(0.0)
                });
                if let Some(index) =
                    target_face.cell((layer - target.first) as usize, point).filter(|_| delay <= stopped.left)
                {
                    self.sums.add(Pulse { index, energy: energy * scale, time: stopped.time + delay });
                }
            }
        }
    }
}

/// Where along the detector a spot is. Layers are counted through all sections.
struct SpotLayers {
    section: usize,
    stored_in: i32,
    /// The layer that it moves to, and its own if it stays there.
    placed_in: [Option<i32>; 2],
}

impl SpotLayers {
    /// `None` if its energy has been beyond either end of the detector.
    #[inline]
    fn of(spot: &Spot, [stored, particle]: [SoftParticle; 2], layout: &Layout) -> Option<Self> {
        let stored_in = i32::from(spot.layer) - layout.layers_before;
        let section = layout.section_of(stored_in);
        let own = layout.sections[particle.section];
        let is_first = particle.section == 0;
        let is_last = own.last == layout.last_layer();

        // Only the particle's own section moves with it.
        let shift = particle.layer - stored.layer;
        let lowest = stored_in - i32::from(spot.before) + if is_first { shift } else { 0 };
        let highest = stored_in + i32::from(spot.after) + if is_last { shift } else { 0 };
        if lowest < 0 || highest > layout.last_layer() {
            return None;
        }
        if section != particle.section {
            return Some(Self { section, stored_in, placed_in: [None, Some(stored_in)] });
        }
        // Moving away from a border would leave layers empty, so those keep their own spots. They also do when the shower
        // moves towards it, so that the errors of the two cancel.
        let stays = |layer: i32| {
            let is_at_front = !is_first && layer < (own.first + shift.abs()).min(stored.layer).min(particle.layer);
            is_at_front || (!is_last && layer > (own.last - shift.abs()).max(stored.layer).max(particle.layer))
        };
        let moved = Some(stored_in + shift).filter(|&layer| (own.first..=own.last).contains(&layer) && !stays(layer));
        let stayed = Some(stored_in).filter(|&layer| (own.first..=own.last).contains(&layer) && stays(layer));
        Some(Self { section, stored_in, placed_in: [moved, stayed] })
    }
}

/// Where energy has been that strayed so far beyond its two `ends`, towards +x, +y, -x and -y.
fn furthest_points(ends: [[f32; 2]; 2], strays: [f32; 4]) -> impl Iterator<Item = [f32; 2]> {
    [(0, 1.0), (1, 1.0), (0, -1.0), (1, -1.0)].into_iter().zip(strays).map(move |((axis, sign), stray)| {
        let mut furthest = ends[usize::from(sign * ends[1][axis] > sign * ends[0][axis])];
        furthest[axis] += sign * stray;
        furthest
    })
}

impl<'a> Face<'a> {
    fn of(section: &'a Section) -> Self {
        let pitch = section.segmentation.pitch();
        let half_sizes = [0, 1].map(|layer| section.segmentation.half_size(layer).unwrap_or_default());
        Self { section, pitch, axis: half_sizes[0].map(|half| (half / pitch) as f32), half_sizes }
    }

    #[inline]
    fn in_mm(&self, position: [f32; 2]) -> [f64; 2] {
        [0, 1].map(|axis| (f64::from(position[axis]) - f64::from(self.axis[axis]) + NUDGE) * self.pitch)
    }

    #[inline]
    fn is_within_edges(&self, layer: usize, [x, y]: [f64; 2]) -> bool {
        let [half_x, half_y] = self.half_sizes[layer % 2];
        x.abs() < half_x && y.abs() < half_y
    }

    /// Whether a point in mm is neither beyond the edges nor in a hole.
    #[inline]
    fn has_slabs(&self, layer: usize, [x, y]: [f64; 2]) -> bool {
        let section = self.section;
        let located = || section.segmentation.locate([x, y, section.depths.of_layer(layer)]);
        self.is_within_edges(layer, [x, y])
            && (section.face.is_none() || located().is_some_and(|located| section.has_cell(located.place)))
    }

    #[inline]
    fn cell(&self, layer: usize, point: [f64; 2]) -> Option<u32> {
        self.is_within_edges(layer, point).then(|| self.section.cell_under(layer, point))?
    }
}
