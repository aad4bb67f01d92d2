//! Whether hits lie on a detector's grid or keep their own coordinates, and what a model then sees of an event.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{
    Cell, Detector, Error, Grid, Hit, Moments, Result,
    fingerprint::{Mark, fingerprint, fingerprint_on_grid},
    invalid,
};

/// What «detector» names.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Geometry {
    Grid(Box<Detector>),
    /// No grid. A model knows the scale of its training hits, which shows up a wrong unit.
    Points(Option<Scale>),
}

/// How large hits and showers are.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Scale {
    /// The median energy of a hit, in MeV.
    pub energy: f32,
    /// The hits' RMS distance from their common centre, in mm.
    pub spread: f32,
}

impl Scale {
    pub fn of<'a>(hits: impl Iterator<Item = &'a Hit>) -> Option<Self> {
        let (mut energies, mut axes) = (Vec::new(), [Moments::default(); 3]);
        for hit in hits.filter(|hit| hit.energy > 0.0) {
            energies.push(hit.energy);
            axes.iter_mut().zip([hit.x, hit.y, hit.z]).for_each(|(axis, at)| axis.add(at.into()));
        }
        let middle = energies.len().checked_sub(1)? / 2;
        let spread = axes.iter().map(|axis| axis.sigma().powi(2)).sum::<f64>().sqrt() as f32;
        Some(Self { energy: *energies.select_nth_unstable_by(middle, f32::total_cmp).1, spread })
    }
}

/// An event's energies, in one order for any order of its hits.
#[derive(Clone, Debug, PartialEq)]
pub enum Deposits {
    Cells(Box<[Cell]>),
    /// Sorted by z, y and x, with positive energies.
    Points(Box<[Hit]>),
}

impl Geometry {
    pub fn name(&self) -> &str {
        self.detector().map_or("points", Detector::name)
    }

    pub fn detector(&self) -> Option<&Detector> {
        match self {
            Self::Grid(detector) => Some(detector),
            Self::Points(_) => None,
        }
    }

    /// The layers, rows and columns of a network's input. Points have none.
    pub fn volume(&self) -> [usize; 3] {
        self.grid().map_or([0; 3], |grid| grid.volume())
    }

    pub fn grid(&self) -> Option<Grid> {
        self.detector().map(Detector::grid)
    }

    /// The detector, for something that cannot do without its grid.
    pub fn grid_for(&self, what: &str) -> Result<&Detector> {
        let fix = "With «detector=points», only the graph networks dgcnn, gravnet and dgres apply";
        self.detector().ok_or_else(|| invalid!("{what} needs a detector with a grid. {fix}"))
    }

    /// Whether a model for one suits the other.
    pub fn matches(&self, other: &Self) -> bool {
        self.detector().map(Detector::geometry_id) == other.detector().map(Detector::geometry_id)
    }

    /// Recognises the event with these deposits, which this geometry made.
    pub fn fingerprint(&self, deposits: &Deposits) -> u64 {
        match self {
            Self::Grid(detector) => {
                let mark = |([layer, row, column], energy): ([f32; 3], f32)| Mark {
                    depth: layer as i32,
                    column: [row as i32, column as i32],
                    energy,
                };
                fingerprint_on_grid(&detector.grid().points(deposits.cells()).map(mark).collect::<Vec<_>>(), detector)
            }
            Self::Points(_) => {
                // Whole mm, counted from where no round number lies, so that another unit rounds them the same way.
                let whole = |mm: f32| (mm + 0.371).floor() as i32;
                let mark =
                    |hit: &Hit| Mark { depth: whole(hit.z), column: [whole(hit.y), whole(hit.x)], energy: hit.energy };
                fingerprint(&deposits.points().iter().map(mark).collect::<Vec<_>>())
            }
        }
    }

    /// Without a grid, hits at exactly the same place add up.
    pub fn deposits(&self, hits: &[Hit]) -> Result<Deposits> {
        if let Self::Grid(detector) = self {
            return Ok(Deposits::Cells(detector.cells(hits)?.into()));
        }
        let key = |hit: &Hit| [hit.z, hit.y, hit.x, hit.energy];
        let mut hits = hits.to_vec();
        hits.sort_unstable_by(|a, b| key(a).partial_cmp(&key(b)).unwrap_or(std::cmp::Ordering::Equal));
        let sum =
            |same: &[Hit]| Hit { energy: same.iter().map(|hit| f64::from(hit.energy)).sum::<f64>() as f32, ..same[0] };
        Ok(Deposits::Points(
            hits.chunk_by(|a, b| key(a)[..3] == key(b)[..3]).map(sum).filter(|hit| hit.energy > 0.0).collect(),
        ))
    }
}

impl From<Detector> for Geometry {
    fn from(detector: Detector) -> Self {
        Self::Grid(Box::new(detector))
    }
}

impl FromStr for Geometry {
    type Err = Error;
    fn from_str(name: &str) -> Result<Self> {
        if name.eq_ignore_ascii_case("points") { Ok(Self::Points(None)) } else { Detector::open(name).map(Self::from) }
    }
}

impl Deposits {
    pub fn count(&self) -> usize {
        self.cells().len() + self.points().len()
    }

    pub fn is_empty(&self) -> bool {
        self.count() == 0
    }

    pub fn energies(&self) -> impl Iterator<Item = f32> {
        self.cells().iter().map(|cell| cell.energy).chain(self.points().iter().map(|hit| hit.energy))
    }

    /// None without a grid.
    pub fn cells(&self) -> &[Cell] {
        if let Self::Cells(cells) = self { cells } else { &[] }
    }

    /// None on a grid.
    pub fn points(&self) -> &[Hit] {
        if let Self::Points(hits) = self { hits } else { &[] }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn points_add_up_and_sort_by_depth_first() {
        let hit = |x, z, energy| Hit { x, y: 1.0, z, energy };
        let hits = [hit(0.0, 30.0, 1.0), hit(5.0, 0.0, 2.0), hit(-0.0, 30.0, 0.5), hit(7.0, 0.0, -0.1)];
        let deposits = "Points".parse::<Geometry>().unwrap().deposits(&hits).unwrap();
        assert_eq!(deposits.points(), [hit(5.0, 0.0, 2.0), hit(0.0, 30.0, 1.5)]);
    }
}
