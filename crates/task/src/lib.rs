//! What all of caloscope's tasks share. A task is one question about an event, such as which particle made it.
//!
//! A task's crate implements four traits, and everything else here is written once against them:
//!
//! | Trait | Stands for | Used by |
//! |---|---|---|
//! | [`Task`] | the question, and the models that answer it | the [`Registry`] |
//! | [`Recipe`] | a family of models with its settings, before training | [`train`], [`bench`] |
//! | [`Runner`] | a trained model, ready for events | [`TrainedModel`], [`export`], [`display`] |
//! | [`Judgement`] | what some models reach on events whose truth is known | [`evaluate`], and studies |
//!
//! [`study::StudyRules`] adds what is particular to the task's studies.

pub mod bench;
mod custom_network;
pub mod device;
pub mod display;
mod distortion;
pub mod evaluate;
pub mod export;
pub mod frame;
pub mod least_squares;
pub mod model;
mod network_input;
mod options;
mod registry;
pub mod results;
pub mod study;
mod task;
pub mod train;

pub use custom_network::CustomNetwork;
pub use distortion::Distortion;
pub use evaluate::Judgement;
pub use model::{Runner, TrainedModel};
pub use network_input::NetworkInput;
pub use options::Options;
pub use registry::{BuiltInModel, BuiltInStudy, BundledEvents, Registry, TASK_OPTION};
pub use task::Task;
pub use train::{ModelChoice, Recipe};
