//! The evaluated events with each entry's answers, and their grouping by particle and energy.

use std::collections::BTreeMap;

use caloscope_core::{Context, Result, refuse};
use caloscope_task::{evaluate::HeldOutEvents, results::ResultTable};
use rayon::prelude::*;

use super::depth::{ShowerDepth, ShowerDepths};
use crate::{
    BeamEnergies, COLUMNS, Measurement,
    metrics::{MIN_EVENTS, MeasuredEvent},
};

/// What events without a class are called.
pub const UNLABELLED: &str = "all";
/// A column with more distinct values than this holds something other than particles.
const MAX_PARTICLES: usize = 64;
/// An energy that so many events share is a fixed one.
const MIN_EVENTS_OF_LINE: usize = 10;
/// With more fixed energies than this, they are binned as a spectrum is.
const MAX_LINES: usize = 40;
/// A spectrum gets at most so many bins, each with about so many events or more.
const MAX_BINS: usize = 12;
const EVENTS_PER_BIN: usize = 150;
/// An energy is beyond a model's range if the model flags more than this share of its events.
const MAX_FLAGGED: f64 = 0.25;
/// In ln E. A narrower bin has no energy of its own.
const MIN_BIN_WIDTH: f64 = 0.2;

pub struct JudgedEvent {
    /// In MeV.
    pub true_energy: f64,
    pub depth: ShowerDepth,
    /// One for each entry. An error that is not stated is NaN.
    answers: Vec<Measurement>,
}

pub struct JudgedSample {
    pub particles: BTreeMap<String, Vec<JudgedEvent>>,
    /// For each entry, how many events with hits it gave no energy for. They count as zero.
    pub unanswered: Vec<u64>,
    pub has_weights: bool,
}

/// The events at one fixed energy, or in one bin of a spectrum.
pub struct EnergyGroup<'a> {
    pub name: String,
    /// In MeV; for a bin, the geometric mean of its events.
    pub energy: f64,
    pub events: Vec<&'a JudgedEvent>,
}

impl EnergyGroup<'_> {
    /// Whether no entry flags many of its events with hits.
    pub fn is_in_range(&self) -> bool {
        let is_flagged = |answer: Measurement| answer.out_of_range && answer.energy > 0.0;
        let flagged = |entry: usize| self.events.iter().filter(|event| is_flagged(event.answers[entry])).count();
        (0..self.events[0].answers.len()).all(|entry| flagged(entry) as f64 <= MAX_FLAGGED * self.events.len() as f64)
    }
}

impl JudgedEvent {
    pub fn measured_by(&self, entry: usize) -> MeasuredEvent {
        let Measurement { energy, energy_error, out_of_range } = self.answers[entry];
        let miss = f64::from(energy) - self.true_energy;
        MeasuredEvent {
            response: f64::from(energy) / self.true_energy,
            pull: (!energy_error.is_nan()).then(|| if miss == 0.0 { 0.0 } else { miss / f64::from(energy_error) }),
            is_flagged: out_of_range,
        }
    }
}

impl JudgedSample {
    pub fn read(events: &mut HeldOutEvents, beam: &BeamEnergies) -> Result<Self> {
        beam.check_count(events.counts.files.len())?;
        let entries = events.entries;
        if let Some(entry) =
            entries.iter().find(|entry| !entry.columns().iter().any(|name| name.eq_ignore_ascii_case(COLUMNS[0])))
        {
            refuse!("{} has no column `energy`. Give it one, in MeV", entry.name);
        }
        let depths = ShowerDepths::new(events.geometry())?;
        let mut sample = Self { particles: BTreeMap::new(), unanswered: vec![0; entries.len()], has_weights: false };
        while let Some(batch) = events.next_batch()? {
            let results: Vec<ResultTable> = (0..entries.len()).map(|entry| events.results(entry, &batch)).collect();
            let of_batch: Vec<ShowerDepth> =
                batch.showers.par_iter().map(|shower| depths.of(&shower.deposits)).collect();
            for (number, (shower, depth)) in batch.showers.iter().zip(of_batch).enumerate() {
                let mut answers = Vec::new();
                for ((table, entry), unanswered) in results.iter().zip(entries).zip(&mut sample.unanswered) {
                    let answer = answer(table, number).at(&entry.name).at(events.place(shower))?;
                    *unanswered += u64::from(answer.is_none() && !shower.deposits.is_empty());
                    answers.push(answer.unwrap_or(Measurement { energy_error: f32::NAN, ..Measurement::EMPTY }));
                }
                let true_energy = beam.of(shower).at(events.place(shower))?.into();
                sample.has_weights |= shower.event.weight.is_some_and(|weight| weight != 1.0);
                let particle = shower.event.label().unwrap_or_else(|| UNLABELLED.to_owned());
                sample.particles.entry(particle).or_default().push(JudgedEvent { true_energy, depth, answers });
                if sample.particles.len() > MAX_PARTICLES {
                    refuse!(
                        "{}: there are over {MAX_PARTICLES} classes. Check «columns=class=NAME»",
                        events.place(shower)
                    );
                }
            }
        }
        Ok(sample)
    }
}

/// `None` where the event has no row, or no energy in it.
fn answer(table: &ResultTable, event: usize) -> Result<Option<Measurement>> {
    let mut rows = table.rows(event);
    if rows.len() > 1 {
        refuse!("it has {} rows, but an event has one energy", rows.len());
    }
    let Some(row) = rows.next() else { return Ok(None) };
    let [energy, energy_error, flag] = COLUMNS.map(|name| table.column(name).map_or(f32::NAN, |column| row[column]));
    Ok(energy.is_finite().then_some(Measurement { energy, energy_error, out_of_range: flag > 0.0 }))
}

/// Each fixed energy by itself and all other events in bins, by rising energy. Groups that are too small are left out.
pub fn energy_groups(events: &[JudgedEvent]) -> Vec<EnergyGroup<'_>> {
    let mut sorted: Vec<&JudgedEvent> = events.iter().collect();
    sorted.sort_by(|a, b| a.true_energy.total_cmp(&b.true_energy));
    let same_energy = || sorted.chunk_by(|a, b| a.true_energy == b.true_energy);
    let is_common = |same: &[&JudgedEvent]| same.len() >= MIN_EVENTS_OF_LINE;
    let has_lines = same_energy().filter(|same| is_common(same)).count() <= MAX_LINES;
    let (lines, others): (Vec<_>, Vec<_>) = same_energy().partition(|same| has_lines && is_common(same));
    let mut groups: Vec<EnergyGroup> = lines.into_iter().map(group).collect();
    let others = others.concat();
    if let (Some(first), Some(last)) = (others.first(), others.last()) {
        let range = (last.true_energy / first.true_energy).ln();
        let bins = (others.len() / EVENTS_PER_BIN).min((range / MIN_BIN_WIDTH) as usize).clamp(1, MAX_BINS);
        let bin = |event: &JudgedEvent| {
            (((event.true_energy / first.true_energy).ln() / range * bins as f64) as usize).min(bins - 1)
        };
        groups.extend(others.chunk_by(|a, b| bin(a) == bin(b)).filter(|bin| bin.len() >= MIN_EVENTS).map(group));
    }
    groups.sort_by(|a, b| a.energy.total_cmp(&b.energy));
    groups
}

fn group<'a>(sorted: &[&'a JudgedEvent]) -> EnergyGroup<'a> {
    let [low, high] = [sorted[0], sorted[sorted.len() - 1]].map(|event| event.true_energy);
    let mean_log = sorted.iter().map(|event| event.true_energy.ln()).sum::<f64>() / sorted.len() as f64;
    let in_gev = |energy: f64| format!("{:.2e}", energy / 1e3).parse::<f64>().unwrap_or(f64::NAN);
    EnergyGroup {
        name: if low == high {
            format!("{} GeV", (low / 1e3) as f32)
        } else {
            format!("{} to {} GeV", in_gev(low), in_gev(high))
        },
        energy: if low == high { low } else { mean_log.exp() },
        events: sorted.to_vec(),
    }
}
