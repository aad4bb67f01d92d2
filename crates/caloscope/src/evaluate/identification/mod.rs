//! Judges classifiers.

use std::collections::BTreeMap;

use caloscope_core::{Context, Result, choices, refuse};
use caloscope_pid::{
    Classifier,
    metrics::{EFFICIENCIES, Sample, Scores, Separation, Truth, Weighting},
};
use caloscope_report::{Axis, Estimate, Plot, Point, Report, Series, Shape, Table};
use serde::Serialize;

use super::{events::Unseen, new_report, side_by_side};

const SCORE_BINS: usize = 20;

#[derive(Clone, Debug, Serialize)]
pub struct Identification {
    /// How much each event counts, in words.
    pub weighting: String,
    pub signal: String,
    pub models: Vec<ClassifierResult>,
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
}

#[derive(Clone, Debug, Serialize)]
pub struct Against {
    pub background: String,
    /// The share of signal and this background that is right when only those two classes may be chosen.
    pub two_class_accuracy: Estimate,
    pub working_points: Vec<WorkingPoint>,
}

#[derive(Clone, Debug, Serialize)]
pub struct WorkingPoint {
    pub efficiency: f64,
    /// The least score that passes.
    pub cut: f64,
    pub rejection: Estimate,
}

/// What one classifier made of the sample.
struct Judged<'a> {
    name: &'a str,
    confusion: Table,
    /// One for each background.
    separations: Vec<Separation>,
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
    let (sample, scores) = score(classifiers, unseen)?;
    let signal = choose_signal(signal, &sample, classifiers)?;
    let backgrounds: Vec<String> = sample.classes().into_iter().filter(|class| *class != signal).collect();
    let (mut judged, mut models) = (Vec::new(), Vec::new());
    for (&(name, classifier), scores) in classifiers.iter().zip(&scores) {
        for class in backgrounds.iter().filter(|class| !classifier.classes().contains(class)) {
            unseen.progress.note(&format!("{name} has no class {class:?}, so it calls all those events wrongly."));
        }
        let separations =
            backgrounds.iter().map(|background| scores.separation(&sample, &signal, background)).collect();
        let model = Judged { name, confusion: confusion(&sample, scores), separations };
        let called = |shares: &[Estimate]| model.confusion.columns.iter().cloned().zip(shares.to_vec()).collect();
        models.push(ClassifierResult {
            name: name.to_owned(),
            accuracy: Estimate::share(&scores.accuracy(&sample)),
            confusion: model.confusion.rows.iter().map(|(class, shares)| (class.clone(), called(shares))).collect(),
            against: backgrounds
                .iter()
                .zip(&model.separations)
                .map(|(class, apart)| Against::new(class, apart))
                .collect(),
        });
        judged.push(model);
    }
    let results = Identification { weighting: in_words(&sample.weighting), signal, models };
    let mut report = new_report("Particle identification", &unseen.events);
    results.add_table(&mut report)?;
    for (background, class) in backgrounds.iter().enumerate() {
        add_separation(&mut report, [&results.signal, class], &judged, background)?;
    }
    add_confusion(&mut report, judged)?;
    Ok((results, report))
}

fn score(classifiers: &[(&str, &Classifier)], unseen: &mut Unseen) -> Result<(Sample, Vec<Scores>)> {
    let mut truth = Truth::default();
    let mut scores: Vec<_> = classifiers.iter().map(|(_, classifier)| Scores::new(classifier.classes())).collect();
    while let Some(batch) = unseen.next_batch()? {
        batch.iter().try_for_each(|shower| truth.add(&shower.event).at(unseen.place(shower)))?;
        let deposits: Vec<_> = batch.iter().map(|shower| &shower.deposits).collect();
        for ((_, classifier), scores) in classifiers.iter().zip(&mut scores) {
            for (shower, probabilities) in batch.iter().zip(classifier.probabilities(&deposits)) {
                scores.add(&probabilities).at(unseen.place(shower))?;
            }
        }
    }
    Ok((truth.weigh(), scores))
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

impl Against {
    fn new(background: &str, separation: &Separation) -> Self {
        Self {
            background: background.to_owned(),
            two_class_accuracy: Estimate::share(&separation.accuracy()),
            working_points: EFFICIENCIES.map(|efficiency| WorkingPoint::new(separation, efficiency)).into(),
        }
    }
}

impl WorkingPoint {
    fn new(separation: &Separation, efficiency: f64) -> Self {
        let point = separation.at(efficiency);
        Self { efficiency, cut: point.cut, rejection: Estimate::rejection(&point.survivors) }
    }
}

impl Identification {
    pub(super) fn table(&self) -> Table {
        let signal = &self.signal;
        side_by_side(self.models.iter().map(|model| {
            let mut quantities = vec![("Accuracy, among all classes [%]".to_owned(), model.accuracy.in_percent())];
            for Against { background, two_class_accuracy, working_points } in &model.against {
                quantities
                    .push((format!("Accuracy, {signal} or {background} only [%]"), two_class_accuracy.in_percent()));
                quantities.extend(working_points.iter().map(|WorkingPoint { efficiency, rejection, .. }| {
                    (format!("Rejection of {background} at {}% {signal} efficiency", 100.0 * efficiency), *rejection)
                }));
            }
            (model.name.as_str(), quantities)
        }))
    }

    fn add_table(&self, report: &mut Report) -> Result<()> {
        report.paragraph(&self.weighting);
        let caption = "Accuracy among all classes takes each event's most probable class; with two classes only, it takes \
            the more probable of those. Rejection is the inverse of the share of a background that passes the cut, and \
            a lower limit where none does. Errors are 68% Clopper-Pearson intervals on the effective number of events. \
            Beside each figure stand the events that are right, or that pass, without their weights.";
        report.table("results", &self.table(), caption)
    }
}

/// Adds the rejection curves and score distributions against the background with this index.
fn add_separation(report: &mut Report, classes: [&str; 2], judged: &[Judged], index: usize) -> Result<()> {
    let [signal, background] = classes;
    report.heading(&format!("Separating {signal} from {background}"));
    let curves = judged.iter().enumerate().flat_map(|(style, model)| {
        let series = |shape, percents: Vec<f64>| {
            let point = |x: f64| Point { x, y: WorkingPoint::new(&model.separations[index], x / 100.0).rejection };
            Series { name: model.name.to_owned(), style, shape, points: percents.into_iter().map(point).collect() }
        };
        let steps = (1900..1999).map(|step| f64::from(step) / 20.0).collect();
        [series(Shape::Curve, steps), series(Shape::Markers, EFFICIENCIES.map(|share| 100.0 * share).into())]
    });
    let plot = Plot {
        title: String::new(),
        x: Axis::linear(&format!("Efficiency for {signal} [%]")).between(95.0, 100.0),
        y: Axis::log(&format!("Rejection of {background}")),
        series: curves.collect(),
    };
    let caption = "Rejection against efficiency, with its 68% interval. Markers are the table's working points. \
        Where no background event passes, the curve stops, and an arrow marks a lower limit.";
    report.plot(&format!("rejection-{}", index + 1), &plot, caption)?;
    for (model, number) in judged.iter().zip(1..) {
        let histograms = model.separations[index].histograms(SCORE_BINS);
        let plot = Plot {
            title: model.name.to_owned(),
            x: Axis::linear(&format!("Score for {signal} against {background}")).between(0.0, 1.0),
            y: Axis::log(&format!("Share of events / {}", histograms[0].bin_width())),
            series: [0, 1].map(|class| Series::histogram(classes[class], class, &histograms[class])).into(),
        };
        let caption = format!(
            "The score p({signal}) / (p({signal}) + p({background})) for each true class, or p({signal}) from a model \
             without the other class. An event without hits scores 0."
        );
        report.plot(&format!("scores-{}-{number}", index + 1), &plot, &caption)?;
    }
    Ok(())
}

fn add_confusion(report: &mut Report, judged: Vec<Judged>) -> Result<()> {
    report.heading("Confusion");
    for (Judged { name, mut confusion, .. }, number) in judged.into_iter().zip(1..) {
        confusion.rows.iter_mut().flat_map(|(_, shares)| shares).for_each(|share| *share = share.in_percent());
        let caption = "The weighted share of each true class that is called each class, and its number of events.";
        report.matrix(&format!("confusion-{number}"), name, &confusion, caption)?;
    }
    Ok(())
}
