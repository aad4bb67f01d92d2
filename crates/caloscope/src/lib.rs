//! Turns a calorimeter's cell energies into physics.

pub mod bench;
mod bundled;
pub mod cluster;
pub mod convert;
pub mod demo;
pub mod device;
pub mod display;
pub mod evaluate;
pub mod identify;
pub mod inspect;
pub mod model;
pub mod reading;
mod results;
pub mod simulate;
pub mod train;
pub mod variables;
