//! One event as an image of crystals, as a network's decoder sees it.

use caloscope_core::{Cell, Grid};

use crate::map::FaceBins;

pub struct Crystals {
    pub bins: FaceBins,
    pub energies: Vec<f32>,
}

impl Crystals {
    pub fn new(grid: Grid, cells: impl IntoIterator<Item = Cell>) -> Self {
        let bins = FaceBins::new(grid, 1);
        let mut energies = vec![0.0; bins.count()];
        cells.into_iter().for_each(|cell| energies[cell.index as usize] = cell.energy);
        Self { bins, energies }
    }
}
