//! Tells when the events of a wall of crystals do not go with its threshold, or with a table of true photons.

use caloscope_core::{Detector, Event, Photon, Result, refuse};

/// Fewer photons than this can miss their showers by chance.
const MIN_PHOTONS: usize = 20;
const CHECKED_PHOTONS: usize = 1000;

/// The share of the energy above the threshold that is noise, of which as much lies below minus the threshold.
pub(super) fn noise_share(events: &[Event], detector: &Detector) -> f64 {
    let beyond = |sign: f32| -> f64 {
        let energies = events.iter().flat_map(|event| &event.hits).map(|hit| f64::from(sign * hit.energy));
        energies.filter(|&energy| energy > detector.response().threshold.0).sum()
    };
    (beyond(-1.0) / beyond(1.0).max(f64::MIN_POSITIVE)).min(1.0)
}

/// A photon leaves much of its energy within a crystal of where it hits, however crowded the event is.
pub(super) fn check_true_positions(events: &[Event], detector: &Detector) -> Result<()> {
    let lit = || events.iter().filter(|event| !event.hits.is_empty());
    let photons = lit().flat_map(|event| event.photons.iter().flatten().map(move |photon| (event, photon)));
    let photons: Vec<_> = photons.take(CHECKED_PHOTONS).collect();
    let reach = 1.5 * detector.grid().pitch.0 as f32;
    let share_seen = |&(event, photon): &(&Event, &Photon)| {
        let near = event.hits.iter().filter(|hit| (hit.x - photon.x).abs().max((hit.y - photon.y).abs()) < reach);
        let deposited: f32 = event.hits.iter().map(|hit| hit.energy).sum();
        let incident: f32 = event.photons.iter().flatten().map(|photon| photon.energy).sum();
        // A detector may see less than the photons have. Whatever it sees beyond that is from other particles.
        let response = (deposited / incident).min(1.0);
        near.map(|hit| hit.energy).sum::<f32>() / (response * photon.energy)
    };
    let seen = photons.iter().filter(|photon| share_seen(photon) > 0.5).count();
    if photons.len() >= MIN_PHOTONS && 2 * seen < photons.len() {
        refuse!(
            "only {seen} of the first {} true photons have a shower where they hit. Give their x and y from the \
             detector's axis, with the hits' axes, units and event numbers, and leave out those that miss it",
            photons.len()
        );
    }
    Ok(())
}
