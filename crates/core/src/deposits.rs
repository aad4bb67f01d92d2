//! An event as a model sees it: summed by cell or by position, and in an order that does not depend on the file's.

use std::cmp::Ordering;

use crate::{Cell, Geometry, Hit, Pulse, Result};

#[derive(Clone, Debug, PartialEq)]
pub enum Deposits {
    /// Sorted by index.
    Cells(Box<[Cell]>),
    /// The pulses of a detector with timing, sorted by cell and time, and each cell with the sum of its pulses.
    Pulses { pulses: Box<[Pulse]>, cells: Box<[Cell]> },
    /// Sorted by z, y and x, with positive energies and without times.
    Points(Box<[Hit]>),
}

impl Geometry {
    /// In a detector, each cell counts with the weight of its section.
    pub fn energy_sum(&self, deposits: &Deposits) -> f64 {
        match self {
            Self::Detector(detector) => detector.energy_sum(deposits.cells()),
            Self::Points(_) => deposits.energies().map(f64::from).sum(),
        }
    }

    pub fn deposits(&self, hits: &[Hit]) -> Result<Deposits> {
        Ok(match self {
            Self::Detector(detector) => match detector.pulses(hits)? {
                Some(pulses) => Deposits::of_pulses(pulses),
                None => Deposits::Cells(detector.cells(hits)?.into()),
            },
            Self::Points(_) => Deposits::Points(sum_by_position(hits)),
        })
    }
}

/// Adds up the hits that have exactly the same position, and drops the sums without energy.
fn sum_by_position(hits: &[Hit]) -> Box<[Hit]> {
    // Sorted by energy too, so that sums round the same way for any hit order.
    let sort_key = |hit: &Hit| [hit.z, hit.y, hit.x, hit.energy];
    let mut hits = hits.to_vec();
    hits.sort_unstable_by(|a, b| sort_key(a).partial_cmp(&sort_key(b)).unwrap_or(Ordering::Equal));
    let sum = |same: &[Hit]| Hit {
        energy: same.iter().map(|hit| f64::from(hit.energy)).sum::<f64>() as f32,
        time: None,
        ..same[0]
    };
    hits.chunk_by(|a, b| [a.x, a.y, a.z] == [b.x, b.y, b.z]).map(sum).filter(|hit| hit.energy > 0.0).collect()
}

impl Deposits {
    /// The pulses are sorted by cell and time, as a detector reads them out.
    pub fn of_pulses(pulses: Vec<Pulse>) -> Self {
        Self::Pulses { cells: Pulse::cells(&pulses).into(), pulses: pulses.into() }
    }

    pub fn count(&self) -> usize {
        self.cells().len() + self.points().len()
    }

    pub fn is_empty(&self) -> bool {
        self.count() == 0
    }

    pub fn energies(&self) -> impl Iterator<Item = f32> {
        self.cells().iter().map(|cell| cell.energy).chain(self.points().iter().map(|hit| hit.energy))
    }

    /// Each cell at most once. Empty without a detector.
    pub fn cells(&self) -> &[Cell] {
        if let Self::Cells(cells) | Self::Pulses { cells, .. } = self { cells } else { &[] }
    }

    /// `None` where the detector or the hits have no times.
    pub fn pulses(&self) -> Option<&[Pulse]> {
        if let Self::Pulses { pulses, .. } = self { Some(pulses) } else { None }
    }

    /// Empty in a detector.
    pub fn points(&self) -> &[Hit] {
        if let Self::Points(hits) = self { hits } else { &[] }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn points_add_up_and_sort_by_depth_first() {
        let hit = |x, z, energy| Hit::new(x, 1.0, z, energy);
        let hits = [hit(0.0, 30.0, 1.0), hit(5.0, 0.0, 2.0), hit(-0.0, 30.0, 0.5), hit(7.0, 0.0, -0.1)];
        let deposits = "Points".parse::<Geometry>().unwrap().deposits(&hits).unwrap();
        assert_eq!(deposits.points(), [hit(5.0, 0.0, 2.0), hit(0.0, 30.0, 1.5)]);
    }
}
