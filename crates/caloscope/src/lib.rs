//! Turns a calorimeter's cell energies into physics.

pub mod convert;
pub mod display;
pub mod evaluate;
pub mod inspect;
pub mod reading;
pub mod simulate;
