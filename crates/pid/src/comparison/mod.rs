//! Whether two samples of showers differ: simulation and beam data, or fast and full simulation.
//!
//! [`Groups`] pairs the samples by particle and energy. A [`Group`] measures the means and widths of its events, their
//! [`Distribution`]s, and how well a [`Discriminator`] tells its two sides apart.

mod auc;
mod distributions;
mod figure;
mod groups;
mod trees;

pub use auc::Discriminator;
use caloscope_core::{Deposits, Grid};
pub use distributions::Distribution;
use figure::Figure;
pub use figure::Measured;
pub use groups::{Group, Groups};
pub use trees::TreeDiscriminator;

use crate::{BinScale, VARIABLES, Variable, measure};

/// The variables that mean something without depth.
const FLAT: [&str; 5] = ["shower_density", "hits", "shower_radius", "fd_1", "fd_6"];

/// An event with hits.
pub struct ComparedEvent {
    /// 0 in the first sample, 1 in the second.
    pub side: usize,
    /// Evenly distributed, and equal for events that are not independent, such as copies.
    pub family: u64,
    pub class: Option<String>,
    pub beam_energy: Option<f32>,
    pub weight: f64,
    pub deposits: Deposits,
}

impl ComparedEvent {
    pub fn hits(&self) -> f64 {
        self.deposits.count() as f64
    }

    pub fn energy(&self) -> f64 {
        self.deposits.cells().iter().map(|cell| f64::from(cell.energy)).sum()
    }
}

/// The numbers that describe an event in a comparison: the shower variables and the total energy. A wall of crystals
/// has no variables of depth, and its highest cell instead.
pub struct Quantities {
    grid: Grid,
    variables: Vec<Variable>,
}

impl Quantities {
    pub fn of(grid: Grid) -> Self {
        let applies = |variable: &Variable| grid.layers > 1 || FLAT.contains(&variable.name);
        Self { grid, variables: VARIABLES.iter().copied().filter(applies).collect() }
    }

    /// Each one's name and scale.
    fn names(&self) -> Vec<(&'static str, BinScale)> {
        let variables = self.variables.iter().map(|variable| (variable.name, BinScale::of(variable)));
        let highest = (self.grid.layers == 1).then_some(("highest_cell", BinScale::Linear));
        variables.chain([("energy", BinScale::Linear)]).chain(highest).collect()
    }

    fn measure(&self, event: &ComparedEvent) -> Vec<f32> {
        let cells = event.deposits.cells();
        let mut values = measure(&self.variables, self.grid, cells);
        values.push(event.energy() as f32);
        values.extend((self.grid.layers == 1).then(|| cells.iter().map(|cell| cell.energy).fold(0.0, f32::max)));
        values
    }
}

/// A figure in each sample, and the second's difference from the first as a share of that.
#[derive(Clone, Copy, Debug)]
pub struct Contrast {
    pub sides: [Measured; 2],
    pub difference: Measured,
}

impl Group {
    /// The mean and the standard deviation of a quantity.
    pub fn moments(&self, of: fn(&ComparedEvent) -> f64) -> [Contrast; 2] {
        let values: Vec<f64> = self.events.iter().map(of).collect();
        [Figure::mean, Figure::width].map(|figure| {
            let [first, second] = [0, 1].map(|side| figure(&values, &self.weights_of(side)));
            let difference = self.measured(second.relative_to(&first));
            Contrast { sides: [first, second].map(|figure| self.measured(figure)), difference }
        })
    }
}
