//! Measures what a minimum-ionising particle leaves in a cell, from the tracks in the events.
//!
//! The spectrum of all cells will not do: soft photons and noise pile up at the threshold, wherever that is. A muon, a
//! pion before its shower and many particles within one cross several layers alone, and those cells peak at one MIP.
//! Their energies are not cut at any fixed value, so the peak follows any error of unit or calibration.

use std::fmt;

use caloscope_core::{Cell, Detector, Energy, Hit, ReadoutKind, Section};
use serde::Serialize;

use super::cell_lines::next_in_depth;

/// A track has this many lone cells, each right behind the one before. The first and last layers of an
/// electron's shower look like shorter ones.
const TRACK_LAYERS: usize = 8;
/// In a section with fewer layers a track must cross them all, and there must be at least this many.
const MIN_LAYERS: usize = 4;
/// A cell is alone if none of those around it passes the threshold, or has this share of its energy.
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
#[derive(Clone, Debug, Serialize)]
pub struct MipPeak {
    /// In MeV.
    pub energy: f64,
    /// In units of the section's `mip`.
    pub mips: f64,
    /// How many cells it was measured on.
    pub cells: usize,
}

/// The MIP of a section in which tracks can show it.
fn measurable_mip(section: &Section) -> Option<Energy> {
    section
        .response
        .mip
        .filter(|_| section.volume[0] >= MIN_LAYERS && section.response.readout == ReadoutKind::Analogue)
}

/// An event's cells without a threshold, sorted by index.
fn all_cells(hits: &[Hit], detector: &Detector) -> Vec<Cell> {
    let placed = |hit: &Hit| Some(Cell { index: detector.cell_of(hit)?, energy: hit.energy });
    let mut deposits: Vec<Cell> = hits.iter().filter_map(placed).collect();
    deposits.sort_unstable_by_key(|deposit| deposit.index);
    let sum = |same: &[Cell]| Cell { energy: same.iter().map(|own| own.energy).sum(), ..same[0] };
    deposits.chunk_by(|a, b| a.index == b.index).map(sum).collect()
}

/// Adds the energies of those cells of a section that lie on tracks.
fn add_track_cells(cells: &[Cell], section: &Section, energies: &mut Vec<f64>) {
    let find = |index: u32| cells.binary_search_by_key(&index, |cell| cell.index).ok();
    let behind = |&at: &usize| find(section.index(next_in_depth(section, section.place(cells[at].index), 1)?));
    let is_alone = |&at: &usize| {
        let Cell { index, energy } = cells[at];
        let limit = (MAX_NEIGHBOUR_SHARE * energy).min(section.response.threshold.0 as f32);
        let mut is_alone = energy > 0.0;
        section.neighbours(index, |other, _| {
            is_alone = is_alone && find(other).is_none_or(|other| cells[other].energy <= limit)
        });
        is_alone
    };
    let min_length = TRACK_LAYERS.min(section.volume[0]);
    let mut is_in_line = vec![false; cells.len()];
    let mut line = Vec::new();
    // The cells are sorted by layer, so each line is met at its front.
    for front in 0..cells.len() {
        if is_in_line[front] {
            continue;
        }
        line.clear();
        line.extend(std::iter::successors(Some(front), behind));
        line.iter().for_each(|&at| is_in_line[at] = true);
        if line.len() >= min_length {
            let tracks = line.split(|at| !is_alone(at)).filter(|track| track.len() >= min_length);
            energies.extend(tracks.flatten().map(|&at| f64::from(cells[at].energy)));
        }
    }
}

pub struct TrackCells {
    /// For each section, the energies of its cells on tracks, in MeV.
    energies: Vec<Vec<f64>>,
    searched_hits: usize,
}

impl TrackCells {
    pub fn new(detector: &Detector) -> Self {
        Self { energies: vec![Vec::new(); detector.sections().len()], searched_hits: 0 }
    }

    /// Takes hits and not cells, since the threshold would cut into the peak of energies that are too small.
    pub fn add(&mut self, hits: &[Hit], detector: &Detector) {
        let mut wanting = detector
            .sections()
            .iter()
            .zip(&mut self.energies)
            .filter(|(section, energies)| measurable_mip(section).is_some() && energies.len() < ENOUGH_TRACK_CELLS)
            .peekable();
        if self.searched_hits >= MAX_SEARCHED_HITS || wanting.peek().is_none() {
            return;
        }
        self.searched_hits += hits.len();
        let cells = all_cells(hits, detector);
        for (section, energies) in wanting {
            let [start, end] = [section.indices.start, section.indices.end]
                .map(|bound| cells.partition_point(|cell| cell.index < bound));
            add_track_cells(&cells[start..end], section, energies);
        }
    }

    /// Each section's; `None` where there are too few tracks.
    pub fn peaks(&self, detector: &Detector) -> impl Iterator<Item = Option<MipPeak>> {
        let sections = detector.sections().iter().zip(&self.energies);
        sections.map(|(section, energies)| MipPeak::of(energies, measurable_mip(section)?))
    }
}

impl MipPeak {
    /// The highest point of the smoothed spectrum.
    fn of(energies: &[f64], mip: Energy) -> Option<Self> {
        if energies.len() < MIN_TRACK_CELLS {
            return None;
        }
        let mut logarithms: Vec<f64> = energies.iter().map(|energy| energy.ln()).collect();
        let median = *logarithms.select_nth_unstable_by(energies.len() / 2, f64::total_cmp).1;
        let density = |at: f64| {
            let per_logarithm: f64 = logarithms.iter().map(|own| (-0.5 * ((own - at) / SMOOTHING).powi(2)).exp()).sum();
            per_logarithm / at.exp()
        };
        let candidates = (-SEARCH_STEPS..=SEARCH_STEPS).map(|step| median + 0.01 * f64::from(step));
        let (highest, _) = candidates.map(|at| (at, density(at))).max_by(|a, b| a.1.total_cmp(&b.1))?;
        let energy = highest.exp();
        Some(Self { energy, mips: energy / mip.0, cells: energies.len() })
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
