//! Tells when numbers are in another unit than was said, such as energies in GeV or keV.
//!
//! Each limit lies well outside what real events give, so that only a wrong unit crosses it.

use caloscope_core::{Detector, Error, Event, Geometry, Hit, Result, Scale, Units, invalid, refuse};

/// Fewer hits than this can have any energies by chance.
const MIN_HITS: usize = 10;

pub fn check_energy_scale(events: &[Event], geometry: &Geometry, units: Units) -> Result<()> {
    let lit = |event: &Event| event.hits.iter().map(|hit| f64::from(hit.energy)).filter(|&e| e > 0.0).collect();
    let events: Vec<Vec<f64>> = events.iter().map(lit).collect();
    let mut hits = events.concat();
    if hits.len() < MIN_HITS {
        return Ok(());
    }
    let mut peaks: Vec<f64> = events.into_iter().filter_map(|hits| hits.into_iter().reduce(f64::max)).collect();
    let (hit, peak) = (quantile(&mut hits, 0.5), quantile(&mut peaks, 0.5));
    let (name, detector) = (geometry.name(), geometry.detector());
    let (too_small, too_large, cause) = if let Geometry::Points(Some(Scale { energy, .. })) = *geometry {
        let cause = format!("a typical hit has {hit:.2e} MeV, where the model's had {energy:.2e} MeV");
        (hit < f64::from(energy) / 100.0, hit > 100.0 * f64::from(energy), cause)
    } else if let Some(mip) = detector.and_then(|detector| detector.response().mip) {
        // Most hits of any shower are within a few MIPs. Where noise or single Geant4 steps outnumber them, an
        // event's largest hit still shows the scale.
        let cause = format!("a typical hit has {hit:.2e} MeV, where a muon leaves {mip} in a cell of {name}");
        (hit < mip.0 / 30.0 && peak < 2.0 * mip.0, quantile(&mut hits, 0.25) > 300.0 * mip.0, cause)
    } else if let Some(pileup) = detector.and_then(Detector::pileup) {
        // A photon leaves most of its energy in one crystal.
        let (mean, spread) = (pileup.mean_energy, pileup.energy_spread);
        let cause =
            format!("the largest energy of a typical event is {peak:.2e} MeV, where {name}'s photons have {mean}");
        (peak < mean.0 / 100.0, peak > 100.0 * (mean.0 + spread.0), cause)
    } else {
        return Ok(());
    };
    if too_small || too_large {
        let likely = units.energy.0 * if too_small { 1e3 } else { 1e-3 };
        let names = [(1e-4, "eV"), (1e-1, "keV"), (1e2, "MeV"), (1e5, "GeV")];
        let likely = names.iter().find(|(below, _)| likely < *below).map_or("TeV", |(_, name)| name);
        let length = if units.length == Units::default().length { "" } else { " with the same unit of length" };
        refuse!("the energies seem to be in another unit: {cause}. For {likely}, give --units {likely}{length}");
    }
    Ok(())
}

/// Without a grid to be off, positions can only be held against those that the model learned from.
pub fn check_length_scale(events: &[Event], geometry: &Geometry) -> Result<()> {
    // The size of a few showers says little.
    const MIN_EVENTS: usize = 20;
    if let Geometry::Points(Some(usual)) = geometry
        && let Some(found) = Scale::of(events.iter().flat_map(|event| &event.hits))
        && events.len() >= MIN_EVENTS
        && !(usual.spread / 5.0..=usual.spread * 5.0).contains(&found.spread)
    {
        refuse!(
            "the positions seem to be in another unit: the hits spread over {:.1} mm, where the model's spread over {:.1} mm. \
             Give the file's --units, such as MeV,cm",
            found.spread,
            usual.spread
        );
    }
    Ok(())
}

/// Adds to an error about hits off the grid the unit of length in which they would be on it, if there is one.
pub fn with_length_unit(error: Error, events: &[Event], geometry: &Geometry, units: Units) -> Error {
    let fits = |size: f64| {
        let factor = (size / units.length.0) as f32;
        let scaled = |hit: &Hit| Hit { x: hit.x * factor, y: hit.y * factor, z: hit.z * factor, ..*hit };
        events.iter().all(|event| geometry.deposits(&event.hits.iter().map(scaled).collect::<Vec<_>>()).is_ok())
    };
    // In too small a unit, any hit is in the central cell.
    let mut larger = [(10.0, "cm"), (1e3, "m")].into_iter().filter(|&(size, _)| size > units.length.0);
    match larger.find(|&(size, _)| !fits(units.length.0) && fits(size)) {
        Some((_, name)) => invalid!("{error}. The hits are on the grid if they are in {name}: give --units {name}"),
        None => error,
    }
}

pub fn check_true_energies(events: &[Event]) -> Result<()> {
    let (mut deposited, mut incident) = (0.0, 0.0);
    for (event, photons) in events.iter().filter_map(|event| Some((event, event.photons.as_ref()?))) {
        deposited += event.hits.iter().map(|hit| f64::from(hit.energy)).sum::<f64>();
        incident += photons.iter().map(|photon| f64::from(photon.energy)).sum::<f64>();
    }
    if incident > 0.0 && deposited > 0.0 && !(1.0 / 300.0..100.0).contains(&(deposited / incident)) {
        refuse!(
            "the hits have {deposited:.2e} MeV, but their true photons {incident:.2e} MeV. Save both in the same units"
        );
    }
    Ok(())
}

fn quantile(values: &mut [f64], share: f64) -> f64 {
    *values.select_nth_unstable_by((values.len() as f64 * share) as usize, f64::total_cmp).1
}
