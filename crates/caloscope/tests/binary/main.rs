//! Tests that drive the real binary, a module for each subject.

mod evaluate;
mod files;
mod sandbox;
mod simulate;
