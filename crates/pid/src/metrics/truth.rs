//! What the events of a sample are, and how much each counts.

use std::collections::BTreeMap;

use caloscope_core::{Event, Result, refuse};

use super::energies::{EnergyBins, fixed_energies};
use crate::MAX_CLASSES;

/// Gathers events one by one.
#[derive(Default)]
pub struct TrueClasses {
    /// In order of first appearance.
    classes: Vec<String>,
    events: Vec<TrueEvent>,
}

#[derive(Clone, Copy)]
struct TrueEvent {
    class: usize,
    beam_energy: Option<f32>,
    weight: f64,
}

/// Events with their final weights.
pub struct WeightedSample {
    truth: TrueClasses,
    pub weighting: Weighting,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Weighting {
    /// Each class at each of these beam energies counts equally. Events share that in proportion to their weights.
    EqualGroups(Vec<f32>),
    /// The beam energies are unknown or a spectrum, so each event counts by its own weight.
    AsGiven,
}

impl TrueClasses {
    pub fn add(&mut self, event: &Event) -> Result<()> {
        let Some(label) = event.label() else {
            refuse!("its true class is unknown. Use a file with a pdg or class column, or «class=NAME=FILE»");
        };
        let weight = event.weight.map_or(1.0, f64::from);
        if weight < 0.0 {
            refuse!("its weight is {weight}, but efficiencies need weights of zero or more");
        }
        let class = self.classes.iter().position(|known| *known == label).unwrap_or(self.classes.len());
        if class == MAX_CLASSES {
            refuse!("its class {label:?} is one more than the limit of {MAX_CLASSES}. Check the class column");
        }
        if class == self.classes.len() {
            self.classes.push(label);
        }
        self.events.push(TrueEvent { class, beam_energy: event.beam_energy, weight });
        Ok(())
    }

    pub fn into_weighted(mut self) -> WeightedSample {
        let energies: Option<_> = self.events.iter().map(|event| event.beam_energy).collect();
        let Some(energies) = energies.and_then(fixed_energies) else {
            return WeightedSample { truth: self, weighting: Weighting::AsGiven };
        };
        let group = |event: &TrueEvent| (event.class, event.beam_energy.map(f32::to_bits));
        let mut totals = BTreeMap::new();
        self.events.iter().for_each(|event| *totals.entry(group(event)).or_insert(0.0) += event.weight);
        for event in self.events.iter_mut().filter(|event| event.weight > 0.0) {
            event.weight /= totals[&group(event)];
        }
        WeightedSample { truth: self, weighting: Weighting::EqualGroups(energies) }
    }
}

impl WeightedSample {
    /// The true classes, in alphabetical order.
    pub fn classes(&self) -> Vec<String> {
        let mut classes = self.truth.classes.clone();
        classes.sort();
        classes
    }

    pub fn beam_energy(&self, event: usize) -> Option<f32> {
        self.truth.events[event].beam_energy
    }

    /// The bins of the known beam energies, and the numbers of the events in each.
    pub fn energy_bins(&self) -> Option<(EnergyBins, Vec<Vec<usize>>)> {
        let known = || self.truth.events.iter().enumerate().filter_map(|(at, event)| Some((at, event.beam_energy?)));
        known().next()?;
        let bins = EnergyBins::of(known().map(|(_, energy)| energy).collect());
        let mut members = vec![Vec::new(); bins.centres().len()];
        known().for_each(|(event, energy)| members[bins.find(energy)].push(event));
        Some((bins, members))
    }

    /// The events with these numbers, with the weights that they have here.
    pub fn subset(&self, numbers: &[usize]) -> Self {
        let events = numbers.iter().map(|&number| self.truth.events[number]).collect();
        Self { truth: TrueClasses { classes: self.truth.classes.clone(), events }, weighting: self.weighting.clone() }
    }

    /// Each event's true class and weight.
    pub fn events(&self) -> impl Iterator<Item = (&str, f64)> {
        self.truth.events.iter().map(|event| (self.truth.classes[event.class].as_str(), event.weight))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Events as their PDG code, beam energy and weight.
    fn weights(events: &[(i32, f32, f32)]) -> (Weighting, Vec<f64>) {
        let mut truth = TrueClasses::default();
        for &(pdg, energy, weight) in events {
            let event = Event { pdg: Some(pdg), beam_energy: Some(energy), weight: Some(weight), ..Event::default() };
            truth.add(&event).unwrap();
        }
        let sample = truth.into_weighted();
        (sample.weighting.clone(), sample.events().map(|(_, weight)| weight).collect())
    }

    #[test]
    fn each_class_at_each_fixed_energy_counts_equally() {
        let events = [(11, 5.0, 1.0), (11, 5.0, 3.0), (211, 5.0, 7.0), (11, 10.0, 2.0), (-11, 10.0, 2.0)];
        assert_eq!(weights(&events), (Weighting::EqualGroups(vec![5.0, 10.0]), vec![0.25, 0.75, 1.0, 0.5, 0.5]));
    }

    #[test]
    fn a_spectrum_keeps_its_weights_however_few_its_events() {
        let events = [(11, 5.1, 1.0), (11, 7.3, 3.0), (211, 9.4, 7.0)];
        assert_eq!(weights(&events), (Weighting::AsGiven, vec![1.0, 3.0, 7.0]));
    }
}
