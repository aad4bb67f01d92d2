//! Whether two files of showers differ, such as beam data and simulation, or fast and full simulation.

mod events;
mod network;
mod page;

use std::{fmt, num::NonZeroUsize};

use caloscope_core::{Progress, Result, refuse};
use caloscope_dataset::Source;
use caloscope_io::Target;
use caloscope_report::{Estimate, Table};
use caloscope_task::{device::Device, evaluate::EventFile};
pub use events::Samples;
use indicatif::HumanCount;
use network::NetworkDiscriminator;
use serde::Serialize;

use crate::{
    comparison::{
        ComparedEvent, Discriminator, EventQuantities, Group, MatchedGroups, SampleDifference, TreeDiscriminator,
        ValueWithError,
    },
    recipes::BDT,
};

const SIDES: [&str; 2] = ["A", "B"];
const FIGURES: [(&str, &str); 4] =
    [("Mean hits", ""), ("Width of hits", ""), ("Mean energy", " [MeV]"), ("Width of energy", " [MeV]")];

#[derive(Clone, Debug, Default)]
pub struct CompareSettings {
    /// Networks that try to tell the files apart, beside the boosted trees.
    pub models: Vec<String>,
    /// For those networks.
    pub epochs: Option<NonZeroUsize>,
    pub device: Device,
    /// The experiment's label for every figure, such as `CALICE Preliminary`.
    pub label: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// The report's page, if it was written.
    pub report: Option<String>,
    /// The report as HTML, with all its plots.
    #[serde(skip)]
    pub page: String,
    pub detector: String,
    pub files: [ComparedFile; 2],
    pub groups: Vec<GroupResult>,
    /// The groups' mean, each weighted by 1 / (1/a + 1/b) for its a and b events in the two files.
    pub auc: Vec<Auc>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ComparedFile {
    #[serde(flatten)]
    pub file: EventFile,
    pub events: usize,
    /// How many of those have no hits or no weight, and are left out.
    pub empty: usize,
    /// How many more fail the selection.
    pub rejected: usize,
    /// How many more have a particle or an energy that the other file lacks.
    pub unmatched: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct GroupResult {
    pub name: String,
    pub class: Option<String>,
    /// The lowest and the highest, in MeV.
    pub beam_energies: Option<[f32; 2]>,
    pub events: [usize; 2],
    pub mean_hits: Difference,
    pub hits_width: Difference,
    pub mean_energy: Difference,
    pub energy_width: Difference,
    pub auc: Vec<Auc>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Difference {
    pub a: Estimate,
    pub b: Estimate,
    /// (b − a) / a
    pub relative: Estimate,
}

#[derive(Clone, Debug, Serialize)]
pub struct Auc {
    pub model: &'static str,
    #[serde(flatten)]
    pub estimate: Estimate,
}

/// The source has two files, and the second is held against the first.
pub fn compare(
    source: &Source,
    settings: &CompareSettings,
    target: Option<&Target>,
    progress: &dyn Progress,
) -> Result<Comparison> {
    compare_samples(&Samples::of(source)?, settings, target, progress)
}

/// As [`compare`], for files that are read in different ways, or of which only selected events count.
pub fn compare_samples(
    samples: &Samples,
    settings: &CompareSettings,
    target: Option<&Target>,
    progress: &dyn Progress,
) -> Result<Comparison> {
    let inputs: Vec<_> = samples.sources.iter().flat_map(Source::paths).collect();
    let folder = target.map(|target| target.folder(&inputs)).transpose()?;
    let showers = samples.open()?;
    let geometry = showers[0].geometry().clone();
    let quantities = EventQuantities::of(&geometry);
    let trees = TreeDiscriminator { quantities: &quantities };
    let networks = NetworkDiscriminator::all(settings, &geometry, progress)?;
    let (events, mut files) = events::read(samples, showers, progress)?;
    let MatchedGroups { groups, unmatched } = MatchedGroups::of(events);
    files.iter_mut().zip(unmatched).for_each(|(file, unmatched)| file.unmatched = unmatched);
    if let Some(compared) = files.iter().find(|own| own.rejected > 0 && own.empty + own.rejected == own.events) {
        refuse!("no event of {} passes the selection. Check «keep»", compared.file.path);
    }
    if groups.is_empty() {
        refuse!(
            "{} and {} have no events with hits of the same particle and beam energy. Check them with `caloscope inspect`",
            files[0].file.path,
            files[1].file.path
        );
    }

    let mut results: Vec<_> = groups.iter().map(GroupResult::new).collect();
    let mut auc = Vec::new();
    let networks = networks.iter().map(|network| (network.name(), network as &dyn Discriminator));
    for (model, discriminator) in [(BDT, &trees as &dyn Discriminator)].into_iter().chain(networks) {
        let group_aucs = cross_validate(&groups, model, discriminator, progress)?;
        results
            .iter_mut()
            .zip(&group_aucs)
            .for_each(|(group, &auc)| group.auc.push(Auc { model, estimate: estimate(auc) }));
        auc.push(Auc { model, estimate: estimate(mean_auc(&groups, &group_aucs)) });
    }
    let mut comparison = Comparison {
        report: target.map(|target| target.path.join("index.html").display().to_string()),
        page: String::new(),
        detector: geometry.name().to_owned(),
        files,
        groups: results,
        auc,
    };
    let report = page::report(&comparison, &groups, &quantities, settings.label.as_deref())?;
    comparison.page = report.html();
    if let Some(folder) = folder {
        report.write(folder.path())?;
        folder.finish()?;
    }
    Ok(comparison)
}

fn cross_validate(
    groups: &[Group],
    model: &str,
    discriminator: &dyn Discriminator,
    progress: &dyn Progress,
) -> Result<Vec<ValueWithError>> {
    let total: usize = groups.iter().flat_map(Group::counts).sum();
    let mut done = 0;
    progress.start(&format!("Telling the files apart with {model}"), Some(total as u64));
    let mut advance = |events: usize| {
        done += events as u64;
        progress.reach(done)
    };
    groups.iter().map(|group| group.auc(discriminator, &mut advance)).collect()
}

/// A group counts by the inverse of the variance that its AUC has if the files are alike.
fn mean_auc(groups: &[Group], aucs: &[ValueWithError]) -> ValueWithError {
    let weight = |group: &Group| 1.0 / group.counts().iter().map(|&count| 1.0 / count as f64).sum::<f64>();
    let known = groups.iter().map(weight).zip(aucs).filter(|(_, auc)| auc.value.is_finite());
    let total: f64 = known.clone().map(|(weight, _)| weight).sum();
    ValueWithError {
        value: known.clone().map(|(weight, auc)| weight * auc.value).sum::<f64>() / total,
        error: known.map(|(weight, auc)| (weight * auc.error).powi(2)).sum::<f64>().sqrt() / total,
    }
}

fn estimate(ValueWithError { value, error }: ValueWithError) -> Estimate {
    Estimate::with_error(value, error)
}

impl GroupResult {
    fn new(group: &Group) -> Self {
        let difference = |SampleDifference { sides: [a, b], difference }| Difference {
            a: estimate(a),
            b: estimate(b),
            relative: estimate(difference),
        };
        let [[mean_hits, hits_width], [mean_energy, energy_width]] =
            [ComparedEvent::hits, ComparedEvent::energy].map(|quantity| group.moments(quantity).map(difference));
        Self {
            name: group.name.clone(),
            class: group.class.clone(),
            beam_energies: group.energies,
            events: group.counts(),
            mean_hits,
            hits_width,
            mean_energy,
            energy_width,
            auc: Vec::new(),
        }
    }

    /// In the order of [`FIGURES`].
    fn figures(&self) -> [Difference; 4] {
        [self.mean_hits, self.hits_width, self.mean_energy, self.energy_width]
    }
}

impl Comparison {
    fn values(&self) -> Table {
        let rows = self.groups.iter().flat_map(|group| {
            [0, 1].map(|side| {
                let figures = group.figures().map(|figure| [figure.a, figure.b][side]);
                let events = Estimate::exactly(group.events[side] as f64);
                (format!("{}: {}", group.name, SIDES[side]), [events].into_iter().chain(figures).collect())
            })
        });
        let columns = FIGURES.map(|(name, unit)| format!("{name}{unit}"));
        Table::new(["Events of", "Quantity"], ["Events".to_owned()].into_iter().chain(columns), rows)
    }

    fn differences(&self) -> Table {
        let row = |name: &str, figures: [Estimate; 4], aucs: &[Auc]| {
            (name.to_owned(), figures.into_iter().chain(aucs.iter().map(|auc| auc.estimate)).collect())
        };
        let of_group = |group: &GroupResult| {
            row(&group.name, group.figures().map(|figure| figure.relative.in_percent()), &group.auc)
        };
        let mean_auc = (self.groups.len() > 1).then(|| row("mean", Default::default(), &self.auc));
        let aucs = self.auc.iter().map(|auc| format!("AUC, {}", auc.model));
        let columns = FIGURES.map(|(name, _)| format!("{name} [%]")).into_iter().chain(aucs);
        Table::new(["Events of", "Quantity"], columns, self.groups.iter().map(of_group).chain(mean_auc))
    }
}

impl ComparedFile {
    fn counts(&self) -> String {
        let left_out = [
            (self.empty, "without hits or weight"),
            (self.rejected, "that fail the selection"),
            (self.unmatched, "of a kind that the other file lacks"),
        ];
        let left_out = left_out.into_iter().filter(|&(count, _)| count > 0);
        let left_out: String =
            left_out.map(|(count, why)| format!("; left out {} {why}", HumanCount(count as u64))).collect();
        format!("{} events{left_out}", HumanCount(self.events as u64))
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (side, compared) in SIDES.iter().zip(&self.files) {
            writeln!(f, "{side} is {}: {}", compared.file.path, compared.counts())?;
        }
        writeln!(f, "\n{}", self.values())?;
        writeln!(f, "B's difference from A, and the AUC for telling them apart, which is 0.5 if they are alike:\n")?;
        writeln!(f, "{}", self.differences())?;
        self.report.iter().try_for_each(|report| write!(f, "The report is {report}"))
    }
}
