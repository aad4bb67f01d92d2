//! Fits the weights of the calibrated sum and of software compensation.

use caloscope_core::{Geometry, Result, refuse};
use caloscope_nn::Weights;
use caloscope_shower::{Blueprint, Design, NetworkInput};
use caloscope_task::{
    device::Device,
    model::{Body, ModelFile},
    train::TrainingRecord,
};

use super::{COMPENSATION, EVENTS_AT_ONCE, SUM, TrainingEvents};
use caloscope_task::least_squares::{LeastSquares, dot};

use crate::{
    calibration::Correction,
    examples::KnownShower,
    graphs::{SumTerms, Weighting},
    groups::cut_into_groups,
    metrics::{ONE_SIGMA, quantile},
};

/// Compensation has some thirty weights for each section, and the fit's time grows with their square.
const MAX_SECTIONS: usize = 16;
/// The weights depend on ln(sum) up to this power, or less where the training has too few energies to tell.
const MAX_DEGREE: usize = 3;
/// Each round weighs the events by their residuals in the round before.
const ROUNDS: usize = 10;
/// Those weights are Student's t, with so many degrees of freedom, so that a shower that leaks cannot pull the rest.
const DEGREES_OF_FREEDOM: f64 = 4.0;
/// A weight that the events say nothing about stays within about so much of the plain sum's.
const PRIOR_WIDTH: f64 = 3.0;
/// The width of the residuals is taken in groups that are so wide in ln E, with at least so many events.
const GROUP_WIDTH: f64 = 0.4;
const GROUP_EVENTS: usize = 100;

pub fn check_sections(geometry: &Geometry) -> Result<()> {
    let sections = geometry.detector().map_or(1, |detector| detector.sections().len());
    if sections > MAX_SECTIONS {
        refuse!(
            "{COMPENSATION} takes up to {MAX_SECTIONS} sections, and {} has {sections}. Use «model=compact»",
            geometry.name()
        );
    }
    Ok(())
}

pub fn fit_sum(events: &TrainingEvents, record: TrainingRecord) -> Result<ModelFile> {
    fit(SUM, Weighting::Constant, events, record)
}

/// With fewer terms than half the energies, the weights cannot make a step for each of them.
pub fn fit_compensation(events: &TrainingEvents, record: TrainingRecord) -> Result<(ModelFile, Correction)> {
    let degree = events.spectrum.distinct_energies(2 * MAX_DEGREE + 1).saturating_sub(1) / 2;
    let can_learn_ends = degree > 0 && !events.spectrum.has_fixed_energies();
    let file = fit(COMPENSATION, Weighting::Compensating { degree }, events, record)?;
    Ok((file, if can_learn_ends { Correction::CurveInside } else { Correction::Curve }))
}

fn fit(name: &str, weighting: Weighting, events: &TrainingEvents, record: TrainingRecord) -> Result<ModelFile> {
    let geometry = &events.geometry;
    let showers = &events.training_deposits();
    let terms = SumTerms::new(&Blueprint { geometry, outputs: 1, design: Design::Fixed, showers }, weighting)?;
    let input = NetworkInput::new(geometry, &terms.graph)?;
    let predictor = Device::default().predictor(&terms.graph, &Weights::default());
    let scale = f64::from(events.log_scale(|deposits| geometry.energy_sum(deposits))).exp();
    let mut rows = Vec::new();
    for showers in events.training.chunks(EVENTS_AT_ONCE) {
        let values = predictor.predict(&input.batch(showers.iter().map(|shower| &shower.deposits)));
        let row = |(shower, values): (_, &[f32])| FitRow::new(shower, values, scale);
        rows.extend(showers.iter().zip(values.chunks(terms.of_plain_sum.len())).map(row));
    }
    rows.sort_by(|a, b| a.log_energy.total_cmp(&b.log_energy));
    let coefficients =
        (0..ROUNDS).fold(terms.of_plain_sum.clone(), |before, _| refit(&rows, &before, &terms.of_plain_sum));
    let (graph, weights) =
        terms.with_coefficients(&coefficients.iter().map(|coefficient| scale * coefficient).collect::<Vec<_>>())?;
    let mut file = ModelFile::with_body(name, geometry.clone(), Body::Network { graph, training: None });
    file.weights = weights;
    record.write_into(&mut file);
    Ok(file)
}

struct FitRow {
    log_energy: f64,
    weight: f64,
    /// Over the true energy and times the usual scale, so that the plain sum's coefficients make about 1 of them.
    terms: Vec<f64>,
}

impl FitRow {
    fn new(shower: &KnownShower, terms: &[f32], scale: f64) -> Self {
        let energy = f64::from(shower.energy);
        let terms = terms.iter().map(|&term| scale * f64::from(term) / energy).collect();
        Self { log_energy: energy.ln(), weight: shower.weight.into(), terms }
    }
}

/// One round of iteratively reweighted least squares, on rows that are sorted by energy.
fn refit(rows: &[FitRow], before: &[f64], prior: &[f64]) -> Vec<f64> {
    let mut fit = LeastSquares::new(prior.len());
    for (term, &coefficient) in prior.iter().enumerate() {
        let alone: Vec<f64> = (0..prior.len()).map(|other| f64::from(other == term)).collect();
        fit.add(&alone, coefficient, PRIOR_WIDTH.powi(-2));
    }
    for group in cut_into_groups(rows, |row| row.log_energy, GROUP_WIDTH, GROUP_EVENTS) {
        let misses: Vec<f64> = group.iter().map(|row| (dot(before, &row.terms) - 1.0).abs()).collect();
        let variance = quantile(misses.clone(), ONE_SIGMA).max(1e-4).powi(2);
        for (row, miss) in group.iter().zip(misses) {
            fit.add(&row.terms, 1.0, row.weight / (variance + miss * miss / DEGREES_OF_FREEDOM));
        }
    }
    fit.solve()
}
