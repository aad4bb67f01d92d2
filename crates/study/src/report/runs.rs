//! What became of each model's trainings, and which of its settings the validation events choose.

use std::{cell::OnceCell, sync::Arc};

use caloscope_core::{Result, Split, refuse};
use caloscope_dataset::Shower;
use caloscope_nn::Epoch;
use caloscope_task::{TrainedModel, study::StudyRules};
use caloscope_workflow::Outcome;

use crate::{
    jobs::files::{JobContext, events_of, model_of},
    outline::{PlannedModel, PlannedPoint, PlannedRun, StudyOutline},
};

/// So many validation events are at hand to choose among settings.
const CHOOSING_EVENTS: usize = 2_000;

pub struct ModelRuns<'a> {
    pub planned: &'a PlannedModel,
    /// For each point of the grid, the runs that did not diverge.
    pub finished: Vec<Vec<FinishedRun<'a>>>,
    /// `None` if all runs diverged.
    pub chosen: Option<ChosenPoint>,
}

pub struct FinishedRun<'a> {
    pub jobs: &'a PlannedRun,
    pub history: Vec<Epoch>,
    validation_loss: f64,
}

pub struct ChosenPoint {
    place: usize,
    /// That of its first seed. It stands for the model because it is the first: the best would flatter it.
    pub model: Arc<TrainedModel>,
}

/// Opens the runs of one study.
pub struct RunReader<'a> {
    outline: &'a StudyOutline,
    rules: &'a dyn StudyRules,
    context: &'a JobContext<'a>,
    validation_events: OnceCell<Arc<[Shower]>>,
}

impl<'a> RunReader<'a> {
    pub fn new(outline: &'a StudyOutline, rules: &'a dyn StudyRules, context: &'a JobContext<'a>) -> Self {
        Self { outline, rules, context, validation_events: OnceCell::new() }
    }

    /// Of the points that diverged least often, it chooses the one with the lowest mean loss on the validation events.
    pub fn open(&self, planned: &'a PlannedModel) -> Result<ModelRuns<'a>> {
        let of_point = |point: &'a PlannedPoint| -> Result<Vec<_>> {
            point.runs.iter().filter_map(|jobs| self.open_run(jobs, planned).transpose()).collect()
        };
        let finished = planned.grid.iter().map(of_point).collect::<Result<Vec<_>>>()?;
        let loss = |place: usize| finished[place].iter().map(|run| run.validation_loss).sum::<f64>();
        let best = (0..finished.len())
            .filter(|&place| !finished[place].is_empty())
            .min_by(|&a, &b| finished[b].len().cmp(&finished[a].len()).then(loss(a).total_cmp(&loss(b))));
        let chosen = match best {
            Some(place) => {
                Some(ChosenPoint { place, model: Arc::new(model_of(&finished[place][0].jobs.training, self.context)?) })
            }
            None => None,
        };
        Ok(ModelRuns { planned, finished, chosen })
    }

    fn open_run(&self, jobs: &'a PlannedRun, planned: &PlannedModel) -> Result<Option<FinishedRun<'a>>> {
        self.context.progress.reach(0)?;
        if self.context.outcome(&jobs.training)? != Outcome::Done {
            return Ok(None);
        }
        let model = model_of(&jobs.training, self.context)?;
        let has_rivals = planned.grid.len() > 1;
        let validation_loss =
            if has_rivals { self.rules.validation_loss(&model, &|| self.validation_events())? } else { 0.0 };
        Ok(Some(FinishedRun { jobs, history: model.history().to_vec(), validation_loss }))
    }

    fn validation_events(&self) -> Result<Arc<[Shower]>> {
        if let Some(events) = self.validation_events.get() {
            return Ok(events.clone());
        }
        let mut batches = events_of(&self.outline.training, &self.outline.detector, self.context).showers(None)?;
        let mut events = Vec::new();
        while events.len() < CHOOSING_EVENTS
            && let Some(batch) = batches.next()
        {
            events.extend(batch?.into_iter().filter(|shower| shower.event.split == Some(Split::Validation)));
        }
        if events.is_empty() {
            refuse!("no validation event is there to choose among settings. Give more, or another `split`");
        }
        events.truncate(CHOOSING_EVENTS);
        Ok(self.validation_events.get_or_init(|| events.into()).clone())
    }
}

impl<'a> ModelRuns<'a> {
    pub fn name(&self) -> &'a str {
        &self.planned.name
    }

    pub fn chosen_point(&self) -> Option<&'a PlannedPoint> {
        Some(&self.planned.grid[self.chosen.as_ref()?.place])
    }

    /// The chosen point's runs.
    pub fn seeds(&self) -> &[FinishedRun<'a>] {
        self.chosen.as_ref().map_or(&[], |chosen| &self.finished[chosen.place])
    }

    /// The planned point with this label, and its finished runs.
    pub fn at(&self, label: &str) -> Option<(&'a PlannedPoint, &[FinishedRun<'a>])> {
        let place = self.planned.grid.iter().position(|point| point.label == label)?;
        Some((&self.planned.grid[place], &self.finished[place]))
    }

    pub fn diverged(&self) -> Vec<String> {
        let mut names = Vec::new();
        for (point, finished) in self.planned.grid.iter().zip(&self.finished) {
            let is_lost = |jobs: &PlannedRun| finished.iter().all(|run| run.jobs.training != jobs.training);
            let label = if point.label.is_empty() { String::new() } else { format!(", {}", point.label) };
            let lost = point.runs.iter().zip(1..).filter(|(jobs, _)| is_lost(jobs));
            names.extend(lost.map(|(_, seed)| format!("{}{label}, seed {seed}", self.name())));
        }
        names
    }
}
