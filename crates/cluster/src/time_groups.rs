//! Splits an event into the groups of pulses that are linked in space and time. A network sees each as an event of its own.

use caloscope_core::{Pulse, Section, Timing};

use crate::neighbourhood::Neighbourhood;

/// In crystals. A shorter link leaves the far ends of showers as groups of their own, which then pass for soft photons.
const LINK_RADIUS: f32 = 3.7;
/// In time resolutions.
const LINK_WINDOW: f64 = 3.0;
/// In ns. The pulses of one shower differ by so much even where times are exact.
const MIN_WINDOW: f64 = 1.0;
/// In MeV. A group with less is noise or a stray pulse, and not worth a network's time.
const MIN_GROUP_ENERGY: f32 = 5.0;

/// So many time resolutions, in ns.
pub fn time_window(timing: Timing, resolutions: f64) -> f32 {
    (resolutions * timing.resolution.0).max(MIN_WINDOW) as f32
}

/// The pulses are those of one flat layer, sorted by cell and time, and so are each group's.
pub fn time_groups(section: &Section, timing: Timing, pulses: &[Pulse]) -> Vec<Vec<Pulse>> {
    let neighbourhood = Neighbourhood::of_layer(section, pulses, time_window(timing, LINK_WINDOW));
    let mut is_taken = vec![false; pulses.len()];
    let grow = |first: usize| {
        if std::mem::replace(&mut is_taken[first], true) {
            return None;
        }
        let mut members = vec![first];
        let mut next = 0;
        while let Some(&member) = members.get(next) {
            neighbourhood.near(member, LINK_RADIUS, |other, _| {
                if !std::mem::replace(&mut is_taken[other], true) {
                    members.push(other);
                }
            });
            next += 1;
        }
        members.sort_unstable();
        let group: Vec<Pulse> = members.into_iter().map(|member| pulses[member]).collect();
        (group.iter().map(|pulse| pulse.energy).sum::<f32>() >= MIN_GROUP_ENERGY).then_some(group)
    };
    (0..pulses.len()).filter_map(grow).collect()
}
