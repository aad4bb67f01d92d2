//! The study of photon clustering. `planning` turns its file into jobs, and the last of those is in `report`.

mod paper;
mod planning;
mod report;

pub use planning::plan;
pub use report::ClusteringReport;
