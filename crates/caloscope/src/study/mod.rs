//! Runs all that a study file asks for and is not yet done, and writes one report.
//!
//! | Module | Job |
//! |---|---|
//! | `plan`, `job` | the engine: a list of jobs, and how one runs in its folder. It knows no physics. |
//! | `findings`, `folder` | what the last job leaves, and how it reaches the top of the study's folder |
//! | `farm`, `spread` | the same jobs on a batch scheduler, and a single simulation as such jobs |
//! | `tasks` | what a job can do, a file each |
//! | `samples`, `sets`, `models` | the parts of a study file that all kinds share, and the jobs that they become |
//! | `identification`, `clustering` | each a kind of study: its file, its jobs and its report |
//!
//! A new kind is a function that fills a `Plan` from a file and ends it with a task that writes a report and its
//! [`Findings`]. It gets a row in `KINDS`.

mod clustering;
mod farm;
mod findings;
mod folder;
mod identification;
mod job;
mod models;
mod plan;
mod samples;
mod sets;
mod spread;
mod tasks;

use std::{
    fmt, fs,
    path::{Path, PathBuf},
    time::Duration,
};

use caloscope_core::{Context, Progress, Result, choices, parse_toml, refuse};
use caloscope_io::Target;
pub use farm::{Farm, Megabytes, Minutes, Queued, Resources, Scheduler};
pub use findings::Findings;
use folder::Folder;
use indicatif::HumanDuration;
pub use job::{Finished, Id, Outcome, run_job};
use plan::Plan;
use serde::{Deserialize, Serialize};
pub use spread::{Spread, simulate_on};

use crate::device::Device;

const BUILT_IN: &[(&str, &str)] = &[
    ("identification-quick", include_str!("../../studies/identification-quick.toml")),
    ("identification", include_str!("../../studies/identification.toml")),
    ("identification-paper", include_str!("../../studies/identification-paper.toml")),
    ("clustering-quick", include_str!("../../studies/clustering-quick.toml")),
    ("clustering", include_str!("../../studies/clustering.toml")),
    ("clustering-paper", include_str!("../../studies/clustering-paper.toml")),
    ("four-classes", include_str!("../../studies/four-classes.toml")),
];

type Planner = fn(&StudyFile, &mut Plan) -> Result<()>;

/// The first is the default.
const KINDS: &[(&str, Planner)] = &[("identification", identification::plan), ("clustering", clustering::plan)];

#[derive(Clone, Debug)]
pub struct Settings {
    /// One of [`built_in_names`], or a TOML file.
    pub study: String,
    pub extent: Extent,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub enum Place {
    Here(Device),
    Farm(Farm),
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
    pub jobs: Vec<Listed>,
    /// While a farm has jobs to do.
    pub queued: Option<Queued>,
    /// The report's page, once all jobs have run.
    pub report: Option<String>,
    #[serde(flatten)]
    pub findings: Option<Findings>,
}

#[derive(Debug, Serialize)]
pub struct Listed {
    pub id: Id,
    pub title: String,
    pub inputs: Vec<Id>,
    pub estimated_cpu_seconds: f64,
    /// Whether it was finished before this call.
    pub was_done: bool,
}

struct StudyFile<'a> {
    text: String,
    /// Where its relative paths start.
    folder: PathBuf,
    /// As `--device` takes it.
    device: String,
    progress: &'a dyn Progress,
}

pub fn built_in_names() -> impl Iterator<Item = &'static str> {
    BUILT_IN.iter().map(|&(name, _)| name)
}

/// The target is a folder that is new, or holds a study. After a kill or a change, the same call runs what is missing.
pub fn study(settings: &Settings, target: &Target, progress: &dyn Progress) -> Result<Studied> {
    let (folder, jobs) = (Folder(target), Folder(target).jobs());
    folder.check()?;
    if let Place::Farm(farm) = &settings.place {
        farm.check(&jobs)?;
    }
    let plan = StudyFile::open(settings, progress)?.plan().at(&settings.study)?;
    let mut studied = Studied { jobs: plan.list(&jobs), queued: None, report: None, findings: None };
    if settings.extent != Extent::List {
        folder.create()?;
        plan.write(&jobs)?;
    }
    let (Extent::Run, Some(last)) = (settings.extent, studied.jobs.last()) else { return Ok(studied) };
    match &settings.place {
        Place::Here(device) => studied.run_missing(&jobs, device, progress)?,
        Place::Farm(farm) => {
            if let Some(queued) = farm.advance(&plan, &jobs, progress)? {
                return Ok(Studied { queued: Some(queued), ..studied });
            }
        }
    }
    studied.findings = Some(folder.publish(&last.id, &plan.reads)?);
    studied.report = Some(target.path.join("index.html").display().to_string());
    Ok(studied)
}

impl<'a> StudyFile<'a> {
    fn open(Settings { study, place, .. }: &'a Settings, progress: &'a dyn Progress) -> Result<Self> {
        let text = match BUILT_IN.iter().find(|(name, _)| name.eq_ignore_ascii_case(study)) {
            Some((_, text)) => (*text).to_owned(),
            None if Path::new(study).extension().is_some() => fs::read_to_string(study).at(study)?,
            None => refuse!("unknown study {study:?}. {} Your own is a .toml file.", choices(study, built_in_names())),
        };
        let device = match place {
            Place::Here(device) if device.is_default() => "cpu".to_owned(),
            Place::Here(device) => device.to_string(),
            Place::Farm(farm) => farm.device.clone(),
        };
        Ok(Self { text, folder: Path::new(study).parent().unwrap_or(Path::new("")).to_owned(), device, progress })
    }

    fn plan(&self) -> Result<Plan> {
        #[derive(Deserialize)]
        struct Heading {
            kind: Option<String>,
        }
        let kind = parse_toml::<Heading>(&self.text)?.kind.unwrap_or_else(|| KINDS[0].0.to_owned());
        let Some((_, planner)) = KINDS.iter().find(|(name, _)| name.eq_ignore_ascii_case(&kind)) else {
            refuse!("unknown kind of study {kind:?}. {}", choices(&kind, KINDS.iter().map(|(name, _)| name)));
        };
        let mut plan = Plan::default();
        planner(self, &mut plan)?;
        Ok(plan)
    }

    /// A built-in detector, `points`, or a file beside the study's.
    fn geometry(&self, name: &str) -> Result<crate::Geometry> {
        match Path::new(name).extension() {
            Some(_) => self.folder.join(name).to_string_lossy().parse(),
            None => name.parse(),
        }
    }
}

impl Studied {
    fn run_missing(&self, jobs: &Path, device: &Device, progress: &dyn Progress) -> Result<()> {
        let count = self.missing().count();
        for (job, number) in self.missing().zip(1..) {
            progress.note(&format!("Job {number} of {count}: {}", job.title));
            if let Outcome::Failed(cause) = run_job(&job.id.within(jobs), device, progress).at(&job.title)?.outcome {
                progress.note(&format!("It has no result, and the study goes on: {cause}"));
            }
        }
        Ok(())
    }

    fn missing(&self) -> impl Iterator<Item = &Listed> {
        self.jobs.iter().filter(|job| !job.was_done)
    }
}

impl fmt::Display for Studied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(queued) = &self.queued {
            return queued.fmt(f);
        }
        let (all, missing) = (self.jobs.len(), self.missing().count());
        if let (Some(report), Some(findings)) = (&self.report, &self.findings) {
            return write!(f, "Ran {missing} of {all} jobs.\n\n{}\nThe report is {report}", findings.summary);
        }
        let threads = rayon::current_num_threads();
        let time = |cpu_seconds: f64| {
            HumanDuration(Duration::from_secs_f64((cpu_seconds / threads as f64).clamp(1.0, 1e12))).to_string()
        };
        for Listed { id, title, estimated_cpu_seconds, was_done, .. } in &self.jobs {
            let time = if *was_done { "done".to_owned() } else { time(*estimated_cpu_seconds) };
            writeln!(f, "{:27}{time:>11}  {title}", id.to_string())?;
        }
        let total = time(self.missing().map(|job| job.estimated_cpu_seconds).sum());
        write!(f, "{missing} of {all} jobs are still to run: roughly {total} with --threads {threads}.")
    }
}
