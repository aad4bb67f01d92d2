//! How the models were trained: the choice among settings, and the comparisons that stand apart from the main one.

use caloscope_core::Result;
use caloscope_nn::Epoch;
use caloscope_report::{Axis, Estimate, Plot, Point, Series, Shape, Table};

use super::{
    paper,
    runs::{ModelRuns, TrainedRun, mean_and_spread},
    writer::ReportWriter,
};
use crate::{
    evaluate::identification::{Curves, Trial},
    train::Settings,
};

type Measure = fn(&Epoch) -> Option<f64>;

/// Each pair is for the training events and for the validation events. Boosted trees have only losses.
const ERRORS: [Measure; 2] =
    [|epoch| Some(100.0 * epoch.training_error?), |epoch| Some(100.0 * epoch.validation_error?)];
const LOSSES: [Measure; 2] = [|epoch| Some(epoch.training_loss), |epoch| Some(epoch.validation_loss)];

impl ReportWriter<'_> {
    /// Each section replaces the scores in the `trial` by those of its own models.
    pub fn add_sections(&mut self, trial: &mut Trial, all: &[ModelRuns]) -> Result<()> {
        let mut sections: Vec<&String> = Vec::new();
        for section in all.iter().filter_map(|model| model.planned.section.as_ref()) {
            if !sections.contains(&section) {
                sections.push(section);
            }
        }
        for (section, number) in sections.into_iter().zip(1..) {
            let models: Vec<_> = all.iter().filter(|model| model.planned.section.as_ref() == Some(section)).collect();
            let name = format!("section-{number}");
            self.report.heading(section);
            trial.entrants = ModelRuns::scores_of(&models, 0, self.context)?;
            self.add_table(&name, trial, &models)?;
            self.add_validation(&name, &models)?;
            Curves::new(trial, &self.outline.background, &name).add_rejection(&mut self.report)?;
            for (label, number) in labels(&models).into_iter().zip(1..) {
                let runs: Vec<_> = models.iter().filter_map(|model| model.runs_at(label).first()).collect();
                self.add_history(&format!("{name}-training-{number}"), label, &runs)?;
            }
        }

        self.report.heading("Training");
        let main: Vec<_> = all.iter().filter(|model| model.planned.section.is_none()).collect();
        self.report.facts(
            &main
                .iter()
                .filter_map(|model| Some((model.name(), settings_in_words(&model.chosen_point()?.settings))))
                .collect::<Vec<_>>(),
        );
        for (model, number) in main.iter().zip(1..).filter(|(model, _)| model.trained.len() > 1) {
            self.add_validation(&format!("settings-{number}"), &[model])?;
        }
        for (run, number) in main.iter().zip(1..).filter_map(|(model, number)| Some((model.first_run()?, number))) {
            self.add_history(&format!("training-{number}"), "", &[run])?;
        }
        Ok(())
    }

    /// Adds a row for each setting, with each model's loss and error on the validation events.
    fn add_validation(&mut self, name: &str, models: &[&ModelRuns]) -> Result<()> {
        let labels = labels(models);
        let mut columns = Vec::<(String, Vec<Estimate>)>::new();
        for model in models {
            let measured = |measure: Measure| {
                let kept = |run: &TrainedRun| measure(run.history.get(Epoch::best(&run.history))?);
                labels.iter().map(|label| mean_and_spread(model.runs_at(label).iter().map(kept))).collect()
            };
            let published = labels.iter().map(|&label| {
                let setting = model.planned.grid.iter().find(|setting| setting.label == label);
                let error = setting.and_then(|setting| paper::validation_error(&setting.settings));
                error.filter(|_| self.outline.published).map_or(Estimate::default(), Estimate::exactly)
            });
            let figures = [
                ("loss", measured(LOSSES[1])),
                ("error [%]", measured(ERRORS[1])),
                ("published [%]", published.collect()),
            ];
            columns.extend(figures.map(|(figure, values)| (format!("{}: {figure}", model.planned.name), values)));
        }
        columns.retain(|(_, values)| values.iter().any(|estimate| estimate.value.is_some()));
        let rows = labels.iter().enumerate().map(|(at, &label)| {
            (
                if label.is_empty() { "as given" } else { label }.to_owned(),
                columns.iter().map(|(_, values)| values[at]).collect(),
            )
        });
        let table = Table::new(["Setting", "Quantity"], columns.iter().map(|(name, _)| name), rows);
        let caption = "On the validation events, in each run's best epoch: the mean over seeds, with their standard \
            deviation. The setting with the lowest loss stands for its model. One that diverged with every seed is empty.";
        self.report.table(&format!("{name}-validation"), &table, caption)
    }

    fn add_history(&mut self, name: &str, title: &str, runs: &[&TrainedRun]) -> Result<()> {
        let has_errors = runs.iter().flat_map(|run| &run.history).all(|epoch| epoch.training_error.is_some());
        let (label, measures) = if has_errors { ("Error [%]", ERRORS) } else { ("Loss", LOSSES) };
        let mut series = Vec::new();
        for run in runs {
            for (events, measure) in ["training", "validation"].into_iter().zip(measures) {
                let point = |(epoch, count)| Some(Point { x: f64::from(count), y: Estimate::exactly(measure(epoch)?) });
                let points: Vec<_> = run.history.iter().zip(1_u32..).filter_map(point).collect();
                let curve = Series::joined(&format!("{}, {events}", run.name), series.len(), points);
                // Markers would hide a long curve, and a curve of one epoch needs them.
                let is_shown = |series: &Series| series.shape != Shape::Markers || run.history.len() <= 30;
                series.push(curve.into_iter().filter(is_shown).collect::<Vec<_>>());
            }
        }
        let epochs = runs.iter().map(|run| run.history.len()).max().unwrap_or(0);
        let x = Axis::whole("Epoch").between(0.0, epochs as f64 + 1.0);
        let plot = Plot { title: title.to_owned(), x, y: Axis::log(label), series: series.concat() };
        self.report.plot(
            name,
            &plot,
            "Each epoch of the first seed's training. For boosted trees, an epoch is a round.",
        )
    }
}

/// The labels of all the models' settings, each once.
fn labels<'a>(models: &[&ModelRuns<'a>]) -> Vec<&'a str> {
    let mut labels = Vec::new();
    for setting in models.iter().flat_map(|model| &model.planned.grid) {
        if !labels.contains(&setting.label.as_str()) {
            labels.push(setting.label.as_str());
        }
    }
    labels
}

fn settings_in_words(settings: &Settings) -> String {
    let words = [
        Some(settings.model.clone()),
        settings.epochs.map(|epochs| format!("epochs {epochs}")),
        settings.batch.map(|batch| format!("batch {batch}")),
        settings.rate.map(|rate| format!("rate {rate:e}")),
        settings.optimiser.zip(settings.schedule).map(|(optimiser, schedule)| format!("{optimiser:?}, {schedule:?}")),
        settings.vary.then(|| "varied response".to_owned()),
    ];
    words.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
