//! Whether two samples of showers differ: simulation and beam data, or fast and full simulation.
//!
//! [`MatchedGroups`] pairs the samples by particle and energy. A [`Group`] measures the means and widths of its events,
//! their [`Distribution`]s, and how well a [`Discriminator`] tells its two sides apart.
//!
//! | Word | Meaning |
//! |---|---|
//! | side | the sample that an event is from: 0 or 1 |
//! | family | events that are not independent of each other, such as copies |
//! | slice | a narrow range of beam energies, in which the second side is weighted to the first |

mod auc;
mod distributions;
mod groups;
mod quantities;
mod statistic;
mod trees;

pub use auc::Discriminator;
use caloscope_core::Deposits;
pub use distributions::Distribution;
pub use groups::{Group, MatchedGroups};
pub use quantities::EventQuantities;
use statistic::Statistic;
pub use statistic::ValueWithError;
pub use trees::TreeDiscriminator;

/// An event with hits.
pub struct ComparedEvent {
    /// 0 in the first sample, 1 in the second.
    pub side: usize,
    /// A hash that is equal for events that are not independent, such as copies.
    pub family: u64,
    pub class: Option<String>,
    pub beam_energy: Option<f32>,
    pub weight: f64,
    /// In MeV, with the sections' weights.
    pub energy: f64,
    pub deposits: Deposits,
}

impl ComparedEvent {
    pub fn hits(&self) -> f64 {
        self.deposits.count() as f64
    }

    pub fn energy(&self) -> f64 {
        self.energy
    }
}

/// A statistic of each sample, and their relative difference: (second − first) / first.
#[derive(Clone, Copy, Debug)]
pub struct SampleDifference {
    pub sides: [ValueWithError; 2],
    pub difference: ValueWithError,
}

impl Group {
    /// The mean and the standard deviation of a quantity.
    pub fn moments(&self, of: fn(&ComparedEvent) -> f64) -> [SampleDifference; 2] {
        let values: Vec<f64> = self.events.iter().map(of).collect();
        [Statistic::mean, Statistic::width].map(|statistic| {
            let [first, second] = [0, 1].map(|side| statistic(&values, &self.weights_of(side)));
            let difference = self.with_error(second.relative_to(&first));
            SampleDifference { sides: [first, second].map(|statistic| self.with_error(statistic)), difference }
        })
    }
}
