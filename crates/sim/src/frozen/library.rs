//! The stored showers, built on first use in two steps.
//!
//! Pilot electrons and pions show which soft particles this detector makes. Geant4 then follows each of those to its
//! end, from the middle of a stack that reaches further in every direction than the detector can.

use std::ops::Range;

use caloscope_core::{Detector, Grid, Progress, Result, Seed, Stream, refuse};
use rand::Rng;

use super::{
    bins::{Bins, Point},
    soft_limit,
    start::Start,
};
use crate::{
    cache::Cached,
    geant4::{Geant4, Segmentation, Shot, Spot, Stack, Task, Track},
};

/// Photons, electrons, positrons, neutrons, protons and charged pions.
const SPECIES: [i32; 7] = [22, 11, -11, 2112, 2212, 211, -211];
/// A species with fewer stored showers is left to Geant4.
const FEWEST_SHOWERS: usize = 256;

const PILOTS: u64 = 1200;
const PILOT_ENERGY: f32 = 30e3;
/// Few enough for a shot to fit a pipe's buffer.
const PARTICLES_A_SHOT: usize = 200;

/// The steps of the lattice in a cell's side. Fewer would blur how a track's energy is shared between cells.
const LATTICE: usize = 16;
/// The steps of a stray in the detector's width.
const STRAY_STEPS: f64 = 64.0;

pub struct FrozenShowers {
    pub name: String,
    /// The PDG codes that it has showers for.
    pub species: Vec<i32>,
    pub(super) lattice: f32,
    pub(super) stray_unit: f32,
    /// The layer that every stored particle started in.
    pub(super) middle_layer: i32,
    bins: Vec<Bins>,
    showers: Vec<(Point, Stored)>,
    spots: Vec<Spot>,
}

struct Stored {
    start: Start,
    spots: Range<u32>,
}

impl FrozenShowers {
    pub fn open(detector: &Detector, geant4: &Geant4, progress: &dyn Progress) -> Result<Self> {
        let (grid, spacing) = (detector.grid(), detector.layer_spacing() as f32);
        let whole = Stack { segmentation: Segmentation::Slabs, ..Stack::of(detector)? };
        let wide = surroundings(detector)?;
        let starts = soft_particles(whole, geant4, progress)?;

        let lattice = (grid.pitch.0 / LATTICE as f64) as f32;
        let stray_unit = (grid.pitch.0 * grid.rows.min(grid.columns) as f64 / STRAY_STEPS) as f32;
        let shots: Vec<&[Start]> = starts.chunks(PARTICLES_A_SHOT).collect();
        let cached = Cached {
            kind: "frozen",
            subject: &format!("{} soft particles", starts.len()),
            task: "Building the library of frozen showers, once",
            geant4,
            stack: Stack { grid: wide, task: Task::Spots { lattice, stray_unit }, ..whole },
            shots: shots.len() as u64,
        };
        let shot = |index: u64| {
            let tracks = shots[index as usize].iter().map(|start| start.track(grid.layers - 1, spacing));
            Shot::new(tracks.collect(), &mut Seed::default().stream("frozen", index))
        };
        let (mut showers, mut spots) = (Vec::with_capacity(starts.len()), Vec::new());
        for (starts, record) in shots.iter().zip(cached.open(shot, progress)?.replay()?) {
            let (record, mut end) = (record?, spots.len() as u32);
            for (&start, count) in starts.iter().zip(record.spot_counts) {
                showers.push((start.coordinates(), Stored { start, spots: end..end + count }));
                end += count;
            }
            spots.extend(record.spots);
        }

        showers.sort_by_key(|(_, stored)| stored.start.pdg);
        let (mut species, mut bins, mut first) = (Vec::new(), Vec::new(), 0);
        for alike in showers.chunk_by_mut(|a, b| a.1.start.pdg == b.1.start.pdg) {
            if alike.len() >= FEWEST_SHOWERS {
                species.push(alike[0].1.start.pdg);
                bins.push(Bins::of(alike, first));
            }
            first += alike.len();
        }
        let middle_layer = grid.layers as i32 - 1;
        Ok(Self { name: cached.name(), species, lattice, stray_unit, middle_layer, bins, showers, spots })
    }

    /// A random shower from the bin of a particle of one of its `species`.
    pub(super) fn like(&self, start: Start, random: &mut Stream) -> Option<(Start, &[Spot])> {
        let bins = &self.bins[self.species.iter().position(|&pdg| pdg == start.pdg)?];
        let (_, Stored { start, spots }) = &self.showers[random.random_range(bins.around(start.coordinates()))];
        Some((*start, &self.spots[spots.start as usize..spots.end as usize]))
    }
}

/// A grid that covers the detector wherever its middle is put, and however it is turned about z.
fn surroundings(detector: &Detector) -> Result<Grid> {
    let (name, grid) = (detector.name(), detector.grid());
    if detector.layer().len() == 1 || grid.layers == 1 {
        refuse!("--fast needs layers with absorbers, or a [pileup], and {name} has neither. Leave it out");
    }
    let (diagonal, most) = ((grid.rows as f64).hypot(grid.columns as f64).ceil() as usize, i16::MAX as usize / LATTICE);
    if diagonal > most || grid.layers > u8::MAX.into() {
        refuse!("--fast takes at most 255 layers, and {most} cells from corner to corner. Leave it out for {name}");
    }
    Ok(Grid { layers: 2 * grid.layers - 1, rows: 2 * diagonal, columns: 2 * diagonal, ..grid })
}

fn soft_particles(stack: Stack, geant4: &Geant4, progress: &dyn Progress) -> Result<Vec<Start>> {
    let cached = Cached {
        kind: "pilots",
        subject: &format!("{PILOT_ENERGY} MeV, soft below {} MeV", soft_limit(PILOT_ENERGY)),
        task: "Collecting soft particles, once",
        geant4,
        stack: Stack { task: Task::HandOver(&SPECIES), ..stack },
        shots: PILOTS,
    };
    let pilot = |index: u64| {
        let mut random = Seed::default().stream("pilot", index);
        // Two in five are electrons. Most beams meet the face at right angles, but one pilot in four does not.
        let pdg = if index % 5 < 2 { 11 } else { -211 };
        let angle: f32 = if index.is_multiple_of(4) { random.random_range(0.0..60.0) } else { 0.0 };
        let (across, along) = angle.to_radians().sin_cos();
        // From the side that it leans away from, so that its shower stays inside.
        let x = -across * stack.grid.half_size()[0] as f32;
        let position = [x, 0.0, Track::entrance(stack.detector)];
        let track = Track { pdg, energy: PILOT_ENERGY, position, direction: [across, 0.0, along] };
        Shot::new(vec![track], &mut random).soft_below(soft_limit(PILOT_ENERGY))
    };
    let mut starts = Vec::new();
    for record in cached.open(pilot, progress)?.replay()? {
        starts.extend(record?.soft.iter().map(|track| Start::of(track, stack.detector.layer_spacing() as f32).0));
    }
    Ok(starts)
}
