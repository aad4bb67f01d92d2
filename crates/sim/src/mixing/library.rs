//! Geant4's showers of single photons, built on first use. The cached file is the journal of that simulation.

use std::{path::Path, thread};

use caloscope_core::{Detector, Grid, Photon, Pileup, Progress, Result, Seed, Split, refuse};
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    cache,
    geant4::{Geant4, PATIENCE, Shot, Stack},
    journal::{FORMAT, Journal},
    pileup::PhotonSource,
    shower::Shower,
};

/// Geant4's time goes with the energy, so a library has photons worth about this many MeV, within `SIZES`.
const ENERGY_BUDGET: f64 = 2e7;
const SIZES: [f64; 2] = [1e4, 1e5];
/// The most rows or columns of a detector.
const MAX_SIDE: usize = 256;

pub struct Library {
    pub name: String,
    /// The version that made it.
    pub geant4: String,
    showers: Vec<Shower>,
}

impl Library {
    pub fn open(detector: &Detector, seed: Seed, progress: &dyn Progress) -> Result<Self> {
        let source = PhotonSource::of(detector)?;
        let stack = Stack { grid: wall(detector)?, traces_detours: true, ..Stack::of(detector)? };
        let Pileup { mean_energy, energy_spread, .. } = source.0;
        let size = (ENERGY_BUDGET / mean_energy.0.max(energy_spread.0)).clamp(SIZES[0], SIZES[1]) as u64;
        let photon = |index| -> (Photon, _) {
            let mut random = seed.stream("library", index);
            (source.photon([stack.grid.pitch.0 / 2.0; 2], &mut random), random)
        };

        let geant4 = Geant4::find()?;
        let subject = format!(
            "{size} photons of {mean_energy} ± {energy_spread}, geometry {:016x}, Geant4 {}, {seed:?}, format {FORMAT}",
            detector.geometry_id(),
            geant4.version
        );
        let name = format!("photons-{:016x}", xxh3_64(subject.as_bytes()));
        let mut journal = await_journal(&cache::folder()?.join(&name), &subject, progress)?;
        if journal.shots() < size {
            let shot = |index| {
                let (photon, mut random) = photon(index);
                Shot::new(vec![photon.into()], &mut random)
            };
            let missing = journal.shots()..size;
            let pool = geant4.start(stack, size - missing.start, progress)?;
            progress.start("Building the photon library, once", Some(size));
            pool.transport(missing, shot, |deposits| journal.append(deposits), progress)?;
        }
        let showers = (0..size)
            .zip(journal.replay()?)
            .map(|(index, deposits)| Ok(Shower::new(photon(index).0, &deposits?, stack.grid)))
            .collect::<Result<_>>()?;
        Ok(Self { name, geant4: geant4.version, showers })
    }

    /// A split's own part, in the ratio 8:1:1.
    pub fn showers(&self, split: Split) -> &[Shower] {
        let tenth = self.showers.len() / 10;
        match split {
            Split::Train => &self.showers[2 * tenth..],
            Split::Validation => &self.showers[tenth..2 * tenth],
            Split::Test => &self.showers[..tenth],
        }
    }
}

/// A square wall that covers the detector wherever its middle crystal is put, and however it is turned.
fn wall(detector: &Detector) -> Result<Grid> {
    let grid = detector.grid();
    let side = grid.rows.max(grid.columns);
    if side > MAX_SIDE {
        refuse!("{} is {side} crystals across, and mixing takes at most {MAX_SIDE}. Leave out --fast", detector.name());
    }
    Ok(Grid { rows: 2 * side - 1, columns: 2 * side - 1, ..grid })
}

/// Waits while another process builds or reads the library.
fn await_journal(path: &Path, subject: &str, progress: &dyn Progress) -> Result<Journal> {
    if let Some(journal) = Journal::open(path, subject)? {
        return Ok(journal);
    }
    progress.start("Waiting for another process to finish the photon library", None);
    loop {
        progress.reach(0)?;
        thread::sleep(PATIENCE);
        if let Some(journal) = Journal::open(path, subject)? {
            return Ok(journal);
        }
    }
}
