//! Which classifiers' differences are significant.

use crate::metrics::Lead;
use caloscope_core::Result;
use caloscope_report::{Estimate, Report, Table};
use serde::Serialize;

use super::{ModelScores, ScoredSample};

#[derive(Clone, Debug, Serialize)]
pub struct Paired {
    pub models: [String; 2],
    /// The first one's accuracy among all classes, less the second's.
    pub lead: Estimate,
    /// The lead in standard deviations.
    pub significance: f64,
    /// The events that only the first gets right, and only the second.
    pub only_right: [u64; 2],
}

impl ScoredSample {
    pub fn pairs(&self) -> Vec<Paired> {
        let later = self.models.iter().enumerate().map(|(at, first)| (first, &self.models[at + 1..]));
        later.flat_map(|(first, later)| later.iter().map(move |second| self.pair(first, second))).collect()
    }

    fn pair(&self, first: &ModelScores, second: &ModelScores) -> Paired {
        let Lead { accuracy, error, only } = first.scores.lead_over(&second.scores, &self.sample);
        Paired {
            models: [first, second].map(|model| model.name.clone()),
            lead: Estimate::with_error(accuracy, error),
            significance: if error > 0.0 { accuracy / error } else { 0.0 },
            only_right: only,
        }
    }

    pub fn add_pairs(&self, report: &mut Report, name: &str) -> Result<()> {
        let [_, later @ ..] = &self.models[..] else { return Ok(()) };
        let earlier = &self.models[..later.len()];
        let row = |(at, row): (usize, &ModelScores)| {
            let leads = earlier[..=at].iter().map(|column| self.pair(row, column).lead.in_percent());
            (row.name.clone(), leads.chain(std::iter::repeat(Estimate::default())).take(earlier.len()).collect())
        };
        let columns = earlier.iter().map(|model| format!("over {}", model.name));
        let table = Table::new(["Lead of", "Other model"], columns, later.iter().enumerate().map(row));
        let caption = "A paired test: each model's lead in accuracy over each other, in percentage points. Only the \
            events on which the two disagree count, as in McNemar's test. The error leaves out the choice of seed.";
        if later.is_empty() { Ok(()) } else { report.table(name, &table, caption) }
    }
}
