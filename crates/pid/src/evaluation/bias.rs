//! How the working point that a model stores changes the signal that it keeps.

use caloscope_core::{Fraction, Result};
use caloscope_report::{Axis, Estimate, Plot, Point, Report, Series, Table};

use super::{ModelScores, ScoredSample};

/// In percent.
const EFFICIENCY: f64 = 99.0;
const BINS: usize = 12;

/// A signal event's number, its weight and a quantity.
type SignalValue = (usize, f64, f64);

impl ScoredSample {
    pub fn add_bias(&self, report: &mut Report) -> Result<()> {
        let signal = &self.signal;
        let verdicts = |model: &ModelScores| {
            let is_asked = |cut: &&crate::Cut| model.scores.classes()[cut.class] == *signal;
            Some(model.scores.passing(model.cuts.iter().filter(is_asked).find(|cut| cut.efficiency == EFFICIENCY)?))
        };
        let cuts: Vec<(&ModelScores, Vec<bool>)> =
            self.models.iter().filter_map(|model| Some((model, verdicts(model)?))).collect();
        if cuts.is_empty() {
            return Ok(());
        }
        report.heading("What a cut keeps");
        let energies = self.relative_energies();
        let starts = self.of_signal(|event| self.shapes[event].start);
        let row = |(model, passes): &(&ModelScores, Vec<bool>)| {
            let figures =
                [efficiency(&energies, passes), shift(&energies, passes).in_percent(), shift(&starts, passes)];
            (model.name.clone(), figures.into())
        };
        let columns = ["Efficiency [%]", "Shift of the mean energy [%]", "Shift of the mean shower start [layers]"];
        let caption = format!(
            "What the stored cut at {EFFICIENCY}% keeps of the true {signal}. Each model's cut was \
             set on its validation events. An event's energy counts relative to the mean at its beam energy."
        );
        report.table("bias", &Table::new(["Model", "Quantity"], columns, cuts.iter().map(row)), &caption)?;

        let quantities = [
            ("energy", "Energy over the mean at its beam energy", energies),
            ("start", "Shower start [layer]", starts),
        ];
        for (name, label, events) in quantities.into_iter().filter(|(.., events)| !events.is_empty()) {
            let bins = binned(events);
            let series = cuts.iter().flat_map(|(model, passes)| {
                let point = |bin: &Vec<SignalValue>| Point { x: mean(bin.iter()), y: efficiency(bin, passes) };
                Series::joined(&model.name, model.style, bins.iter().map(point).collect())
            });
            let (x, y) = (Axis::linear(label), Axis::percent(&format!("Efficiency for {signal} [%]")));
            let caption = "The efficiency of that cut, in bins of about equally many events. A flat curve has no bias.";
            report.plot(
                &format!("bias-{name}"),
                &Plot { title: String::new(), x, y, series: series.collect() },
                caption,
            )?;
        }
        Ok(())
    }

    fn of_signal(&self, quantity: impl Fn(usize) -> Option<f32>) -> Vec<SignalValue> {
        let signal = self.sample.events().enumerate().filter(|(_, (class, _))| *class == self.signal);
        signal.filter_map(|(event, (_, weight))| Some((event, weight, quantity(event)?.into()))).collect()
    }

    fn relative_energies(&self) -> Vec<SignalValue> {
        let beam = |event| self.sample.beam_energy(event).filter(|&energy| energy > 0.0).unwrap_or(1.0);
        let mut events = self.of_signal(|event| Some(self.shapes[event].energy / beam(event)));
        let bins = self.sample.energy_bins().map(|(bins, _)| bins);
        let bin = |&(event, ..): &SignalValue| bins.as_ref().map(|bins| bins.find(beam(event)));
        events.sort_by_key(bin);
        for same in events.chunk_by_mut(|a, b| bin(a) == bin(b)) {
            let usual = mean(same.iter());
            same.iter_mut().for_each(|(.., energy)| *energy /= usual);
        }
        events
    }
}

fn mean<'a>(events: impl Iterator<Item = &'a SignalValue>) -> f64 {
    let [sum, total] = events.fold([0.0; 2], |[sum, total], (_, weight, x)| [sum + weight * x, total + weight]);
    sum / total
}

fn efficiency(events: &[SignalValue], passes: &[bool]) -> Estimate {
    let mut kept = Fraction::default();
    events.iter().for_each(|&(event, weight, _)| kept.add(passes[event], weight));
    Estimate::share(&kept).in_percent()
}

/// The mean of the events that pass, less that of all. The error knows that the first are among the second.
fn shift(events: &[SignalValue], passes: &[bool]) -> Estimate {
    let kept = || events.iter().filter(|&&(event, ..)| passes[event]);
    let [after, before] = [mean(kept()), mean(events.iter())];
    let [left, total]: [f64; 2] = [kept().map(|event| event.1).sum(), events.iter().map(|event| event.1).sum()];
    let influence = |&(event, weight, x): &SignalValue| {
        weight * (f64::from(passes[event]) * (x - after) / left - (x - before) / total)
    };
    Estimate::with_error(after - before, events.iter().map(|event| influence(event).powi(2)).sum::<f64>().sqrt())
}

/// Equal values stay in one bin.
fn binned(mut events: Vec<SignalValue>) -> Vec<Vec<SignalValue>> {
    events.sort_by(|a, b| a.2.total_cmp(&b.2));
    let mut bins: Vec<Vec<SignalValue>> = Vec::new();
    for same in events.chunk_by(|a, b| a.2 == b.2) {
        match bins.last_mut() {
            Some(bin) if bin.len() * BINS < events.len() => bin.extend(same),
            _ => bins.push(same.to_vec()),
        }
    }
    bins
}
