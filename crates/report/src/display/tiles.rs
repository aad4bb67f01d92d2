//! Adds up what lies behind each place of a view. The picture's size follows its pixels, however many cells there are.

use std::collections::BTreeMap;

use crate::{
    colour_scale::ColourScale,
    frame::Frame,
    svg::{Area, Path, Pixel, Svg},
};

/// In pixels. Anything narrower could not be seen, so it goes into a bin of the second size.
const MIN_SIDE: f64 = 2.0;
const BIN: f64 = 3.0;
/// Edges are rounded to this share of a pixel.
const STEP: f64 = 0.5;

/// A shape with its energy, and with its time where that is shown.
#[derive(Clone)]
pub struct Tile {
    pub corners: Vec<[f64; 2]>,
    pub energy: f64,
    pub time: f64,
}

/// Tiles in pixels.
pub struct Tiles {
    area: Area,
    tiles: Vec<Tile>,
}

/// An energy, and its product with its time.
type Sums = [f64; 2];

impl Tile {
    pub fn new(corners: Vec<[f64; 2]>, energy: f64) -> Self {
        Self { corners, energy, time: 0.0 }
    }

    /// Between two values along each axis.
    pub fn rectangle([[left, right], [low, high]]: [[f64; 2]; 2], energy: f64) -> Self {
        Self::new(vec![[left, low], [right, low], [right, high], [left, high]], energy)
    }

    fn of_sums(tile: Self, [energy, moment]: Sums) -> Self {
        Self { energy, time: moment / energy, ..tile }
    }
}

/// The lowest and the highest of some values.
pub fn range(values: impl IntoIterator<Item = f64>) -> [f64; 2] {
    values.into_iter().fold([f64::MAX, f64::MIN], |[low, high], value| [low.min(value), high.max(value)])
}

impl Tiles {
    /// The tiles are in the frame's own units.
    pub fn in_frame(frame: &Frame, tiles: impl Iterator<Item = Tile>) -> Self {
        let in_pixels = |mut tile: Tile| {
            tile.corners.iter_mut().for_each(|corner| *corner = frame.pixel(corner[0], corner[1]));
            tile
        };
        Self::summed(frame.area, tiles.map(in_pixels))
    }

    /// Rectangles add up wherever they overlap, as crossed strips do. Other shapes add up where they are the same.
    pub fn summed(area: Area, tiles: impl Iterator<Item = Tile>) -> Self {
        let mut rectangles = BTreeMap::<[[i32; 2]; 2], Sums>::new();
        let mut polygons = BTreeMap::<Vec<[i32; 2]>, (Tile, Sums)>::new();
        let limits = [[area.left, area.right()], [area.top, area.bottom()]];
        for tile in tiles {
            let bounds = [0, 1].map(|axis| range(tile.corners.iter().map(|corner| corner[axis])));
            if !(0..2).all(|axis| bounds[axis][1] >= limits[axis][0] && bounds[axis][0] <= limits[axis][1]) {
                continue;
            }
            let is_on_bounds =
                |corner: &Pixel| (0..2).all(|axis| bounds[axis].iter().any(|end| (end - corner[axis]).abs() < 0.01));
            let is_tiny = bounds.iter().all(|[low, high]| high - low < BIN);
            let [energy, moment] = [tile.energy, tile.energy * tile.time];
            let sums = if is_tiny || tile.corners.iter().all(is_on_bounds) {
                rectangles.entry(bounds.map(snapped)).or_default()
            } else {
                let key = tile.corners.iter().map(|corner| corner.map(|at| (at / STEP).round() as i32)).collect();
                &mut polygons.entry(key).or_insert((tile, [0.0; 2])).1
            };
            *sums = [sums[0] + energy, sums[1] + moment];
        }
        let mut tiles = overlaid(&rectangles);
        tiles.extend(polygons.into_values().map(|(tile, sums)| Tile::of_sums(tile, sums)));
        // The energetic ones are drawn last, so that nothing covers them.
        tiles.sort_by(|a, b| a.energy.total_cmp(&b.energy));
        Self { area, tiles }
    }

    pub fn energies(&self) -> impl Iterator<Item = f64> {
        self.tiles.iter().map(|tile| tile.energy)
    }

    pub fn draw(&self, svg: &mut Svg, colours: &ColourScale) {
        self.draw_by(svg, colours, |tile| tile.energy);
    }

    /// `value` gives what a tile's colour shows.
    pub fn draw_by(&self, svg: &mut Svg, colours: &ColourScale, value: impl Fn(&Tile) -> f64) {
        let shade = |tile: &Tile| colours.shade(value(tile));
        svg.clipped(self.area, |svg| {
            for same in self.tiles.chunk_by(|a, b| shade(a) == shade(b)) {
                let mut path = Path::default();
                same.iter().for_each(|tile| path.polygon(&tile.corners));
                svg.path(&path, &colours.seamless_paint(shade(&same[0])));
            }
        });
    }
}

/// A rectangle's ends along one axis, in [`STEP`]s.
fn snapped([low, high]: [f64; 2]) -> [i32; 2] {
    let bin = (low.midpoint(high) / BIN).floor() * BIN;
    let ends = if high - low < MIN_SIDE { [bin, bin + BIN] } else { [low, high] };
    ends.map(|at| (at / STEP).round() as i32)
}

/// Cuts rectangles along each other's edges, and sums those that cover each piece.
fn overlaid(rectangles: &BTreeMap<[[i32; 2]; 2], Sums>) -> Vec<Tile> {
    let [xs, ys] = [0, 1].map(|axis| {
        let mut edges: Vec<i32> = rectangles.keys().flat_map(|bounds| bounds[axis]).collect();
        edges.sort_unstable();
        edges.dedup();
        edges
    });
    let between = |edges: &[i32], [low, high]: [i32; 2]| {
        edges.partition_point(|&at| at < low)..edges.partition_point(|&at| at < high)
    };
    // By row and column.
    let mut pieces = BTreeMap::<[usize; 2], Sums>::new();
    for (&[x, y], &[energy, moment]) in rectangles {
        for piece in between(&ys, y).flat_map(|row| between(&xs, x).map(move |column| [row, column])) {
            let sums = pieces.entry(piece).or_default();
            *sums = [sums[0] + energy, sums[1] + moment];
        }
    }
    let pieces: Vec<_> = pieces.into_iter().collect();
    let tile = |run: &[([usize; 2], Sums)]| {
        let ([row, column], sums) = run[0];
        let bounds = [[xs[column], xs[column + run.len()]], [ys[row], ys[row + 1]]];
        Tile::of_sums(Tile::rectangle(bounds.map(|ends| ends.map(|at| f64::from(at) * STEP)), 0.0), sums)
    };
    pieces.chunk_by(|([row, column], sums), next| *next == ([*row, column + 1], *sums)).map(tile).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn crossed_strips_add_up_where_they_cross_and_pixels_in_their_bin() {
        let area = Area { left: 0.0, top: 0.0, width: 100.0, height: 100.0 };
        let strips =
            [Tile::rectangle([[0.0, 90.0], [30.0, 40.0]], 1.0), Tile::rectangle([[0.0, 10.0], [0.0, 90.0]], 2.0)];
        assert_eq!(Vec::from_iter(Tiles::summed(area, strips.into_iter()).energies()), [1.0, 2.0, 2.0, 3.0]);
        let pixels =
            (0..600).map(|at| Tile::rectangle([[0.01 * f64::from(at), 0.01 * f64::from(at + 1)], [0.0, 4.0]], 1.0));
        assert!(Tiles::summed(area, pixels).energies().all(|energy| energy == 300.0));
    }
}
