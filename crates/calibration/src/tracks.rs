//! Finds a particle that crosses the detector in a straight line. It looks only at which cells are hit, so it needs no
//! calibration and prefers no amplitude.

use caloscope_core::{Cell, Detector};

use crate::raw::MIN_LAYERS;

/// So many pairs of hits are tried for a first line.
const SEEDS: usize = 12;
/// A track has hits in at least so many layers, if the detector has them.
const TRACK_LAYERS: usize = 8;
/// It has one lone hit in at least this share of the layers that it crosses. A shower ends, or widens.
const MIN_LONE_SHARE: f64 = 0.55;
/// An event with more hits than this for each layer is no muon.
const MAX_HITS_PER_LAYER: usize = 10;
/// The cells within so many layers confirm where a track went through one.
const CONFIRMING_LAYERS: usize = 2;

/// A hit cell, as the box around it.
#[derive(Clone, Copy)]
struct Spot {
    cell: Cell,
    layer: usize,
    centre: [f64; 3],
    half_size: [f64; 2],
}

/// x and y as functions of z.
#[derive(Clone, Copy)]
struct Line {
    at_zero: [f64; 2],
    slope: [f64; 2],
}

pub struct Track {
    /// Of its angle to the layers' normal.
    pub cosine: f32,
    /// The cells that have no other hit near them in their layer.
    pub lone_cells: Vec<Cell>,
    /// The channels of all hits along it, sorted.
    pub channels: Vec<u32>,
    /// The channels that it surely crossed without leaving a hit there or nearby.
    pub missed: Vec<u32>,
}

pub struct TrackFinder<'a> {
    detector: &'a Detector,
    /// The z of each layer.
    depths: Vec<f64>,
    /// How far a track may pass beside a cell that it hits, in mm. The coarsest cells limit how well its line is known.
    margin: f64,
}

impl Line {
    fn at(&self, z: f64) -> [f64; 2] {
        [0, 1].map(|axis| self.at_zero[axis] + self.slope[axis] * z)
    }

    fn passes(&self, spot: &Spot, margin: f64) -> bool {
        let point = self.at(spot.centre[2]);
        (0..2).all(|axis| (point[axis] - spot.centre[axis]).abs() <= spot.half_size[axis] + margin)
    }

    /// By least squares, in which a strip counts most across its width.
    fn through<'a>(spots: impl Iterator<Item = &'a Spot> + Clone) -> Option<Self> {
        let fit = |axis: usize| {
            let sum = |of: &dyn Fn(&Spot) -> f64| {
                spots.clone().map(|spot| of(spot) / spot.half_size[axis].powi(2)).sum::<f64>()
            };
            let [z, across] = [2, axis].map(|of| sum(&|spot| spot.centre[of]) / sum(&|_| 1.0));
            let slope = sum(&|spot| (spot.centre[2] - z) * (spot.centre[axis] - across))
                / sum(&|spot| (spot.centre[2] - z).powi(2));
            [across - slope * z, slope]
        };
        let [x, y] = [0, 1].map(fit);
        (x[0] + y[0]).is_finite().then_some(Self { at_zero: [x[0], y[0]], slope: [x[1], y[1]] })
    }
}

impl<'a> TrackFinder<'a> {
    pub fn new(detector: &'a Detector) -> Self {
        let sections = detector.sections().iter();
        let depths = sections
            .clone()
            .flat_map(|section| (0..section.volume[0]).map(|layer| section.segmentation.centre([layer, 0, 0])[2]));
        let coarsest = sections.map(|section| section.segmentation.pitch()).fold(0.0, f64::max);
        Self { detector, depths: depths.collect(), margin: 0.6 * coarsest }
    }

    /// The cells are sorted by index.
    pub fn find(&self, cells: &[Cell]) -> Option<Track> {
        let min_layers = TRACK_LAYERS.min(self.depths.len() * 3 / 4).max(MIN_LAYERS - 1);
        if !(min_layers..=MAX_HITS_PER_LAYER * self.depths.len()).contains(&cells.len()) {
            return None;
        }
        let spots: Vec<Spot> = cells.iter().map(|&cell| self.spot(cell)).collect();
        let mut line = self.first_line(&spots)?;
        for margin in [2.0 * self.margin, self.margin] {
            line = Line::through(spots.iter().filter(|spot| line.passes(spot, margin)))?;
        }
        let near: Vec<Spot> = spots.into_iter().filter(|spot| line.passes(spot, 2.0 * self.margin)).collect();
        let layers = near.chunk_by(|a, b| a.layer == b.layer);
        let lone: Vec<Spot> = layers
            .filter(|layer| layer.len() == 1 && line.passes(&layer[0], self.margin))
            .map(|layer| layer[0])
            .collect();
        let crossed: Vec<(usize, u32)> =
            (0..self.depths.len()).filter_map(|layer| Some((layer, self.cell_on(&line, layer)?))).collect();
        if lone.len() < min_layers || (lone.len() as f64) < MIN_LONE_SHARE * crossed.len() as f64 {
            return None;
        }
        let is_missed = |&(layer, _): &(usize, u32)| {
            let mut around = lone.iter().filter(|spot| spot.layer.abs_diff(layer) <= CONFIRMING_LAYERS);
            near.iter().all(|spot| spot.layer != layer)
                && around.clone().count() >= 2
                && around.all(|spot| line.passes(spot, 0.0))
        };
        Some(Track {
            cosine: (1.0 + line.slope[0].powi(2) + line.slope[1].powi(2)).sqrt().recip() as f32,
            missed: crossed.into_iter().filter(is_missed).map(|(_, index)| index).collect(),
            lone_cells: lone.iter().map(|spot| spot.cell).collect(),
            channels: near.iter().map(|spot| spot.cell.index).collect(),
        })
    }

    fn spot(&self, cell: Cell) -> Spot {
        let centre = self.detector.centre(cell.index);
        let corners = self.detector.outline(cell.index);
        let reach = |axis: usize| corners.iter().map(|corner| (corner[axis] - centre[axis]).abs()).fold(1e-3, f64::max);
        Spot { cell, layer: self.detector.place(cell.index)[0], centre, half_size: [reach(0), reach(1)] }
    }

    /// Of the lines through a hit in the front half and one in the back half, the one that passes most hits.
    fn first_line(&self, spots: &[Spot]) -> Option<Line> {
        let (front, back) = spots.split_at(spots.len() / 2);
        let seeds = SEEDS.min(front.len());
        let pair = |seed: usize| [front, back].map(|half| &half[seed * half.len() / seeds]);
        let lines =
            (0..seeds).map(pair).filter(|[a, b]| a.layer != b.layer).filter_map(|pair| Line::through(pair.into_iter()));
        lines.max_by_key(|line| spots.iter().filter(|spot| line.passes(spot, self.margin)).count())
    }

    fn cell_on(&self, line: &Line, layer: usize) -> Option<u32> {
        let section = self.detector.sections().iter().find(|section| section.layers().contains(&layer))?;
        let z = self.depths[layer];
        let [x, y] = line.at(z);
        let place = section.segmentation.locate([x, y, z])?.place;
        section.has_cell(place).then(|| section.index(place))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_inclined_track_is_found_among_noise_in_strips_and_tiles() {
        let cepc = Detector::open("cepc").unwrap();
        let finder = TrackFinder::new(&cepc);
        for degrees in [0.0_f64, 5.0, 12.0] {
            let line = Line { at_zero: [-80.0, 13.0], slope: [degrees.to_radians().tan(), 0.0] };
            let crossed = (0..72).filter(|&layer| layer != 50).filter_map(|layer| finder.cell_on(&line, layer));
            let noise = (0..15).map(|step| 1301 * step + 7);
            let mut cells: Vec<Cell> = crossed.chain(noise).map(|index| Cell { index, energy: 1.0 }).collect();
            cells.sort_by_key(|cell| cell.index);
            let track = finder.find(&cells).unwrap();
            assert!((f64::from(track.cosine) - degrees.to_radians().cos()).abs() < 2e-3, "{degrees}: {}", track.cosine);
            assert!(
                track.lone_cells.len() >= 68
                    && track.missed.iter().all(|&cell| Some(cell) == finder.cell_on(&line, 50))
            );
            // A shower that ends early is no muon.
            assert!(finder.find(&cells[..25]).is_none());
        }
    }
}
