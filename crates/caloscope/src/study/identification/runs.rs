//! What became of each model's trainings, and which of its settings the validation events choose.

use caloscope_core::{Moments, Result, invalid};
use caloscope_nn::Epoch;
use caloscope_pid::{
    Cut,
    metrics::{EFFICIENCIES, Scores},
};
use caloscope_report::Estimate;
use serde::Serialize;

use super::summary::{Entry, Run, Setting};
use crate::{
    evaluate::identification::{Entrant, Trial},
    model::{Meaning, Stored},
    study::{
        Outcome,
        job::Site,
        tasks::{MODEL, SCORES},
    },
};

pub struct Contender<'a> {
    pub entry: &'a Entry,
    /// For each setting, the runs that did not diverge.
    pub finished: Vec<Vec<Finished<'a>>>,
    /// `None` if all diverged.
    pub chosen: Option<usize>,
}

pub struct Finished<'a> {
    pub name: String,
    pub entry: &'a Entry,
    pub run: &'a Run,
    pub history: Vec<Epoch>,
    /// On the validation events, in the epoch that was kept.
    pub loss: f64,
    pub parameters: usize,
    pub importance: Option<Vec<(&'static str, f64)>>,
    classes: Vec<String>,
    cuts: Vec<Cut>,
}

impl<'a> Contender<'a> {
    /// Of the settings that diverged least often, the one with the lowest mean loss on the validation events.
    pub fn choose(entry: &'a Entry, site: &Site) -> Result<Self> {
        let of_setting = |setting: &'a Setting| -> Result<Vec<_>> {
            setting.runs.iter().filter_map(|run| Finished::open(entry, run, site).transpose()).collect()
        };
        let finished = entry.settings.iter().map(of_setting).collect::<Result<Vec<_>>>()?;
        let loss = |at: usize| finished[at].iter().map(|run| run.loss).sum::<f64>();
        let chosen = (0..finished.len())
            .filter(|&at| !finished[at].is_empty())
            .min_by(|&a, &b| finished[b].len().cmp(&finished[a].len()).then(loss(a).total_cmp(&loss(b))));
        Ok(Self { entry, finished, chosen })
    }

    pub fn setting(&self) -> Option<&'a Setting> {
        Some(&self.entry.settings[self.chosen?])
    }

    /// The chosen setting's runs.
    pub fn seeds(&self) -> &[Finished<'a>] {
        self.chosen.map_or(&[], |chosen| &self.finished[chosen])
    }

    /// The run that stands for the model. It is the first and not the best, which would flatter it.
    pub fn leader(&self) -> Option<&Finished<'a>> {
        self.seeds().first()
    }

    pub fn diverged(&self) -> Vec<String> {
        let mut names = Vec::new();
        for (setting, finished) in self.entry.settings.iter().zip(&self.finished) {
            let lost =
                setting.runs.iter().zip(1..).filter(|(run, _)| finished.iter().all(|done| done.run.model != run.model));
            let label = if setting.label.is_empty() { String::new() } else { format!(", {}", setting.label) };
            names.extend(lost.map(|(_, seed)| format!("{}{label}, seed {seed}", self.entry.name)));
        }
        names
    }

    /// Their leaders on a test. Each one's style is its contender's place.
    pub fn entrants(contenders: &[&Self], test: usize, site: &Site) -> Result<Vec<Entrant>> {
        let leaders = contenders.iter().enumerate().filter_map(|(style, contender)| Some((style, contender.leader()?)));
        let entrant = |(style, leader): (usize, &Finished)| {
            Ok(Entrant {
                name: leader.name.clone(),
                style,
                scores: leader.scores(test, site)?,
                cuts: leader.cuts.clone(),
            })
        };
        leaders.map(entrant).collect()
    }
}

impl<'a> Finished<'a> {
    fn open(entry: &'a Entry, run: &'a Run, site: &Site) -> Result<Option<Self>> {
        site.progress.reach(0)?;
        if site.outcome(&run.model)? != Outcome::Done {
            return Ok(None);
        }
        let description = Stored::open(&site.input(&run.model, MODEL))?.0.description;
        let Meaning::Classes(classes) = description.output else { return Ok(None) };
        Ok(Some(Self {
            name: entry.name.clone(),
            entry,
            run,
            loss: description.history.iter().map(|epoch| epoch.validation_loss).fold(f64::INFINITY, f64::min),
            history: description.history,
            parameters: description.body.parameters(),
            importance: description.body.importance(),
            classes,
            cuts: description.working_points,
        }))
    }

    /// From the table that `identify` wrote, where the probabilities follow the event's number and its class.
    pub fn scores(&self, test: usize, site: &Site) -> Result<Scores> {
        let (path, mut scores) = (site.input(&self.run.scores[test], SCORES), Scores::new(&self.classes));
        let damaged = |error| invalid!("{}: {error}", path.display());
        for row in csv::Reader::from_path(&path).map_err(damaged)?.into_records() {
            let row = row.map_err(damaged)?;
            let cells = row.iter().skip(2).take(self.classes.len());
            scores.add(&cells.filter_map(|cell| cell.parse().ok()).collect::<Vec<_>>())?;
        }
        Ok(scores)
    }
}

/// The paper's five.
#[derive(Serialize)]
pub struct Figures {
    /// At 97, 98, 99 and 99.5%.
    pub rejections: [Estimate; 4],
    pub accuracy: Estimate,
}

impl Figures {
    pub fn of(scores: &Scores, trial: &Trial, background: &str) -> Self {
        let separation = scores.separation(&trial.sample, &trial.signal, background);
        Self {
            rejections: EFFICIENCIES.map(|efficiency| Estimate::rejection(&separation.at(efficiency).survivors)),
            accuracy: Estimate::share(&scores.accuracy(&trial.sample)),
        }
    }

    pub fn spread(seeds: &[Self]) -> Self {
        let over = |figure: &dyn Fn(&Self) -> Estimate| spread(seeds.iter().map(|seed| figure(seed).value));
        Self {
            rejections: [0, 1, 2, 3].map(|at| over(&|seed| seed.rejections[at])),
            accuracy: over(&|seed| seed.accuracy),
        }
    }

    pub fn row(&self) -> Vec<Estimate> {
        self.rejections.into_iter().chain([self.accuracy.in_percent()]).collect()
    }
}

/// The mean with the standard deviation, if all values are known.
pub fn spread(values: impl Iterator<Item = Option<f64>>) -> Estimate {
    let mut moments = Moments::default();
    values.for_each(|value| moments.add(value.unwrap_or(f64::NAN)));
    let count = moments.count as f64;
    Estimate::with_error(moments.mean(), moments.sigma() * (count / (count - 1.0)).sqrt())
}
