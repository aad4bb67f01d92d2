//! Tests that drive the real binary, a module for each subject.

mod cluster;
mod compare;
mod demo;
mod evaluate;
mod files;
mod identify;
mod job;
mod sandbox;
mod simulate;
mod study;
mod train;
