//! The stored showers, built on first use in two steps.
//!
//! Pilot electrons and pions show which soft particles this detector makes. Geant4 then follows each of those to its
//! end, from the middle of a stack that reaches further in every direction than the detector can.

use std::ops::Range;

use caloscope_core::{Detector, Grid, Progress, Result, Stream, refuse};
use rand::Rng;

use super::{
    bins::{Point, ShowerBins},
    pilots::PILOTS,
    soft_particle::SoftParticle,
};
use crate::{
    cache::CachedShots,
    geant4::{DriverTask, Geant4, Segmentation, Shot, Spot, Stack},
    names,
};

/// A species with fewer stored showers is left to Geant4.
const FEWEST_SHOWERS: usize = 256;

/// This is few enough for a shot's text to fit a pipe's buffer.
const PARTICLES_PER_SHOT: usize = 200;

/// The steps of the lattice in a cell's side. Fewer would blur how a track's energy is shared between cells.
const LATTICE: usize = 16;
/// How far energy strayed is stored in units of the detector's width over this.
const STRAY_STEPS: f64 = 64.0;

pub struct FrozenShowers {
    pub name: String,
    /// The PDG codes that it has showers for.
    pub species: Vec<i32>,
    /// The units of a spot's position and of its strays, in mm.
    pub(super) lattice: f32,
    pub(super) stray_unit: f32,
    /// The layer that every stored particle started in.
    pub(super) middle_layer: i32,
    bins: Vec<ShowerBins>,
    showers: Vec<(Point, StoredShower)>,
    spots: Vec<Spot>,
}

struct StoredShower {
    particle: SoftParticle,
    spots: Range<u32>,
}

impl FrozenShowers {
    pub fn open(detector: &Detector, geant4: &Geant4, progress: &dyn Progress) -> Result<Self> {
        let grid = detector.grid();
        let spacing = detector.layer_spacing() as f32;
        let whole_slabs = Stack { segmentation: Segmentation::Slabs, ..Stack::of(detector)? };
        let wide = surroundings(detector)?;
        let lattice = (grid.pitch.0 / LATTICE as f64) as f32;
        let stray_unit = (grid.pitch.0 * grid.rows.min(grid.columns) as f64 / STRAY_STEPS) as f32;
        let mut name = None;
        let mut showers = Vec::new();
        let mut spots = Vec::new();
        for pilots in PILOTS {
            let particles = pilots.soft_particles(whole_slabs, geant4, progress)?;
            let shots: Vec<&[SoftParticle]> = particles.chunks(PARTICLES_PER_SHOT).collect();
            let cached = CachedShots {
                kind: "frozen",
                subject: &names::frozen_subject(particles.len(), pilots.energy),
                progress_title: &format!("Freezing the showers of pilots of {} GeV, once", pilots.energy / 1e3),
                geant4,
                stack: Stack { grid: wide, task: DriverTask::Spots { lattice, stray_unit }, ..whole_slabs },
                shots: shots.len() as u64,
            };
            let shot = |index: u64| {
                let tracks = shots[index as usize].iter().map(|particle| particle.track(grid.layers - 1, spacing));
                Shot::new(tracks.collect(), &mut pilots.seed().stream("frozen", index))
            };
            for (particles, record) in shots.iter().zip(cached.open(shot, progress)?.replay()?) {
                let record = record?;
                let mut end = spots.len() as u32;
                for (&particle, count) in particles.iter().zip(record.spot_counts) {
                    showers.push((particle.coordinates(), StoredShower { particle, spots: end..end + count }));
                    end += count;
                }
                spots.extend(record.spots);
            }
            name.get_or_insert_with(|| cached.name());
        }

        showers.sort_by_key(|(_, stored)| stored.particle.pdg);
        let mut species = Vec::new();
        let mut bins = Vec::new();
        let mut first = 0;
        for same_species in showers.chunk_by_mut(|a, b| a.1.particle.pdg == b.1.particle.pdg) {
            if same_species.len() >= FEWEST_SHOWERS {
                species.push(same_species[0].1.particle.pdg);
                bins.push(ShowerBins::of(same_species, first));
            }
            first += same_species.len();
        }
        let middle_layer = grid.layers as i32 - 1;
        Ok(Self { name: name.unwrap_or_default(), species, lattice, stray_unit, middle_layer, bins, showers, spots })
    }

    /// A random shower from the bin of a particle of one of its `species`.
    pub(super) fn draw_similar(&self, particle: SoftParticle, random: &mut Stream) -> Option<(SoftParticle, &[Spot])> {
        let bins = &self.bins[self.species.iter().position(|&pdg| pdg == particle.pdg)?];
        let (_, StoredShower { particle, spots }) =
            &self.showers[random.random_range(bins.around(particle.coordinates()))];
        Some((*particle, &self.spots[spots.start as usize..spots.end as usize]))
    }
}

/// A grid that covers the detector wherever its middle is put, and however it is turned about z.
fn surroundings(detector: &Detector) -> Result<Grid> {
    let name = detector.name();
    let grid = detector.grid();
    if detector.layer().len() == 1 || grid.layers == 1 {
        refuse!("«fast» needs layers with absorbers, or a [pileup], and {name} has neither. Leave it out");
    }
    let diagonal = (grid.rows as f64).hypot(grid.columns as f64).ceil() as usize;
    let most = i16::MAX as usize / LATTICE;
    if diagonal > most || grid.layers > u8::MAX.into() {
        refuse!("«fast» takes at most 255 layers, and {most} cells from corner to corner. Leave it out for {name}");
    }
    Ok(Grid { layers: 2 * grid.layers - 1, rows: 2 * diagonal, columns: 2 * diagonal, ..grid })
}
