//! Tests that drive the real binary, a module for each subject.

mod classical;
mod cluster;
mod compare;
mod damage;
mod demo;
mod evaluate;
mod farm;
mod files;
mod formats;
mod identify;
mod inspect;
mod job;
mod layouts;
mod library;
mod new_ideas;
mod plots;
mod released;
mod sandbox;
mod simulate;
mod storage;
mod study;
mod study_cache;
mod train;
mod trust;
mod writing;
