//! Runs all that a study file asks for and is not yet done, and writes one report.
//!
//! The jobs are run and stored by `caloscope_workflow`. Each module uses only those above it:
//!
//! | Module | Job |
//! |---|---|
//! | `geant4` | which Geant4 makes the events, since another gives other ones |
//! | `jobs` | the kinds of job that all studies share, a file each |
//! | `findings`, `folder` | what the last job leaves, and how it reaches the top of the study's folder |
//! | `planner` | the plan while it is being filled |
//! | `samples`, `sets`, `models`, `scan`, `study_file` | the parts of a study's file |
//! | `outline`, `planning` | the jobs that the file becomes |
//! | `report` | the last jobs, which choose among settings and write the report, and the overview of a scan |
//! | `farm`, `farm_simulation` | how a farm starts a job, and a single simulation as such jobs |
//!
//! It knows a task only through `caloscope_task`'s traits, so a new task has its studies without a change here.

mod farm;
mod farm_simulation;
mod findings;
mod folder;
mod geant4;
mod jobs;
mod models;
mod outline;
mod planner;
mod planning;
mod report;
mod samples;
mod scan;
mod sets;
mod study_file;

use std::{fmt, fs, path::Path, time::Duration};

use caloscope_core::{Context, Progress, Result, choices, refuse};
use caloscope_io::Target;
use caloscope_task::{Registry, device::Device};
pub use caloscope_workflow::{
    Farm, FinishedJob, JobCommand, JobId, ListedJob, Megabytes, Minutes, Outcome, PlainName, Queued, Resources,
    Scheduler,
};
use caloscope_workflow::{JobKind, JobRunner};
pub use farm::farm;
pub use farm_simulation::{FarmSimulation, simulate_on};
pub use findings::Findings;
use folder::StudyFolder;
use indicatif::HumanDuration;
use jobs::files::Environment;
use planner::{Machine, Planner};
use serde::Serialize;

const JOB_KINDS: &[JobKind<Environment>] = &[
    JobKind::of::<jobs::simulate::Simulate>(),
    JobKind::of::<jobs::noise::Noise>(),
    JobKind::of::<jobs::pairs::Pairs>(),
    JobKind::of::<jobs::select::SelectTraining>(),
    JobKind::of::<jobs::select::SelectTest>(),
    JobKind::of::<jobs::train::Train>(),
    JobKind::of::<jobs::score::Score>(),
    JobKind::of::<jobs::stress::Stress>(),
    JobKind::of::<jobs::time::Time>(),
    JobKind::of::<report::WriteReport>(),
    JobKind::of::<report::WriteOverview>(),
];

#[derive(Clone, Debug)]
pub struct StudySettings {
    /// The name of a built-in study, or a TOML file.
    pub study: String,
    pub extent: Extent,
    pub place: Place,
    /// The experiment's label for every figure, in place of the file's `label`.
    pub label: Option<String>,
}

/// Where the jobs run.
#[derive(Clone, Debug)]
pub enum Place {
    Here(Device),
    /// The device is the one that the [`farm`] was made with.
    Farm {
        farm: Box<Farm>,
        device: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// Lists the jobs, and writes nothing.
    List,
    /// Writes each job's folder, for [`run_job`].
    Prepare,
    Run,
}

#[derive(Debug, Serialize)]
pub struct Studied {
    /// Each comes after its inputs.
    pub jobs: Vec<ListedJob>,
    /// It is there while a farm has jobs to do.
    pub queued: Option<Queued>,
    /// The report's page, once all jobs have run.
    pub report: Option<String>,
    #[serde(flatten)]
    pub findings: Option<Findings>,
}

/// The target is a folder that is new, or holds a study. After a kill or a change, the same call runs what is missing.
pub fn study(
    registry: &'static Registry,
    settings: &StudySettings,
    target: &Target,
    progress: &dyn Progress,
) -> Result<Studied> {
    let folder = StudyFolder(target);
    let root = folder.jobs();
    folder.check()?;
    if let Place::Farm { farm, .. } = &settings.place {
        farm.check_root(&root)?;
    }
    let text = read_study(registry, &settings.study)?;
    let mut planner = Planner::new(Path::new(&settings.study), &root, settings.place.machine(), progress);
    let report_job = planning::plan(&text, settings.label.as_deref(), registry, &mut planner).at(&settings.study)?;
    let Planner { plan, user_files, geant4, .. } = planner;
    if settings.extent == Extent::Run {
        geant4.require()?;
    }
    let mut studied = Studied { jobs: plan.list(&root, progress)?, queued: None, report: None, findings: None };
    if settings.extent == Extent::List {
        return Ok(studied);
    }
    folder.create()?;
    geant4.record()?;
    plan.write(&root)?;
    if settings.extent == Extent::Prepare {
        return Ok(studied);
    }
    match &settings.place {
        Place::Here(device) => {
            let environment = Environment { registry, device: device.clone() };
            runner(&environment, progress).run_missing(&mut studied.jobs, &root)?;
        }
        Place::Farm { farm, .. } => studied.queued = farm.advance(&plan, &root, progress)?,
    }
    if studied.queued.is_none() {
        studied.findings = Some(folder.publish(&report_job, &user_files)?);
        studied.report = Some(target.path.join("index.html").display().to_string());
    }
    Ok(studied)
}

/// Runs the job in this folder, unless it is done. Its inputs must be done.
pub fn run_job(
    registry: &'static Registry,
    folder: &Path,
    device: &Device,
    progress: &dyn Progress,
) -> Result<FinishedJob> {
    runner(&Environment { registry, device: device.clone() }, progress).run(folder)
}

fn runner<'a>(environment: &'a Environment, progress: &'a dyn Progress) -> JobRunner<'a, Environment> {
    JobRunner { kinds: JOB_KINDS, environment, threads: rayon::current_num_threads(), progress }
}

fn read_study(registry: &Registry, study: &str) -> Result<String> {
    match registry.studies.iter().find(|built_in| built_in.name.eq_ignore_ascii_case(study)) {
        Some(built_in) => Ok(built_in.text.to_owned()),
        None if Path::new(study).extension().is_some() => fs::read_to_string(study).at(study),
        None => {
            refuse!("unknown study {study:?}. {} Your own is a .toml file.", choices(study, registry.study_names()))
        }
    }
}

impl Place {
    fn machine(&self) -> Machine {
        match self {
            Self::Here(device) => Machine {
                device: if device.is_default() { "cpu".to_owned() } else { device.to_string() },
                threads: rayon::current_num_threads(),
            },
            Self::Farm { farm, device } => Machine { device: device.clone(), threads: farm.resources.cpus.get() },
        }
    }
}

impl fmt::Display for Studied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(queued) = &self.queued {
            return queued.fmt(f);
        }
        let all = self.jobs.len();
        let missing: Vec<&ListedJob> = self.jobs.iter().filter(|job| !job.was_done).collect();
        if let (Some(report), Some(findings)) = (&self.report, &self.findings) {
            return write!(f, "Ran {} of {all} jobs.\n\n{}\nThe report is {report}", missing.len(), findings.summary);
        }
        let threads = rayon::current_num_threads();
        let time = |cpu_seconds: f64| {
            HumanDuration(Duration::from_secs_f64((cpu_seconds / threads as f64).clamp(1.0, 1e12))).to_string()
        };
        for ListedJob { id, title, estimated_cpu_seconds, was_done, .. } in &self.jobs {
            let time = if *was_done { "done".to_owned() } else { time(*estimated_cpu_seconds) };
            writeln!(f, "{id:27}{time:>11}  {title}")?;
        }
        for damage in self.jobs.iter().filter_map(|job| job.damage.as_ref()) {
            writeln!(f, "{damage}. It will be made again.")?;
        }
        let total = time(missing.iter().map(|job| job.estimated_cpu_seconds).sum());
        write!(f, "{} of {all} jobs are still to run: roughly {total} on {threads} threads.", missing.len())
    }
}
