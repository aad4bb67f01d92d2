//! The showers whose soft particles fill the library. Only a particle like one of theirs can be replaced well.

use std::ops::Range;

use caloscope_core::{Progress, Result, Seed};
use rand::Rng;

use super::soft_limits;
use crate::{
    cache::CachedShots,
    geant4::{DriverTask, Geant4, Shot, SoftLimits, Stack, Track},
    names,
};

/// Photons, electrons, positrons, neutrons, protons and charged pions.
const SPECIES: [i32; 7] = [22, 11, -11, 2112, 2212, 211, -211];

/// From this energy in MeV on, pilots get through all sections.
const ENERGETIC: f32 = 30e3;

/// The first supply the hadrons of a few GeV alone. Energetic parents send their children forwards. Soft beams and the
/// surroundings of holes hand over particles at wide angles too, and the softer pilots supply those.
#[rustfmt::skip]
pub const PILOTS: [Pilots; 4] = [
    Pilots { number: 3, energy: 60e3, supplies: 1e3..6e3, count: 450, electrons_in_five: 0, one_inclined_in: 3, max_angle: 60.0 },
    Pilots { number: 0, energy: 30e3, supplies: 0.0..1e3, count: 1200, electrons_in_five: 2, one_inclined_in: 4, max_angle: 60.0 },
    Pilots { number: 1, energy: 2e3, supplies: 0.0..200.0, count: 2000, electrons_in_five: 4, one_inclined_in: 2, max_angle: 60.0 },
    Pilots { number: 2, energy: 30.0, supplies: 0.0..3.0, count: 30_000, electrons_in_five: 5, one_inclined_in: 1, max_angle: 85.0 },
];

pub struct Pilots {
    number: u64,
    /// In MeV.
    pub energy: f32,
    /// The kinetic energies of the soft particles that are stored.
    supplies: Range<f32>,
    count: u64,
    /// The others are pions.
    electrons_in_five: u64,
    one_inclined_in: u64,
    /// From the z axis, in degrees.
    max_angle: f32,
}

impl Pilots {
    pub fn seed(&self) -> Seed {
        Seed::from(self.number)
    }

    /// `stack` is the detector's, with whole slabs and without times.
    pub fn soft_particles(&self, stack: &Stack, geant4: &Geant4, progress: &dyn Progress) -> Result<Vec<Track>> {
        let energy = self.energy;
        // A library is known by its name, so its pilots keep all of the physics that they had.
        let task =
            DriverTask::HandOver { species: vec![SPECIES.to_vec(); stack.sections.len()], heavy_fragments: true };
        let cached = CachedShots {
            kind: "pilots",
            subject: &names::pilot_subject(energy, self.soft_limits()),
            progress_title: &format!("Collecting the soft particles of pilots of {} GeV, once", energy / 1e3),
            geant4,
            stack: Stack { task, ..stack.clone() },
            shots: self.count,
        };
        let mut particles = Vec::new();
        for record in cached.open(|index| self.shot(stack, index), progress)?.replay()? {
            particles.extend(record?.soft.into_iter().filter(|track| track.energy >= self.supplies.start));
        }
        Ok(particles)
    }

    fn soft_limits(&self) -> SoftLimits {
        SoftLimits { hadronic: self.supplies.end, ..soft_limits(self.energy) }
    }

    fn shot(&self, stack: &Stack, index: u64) -> Shot {
        let mut random = self.seed().stream("pilot", index);
        let pdg = if index % 5 < self.electrons_in_five { 11 } else { -211 };
        let is_inclined = index.is_multiple_of(self.one_inclined_in);
        let angle: f32 = if is_inclined { random.random_range(0.0..self.max_angle) } else { 0.0 };
        let (across, along) = angle.to_radians().sin_cos();
        // Soft pilots would not get beyond the first section, so they take turns, in runs that hold every kind of them.
        let turn = if self.energy < ENERGETIC { index as usize / 20 % stack.sections.len() } else { 0 };
        let own = stack.sections[turn];
        // It enters on the side that it leans away from, so that its shower stays inside.
        let position = [-across * own.half_size(0)[0] as f32, 0.0, (own.front - own.cover_thickness() - 1e-3) as f32];
        let track = Track { pdg, energy: self.energy, position, direction: [across, 0.0, along] };
        Shot::new(vec![track.into()], &mut random).soft_below(self.soft_limits())
    }
}
