//! The first section as if it were the whole detector, for the code that knows only one square grid.

use super::{Detector, Grid, Response, Slab};
use crate::Length;

impl Detector {
    pub fn grid(&self) -> Grid {
        let [layers, rows, columns] = self.sections[0].volume;
        self.square_grid().unwrap_or(Grid { layers, rows, columns, pitch: Length(self.pitch()) })
    }

    pub fn face(&self) -> Vec<bool> {
        let [_, rows, columns] = self.sections[0].volume;
        self.sections[0].face.clone().unwrap_or_else(|| vec![true; rows * columns])
    }

    pub fn gap(&self) -> Length {
        self.sections[0].gap
    }

    pub fn cover(&self) -> &[Slab] {
        &self.sections[0].cover
    }

    pub fn layer(&self) -> &[Slab] {
        &self.sections[0].layer
    }

    pub fn response(&self) -> &Response {
        &self.sections[0].response
    }

    pub fn layer_spacing(&self) -> f64 {
        self.sections[0].depths.spacing
    }
}
