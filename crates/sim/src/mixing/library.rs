//! Geant4's showers of single particles, which are photons unless the source says otherwise. It is built on first use.

use caloscope_core::{Grid, Particle, Photon, Progress, Result, Seed, Split, Stream, Symmetry, refuse};
use rand::{Rng, seq::IndexedRandom};

use super::{
    fixed::FixedShower,
    movable::{MovableShower, Move},
};
use crate::{
    cache::{CachedShots, LIBRARY_TIME_BIN},
    geant4::{DriverTask, Geant4, Record, Shot, Stack},
    names,
    source::ParticleSource,
    sums::CellSums,
};

/// Geant4's time goes with the energy, so a library has photons worth about this many MeV, within `SIZES`.
const ENERGY_BUDGET: f64 = 2e7;
const SIZES: [f64; 2] = [1e4, 1e5];
/// The most rows or columns of a detector whose showers are moved.
const MAX_SIDE: usize = 256;
/// In crystals along x and y: how far a particle lands from the photon that it is beside.
const PAIR_REACH: f64 = 3.5;
/// So many places are tried for it.
const PAIR_TRIES: usize = 200;

pub struct PhotonLibrary {
    pub name: String,
    /// The version that made it.
    pub geant4: String,
    showers: PhotonShowers,
    /// The kinetic energy of each shower's particle.
    energies: Vec<f32>,
}

enum PhotonShowers {
    /// Where every crystal of this grid is like every other, and sees its photons from the same direction.
    Movable(Vec<MovableShower>, Grid),
    /// With the symmetries that a wall of squares and its source have.
    Fixed(Vec<FixedShower>, Option<(Grid, Vec<Symmetry>)>),
}

/// When and where a particle comes.
#[derive(Clone, Copy)]
pub struct Arrival {
    /// In ns after time 0.
    pub delay: f32,
    /// A photon that it lands close to, in a wall of squares.
    pub beside: Option<Photon>,
}

/// A particle that has been added to an event.
pub struct MixedParticle {
    pub energy: f32,
    /// Those that it sent to the face: itself, if it is one.
    pub photons: Vec<Photon>,
}

impl PhotonLibrary {
    pub fn open(source: &ParticleSource, seed: Seed, progress: &dyn Progress) -> Result<Self> {
        let detector = &source.detector;
        let mut stack = Stack { upstream: source.upstream(), ..Stack::of(detector)? };
        stack.time_bin = stack.time_bin.and(Some(LIBRARY_TIME_BIN));
        let grid = detector.square_grid().filter(|grid| grid.layers == 1 && !source.beam.is_inclined());
        let is_uniform = stack.sections[0].is_regular() && source.beam.target_distance.is_none();
        let movable_in = grid.filter(|_| is_uniform && source.particle == Particle::PHOTON);
        let wall = movable_in.map(|grid| wide_wall(detector.name(), grid)).transpose()?;
        if let Some(wall) = wall {
            stack.sections[0].widened = Some(wall.half_size());
            stack.task = DriverTask::Detours(wall);
        }
        let shot = |index| {
            let random = &mut seed.stream("library", index);
            let primary = if wall.is_some() { source.primary_in_middle(random) } else { source.primary(random) };
            Shot::new(vec![primary], random)
        };
        let geant4 = Geant4::find()?;
        let cached = CachedShots {
            kind: "photons",
            subject: &names::photon_subject(source, seed),
            progress_title: "Building the photon library, once",
            geant4: &geant4,
            stack,
            shots: (ENERGY_BUDGET / source.energies.scale()).clamp(SIZES[0], SIZES[1]) as u64,
        };
        let mut showers = match movable_in {
            Some(grid) => PhotonShowers::Movable(Vec::new(), grid),
            None => {
                let symmetries =
                    |grid| Symmetry::ALL.into_iter().filter(|turn| turn.preserves(detector, grid)).collect();
                PhotonShowers::Fixed(Vec::new(), grid.map(|grid| (grid, symmetries(grid))))
            }
        };
        let mut energies = Vec::new();
        for (index, record) in (0..).zip(cached.open(shot, progress)?.replay()?) {
            let record = record?;
            let primaries = shot(index).primaries;
            energies.push(primaries[0].track.energy);
            showers.push(source.photons(&primaries, &record.photons), &record, wall);
        }
        Ok(Self { name: cached.name(), geant4: geant4.version.clone(), showers, energies })
    }

    /// Adds a random shower from a split's part of the library to the `sums`.
    pub fn add_one(&self, split: Split, sums: &mut CellSums, arrival: Arrival, random: &mut Stream) -> MixedParticle {
        let delay = arrival.delay;
        let any_symmetry =
            |symmetries: &[Symmetry], random: &mut Stream| *symmetries.choose(random).unwrap_or(&Symmetry::ALL[0]);
        let (number, mut photons) = match &self.showers {
            PhotonShowers::Movable(showers, grid) => {
                let crystal = draw_until(
                    || [grid.columns, grid.rows].map(|cells| random.random_range(0..cells)),
                    |&[column, row]| arrival.allows(*grid, grid.centre(row, column)),
                );
                let number = pick(showers.len(), split, random);
                let symmetry = any_symmetry(&Symmetry::ALL, random);
                (number, vec![showers[number].add_to(sums, *grid, Move { crystal, symmetry, delay })])
            }
            PhotonShowers::Fixed(showers, turns) => {
                let draw = || {
                    let number = pick(showers.len(), split, random);
                    (number, turns.as_ref().map(|(grid, symmetries)| (*grid, any_symmetry(symmetries, random))))
                };
                let (number, turn) = draw_until(draw, |&(number, turn)| {
                    turn.zip(showers[number].first_photon()).is_none_or(|((grid, symmetry), photon)| {
                        let Photon { x, y, .. } = symmetry.photon(photon);
                        arrival.allows(grid, [x.into(), y.into()])
                    })
                });
                (number, showers[number].add_to(sums, turn, delay))
            }
        };
        photons.iter_mut().filter_map(|photon| photon.time.as_mut()).for_each(|time| *time += delay);
        MixedParticle { energy: self.energies[number], photons }
    }
}

impl Arrival {
    fn allows(self, grid: Grid, [x, y]: [f64; 2]) -> bool {
        self.beside.is_none_or(|other| {
            (x - f64::from(other.x)).abs().max((y - f64::from(other.y)).abs()) <= PAIR_REACH * grid.pitch.0
        })
    }
}

/// The first draw that suits, or else the last.
fn draw_until<T>(mut draw: impl FnMut() -> T, suits: impl Fn(&T) -> bool) -> T {
    std::iter::repeat_with(&mut draw).take(PAIR_TRIES).find(suits).unwrap_or_else(draw)
}

impl PhotonShowers {
    /// `wall` is what movable showers were simulated in.
    fn push(&mut self, photons: Vec<Photon>, record: &Record, wall: Option<Grid>) {
        match self {
            Self::Movable(showers, _) => showers.extend(wall.map(|wall| MovableShower::new(photons[0], record, wall))),
            Self::Fixed(showers, _) => showers.push(FixedShower::new(photons, record)),
        }
    }
}

/// The splits share the showers in the ratio 8:1:1.
fn pick(showers: usize, split: Split, random: &mut Stream) -> usize {
    let tenth = showers / 10;
    random.random_range(match split {
        Split::Train => 2 * tenth..showers,
        Split::Validation => tenth..2 * tenth,
        Split::Test => 0..tenth,
    })
}

/// A square wall that covers the detector wherever its middle crystal is put, and however it is turned.
fn wide_wall(name: &str, grid: Grid) -> Result<Grid> {
    let side = grid.rows.max(grid.columns);
    if side > MAX_SIDE {
        refuse!("{name} is {side} crystals across, and mixing takes at most {MAX_SIDE}. Leave out «fast»");
    }
    Ok(Grid { rows: 2 * side - 1, columns: 2 * side - 1, ..grid })
}
