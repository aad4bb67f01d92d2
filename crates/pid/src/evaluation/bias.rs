//! How the working point that a model stores changes the signal that it keeps.

use caloscope_core::{Fraction, Result};
use caloscope_report::{Axis, Estimate, Plot, Point, Report, Series, Table};

use super::{ModelScores, ScoredSample};

/// In percent.
const EFFICIENCY: f64 = 99.0;
const BINS: usize = 12;

/// A small sample gets fewer bins, since an efficiency from fewer events than this says nothing.
const MIN_EVENTS_IN_BIN: usize = 10;

/// A quantity of one signal event.
#[derive(Clone, Copy)]
struct SignalValue {
    /// Its index in the sample.
    index: usize,
    weight: f64,
    value: f64,
}

impl ScoredSample {
    pub fn add_bias(&self, report: &mut Report) -> Result<()> {
        let signal = &self.signal;
        let passes_stored_cut = |model: &ModelScores| {
            let is_asked = |cut: &&crate::Cut| model.scores.classes()[cut.class] == *signal;
            Some(self.passing(model, model.cuts.iter().filter(is_asked).find(|cut| cut.efficiency == EFFICIENCY)?))
        };
        let cuts: Vec<(&ModelScores, Vec<bool>)> =
            self.models.iter().filter_map(|model| Some((model, passes_stored_cut(model)?))).collect();
        if cuts.is_empty() {
            return Ok(());
        }
        report.heading("What a cut keeps");
        let energies = self.relative_energies();
        let starts = self.signal_values(|event| self.shapes[event].start);
        let row = |(model, passes): &(&ModelScores, Vec<bool>)| {
            let figures = [
                efficiency(&energies, passes),
                shift_of_mean(&energies, passes).in_percent(),
                shift_of_mean(&starts, passes),
            ];
            (model.name.clone(), figures.into())
        };
        let columns = ["Efficiency [%]", "Shift of the mean energy [%]", "Shift of the mean shower start [layers]"];
        let caption = format!(
            "What the stored cut at {EFFICIENCY}% keeps of the true {signal}. Each model's cut was \
             set on its validation events. An event's energy counts relative to the mean at its beam energy."
        );
        report.table("bias", &Table::new(["Model", "Quantity"], columns, cuts.iter().map(row)), &caption)?;

        let quantities = [
            ("energy", "Energy over the mean at its beam energy", "", energies),
            ("start", "Shower start [layer]", " Events without a shower lie beyond the last layer.", starts),
        ];
        for (name, label, remark, events) in quantities.into_iter().filter(|(.., events)| !events.is_empty()) {
            let bins = binned(events);
            let series = cuts.iter().flat_map(|(model, passes)| {
                let point = |bin: &Vec<SignalValue>| Point { x: mean(bin.iter()), y: efficiency(bin, passes) };
                Series::joined(&model.name, model.style, bins.iter().map(point).collect())
            });
            let x = Axis::linear(label);
            let y = Axis::percent(&format!("Efficiency for {signal} [%]"));
            let caption = &format!(
                "The efficiency of that cut, in bins of about equally many events. A flat curve has no bias.{remark}"
            );
            report.plot(
                &format!("bias-{name}"),
                &Plot { title: format!("Stored cut at {EFFICIENCY}% efficiency"), x, y, series: series.collect() },
                caption,
            )?;
        }
        Ok(())
    }

    fn signal_values(&self, quantity: impl Fn(usize) -> Option<f32>) -> Vec<SignalValue> {
        let signal = self.sample.events().enumerate().filter(|(_, (class, _))| *class == self.signal);
        signal
            .filter_map(|(index, (_, weight))| Some(SignalValue { index, weight, value: quantity(index)?.into() }))
            .collect()
    }

    fn relative_energies(&self) -> Vec<SignalValue> {
        let beam = |event| self.sample.beam_energy(event).filter(|&energy| energy > 0.0).unwrap_or(1.0);
        let mut events = self.signal_values(|event| Some(self.shapes[event].energy / beam(event)));
        let bins = self.sample.energy_bins().map(|(bins, _)| bins);
        let bin = |event: &SignalValue| bins.as_ref().map(|bins| bins.find(beam(event.index)));
        events.sort_by_key(bin);
        for same in events.chunk_by_mut(|a, b| bin(a) == bin(b)) {
            let mean_energy = mean(same.iter());
            same.iter_mut().for_each(|event| event.value /= mean_energy);
        }
        events
    }
}

fn mean<'a>(events: impl Iterator<Item = &'a SignalValue> + Clone) -> f64 {
    events.clone().map(|event| event.weight * event.value).sum::<f64>() / events.map(|event| event.weight).sum::<f64>()
}

fn efficiency(events: &[SignalValue], passes: &[bool]) -> Estimate {
    let mut kept = Fraction::default();
    events.iter().for_each(|event| kept.add(passes[event.index], event.weight));
    Estimate::share(&kept).in_percent()
}

/// The mean of the events that pass, less that of all. The error allows for the first being a subset of the second.
fn shift_of_mean(events: &[SignalValue], passes: &[bool]) -> Estimate {
    let kept = events.iter().filter(|event| passes[event.index]);
    let kept_mean = mean(kept.clone());
    let kept_weight: f64 = kept.map(|event| event.weight).sum();
    let total_mean = mean(events.iter());
    let total_weight: f64 = events.iter().map(|event| event.weight).sum();
    let influence = |&SignalValue { index, weight, value }: &SignalValue| {
        weight * (f64::from(passes[index]) * (value - kept_mean) / kept_weight - (value - total_mean) / total_weight)
    };
    Estimate::with_error(
        kept_mean - total_mean,
        events.iter().map(|event| influence(event).powi(2)).sum::<f64>().sqrt(),
    )
}

/// Sorts the events into bins of about equal size. Equal values stay in one bin.
fn binned(mut events: Vec<SignalValue>) -> Vec<Vec<SignalValue>> {
    events.sort_by(|a, b| a.value.total_cmp(&b.value));
    let bin_size = events.len().div_ceil(BINS).max(MIN_EVENTS_IN_BIN);
    let mut bins: Vec<Vec<SignalValue>> = Vec::new();
    for same in events.chunk_by(|a, b| a.value == b.value) {
        match bins.last_mut() {
            Some(bin) if bin.len() < bin_size => bin.extend(same),
            _ => bins.push(same.to_vec()),
        }
    }
    bins
}
