//! The figures of measured energies. A resolution is always relative to the measured mean, so that answering low gains nothing.

mod widths;

use caloscope_core::{Fraction, Seed};
use caloscope_report::Estimate;
use caloscope_task::evaluate::central_interval;
pub use caloscope_task::evaluate::{ONE_SIGMA, ResolutionFit};
use rand::Rng;
use rayon::prelude::*;
use serde::Serialize;
pub use widths::{GaussianCore, Window90};

/// An event is in the tails if it is further than this share from the mean.
pub const TAIL: f64 = 0.3;
/// With fewer events there are no figures.
pub const MIN_EVENTS: usize = 10;
const RESAMPLINGS: u64 = 100;
/// A resampling draws at most so many events, and its spread is scaled to the real number.
const MAX_RESAMPLED_EVENTS: usize = 1000;

/// One event as a model measured it.
#[derive(Clone, Copy, Debug)]
pub struct MeasuredEvent {
    /// The measured energy over the true one.
    pub response: f64,
    /// The measured energy less the true one, over the stated error. `None` where no error is stated.
    pub pull: Option<f64>,
    pub is_flagged: bool,
}

/// The figures of some events of one particle. Shares are from 0 to 1, and intervals cover 68.3%.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ResponseFigures {
    pub events: usize,
    /// The mean of the narrowest 90% over the true energy, less 1.
    pub bias: Estimate,
    /// The RMS of those 90% over their mean.
    pub rms90: Estimate,
    /// σ over the mean of a Gaussian that is fitted within 2σ of its mean.
    pub core: Estimate,
    /// The share of events that are more than 30% from the mean.
    pub tails: Estimate,
    /// The share of events whose true energy is within their stated error.
    pub within_error: Estimate,
    pub out_of_range: Estimate,
}

impl ResponseFigures {
    pub fn of(events: &[MeasuredEvent]) -> Self {
        if events.len() < MIN_EVENTS {
            return Self { events: events.len(), ..Self::default() };
        }
        let mut responses: Vec<f64> = events.iter().map(|event| event.response).collect();
        responses.sort_by(f64::total_cmp);
        let [mean, rms90, core] = with_resampled_errors(&responses, |sorted| {
            let window = Window90::of(sorted);
            let core = GaussianCore::of(sorted).map_or(f64::NAN, |core| core.sigma / core.mean);
            [window.mean - 1.0, window.rms / window.mean, core]
        });
        let centre = Window90::of(&responses).mean;
        Self {
            events: events.len(),
            bias: mean,
            rms90,
            core,
            tails: share(responses.iter().map(|response| (response - centre).abs() > TAIL * centre)),
            within_error: share(events.iter().filter_map(|event| Some(event.pull?.abs() <= 1.0))),
            out_of_range: share(events.iter().map(|event| event.is_flagged)),
        }
    }
}

pub fn share(passes: impl Iterator<Item = bool>) -> Estimate {
    let mut fraction = Fraction::default();
    passes.for_each(|passes| fraction.add(passes, 1.0));
    if fraction.total == 0 { Estimate::default() } else { Estimate::share(&fraction) }
}

/// The value below which this share of the values lies. There must be some.
pub fn quantile(mut values: Vec<f64>, share: f64) -> f64 {
    let place = ((share * values.len() as f64) as usize).min(values.len() - 1);
    *values.select_nth_unstable_by(place, f64::total_cmp).1
}

/// Statistics of sorted values, each with its bootstrap error. That is half the range of the middle 68% of resamplings.
fn with_resampled_errors<const N: usize>(
    sorted: &[f64],
    statistics: impl Fn(&[f64]) -> [f64; N] + Sync,
) -> [Estimate; N] {
    let size = sorted.len().min(MAX_RESAMPLED_EVENTS);
    let resample = |number| {
        let mut random = Seed::from(1).stream("resampling", number);
        let mut drawn: Vec<usize> = (0..size).map(|_| random.random_range(0..sorted.len())).collect();
        drawn.sort_unstable();
        statistics(&drawn.into_iter().map(|place| sorted[place]).collect::<Vec<_>>())
    };
    let resampled: Vec<[f64; N]> = (0..RESAMPLINGS).into_par_iter().map(resample).collect();
    let values = statistics(sorted);
    std::array::from_fn(|which| {
        let [low, high] = central_interval(resampled.iter().map(|values| values[which]));
        Estimate::with_error(values[which], (high - low) / 2.0 * (size as f64 / sorted.len() as f64).sqrt())
    })
}

#[cfg(test)]
mod tests {
    use rand_distr::StandardNormal;

    use super::*;

    #[test]
    fn intervals_hold_the_true_figures_of_a_gaussian_two_times_in_three() {
        let mut random = Seed::from(1).stream("gaussians", 0);
        let mut covered = [0; 3];
        for _ in 0..150 {
            let mut event = || {
                let pull: f64 = random.sample(StandardNormal);
                MeasuredEvent { response: 0.8 + 0.08 * pull, pull: Some(pull), is_flagged: false }
            };
            let figures = ResponseFigures::of(&(0..300).map(|_| event()).collect::<Vec<_>>());
            // The middle 90% of a Gaussian have an RMS of 0.789 σ.
            let truths = [(figures.bias, -0.2), (figures.rms90, 0.0789), (figures.core, 0.1)];
            for (count, (found, truth)) in covered.iter_mut().zip(truths) {
                *count += usize::from((found.low.unwrap()..found.high.unwrap()).contains(&truth));
            }
        }
        assert!(covered.iter().all(|count| (84..=123).contains(count)), "{covered:?}");
    }
}
