//! What each model costs: its size, and its time in training and in inference.

use caloscope_core::Result;
use caloscope_report::{Axis, Estimate, Plot, Point, Series, Table};

use super::{
    runs::{Contender, Figures},
    summary::Writer,
};
use crate::{
    bench::Rate,
    evaluate::identification::Trial,
    study::{
        job::read_json,
        tasks::{FIGURES, Timed},
    },
};

const TIMES: [(&str, &str); 2] = [("training", "Training [s/epoch]"), ("inference", "Inference [ms/event]")];

impl Writer<'_> {
    pub fn add_cost(&mut self, trial: &Trial, contenders: &[&Contender], training_events: u64) -> Result<()> {
        let time = |stage: usize, rate: &Rate| {
            Estimate::exactly([training_events as f64, 1e3][stage] / rate.events_per_second)
        };
        let (mut rows, mut curves, mut machine) = (Vec::new(), [Vec::new(), Vec::new()], None);
        for entrant in &trial.entrants {
            let contender = contenders[entrant.style];
            let timed = contender.entry.timing.iter().map(|job| read_json::<Timed>(&self.site.input(job, FIGURES)));
            let timed = timed.collect::<Result<Vec<_>>>()?;
            let parameters = contender.leader().map_or(0, |leader| leader.parameters) as f64;
            let mut row = [parameters, 4.0 * parameters / f64::from(1 << 20)].map(Estimate::exactly).to_vec();
            row.push(Figures::of(&entrant.scores, trial, &self.summary.classes[1]).rejections[2]);
            if let Some(Timed { machine: own, rates }) = timed.first() {
                row.extend(rates.iter().flat_map(|rates| [0, 1].map(|stage| time(stage, &rates[stage]))));
                machine = Some(own.clone());
            }
            for (stage, Timed { rates, .. }) in timed.iter().skip(1).flat_map(|timed| [(0, timed), (1, timed)]) {
                let points =
                    rates.iter().map(|rates| Point { x: rates[stage].batch as f64, y: time(stage, &rates[stage]) });
                curves[stage].extend(Series::joined(&entrant.name, entrant.style, points.collect()));
            }
            rows.push((entrant.name.clone(), row));
            let published = self.published(contender).and_then(|published| published.cost());
            rows.extend(
                published.map(|row| (format!("{}, published", entrant.name), row.map(Estimate::exactly).into())),
            );
        }
        self.report.heading("Size and speed");
        let times = TIMES.map(|(_, label)| label).into_iter().filter(|_| machine.is_some());
        let columns = ["Parameters", "Size [MiB]", "Rejection at 99%"].into_iter().chain(times);
        let timing = machine.as_ref().map(|machine| {
            format!(
                " Times are from {machine}, for each architecture as published: an epoch of {training_events} events at \
                 its own batch size, and inference in batches of 256."
            )
        });
        let published =
            self.summary.published.then_some(" The paper's are from a V100 GPU, with epochs of 192,000 events.");
        let caption =
            ["A parameter takes four bytes.", &timing.unwrap_or_default(), published.unwrap_or_default()].concat();
        self.report.table("cost", &Table::new(["Model", "Quantity"], columns, rows), &caption)?;
        for ((stage, label), series) in TIMES.into_iter().zip(curves).filter(|(_, series)| !series.is_empty()) {
            let plot = Plot { title: String::new(), x: Axis::whole("Batch size"), y: Axis::log(label), series };
            self.report.plot(
                &format!("{stage}-time"),
                &plot,
                &format!("The time for {stage} against the batch size."),
            )?;
        }
        Ok(())
    }
}
