//! The study of particle identification. Each module uses only those above it:
//!
//! | Module | Job |
//! |---|---|
//! | `outline`, `paper` | what the report covers, and the published figures |
//! | `runs` | what became of each model's trainings |
//! | `writer` | the report while it is written, and its main tables |
//! | `cost`, `robustness`, `sections`, `showers` | a part of the report each |
//! | `report` | the last job, which puts those parts in order |
//! | `planning` | the study's file, and the jobs that it becomes |

mod cost;
mod outline;
mod paper;
mod planning;
mod report;
mod robustness;
mod runs;
mod sections;
mod showers;
mod writer;

pub use planning::plan;
pub use report::IdentificationReport;
