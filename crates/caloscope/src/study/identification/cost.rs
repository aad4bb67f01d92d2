//! What each model costs: its size, and its time in training and in inference.

use caloscope_core::Result;
use caloscope_report::{Axis, Estimate, Plot, Point, Series, Table};
use caloscope_workflow::read_json;

use super::{
    runs::{MainFigures, ModelRuns},
    writer::ReportWriter,
};
use crate::{
    bench::Rate,
    evaluate::identification::Trial,
    study::jobs::{
        files::FIGURES,
        time::{Rates, Timings},
    },
};

/// Training or inference, with its plot against the batch size.
struct Stage {
    name: &'static str,
    label: &'static str,
    rate: fn(&Rates) -> &Rate,
    /// The time is quoted in seconds for so many events.
    events: f64,
    curves: Vec<Series>,
}

impl Stage {
    fn point(&self, rates: &Rates) -> Point {
        let rate = (self.rate)(rates);
        Point { x: rate.batch as f64, y: Estimate::exactly(self.events / rate.events_per_second) }
    }
}

impl ReportWriter<'_> {
    pub fn add_cost(&mut self, trial: &Trial, models: &[&ModelRuns], training_events: u64) -> Result<()> {
        let stage = |name, label, rate, events| Stage { name, label, rate, events, curves: Vec::new() };
        let mut stages = [
            stage("training", "Training [s/epoch]", |rates| &rates.training, training_events as f64),
            stage("inference", "Inference [ms/event]", |rates| &rates.inference, 1e3),
        ];
        let mut rows = Vec::new();
        let mut machine = None;
        for entrant in &trial.entrants {
            let model = models[entrant.style];
            let timings = model.planned.timing.iter().map(|job| read_json(&self.context.input(job, FIGURES)));
            let timings: Vec<Timings> = timings.collect::<Result<_>>()?;
            let parameters = model.first_run().map_or(0, |run| run.parameters) as f64;
            let mut row = [parameters, 4.0 * parameters / f64::from(1 << 20)].map(Estimate::exactly).to_vec();
            row.push(MainFigures::of(&entrant.scores, trial, &self.outline.background).rejections[2]);
            if let Some(at_own_batch) = timings.first() {
                row.extend(at_own_batch.rates.iter().flat_map(|rates| stages.iter().map(|stage| stage.point(rates).y)));
                machine = Some(at_own_batch.machine.clone());
            }
            if let Some(against_batch) = timings.get(1) {
                for stage in &mut stages {
                    let points = against_batch.rates.iter().map(|rates| stage.point(rates)).collect();
                    stage.curves.extend(Series::joined(&entrant.name, entrant.style, points));
                }
            }
            rows.push((entrant.name.clone(), row));
            if let Some(row) = self.published(model).and_then(|published| published.cost()) {
                rows.push((format!("{}, published", entrant.name), row.map(Estimate::exactly).into()));
            }
        }

        let mut columns = vec!["Parameters", "Size [MiB]", "Rejection at 99%"];
        let mut caption = "A parameter takes four bytes.".to_owned();
        if let Some(machine) = machine {
            columns.extend(stages.iter().map(|stage| stage.label));
            caption += &format!(
                " Times are from {machine}, for each architecture as published: an epoch of {training_events} events at \
                 its own batch size, and inference in batches of 256."
            );
        }
        if self.outline.published {
            caption += " The paper's are from a V100 GPU, with epochs of 192,000 events.";
        }
        self.report.heading("Size and speed");
        self.report.table("cost", &Table::new(["Model", "Quantity"], columns, rows), &caption)?;
        for Stage { name, label, curves, .. } in stages.into_iter().filter(|stage| !stage.curves.is_empty()) {
            let plot = Plot { title: String::new(), x: Axis::whole("Batch size"), y: Axis::log(label), series: curves };
            self.report.plot(
                &format!("{name}-time"),
                &plot,
                &format!("The time for {name} against the batch size."),
            )?;
        }
        Ok(())
    }
}
