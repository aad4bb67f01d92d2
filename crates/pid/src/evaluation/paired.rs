//! Which classifiers' differences are significant.

use crate::metrics::AccuracyLead;
use caloscope_core::Result;
use caloscope_report::{Estimate, Report, Table};
use serde::Serialize;

use super::{ModelScores, ScoredSample};

#[derive(Clone, Debug, Serialize)]
pub struct PairedTest {
    pub models: [String; 2],
    /// The first one's accuracy among all classes, less the second's.
    pub lead: Estimate,
    /// The lead in standard deviations.
    pub significance: f64,
    /// The events that only the first gets right, and only the second.
    pub only_right: [u64; 2],
}

impl ScoredSample {
    pub fn pairs(&self) -> Vec<PairedTest> {
        let later = self.models.iter().enumerate().map(|(index, first)| (first, &self.models[index + 1..]));
        later.flat_map(|(first, later)| later.iter().map(move |second| self.pair(first, second))).collect()
    }

    fn pair(&self, first: &ModelScores, second: &ModelScores) -> PairedTest {
        let AccuracyLead { accuracy, error, only_right } = first.scores.lead_over(&second.scores, &self.sample);
        PairedTest {
            models: [first, second].map(|model| model.name.clone()),
            lead: Estimate::with_error(accuracy, error),
            significance: if error > 0.0 { accuracy / error } else { 0.0 },
            only_right,
        }
    }

    pub fn add_pairs(&self, report: &mut Report, name: &str) -> Result<()> {
        let [_, later @ ..] = &self.models[..] else { return Ok(()) };
        let earlier = &self.models[..later.len()];
        let row = |(index, row): (usize, &ModelScores)| {
            let leads = earlier[..=index].iter().map(|column| self.pair(row, column).lead.in_percent());
            (row.name.clone(), leads.chain(std::iter::repeat(Estimate::default())).take(earlier.len()).collect())
        };
        let columns = earlier.iter().map(|model| format!("over {}", model.name));
        let table = Table::new(["Lead of", "Other model"], columns, later.iter().enumerate().map(row));
        let caption = "A paired test: each model's lead in accuracy over each other, in percentage points. Only the \
            events on which the two disagree count, as in McNemar's test. The error leaves out the choice of seed.";
        if later.is_empty() { Ok(()) } else { report.table(name, &table, caption) }
    }
}
