//! The sums over an event's hits that the variables are computed from.

/// The sides of the boxes that the fractal dimensions count.
pub(super) const BOX_SIDES: [usize; 5] = [2, 3, 6, 9, 18];
/// Around a shower's own axis, boxes start so many of their sides before it. No symmetric shower has a hit on such an edge,
/// where rounding would decide its box.
const BOX_OFFSET: f64 = 0.5371;

pub struct Profile {
    pub hits: usize,
    /// In MeV, with the sections' weights.
    pub energy: f64,
    pub layers: Vec<LayerProfile>,
    /// Pairs of hits in one layer that share a side or a corner.
    pub touching_pairs: usize,
    pub(super) boxes: [usize; BOX_SIDES.len()],
}

#[derive(Clone, Copy)]
pub struct LayerProfile {
    pub hits: usize,
    /// In MeV, without its section's weight.
    pub energy: f64,
    /// The sums of x² and of y².
    pub squares: [f64; 2],
    /// The size of its cells, in the unit of x and y.
    pub pitch: f64,
    /// Along the shower's axis.
    pub depth: f64,
}

impl LayerProfile {
    pub(super) fn empty(depth: f64, pitch: f64) -> Self {
        Self { hits: 0, energy: 0.0, squares: [0.0; 2], pitch, depth }
    }

    #[inline]
    pub(super) fn add(&mut self, [x, y]: [f64; 2], energy: f32) {
        self.hits += 1;
        self.energy += f64::from(energy);
        self.squares[0] += x * x;
        self.squares[1] += y * y;
    }

    pub fn mean_squares(&self) -> [f64; 2] {
        let hits = self.hits.max(1) as f64;
        [self.squares[0] / hits, self.squares[1] / hits]
    }
}

impl Profile {
    /// How many boxes of `side × side` cells have a hit. The side is 1, 2, 3, 6, 9 or 18.
    pub fn boxes(&self, side: usize) -> usize {
        BOX_SIDES.iter().position(|&known| known == side).map_or(self.hits, |size| self.boxes[size])
    }
}

/// A hit's position in cells, for counting boxes.
#[derive(Clone, Copy)]
pub(super) enum BoxPosition {
    FromCorner([f64; 2]),
    FromAxis([f64; 2]),
}

/// The number of boxes of each size that have a hit. Each hit is its layer and its position.
pub(super) fn count_boxes(hits: &[(usize, BoxPosition)]) -> [usize; BOX_SIDES.len()] {
    BOX_SIDES.map(|side| {
        let box_of = |&(layer, position): &(usize, BoxPosition)| {
            let (cells, offset) = match position {
                BoxPosition::FromCorner(cells) => (cells, 0.0),
                BoxPosition::FromAxis(cells) => (cells, BOX_OFFSET),
            };
            (layer, cells.map(|at| (at / side as f64 + offset).floor() as i32))
        };
        let mut boxes: Vec<_> = hits.iter().map(box_of).collect();
        boxes.sort_unstable();
        boxes.dedup();
        boxes.len()
    })
}
