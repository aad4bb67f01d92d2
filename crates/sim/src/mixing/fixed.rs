//! One particle's shower in the detector itself, with its holes, gaps and angle of entry. It can only be turned.

use caloscope_core::{Grid, Photon, Pulse, Symmetry};

use crate::{geant4::Record, sums::CellSums};

pub struct FixedShower {
    /// Those that reached the face.
    photons: Box<[Photon]>,
    deposits: Box<[Pulse]>,
}

impl FixedShower {
    pub fn new(photons: Vec<Photon>, record: &Record) -> Self {
        Self { photons: photons.into(), deposits: record.pulses().collect() }
    }

    pub fn first_photon(&self) -> Option<Photon> {
        self.photons.first().copied()
    }

    /// Adds it so many ns later, perhaps turned in a grid, and gives its photons there.
    pub fn add_to(&self, sums: &mut CellSums, turn: Option<(Grid, Symmetry)>, delay: f32) -> Vec<Photon> {
        for &Pulse { index, energy, time } in &self.deposits {
            let index = turn.map_or(index, |(grid, symmetry)| symmetry.cell(grid, index));
            sums.add(Pulse { index, energy, time: time + delay });
        }
        self.photons.iter().map(|&photon| turn.map_or(photon, |(_, symmetry)| symmetry.photon(photon))).collect()
    }
}
