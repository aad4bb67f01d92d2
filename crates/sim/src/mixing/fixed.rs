//! One photon's shower in the detector itself, with its holes, gaps and angle of entry. It can only be turned.

use caloscope_core::{Cell, Grid, Photon};

use super::symmetry::Symmetry;
use crate::geant4::Record;

pub struct FixedShower {
    photon: Photon,
    cells: Box<[Cell]>,
}

impl FixedShower {
    pub fn new(photon: Photon, record: &Record) -> Self {
        Self { photon, cells: record.cells().into() }
    }

    /// Adds it to the `energies` of a grid's cells, and gives the photon's truth there.
    pub fn add_to(&self, energies: &mut [f32], grid: Grid, symmetry: Symmetry) -> Photon {
        self.cells.iter().for_each(|cell| energies[symmetry.cell(grid, cell.index)] += cell.energy);
        symmetry.photon(self.photon)
    }
}
