//! What each model costs: its size, and its time in training and in inference.

use caloscope_core::Result;
use caloscope_report::{Axis, Estimate, Plot, Point, Series, Table};
use caloscope_task::{
    Judgement,
    bench::{INFERENCE_BATCH, Rate},
    evaluate::Figure,
};
use caloscope_workflow::read_json;

use super::{
    runs::ModelRuns,
    writer::{JudgedModels, ReportWriter},
};
use crate::jobs::{
    files::FIGURES,
    time::{Rates, Timings},
};

/// For training and for inference: the start of a plot's file name, and the unit.
const STAGES: [(&str, &str); 2] = [("training", "Training [s/epoch]"), ("inference", "Inference [ms/event]")];

/// The batch size and the time of each stage.
fn times(Rates { training, inference }: &Rates, training_events: u64) -> [Point; 2] {
    let point =
        |rate: &Rate, scale: f64| Point { x: rate.batch as f64, y: Estimate::exactly(scale / rate.events_per_second) };
    [point(training, training_events as f64), point(inference, 1e3)]
}

impl ReportWriter<'_> {
    pub fn add_cost(&mut self, judged: &JudgedModels, judgement: &dyn Judgement, training_events: u64) -> Result<()> {
        let mut rows = Vec::new();
        let mut curves = [Vec::new(), Vec::new()];
        let mut machine = None;
        for (entry, &(style, runs)) in judged.models.iter().enumerate() {
            let timings = runs.planned.timing.iter().map(|job| read_json::<Timings>(&self.context.input(job, FIGURES)));
            let timings = timings.collect::<Result<Vec<_>>>()?;
            let parameters = runs.chosen.as_ref().map_or(0, |chosen| chosen.model.parameters()) as f64;
            let key_figure = judgement.key_figures(entry).into_iter().next();
            let mut row = [parameters, 4.0 * parameters / f64::from(1 << 20)].map(Estimate::exactly).to_vec();
            row.extend(key_figure.iter().map(Figure::shown));
            if let Some(own_batch) = timings.first() {
                row.extend(own_batch.rates.iter().flat_map(|rates| times(rates, training_events)).map(|point| point.y));
                machine = Some(own_batch.machine.clone());
            }
            if let Some(batches) = timings.get(1) {
                for (stage, curves) in curves.iter_mut().enumerate() {
                    let points = batches.rates.iter().map(|rates| times(rates, training_events)[stage]).collect();
                    curves.extend(Series::joined(runs.name(), style, points));
                }
            }
            rows.push((runs.name().to_owned(), row));
            rows.extend(self.published_cost(runs, &judgement.headline(entry), key_figure.as_ref()));
        }

        let mut columns = vec!["Parameters".to_owned(), "Size [MiB]".to_owned()];
        columns.extend(judgement.key_figures(0).into_iter().take(1).map(|figure| figure.label));
        let mut caption = "A parameter takes four bytes.".to_owned();
        if let Some(machine) = machine {
            columns.extend(STAGES.map(|(_, label)| label.to_owned()));
            caption += &format!(
                " Times are from {machine}, for each architecture with its defaults: an epoch of {training_events} events at \
                 its own batch size, and inference in batches of {INFERENCE_BATCH}."
            );
        }
        rows.iter_mut().for_each(|(_, row)| row.resize(columns.len(), Estimate::default()));
        self.report.heading("Size and speed");
        self.report.table("cost", &Table::new(["Model", "Quantity"], columns, rows), &caption)?;
        for ((stage, label), series) in STAGES.into_iter().zip(curves).filter(|(_, series)| !series.is_empty()) {
            let plot = Plot { title: String::new(), x: Axis::whole("Batch size"), y: Axis::log(label), series };
            self.report.plot(
                &format!("{stage}-time"),
                &plot,
                &format!("The time for {stage} against the batch size."),
            )?;
        }
        Ok(())
    }

    fn published_cost(
        &self,
        runs: &ModelRuns,
        headline: &[Figure],
        key_figure: Option<&Figure>,
    ) -> Option<(String, Vec<Estimate>)> {
        let published = self.published(runs.chosen_point());
        let cost = published.cost?;
        let theirs = key_figure.map(|key_figure| {
            let key = headline.iter().find(|figure| figure.label == key_figure.label).map(|figure| figure.key.as_str());
            let estimate = published.figures.iter().find(|(own, _)| Some(*own) == key).map(|&(_, estimate)| estimate);
            Figure { estimate: estimate.unwrap_or_default(), ..key_figure.clone() }.shown().value.unwrap_or(f64::NAN)
        });
        let row = [cost.parameters, cost.mebibytes]
            .into_iter()
            .chain(theirs)
            .chain([cost.seconds_per_epoch, cost.milliseconds_per_event]);
        Some((format!("{}, published", runs.name()), row.map(Estimate::exactly).collect()))
    }
}
