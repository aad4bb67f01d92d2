//! Geant4's showers of single photons, built on first use.

use caloscope_core::{Detector, Grid, Photon, Pileup, Progress, Result, Seed, Split, Stream, refuse};
use rand::{Rng, seq::IndexedRandom};

use super::{
    fixed::FixedShower,
    movable::MovableShower,
    symmetry::{SYMMETRIES, Symmetry},
};
use crate::{
    cache::CachedShots,
    geant4::{DriverTask, Geant4, Shot, Stack},
    names,
    pileup::PhotonSource,
};

/// Geant4's time goes with the energy, so a library has photons worth about this many MeV, within `SIZES`.
const ENERGY_BUDGET: f64 = 2e7;
const SIZES: [f64; 2] = [1e4, 1e5];
/// The most rows or columns of a detector whose showers are moved.
const MAX_SIDE: usize = 256;

pub struct PhotonLibrary {
    pub name: String,
    /// The version that made it.
    pub geant4: String,
    showers: PhotonShowers,
}

enum PhotonShowers {
    /// Where every crystal is like every other, and sees its photons from the same direction.
    Movable(Vec<MovableShower>),
    /// With the symmetries that the detector has.
    Fixed(Vec<FixedShower>, Vec<Symmetry>),
}

impl PhotonLibrary {
    pub fn open(detector: &Detector, source: PhotonSource, seed: Seed, progress: &dyn Progress) -> Result<Self> {
        let detector_stack = Stack::of(detector)?;
        let Pileup { mean_energy, energy_spread, target_distance, .. } = source.pileup;
        let movable = detector_stack.segmentation.is_regular() && target_distance.is_none();
        let stack = if movable {
            Stack { grid: wide_wall(detector)?, task: DriverTask::Detours, ..detector_stack }
        } else {
            detector_stack
        };
        let shot = |index| {
            let mut random = seed.stream("library", index);
            let photon =
                if movable { source.photon_in_middle(&mut random) } else { source.photon(detector, &mut random) };
            Shot::new(vec![photon], &mut random)
        };
        let geant4 = Geant4::find()?;
        let cached = CachedShots {
            kind: "photons",
            subject: &names::photon_subject(source.pileup, seed),
            progress_title: "Building the photon library, once",
            geant4: &geant4,
            stack,
            shots: (ENERGY_BUDGET / mean_energy.0.max(energy_spread.0)).clamp(SIZES[0], SIZES[1]) as u64,
        };
        let mut journal = cached.open(shot, progress)?;
        let records =
            (0..).zip(journal.replay()?).map(|(index, record)| Ok((shot(index).primaries[0].photon(), record?)));
        let showers = if movable {
            let shower =
                |entry: Result<_>| entry.map(|(photon, record)| MovableShower::new(photon, &record, stack.grid));
            PhotonShowers::Movable(records.map(shower).collect::<Result<_>>()?)
        } else {
            let shower = |entry: Result<_>| entry.map(|(photon, record)| FixedShower::new(photon, &record));
            let symmetries = SYMMETRIES.into_iter().filter(|symmetry| symmetry.preserves(detector)).collect();
            PhotonShowers::Fixed(records.map(shower).collect::<Result<_>>()?, symmetries)
        };
        Ok(Self { name: cached.name(), geant4: geant4.version.clone(), showers })
    }

    /// Adds a random shower from a split's part of the library to the `energies` of a grid's cells, and gives its photon.
    pub fn add_one(&self, split: Split, energies: &mut [f32], grid: Grid, random: &mut Stream) -> Photon {
        let any_symmetry =
            |symmetries: &[Symmetry], random: &mut Stream| *symmetries.choose(random).unwrap_or(&SYMMETRIES[0]);
        match &self.showers {
            PhotonShowers::Movable(showers) => {
                let crystal = [grid.columns, grid.rows].map(|cells| random.random_range(0..cells));
                pick(showers, split, random).add_to(energies, grid, crystal, any_symmetry(&SYMMETRIES, random))
            }
            PhotonShowers::Fixed(showers, symmetries) => {
                pick(showers, split, random).add_to(energies, grid, any_symmetry(symmetries, random))
            }
        }
    }
}

/// The splits share the showers in the ratio 8:1:1.
fn pick<'a, T>(showers: &'a [T], split: Split, random: &mut Stream) -> &'a T {
    let tenth = showers.len() / 10;
    &showers[random.random_range(match split {
        Split::Train => 2 * tenth..showers.len(),
        Split::Validation => tenth..2 * tenth,
        Split::Test => 0..tenth,
    })]
}

/// A square wall that covers the detector wherever its middle crystal is put, and however it is turned.
fn wide_wall(detector: &Detector) -> Result<Grid> {
    let grid = detector.grid();
    let side = grid.rows.max(grid.columns);
    if side > MAX_SIDE {
        refuse!("{} is {side} crystals across, and mixing takes at most {MAX_SIDE}. Leave out «fast»", detector.name());
    }
    Ok(Grid { rows: 2 * side - 1, columns: 2 * side - 1, ..grid })
}
