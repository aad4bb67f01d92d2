//! From a model's raw answer to an energy without bias, an error that holds, and a flag.
//!
//! Any fit pulls its answers towards the middle of its spectrum, most of all near the ends. So the raw answers' mean is
//! measured at each true energy, and that curve is inverted.

use caloscope_nn::onnx::Wire;
use serde::{Deserialize, Serialize};

use crate::{
    groups::cut_into_groups,
    metrics::{ONE_SIGMA, Window90, quantile},
};

/// The response has at most so many knots, each from a group of events at least so large and so wide in ln E.
const RESPONSE_GROUPS: Grouping = Grouping { most: 20, min_events: 150, min_width: 0.25 };
const ERROR_GROUPS: Grouping = Grouping { most: 10, min_events: 300, min_width: 0.4 };
/// Where the raw answer rises more slowly than this with ln E, the model no longer measures.
const MIN_SLOPE: f32 = 0.4;
/// A group's events reach the knots of its neighbours too, so each curve is corrected so many times.
const ROUNDS: usize = 3;
/// One in so many groups counts as near each end of the range.
const GROUPS_PER_END: usize = 4;
/// A range's ends are moved by so many errors.
const MARGIN_IN_ERRORS: f64 = 3.0;
/// An event is unlike the training's if its mean hit energy is beyond all of theirs by this factor.
const HIT_ENERGY_MARGIN: f32 = 1.5;

/// What a model says of an event before its calibration.
#[derive(Clone, Copy, Debug)]
pub struct RawAnswer {
    /// ln (E / MeV)
    pub log_energy: f32,
    /// The relative error, up to a factor. It is 1 for a model that gives none.
    pub width: f32,
    /// The mean energy of the event's hits, in MeV.
    pub hit_energy: f32,
}

/// What a model makes of one event. An event without hits has no energy and no error, and is out of range.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Measurement {
    /// In MeV.
    pub energy: f32,
    /// The true energy is within so much of it for 68% of events.
    pub energy_error: f32,
    pub out_of_range: bool,
}

impl Measurement {
    pub(crate) const EMPTY: Self = Self { energy: 0.0, energy_error: 0.0, out_of_range: true };
}

/// How far a family of models is corrected.
#[derive(Clone, Copy, PartialEq)]
pub enum Correction {
    /// By one factor, so that the calorimeter's own non-linearity stays to be seen.
    Scale,
    /// At each energy. The model cannot have learned where its energies end, and holds a little beyond them.
    Curve,
    /// At each energy. The model has learned where its spectrum ends, and holds only well inside it.
    CurveInside,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Calibration {
    /// What to add to the raw ln E, against the raw ln E.
    shift: Curve,
    /// The logarithm of the factor on the raw width, against the calibrated ln E.
    log_error: Curve,
    /// In MeV. Measured energies beyond it are flagged.
    pub energy_range: [f32; 2],
    hit_energy_range: [f32; 2],
}

/// A true energy in MeV, with the raw answer for its event.
pub type CalibrationEvent = (f32, RawAnswer);

impl Calibration {
    /// The response is measured on all events. The errors are measured on the validation events alone, since a model is
    /// too good on those that it has learned.
    pub fn fit(training: &[CalibrationEvent], validation: &[CalibrationEvent], correction: Correction) -> Self {
        let all = sorted_by_energy(training.iter().chain(validation));
        let groups = if correction == Correction::Scale { vec![&all[..]] } else { RESPONSE_GROUPS.groups(&all) };
        let hit_energies = || all.iter().map(|(_, raw)| raw.hit_energy);
        let mut calibration = Self {
            shift: inverse_response(&groups),
            log_error: Curve(vec![[0.0, 0.0]]),
            energy_range: [all[0].0, all[all.len() - 1].0],
            hit_energy_range: [
                hit_energies().fold(f32::INFINITY, f32::min) / HIT_ENERGY_MARGIN,
                hit_energies().fold(0.0, f32::max) * HIT_ENERGY_MARGIN,
            ],
        };
        let validation = sorted_by_energy(validation.iter());
        let groups = ERROR_GROUPS.groups(&validation);
        calibration.log_error = Curve(groups.iter().map(|group| [mean_log_energy(group) as f32, 0.0]).collect());
        for _ in 0..ROUNDS {
            let misses: Vec<f32> = groups.iter().map(|group| calibration.log_pull_width(group)).collect();
            calibration.log_error.raise(&misses);
        }

        // The very last group's errors are too small, since the model knows that nothing lies beyond it.
        let largest_error =
            |groups: &[&[_]]| groups.iter().map(|group| calibration.typical_error(group)).fold(0.0, f64::max);
        let near_end = groups.len().div_ceil(GROUPS_PER_END);
        let [first, last] = [&groups[..near_end], &groups[groups.len() - near_end..]].map(largest_error);
        let outwards = if correction == Correction::CurveInside { -MARGIN_IN_ERRORS } else { MARGIN_IN_ERRORS };
        let [low, high] = calibration.energy_range;
        let middle = (low * high).sqrt();
        calibration.energy_range =
            [(low / (outwards * first).exp() as f32).min(middle), (high * (outwards * last).exp() as f32).max(middle)];
        calibration
    }

    pub fn apply(&self, raw: RawAnswer) -> Measurement {
        let log_energy = raw.log_energy + self.shift.at(raw.log_energy);
        let energy = log_energy.exp();
        let is_within = |value: f32, [low, high]: [f32; 2]| (low..=high).contains(&value);
        Measurement {
            energy,
            energy_error: energy * raw.width * self.log_error.at(log_energy).exp(),
            out_of_range: !is_within(energy, self.energy_range) || !is_within(raw.hit_energy, self.hit_energy_range),
        }
    }

    /// [`Self::apply`] on the parts of [`RawAnswer`], each with the axes `[event, 1]`. It gives those of a [`Measurement`].
    pub fn onnx<'a>(&self, [log_energy, width, hit_energy]: [Wire<'a>; 3]) -> [Wire<'a>; 3] {
        let log_energy = log_energy + self.shift.onnx(log_energy);
        let energy = log_energy.apply("Exp");
        let is_beyond = |value: Wire<'a>, [low, high]: [f32; 2]| value.below(low) | value.above(high);
        [
            energy,
            energy * width * self.log_error.onnx(log_energy).apply("Exp"),
            is_beyond(energy, self.energy_range) | is_beyond(hit_energy, self.hit_energy_range),
        ]
    }

    /// Whether it can be applied, as one from a damaged file may not.
    pub fn is_sound(&self) -> bool {
        [&self.shift, &self.log_error]
            .iter()
            .all(|curve| !curve.0.is_empty() && curve.0.is_sorted_by(|a, b| a[0] < b[0]))
    }

    /// The logarithm of the factor on the errors that would make them cover 68% of the group.
    fn log_pull_width(&self, group: &[CalibrationEvent]) -> f32 {
        let pull = |&(truth, raw): &CalibrationEvent| {
            let Measurement { energy, energy_error, .. } = self.apply(raw);
            f64::from((energy - truth).abs() / energy_error)
        };
        quantile(group.iter().map(pull).collect(), ONE_SIGMA).max(1e-6).ln() as f32
    }

    /// The median relative error.
    fn typical_error(&self, group: &[CalibrationEvent]) -> f64 {
        let measured = group.iter().map(|&(_, raw)| self.apply(raw));
        quantile(measured.map(|found| f64::from(found.energy_error / found.energy)).collect(), 0.5)
    }
}

fn sorted_by_energy<'a>(events: impl Iterator<Item = &'a CalibrationEvent>) -> Vec<CalibrationEvent> {
    let mut events: Vec<_> = events.copied().collect();
    events.sort_by(|a, b| a.0.total_cmp(&b.0));
    events
}

fn mean_log_energy(group: &[CalibrationEvent]) -> f64 {
    group.iter().map(|&(energy, _)| f64::from(energy).ln()).sum::<f64>() / group.len() as f64
}

/// A knot for each group, but for those whose raw answers have stopped rising.
fn inverse_response(groups: &[&[CalibrationEvent]]) -> Curve {
    let mut shift = Curve(Vec::new());
    let mut rising = Vec::new();
    for &group in groups {
        let truth = mean_log_energy(group);
        let raw = (truth + log_response(group, |_| 0.0)) as f32;
        let truth = truth as f32;
        if shift.0.last().is_none_or(|&[last, by]| raw - last > MIN_SLOPE * (truth - last - by)) {
            shift.0.push([raw, truth - raw]);
            rising.push(group);
        }
    }
    for _ in 1..ROUNDS {
        shift.raise(&rising.iter().map(|group| -log_response(group, |raw| shift.at(raw)) as f32).collect::<Vec<_>>());
    }
    shift
}

/// The logarithm of the mean answer over the truth, after a shift that depends on the raw answer.
fn log_response(group: &[CalibrationEvent], shift: impl Fn(f32) -> f32) -> f64 {
    let ratio =
        |&(truth, raw): &CalibrationEvent| f64::from(raw.log_energy + shift(raw.log_energy)).exp() / f64::from(truth);
    let mut ratios: Vec<f64> = group.iter().map(ratio).collect();
    ratios.sort_by(f64::total_cmp);
    Window90::of(&ratios).mean.ln()
}

struct Grouping {
    most: usize,
    min_events: usize,
    min_width: f64,
}

impl Grouping {
    fn groups<'a>(&self, sorted: &'a [CalibrationEvent]) -> Vec<&'a [CalibrationEvent]> {
        let log_energy = |&(energy, _): &CalibrationEvent| f64::from(energy).ln();
        let range = log_energy(&sorted[sorted.len() - 1]) - log_energy(&sorted[0]);
        cut_into_groups(sorted, log_energy, self.min_width.max(range / self.most as f64), self.min_events)
    }
}

/// Straight lines between knots `[x, y]`, and level beyond the first and the last.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Curve(Vec<[f32; 2]>);

impl Curve {
    /// Each knot by its own step.
    fn raise(&mut self, steps: &[f32]) {
        self.0.iter_mut().zip(steps).for_each(|(knot, step)| knot[1] += step);
    }

    fn at(&self, x: f32) -> f32 {
        let rise = |pair: &[[f32; 2]]| {
            (pair[1][1] - pair[0][1]) * ((x - pair[0][0]) / (pair[1][0] - pair[0][0])).clamp(0.0, 1.0)
        };
        self.0[0][1] + self.0.windows(2).map(rise).sum::<f32>()
    }

    fn onnx<'a>(&self, x: Wire<'a>) -> Wire<'a> {
        let add_rise = |sum: Wire<'a>, pair: &[[f32; 2]]| {
            sum + ((x - pair[0][0]) / (pair[1][0] - pair[0][0])).at_least(0.0).at_most(1.0) * (pair[1][1] - pair[0][1])
        };
        self.0.windows(2).fold(x * 0.0 + self.0[0][1], add_rise)
    }
}

#[cfg(test)]
mod tests {
    use caloscope_core::Seed;
    use rand::Rng;
    use rand_distr::StandardNormal;

    use super::*;

    #[test]
    fn a_response_that_bends_becomes_linear_and_its_errors_cover_68_per_cent() {
        let mut random = Seed::from(1).stream("calibration", 0);
        let mut event = |energy: Option<f32>| {
            let energy = energy.unwrap_or_else(|| 1e3 * 100_f32.powf(random.random()));
            let noise = 0.3 / (energy / 1e3).sqrt() * random.sample::<f32, _>(StandardNormal);
            let log_energy = 0.9 * (energy * (1.0 + noise).max(0.1)).ln();
            (energy, RawAnswer { log_energy, width: 1.0, hit_energy: 1.0 })
        };
        let [training, validation] = [(); 2].map(|()| (0..20_000).map(|_| event(None)).collect::<Vec<_>>());
        let calibration = Calibration::fit(&training, &validation, Correction::CurveInside);
        for truth in [3e3, 2e4, 8e4] {
            let found: Vec<_> = (0..4000).map(|_| calibration.apply(event(Some(truth)).1)).collect();
            let mean = found.iter().map(|found| found.energy / truth).sum::<f32>() / 4000.0;
            let covered = found.iter().filter(|found| (found.energy - truth).abs() < found.energy_error).count();
            assert!((mean - 1.0).abs() < 0.012 && covered.abs_diff(2730) < 160, "{truth}: {mean} {covered}");
        }
        let is_flagged = [500.0, 1e4, 2e5].map(|truth| calibration.apply(event(Some(truth)).1).out_of_range);
        assert_eq!(is_flagged, [true, false, true]);
    }
}
