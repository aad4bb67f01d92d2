//! A beam's composition: each class's share, corrected for the classes' confusion at the run's energy.
//!
//! The run's scores are binned (`score_bin`), and fitted (`likelihood`) as a sum of each class's `templates`. Those are taken
//! at the energies that the run's showers tell (`spectrum`).

mod likelihood;
mod score_bin;
mod spectrum;
mod templates;

use std::{collections::BTreeMap, fmt};

use caloscope_core::{Moments, Seed};
use likelihood::{Likelihood, mixed};
use rand::Rng;
use rand_distr::StandardNormal;
use score_bin::ScoreBin;
use serde::Serialize;
use spectrum::EnergySums;
use templates::Expected;
pub use templates::Templates;

use crate::Scores;

/// The fit is repeated with so many fluctuated templates, to find what their few events add to its error.
const REPLICAS: u64 = 60;
/// The share of events that the fit may misplace. Another beam spot or angle than the templates' moves a few per cent.
const MAX_MISPLACED: f64 = 0.06;
/// The share of events out of range beyond which the templates say nothing of a run.
pub const MAX_OUT_OF_RANGE: f64 = 0.05;

#[derive(Clone, Debug, Serialize)]
pub struct Composition {
    /// Of the events with hits.
    #[serde(rename = "composition")]
    pub shares: BTreeMap<String, Share>,
    #[serde(rename = "composition_fit")]
    pub fit: CompositionFit,
}

/// From 0 to 1, with its 68% interval.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Share {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct CompositionFit {
    pub events: u64,
    /// In MeV: the mean that the showers tell, where the model has learned a range of energies.
    pub beam_energy: Option<f64>,
    /// The share of events that would need another class, or to be sure in place of unsure, for the fit to be exact.
    pub misplaced: f64,
    pub is_good: bool,
}

/// All that the fit needs of a run, in a size that does not grow with it.
#[derive(Default)]
pub struct ScoreCounts {
    bins: BTreeMap<ScoreBin, u64>,
    energy_sums: EnergySums,
    out_of_range: u64,
}

type Expectations = BTreeMap<ScoreBin, Vec<Expected>>;

impl ScoreCounts {
    pub fn add(&mut self, scores: &Scores) {
        let Some(bin) = ScoreBin::of(&scores.probabilities) else { return };
        *self.bins.entry(bin).or_default() += 1;
        self.energy_sums.add(bin.likeliest(), scores.energy_sum);
        self.out_of_range += u64::from(scores.out_of_range == Some(true));
    }

    pub fn out_of_range(&self) -> u64 {
        self.out_of_range
    }

    /// `None` without events.
    pub fn fit(&self, classes: &[String], templates: &Templates) -> Option<Composition> {
        let events = Some(self.bins.values().sum::<u64>()).filter(|&events| events > 0)?;
        let spectrum = self.energy_sums.spectrum(templates);
        let expected = templates.at(&spectrum.shares, self.bins.keys().copied());
        let likelihood = self.likelihood(&expected, |expected| expected.share);
        let best = likelihood.best(classes.len());
        let share = |(class, of_templates): (usize, f64)| {
            let value = best[class];
            let [below, above] = likelihood.interval(&best, class).map(|end| (end - value).hypot(of_templates));
            (classes[class].clone(), Share { value, low: (value - below).max(0.0), high: (value + above).min(1.0) })
        };
        let shares = self.template_errors(&expected, classes.len()).into_iter().enumerate().map(share).collect();
        let misplaced = self.misplaced(&expected, &best, events as f64);
        let by_chance = 2.0 / (events as f64).sqrt();
        let is_good = misplaced <= MAX_MISPLACED + by_chance
            && self.out_of_range as f64 <= MAX_OUT_OF_RANGE * events as f64 + 1.0;
        Some(Composition { shares, fit: CompositionFit { events, beam_energy: spectrum.mean, misplaced, is_good } })
    }

    /// `share` gives what to take for a class's share in a bin.
    fn likelihood(&self, expected: &Expectations, mut share: impl FnMut(&Expected) -> f64) -> Likelihood {
        let rows: Vec<Vec<f64>> = expected.values().map(|row| row.iter().map(&mut share).collect()).collect();
        let classes = rows.first().map_or(0, Vec::len);
        let totals: Vec<f64> = (0..classes).map(|class| rows.iter().map(|row| row[class]).sum()).collect();
        let observed = |(bin, row): (&ScoreBin, Vec<f64>)| {
            Some((*self.bins.get(bin)? as f64, row.iter().zip(&totals).map(|(share, total)| share / total).collect()))
        };
        Likelihood(expected.keys().zip(rows).filter_map(observed).collect())
    }

    fn template_errors(&self, expected: &Expectations, classes: usize) -> Vec<f64> {
        let mut moments = vec![Moments::default(); classes];
        for replica in 0..REPLICAS {
            let mut random = Seed::from(0).stream("templates", replica);
            // A log-normal stays positive, and keeps the mean and the variance.
            let fluctuated = |Expected { share, variance }: &Expected| {
                let log_variance = (variance / share.powi(2)).ln_1p();
                share * (log_variance.sqrt() * random.sample::<f64, _>(StandardNormal) - log_variance / 2.0).exp()
            };
            let shares = self.likelihood(expected, fluctuated).best(classes);
            moments.iter_mut().zip(shares).for_each(|(moments, share)| moments.add(share));
        }
        moments.iter().map(Moments::sigma).collect()
    }

    fn misplaced(&self, expected: &Expectations, shares: &[f64], events: f64) -> f64 {
        let mut excesses = BTreeMap::<(usize, bool), f64>::new();
        for (bin, row) in expected {
            let observed = self.bins.get(bin).map_or(0.0, |&count| count as f64 / events);
            let fitted = mixed(shares, &row.iter().map(|expected| expected.share).collect::<Vec<_>>());
            *excesses.entry((bin.likeliest(), bin.is_sure())).or_default() += observed - fitted;
        }
        excesses.values().map(|excess| excess.abs()).sum::<f64>() / 2.0
    }
}

impl fmt::Display for Composition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let CompositionFit { beam_energy, misplaced, is_good, .. } = self.fit;
        let in_gev = |energy: f64| format!("{:.1e}", energy / 1e3).parse::<f64>().unwrap_or(f64::NAN);
        let energy = beam_energy.map(|energy| format!(" at about {} GeV", in_gev(energy))).unwrap_or_default();
        writeln!(f, "The beam's composition, corrected for the confusion of classes{energy}, with 68% intervals:")?;
        let width = self.shares.keys().map(String::len).max().unwrap_or(0);
        for (class, Share { value, low, high }) in &self.shares {
            writeln!(f, "  {class:width$} {:6.2}%  ({:.2} to {:.2})", 100.0 * value, 100.0 * low, 100.0 * high)?;
        }
        if !is_good {
            writeln!(
                f,
                "It fits badly, so do not trust it. The run is unlike the model's validation events, and the fit \
                 misplaces {:.1}% of the events.",
                100.0 * misplaced
            )?;
        }
        Ok(())
    }
}
