//! What a detector must be for a network, and for being judged against true photons.

use caloscope_core::{Detector, Geometry, Grid, Result, invalid};

use crate::classical::usual_method;

/// Whether all cells lie in one plane, so that x and y say where a cluster is.
pub fn is_flat_wall(geometry: &Geometry) -> bool {
    geometry.detector().is_some_and(|detector| detector.layers() == 1 && detector.is_planar())
}

/// The detector, or an error which says that `what` needs a flat wall. True photons have a place only on one.
pub fn flat_wall<'a>(geometry: &'a Geometry, what: &str) -> Result<&'a Detector> {
    let wall = geometry.detector().filter(|_| is_flat_wall(geometry));
    wall.ok_or_else(|| {
        invalid!(
            "{what} needs one flat layer of cells, where true photons have an x and a y, and {}. `cluster` and `display` \
             work there, with «method={}»",
            shape_in_words(geometry),
            usual_method(geometry)
        )
    })
}

/// The grid, or an error which says that the network `model` needs one.
pub fn square_wall(geometry: &Geometry, model: &str) -> Result<Grid> {
    geometry.detector().and_then(Detector::square_grid).filter(|grid| grid.layers == 1).ok_or_else(|| {
        invalid!(
            "{model} is for one layer of crystals in a square grid, and {}. The methods local-maxima, island, radius and \
             clue work on any detector, as in `cluster` with «method={}»",
            shape_in_words(geometry),
            usual_method(geometry)
        )
    })
}

fn shape_in_words(geometry: &Geometry) -> String {
    match geometry.detector() {
        None => "points have no cells".to_owned(),
        Some(detector) if detector.layers() > 1 => format!("{} has {} layers", detector.name(), detector.layers()),
        Some(detector) => format!("{} has {}", detector.name(), detector.sections()[0].segmentation.describe()),
    }
}
