//! Judges classifiers.

mod bias;
mod curves;
mod energies;
mod kept;
mod mistakes;
mod paired;
mod trial;

use std::collections::BTreeMap;

use caloscope_core::{Context, Result, choices, refuse};
use caloscope_pid::{
    Classifier,
    metrics::{EFFICIENCIES, Sample, Scores, Separation, Weighting},
};
use caloscope_report::{Estimate, Report, Table};
pub use curves::Curves;
pub use energies::AtEnergy;
pub use kept::StoredCut;
pub use mistakes::{Mistakes, picture};
pub use paired::Paired;
use serde::Serialize;
pub use trial::{Entrant, Tally, Trial};

use super::{events::Unseen, new_report, side_by_side};

/// Each background has about ten plots, and a larger confusion matrix cannot be read as a picture.
const MAX_PLOTTED_CLASSES: usize = 12;

#[derive(Clone, Debug, Serialize)]
pub struct Identification {
    /// How much each event counts, in words.
    pub weighting: String,
    pub signal: String,
    pub models: Vec<ClassifierResult>,
    /// Each model against each later one.
    pub paired: Vec<Paired>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ClassifierResult {
    pub name: String,
    /// The share of events whose most probable class is their true one.
    pub accuracy: Estimate,
    /// For each true class, the share that is called each class.
    pub confusion: BTreeMap<String, BTreeMap<String, Estimate>>,
    /// The signal against each other true class.
    pub against: Vec<Against>,
    /// The working points that the model stores for the signal.
    pub stored_working_points: Vec<StoredCut>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Against {
    pub background: String,
    /// The share of signal and this background that is right when only those two classes may be chosen.
    pub two_class_accuracy: Estimate,
    pub working_points: Vec<WorkingPoint>,
    pub by_energy: Vec<AtEnergy>,
}

#[derive(Clone, Debug, Serialize)]
pub struct WorkingPoint {
    pub efficiency: f64,
    /// The least score that passes.
    pub cut: f64,
    pub rejection: Estimate,
}

pub fn judge(
    classifiers: &[(&str, &Classifier)],
    unseen: &mut Unseen,
    signal: Option<&str>,
) -> Result<(Identification, Report)> {
    for (name, classifier) in classifiers {
        if let Some(signal) = signal.filter(|signal| !classifier.classes().iter().any(|class| class == signal)) {
            refuse!("{name} has no class {signal:?} for --signal. {}", choices(signal, classifier.classes()));
        }
    }
    let (trial, mistakes) = score(classifiers, unseen, signal)?;
    for (name, classifier) in classifiers {
        for class in trial.backgrounds().iter().filter(|class| !classifier.classes().contains(class)) {
            unseen.progress.note(&format!("{name} has no class {class:?}, so it calls all those events wrongly."));
        }
    }
    let (results, mut report) = (trial.results(), new_report("Particle identification", &unseen.events));
    results.add_table(&mut report)?;
    trial.add_pairs(&mut report, "paired")?;
    let plotted = results.hardest_backgrounds();
    if plotted.len() < trial.backgrounds().len() {
        report.paragraph(&format!("The plots are for the {} backgrounds that are hardest to reject.", plotted.len()));
    }
    for (background, number) in trial.backgrounds().iter().zip(1..).filter(|(class, _)| plotted.contains(class)) {
        report.heading(&format!("Separating {} from {background}", trial.signal));
        let curves = Curves::new(&trial, background, number);
        curves.add_rejection(&mut report)?;
        curves.add_scores(&mut report)?;
        trial.add_energies(&mut report, background, &number.to_string())?;
    }
    report.heading("Confusion");
    trial.add_confusion(&mut report, "confusion")?;
    trial.add_bias(&mut report)?;
    mistakes.show(&mut report, classifiers[0].0, unseen.geometry().detector());
    Ok((results, report))
}

/// The mistakes are the first classifier's.
fn score(classifiers: &[(&str, &Classifier)], unseen: &mut Unseen, signal: Option<&str>) -> Result<(Trial, Mistakes)> {
    let (mut tally, mut mistakes) = (Tally::new(unseen.geometry()), Mistakes::default());
    let entrants =
        classifiers.iter().enumerate().map(|(style, (name, classifier))| Entrant::new(name, style, classifier));
    let mut entrants: Vec<_> = entrants.collect();
    while let Some(batch) = unseen.next_batch()? {
        batch.iter().try_for_each(|shower| tally.add(shower).at(unseen.place(shower)))?;
        let deposits: Vec<_> = batch.iter().map(|shower| &shower.deposits).collect();
        for ((_, classifier), entrant) in classifiers.iter().zip(&mut entrants) {
            for (shower, probabilities) in batch.iter().zip(classifier.probabilities(&deposits)) {
                entrant.scores.add(&probabilities).at(unseen.place(shower))?;
                if entrant.style == 0 {
                    mistakes.add(shower, classifier.classes(), &probabilities);
                }
            }
        }
    }
    Ok((tally.finish(|sample| choose_signal(signal, sample, classifiers), entrants)?, mistakes))
}

/// The signal is a class of the events and of every model.
fn choose_signal(asked: Option<&str>, sample: &Sample, classifiers: &[(&str, &Classifier)]) -> Result<String> {
    let classes = sample.classes();
    let mut shared =
        classes.iter().filter(|class| classifiers.iter().all(|(_, model)| model.classes().contains(class)));
    match (shared.clone().find(|&class| class == asked.unwrap_or("pion")).or(shared.next_back()), asked) {
        (found, Some(asked)) if found.is_none_or(|found| found != asked) => {
            refuse!("no event is of the class {asked:?} that --signal names. The events are {}", classes.join(", "))
        }
        (Some(signal), _) => Ok(signal.clone()),
        (None, _) => {
            let known = classifiers.iter().map(|(name, model)| format!("{name} knows {}", model.classes().join(", ")));
            let (classes, known) = (classes.join(", "), known.collect::<Vec<_>>().join("; "));
            refuse!("the events are {classes}, but {known}. Label them with --class NAME=FILE, or use another --model")
        }
    }
}

fn confusion(sample: &Sample, scores: &Scores) -> Table {
    let confusion = scores.confusion(sample);
    let shares = confusion.shares.iter().map(|shares| shares.iter().map(Estimate::share).collect());
    Table {
        row_heading: "True class".to_owned(),
        column_heading: "Most probable class".to_owned(),
        rows: sample.classes().into_iter().zip(shares).collect(),
        columns: confusion.called,
    }
}

fn in_words(weighting: &Weighting) -> String {
    match weighting {
        Weighting::EqualGroups(energies) => {
            let energies: Vec<String> = energies.iter().map(|energy| (energy / 1000.0).to_string()).collect();
            format!("Each class counts equally at each beam energy: {} GeV.", energies.join(", "))
        }
        Weighting::AsGiven => {
            "Each event counts by its own weight: the beam energies are a spectrum, or unknown.".into()
        }
    }
}

impl Trial {
    pub fn results(&self) -> Identification {
        let result = |entrant: &Entrant| {
            let Table { columns, rows, .. } = confusion(&self.sample, &entrant.scores);
            let called = |(class, shares): (String, Vec<_>)| (class, columns.iter().cloned().zip(shares).collect());
            ClassifierResult {
                name: entrant.name.clone(),
                accuracy: Estimate::share(&entrant.scores.accuracy(&self.sample)),
                stored_working_points: self.stored_cuts(entrant),
                confusion: rows.into_iter().map(called).collect(),
                against: self.backgrounds().into_iter().map(|background| self.against(entrant, background)).collect(),
            }
        };
        Identification {
            weighting: in_words(&self.sample.weighting),
            signal: self.signal.clone(),
            models: self.entrants.iter().map(result).collect(),
            paired: self.pairs(),
        }
    }

    fn against(&self, entrant: &Entrant, background: String) -> Against {
        let separation = self.separation(entrant, &background);
        Against {
            two_class_accuracy: Estimate::share(&separation.accuracy()),
            working_points: EFFICIENCIES.map(|efficiency| WorkingPoint::new(&separation, efficiency)).into(),
            by_energy: self.by_energy(entrant, &background),
            background,
        }
    }

    pub fn add_confusion(&self, report: &mut Report, stem: &str) -> Result<()> {
        for (Entrant { name, scores, .. }, number) in self.entrants.iter().zip(1..) {
            let mut confusion = confusion(&self.sample, scores);
            confusion.rows.iter_mut().flat_map(|(_, shares)| shares).for_each(|share| *share = share.in_percent());
            let caption = "The weighted share of each true class that is called each class, and its number of events.";
            if confusion.rows.len().max(confusion.columns.len()) <= MAX_PLOTTED_CLASSES {
                report.matrix(&format!("{stem}-{number}"), name, &confusion, caption)?;
            } else {
                report.link_table(&format!("{stem}-{number}"), &confusion, &format!("{name}. {caption}"))?;
            }
        }
        Ok(())
    }
}

impl WorkingPoint {
    fn new(separation: &Separation, efficiency: f64) -> Self {
        let point = separation.at(efficiency);
        Self { efficiency, cut: point.cut, rejection: Estimate::rejection(&point.survivors) }
    }
}

impl Identification {
    /// By the first model's accuracy.
    fn hardest_backgrounds(&self) -> Vec<&String> {
        let mut against: Vec<_> = self.models[0].against.iter().collect();
        let accuracy = |against: &Against| against.two_class_accuracy.value.unwrap_or(1.0);
        against.sort_by(|a, b| accuracy(a).total_cmp(&accuracy(b)));
        against.into_iter().take(MAX_PLOTTED_CLASSES).map(|against| &against.background).collect()
    }

    pub(super) fn table(&self) -> Table {
        let signal = &self.signal;
        side_by_side(self.models.iter().map(|model| {
            let mut quantities = vec![("Accuracy, among all classes [%]".to_owned(), model.accuracy.in_percent())];
            for Against { background, two_class_accuracy, working_points, .. } in &model.against {
                quantities
                    .push((format!("Accuracy, {signal} or {background} only [%]"), two_class_accuracy.in_percent()));
                quantities.extend(working_points.iter().map(|WorkingPoint { efficiency, rejection, .. }| {
                    (format!("Rejection of {background} at {}% {signal} efficiency", 100.0 * efficiency), *rejection)
                }));
            }
            let stored = model.stored_working_points.iter().find(|cut| cut.efficiency == 0.99);
            for class in model.confusion.keys() {
                let share = stored.map_or(Estimate::default(), |cut| cut.passing[class].in_percent());
                quantities.push((format!("Kept of {class} by the stored cut at 99% [%]"), share));
            }
            (model.name.as_str(), quantities)
        }))
    }

    fn add_table(&self, report: &mut Report) -> Result<()> {
        report.paragraph(&self.weighting);
        let caption = "Accuracy among all classes takes each event's most probable class; with two classes only, it takes \
            the more probable of those. Rejection is the inverse of the share of a background that passes the cut, and \
            a lower limit where none does. Errors are 68% Clopper-Pearson intervals on the effective number of events. \
            A stored cut is what `identify --keep` applies. \
            Beside each figure stand the events that are right, or that pass, without their weights.";
        report.table("results", &self.table(), caption)
    }
}
