//! Measures what a minimum-ionising particle leaves in a cell, from the tracks in the events.
//!
//! The spectrum of all cells will not do: soft photons and noise pile up at the threshold, wherever that is. A muon, a
//! pion before its shower and many particles within one cross several layers alone, and those cells peak at one MIP.
//! Their energies are not cut at any fixed value, so the peak follows any error of unit or calibration.

use std::fmt;

use caloscope_core::{Detector, Hit};
use serde::Serialize;

/// A track has a lone cell at the same row and column in this many successive layers. The first and last layers of an
/// electron's shower look like shorter ones.
const TRACK_LAYERS: usize = 8;
/// In a detector with fewer layers a track must cross them all, and there must be at least this many.
const MIN_LAYERS: usize = 4;
/// A cell is alone if none of the eight around it passes the threshold, or has this share of its energy.
const MAX_NEIGHBOUR_SHARE: f32 = 0.25;
/// Fewer cells on tracks than this have a peak only by chance.
const MIN_TRACK_CELLS: usize = 100;
/// More cells than this do not place the peak any better.
const ENOUGH_TRACK_CELLS: usize = 20_000;
/// The search for tracks ends after this many hits, since some samples have none.
const MAX_SEARCHED_HITS: usize = 1_000_000;

/// The relative width by which each energy is smeared. It bridges the steps between numbers of photoelectrons.
const SMOOTHING: f64 = 0.08;
/// The peak is sought in this many steps of 1% to either side of the median.
const SEARCH_STEPS: i32 = 100;

/// The most probable energy of a cell on a track. Where calibration and units are right, that is about a MIP.
#[derive(Debug, Serialize)]
pub struct MipPeak {
    /// In MeV.
    pub energy: f64,
    /// In units of the detector's `mip`.
    pub mips: f64,
    /// How many cells it was measured on.
    pub cells: usize,
}

/// `[row, column, layer]`, so that the cells of a track sort next to each other.
type Place = [usize; 3];

struct PlacedCell {
    place: Place,
    energy: f32,
}

impl PlacedCell {
    fn is_followed_by(&self, next: &Self) -> bool {
        let [row, column, layer] = self.place;
        next.place == [row, column, layer + 1]
    }
}

/// An event's cells without a threshold, sorted by their places.
fn cells_along_z(hits: &[Hit], detector: &Detector) -> Vec<PlacedCell> {
    let placed = |hit: &Hit| {
        let [layer, row, column] = detector.grid().place(detector.cell_of(hit)?);
        Some(PlacedCell { place: [row, column, layer], energy: hit.energy })
    };
    let mut deposits: Vec<PlacedCell> = hits.iter().filter_map(placed).collect();
    deposits.sort_unstable_by_key(|deposit| deposit.place);
    let sum =
        |same: &[PlacedCell]| PlacedCell { place: same[0].place, energy: same.iter().map(|own| own.energy).sum() };
    deposits.chunk_by(|a, b| a.place == b.place).map(sum).collect()
}

/// The energies of the cells on tracks, in MeV.
#[derive(Default)]
pub struct TrackCells {
    energies: Vec<f64>,
    searched_hits: usize,
}

impl TrackCells {
    /// Takes hits and not cells, since the threshold would cut into the peak of energies that are too small.
    pub fn add(&mut self, hits: &[Hit], detector: &Detector) {
        let has_enough = self.energies.len() >= ENOUGH_TRACK_CELLS || self.searched_hits >= MAX_SEARCHED_HITS;
        let layers = detector.grid().layers;
        if has_enough || detector.response().mip.is_none() || layers < MIN_LAYERS {
            return;
        }
        self.searched_hits += hits.len();
        let cells = cells_along_z(hits, detector);
        let energy_at = |place: Place| Some(cells[cells.binary_search_by_key(&place, |cell| cell.place).ok()?].energy);
        let is_alone = |&PlacedCell { place: own @ [row, column, layer], energy }: &PlacedCell| {
            let around = |centre: usize| centre.saturating_sub(1)..=centre + 1;
            let places = around(row).flat_map(|row| around(column).map(move |column| [row, column, layer]));
            let limit = (MAX_NEIGHBOUR_SHARE * energy).min(detector.response().threshold.0 as f32);
            energy > 0.0
                && places.filter(|&place| place != own).filter_map(energy_at).all(|neighbour| neighbour <= limit)
        };
        let is_long = |line: &&[PlacedCell]| line.len() >= TRACK_LAYERS.min(layers);
        let lines = cells.chunk_by(PlacedCell::is_followed_by).filter(is_long);
        let tracks = lines.flat_map(|line| line.split(|cell| !is_alone(cell))).filter(is_long);
        self.energies.extend(tracks.flatten().map(|cell| f64::from(cell.energy)));
    }

    /// The highest point of the smoothed spectrum; `None` if there are too few tracks.
    pub fn peak(&self, detector: &Detector) -> Option<MipPeak> {
        let mip = detector.response().mip.filter(|_| self.energies.len() >= MIN_TRACK_CELLS)?;
        let mut logarithms: Vec<f64> = self.energies.iter().map(|energy| energy.ln()).collect();
        let median = *logarithms.select_nth_unstable_by(self.energies.len() / 2, f64::total_cmp).1;
        let density = |at: f64| {
            let per_logarithm: f64 = logarithms.iter().map(|own| (-0.5 * ((own - at) / SMOOTHING).powi(2)).exp()).sum();
            per_logarithm / at.exp()
        };
        let candidates = (-SEARCH_STEPS..=SEARCH_STEPS).map(|step| median + 0.01 * f64::from(step));
        let (highest, _) = candidates.map(|at| (at, density(at))).max_by(|a, b| a.1.total_cmp(&b.1))?;
        let energy = highest.exp();
        Some(MipPeak { energy, mips: energy / mip.0, cells: self.energies.len() })
    }
}

impl fmt::Display for MipPeak {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3} MeV, which is {:.2} MIP, in {} cells on tracks", self.energy, self.mips, self.cells)?;
        // A peak at the number 1 is what energies in MIPs look like.
        if (0.8..1.2).contains(&self.energy) && !(0.7..1.4).contains(&self.mips) {
            f.write_str(". If the file's energies are in MIPs, add «units=MIP»")?;
        }
        Ok(())
    }
}
