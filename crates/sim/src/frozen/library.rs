//! The stored showers, built on first use in two steps.
//!
//! Pilot electrons and pions show which soft particles this detector makes. Geant4 then follows each of those to its
//! end, from the middle of a stack that reaches further in every direction than the detector can.

use std::ops::Range;

use caloscope_core::{Detector, Grid, Progress, Result, Stream, refuse};
use rand::Rng;

use super::{
    bins::{Bins, Point},
    pilots::PILOTS,
    start::Start,
};
use crate::{
    cache::Cached,
    geant4::{Geant4, Segmentation, Shot, Spot, Stack, Task},
};

/// A species with fewer stored showers is left to Geant4.
const FEWEST_SHOWERS: usize = 256;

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
        let lattice = (grid.pitch.0 / LATTICE as f64) as f32;
        let stray_unit = (grid.pitch.0 * grid.rows.min(grid.columns) as f64 / STRAY_STEPS) as f32;
        let (mut name, mut showers, mut spots) = (None, Vec::new(), Vec::new());
        for pilots in PILOTS {
            let starts = pilots.soft_particles(whole, geant4, progress)?;
            let shots: Vec<&[Start]> = starts.chunks(PARTICLES_A_SHOT).collect();
            let cached = Cached {
                kind: "frozen",
                subject: &format!("{} soft particles of pilots of {} MeV", starts.len(), pilots.energy),
                task: &format!("Freezing the showers of pilots of {} GeV, once", pilots.energy / 1e3),
                geant4,
                stack: Stack { grid: wide, task: Task::Spots { lattice, stray_unit }, ..whole },
                shots: shots.len() as u64,
            };
            let shot = |index: u64| {
                let tracks = shots[index as usize].iter().map(|start| start.track(grid.layers - 1, spacing));
                Shot::new(tracks.collect(), &mut pilots.seed().stream("frozen", index))
            };
            for (starts, record) in shots.iter().zip(cached.open(shot, progress)?.replay()?) {
                let (record, mut end) = (record?, spots.len() as u32);
                for (&start, count) in starts.iter().zip(record.spot_counts) {
                    showers.push((start.coordinates(), Stored { start, spots: end..end + count }));
                    end += count;
                }
                spots.extend(record.spots);
            }
            name.get_or_insert_with(|| cached.name());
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
        Ok(Self { name: name.unwrap_or_default(), species, lattice, stray_unit, middle_layer, bins, showers, spots })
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
