//! Numbers of order one that describe each hit, in any geometry.

use caloscope_core::HitScale;
use caloscope_nn::{Builder, Feature, Value};
use caloscope_task::{NetworkInput, frame::ShowerFrame};

use super::Blueprint;

/// In a square grid of up to so many cells along a side, radii count cells.
const MAX_FACE_IN_CELLS: f32 = 64.0;
/// Any other planar detector counts them as if it were so many cells wide.
const USUAL_FACE: f32 = 18.0;
/// Where there is no face, they count this length in mm, which is a typical Molière radius.
const USUAL_RADIUS: f32 = 20.0;

/// Each call adds operations to the network, so every value that it gives must be used.
pub struct HitFeatures<'a, 'b> {
    net: &'a Builder,
    blueprint: &'b Blueprint<'b>,
    pub frame: ShowerFrame,
}

impl<'a, 'b> HitFeatures<'a, 'b> {
    pub fn new(net: &'a Builder, blueprint: &'b Blueprint<'b>) -> Self {
        Self { net, blueprint, frame: ShowerFrame::new(blueprint.geometry) }
    }

    /// Energy, share of the event, distance from the shower's axis, depth, section, and time where there is one.
    pub fn all(&self) -> Vec<Value<'a>> {
        let net = self.net;
        let share = net.points(Feature::Share);
        let radius = self.in_usual_cells(Feature::Radius);
        let layers = NetworkInput::volume(self.blueprint.geometry)[0];
        let mut features = vec![
            net.points(Feature::Value).times(1.0 / self.usual_energy()).log1p().affine(1.0, -1.5),
            share.times(5.0),
            share.sqrt().times(5.0),
            radius.affine(0.5, -1.0),
            radius.sqrt().affine(2.0, -2.0),
            net.points(Feature::Layer).affine(4.0 / layers as f32, -2.0),
        ];
        features.extend(self.frame.sections().iter().skip(1).map(|section| self.is_from_layer(section.layers.start)));
        features.extend(self.times().into_iter().flatten());
        features
    }

    /// In MeV: the first MIP that a section states, or on `points` the training hits' median, or else 1.
    pub fn usual_energy(&self) -> f32 {
        let median = || HitScale::of(self.blueprint.showers.iter().flat_map(|shower| shower.points()));
        let mip = self.frame.sections().iter().find_map(|section| section.mip);
        mip.or_else(|| Some(median()?.energy)).unwrap_or(1.0)
    }

    /// 1 for a hit in this layer of a detector or a later one, and 0 before.
    pub fn is_from_layer(&self, layer: usize) -> Value<'a> {
        let layers_before = self.net.points(Feature::Layer).affine(-1.0, layer as f32).relu();
        layers_before.affine(-1.0, 1.0).relu()
    }

    /// The logarithms of how many ns a hit is late, and early. `None` unless all training events have times.
    pub fn times(&self) -> Option<[Value<'a>; 2]> {
        let showers = self.blueprint.showers;
        let have_times = !showers.is_empty() && showers.iter().all(|shower| shower.pulses().is_some());
        have_times
            .then(|| self.net.points(Feature::Time))
            .map(|time| [time, time.times(-1.0)].map(|ns| ns.relu().log1p()))
    }

    /// The distance from the shower's own inclined axis, and how much that leans.
    pub fn of_direction(&self) -> [Value<'a>; 2] {
        let radius = self.in_usual_cells(Feature::InclinedRadius);
        [radius.sqrt().affine(2.0, -2.0), self.in_usual_cells(Feature::Slope).log1p().affine(5.0, -1.0)]
    }

    /// 1 in the outermost cells of a planar detector, and 0 further in. It tells a track that leaves from one that stops.
    pub fn is_at_side(&self) -> Option<Value<'a>> {
        let [rows, columns] = self.frame.face()?;
        let [in_rows, in_columns] = [(Feature::Row, rows), (Feature::Column, columns)].map(|(feature, cells)| {
            let middle = (cells - 1.0) / 2.0;
            self.net.points(feature).affine(1.0, -middle).leaky_relu(-1.0).affine(1.0, 1.0 - middle).relu()
        });
        Some(in_rows.plus(in_columns))
    }

    /// A feature that is a length across the shower.
    fn in_usual_cells(&self, feature: Feature) -> Value<'a> {
        let length = self.net.points(feature);
        let is_square_grid = self.frame.detector().is_some_and(|detector| detector.square_grid().is_some());
        match self.frame.face().map(|[rows, columns]| rows.max(columns)) {
            Some(side) if is_square_grid && side.round() <= MAX_FACE_IN_CELLS => length,
            Some(side) => length.times(USUAL_FACE / side),
            None => length.times(self.frame.cell_size() as f32 / USUAL_RADIUS),
        }
    }
}
