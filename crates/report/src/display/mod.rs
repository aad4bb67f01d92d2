//! Pictures of one event. All views keep the detector's true proportions.

mod barrel;
mod blocks;
mod marks;
mod page;
mod shares;
mod shower;
mod tiles;
mod times;
mod view_3d;
mod wall;

use caloscope_core::{Deposits, Geometry, Hit, Photon};
use page::Page;

use crate::Svg;

/// An event in any detector, or in none. A panel is left out if its truth, its times or its reconstruction are missing.
pub struct EventDisplay<'a> {
    pub heading: Heading,
    pub geometry: &'a Geometry,
    pub deposits: &'a Deposits,
    pub photons: Option<&'a [Photon]>,
    pub reconstruction: Option<Reconstruction>,
}

/// The two lines above a display.
#[derive(Clone, Debug)]
pub struct Heading {
    pub title: String,
    pub details: String,
}

/// What a finder made of an event.
pub struct Reconstruction {
    pub map: Option<OutputMap>,
    /// The most energetic first.
    pub clusters: Vec<Hit>,
    pub parts: Vec<CellPart>,
}

/// The energy that a cluster has of a cell, in MeV.
#[derive(Clone, Copy)]
pub struct CellPart {
    pub cell: u32,
    /// Its number among the clusters.
    pub cluster: usize,
    pub energy: f32,
}

/// A network's raw output over the whole face of a wall.
pub struct OutputMap {
    /// Row by row from the lowest y.
    pub values: Vec<f32>,
    pub columns: usize,
    /// What the values are, with their unit.
    pub quantity: &'static str,
}

impl EventDisplay<'_> {
    pub fn svg(&self) -> Svg {
        let mut page = Page::new(&self.heading);
        match self.geometry.detector() {
            Some(detector) if !detector.is_planar() => barrel::draw(&mut page, self, detector),
            Some(detector) if detector.layers() == 1 => wall::draw(&mut page, self, detector),
            Some(detector) => shower::draw_in_layers(&mut page, self, detector),
            None => shower::draw_points(&mut page, self),
        }
        page.finish()
    }

    fn clusters(&self) -> &[Hit] {
        self.reconstruction.as_ref().map_or(&[], |reconstruction| &reconstruction.clusters)
    }
}
