//! Jobs with inputs and outputs, which run here or on a batch farm, and never twice.
//!
//! A [`Job`] is named by a hash of all that decides its outputs. A [`Plan`] gives each job a folder, which is all that
//! another process needs to run it. A [`JobRunner`] runs jobs in this process, and a [`Farm`] hands them to a scheduler.
//!
//! | In a job's folder | Content | Module |
//! |---|---|---|
//! | `job.json` | its kind, settings, inputs and cost | `definition` |
//! | `log`, and its outputs | what it wrote | `runner` |
//! | `done.json` | its outcome, and the checksums of what it read and wrote | `receipt` |
//!
//! ```
//! use caloscope_core::{Result, Silent, StableHash};
//! use caloscope_workflow::{Cost, Job, JobContext, JobId, JobKind, Outcome, Plan, JobRunner, write_json};
//!
//! #[derive(serde::Serialize, serde::Deserialize)]
//! struct Square(u64);
//!
//! impl Job for Square {
//!     type Environment = ();
//!     const KIND: &str = "square";
//!     const REVISION: u32 = 1;
//!     const OUTPUTS: &[&str] = &["square.json"];
//!
//!     fn inputs(&self) -> Vec<JobId> {
//!         Vec::new()
//!     }
//!
//!     fn hash_settings(&self, hash: StableHash) -> StableHash {
//!         hash.integer("side", self.0)
//!     }
//!
//!     fn run(&self, context: &JobContext<()>) -> Result<Outcome> {
//!         write_json(&context.output("square.json").path, &(self.0 * self.0))?;
//!         Ok(Outcome::Done)
//!     }
//! }
//!
//! let root = tempfile::tempdir()?;
//! let mut plan = Plan::default();
//! let id = plan.add("Square seven", Cost::on_cpu(0.1), &Square(7))?;
//! plan.write(root.path())?;
//!
//! let runner = JobRunner { kinds: &[JobKind::of::<Square>()], environment: &(), threads: 1, progress: &Silent };
//! assert!(!runner.run(&id.folder(root.path()))?.was_done);
//! assert!(runner.run(&id.folder(root.path()))?.was_done);
//! # Ok::<(), caloscope_core::Error>(())
//! ```

mod definition;
mod farm;
mod id;
mod job;
mod json;
mod plan;
mod receipt;
mod runner;

pub use definition::Cost;
pub use farm::{Farm, JobCommand, Megabytes, Minutes, PlainName, Queued, Resources, Scheduler};
pub use id::JobId;
pub use job::{Job, JobContext};
pub use json::{read_json, write_json};
pub use plan::{ListedJob, MAX_JOBS, Plan};
pub use receipt::Outcome;
pub use runner::{FinishedJob, JobKind, JobRunner};
