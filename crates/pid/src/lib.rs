//! Which particle made a shower.

pub mod metrics;
