//! Puts stored showers in the place of soft particles: tilted to their angle, turned to their azimuth, and moved.
//!
//! In the library's wide stack, some energy leaves what will be the detector and scatters back. Each spot knows how
//! far its energy strayed, and counts only if that lies within the detector.

use std::f32::consts::FRAC_PI_2;

use caloscope_core::{Cell, Detector, Grid, Stream};
use rand::Rng;

use super::{FrozenShowers, soft_particle::SoftParticle};
use crate::geant4::{Record, Spot, Track};

pub struct ShowerPlacer<'a> {
    library: &'a FrozenShowers,
    grid: Grid,
    face: Vec<bool>,
    layer_spacing: f32,
    /// How far through its layer the middle of the sensitive slab is.
    sensitive_depth: f32,
    /// Half the gap between cells, in pitches.
    margin: f32,
    /// The energy in every cell. All are zero between events.
    energies: Vec<f32>,
    /// The cells that have energy.
    lit: Vec<u32>,
}

impl<'a> ShowerPlacer<'a> {
    pub fn new(library: &'a FrozenShowers, detector: &'a Detector) -> Self {
        let grid = detector.grid();
        let spacing = detector.layer_spacing();
        let mut slabs = detector.layer().iter();
        let before: f64 = slabs.clone().take_while(|slab| !slab.sensitive).map(|slab| slab.thickness.0).sum();
        let middle = before + slabs.find(|slab| slab.sensitive).map_or(0.0, |slab| slab.thickness.0 / 2.0);
        Self {
            library,
            grid,
            face: detector.face(),
            layer_spacing: spacing as f32,
            sensitive_depth: (middle / spacing) as f32,
            margin: (detector.gap().0 / grid.pitch.0 / 2.0) as f32,
            energies: vec![0.0; grid.cell_count()],
            lit: Vec::new(),
        }
    }

    /// The deposits of a shot and of its soft particles together, sorted by cell.
    pub fn cells(&mut self, record: &Record, random: &mut Stream) -> Vec<Cell> {
        record.deposits.iter().for_each(|deposit| self.add(deposit.index as usize, deposit.energy));
        record.soft.iter().for_each(|track| self.replace(track, random));
        self.lit.sort_unstable();
        let take = |index: u32| Cell { index, energy: std::mem::take(&mut self.energies[index as usize]) };
        self.lit.drain(..).map(take).collect()
    }

    fn add(&mut self, index: usize, energy: f32) {
        if self.energies[index] == 0.0 && energy > 0.0 {
            self.lit.push(index as u32);
        }
        self.energies[index] += energy;
    }

    fn replace(&mut self, track: &Track, random: &mut Stream) {
        let library = self.library;
        let Grid { layers, rows, columns, pitch } = self.grid;
        let (particle, start_layer) = SoftParticle::of(track, self.layer_spacing);
        let Some((stored, spots)) = library.draw_similar(particle, random).filter(|(_, spots)| !spots.is_empty())
        else {
            return;
        };

        // Lengths across are in pitches from here on, and positions are from the grid's corner.
        let pitch = pitch.0 as f32;
        let origin = [0, 1].map(|axis| track.position[axis] / pitch + [columns, rows][axis] as f32 / 2.0);
        let lattice = library.lattice / pitch;
        let spacing = self.layer_spacing / pitch;
        let azimuth = track.direction[1].atan2(track.direction[0]);
        let (sin_tilt, cos_tilt) = (particle.angle - stored.angle).sin_cos();
        let (sin, cos) = azimuth.sin_cos();
        let mirror: i32 = if random.random() { 1 } else { -1 };
        // Strays are known in four directions only, so they turn by the nearest right angle.
        let quarters = (azimuth / FRAC_PI_2).round() as i32;
        let stray_towards = [0, 1, 2, 3].map(|side: i32| (mirror * (side - quarters)).rem_euclid(4) as usize);
        let scale = particle.scale_from(stored);

        for &Spot { x, y, layer, strays, before, after, energy } in spots {
            let layers_on = i32::from(layer) - library.middle_layer;
            let layer = start_layer + layers_on;
            if layer < before.into() || layer + i32::from(after) >= layers as i32 {
                continue;
            }
            let along = (layers_on as f32 + self.sensitive_depth - stored.depth) * spacing;
            // u points along the azimuth, and v across it.
            let u = f32::from(x) * lattice * cos_tilt + along * sin_tilt;
            let v = (mirror * i32::from(y)) as f32 * lattice;
            let at = [origin[0] + u * cos - v * sin, origin[1] + u * sin + v * cos];
            if let Some(cell) = self.cell_at(at)
                && at.iter().all(|at| (self.margin..=1.0 - self.margin).contains(&at.fract()))
                && (strays == [0; 4] || self.stayed_inside([origin, at], stray_towards.map(|side| strays[side])))
            {
                self.add(layer as usize * rows * columns + cell, energy * scale);
            }
        }
    }

    /// Whether energy stayed in the detector between two `ends`, beyond which it strayed so far towards +x, +y, -x and -y.
    fn stayed_inside(&self, ends: [[f32; 2]; 2], strays: [u8; 4]) -> bool {
        let unit = self.library.stray_unit / self.grid.pitch.0 as f32;
        [(0, 1.0), (1, 1.0), (0, -1.0), (1, -1.0)].into_iter().zip(strays).all(|((axis, sign), stray)| {
            let mut furthest = ends[usize::from(sign * ends[1][axis] > sign * ends[0][axis])];
            furthest[axis] += sign * f32::from(stray) * unit;
            self.cell_at(furthest).is_some()
        })
    }

    /// The index within a layer of the cell at a position, if there is a cell.
    fn cell_at(&self, [x, y]: [f32; 2]) -> Option<usize> {
        let (column, row) = (x as usize, y as usize);
        let is_inside = x >= 0.0 && y >= 0.0 && column < self.grid.columns && row < self.grid.rows;
        is_inside.then(|| row * self.grid.columns + column).filter(|&cell| self.face[cell])
    }
}
