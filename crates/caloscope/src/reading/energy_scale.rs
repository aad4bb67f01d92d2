//! Tells when energies are a thousand times too small or too large for a detector, as in a file in GeV or keV.
//!
//! Each limit lies well outside what real events give, so that only a wrong unit crosses it.

use caloscope_core::{Detector, Event, Geometry, Result, Units, refuse};

/// Fewer hits than this can have any energies by chance.
const MIN_HITS: usize = 10;

pub(crate) fn check_energy_scale(events: &[Event], geometry: &Geometry, units: Units) -> Result<()> {
    let lit = |event: &Event| event.hits.iter().map(|hit| f64::from(hit.energy)).filter(|&e| e > 0.0).collect();
    let events: Vec<Vec<f64>> = events.iter().map(lit).collect();
    let mut hits = events.concat();
    if hits.len() < MIN_HITS {
        return Ok(());
    }
    let mut peaks: Vec<f64> = events.into_iter().filter_map(|hits| hits.into_iter().reduce(f64::max)).collect();
    let (hit, peak) = (quantile(&mut hits, 0.5), quantile(&mut peaks, 0.5));
    let (name, detector) = (geometry.name(), geometry.detector());
    let (too_small, too_large, cause) = if let Geometry::Points { typical_hit: Some(usual) } = geometry {
        let cause = format!("a typical hit has {hit:.2e} MeV, where the model's had {:.2e} MeV", usual.0);
        (hit < usual.0 / 100.0, hit > 100.0 * usual.0, cause)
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

fn quantile(values: &mut [f64], share: f64) -> f64 {
    *values.select_nth_unstable_by((values.len() as f64 * share) as usize, f64::total_cmp).1
}
