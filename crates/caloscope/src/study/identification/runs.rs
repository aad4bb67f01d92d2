//! What became of each model's trainings, and which of its settings the validation events choose.

use caloscope_core::{Moments, Result, invalid};
use caloscope_nn::Epoch;
use caloscope_pid::{
    Cut,
    metrics::{EFFICIENCIES, Scores},
};
use caloscope_report::Estimate;
use caloscope_workflow::Outcome;
use serde::Serialize;

use super::outline::{PlannedModel, PlannedPoint, PlannedRun};
use crate::{
    evaluate::identification::{Entrant, Trial},
    model::{Meaning, Stored},
    study::jobs::files::{JobContext, MODEL, SCORES},
};

/// All trainings of one model.
pub struct ModelRuns<'a> {
    pub planned: &'a PlannedModel,
    /// For each point of the grid, the runs that did not diverge.
    pub trained: Vec<Vec<TrainedRun<'a>>>,
    /// The place of the chosen point in the grid. It is `None` if all runs diverged.
    chosen: Option<usize>,
}

pub struct TrainedRun<'a> {
    /// The name of its model.
    pub name: &'a str,
    pub jobs: &'a PlannedRun,
    pub history: Vec<Epoch>,
    /// The loss in the epoch that was kept.
    pub validation_loss: f64,
    pub parameters: usize,
    pub importance: Option<Vec<(&'static str, f64)>>,
    classes: Vec<String>,
    cuts: Vec<Cut>,
}

impl<'a> ModelRuns<'a> {
    /// Of the points that diverged least often, it chooses the one with the lowest mean loss on the validation events.
    pub fn open(planned: &'a PlannedModel, context: &JobContext) -> Result<Self> {
        let open_point = |point: &'a PlannedPoint| -> Result<Vec<_>> {
            point.runs.iter().filter_map(|run| TrainedRun::open(&planned.name, run, context).transpose()).collect()
        };
        let trained = planned.grid.iter().map(open_point).collect::<Result<Vec<_>>>()?;
        let loss = |point: usize| trained[point].iter().map(|run| run.validation_loss).sum::<f64>();
        let chosen = (0..trained.len())
            .filter(|&point| !trained[point].is_empty())
            .min_by(|&a, &b| trained[b].len().cmp(&trained[a].len()).then(loss(a).total_cmp(&loss(b))));
        Ok(Self { planned, trained, chosen })
    }

    pub fn name(&self) -> &'a str {
        &self.planned.name
    }

    pub fn chosen_point(&self) -> Option<&'a PlannedPoint> {
        Some(&self.planned.grid[self.chosen?])
    }

    /// The chosen point's runs, one for each seed that did not diverge.
    pub fn chosen_runs(&self) -> &[TrainedRun<'a>] {
        self.chosen.map_or(&[], |chosen| &self.trained[chosen])
    }

    /// The run that stands for the model. It is the first and not the best, which would flatter the model.
    pub fn first_run(&self) -> Option<&TrainedRun<'a>> {
        self.chosen_runs().first()
    }

    /// The runs of the point with this label that did not diverge.
    pub fn runs_at(&self, label: &str) -> &[TrainedRun<'a>] {
        let point = self.planned.grid.iter().position(|point| point.label == label);
        point.map_or(&[], |point| &self.trained[point])
    }

    /// Each run that diverged, in words.
    pub fn diverged(&self) -> Vec<String> {
        let mut names = Vec::new();
        for (point, trained) in self.planned.grid.iter().zip(&self.trained) {
            let label = if point.label.is_empty() { String::new() } else { format!(", {}", point.label) };
            for (run, seed) in point.runs.iter().zip(1..) {
                if trained.iter().all(|other| other.jobs.training != run.training) {
                    names.push(format!("{}{label}, seed {seed}", self.name()));
                }
            }
        }
        names
    }

    /// The scores of the models' first runs on a test. Each one's style is its model's place in the list.
    pub fn scores_of(models: &[&Self], test: usize, context: &JobContext) -> Result<Vec<Entrant>> {
        let runs = models.iter().enumerate().filter_map(|(style, model)| Some((style, model.first_run()?)));
        let scores = |(style, run): (usize, &TrainedRun)| {
            Ok(Entrant { name: run.name.to_owned(), style, scores: run.scores(test, context)?, cuts: run.cuts.clone() })
        };
        runs.map(scores).collect()
    }
}

impl<'a> TrainedRun<'a> {
    /// Gives `None` for a run that diverged.
    fn open(name: &'a str, jobs: &'a PlannedRun, context: &JobContext) -> Result<Option<Self>> {
        context.progress.reach(0)?;
        if context.outcome(&jobs.training)? != Outcome::Done {
            return Ok(None);
        }
        let description = Stored::open(&context.input(&jobs.training, MODEL))?.0.description;
        let Meaning::Classes(classes) = description.output else { return Ok(None) };
        let losses = description.history.iter().map(|epoch| epoch.validation_loss);
        Ok(Some(Self {
            name,
            jobs,
            validation_loss: losses.fold(f64::INFINITY, f64::min),
            history: description.history,
            parameters: description.body.parameters(),
            importance: description.body.importance(),
            classes,
            cuts: description.working_points,
        }))
    }

    /// Reads the table that `identify` wrote, where the probabilities follow the event's number and its class.
    pub fn scores(&self, test: usize, context: &JobContext) -> Result<Scores> {
        let path = context.input(&self.jobs.scores[test], SCORES);
        let unreadable = |error| invalid!("{}: {error}", path.display());
        let mut scores = Scores::new(&self.classes);
        for row in csv::Reader::from_path(&path).map_err(unreadable)?.into_records() {
            let row = row.map_err(unreadable)?;
            let cells = row.iter().skip(2).take(self.classes.len());
            scores.add(&cells.filter_map(|cell| cell.parse().ok()).collect::<Vec<_>>())?;
        }
        Ok(scores)
    }
}

/// The five figures that the paper gives for a model.
#[derive(Serialize)]
pub struct MainFigures {
    /// The efficiencies are 97, 98, 99 and 99.5%.
    pub rejections: [Estimate; 4],
    pub accuracy: Estimate,
}

impl MainFigures {
    pub fn of(scores: &Scores, trial: &Trial, background: &str) -> Self {
        let separation = scores.separation(&trial.sample, &trial.signal, background);
        Self {
            rejections: EFFICIENCIES.map(|efficiency| Estimate::rejection(&separation.at(efficiency).survivors)),
            accuracy: Estimate::share(&scores.accuracy(&trial.sample)),
        }
    }

    pub fn over_seeds(seeds: &[Self]) -> Self {
        let over = |figure: &dyn Fn(&Self) -> Estimate| mean_and_spread(seeds.iter().map(|seed| figure(seed).value));
        Self {
            rejections: [0, 1, 2, 3].map(|efficiency| over(&|seed| seed.rejections[efficiency])),
            accuracy: over(&|seed| seed.accuracy),
        }
    }

    pub fn row(&self) -> Vec<Estimate> {
        self.rejections.into_iter().chain([self.accuracy.in_percent()]).collect()
    }
}

/// The mean with the standard deviation, if all values are known.
pub fn mean_and_spread(values: impl Iterator<Item = Option<f64>>) -> Estimate {
    let mut moments = Moments::default();
    values.for_each(|value| moments.add(value.unwrap_or(f64::NAN)));
    let count = moments.count as f64;
    Estimate::with_error(moments.mean(), moments.sigma() * (count / (count - 1.0)).sqrt())
}
