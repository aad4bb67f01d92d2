//! The stored showers, built on first use in two steps.
//!
//! Pilot electrons and pions show which soft particles this detector makes. Geant4 then follows each of those to its
//! end, in the stack of the [`Layout`].

use std::ops::Range;

use caloscope_core::{Detector, Progress, Result, Stream};
use rand::Rng;

use super::{
    bins::{Point, ShowerBins, finish_searches},
    layout::Layout,
    pilots::PILOTS,
    soft_particle::SoftParticle,
};
use crate::{
    cache::{CachedShots, LIBRARY_TIME_BIN},
    geant4::{Geant4, Shot, Spot, Stack},
    names,
};

/// A species with fewer stored showers in a section is left to Geant4.
const FEWEST_SHOWERS: usize = 256;

/// This is few enough for a shot's text to fit a pipe's buffer.
const PARTICLES_PER_SHOT: usize = 200;

pub struct FrozenShowers {
    pub name: String,
    pub(super) layout: Layout,
    /// For each section, the PDG codes that it has showers for, and their bins.
    bins: Vec<Vec<(i32, ShowerBins)>>,
    showers: Vec<(Point, StoredShower)>,
    spots: Vec<Spot>,
    /// For each spot, the ns since its particle started. It is empty for a detector without timing.
    times: Vec<f32>,
}

struct StoredShower {
    particle: SoftParticle,
    spots: Range<u32>,
}

/// A stored shower, as it is lent out.
pub(super) struct FrozenShower<'a> {
    pub particle: SoftParticle,
    pub spots: &'a [Spot],
    pub times: Option<&'a [f32]>,
}

impl FrozenShowers {
    pub fn open(detector: &Detector, geant4: &Geant4, progress: &dyn Progress) -> Result<Self> {
        let whole_slabs = Stack { time_bin: None, ..Stack::of(detector)?.with_whole_slabs() };
        let (layout, mut wide) = Layout::new(&whole_slabs)?;
        wide.time_bin = detector.timing().map(|_| LIBRARY_TIME_BIN);
        let mut name = None;
        let mut showers = Vec::new();
        let mut spots = Vec::new();
        let mut times = Vec::new();
        for pilots in PILOTS {
            let tracks = pilots.soft_particles(&whole_slabs, geant4, progress)?;
            let particles: Vec<_> =
                tracks.iter().map(|track| SoftParticle::of(track, &layout).stored(&layout)).collect();
            let shots: Vec<&[SoftParticle]> = particles.chunks(PARTICLES_PER_SHOT).collect();
            let cached = CachedShots {
                kind: "frozen",
                subject: &names::frozen_subject(particles.len(), pilots.energy),
                progress_title: &format!("Freezing the showers of pilots of {} GeV, once", pilots.energy / 1e3),
                geant4,
                stack: wide.clone(),
                shots: shots.len() as u64,
            };
            let shot = |index: u64| {
                let primaries = shots[index as usize].iter().map(|particle| particle.track(&layout).into());
                Shot::new(primaries.collect(), &mut pilots.seed().stream("frozen", index))
            };
            for (particles, record) in shots.iter().zip(cached.open(shot, progress)?.replay()?) {
                let record = record?;
                let mut end = spots.len() as u32;
                for (&particle, count) in particles.iter().zip(record.spot_counts) {
                    showers.push((particle.coordinates(&layout), StoredShower { particle, spots: end..end + count }));
                    end += count;
                }
                spots.extend(record.spots);
                times.extend(record.times.spots);
            }
            name.get_or_insert_with(|| cached.name());
        }
        let bins = sort_into_bins(&mut showers, layout.sections.len());
        Ok(Self { name: name.unwrap_or_default(), layout, bins, showers, spots, times })
    }

    /// For each section, the PDG codes that it has showers for.
    pub fn species(&self) -> Vec<Vec<i32>> {
        self.bins.iter().map(|section| section.iter().map(|&(pdg, _)| pdg).collect()).collect()
    }

    /// For each particle of one of its `species`, a random shower from its bin.
    pub(super) fn draw_similar(
        &self,
        particles: &[SoftParticle],
        random: &mut Stream,
    ) -> Vec<Option<FrozenShower<'_>>> {
        let search = |particle: &SoftParticle| {
            let (_, bins) = self.bins[particle.section].iter().find(|(pdg, _)| *pdg == particle.pdg)?;
            Some(bins.search(particle.coordinates(&self.layout)))
        };
        let bins = finish_searches(particles.iter().map(search).collect());
        let mut draw = |bin: Range<usize>| {
            let (_, stored) = &self.showers[random.random_range(bin)];
            let spots = stored.spots.start as usize..stored.spots.end as usize;
            FrozenShower { particle: stored.particle, spots: &self.spots[spots.clone()], times: self.times.get(spots) }
        };
        bins.into_iter().map(|bin| bin.map(&mut draw)).collect()
    }
}

fn sort_into_bins(showers: &mut [(Point, StoredShower)], sections: usize) -> Vec<Vec<(i32, ShowerBins)>> {
    let kind = |(_, stored): &(Point, StoredShower)| (stored.particle.section, stored.particle.pdg);
    showers.sort_by_key(kind);
    let mut bins: Vec<_> = (0..sections).map(|_| Vec::new()).collect();
    let mut first = 0;
    for same_kind in showers.chunk_by_mut(|a, b| kind(a) == kind(b)) {
        if same_kind.len() >= FEWEST_SHOWERS {
            let (section, pdg) = kind(&same_kind[0]);
            bins[section].push((pdg, ShowerBins::of(same_kind, first)));
        }
        first += same_kind.len();
    }
    bins
}
