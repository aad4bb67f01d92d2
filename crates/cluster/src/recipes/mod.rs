//! Each family of finders, with its settings and its training or tuning.

mod events;
mod network;
mod tuning;

pub use events::Mixing;
pub use network::{FinderNetwork, FinderRecipe};
pub use tuning::TuningRecipe;
