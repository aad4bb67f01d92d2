//! Pairs two samples by particle and beam energy, so that a different mix is not taken for different showers.

use std::collections::{BTreeMap, HashMap};

use super::ComparedEvent;
use crate::metrics::EnergyBins;

/// A range of energies is cut into slices of about this many events of the smaller sample.
const SLICE_EVENTS: usize = 50;
const MAX_SLICES: usize = 20;
/// Two draws from one spectrum end at slightly different energies.
const SPECTRUM_MARGIN: f32 = 1.05;

/// Events of both samples that ought to be alike.
pub struct Group {
    /// Such as `pion, 5 GeV`.
    pub name: String,
    pub class: Option<String>,
    /// The lowest and highest beam energy, in MeV.
    pub energies: Option<[f32; 2]>,
    /// Sorted by family. In each slice, both sides have the same total weight.
    pub(super) events: Vec<ComparedEvent>,
    /// Each event's slice of the beam energies.
    pub(super) slices: Vec<usize>,
}

pub struct MatchedGroups {
    pub groups: Vec<Group>,
    /// How many events of each side have no particle and energy like theirs in the other.
    pub unmatched: [usize; 2],
}

impl MatchedGroups {
    /// Classes, and beam energies, count only if every event has one. Weights must be above zero.
    pub fn of(events: Vec<ComparedEvent>) -> Self {
        let has_classes = events.iter().all(|event| event.class.is_some());
        let has_energies = events.iter().all(|event| event.beam_energy.is_some());
        let mut unmatched = counts(&events);
        let mut classes = BTreeMap::<_, Vec<_>>::new();
        for mut event in events {
            event.beam_energy = event.beam_energy.filter(|_| has_energies);
            classes.entry(event.class.clone().filter(|_| has_classes)).or_default().push(event);
        }
        let mut groups = Vec::new();
        for (class, events) in classes {
            let bins = if has_energies { split_by_energy(events) } else { vec![(None, events)] };
            groups.extend(bins.into_iter().filter_map(|(range, events)| Group::new(class.clone(), range, events)));
        }
        for counts in groups.iter().map(Group::counts) {
            unmatched = [0, 1].map(|side| unmatched[side] - counts[side]);
        }
        Self { groups, unmatched }
    }
}

fn counts(events: &[ComparedEvent]) -> [usize; 2] {
    [0, 1].map(|side| events.iter().filter(|event| event.side == side).count())
}

fn energy(event: &ComparedEvent) -> f32 {
    event.beam_energy.unwrap_or(0.0)
}

/// Each bin's name and events, within the energies that both sides cover.
fn split_by_energy(mut events: Vec<ComparedEvent>) -> Vec<(Option<String>, Vec<ComparedEvent>)> {
    for side in [0, 1] {
        let [low, high] = energy_range(events.iter().filter(|event| event.side == side));
        events.retain(|event| (low / SPECTRUM_MARGIN..=high * SPECTRUM_MARGIN).contains(&energy(event)));
    }
    // Copies have the same energy, which must not make a spectrum look like many fixed energies.
    events.sort_by_key(|event| event.family);
    let families = events.chunk_by(|a, b| (a.family, energy(a)) == (b.family, energy(b)));
    let bins = EnergyBins::of(families.map(|family| energy(&family[0])).collect());
    let mut binned: Vec<_> = bins.names().into_iter().map(|name| (Some(name), Vec::new())).collect();
    events.into_iter().for_each(|event| binned[bins.find(energy(&event))].1.push(event));
    binned
}

fn energy_range<'a>(events: impl Iterator<Item = &'a ComparedEvent>) -> [f32; 2] {
    events.map(energy).fold([f32::MAX, f32::MIN], |[low, high], energy| [low.min(energy), high.max(energy)])
}

/// Scales the second side's weights to the first one's total in each block. A block with one side only gets zeros.
pub(super) fn balanced_weights(events: &[ComparedEvent], blocks: &[usize]) -> Vec<f64> {
    let mut totals = HashMap::<usize, [f64; 2]>::new();
    events.iter().zip(blocks).for_each(|(event, &block)| totals.entry(block).or_default()[event.side] += event.weight);
    let weight = |(event, block): (&ComparedEvent, &usize)| {
        let totals = totals[block];
        if totals.contains(&0.0) { 0.0 } else { event.weight * (totals[0] / totals[event.side]) }
    };
    events.iter().zip(blocks).map(weight).collect()
}

impl Group {
    /// Gives `None` unless both sides have events.
    fn new(class: Option<String>, range: Option<String>, mut events: Vec<ComparedEvent>) -> Option<Self> {
        events.sort_by_key(|event| (event.family, event.side));
        let mut energies: Vec<f32> = events.iter().map(energy).collect();
        energies.sort_by(f32::total_cmp);
        let slice_count = (counts(&events).into_iter().min()? / SLICE_EVENTS).clamp(1, MAX_SLICES);
        let edges: Vec<f32> = (1..slice_count).map(|part| energies[part * energies.len() / slice_count]).collect();
        let slice = |event: &ComparedEvent| edges.partition_point(|&edge| edge <= energy(event));

        let weights = balanced_weights(&events, &events.iter().map(slice).collect::<Vec<_>>());
        events.iter_mut().zip(weights).for_each(|(event, weight)| event.weight = weight);
        events.retain(|event| event.weight > 0.0);
        let energies = events.first()?.beam_energy.map(|_| energy_range(events.iter()));
        let name = [class.clone(), range].into_iter().flatten().reduce(|class, range| format!("{class}, {range}"));
        let slices = events.iter().map(slice).collect();
        Some(Self { name: name.unwrap_or_else(|| "all events".to_owned()), class, energies, events, slices })
    }

    /// The number of events of each side.
    pub fn counts(&self) -> [usize; 2] {
        counts(&self.events)
    }

    /// Each event's weight, or zero if it is of the other side.
    pub(super) fn weights_of(&self, side: usize) -> Vec<f64> {
        self.events.iter().map(|event| if event.side == side { event.weight } else { 0.0 }).collect()
    }
}
