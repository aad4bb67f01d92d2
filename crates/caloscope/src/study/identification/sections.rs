//! How the models were trained: the choice among settings, and the comparisons that stand apart from the main one.

use caloscope_core::Result;
use caloscope_nn::Epoch;
use caloscope_report::{Axis, Estimate, Plot, Point, Series, Shape, Table};

use super::{
    paper,
    runs::{Contender, Finished, spread},
    summary::Writer,
};
use crate::evaluate::identification::{Curves, Trial};

type Measure = fn(&Epoch) -> Option<f64>;

/// For the training events, and for the validation events. Boosted trees have only losses.
const ERRORS: [Measure; 2] =
    [|epoch| Some(100.0 * epoch.training_error?), |epoch| Some(100.0 * epoch.validation_error?)];
const LOSSES: [Measure; 2] = [|epoch| Some(epoch.training_loss), |epoch| Some(epoch.validation_loss)];

impl Writer<'_> {
    /// The trial's entrants give way to each section's.
    pub fn add_sections(&mut self, trial: &mut Trial, all: &[Contender]) -> Result<()> {
        let mut sections: Vec<&String> = Vec::new();
        for section in all.iter().filter_map(|contender| contender.entry.section.as_ref()) {
            sections.extend((!sections.contains(&section)).then_some(section));
        }
        for (section, number) in sections.into_iter().zip(1..) {
            let contenders: Vec<_> = all.iter().filter(|one| one.entry.section.as_ref() == Some(section)).collect();
            let name = format!("section-{number}");
            self.report.heading(section);
            trial.entrants = Contender::entrants(&contenders, 0, self.site)?;
            self.add_table(&name, trial, &contenders)?;
            self.add_validation(&name, &contenders)?;
            Curves::new(trial, &self.summary.classes[1], &name).add_rejection(&mut self.report)?;
            for (label, number) in labels(&contenders).into_iter().zip(1..) {
                let runs: Vec<_> = contenders.iter().filter_map(|one| one.at(label)?.first()).collect();
                self.add_history(&format!("{name}-training-{number}"), label, &runs)?;
            }
        }

        self.report.heading("Training");
        let main: Vec<_> = all.iter().filter(|contender| contender.entry.section.is_none()).collect();
        self.report
            .facts(&main.iter().filter_map(|one| Some((one.entry.name.as_str(), one.in_words()?))).collect::<Vec<_>>());
        for (contender, number) in main.iter().zip(1..).filter(|(contender, _)| contender.finished.len() > 1) {
            self.add_validation(&format!("settings-{number}"), &[contender])?;
        }
        for (leader, number) in main.iter().zip(1..).filter_map(|(one, number)| Some((one.leader()?, number))) {
            self.add_history(&format!("training-{number}"), "", &[leader])?;
        }
        Ok(())
    }

    /// A row for each setting, and for each contender its loss and error on the validation events.
    fn add_validation(&mut self, name: &str, contenders: &[&Contender]) -> Result<()> {
        let (labels, mut columns) = (labels(contenders), Vec::<(String, Vec<Estimate>)>::new());
        for contender in contenders {
            let measured = |measure: Measure| {
                let kept = |run: &Finished| measure(run.history.get(Epoch::best(&run.history))?);
                labels.iter().map(|label| spread(contender.at(label).into_iter().flatten().map(kept))).collect()
            };
            let published = labels.iter().map(|&label| {
                let setting = contender.entry.settings.iter().find(|setting| setting.label == label);
                let error = setting.and_then(|setting| paper::validation_error(&setting.settings));
                error.filter(|_| self.summary.published).map_or(Estimate::default(), Estimate::exactly)
            });
            let figures = [
                ("loss", measured(LOSSES[1])),
                ("error [%]", measured(ERRORS[1])),
                ("published [%]", published.collect()),
            ];
            columns.extend(figures.map(|(figure, values)| (format!("{}: {figure}", contender.entry.name), values)));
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

    fn add_history(&mut self, name: &str, title: &str, runs: &[&Finished]) -> Result<()> {
        let has_errors = runs.iter().flat_map(|run| &run.history).all(|epoch| epoch.training_error.is_some());
        let (label, measures) = if has_errors { ("Error [%]", ERRORS) } else { ("Loss", LOSSES) };
        let mut series = Vec::new();
        for (run, (events, measure)) in
            runs.iter().flat_map(|run| ["training", "validation"].into_iter().zip(measures).map(move |m| (run, m)))
        {
            let point = |(epoch, count)| Some(Point { x: f64::from(count), y: Estimate::exactly(measure(epoch)?) });
            let points: Vec<_> = run.history.iter().zip(1_u32..).filter_map(point).collect();
            // Markers would hide a long curve, and a curve of one epoch needs them.
            let is_shown = |series: &Series| series.shape != Shape::Markers || run.history.len() <= 30;
            series.push(
                Series::joined(&format!("{}, {events}", run.name), series.len(), points)
                    .into_iter()
                    .filter(is_shown)
                    .collect::<Vec<_>>(),
            );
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

/// Those of all settings, each once.
fn labels<'a>(contenders: &[&Contender<'a>]) -> Vec<&'a str> {
    let mut labels = Vec::new();
    for setting in contenders.iter().flat_map(|contender| &contender.entry.settings) {
        labels.extend((!labels.contains(&setting.label.as_str())).then_some(setting.label.as_str()));
    }
    labels
}

impl<'a> Contender<'a> {
    /// The finished runs of the setting with this label.
    fn at(&self, label: &str) -> Option<&Vec<Finished<'a>>> {
        Some(&self.finished[self.entry.settings.iter().position(|setting| setting.label == label)?])
    }

    fn in_words(&self) -> Option<String> {
        let settings = &self.setting()?.settings;
        let words = [
            Some(settings.model.clone()),
            settings.epochs.map(|epochs| format!("epochs {epochs}")),
            settings.batch.map(|batch| format!("batch {batch}")),
            settings.rate.map(|rate| format!("rate {rate:e}")),
            settings
                .optimiser
                .zip(settings.schedule)
                .map(|(optimiser, schedule)| format!("{optimiser:?}, {schedule:?}")),
            settings.vary.then(|| "varied response".to_owned()),
        ];
        Some(words.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}
