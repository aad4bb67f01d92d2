//! Turns a calorimeter's cell energies into physics: which particle made a shower, how much energy it had, and where and with what energy
//! overlapping photons hit.
//!
//! For events in memory, open a [`Model`] once and call it. For files, each command is a function of its name. Most take a
//! [`Source`] of events, a [`Target`] to write and a [`Progress`] to report to. A source may hold a [`MemoryTable`] in
//! place of a file, and a table of results may go to a [`Collector`].
//!
//! | To | Call |
//! |---|---|
//! | get events | [`Source::showers`], [`simulate`], [`convert`], [`inspect`], [`calibrate`] |
//! | analyse them | [`identify`], [`keep`], [`flag`], [`measure`], [`cluster`], [`variables`] |
//! | make a model | [`recipe`] and [`train`], [`export`], [`study`] |
//! | look | [`evaluate`], [`compare`], [`display`] |
//!
//! ```
//! # let _folder = include!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/example_folder.in"));
//! use caloscope::{Model, Silent, Source, Target, identify};
//!
//! let identified = identify(&Source::of(["showers.parquet"]), &*Model::open("compact")?, &Target::new("scores.csv"), &Silent)?;
//! assert!(identified.classes["electron"].abs_diff(600) < 20);
//! # Ok::<(), caloscope::Error>(())
//! ```
//!
//! An [`Error`] has a variant for each case that a caller can act on. Its text names an option as «force» or «units=GeV».
//!
//! This example needs Geant4, so only `cargo test -- --include-ignored` runs it:
//!
//! ```ignore,standalone_crate
//! # let _folder = include!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/example_folder.in"));
//! use caloscope::{Detector, Silent, Target, simulate, simulation::{SimulationMethod, Request}};
//!
//! let detector = Detector::open("ahcal")?;
//! let request = Request {
//!     beam: detector.beam(),
//!     detector,
//!     particles: vec!["e-".parse()?, "pi-".parse()?],
//!     energies: vec!["1GeV..2GeV".parse()?],
//!     events: 10,
//!     seed: 1.into(),
//!     method: SimulationMethod::Full,
//! };
//! assert_eq!(simulate(&request, &Target::new("soft.parquet"), &Silent)?.events, 20);
//! # Ok::<(), caloscope::Error>(())
//! ```

mod calls;
pub mod cli;
mod figure;
mod model;
mod tasks;

pub use calls::{bench, display, evaluate, export, fine_tuning_recipe, recipe, run_job, study};
pub use caloscope_calibration::{self as calibration, Calibrated, CalibrationSettings, calibrate};
pub use caloscope_cluster::{
    self as clustering, Cluster, Clustered, EventClusters, FindClusters, cluster, cluster_crystals,
};
pub use caloscope_core::{
    Beam, Detector, Error, Event, Geometry, Hit, Origin, Particle, Photon, Progress, Result, Seed, Silent, Split,
    SplitRatio, spell_options,
};
pub use caloscope_dataset::{self as reading, Shower, Source, convert::convert, inspect::inspect};
pub use caloscope_energy::{self as energy, MeasureEnergy, Measured, Measurement, measure};
pub use caloscope_io::{
    CollectedColumn, CollectedTable, Collector, Destination, MemoryColumn, MemoryTable, PlainTable, RowCounts, Shape,
    Target,
};
pub use caloscope_nn as nn;
pub use caloscope_pid::{
    self as pid, Identify, Scores,
    commands::{
        Identified, Kept, Selection, VariablesWritten,
        compare::{CompareSettings, Comparison, Samples, compare, compare_samples},
        flag, identify, keep, variables,
    },
};
pub use caloscope_report::Estimate;
pub use caloscope_shower as shower;
pub use caloscope_sim::{self as simulation, simulate};
pub use caloscope_study::{self as studies, Studied, StudySettings};
pub use caloscope_task::{
    self as task, CustomNetwork, ModelChoice, Options, Recipe, Task, TrainedModel,
    bench::{BenchSettings, Benchmark},
    device::{Device, Precision},
    display::{DisplaySettings, Drawing},
    evaluate::{Evaluation, EvaluationSettings, OtherResults},
    export::Exported,
    train::{Trained, TrainingSettings, train},
};
pub use figure::{Rendered, convert_figure};
pub use model::Model;
pub use tasks::REGISTRY;
