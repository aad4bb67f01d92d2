//! What the showers look like: event displays, and the variables' distributions, correlations and importance.

use std::collections::BTreeMap;

use caloscope_core::{Geometry, Grid, Histogram, Result};
use caloscope_pid::{Bins, Scale, VARIABLES, measure, metrics::Sample};
use caloscope_report::{Axis, Estimate, Plot, Series, Table};

use super::{paper, runs::ModelRuns, writer::ReportWriter};
use crate::{compare::axis, evaluate::identification::picture, reading::Shower};

/// The most classes to draw an event of.
const DISPLAYS: usize = 4;
/// The paper's event displays are at this energy, in MeV.
const DISPLAY_ENERGY: f32 = 1e5;

/// Gathers the test events one by one.
pub struct ShowerPlots {
    grid: Option<Grid>,
    /// Each event's variables. An event without cells has none.
    variables: Vec<Vec<f32>>,
    /// For each class, the first event that is nearest to the energy.
    examples: BTreeMap<Option<String>, Shower>,
}

impl ShowerPlots {
    pub fn new(geometry: &Geometry) -> Self {
        Self {
            grid: geometry.detector().map(|detector| detector.grid()),
            variables: Vec::new(),
            examples: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, shower: &Shower) {
        self.variables.extend(self.grid.map(|grid| measure(VARIABLES, grid, shower.deposits.cells())));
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
    fn events<'a>(&'a self, sample: &'a Sample) -> impl Iterator<Item = (&'a Vec<f32>, (&'a str, f64))> {
        self.variables.iter().zip(sample.events()).filter(|(values, _)| !values.is_empty())
    }

    fn distribution(&self, column: usize, sample: &Sample) -> Plot {
        let variable = &VARIABLES[column];
        let classes = sample.classes();
        let values: Vec<f32> = self.events(sample).map(|(values, _)| values[column]).collect();
        let bins = Bins::covering(values, Scale::of(variable), self.variables.len() / classes.len());
        let series = classes.iter().enumerate().map(|(style, name)| {
            let mut histogram = Histogram::new(bins.count, bins.at(0.0), bins.at(bins.count as f64));
            let events = self.events(sample).filter(|(_, (class, _))| class == name);
            events.for_each(|(values, (_, weight))| histogram.fill(values[column].into(), weight));
            Series::histogram(name, style, &histogram)
        });
        Plot {
            title: String::new(),
            x: axis(variable.name, &bins),
            y: Axis::linear("Share of events"),
            series: series.collect(),
        }
    }

    fn correlations(&self, sample: &Sample) -> Table {
        let mean = |of: &dyn Fn(&[f32]) -> f64| {
            let add = |[sum, total]: [f64; 2], (values, (_, weight)): (&Vec<f32>, (&str, f64))| {
                [sum + weight * of(values), total + weight]
            };
            let [sum, total] = self.events(sample).fold([0.0; 2], add);
            sum / total
        };
        let columns = 0..VARIABLES.len();
        let means: Vec<f64> = columns.clone().map(|at| mean(&|values| values[at].into())).collect();
        let covariance =
            |a: usize, b: usize| mean(&|values| (f64::from(values[a]) - means[a]) * (f64::from(values[b]) - means[b]));
        let sigmas: Vec<f64> = columns.clone().map(|at| covariance(at, at).sqrt()).collect();
        let row =
            |a: usize| columns.clone().map(|b| Estimate::exactly(covariance(a, b) / (sigmas[a] * sigmas[b]))).collect();
        let names = VARIABLES.iter().map(|variable| variable.name.to_owned());
        Table::new(["Variable", "Other variable"], names.clone(), names.zip(columns.clone().map(row)))
    }
}

impl ReportWriter<'_> {
    pub fn add_showers(&mut self, showers: &ShowerPlots, sample: &Sample, models: &[&ModelRuns]) -> Result<()> {
        let Some(detector) = self.outline.detector.detector() else { return Ok(()) };
        self.report.heading("The showers");
        for (shower, number) in showers.examples.values().take(DISPLAYS).zip(1..) {
            let svg = picture(shower, detector, &format!("{} cells", shower.deposits.count()));
            self.report.picture(&format!("event-{number}"), svg, "A test event.");
        }
        self.report.heading("Shower variables");
        for (column, variable) in VARIABLES.iter().enumerate() {
            let caption = format!("The distribution of {} in the test events.", variable.name);
            self.report.plot(variable.name, &showers.distribution(column, sample), &caption)?;
        }
        let caption = "The variables' correlations in percent, over all classes and energies.";
        self.report.correlations("correlations", &showers.correlations(sample), caption)?;

        let trees = models.iter().filter_map(|model| Some((model, model.first_run()?.importance.as_ref()?)));
        for ((model, importance), number) in trees.zip(1..) {
            let is_published = self.published(model).is_some();
            let row = |&(variable, share): &(&str, f64)| {
                let published = paper::IMPORTANCE.iter().filter(|(name, _)| is_published && *name == variable);
                (
                    variable.to_owned(),
                    [share].into_iter().chain(published.map(|known| known.1)).map(Estimate::exactly).collect(),
                )
            };
            let columns = [model.name()].into_iter().chain(is_published.then_some("published"));
            let table = Table::new(["Variable", "Model"], columns, importance.iter().map(row));
            let caption = "Importance: each variable's mean gain where the trees cut on it, as a share of all.";
            self.report.table(&format!("importance-{number}"), &table, caption)?;
        }
        Ok(())
    }
}
