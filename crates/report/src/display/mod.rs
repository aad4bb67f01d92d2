//! Pictures of one event.

mod crystals;
mod shower;
mod view_3d;

use caloscope_core::Grid;
pub use crystals::{CrystalDisplay, Reconstruction};
pub use shower::ShowerDisplay;

use crate::{
    Axis,
    axis::ResolvedAxis,
    svg::{Font, Svg},
    text::shortened,
};

/// The two lines above a display.
#[derive(Clone, Debug)]
pub struct Heading {
    pub title: String,
    pub details: String,
}

impl Heading {
    fn draw(&self, svg: &mut Svg) {
        svg.text([20.0, 28.0], &shortened(&self.title, 90), Font::START.sized(22.0));
        svg.text([20.0, 55.0], &shortened(&self.details, 130), Font { colour: "#444444", ..Font::START });
    }
}

/// The x and y axes of a detector's face.
fn face_axes(grid: &Grid) -> [ResolvedAxis; 2] {
    let [x, y] = grid.half_size();
    [("x [mm]", x), ("y [mm]", y)].map(|(label, half)| Axis::linear(label).between(-half, half).resolved())
}
