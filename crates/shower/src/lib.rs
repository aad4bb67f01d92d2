//! What the tasks that take one shower at a time share: its variables, and the models that can answer any question about it.
//!
//! | Module | Content |
//! |---|---|
//! | `variables` | the shower [`VARIABLES`], which a [`VariableSet`] measures in any geometry |
//! | `trees` | boosted [`Trees`] on them, for any objective |
//! | `networks` | the [`ARCHITECTURES`], each fitted to a [`Blueprint`]; a [`NetworkInput`] gives them their events |
//!
//! ```
//! use caloscope_shower::{Architecture, Blueprint};
//!
//! let resnet = Architecture::named("resnet")?;
//! let blueprint = Blueprint { geometry: &"ahcal".parse()?, outputs: 2, design: resnet.design, showers: &[] };
//! assert_eq!(resnet.graph(&blueprint)?.parameters(), 14_066_306);
//! # Ok::<(), caloscope_core::Error>(())
//! ```

mod networks;
mod trees;
mod variables;

use caloscope_core::{Deposits, Geometry, HitScale};
pub use caloscope_task::{
    NetworkInput,
    frame::{FrameSection, ShowerFrame},
};
pub use networks::{ARCHITECTURES, Architecture, Blueprint, COMPACT, Design, HitFeatures, NetworkChoice, epochs_for};
pub use trees::{BoostingSettings, TreeExamples, TreeTrainer, Trees, boosting_error};
pub use variables::{
    ALL_VARIABLES, LayerProfile, Profile, TOTAL_ENERGY, VARIABLES, Variable, VariableSet, variable_titles,
    variables_named,
};

/// The geometry that a model keeps. On `points` it has the scale of the training hits, to recognise another unit by. A model
/// to fine-tune has brought its own.
pub fn trained_geometry(geometry: &Geometry, showers: &[&Deposits]) -> Geometry {
    match geometry {
        Geometry::Points(None) => Geometry::Points(HitScale::of(showers.iter().flat_map(|shower| shower.points()))),
        known => known.clone(),
    }
}
