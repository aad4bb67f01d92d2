//! What the showers look like: event displays, and the variables' distributions and correlations.

use std::collections::BTreeMap;

use caloscope_core::{Geometry, Histogram, Result};
use caloscope_dataset::Shower;
use caloscope_report::{Axis, Estimate, Plot, Report, Series, Table};
use caloscope_shower::{VARIABLES, VariableSet, variable_titles};
use caloscope_task::study::StudyResults;

use crate::{
    BinScale, HistogramBins,
    evaluation::shower_display,
    metrics::{TrueClasses, WeightedSample},
};

/// The most classes to draw an event of.
const MAX_DISPLAYS: usize = 4;
/// The paper shows events of this energy, in MeV.
const DISPLAY_ENERGY: f32 = 1e5;

/// Gathers the test events one by one.
struct ShowerSurvey {
    geometry: Geometry,
    measured: VariableSet,
    /// For each event, none if it has no cells.
    variables: Vec<Vec<f32>>,
    /// For each class, the first event that is nearest to the energy.
    examples: BTreeMap<Option<String>, Shower>,
}

impl ShowerSurvey {
    fn add(&mut self, shower: &Shower) {
        self.variables.push(self.measured.measure(&shower.deposits));
        let distance =
            |shower: &Shower| shower.event.beam_energy.map_or(f32::MAX, |energy| (energy - DISPLAY_ENERGY).abs());
        let class = shower.event.label();
        if !shower.deposits.is_empty()
            && self.examples.get(&class).is_none_or(|known| distance(shower) < distance(known))
        {
            self.examples.insert(class, shower.clone());
        }
    }

    /// Each event with cells: its variables, its class and its weight.
    fn events<'a>(&'a self, sample: &'a WeightedSample) -> impl Iterator<Item = (&'a Vec<f32>, (&'a str, f64))> {
        self.variables.iter().zip(sample.events()).filter(|(values, _)| !values.is_empty())
    }

    fn distribution(&self, column: usize, sample: &WeightedSample) -> Plot {
        let variable = &VARIABLES[column];
        let classes = sample.classes();
        let values: Vec<f32> = self.events(sample).map(|(values, _)| values[column]).collect();
        let bins = HistogramBins::covering(values, BinScale::of(variable), self.variables.len() / classes.len());
        let series = classes.iter().enumerate().map(|(style, name)| {
            let mut histogram = Histogram::new(bins.count, bins.at(0.0), bins.at(bins.count as f64));
            let events = self.events(sample).filter(|(_, (class, _))| class == name);
            events.for_each(|(values, (_, weight))| histogram.fill(values[column].into(), weight));
            Series::histogram(name, style, &histogram)
        });
        Plot {
            title: String::new(),
            x: bins.axis(variable.label_in(&self.geometry)),
            y: Axis::linear("Fraction of events per bin"),
            series: series.collect(),
        }
    }

    fn correlations(&self, sample: &WeightedSample) -> Table {
        let mean = |of: &dyn Fn(&[f32]) -> f64| {
            let add = |[sum, total]: [f64; 2], (values, (_, weight)): (&Vec<f32>, (&str, f64))| {
                [sum + weight * of(values), total + weight]
            };
            let [sum, total] = self.events(sample).fold([0.0; 2], add);
            sum / total
        };
        let columns = 0..VARIABLES.len();
        let means: Vec<f64> = columns.clone().map(|column| mean(&|values| values[column].into())).collect();
        let covariance =
            |a: usize, b: usize| mean(&|values| (f64::from(values[a]) - means[a]) * (f64::from(values[b]) - means[b]));
        let sigmas: Vec<f64> = columns.clone().map(|column| covariance(column, column).sqrt()).collect();
        let row =
            |a: usize| columns.clone().map(|b| Estimate::exactly(covariance(a, b) / (sigmas[a] * sigmas[b]))).collect();
        let names = VARIABLES.iter().map(|variable| variable.name.to_owned());
        Table::new(["Variable", "Other variable"], names.clone(), names.zip(columns.clone().map(row)))
            .with_row_titles(variable_titles())
    }
}

pub fn add_showers(study: &StudyResults, report: &mut Report) -> Result<()> {
    let batches = study.test_events.showers(None)?;
    let geometry = batches.geometry().clone();
    let measured = VariableSet::new(&geometry, VARIABLES);
    let mut survey = ShowerSurvey { geometry, measured, variables: Vec::new(), examples: BTreeMap::new() };
    let mut truth = TrueClasses::default();
    study.progress.start("Describing the showers", batches.total());
    for batch in batches {
        for shower in batch? {
            truth.add(&shower.event)?;
            survey.add(&shower);
        }
        study.progress.reach(survey.variables.len() as u64)?;
    }
    let sample = truth.into_weighted();
    if let Some(detector) = survey.geometry.detector() {
        report.heading("The showers");
        for (shower, number) in survey.examples.values().take(MAX_DISPLAYS).zip(1..) {
            let svg = shower_display(shower, detector, &format!("{} cells", shower.deposits.count()));
            report.picture(&format!("event-{number}"), svg, "A test event.");
        }
    }
    report.heading("Shower variables");
    for (column, variable) in VARIABLES.iter().enumerate() {
        let caption = format!("{} The plot shows the test events.", variable.definition);
        report.plot(variable.name, &survey.distribution(column, &sample), &caption)?;
    }
    let caption = "The variables' correlations in percent, over all classes and energies.";
    report.correlations("correlations", &survey.correlations(&sample), caption)
}
