//! Each family of classifiers, with its settings and its training.

mod cuts;
mod fine_tuning;
mod labels;
mod network;
mod trees;

pub use cuts::CutRecipe;
pub use network::NetworkRecipe;
pub use trees::{BDT, TreeRecipe};
