//! Judges classifiers.

mod bias;
mod curves;
mod energies;
mod figures;
mod mistakes;
mod paired;
mod scored;
mod stored_cuts;

use std::any::Any;

use caloscope_core::{Detector, Result, choices, refuse};
use caloscope_report::{Estimate, Report, Table};
use caloscope_task::{
    Judgement, Options,
    evaluate::{Figure, FigureKind, HeldOutEvents, side_by_side},
    model::to_json,
};
use curves::SeparationPlots;
pub(crate) use curves::rejection_frame;
pub use energies::EnergyBinResult;
pub use figures::{BackgroundResult, ClassifierResult, Identification, WorkingPoint};
pub(crate) use mistakes::shower_display;
pub use paired::PairedTest;
use scored::{ModelScores, ScoredSample};
pub use stored_cuts::StoredCut;

use crate::metrics::WeightedSample;

/// Each background has about ten plots, and a larger confusion matrix cannot be read as a picture.
const MAX_PLOTTED_CLASSES: usize = 12;
/// The efficiency that stands for all, where there is room for only one.
const USUAL_EFFICIENCY: f64 = 0.99;
/// A study's option: the two classes of its tables, whether or not a sample has events of them.
pub(crate) const SIGNAL_AND_BACKGROUND: &str = "signal_and_background";
/// The keys of the headline figures: the rejection at each of [`EFFICIENCIES`](crate::metrics::EFFICIENCIES), and the
/// accuracy.
pub(crate) const HEADLINE_KEYS: [&str; 5] =
    ["rejection_97", "rejection_98", "rejection_99", "rejection_99.5", "accuracy"];

pub(crate) struct ClassifierJudgement {
    scored: ScoredSample,
    figures: Identification,
    /// The background that headline figures are against.
    background: Option<String>,
    detector: Option<Detector>,
}

pub(crate) fn judge(events: &mut HeldOutEvents, mut options: Options) -> Result<ClassifierJudgement> {
    let asked: Option<String> = options.take("signal")?;
    let fixed: Option<[String; 2]> = options.take(SIGNAL_AND_BACKGROUND)?;
    options.finish("a classifier")?;
    let models = events.entries.iter().map(ModelScores::new).collect::<Result<Vec<_>>>()?;
    for model in models.iter().filter(|model| model.scores.classes().len() > 1) {
        if let Some(signal) = asked.as_ref().filter(|signal| !model.knows(signal)) {
            refuse!("{} has no class {signal:?} for «signal». {}", model.name, choices(signal, model.scores.classes()));
        }
    }
    let scored = ScoredSample::read(events, models, |sample, models| match &fixed {
        Some([signal, _]) => Ok(signal.clone()),
        None => choose_signal(asked.as_deref(), sample, models),
    })?;
    for model in &scored.models {
        for class in scored.backgrounds().iter().filter(|class| !model.knows(class)) {
            events
                .progress
                .note(&format!("{} has no class {class:?}, so it calls all those events wrongly.", model.name));
        }
    }
    let background = fixed.map(|[_, background]| background).or_else(|| scored.backgrounds().into_iter().next());
    Ok(ClassifierJudgement {
        figures: scored.results(),
        scored,
        background,
        detector: events.geometry().detector().cloned(),
    })
}

/// The signal is a class of the events and of every model.
fn choose_signal(asked: Option<&str>, sample: &WeightedSample, models: &[ModelScores]) -> Result<String> {
    let classes = sample.classes();
    let shared: Vec<&String> = classes.iter().filter(|class| models.iter().all(|model| model.knows(class))).collect();
    let wanted = asked.unwrap_or("pion");
    if shared.iter().any(|&class| class == wanted) {
        return Ok(wanted.to_owned());
    }
    let classes = classes.join(", ");
    if asked.is_some() {
        refuse!("no event is of the class {wanted:?} that «signal» names. The events are {classes}");
    }
    let Some(&last) = shared.last() else {
        let known = models.iter().map(|model| format!("{} knows {}", model.name, model.scores.classes().join(", ")));
        let known = known.collect::<Vec<_>>().join("; ");
        refuse!("the events are {classes}, but {known}. Label them with «class=NAME=FILE», or use another «model»");
    };
    Ok(last.clone())
}

impl ClassifierJudgement {
    /// An entry's figures against the headline's background, if the sample has both that and the signal.
    fn against(&self, entry: usize) -> Option<&BackgroundResult> {
        let result = &self.figures.models[entry];
        let against = result.against.iter().find(|against| Some(&against.background) == self.background.as_ref());
        against.filter(|_| result.confusion.contains_key(&self.scored.signal))
    }

    fn two_class_accuracy(&self, key: &str, against: &BackgroundResult) -> Figure {
        let label = format!("Accuracy, {} or {} only [%]", self.scored.signal, against.background);
        Figure::new(key, &label, against.two_class_accuracy, FigureKind::Share)
    }

    /// The backgrounds on which the first model has the lowest accuracy.
    fn hardest_backgrounds(&self) -> Vec<&String> {
        let mut against: Vec<_> = self.figures.models[0].against.iter().collect();
        let accuracy = |against: &BackgroundResult| against.two_class_accuracy.value.unwrap_or(1.0);
        against.sort_by(|a, b| accuracy(a).total_cmp(&accuracy(b)));
        against.into_iter().take(MAX_PLOTTED_CLASSES).map(|against| &against.background).collect()
    }

    fn quantities(&self, model: &ClassifierResult) -> Vec<(String, Estimate)> {
        let signal = &self.scored.signal;
        let mut quantities = vec![("Accuracy, among all classes [%]".to_owned(), model.accuracy.in_percent())];
        for against in &model.against {
            let accuracy = self.two_class_accuracy("", against);
            quantities.push((accuracy.label.clone(), accuracy.shown()));
            quantities.extend(against.working_points.iter().map(|WorkingPoint { efficiency, rejection, .. }| {
                (
                    format!("Rejection of {} at {}% {signal} efficiency", against.background, 100.0 * efficiency),
                    *rejection,
                )
            }));
        }
        let stored = model.stored_working_points.iter().find(|cut| cut.efficiency == USUAL_EFFICIENCY);
        for class in model.confusion.keys() {
            let share = stored.map_or(Estimate::default(), |cut| cut.passing[class].in_percent());
            quantities.push((format!("Kept of {class} by the stored cut at 99% [%]"), share));
        }
        quantities
    }
}

fn rejection(key: &str, point: &WorkingPoint) -> Figure {
    Figure::new(key, &format!("Rejection at {}%", 100.0 * point.efficiency), point.rejection, FigureKind::Factor)
}

impl Judgement for ClassifierJudgement {
    fn figures(&self) -> &dyn Any {
        &self.figures
    }

    fn to_json(&self) -> Result<serde_json::Value> {
        to_json(&self.figures)
    }

    fn table(&self) -> Table {
        side_by_side(self.figures.models.iter().map(|model| (model.name.as_str(), self.quantities(model))))
    }

    fn caption(&self) -> String {
        let signal = &self.scored.signal;
        format!(
            "Accuracy takes each event's most probable class; with two classes only, the more probable of those. Rejection \
             is the inverse of the share of a background that passes a cut which keeps so much {signal}, and a lower limit \
             where none does. Errors are 68% Clopper-Pearson intervals on the effective number of events. Beside each \
             figure stand the events that are right, or that pass, without their weights."
        )
    }

    fn remarks(&self) -> Vec<String> {
        vec![self.figures.weighting.clone()]
    }

    fn headline(&self, entry: usize) -> Vec<Figure> {
        let against = self.against(entry);
        let points = against.iter().flat_map(|against| &against.working_points);
        let mut figures: Vec<_> =
            HEADLINE_KEYS.into_iter().zip(points).map(|(key, point)| rejection(key, point)).collect();
        figures.push(Figure::new("accuracy", "Accuracy [%]", self.figures.models[entry].accuracy, FigureKind::Share));
        if self.scored.models.iter().any(|model| model.scores.classes().len() > 2) {
            figures.extend(against.map(|against| self.two_class_accuracy("two_class_accuracy", against)));
        }
        figures
    }

    fn key_figures(&self, entry: usize) -> Vec<Figure> {
        let Some(against) = self.against(entry) else { return Vec::new() };
        let usual = against.working_points.iter().filter(|point| point.efficiency == USUAL_EFFICIENCY);
        usual.map(|point| rejection("rejection", point)).chain([self.two_class_accuracy("accuracy", against)]).collect()
    }

    fn add_details(&self, report: &mut Report) -> Result<()> {
        let scored = &self.scored;
        scored.add_pairs(report, "paired")?;
        let plotted = self.hardest_backgrounds();
        if plotted.len() < scored.backgrounds().len() {
            report
                .paragraph(&format!("The plots are for the {} backgrounds that are hardest to reject.", plotted.len()));
        }
        for (background, number) in scored.backgrounds().iter().zip(1..).filter(|(class, _)| plotted.contains(class)) {
            report.heading(&format!("Separating {} from {background}", scored.signal));
            let curves = SeparationPlots::new(scored, background, number);
            curves.add_rejection(report)?;
            curves.add_scores(report)?;
            scored.add_energies(report, background, &number.to_string())?;
        }
        report.heading("Confusion");
        scored.add_confusion(report, "confusion")?;
        scored.add_bias(report)?;
        scored.mistakes.show(report, &scored.models[0].name, self.detector.as_ref());
        Ok(())
    }

    fn add_to_check(&self, number: usize, report: &mut Report) -> Result<()> {
        self.scored.add_pairs(report, &format!("check-paired-{number}"))?;
        if self.scored.models.iter().any(|model| model.scores.classes().len() > 2) {
            self.scored.add_confusion(report, &format!("check-confusion-{number}"))?;
        }
        Ok(())
    }

    fn add_to_section(&self, name: &str, report: &mut Report) -> Result<()> {
        self.background
            .iter()
            .try_for_each(|background| SeparationPlots::new(&self.scored, background, name).add_rejection(report))
    }
}
